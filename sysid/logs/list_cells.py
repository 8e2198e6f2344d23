"""Delimited text with all the joints' values in one cell, as in "[0.1, 0.2]". Python writes a list or an array so."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from sysid.logs.cell_grid import RAGGED, TEXT, LeftOut, is_comment
from sysid.logs.column_table import ColumnTable, parsing
from sysid.logs.documents import Document, document_table
from sysid.logs.labels import Vocabulary
from sysid.logs.lines import chunks

_LIST = re.compile(r"\s*\[([^\[\]]*)\]\s*")
_HEAD = 20  # rows, within which the header must be


def open_list_cells(path: Path, head: Sequence[str]) -> ColumnTable | None:
    """The table, if the positions are in lists."""
    if not any("[" in line for line in head[1:_HEAD]):
        return None
    for separator in ",;\t":
        try:
            rows = [row for row in csv.reader(head[:_HEAD], delimiter=separator) if row and not is_comment(row)]
        except csv.Error:
            continue
        for header, first in pairwise(rows):
            if len(header) == len(first) > 1 and _has_listed_positions(header, first):
                left_out = LeftOut()
                with parsing(str(path), "text"):
                    return document_table(path, _documents(path, separator, header, left_out), left_out)
    return None


def _has_listed_positions(header: Sequence[str], row: Sequence[str]) -> bool:
    """A list has a digit in it, which a unit in brackets has not."""
    labels = map(Vocabulary().read, header)
    cells = [cell for label, cell in zip(labels, row, strict=True) if label.quantity == "position"]
    return bool(cells) and all(_LIST.fullmatch(cell) and re.search(r"\d", cell) for cell in cells)


def _documents(path: Path, separator: str, header: list[str], left_out: LeftOut) -> Iterator[Document]:
    lines = (line.decode() for chunk in chunks(path) for line in chunk.splitlines(keepends=True))
    reader = csv.reader(lines, delimiter=separator)
    next((row for row in reader if row == header), None)
    for row in reader:
        if not any(map(str.strip, row)) or is_comment(row):
            continue
        unclosed = any(cell.count("[") != cell.count("]") for cell in row)
        if row == header:
            left_out.add(TEXT, reader.line_num)
        elif len(row) != len(header) or unclosed:
            left_out.add(RAGGED, reader.line_num)
        else:
            yield reader.line_num, {label.strip(): _value(cell) for label, cell in zip(header, row, strict=True)}


def _value(cell: str) -> str | list[str | float]:
    listed = _LIST.fullmatch(cell)
    if not listed:
        return cell
    items = re.sub(r"np\.float\d+\(([^()]*)\)", r"\1", listed[1])
    return [_number(item.strip("'\"")) for item in re.split(r"[\s,]+", items) if item]


def _number(item: str) -> str | float:
    try:
        return float(item)
    except ValueError:
        return item
