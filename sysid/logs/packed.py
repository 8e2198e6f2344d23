"""Compressed data, and how far it may unpack. A small file must not cost gigabytes of memory or minutes of work."""

import zipfile
from pathlib import Path

from sysid.errors import SysidError

MB = 1 << 20
FLOOR = 128 * MB  # that any file may unpack to
RATIO = 100  # times its size on top of that. Measurements pack up to tenfold, and a run of zeros a thousandfold.


class Allowance:
    """The bytes that a file may still unpack to."""

    def __init__(self, path: Path, floor: int | None = None) -> None:
        self._path, self._size = path, path.stat().st_size
        self._limit = self._left = (floor or FLOOR) + RATIO * self._size

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise SysidError(
                f"{self._path}: a file of {self._size / MB:.2g} MB may unpack to at most {self._limit // MB:,} MB, "
                "and this holds more. Save only the joints' signals, or save it without compression."
            )


def check_zip(path: Path) -> list[zipfile.ZipInfo]:
    """The archive's members. Their stated sizes can be trusted, since zipfile never reads past them."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    Allowance(path).spend(sum(member.file_size for member in members))
    return members
