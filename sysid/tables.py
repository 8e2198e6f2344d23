"""Numbers and tables as plain text."""

import math
from collections.abc import Sequence

_LONGEST = 1e5  # a figure with more digits than this is not read but counted
_SHORTEST = 1e-5  # nor is one with more zeros than this
_LARGEST_SHARE = 9.995  # how much further off than this something is tells nothing more


def rounded(value: float, std: float) -> str:
    """`value` down to the second digit of its uncertainty; four digits where it has none."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else f"{value:g}"
    if not 0 < std < math.inf:
        return f"{value:.4g}"
    places = 1 - math.floor(math.log10(max(std, abs(value) * 1e-7)))
    if places > 8:
        return f"{value:.{max(0, places + math.floor(math.log10(abs(value) or std)))}e}"
    return f"{round(value, places) + 0.0:.{max(places, 0)}f}"


def figure(value: float) -> str:
    """Two digits, or all those before the point."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "ran away"
    if abs(value) >= _LONGEST or 0 < abs(value) < _SHORTEST:
        return f"{value:.1e}"
    return rounded(value, abs(value)) if abs(value) < 10 else f"{value:.0f}"


def percent(share: float) -> str:
    """Two digits, for every share that has no bound, such as an error."""
    if math.isnan(share):
        return "-"
    if share >= _LARGEST_SHARE:
        return ">999%"
    return f"{figure(100 * share)}%" if share >= 1e-4 else "<0.01%"


def printable(text: str) -> str:
    """A name from a user's file, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str = "") -> str:
    """Columns under a ruled header. `align` has "<" or ">" for each column; the default is left."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    sides = align.ljust(len(widths), "<")
    lines = ("  ".join(f"{c:{s}{w}}" for c, s, w in zip(row, sides, widths, strict=True)) for row in cells)
    return "\n".join(line.rstrip() for line in lines)
