"""NumPy's .npz and .npy. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable, check_size, parsing
from sysid.logs.named_arrays import ArrayTable
from sysid.logs.packed import check_zip
from sysid.logs.stored import Stored, in_memory, opaque

_KIND = "a NumPy file"


def open_npy(path: Path, options: ColumnMap) -> ColumnTable:
    with parsing(str(path), _KIND):
        return ArrayTable(path, _KIND, in_memory("", np.load(path, mmap_mode="r", allow_pickle=False)))


def open_npz(path: Path, options: ColumnMap) -> ColumnTable:
    with parsing(str(path), _KIND):
        check_zip(path)
        return ArrayTable(path, _KIND, _members(path))


def _members(path: Path) -> Iterator[Stored]:
    with zipfile.ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as file:
                first = np.lib.format.read_magic(file) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(file)
            name = member.removesuffix(".npy")
            if dtype.hasobject:
                if "name" in name.lower():
                    raise SysidError(f"{path}: {name!r} is pickled, and is not opened. Save it with dtype=str.")
                yield opaque(name)
                continue
            check_size(str(path), math.prod(shape) * dtype.itemsize // 8)
            if dtype.names:
                yield from in_memory(name, _load(path, name))
            else:
                yield Stored(name, shape, dtype.kind, partial(_load, path, name))


def _load(path: Path, name: str) -> Array:
    with np.load(path, allow_pickle=False) as archive:
        return np.asarray(archive[name])
