"""Fits, motions and simulated logs share their suffixes with recordings, so a file of another kind gets a backup."""

import filecmp
import itertools
import logging
import os
import shutil
from pathlib import Path
from typing import Literal

from sysid.files import PathLike, opening, replacing

Kind = Literal["fit", "truth", "designed motion", "simulated log"]


def back_up_unless(kind: Kind, path: PathLike) -> None:
    """Call it just before writing a `kind` to `path`."""
    if (found := opening(path)) and not _is_of(kind, Path(path), found):
        back_up(path, f"was not a {kind}")


def back_up(path: PathLike, reason: str) -> None:
    """Copy the file to a name that is free, and say so, unless it has a copy already."""
    names = itertools.chain([f"{path}.bak"], (f"{path}.{count}.bak" for count in itertools.count(2)))
    for backup in names:
        if not os.path.lexists(backup):
            break
        if os.path.isfile(backup) and filecmp.cmp(path, backup, shallow=False):
            return
    with replacing(backup) as scratch:
        shutil.copy2(path, scratch)
    logging.getLogger("sysid").warning("warning: %s %s, so a copy of it is kept as %s.", path, reason, backup)


def _is_of(kind: Kind, path: Path, start: bytes) -> bool:
    if kind == "simulated log":
        return _is_of("truth", path, opening(path.with_suffix(".truth.json")))
    if kind == "designed motion":
        return _is_designed(start.partition(b"\n")[0])
    return f'"robot-sysid {kind}"'.encode() in start


def _is_designed(header: bytes) -> bool:
    states = b"_acceleration" in header and b"_effort" not in header
    commands = header.startswith(b"time,") and header.count(b"_command") == header.count(b",")
    return states or commands or header.startswith(b"joint_names:")
