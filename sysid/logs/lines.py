"""A text file as UTF-8 chunks of whole lines, and lines as cells."""

import codecs
import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, cast

from sysid.errors import SysidError
from sysid.logs.cells import is_value
from sysid.logs.grid import thinned
from sysid.logs.table import parsing

CHUNK = 1 << 21  # bytes; also the longest line
GZIP = b"\x1f\x8b"
_WIDE = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def chunks(path: Path) -> Iterator[bytes]:
    """Each ends with a line end, except perhaps the last, which is then that one line alone."""
    with parsing(str(path), "text"), open(path, "rb") as raw:
        file = cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if raw.peek(2).startswith(GZIP) else raw
        start = file.read(4)
        file.seek(3 if start.startswith(codecs.BOM_UTF8) else 0)
        encoding = next((name for mark, name in _WIDE.items() if start.startswith(mark)), None)
        text = io.TextIOWrapper(file, encoding, errors="replace") if encoding else None
        rest = b""
        while data := text.read(CHUNK).encode() if text else file.read(CHUNK):
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
            if end:
                yield b"".join((rest, memoryview(data)[:end]))
            rest = data[end:] if end else rest + data
            if len(rest) > CHUNK:
                raise SysidError(f"{path}: a line may be at most {CHUNK >> 20} MB long. Save one row a sample.")
        if rest := rest.rstrip(b"\0\x1a"):
            yield rest


def decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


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
