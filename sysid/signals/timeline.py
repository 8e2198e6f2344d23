"""Which rows of a log can be used, and when each was sampled."""

from dataclasses import dataclass, replace

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding, SysidError
from sysid.logs import stamps
from sysid.logs.log import Log
from sysid.notices import Notice
from sysid.wording import counted

FEWEST = 60  # samples
_ABSURD, _PLAUSIBLE = 1e7, 900.0  # rad, m, N·m or N: always refused, and never
_OUTLANDISH = 100  # times the usual size of a log's positions or torques: refused between those two


@dataclass(frozen=True, eq=False)
class Timeline:
    t: Array  # (samples,), s; from `timeline_of`, it rises strictly, and counts from the recording's first stamp
    rows: Array | None = None  # (samples,): the log's row for each; None if that is all of them in order
    notices: tuple[str, ...] = ()
    cuts: tuple[float, ...] = ()  # s: where the log goes on after a stretch that the user excluded

    def take(self, signal: Array, where: slice | Array) -> Array:
        """A copy, (joints, samples), of part of a log's signal."""
        if self.rows is None:
            return np.array(signal[where].T, order="C")
        return np.array([column[self.rows[where]] for column in signal.T])

    def only(self, kept: Array) -> "Timeline":
        """`kept` is a mask, or places in their new order."""
        if self.rows is not None:
            return replace(self, t=self.t[kept], rows=self.rows[kept])
        return replace(self, t=self.t[kept], rows=(np.flatnonzero(kept) if kept.dtype == bool else kept).astype("u4"))

    def without(self, spoilt: Array, why: str) -> "Timeline":
        return (
            self.only(~spoilt).saying(Notice("spoilt-rows", f"Dropped {counted(spoilt.sum(), 'row')} {why}."))
            if spoilt.any()
            else self
        )

    def saying(self, notice: str) -> "Timeline":
        return replace(self, notices=(*self.notices, notice))

    def repeats(self, signal: Array, among: Array | None = None) -> Array:
        """(samples,) of bool: every joint's value is that of the row before. Only rows `among` are looked at."""
        same = np.ones(len(self.t), bool) if among is None else among.copy()
        same[0] = False
        for column in signal.T:
            if same.any():
                values = column if self.rows is None else column[self.rows]
                same[1:] &= values[1:] == values[:-1]
        return same

    def gaps(self, longest: float) -> Array:
        """The samples that come after a step of more than `longest` seconds, unless the user made the cut."""
        starts = range(0, len(self.t), 2**16)
        after = [s + 1 + np.flatnonzero(np.diff(self.t[s : s + 2**16 + 1]) > longest) for s in starts]
        return np.setdiff1d(np.concatenate(after), self.after_cuts)

    @property
    def after_cuts(self) -> Array:
        """The samples that come after an excluded stretch."""
        return np.searchsorted(self.t, self.cuts)


def timeline_of(log: Log, joint_names: tuple[str, ...]) -> Timeline:
    chosen = () if log.stretches is None else (Notice("chosen-times", f"Used only {log.stretches}, as asked."),)
    line = _enough(log, Timeline(log.t, notices=chosen))
    line = _enough(log, line.without(~_sound_rows(log, joint_names), "with a missing or absurd value"))
    if (backward := np.mean(stamps.some_steps(line.t) < 0)) > stamps.SHUFFLED:
        line = line.only(np.argsort(line.t, kind="stable"))
        line = line.saying(Notice("sorted", f"Sorted the rows by time, since {backward:.0%} of the steps went back."))
    if log.stretches is None:  # or else the clock was mended as they were chosen
        line = _enough(log, _without_wild_stamps(log, line))
        line = _on_one_clock(log, line)
    line = _from_first_stamp(log, _enough(log, _in_order(log, line)))
    line = _enough(log, line.without(_same_stamp(line), "with a repeated stamp"))
    return _with_cuts(log, line)


def _from_first_stamp(log: Log, line: Timeline) -> Timeline:
    """Count time as `Log.between` does, so that a time in a notice or a plot can be given back to it."""
    origin = line.t[0]
    if log.stretches is not None:
        origin = log.stretches.origin
    elif line.rows is not None and line.rows[0]:
        times, _ = stamps.mended(log.t)
        origin -= np.nan_to_num(times[line.rows[0]] - np.nanmin(times))
    return replace(line, t=line.t - origin) if origin else line


def _with_cuts(log: Log, line: Timeline) -> Timeline:
    if log.stretches is None:
        return line
    stretch = log.stretches.index(log.t if line.rows is None else log.t[line.rows])
    return replace(line, cuts=tuple(line.t[1:][np.diff(stretch) != 0]))


