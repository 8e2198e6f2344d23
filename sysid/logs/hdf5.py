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
from sysid.logs.named_arrays import ArrayTable, Stored, in_memory
from sysid.logs.table import Table, check_size, parsing

_KIND = "an HDF5 file"


def open_hdf5(path: Path, options: ColumnMap) -> Table:
    h5py = require("h5py", "hdf5", f"{path}: reading HDF5 or MATLAB 7.3")
    with parsing(str(path), _KIND), h5py.File(path, "r") as file:
        names: list[str] = [""]
        file.visit(names.append)
        found = [array for name in names if name[:1] != "#" for array in _arrays(h5py, path, file, name)]
        return ArrayTable(str(path), _KIND, found)


def _arrays(h5py: ModuleType, path: Path, file: Any, name: str) -> Iterator[Stored]:
    item = file[name or "/"]
    dataset = isinstance(item, h5py.Dataset)
    for key in ("joint_names", "names", "columns"):
        if key in item.attrs:
            group = name.rpartition("/")[0] if dataset else name
            yield from in_memory(f"{group}/{key}".lstrip("/"), np.asarray(item.attrs[key]))
    if not dataset or item.external or item.is_virtual or not item.shape:
        return
    if _text(item.attrs.get("MATLAB_class", "")) == "cell":
        if math.prod(item.shape) < 1000:
            texts = [file[reference] for reference in item[()].flat]
            if all(_text(text.attrs.get("MATLAB_class", "")) == "char" and text.size < 1000 for text in texts):
                yield from in_memory(name, np.array(["".join(map(chr, text[()].flat)) for text in texts]))
    elif item.dtype.names:
        check_size(str(path), math.prod(item.shape) * item.dtype.itemsize // 8)
        yield from in_memory(name, item[()])
    elif _text(item.attrs.get("MATLAB_class", "")) != "char":
        unit = _text(item.attrs.get("units", item.attrs.get("unit", "")))
        yield Stored(name, item.shape, item.dtype.kind, partial(_load, h5py, path, name), unit)


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _load(h5py: ModuleType, path: Path, name: str) -> Array:
    with h5py.File(path, "r") as file:
        return np.asarray(file[name][()])
