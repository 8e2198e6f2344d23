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
from sysid.logs.table import Block, Table, check_size, parsing

_KIND = "a Parquet file"


def open_parquet(path: Path, options: ColumnMap) -> Table:
    with parsing(str(path), _KIND), pyarrow.parquet.ParquetFile(path) as file:
        head = next(file.iter_batches(batch_size=100), None)
        if head is None:
            raise SysidError(f"{path}: there are no samples in it. Check that the logger was running.")
        return ParquetTable(path, _flat(head), file.metadata.num_rows)


class ParquetTable(Table):
    def __init__(self, path: Path, head: pyarrow.Table, rows: int) -> None:
        self._path = path
        self._columns: list[tuple[str, int | None]] = []  # a column's name, and the place in its lists
        self._names = next((x for x in head.column_names if x.endswith(("name", "names")) and _is_list(head[x])), "")
        self._joints = head[self._names][0].as_py() or [] if self._names else []
        labels = []
        for name, column in zip(head.column_names, head.columns, strict=True):
            if not _is_list(column):
                dated = types.is_timestamp(column.type) or types.is_duration(column.type)
                labels.append(f"{'time' if name.startswith('__index') else name} [ns]" if dated else name)
                self._columns.append((name, None))
            elif name != self._names:
                width = max(len(cell or ()) for cell in column.to_pylist())
                named = width == len(self._joints)
                labels += [f"{name}/{self._joints[i]}" if named else f"{name}[{i}]" for i in range(width)]
                self._columns += [(name, index) for index in range(width)]
        super().__init__(str(path), labels, rows)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        check_size(self.name, self.rows * len(columns))
        wanted = [self._columns[column] for column in columns]
        names = list(dict.fromkeys(filter(None, [*(name for name, _ in wanted), self._names])))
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


def _values(batch: pyarrow.Table, place: tuple[str, int | None]) -> Array:
    column = batch[place[0]] if place[1] is None else pyarrow.compute.list_element(batch[place[0]], place[1])
    if types.is_timestamp(column.type) or types.is_duration(column.type):
        scale = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[column.type.unit]
        return np.asarray(column.cast(pyarrow.int64()).to_numpy() * scale)
    return np.asarray((column if types.is_integer(column.type) else column.cast(pyarrow.float64())).to_numpy())
