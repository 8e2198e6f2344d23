"""A text file as UTF-8 chunks of whole lines, and lines as cells."""

import codecs
import csv
import gzip
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from sysid.errors import SysidError
from sysid.files import decode
from sysid.logs.cell_grid import HEAD_ROWS, thinned
from sysid.logs.cells import is_value
from sysid.logs.column_table import parsing
from sysid.logs.packed import Allowance

CHUNK = 1 << 21  # bytes; also the longest line
GZIP = b"\x1f\x8b"
_SAMPLE = 1 << 20  # bytes at the start of a file that stand for its encoding
_SMALL = 16 << 20  # bytes: a gzipped file up to this size is measured before any of it is parsed


def chunks(path: Path) -> Iterator[bytes]:
    """Each ends with a line end, except perhaps the last, which is then that one line alone."""
    with parsing(str(path), "text"):
        rest = b""
        for text in codecs.iterdecode(_pieces(path), _encoding(path), errors="replace"):
            data = text.removeprefix("\ufeff").encode()
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
            if len(rest) + _first_line_length(data) > CHUNK:
                raise SysidError(f"{path}: a line may be at most {CHUNK >> 20} MB long. Save one row a sample.")
            if end:
                yield b"".join((rest, memoryview(data)[:end]))
            rest = data[end:] if end else rest + data
        if rest := rest.rstrip(b"\0\x1a"):
            yield rest


def head_lines(path: Path) -> list[bytes]:
    """The first lines, each whole."""
    lines: list[bytes] = []
    for chunk in islice(chunks(path), 3):
        lines += chunk.splitlines()
        if len(lines) >= HEAD_ROWS:
            break
    return lines[:HEAD_ROWS]


def check_unpacked_size(path: Path) -> None:
    with parsing(str(path), "text"):
        if path.stat().st_size < _SMALL and _is_gzipped(path):
            deque(_pieces(path), maxlen=0)


def _first_line_length(data: bytes) -> int:
    end = re.search(rb"[\r\n]", data)
    return end.start() if end else len(data)


def _is_gzipped(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == GZIP


def _pieces(path: Path) -> Iterator[bytes]:
    allowance = Allowance(path)
    with gzip.open(path) if _is_gzipped(path) else open(path, "rb") as file:
        while piece := file.read(CHUNK):
            allowance.spend(len(piece))
            yield piece


def _encoding(path: Path) -> str:
    start = next(_pieces(path), b"")
    end = min(len(start), _SAMPLE) // 4 * 4
    while not start[end - 4 : end].isascii():  # the sample must not end inside a character
        end -= 4
    return decode(start[:end]).encoding


def split(line: str, separator: str) -> list[str]:
    """One line's cells. A space as the separator stands for any run of spaces and tabs."""
    if separator == " ":
        # A unit stays with its label, and a comment's mark with the first.
        cells = re.findall(r'(?:^\s*[#%]+\s*)?(?:"[^"]*"|\S+)(?:\s+[\[(][^\[\]()]*[\])](?!\S))?', line)
        return [cell.strip('"') for cell in cells]
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(separator)


def find_separator(lines: Sequence[str]) -> str:
    """The one that uncovers the most numbers. Spaces also stand inside cells, so they must do so clearly."""
    sample = [row[0][:2000] for row in thinned([[line] for line in lines])]

    def numbers(separator: str) -> float:
        rows = [cells for line in sample if len(cells := split(line, separator)) > 1]
        found = sum(is_value(cell) for cells in rows for cell in cells) if 2 * len(rows) >= len(sample) else 0
        return found * (0.7 if separator == " " else 1)

    separator = max("\t;|, ", key=numbers)
    # One column with a decimal comma looks like two, but for its header or the lack of any sign after the comma.
    if separator == "," and all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", line.strip()) for line in sample):
        return ";" if any("," not in line for line in lines if line.strip()) else ","
    return separator


def is_cut_off(last: Sequence[str], before: Sequence[Sequence[str]]) -> bool:
    """Whether a line without a line end has lost cells or digits, to judge by the lines before it."""

    def digits(cell: str) -> int:
        return len(re.sub(r"^[^.,]*", "", cell.strip()))

    usual = {digits(row[-1]) for row in before if len(row) == len(last)}
    return digits(last[-1]) < min(usual) - (2 if len(usual) > 1 else 0) if usual else bool(before)
