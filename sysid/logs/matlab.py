"""MATLAB files up to version 7, with their structures. Version 7.3 is HDF5."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io

from sysid.errors import SysidError
from sysid.logs.column_map import ColumnMap
from sysid.logs.named_arrays import MAX_DEPTH, ArrayTable, Stored, in_memory
from sysid.logs.table import Table, check_size, parsing

_KIND = "a MATLAB file"


def open_matlab(path: Path, options: ColumnMap) -> Table:
    with parsing(str(path), _KIND), warnings.catch_warnings(), open(path, "rb") as file:
        warnings.simplefilter("ignore")
        variables = scipy.io.loadmat(file, simplify_cells=True)
        arrays = [a for name, value in variables.items() if name[:2] != "__" for a in _arrays(name, value, 0)]
        check_size(str(path), sum(int(np.prod(array.shape)) for array in arrays))
        if not arrays and "__function_workspace__" in variables:
            raise SysidError(
                f"{path}: it holds a MATLAB table or timeseries, which only MATLAB can open. Save plain arrays, or "
                "use writetable to save a CSV file."
            )
        return ArrayTable(str(path), _KIND, arrays)


def _arrays(name: str, value: object, depth: int) -> Iterator[Stored]:
    if isinstance(value, dict) and depth < MAX_DEPTH:
        for field, item in value.items():
            yield from _arrays(f"{name}.{field}", item, depth + 1)
    elif type(value) is np.ndarray:
        yield from in_memory(name, value)
