"""Which reader opens which file. A format is a function (path, options) -> ColumnTable, and a row here."""

import copy
import glob
import os
import stat
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from sysid.errors import SysidError
from sysid.files import PathLike
from sysid.logs import lerobot
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable, parsing


class LogFormat(NamedTuple):
    opener: str  # module.function, imported only when it is needed
    marks: tuple[bytes, ...]  # how such a file begins
    suffixes: tuple[str, ...] = ()  # needed as well, where formats share a mark


FORMATS = (
    LogFormat("bag.open_bag", (b"#ROSBAG", b"\x89MCAP", b"SQLite format 3")),
    LogFormat("bag.open_bag", (b"\x28\xb5\x2f\xfd",), (".zstd",)),
    LogFormat("hdf5.open_hdf5", (b"\x89HDF", b"MATLAB 7.3")),
    LogFormat("matlab.open_matlab", (b"MATLAB", b"Octave")),
    LogFormat("matlab.open_matlab", (b"\0",), (".mat",)),  # version 4
    LogFormat("parquet.open_parquet", (b"PAR1",)),
    LogFormat("npz.open_npy", (b"\x93NUMPY",)),
    LogFormat("npz.open_npz", (b"PK",), (".npz",)),
    LogFormat("xlsx.open_xlsx", (b"PK",), (".xlsx", ".xlsm")),
)
_STORAGE = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_BAG_INDEX = "metadata.yaml"
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as .xlsx or CSV",
    b"PK\x03\x04": "an archive, or a sheet that is not .xlsx. Unpack it, or save it as .xlsx or CSV",
    b"\x80": "a pickle, which could run code when opened. Save the arrays with numpy.savez",
    b"<?xml": "XML, not a log. Name the robot first, then its logs",
    b"<robot": "a description, not a log. Name the robot first, then its logs",
}
# A bag is read whole on opening, and is opened several times while its joints are chosen.
_last_whole: dict[object, ColumnTable] = {}


def is_bag_folder(path: Path) -> bool:
    return os.path.isfile(path / _BAG_INDEX) or bool(storage_files(path))


def storage_files(folder: Path) -> list[Path]:
    """A ROS 2 bag's files, in the order of their numbers. Of a file that is also there compressed, the plain one."""
    names = {name for name in glob.glob("*", root_dir=folder) if name.endswith(_STORAGE)}
    names -= {name + ".zstd" for name in names}
    return [folder / name for name in sorted(names, key=lambda name: (len(name.removesuffix(".zstd")), name))]


def open_table(path: PathLike, options: ColumnMap | None = None) -> ColumnTable:
    path = Path(path)
    options = options or ColumnMap()
    if lerobot.is_episode(path) or lerobot.is_data_set(path):
        return lerobot.open_episode(path, options)
    module, function = _opener(path).split(".")
    key = (path, options.topic, _versions(path))
    table = _last_whole.get(key)
    if table is None:
        forget_last_table()
        table = getattr(import_module(f"sysid.logs.{module}"), function)(path, options)
        if table.is_in_memory:
            _last_whole[key] = table
    return copy.copy(table)  # each reading has notices of its own


def forget_last_table() -> None:
    _last_whole.clear()


def _versions(path: Path) -> tuple[tuple[int, ...], ...]:
    """What changes when the log's files do."""
    folder = path.parent if path.name == _BAG_INDEX else path
    with parsing(str(path), "a log"):
        states = [file.stat() for file in (path, *storage_files(folder))]
    return tuple((state.st_ino, state.st_size, state.st_mtime_ns) for state in states)


def _opener(path: Path) -> str:
    try:
        mode = path.stat().st_mode
        if is_bag_folder(path) or (path.name == _BAG_INDEX and stat.S_ISREG(mode)):
            return "bag.open_bag"
        if not stat.S_ISREG(mode):
            raise SysidError(
                f"{path}: this is not a file, a ROS 2 bag or a LeRobot data set. Name the log itself. If its signals "
                "are in separate files of this folder, name those with --position-file and --effort-file."
            )
        with open(path, "rb") as file:
            start = file.read(16)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise SysidError(f"{path}: cannot read the log: {reason}. Check the path.") from error
    if not start:
        raise SysidError(f"{path}: the file is empty. Check that the logger was running.")
    for opener, marks, suffixes in FORMATS:
        if start.startswith(marks) and (not suffixes or path.suffix.lower() in suffixes):
            return opener
    for mark, what in _REFUSED.items():
        if start.startswith(mark):
            raise SysidError(f"{path}: this is {what}.")
    return "text.open_text"
