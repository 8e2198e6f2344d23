"""Delimited text. Arrow parses it chunk by chunk on all cores; a chunk that it refuses is read cell by cell."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv

from sysid.errors import SysidError
from sysid.files import decode, opening
from sysid.logs.bam import is_bam, open_bam
from sysid.logs.cell_grid import CUT_OFF, RAGGED, LeftOut, convert_rows, find_grid, thinned
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import Block, ColumnTable
from sysid.logs.documents import open_documents
from sysid.logs.labels import Vocabulary
from sysid.logs.lines import check_unpacked_size, chunks, find_separator, head_lines, is_cut_off, split
from sysid.logs.list_cells import open_list_cells
from sysid.logs.name_lists import unused_listing
from sysid.logs.ros_text import open_echo

_WORKERS = min(8, os.cpu_count() or 1)


def open_text(path: Path, options: ColumnMap) -> ColumnTable:
    check_unpacked_size(path)
    if is_bam(decode(opening(path)).text):
        return open_bam(path)
    head = head_lines(path)
    lines = [line.decode() for line in head]
    if sum("\0" in line for line in lines) > len(lines) // 10 + (len(lines) > 3):
        raise SysidError(f"{path}: this is not text, nor another format that can be read. Save it as CSV in UTF-8.")
    if table := open_documents(path, lines) or open_list_cells(path, lines):
        return table
    separator = find_separator(lines)
    rows = [split(line, separator) for line in lines]
    return open_echo(path, rows, separator) or TextTable(path, head, rows, separator)


class TextTable(ColumnTable):
    def __init__(self, path: Path, head: Sequence[bytes], rows: Sequence[Sequence[str]], separator: str) -> None:
        self._path, self._separator = path, separator
        self._grid = grid = find_grid(str(path), rows)
        self._sample = [row for row in thinned(rows[grid.start :]) if len(row) == grid.width]
        later = head[len(head) // 2 :]
        super().__init__(str(path), grid.labels, int(path.stat().st_size * len(later) / sum(len(x) + 1 for x in later)))
        self.rows += self.rows // 50
        self._check_header(rows)
        self._doubts = unused_listing(rows[: grid.start], grid.labels)

    def _check_header(self, rows: Sequence[Sequence[str]]) -> None:
        """Labels that are more or fewer than the cells may stand over the wrong ones."""
        width, labels = self._grid.width, self.labels
        header = max((len(row) for row in rows[: self._grid.start]), default=width) if any(labels) else width
        unlabelled = any(cell.strip() for row in self._sample for cell in row[header:])
        spare = labels[width:]
        if unlabelled or (spare and (self._separator == " " or any(Vocabulary().read(x).quantity for x in spare))):
            raise SysidError(
                f"{self.name}: the header has {len(labels) if spare else header} cells, and the rows under it have "
                f"{width}. Give every column one label, and use a separator that is not the decimal mark."
            )

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        left_out, line, count, before = LeftOut(), self._grid.start + 1, 0, b""
        for chunk, parsed in self._parsed(columns, clocks):
            if not chunk.endswith((b"\n", b"\r")) and self._is_cut_off(chunk, before, columns):
                left_out.add(CUT_OFF, line)
                continue
            if parsed is None:
                rows = [split(text.decode(), self._separator) for text in chunk.splitlines()]
                parsed = convert_rows(self, self._grid, enumerate(rows, line), columns, clocks, left_out), len(rows)
            yield parsed[0]
            line, count, before = line + parsed[1], count + len(parsed[0][0]), chunk
        self.notices += self._doubts + left_out.notices()
        if left_out.counts[RAGGED] > max(10, count):
            raise SysidError(
                f"{self.name}: most rows lack the header's {self._grid.width} cells. Save one table a file."
            )

    def _is_cut_off(self, last: bytes, before: bytes, columns: Sequence[int]) -> bool:
        row, *above = (split(x.decode(), self._separator) for x in [last, *before[-20_000:].splitlines()[1:]])
        if not any(map(str.strip, row)) or len(row) != self._grid.width:
            return any(map(str.strip, row)) and len(row) < min(self._grid.width, len(self.labels))
        return len(row) - 1 in columns and (self._grid.notation.stamp(row[-1]) is None or is_cut_off(row, above))

    def _parsed(self, columns: Sequence[int], clocks: int) -> Iterator[tuple[bytes, tuple[Block, int] | None]]:
        """Chunks in order with what Arrow made of them, never more than a few ahead."""
        pending: deque[tuple[bytes, Future[tuple[Block, int] | None]]] = deque()
        with ThreadPoolExecutor(_WORKERS) as pool:
            for chunk in _after_lines(chunks(self._path), self._grid.start):
                pending.append((chunk, pool.submit(self._parse, chunk, columns, clocks)))
                if len(pending) > _WORKERS + 1:
                    chunk, future = pending.popleft()
                    yield chunk, future.result()
            yield from ((chunk, future.result()) for chunk, future in pending)

    def _parse(self, chunk: bytes, columns: Sequence[int], clocks: int) -> tuple[Block, int] | None:
        """The block and the number of lines, if every line is a plain row of numbers."""
        if (
            b"#" in chunk
            or (0 not in columns and (b"%" in chunk or b"//" in chunk))
            or max(columns) >= self._grid.width
        ):
            return None
        if self._separator == " " and (b"  " in chunk or b"\t" in chunk or chunk.startswith(b" ")):
            chunk = b"\n".join(b" ".join(line.split()) for line in chunk.splitlines()) + b"\n"
        names = [str(column) for column in range(self._grid.width)]
        types = {names[column]: pyarrow.float64() for column in columns}
        if clocks and self._sample and all(row[columns[0]].strip().isdigit() for row in self._sample):
            types[names[columns[0]]] = pyarrow.int64()
        try:
            table = pyarrow.csv.read_csv(
                pyarrow.BufferReader(chunk),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(chunk) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    decimal_point=self._grid.notation.decimal,
                ),
            )
        except pyarrow.ArrowInvalid:
            return None
        if b'"' in chunk and len(table) != len(chunk.splitlines()):
            return None
        if not clocks and all(column.null_count for column in table.columns):
            return None
        return _block([table[names[column]] for column in columns], clocks), len(table)


def _block(columns: Sequence[pyarrow.ChunkedArray], clocks: int) -> Block:
    block = [column.to_numpy() for column in columns]
    signals = columns[clocks:] or columns
    if all(column.null_count for column in signals):
        kept = ~np.all([column.is_null().to_numpy() for column in signals], axis=0)
        return [column[kept] for column in block]
    return block


def _after_lines(body: Iterator[bytes], count: int) -> Iterator[bytes]:
    for chunk in body:
        skipped = chunk.splitlines(keepends=True)[:count] if count else []
        count -= len(skipped)
        if rest := chunk[sum(map(len, skipped)) :]:
            yield rest
