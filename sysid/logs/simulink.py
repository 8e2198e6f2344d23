"""Simulink's "structure with time", as a To Workspace block or a scope saves it.

It has `time`, and `signals(k)` with `values` and `label`. In the format "structure", `time` is empty.
"""

import re
from collections.abc import Sequence

from sysid.logs.name_lists import NameList
from sysid.logs.stored import Stored

TIME = "time"
_VALUES = re.compile(r"(?P<block>.*?)(?P<dot>[./]?)(?P<signal>signals(?:\((?P<number>\d+)\))?[./])values")


def as_plain_arrays(arrays: Sequence[Stored], lists: Sequence[NameList]) -> list[Stored]:
    """Each signal under the name of its structure and its label, with its own clock. The first clock is `TIME`."""
    by_name = {array.name: array for array in arrays}
    texts = {names.name: " ".join(names.texts) for names in lists}
    signals: list[Stored] = []
    taken: set[str] = set()
    for array in arrays:
        if match := _VALUES.fullmatch(array.name):
            inside = match["block"] + match["dot"]
            signal = inside + match["signal"]
            label = texts.get(signal + "label") or texts.get(signal + "title") or match["number"] or ""
            clock = by_name.get(inside + "time")
            name = f"{match['block']}.{label}".strip(".")
            if name in (other.name for other in signals):
                name += f" ({match['number']})"
            signals.append(array._replace(name=name, clock=clock if clock and min(clock.shape, default=0) else None))
            taken |= {array.name, inside + "time", signal + "dimensions"}
    others = [array for array in arrays if array.name not in taken]
    clocks = [signal.clock._replace(name=TIME) for signal in signals if signal.clock]
    if clocks:
        others = [array for array in others if array.name not in (TIME, "tout")]
    return [*clocks[:1], *signals, *others]