def _enough(log: Log, line: Timeline) -> Timeline:
    if len(line.t) < FEWEST:
        advice = "Record several seconds of motion." if log.stretches is None else "Keep more of the log."
        raise SysidError(
            f"{log.name}: too few samples: {len(line.t)} usable of {len(log.t)}, where at least {FEWEST} are needed. "
            + " ".join([*line.notices, advice])
        )
    return line


def _sound_rows(log: Log, joint_names: tuple[str, ...]) -> Array:
    sound = (log.t > -stamps.ABSURD_TIME) & (log.t < stamps.ABSURD_TIME)
    for what, signal in (("position", log.q), ("torque", log.torque)):
        sizes = np.abs(signal[:: 1 + len(signal) // 2000])
        usual = np.quantile(np.where(sizes < _ABSURD, sizes, 0), 0.9, axis=0).max()
        limit = np.clip(_OUTLANDISH * usual, _PLAUSIBLE, _ABSURD)
        for name, column in zip(joint_names, signal.T, strict=True):
            if not -limit < column.min() <= column.max() < limit:
                own = (column > -limit) & (column < limit)
                if own.mean() < 0.01:
                    message = (
                        f"{log.name}: the {what} of {name} has no usable numbers. "
                        "Record it, choose another column, or leave the joint out with --joints."
                    )
                    raise SysidError(message, [Finding("dead", (name,), message)])
                sound &= own
    return sound


def _without_wild_stamps(log: Log, line: Timeline) -> Timeline:
    leaps = _leaps(log, line)
    return line.without(stamps.wild(line.t, leaps), "with a wild stamp") if len(leaps) else line


def _on_one_clock(log: Log, line: Timeline) -> Timeline:
    """After the clock is set back, the log goes on as if after a pause."""
    if not len(leaps := _leaps(log, line)):
        return line
    t, resets = stamps.continued(line.t, leaps)
    return replace(line, t=t).saying(stamps.reset_notice(resets)) if resets else replace(line, t=t)


def _leaps(log: Log, line: Timeline) -> Array:
    if not (step := max(stamps.usual_step(line.t), stamps.usual_step(line.t, stamps.LONG_SPAN))):
        raise SysidError(f"{log.name}: time never advances. Choose its column with --time, or give --sample-rate.")
    return stamps.leaps(line.t, step)


def _in_order(log: Log, line: Timeline) -> Timeline:
    if back := int(np.count_nonzero(line.t[1:] < line.t[:-1])):
        line, mended = _sorted(log, line)
        line = line.saying(
            Notice("reordered", f"Put the {mended} in order, since time went back {counted(back, 'time')}.")
        )
    copies = line.repeats(log.q, line.repeats(log.torque, _same_stamp(line)))
    line = _enough(log, line.without(copies, "logged twice"))
    within = stamps.bunching(line.t)
    if within is not None and np.ptp(line.t) and _moves_evenly(log, line, within):
        cause = "came in bursts" if within else "share the stamps of a coarse clock"
        line = replace(line, t=stamps.spread(line.t, within)).saying(
            Notice("restamped", f"The rows {cause}, and were spread evenly.")
        )
    return line


def _sorted(log: Log, line: Timeline) -> tuple[Timeline, str]:
    """Either the rows or their stamps are out of order. The smoother positions tell which."""
    by_stamp = line.only(np.argsort(line.t, kind="stable"))
    back = np.flatnonzero(line.t[1:] < line.t[:-1])[:1000]
    near = (back.clip(1, len(line.t) - 3)[:, None] + np.arange(-1, 3)).ravel()
    logged, ordered = (np.median(np.ptp(np.diff(x.take(log.q, near).reshape(-1, 4)), 1)) for x in (line, by_stamp))
    return (replace(line, t=by_stamp.t), "stamps") if logged < ordered else (by_stamp, "rows")


def _moves_evenly(log: Log, line: Timeline, within: float) -> bool:
    """Whether the arm moves about as far from one bunch of rows to the next as between two rows of one."""
    some = slice(0, None) if len(line.t) < 2**16 else slice(len(line.t) // 2, len(line.t) // 2 + 2**15)
    moves, inside = np.abs(np.diff(line.take(log.q, some))).sum(axis=0), np.diff(line.t[some]) <= within
    if inside.all() or not inside.any():
        return True
    return bool(np.median(moves[~inside]) <= 3 * np.quantile(moves[inside], 0.6))


def _same_stamp(line: Timeline) -> Array:
    return np.append(False, line.t[1:] <= line.t[:-1])
