"""From stamps as they were logged to times that rise. Each step gives the rows that it keeps, or new times."""

import numpy as np

from sysid.arrays import Array
from sysid.notices import Notice
from sysid.wording import counted

ABSURD_TIME = 1e30  # s
SHUFFLED = 0.3  # of the steps: if more go back, the rows are in no order, and the clock was not set back
LONG_SPAN = 24  # steps: their mean sees through bursts and a coarse clock
_JUMP = 25  # steps; a stamp that is off by less is taken for jitter
_STRAY = 64  # rows; a longer run of stamps that agree with each other is a clock of its own
_PAUSE, _LONGEST_PAUSE = 1.0, 1e6  # s: put where the clock was set back, and the most that is kept of a gap
_BUNCHED = 0.1  # of the mean step


def some_steps(t: Array, span: int = 1) -> Array:
    """An even-handed sample of the steps, each a mean over `span` of them."""
    at = np.arange(len(t) - span) if len(t) < 20_000 else np.random.default_rng(0).integers(len(t) - span, size=20_000)
    return (t[at + span] - t[at]) / span


def usual_step(t: Array, span: int = 1) -> float:
    """Zero if time does not advance."""
    steps = some_steps(t, span)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def leaps(t: Array, step: float) -> Array:
    """The rows that come after a step, either way, that is too large for jitter."""
    steps = np.diff(t)
    return 1 + np.flatnonzero(np.abs(steps, out=steps) > _JUMP * step)


def wild(t: Array, after: Array) -> Array:
    """(samples,) of bool: in a short run between leaps, and not in the time between the long runs around it."""
    starts, stops = np.append(0, after), np.append(after, len(t))
    long = (stops - starts > _STRAY) & (t[stops - 1] > t[starts])
    if np.sum((stops - starts)[long]) < len(t) / 4:
        long = (t[starts] >= np.append(-np.inf, t[after - 1])) & (t[stops - 1] <= np.append(t[after], np.inf))
        return np.repeat(~long, stops - starts)
    ends, beginnings, place = t[stops[long] - 1], t[starts[long]], np.cumsum(long)
    earliest, latest = np.append(beginnings[0] - _PAUSE, ends), np.append(beginnings, ends[-1] + _PAUSE)
    return np.repeat(~long & ((t[starts] < earliest[place]) | (t[stops - 1] > latest[place])), stops - starts)


def continued(t: Array, after: Array) -> tuple[Array, int]:
    """Times from zero, in which a clock that was set back goes on after a pause; and how often it was."""
    starts, stops = np.append(0, after), np.append(after, len(t))
    gaps = t[after] - t[after - 1]
    pauses = np.where(gaps < 0, _PAUSE, gaps.clip(max=_LONGEST_PAUSE))
    origins = np.append(0, np.cumsum(t[after - 1] - t[starts[:-1]] + pauses))
    times = t - np.repeat(t[starts], stops - starts)
    times += np.repeat(origins, stops - starts)
    return times, int(np.sum(gaps < 0))


def reset_notice(resets: int) -> str:
    return Notice(
        "clock-reset", f"The clock was set back {counted(resets, 'time')}; the log goes on there as after a gap."
    )


def mended(t: Array) -> tuple[Array, int]:
    """Each row's time on one clock, or NaN if its stamp is missing or wild; and how often the clock was set back."""
    rows = np.flatnonzero(np.abs(t) < ABSURD_TIME)
    times = np.full(len(t), np.nan)
    if len(rows) <= _STRAY:  # too few to tell what is usual
        times[rows] = t[rows]
        return times, 0
    if np.mean(some_steps(t[rows]) < 0) > SHUFFLED:
        rows = rows[np.argsort(t[rows], kind="stable")]
    step = max(usual_step(t[rows]), usual_step(t[rows], LONG_SPAN))
    if len(after := leaps(t[rows], step)):
        rows = rows[~wild(t[rows], after)]
        after = leaps(t[rows], step)
    if not len(after):
        times[rows] = t[rows]
        return times, 0
    elapsed, resets = continued(t[rows], after)
    unchanged = not resets and np.ptp(t[rows]) < _LONGEST_PAUSE
    times[rows] = t[rows] if unchanged else t[rows[0]] + elapsed
    return times, resets


def bunching(t: Array) -> float | None:
    """If rows come in bunches, the longest step inside one: zero for a clock that is coarser than the sampling."""
    steps, mean = some_steps(t), usual_step(t, min(240, len(t) // 4))
    if np.mean((steps > 0) & (steps < _BUNCHED * mean)) > 0.3:
        return _BUNCHED * mean
    return 0.0 if np.mean(steps == 0) > 0.01 else None


def spread(t: Array, within: float) -> Array:
    """Spread each bunch of rows evenly over its time: a clock's tick follows its stamp, a burst comes before it."""
    times = -_spread_ahead(-t[::-1], within)[::-1] if within else _spread_ahead(t, 0.0)
    step = usual_step(times)
    for run in np.split(times, 1 + np.flatnonzero(np.diff(times) > 2.5 * step)):
        if len(run) > _STRAY and np.ptp((line := np.linspace(run[0], run[-1], len(run))) - run) < 3 * step:
            run[:] = line
    return times


def _spread_ahead(t: Array, within: float) -> Array:
    first = np.flatnonzero(np.append(True, np.diff(t) > within))
    counts, lengths = np.diff(first, append=len(t)), np.diff(t[first], append=np.inf)
    step = float(np.median(np.sort(lengths / counts)[: max(1, len(first) - 1)]))
    partial = lengths > (1.1 * counts + 2.5) * step
    late = partial & np.append(True, partial[:-1]) & (lengths < 1.5 * np.median(lengths))  # logging began mid-tick
    begin = np.where(late, t[first] + lengths - counts * step, t[first])
    times = np.arange(len(t), dtype=float)
    times -= np.repeat(first, counts)
    times *= np.repeat(np.where(partial, step, lengths / counts), counts)
    times += np.repeat(begin, counts)
    return times
