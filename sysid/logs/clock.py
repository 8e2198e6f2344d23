"""Which column holds the time, and in which unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs import units
from sysid.logs.column_map import Choice
from sysid.logs.column_table import ColumnTable, Samples
from sysid.logs.labels import Label, Role, words
from sysid.logs.matching import Column, chosen, labelled

Clock = tuple[Column, ...]  # one column, or whole seconds and their fraction
_EPOCH = (6e8, 4e9)  # s since 1970: the years 1989 to 2096
_PAIRS = {"tsec": "s", "tnsec": "ns"}  # KUKA FRI


class Stamps(NamedTuple):
    t: Array  # (samples,), s after `origin`
    origin: float  # s
    unit: str


def find_clocks(table: ColumnTable, choice: Choice) -> list[Clock]:
    """The clocks to try in turn: the sender's own stamp, which some leave at zero, before the recorder's."""
    columns = [_known(column, table.labels) for column in labelled(table)]
    if choice:
        places, _ = chosen(table, choice)
        if len(places) > 2:
            raise SysidError(f"{table.name}: time is one column, or two for seconds and nanoseconds. Choose fewer.")
        return [tuple(columns[place] for place in places)]
    times = [c for c in columns if c.label.quantity == "time" and c.label.role != Role.DESIRED]
    pairs = [(a, b) for a in times[:50] for b in times[:50] if _is_pair(a, b)]
    singles = [(column,) for column in times if not any(column in pair for pair in pairs)]
    headers = [clock for clock in (*pairs, *singles) if "header" in words(clock[0].title)]
    rest = [clock for clock in (*pairs, *singles) if clock not in headers]
    rest.sort(key=_strangeness)
    if len(headers) > 1:
        signals = [c.title for c in columns if c.label.quantity in ("position", "effort")]
        topics = {clock: clock[0].title.split("header")[0] for clock in headers}
        headers = [clock for clock in headers if any(title.startswith(topics[clock]) for title in signals)]
    first = headers if len(headers) == 1 else []
    if len(rest) > 1 and _strangeness(rest[0]) == _strangeness(rest[1]) and rest[0][0].label.extra and not first:
        raise SysidError(
            f"{table.name}: the time could be {' or '.join(clock[0].title for clock in rest[:10])}. Choose with --time."
        )
    return [*first, *rest[:2]]


def _known(column: Column, labels: Sequence[str]) -> Column:
    """Fill in the units that a logger's layout defines."""
    if column.title in _PAIRS:
        return column._replace(label=Label("time", unit=_PAIRS[column.title]))
    if column.title in ("%time", "field.header.stamp"):
        return column._replace(label=Label("time", unit="ns"))
    if column.title == "duration" and "success rate" in labels:  # older libfranka
        return column._replace(label=Label("time", unit="ms"))
    return column


def _strangeness(clock: Clock) -> tuple[int, int]:
    return len(clock[0].label.extra) + len(clock[0].label.numbers), -len(clock)


def _is_pair(whole: Column, part: Column) -> bool:
    """As in stamp.sec and stamp.nanosec. Not time_s and time_ns, which say the same twice."""
    if (whole.title, part.title) == tuple(_PAIRS):
        return True
    a, b = words(whole.title), words(part.title)
    return (
        a[:-1] == b[:-1]
        and a[-1:] in (("sec",), ("secs",), ("seconds",))
        and b[-1].startswith(("nsec", "nano", "usec"))
    )


def advances(samples: Samples, clock: Clock) -> bool:
    stamps = samples.values[:, : len(clock)]
    stamps = stamps[:: max(1, len(stamps) // 1000)]
    return len(samples.values) < 2 or len(np.unique(stamps[np.isfinite(stamps).all(axis=1)], axis=0)) > 1


def seconds(table: ColumnTable, clock: Clock, samples: Samples, unit: str) -> Stamps:
    """Convert the clock's columns, the first of `samples`, in place. `unit` is the user's word, if they gave it."""
    t = samples.values[:, 0]
    if len(clock) == 2:
        t += samples.values[:, 1] * units.TIME.get(clock[1].label.unit, 1e-9)
        return Stamps(t, samples.origin, "s")
    stated = "" if clock[0].label.unit in ("a", "m", "n", "v") else clock[0].label.unit  # t_m is no length
    unit = unit or stated or _implied_unit(table.labels, t[:1000], samples.origin)
    if unit not in units.TIME:
        raise SysidError(
            f"{table.name}: the unit of {clock[0].title!r} is not one of time. Give it with --time-unit, or give the "
            "rate with --sample-rate."
        )
    if units.TIME[unit] != 1:
        t /= round(1 / units.TIME[unit], 9) if units.TIME[unit] < 1 else 1 / units.TIME[unit]
    return Stamps(t, samples.origin * units.TIME[unit], unit)


def _implied_unit(labels: Sequence[str], head: Array, origin: int) -> str:
    """Seconds, unless the stamps are a date in another unit, or the layout is libfranka's."""
    head = head[np.isfinite(head)]
    step = np.median(np.diff(head)) if len(head) > 1 else 0.0
    for unit in ("ms", "us", "ns"):
        if _EPOCH[0] < origin * units.TIME[unit] < _EPOCH[1] and step * units.TIME[unit] < 0.9:
            return unit
    libfranka = "state.tau_J[0]" in labels and np.array_equal(head, np.round(head))
    return "ms" if libfranka else "s"
