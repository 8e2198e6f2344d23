"""Records that each label their own values, such as ROS messages or JSON objects, as one table.

A signal may first appear anywhere in the file, so all of it is read on opening.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.cells import NumberNotation
from sysid.logs.column_table import MAX_COLUMNS, Block, ColumnTable, check_size

Value = float | int | str
_BATCH = 10_000  # records that are held as Python objects before they become arrays


class NotANumber(str):
    """A cell that is not a number in its file's notation."""


class Record(NamedTuple):
    line: int  # for messages
    labels: tuple[str, ...]
    values: Sequence[Value]


class _Group(NamedTuple):
    """The records of one batch that have the same labels."""

    rows: Array  # their places in the batch
    columns: dict[str, Array]


class Records:
    """Collects records as columns of numbers. Text in a column is a fault only if that column is chosen."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0
        self.batches: list[list[_Group]] = []
        self.has_numbers: dict[str, bool] = {}  # by label, in the order of appearance
        self.faults: dict[str, str] = {}  # by label: the first text among its numbers, and where
        self._size = 0
        self._pending: list[Record] = []

    def add(self, record: Record) -> None:
        self.count += 1
        self._size += len(record.values)
        self._pending.append(record)
        if len(self._pending) == _BATCH:
            self.flush()

    def flush(self) -> None:
        check_size(self.name, self._size)
        alike: dict[tuple[str, ...], list[int]] = {}
        for row, record in enumerate(self._pending):
            alike.setdefault(record.labels, []).append(row)
        self.batches.append([self._group(labels, rows) for labels, rows in alike.items()])
        self._pending = []

    def _group(self, labels: tuple[str, ...], rows: list[int]) -> _Group:
        records = [self._pending[row] for row in rows]
        uses = Counter(labels)
        columns = {}
        for label, values in zip(labels, zip(*(record.values for record in records), strict=True), strict=True):
            if uses[label] == 1:  # a joint that a record names twice has no certain value in it
                columns[label] = self._numbers(label, values, records)
                self.has_numbers[label] = self.has_numbers.get(label) or not np.isnan(columns[label]).all()
        if len(self.has_numbers) > MAX_COLUMNS:
            raise SysidError(f"{self.name}: a log may have at most {MAX_COLUMNS} columns. Save one record a sample.")
        return _Group(np.array(rows), columns)

    def _numbers(self, label: str, values: Sequence[Value], records: Sequence[Record]) -> Array:
        if set(map(type, values)) <= {float, int} and (column := np.array(values)).dtype.kind in "fi":
            return column
        read = NumberNotation().stamp
        numbers = [None if isinstance(value, NotANumber) else read(str(value)) for value in values]
        if None in numbers:
            row = numbers.index(None)
            self.faults.setdefault(label, f"line {records[row].line}: {str(values[row])[:40]!r}")
        return np.array([math.nan if number is None else number for number in numbers])


class RecordTable(ColumnTable):
    """A label under which there is never a number is no column, unless it is among `kept`."""

    is_in_memory = True

    def __init__(self, records: Records, left_out: Sequence[str], kept: Sequence[str] = ()) -> None:
        self._records, self._left_out = records, left_out
        labels = [label for label, filled in records.has_numbers.items() if filled or label in kept]
        super().__init__(records.name, labels, records.count)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        labels = [self.labels[column] for column in columns]
        for label in labels:
            if fault := self._records.faults.get(label):
                raise SysidError(f"{self.name}, {fault} is not a number, under {label!r}. Correct it, or remove it.")
        signals = labels[clocks:] or labels
        for batch in self._records.batches:
            groups = [group for group in batch if any(label in group.columns for label in signals)]
            if groups:
                order = np.argsort(np.concatenate([group.rows for group in groups]))
                yield [_joined(groups, label)[order] for label in labels]
        self.notices = list(self._left_out)


def _joined(groups: Sequence[_Group], label: str) -> Array:
    parts = [group.columns[label] if label in group.columns else np.full(len(group.rows), np.nan) for group in groups]
    return np.concatenate(parts)
