"""What several commands take alike: a robot, a fit, lists of names, and the names of files to write."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sysid.cli.terminal import command
from sysid.errors import SysidError
from sysid.files import PathLike, check_output, shipped

if TYPE_CHECKING:
    from sysid.identification.fit import Fit

_SUFFIXES = {
    "fit": (".json",),
    "report": (".html", ".htm"),
    "log": (".csv",),
    "torque": (".csv",),
    "motion": (".csv", ".yaml", ".yml"),
    "plot": (".png", ".pdf", ".svg"),
    "animation": (".gif",),
}


def built_in_names() -> list[str]:
    """From the files' names alone, so that help need not load what reads them."""
    return sorted(path.stem for path in shipped("models").iterdir() if is_description(path))


def is_description(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".urdf", ".xacro", ".xml", ".mjcf", ".toml")


def is_robot(word: str) -> bool:
    return is_description(word) or word in built_in_names()


def robot_help() -> str:
    return f"a URDF, xacro, MJCF or model file, or a built-in name: {', '.join(built_in_names())}"


def read_fit(path: str) -> Fit:
    from sysid.identification.fit import load_fit

    try:
        return load_fit(path)
    except SysidError as error:
        if not is_robot(path):
            raise
        first = command("identify", path, "LOG", "-o", "fit.json")
        raise SysidError(f"{path}: this is a robot, and the command takes a fit. Make one with: {first}") from error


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
