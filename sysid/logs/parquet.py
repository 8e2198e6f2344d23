"""Parquet, with one column a signal, or with a list of all the joints' values in each cell."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.parquet
from pyarrow import types

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import Block, ColumnTable, check_size, parsing
from sysid.logs.name_lists import JOINT_NAMES, NAME_KEYS, split_name, split_names
from sysid.logs.packed import Allowance

_KIND = "a Parquet file"


def open_parquet(path: Path, options: ColumnMap) -> ColumnTable:
    with parsing(str(path), _KIND), pyarrow.parquet.ParquetFile(path) as file:
        check_unpacked_size(path, file.metadata)
        head = next(file.iter_batches(batch_size=100), None)
        if head is None:
            raise SysidError(f"{path}: there are no samples in it. Check that the logger was running.")
        return ParquetTable(path, _flat(head), file.metadata.num_rows, _stated_names(file))


def check_unpacked_size(path: Path, metadata: pyarrow.parquet.FileMetaData) -> None:
    """A value that repeats takes almost no room in the file, even before compression."""
    allowance = Allowance(path)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            allowance.spend(max(column.total_uncompressed_size, 8 * column.num_values))


def _stated_names(file: pyarrow.parquet.ParquetFile) -> list[str]:
    """The joints' names, if the file's metadata list them."""
    for key, value in (file.metadata.metadata or {}).items():
        if JOINT_NAMES.fullmatch(key.decode(errors="replace")):
            return split_names(value.decode(errors="replace"))
    return []


class ParquetTable(ColumnTable):
    def __init__(self, path: Path, head: pyarrow.Table, rows: int, stated_names: list[str]) -> None:
        self._path = path
        self._columns: list[tuple[str, int | None]] = []  # a column's name, and the place in its lists
        self._names = next((name for name in head.column_names if _lists_names(name, head[name])), "")
        self._joints = head[self._names][0].as_py() or [] if self._names else stated_names
        self._unnamed: set[str] = set()  # columns of lists that are not as long as the names
        labels = []
        for name, column in zip(head.column_names, head.columns, strict=True):
            if not _is_list(column):
                dated = types.is_timestamp(column.type) or types.is_duration(column.type)
                labels.append(f"{'time' if name.startswith('__index') else name} [ns]" if dated else name)
                self._columns.append((name, None))
            elif name != self._names:
                width = max(len(cell or ()) for cell in column.to_pylist())
                named = width == len(self._joints)
                if self._joints and not named:
                    self._unnamed.add(name)
                labels += [f"{name}/{self._joints[i]}" if named else f"{name}[{i}]" for i in range(width)]
                self._columns += [(name, index) for index in range(width)]
        super().__init__(str(path), labels, rows)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        check_size(self.name, self.rows * len(columns))
        wanted = [self._columns[column] for column in columns]
        names = list(dict.fromkeys(filter(None, [*(name for name, _ in wanted), self._names])))
        if unnamed := sorted(self._unnamed.intersection(names)):
            raise SysidError(
                f"{self.name}: it names {len(self._joints)} joints, and the lists in {unnamed[0]!r} have another "
                "length, so it is not certain which joint is which. Save one name for each value."
            )
        with parsing(self.name, _KIND), pyarrow.parquet.ParquetFile(self._path) as file:
            for batch in map(_flat, file.iter_batches(columns=names)):
                if self._names and any(joints != self._joints for joints in batch[self._names].to_pylist()):
                    raise SysidError(f"{self.name}: the joints in {self._names!r} change between rows. Use the bag.")
                yield list(map(partial(_values, batch), wanted))


def _flat(batch: pyarrow.RecordBatch) -> pyarrow.Table:
    table = pyarrow.Table.from_batches([batch])
    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _is_list(column: pyarrow.ChunkedArray) -> bool:
    return bool(types.is_list(column.type) or types.is_large_list(column.type) or types.is_fixed_size_list(column.type))


def _lists_names(name: str, column: pyarrow.ChunkedArray) -> bool:
    if not _is_list(column) or types.is_floating(column.type.value_type) or types.is_integer(column.type.value_type):
        return False
    return name.endswith(NAME_KEYS) or bool(JOINT_NAMES.fullmatch(split_name(name)[1]))


def _values(batch: pyarrow.Table, place: tuple[str, int | None]) -> Array:
    column = batch[place[0]] if place[1] is None else pyarrow.compute.list_element(batch[place[0]], place[1])
    if types.is_timestamp(column.type) or types.is_duration(column.type):
        scale = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[column.type.unit]
        return np.asarray(column.cast(pyarrow.int64()).to_numpy() * scale)
    return np.asarray((column if types.is_integer(column.type) else column.cast(pyarrow.float64())).to_numpy())
