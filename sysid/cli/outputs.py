"""The files that `identify` and `validate` write, checked before the work."""

import os
from collections.abc import Sequence
from pathlib import Path

from sysid.errors import SysidError
from sysid.files import PathLike, check_output

_SUFFIXES = {"fit": (".json",), "report": (".html", ".htm")}


def check_outputs(inputs: Sequence[PathLike], **outputs: str | None) -> None:
    """Each kind must have its own suffix, so that a slip such as `-o run1.csv run2.csv` cannot destroy a log."""
    for kind, name in outputs.items():
        if name is None:
            continue
        check_output(name, inputs)
        if Path(name).suffix.lower() not in _SUFFIXES[kind]:
            raise SysidError(f"{name or 'An empty name'}: give the {kind} a name that ends in {_SUFFIXES[kind][0]}.")
        folder = next(parent for parent in Path(os.path.realpath(name)).parents if os.path.exists(parent))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise SysidError(f"{name}: cannot write in {folder}. Choose another place.")
