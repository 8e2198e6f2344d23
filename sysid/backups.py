"""Fits, motions and simulated logs share their suffixes with recordings, so a file of another kind gets a backup."""

import filecmp
import itertools
import logging
import os
import shutil

from sysid.files import PathLike, opening, replacing


def back_up(path: PathLike, reason: str) -> None:
    """Copy the file to a name that is free, and say so, unless it is absent, is empty or has a copy already."""
    if not opening(path):
        return
    names = itertools.chain([f"{path}.bak"], (f"{path}.{count}.bak" for count in itertools.count(2)))
    for backup in names:
        if not os.path.lexists(backup):
            break
        if os.path.isfile(backup) and filecmp.cmp(path, backup, shallow=False):
            return
    with replacing(backup) as scratch:
        shutil.copy2(path, scratch)
    logging.getLogger("sysid").warning("warning: %s %s, so a copy of it is kept as %s.", path, reason, backup)
