"""The stretches of time that the user keeps of a recording."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Protocol

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.wording import listed

_ROUNDING = 1e-9  # s: a stamp this near to the end of a range is at that end


@dataclass(frozen=True)
class Stretches:
    """Times are in seconds from the first stamp of the whole recording. A range holds its start and not its end."""

    recording: str  # the whole recording's `Log.sha256`
    origin: float  # that stamp, on the log's clock
    length: float  # to the recording's last stamp
    kept: tuple[tuple[float, float], ...] = ((0.0, math.inf),)  # in rising order

    def between(self, start: float, end: float) -> "Stretches":
        overlaps = ((max(first, start), min(last, end)) for first, last in self.kept)
        return replace(self, kept=tuple((first, last) for first, last in overlaps if first < last))

    def without(self, start: float, end: float) -> "Stretches":
        return replace(self, kept=self.between(0.0, start).kept + self.between(end, math.inf).kept)

    def index(self, t: Array) -> Array:
        """For each stamp on the log's clock, the number of its stretch from 0, or −1 if it is in none."""
        rounding = _ROUNDING + 2 * np.spacing(abs(self.origin))
        edges = self.origin + np.ravel(self.kept) - rounding
        passed = np.searchsorted(edges, t, side="right")
        return np.where(passed % 2 == 1, passed // 2, -1)

    def __str__(self) -> str:
        ranges = [f"{first:g} to {min(last, self.length):g} s" for first, last in self.kept if first <= self.length]
        return f"{listed(ranges, len(ranges))} of the log's {self.length:g} s"


class LogPart(Protocol):
    """A log, or what is kept of one."""

    @property
    def sha256(self) -> str: ...

    @property
    def stretches(self) -> Stretches | None: ...


def shared_times(first: LogPart, second: LogPart) -> Stretches | None:
    """What both hold of one recording, where at least one of them is only a part of it."""
    part, other = (first.stretches, second) if first.stretches else (second.stretches, first)
    if part is None:
        return None
    if other.stretches is None:
        return part if part.recording == other.sha256 else None
    if part.recording != other.stretches.recording:
        return None
    overlaps = [overlap for start, end in other.stretches.kept for overlap in part.between(start, end).kept]
    within_the_log = tuple((start, end) for start, end in overlaps if start <= part.length)
    return replace(part, kept=within_the_log) if within_the_log else None


def checked_range(start: float | None, end: float | None, where: str) -> tuple[float, float]:
    """None stands for the recording's own start or end. `where` begins the message of an error."""
    start = 0.0 if start is None else start
    end = math.inf if end is None else end
    for time in (start, end):
        if isinstance(time, bool) or not isinstance(time, Real) or not time >= 0:
            raise SysidError(f"{where}: give a time in seconds from the log's first stamp, and not {time!r:.60}.")
    if start >= end:
        raise SysidError(f"{where}: the range from {start:g} to {end:g} s is empty. It must end after it starts.")
    return float(start), float(end)
