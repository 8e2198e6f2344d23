"""Excel workbooks. A formula counts by the value that was saved with it."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from sysid.errors import SysidError, unknown
from sysid.logs.cell_grid import CellGrid, LeftOut, convert_rows, find_grid
from sysid.logs.cells import NumberNotation, find_notation
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import MAX_COLUMNS, Block, ColumnTable, parsing
from sysid.logs.labels import Vocabulary
from sysid.logs.name_lists import unused_listing
from sysid.logs.packed import MB, Allowance, check_zip

_MAX_UNPACKED = 2**31  # bytes
_FLOOR = 2 * MB  # that any workbook may unpack to. Parsed XML takes up to 50 times its size in memory.
_MAX_STYLES = 8 * MB  # Excel's own limit of 65,490 cell formats takes about this much
_MAX_STYLE_TAGS = 200_000  # enough for those formats, and about 4 s to load
_LOADED_WHOLE = re.compile(r"xl/(styles|workbook)\.xml|\[Content_Types\]\.xml|docProps/(core|custom)\.xml|.*\.rels")
_STRINGS_RATIO = 30  # of the table of shared strings, which packs up to twentyfold
_MAX_ROWS = 2**20  # Excel's own limit
_HEAD_ROWS = 200


def open_xlsx(path: Path, options: ColumnMap) -> ColumnTable:
    with _workbook(path) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if options.sheet and options.sheet not in sheets:
            raise unknown("sheet", options.sheet, sheets, str(path))
        tables, errors = {}, []
        for title in [options.sheet] if options.sheet else sheets:
            try:
                tables[title] = SheetTable(path, sheets[title])
            except SysidError as error:
                errors.append(error)
    if not tables:
        raise errors[0] if errors else SysidError(f"{path}: it has no sheet of cells. Check that this is the log.")
    logs = [title for title, table in tables.items() if _has_signals(table)] or list(tables)
    if len(logs) > 1:
        raise SysidError(f"{path}: the log could be on the sheets {', '.join(logs)}. Choose one with --sheet.")
    return tables[logs[0]]


def _has_signals(table: ColumnTable) -> bool:
    vocabulary = Vocabulary()
    return {"position", "effort"} <= {vocabulary.read(label).quantity for label in table.labels}


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    with parsing(str(path), "an Excel workbook"), warnings.catch_warnings(), open(path, "rb") as file:
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        _check_sizes(path)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            yield book


def _check_sizes(path: Path) -> None:
    """Sheets are streamed, but the styles, the strings and the lists of parts are loaded whole."""
    members = check_zip(path)
    for member in members:
        limit = _MAX_UNPACKED
        if _LOADED_WHOLE.fullmatch(member.filename):
            limit = _MAX_STYLES
        elif "sharedstrings" in member.filename.lower():
            limit = MB + _STRINGS_RATIO * member.compress_size
        if member.file_size > limit:
            raise SysidError(
                f"{path}: its part {member.filename} unpacks to {member.file_size / MB:.1f} MB, and may be at most "
                f"{limit / MB:.0f} MB. Save the sheet as CSV, or paste its values into a new workbook."
            )
    unpacked = sum(member.file_size for member in members)
    Allowance(path, _FLOOR).spend(unpacked)
    if unpacked > _MAX_UNPACKED:
        raise SysidError(f"{path}: a workbook may unpack to at most {_MAX_UNPACKED >> 30} GB. Save it as CSV.")
    with zipfile.ZipFile(path) as archive:
        whole = (archive.read(member) for member in members if _LOADED_WHOLE.fullmatch(member.filename))
        if sum(part.count(b"<") - part.count(b"</") for part in whole) > _MAX_STYLE_TAGS:
            raise SysidError(
                f"{path}: a workbook may have at most {_MAX_STYLE_TAGS:,} entries of styles and names. Save the sheet "
                "as CSV, or paste its values into a new workbook."
            )


class SheetTable(ColumnTable):
    def __init__(self, path: Path, sheet: Any) -> None:
        self._path, self._title = path, sheet.title
        name, rows = f"{path}, sheet {sheet.title}", min(sheet.max_row or 0, _MAX_ROWS)
        head = list(islice(_rows(sheet), _HEAD_ROWS))
        width = max((index + 1 for row in head for index, cell in enumerate(row) if cell is not None), default=0)
        # Numbers that were typed as text may have a decimal comma.
        self._notation = find_notation(
            cell for row in head[_HEAD_ROWS // 10 :] for cell in row if isinstance(cell, str)
        )
        cells = [_cells(row, width, self._notation) for row in head]
        grid = find_grid(name, cells)
        self._doubts = unused_listing(cells[: grid.start], grid.labels)
        self._grid = CellGrid(grid.labels, grid.start, width, self._notation)
        super().__init__(name, grid.labels, rows)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        left_out, start = LeftOut("row"), self._grid.start
        with _workbook(self._path) as book:
            body = islice(_rows(book[self._title]), start, _MAX_ROWS)
            rows = enumerate((_cells(row, self._grid.width, self._notation) for row in body), start + 1)
            while batch := list(islice(rows, 2000)):
                yield convert_rows(self, self._grid, batch, columns, clocks, left_out)
        self.notices += self._doubts + left_out.notices()


def _rows(sheet: Any) -> Iterator[Sequence[object]]:
    sheet.reset_dimensions()  # some programs state a wrong size
    return (row[: MAX_COLUMNS + 1] for row in sheet.iter_rows(values_only=True))


def _cells(row: Sequence[object], width: int, notation: NumberNotation) -> list[str]:
    values = (cell.total_seconds() if isinstance(cell, timedelta) else cell for cell in row[:width])
    cells = [
        repr(x).replace(".", notation.decimal) if isinstance(x, float) else "" if x is None else str(x) for x in values
    ]
    return cells + [""] * (width - len(cells))
