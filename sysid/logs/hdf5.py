"""HDF5, and so MATLAB 7.3. Links to other files are not followed."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.errors import require
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable, parsing
from sysid.logs.name_lists import COLUMN_NAMES, JOINT_NAMES, NAME_KEYS
from sysid.logs.named_arrays import ArrayTable
from sysid.logs.packed import Allowance
from sysid.logs.stored import Stored, in_memory, opaque

_KIND = "an HDF5 file"
_MOST_CELLS = 1000  # in a MATLAB array of names or of signals


def open_hdf5(path: Path, options: ColumnMap) -> ColumnTable:
    h5py = require("h5py", "hdf5", f"{path}: reading HDF5 or MATLAB 7.3")
    with parsing(str(path), _KIND), h5py.File(path, "r") as file:
        names: list[str] = [""]
        file.visit(names.append)
        reader = _Reader(h5py, path, file)
        found = [array for name in names if name[:1] != "#" for array in reader.arrays(name, file[name or "/"])]
        return ArrayTable(path, _KIND, found)


class _Reader:
    def __init__(self, h5py: ModuleType, path: Path, file: Any) -> None:
        self._h5py, self._path, self._file = h5py, path, file
        self._allowance = Allowance(path)

    def arrays(self, name: str, item: Any) -> Iterator[Stored]:
        is_dataset = isinstance(item, self._h5py.Dataset)
        yield from _attributes(name, item, is_dataset)
        if not self._has_data(item):
            return
        matlab_class = _matlab_class(item)
        if "MATLAB_object_decode" in item.attrs or matlab_class == "string":
            yield opaque(name)
        elif matlab_class == "char":
            yield from in_memory(name, np.array(self._rows_of_text(item)))
        elif matlab_class == "cell":
            yield from self._cell_array(name, item)
        elif self._h5py.check_ref_dtype(item.dtype):
            yield from self._simulink_field(name, item)
        elif item.dtype.names:
            yield from in_memory(name, self._whole(item))
        else:
            unit = _text(item.attrs.get("units", item.attrs.get("unit", "")))
            yield Stored(name, item.shape, item.dtype.kind, partial(_load, self._h5py, self._path, item.name), unit)

    def _has_data(self, item: Any) -> bool:
        """An empty MATLAB array holds its shape in place of data."""
        if not isinstance(item, self._h5py.Dataset) or item.external or item.is_virtual:
            return False
        return item.shape is not None and "MATLAB_empty" not in item.attrs

    def _whole(self, item: Any) -> Array:
        self._allowance.spend(_unpacked_size(item))
        return np.asarray(item[()])

    def _rows_of_text(self, item: Any) -> list[str]:
        """A char matrix has one text a row, and is stored transposed."""
        if item.ndim != 2 or max(item.shape) > _MOST_CELLS:
            return []
        return ["".join(map(chr, row)) for row in self._whole(item).T]

    def _cell_array(self, name: str, item: Any) -> Iterator[Stored]:
        cells = [self._file[reference] for reference in self._whole(item).flat] if item.size < _MOST_CELLS else []
        if cells and all(self._has_data(cell) and _matlab_class(cell) == "char" for cell in cells):
            yield from in_memory(name, np.array(["".join(self._rows_of_text(cell)) for cell in cells]))
        else:
            yield opaque(name)

    def _simulink_field(self, name: str, item: Any) -> Iterator[Stored]:
        """A field of an array of structures refers to its value in each of them."""
        structure, _, field = name.rpartition("/")
        if structure.endswith("signals") and item.size < _MOST_CELLS:
            for number, reference in enumerate(self._whole(item).flat, 1):
                value = self._file[reference]
                if self._has_data(value) and not self._h5py.check_ref_dtype(value.dtype):
                    yield from self.arrays(f"{structure}({number})/{field}", value)


def _attributes(name: str, item: Any, is_dataset: bool) -> Iterator[Stored]:
    """Those that list names. A dataset's serve its group as well, but for datasets that have their own."""
    group = name.rpartition("/")[0] if is_dataset else name
    for key in item.attrs:
        if JOINT_NAMES.fullmatch(key) or COLUMN_NAMES.fullmatch(key) or key in NAME_KEYS:
            for array in in_memory(f"{group}/{key}".lstrip("/"), np.asarray(item.attrs[key])):
                yield array._replace(owner=name if is_dataset else "")


def _matlab_class(item: Any) -> str:
    return _text(item.attrs.get("MATLAB_class", ""))


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _unpacked_size(dataset: Any) -> int:
    """In bytes. A chunk is unpacked whole, however little of it the dataset fills."""
    return int(max(math.prod(dataset.shape), math.prod(dataset.chunks or ())) * dataset.dtype.itemsize)


def _load(h5py: ModuleType, path: Path, name: str) -> Array:
    with h5py.File(path, "r") as file:
        Allowance(path).spend(_unpacked_size(file[name]))
        return np.asarray(file[name][()])
