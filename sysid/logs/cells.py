"""Numbers as people and programs spell them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

_MISSING = re.compile(
    r"|-+|[-+]?(nan(\(\w*\))?|1\.#(qnan|snan|ind|inf)0*|\.nan)|na|n/a|<na>|null|none|missing"
    r"|#(n/a|nv|div/0!|value!|wert!|num!|zahl!|ref!)",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'’ ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'’ ]\d{3})+(,\d*)?"),
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand or a little over one
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d\d?):(\d\d(?:\.\d+)?)", re.ASCII)
_SIGNS = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})


class NumberNotation(NamedTuple):
    decimal: str = "."
    grouped: bool = False  # whether the other mark is known to group thousands

    def number(self, cell: str) -> float | None:
        """The cell's value, NaN where it is marked as missing, and None where it is text."""
        if self.decimal == "." and "_" not in cell:
            try:
                return float(cell)
            except ValueError:
                pass
        cell = (cell if cell.isascii() else cell.translate(_SIGNS)).strip().removeprefix("'")
        other = "," if self.decimal == "." else "."
        if _GROUPED[self.decimal].fullmatch(cell) and (self.grouped or not _EITHER.fullmatch(cell)):
            cell = re.sub(f"[{other}'’ ]", "", cell)
        if other not in cell and _PLAIN.fullmatch(plain := cell.replace(",", ".")):
            return float(plain)
        return math.nan if _MISSING.fullmatch(cell) else None

    def stamp(self, cell: str) -> int | float | None:
        """Like `number`, but whole numbers keep every digit, and a date or a time of day gives seconds."""
        cell = cell.strip()
        if cell.isascii() and cell.isdigit() and len(cell) < 20 and int(cell) < 2**63:
            return int(cell)
        value = self.number(cell)
        return _seconds(cell) if value is None else value


def _seconds(cell: str) -> float | None:
    if ":" not in cell:
        return None
    if clock := _CLOCK.fullmatch(cell.replace(",", ".")):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    try:
        moment = datetime.fromisoformat(cell.replace("/", "-"))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def is_value(cell: str) -> bool:
    """Whether this is a number or a stamp in any notation, as opposed to a word or a blank."""
    if not any(map(str.isdigit, cell)):
        return cell.strip().lower() in ("nan", "-nan", "inf", "-inf")
    return NumberNotation(".", True).stamp(cell) is not None or NumberNotation(",", True).number(cell) is not None


def find_notation(cells: Iterable[str]) -> NumberNotation:
    """By the cells that can be read in one way only. Failing those, a lone mark is the decimal mark."""
    votes: Counter[str] = Counter()
    grouped = set()
    for cell in cells:
        marks = [mark for mark in ".," if NumberNotation(mark, True).number(cell) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1000
            if ("," if marks[0] == "." else ".") in cell:
                grouped.add(marks[0])
        elif marks:
            votes.update(mark for mark in marks if mark in cell)
    decimal = "," if votes[","] > votes["."] else "."
    return NumberNotation(decimal, decimal in grouped)
