"""Named arrays, as NumPy, MATLAB and HDF5 files hold them, seen as one table."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.table import Block, Table, check_size, parsing

_WIDEST = 500  # a wider array is an image or a scan, not a signal for each joint
_JOINT_NAMES = re.compile(r"(.*[./])?(joint_?names?|names?|joints)", re.IGNORECASE)
_COLUMN_NAMES = re.compile(r"(.*[./])?(columns|column_?names|header|labels)", re.IGNORECASE)


class Stored(NamedTuple):
    """An array that has not been loaded yet."""

    name: str
    shape: tuple[int, ...]
    kind: str  # NumPy's letter for its type
    load: Callable[[], Array]
    unit: str = ""


def in_memory(name: str, array: Array) -> Iterator[Stored]:
    """An array, or each of its fields."""
    for field in array.dtype.names or ():
        yield from in_memory(f"{name}.{field}" if name else field, array[field])
    if not array.dtype.names:
        yield Stored(name, array.shape, array.dtype.kind, partial(np.asarray, array))


class ArrayTable(Table):
    """A vector is one column. A matrix is `name[0]`, `name[1]`, ..., with the samples along its longer side.

    If the file also lists its joints' or columns' names, those take the place of the numbers.
    """

    def __init__(self, name: str, kind: str, arrays: Iterable[Stored]) -> None:
        self._kind, arrays = kind, list(arrays)
        self._columns: list[tuple[Stored, int]] = []
        labels, lists = [], [a for a in arrays if a.kind in "SUO" and 0 < np.prod(a.shape) <= _WIDEST]
        for array in arrays:
            sides = sorted(side for side in array.shape if side != 1)
            if array.kind in "fiuMm" and len(sides) in (1, 2) and sides[0] and (len(sides) == 1 or sides[0] <= _WIDEST):
                titles = _titles(array, sides[0], lists) if len(sides) == 2 else [array.name]
                unit = "ns" if array.kind in "Mm" else array.unit
                labels += [f"{title} [{unit}]" if unit else title for title in titles]
                self._columns += [(array, index) for index in range(len(titles))]
        if not labels:
            raise SysidError(f"{name}: it holds no plain arrays of numbers. Save time, position and effort as such.")
        super().__init__(name, labels)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        arrays = {self._columns[column][0].name: self._columns[column][0] for column in columns}
        lengths = {name: max(array.shape) for name, array in arrays.items()}
        if len(set(lengths.values())) > 1:
            sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise SysidError(f"{self.name}: the arrays differ in samples: {sizes}. Cut them to the same samples.")
        check_size(self.name, sum(int(np.prod(array.shape, dtype=object)) for array in arrays.values()))
        with parsing(self.name, self._kind):
            loaded = {name: _by_samples(array.load()) for name, array in arrays.items()}
        yield [loaded[array.name][:, index] for array, index in (self._columns[column] for column in columns)]


def _titles(array: Stored, width: int, lists: Sequence[Stored]) -> list[str]:
    for names in lists:
        joints, columns = _JOINT_NAMES.fullmatch(names.name), _COLUMN_NAMES.fullmatch(names.name)
        match = joints or columns
        if match and np.prod(names.shape) == width and array.name.startswith(match[1] or ""):
            texts = [
                (x.decode(errors="replace") if isinstance(x, bytes) else str(x)).strip() for x in names.load().flat
            ]
            return [f"{array.name}/{text}" for text in texts] if joints else texts
    return [f"{array.name}[{index}]" if array.name else "" for index in range(width)]


def _by_samples(array: Array) -> Array:
    """(samples, columns), with dates and durations in nanoseconds."""
    array = np.squeeze(array)
    if array.dtype.kind in "Mm":
        array = array.astype(f"{array.dtype.kind}8[ns]").view(np.int64)
    return array[:, None] if array.ndim == 1 else array if array.shape[0] >= array.shape[1] else array.T
