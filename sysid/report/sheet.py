"""A table that the terminal and the page both show, and the numbers in it."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from sysid.estimation.intervals import ParameterEstimate
from sysid.tables import figure as figure
from sysid.tables import percent as percent
from sysid.tables import printable, rounded, table

WIDTH = 100  # of the terminal's prose
_QUANTITY_SPACE = r"(?<=[\d±]) (?=±|\d|(?:m?s|Hz|N·m|kg|mrad)\b)"


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = ""  # "<" or ">" for each column

    def text(self) -> str:
        return table(*self)

    def with_footnotes(self) -> str:
        """As text, with each remark given once under the table, after the rows that it is about."""
        if self.header[-1] != "remark":
            return self.text()
        about: dict[str, list[str]] = {}
        for name, *_, remark in self.rows:
            about.setdefault(remark, []).append(name)
        notes = (wrapped(f"{', '.join(names)}: {remark}.") for remark, names in about.items() if remark)
        return "\n".join([table(self.header[:-1], [row[:-1] for row in self.rows], self.align[:-1]), *notes])

    def trimmed(self) -> "Sheet":
        """Without the columns that are empty."""
        kept = [k for k in range(len(self.header)) if any(row[k] for row in self.rows)]
        header, align, *rows = ([row[k] for k in kept] for row in (self.header, self.align.ljust(99, "<"), *self.rows))
        return Sheet(header, rows, "".join(align))


def wrapped(*paragraphs: str) -> str:
    """Each on lines of its own. File names, options, `settings` and quantities are never broken."""
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    whole = (re.sub("`[^`]*`", lambda code: code[0].replace(" ", "\0"), printable(text)) for text in paragraphs)
    whole = (re.sub(_QUANTITY_SPACE, "\0", text) for text in whole)
    return "\n".join(map(wrapper.fill, whole)).replace("\0", " ")


def reach_of(estimate: ParameterEstimate) -> float:
    """The longer arm of its 95% interval."""
    return max(abs(end - estimate.value) for end in estimate.interval())


def plus_minus(estimate: ParameterEstimate) -> str:
    if not 0 < estimate.std < math.inf:
        return estimate.cells()[0]
    reach = reach_of(estimate)
    return f"{rounded(estimate.value, reach)} ± {rounded(reach, reach)}"


def estimate_data(estimate: ParameterEstimate) -> dict[str, Any]:
    """As every command's JSON has it."""
    fields = {name: getattr(estimate, name) for name in ("value", "std", "unit", "source", "remark")}
    return fields | {"interval": estimate.interval()}


def model_name(key: str) -> str:
    """For a reader, from the key of a controller or a replay."""
    return "nominal" if key == "description" else key


def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 300 else (1, "s")
    return f"{figure(seconds / size)} {unit}"
