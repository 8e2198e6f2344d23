"""Knowing the user's own description again, after its folder has been moved or copied."""

import os
from pathlib import Path, PureWindowsPath

from sysid.files import read_text, would_be_lost
from sysid.robot.robot import Source

_LARGEST = 2**27  # bytes: more than any description that can be read


def check_not_description(path: Path, new: str, source: Source) -> None:
    """Refuse to put the text `new` in place of the description that a fit was made from.

    It is known by its text. It may have been edited since, so where it has left its old place its name is enough.
    """
    if not path.is_file():
        return
    old = read_text(path, limit=_LARGEST, what="description").split()
    if not old or old == new.split():
        return
    if any(old == text.split() for text in (source.text, source.urdf, source.mjcf, *source.includes.values())):
        raise would_be_lost(path, "is the description that the fit was made from")
    for place in source.files:
        name = PureWindowsPath(place).name  # which takes either kind of slash
        if name == path.name and not os.path.exists(place):
            raise would_be_lost(path, f"may be the description that the fit was made from, which was at {place}")
