"""What several commands take alike: lists of names, and the names of files to write."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from sysid.errors import SysidError
from sysid.files import PathLike, check_output

_SUFFIXES = {
    "fit": (".json",),
    "report": (".html", ".htm"),
    "log": (".csv",),
    "motion": (".csv", ".yaml", ".yml"),
    "plot": (".png", ".pdf", ".svg"),
    "animation": (".gif",),
}


def comma_separated(words: Iterable[str]) -> list[str]:
    """Each word may hold several items, with commas between them."""
    return [item.strip() for word in words for item in word.split(",") if item.strip()]


def check_outputs(inputs: Sequence[PathLike], **outputs: str | None) -> None:
    """Before the work. Each kind has its own suffixes, so that a slip like `-o a.csv b.csv` cannot destroy a log."""
    for kind, name in outputs.items():
        if name is None:
            continue
        check_output(name, inputs)
        if Path(name).suffix.lower() not in _SUFFIXES[kind]:
            ends = " or ".join(_SUFFIXES[kind])
            raise SysidError(f"{name or 'An empty name'}: give the {kind} a name that ends in {ends}.")
        folder = next(parent for parent in Path(os.path.realpath(name)).parents if os.path.exists(parent))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise SysidError(f"{name}: cannot write in {folder}. Choose another place.")
