"""Rows of text cells, from a text file or a sheet: where the header is, and the numbers under it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sysid.errors import SysidError
from sysid.logs import units
from sysid.logs.cells import NumberNotation, find_notation, is_value
from sysid.logs.column_table import MAX_COLUMNS, Block, ColumnTable
from sysid.logs.labels import Vocabulary
from sysid.notices import Notice

Row = Sequence[str]
COMMENT = ("#", "%", "//")
HEAD_ROWS = 1000  # the samples must begin within these


class CellGrid(NamedTuple):
    labels: tuple[str, ...]  # empty strings where there is no header
    start: int  # the first row of samples
    width: int  # cells in a usual row
    notation: NumberNotation


def find_grid(name: str, head: Sequence[Row]) -> CellGrid:
    """Find the header, among titles, comments and a row of units, from the first rows."""
    if max(map(len, head), default=0) > MAX_COLUMNS:
        raise SysidError(f"{name}: a log may have at most {MAX_COLUMNS} columns. Save one row a sample.")
    sample = [row for row in thinned(head) if not is_comment(row) and any(map(is_value, row))]
    if not sample:
        raise SysidError(
            f"{name}: there are no rows of numbers at its start. Check that this is the log, and that it has samples."
        )
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    sample = [row for row in sample if len(row) == width]
    numeric = [c for c in range(width) if 2 * sum(_is_text(row[c]) for row in sample) < len(sample)]
    start = next((i for i, row in enumerate(head) if _is_sample(row, numeric)), len(head))
    if start < len(head) and width > 2 and [cell for cell in head[start] if cell] in _counting(width):
        start += 1
    labels, end = _header(name, head[:start], width)
    notation = find_notation(row[c] for row in sample for c in numeric)
    return CellGrid(labels, end if any(labels) else start, width, notation)


def thinned(rows: Sequence[Row]) -> Sequence[Row]:
    """A few rows that stand for the samples: from the later half, which is past any titles."""
    later = [row for row in rows if any(row)]
    later = later[len(later) // 2 :] if len(later) > 40 else later
    return later[:: max(1, len(later) // 20)]


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].lstrip().startswith(COMMENT) and NumberNotation().number(row[0]) is None


def _counting(width: int) -> list[list[str]]:
    """The header that pandas gives to unnamed columns, without or with its index."""
    return [[str(c) for c in range(count)] for count in (width, width - 1)]


def _is_text(cell: str) -> bool:
    return NumberNotation().number(cell) is None and not is_value(cell)


def _is_sample(row: Row, numeric: Sequence[int]) -> bool:
    cells = [row[c] for c in numeric if c < len(row)]
    values = sum(map(is_value, cells))
    return 2 * len(cells) > len(numeric) and not is_comment(row) and values > sum(map(_is_text, cells))


def _header(name: str, above: Sequence[Row], width: int) -> tuple[tuple[str, ...], int]:
    """The labels, and the index of the row after them."""
    rows = [_uncommented(row) for row in above]
    vocabulary = Vocabulary()

    def merit(index: int) -> tuple[int, int]:
        cells = [cell for cell in rows[index] if cell]
        signals = sum(bool(vocabulary.read(cell).quantity) for cell in cells if not _is_unit(cell))
        full = 2 * len(cells) > width and not any(map(is_value, cells)) and not _are_units(cells)
        return (signals + len(cells) if full or signals > 1 else 0), index

    best = max(range(len(rows))[-50:], key=merit, default=None)
    if best is None or not merit(best)[0]:
        return ("",) * width, 0
    labels, end = rows[best], best + 1
    while len(labels) > width and not labels[-1]:
        labels = labels[:-1]
    if len(labels) < width and len(rows[best]) < width:
        labels = [*labels, *[""] * (width - len(labels))]
    named = [label for label in labels if label]
    if best and len(set(named)) < len(named) and sum(map(bool, rows[best - 1])) > 1:
        groups: Iterable[str] = accumulate(_padded(rows[best - 1], len(labels)), _merged)
        labels = [f"{group} {label}".strip() for group, label in zip(groups, labels, strict=True)]
    for index in range(end, len(rows)):
        if not any(cell.strip("-") for cell in rows[index]) and index == end:
            end += 1
        elif _are_units([cell for cell in rows[index] if cell]):
            pairs = zip(labels, _padded(rows[index], len(labels)), strict=True)
            labels, end = [f"{a} [{b.strip('[]()')}]" if b else a for a, b in pairs], index + 1
    return tuple(labels), end


def _merged(left: str, cell: str) -> str:
    """A merged cell has its text in its first column only."""
    return cell or left


def _uncommented(row: Row) -> list[str]:
    cells = [cell.strip() for cell in row]
    if is_comment(cells) and cells[0] != "%time":
        cells[0] = cells[0].lstrip("#%/ " if cells[0].startswith("//") else "#% ")
    return cells


def _padded(row: Row, width: int) -> list[str]:
    return [*row, *[""] * width][:width]


def _is_unit(cell: str) -> bool:
    return units.unit_key(cell.strip("[]()").split("/")[0]) in units.FACTORS


def _are_units(cells: Row) -> bool:
    return 2 * sum(map(_is_unit, cells)) > sum(cell != "-" for cell in cells)


class LeftOut:
    """Counts the lines that are not samples, by their kind."""

    def __init__(self, place: str = "line") -> None:
        self.place = place
        self.counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}

    def add(self, kind: str, line: int) -> None:
        self.counts[kind] += 1
        self._first.setdefault(kind, line)

    def notices(self) -> list[str]:
        return [
            Notice(
                "left-out-rows",
                f"Left out {self.place} {self._first[kind]}{f' and {count - 1} more' if count > 1 else ''}: {kind}.",
            )
            for kind, count in self.counts.items()
        ]


RAGGED = "too few or too many cells"
TEXT = "text between the samples"
CUT_OFF = "cut off at the end of the file"


def convert_rows(
    table: ColumnTable,
    grid: CellGrid,
    rows: Iterable[tuple[int, Row]],
    columns: Sequence[int],
    clocks: int,
    left_out: LeftOut,
) -> Block:
    """Numbered rows as a block (see `ColumnTable.blocks`), cell by cell. Text among the numbers is an error."""
    readers = [grid.notation.stamp] * clocks + [grid.notation.number] * (len(columns) - clocks)
    least, most = max(min(grid.width, len(grid.labels)), max(columns) + 1), max(grid.width, len(grid.labels))
    taken: list[Sequence[float | None]] = []
    for line, row in rows:
        if not any(map(str.strip, row)) or is_comment(row):
            continue
        if len(row) < least or any(map(str.strip, row[most:])):
            ragged = 2 * sum(map(is_value, row)) >= sum(map(bool, row))
            left_out.add(RAGGED if ragged else TEXT, line)
            taken += [[math.nan] * len(columns)] * (ragged and not clocks)
            continue
        values = [read(row[column]) for read, column in zip(readers, columns, strict=True)]
        if None in values:
            if any(map(is_value, row)) or _is_other_header(row, grid):
                column = columns[values.index(None)]
                raise SysidError(
                    f"{table.name}, {left_out.place} {line}: {row[column][:40]!r} under {table.title(column)!r} is not "
                    f"a number (the decimal mark is {grid.notation.decimal!r}). Correct it, or remove that row."
                )
            left_out.add(TEXT, line)
        elif not clocks or any(row[column].strip() for column in columns[clocks:] or columns):
            taken.append(values)
    return [np.array(column) for column in zip(*taken, strict=True)] or [np.empty(0)] * len(columns)


def _is_other_header(row: Row, grid: CellGrid) -> bool:
    """Whether a row of words may give the columns under it another meaning."""
    cells, vocabulary = _uncommented(row), Vocabulary()
    same = all(label.startswith(cell) or f"[{cell}]" in label for cell, label in zip(cells, grid.labels, strict=False))
    return not same and (len(cells) == 1 or sum(bool(vocabulary.read(cell).quantity) for cell in cells) > 1)
