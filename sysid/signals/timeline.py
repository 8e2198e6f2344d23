"""Which rows of a log can be used, and when each was sampled."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding, SysidError
from sysid.logs.log import Log

FEWEST = 60  # samples
_ABSURD = 1e7  # rad, m, N·m or N
_JUMP = 25  # steps; a stamp that is off by less is taken for jitter


@dataclass(frozen=True, eq=False)
class Timeline:
    t: Array  # (samples,), strictly rising, in s from the first sample
    rows: Array | None  # (samples,): the log's row for each; None if that is all of them in order
    step: float  # the usual one
    notices: tuple[str, ...]

    def take(self, signal: Array, where: slice | Array) -> Array:
        """A copy, (joints, samples), of part of a log's signal."""
        return np.array(signal[where if self.rows is None else self.rows[where]].T, order="C")

    def pieces(self, gap: float) -> list[slice]:
        """The runs between steps longer than `gap`."""
        edges = [0, *(np.flatnonzero(np.diff(self.t) > gap) + 1).tolist(), len(self.t)]
        return [slice(*pair) for pair in zip(edges, edges[1:], strict=False)]


def timeline_of(log: Log, joint_names: tuple[str, ...]) -> Timeline:
    rows, notices = _sound_rows(log, joint_names)
    t = log.t if rows is None else log.t[rows]
    _require_enough(log, len(t))
    steps = np.diff(t)
    usual = steps[:: 1 + len(steps) // 20_000]
    if not (usual > 0).any():
        raise SysidError(f"{log.name}: time never advances. Check which column was taken as the time.")
    step = float(np.median(usual[usual > 0]))
    if steps.min() <= 0:
        t, order, said = _in_order(t, step)
        rows, notices = order if rows is None else rows[order], [*notices, *said]
        _require_enough(log, len(t))
    del steps
    return Timeline(t - t[0] if t[0] else t, rows, step, tuple(notices))


def _require_enough(log: Log, count: int) -> None:
    if count < FEWEST:
        raise SysidError(
            f"{log.name}: too few samples: {count} usable of {len(log.t)}, where at least {FEWEST} are needed. "
            "Record several seconds of motion."
        )


def _sound_rows(log: Log, joint_names: tuple[str, ...]) -> tuple[Array | None, list[str]]:
    sound = np.isfinite(log.t)
    for what, signal in (("position", log.q), ("torque", log.tau)):
        for name, column in zip(joint_names, signal.T, strict=True):
            if len(column) and not -_ABSURD < column.min() <= column.max() < _ABSURD:
                own = np.abs(column) < _ABSURD
                if own.mean() < 0.01:
                    message = (
                        f"{log.name}: the {what} of {name} has no usable numbers. "
                        "Record it, choose another column, or leave the joint out with --joints."
                    )
                    raise SysidError(message, [Finding("dead", (name,), message)])
                sound &= own
    if sound.all():
        return None, []
    return np.flatnonzero(sound), [f"Dropped {np.sum(~sound)} rows with a missing or absurd value."]


def _in_order(t: Array, step: float) -> tuple[Array, Array, list[str]]:
    """Rising stamps and their rows. After the clock is set back, the log goes on as if after a pause."""
    around = np.pad(t, 2, mode="reflect")
    middle = np.median(np.lib.stride_tricks.sliding_window_view(around, 5), axis=1)
    rows = np.flatnonzero(np.abs(t - middle) <= _JUMP * step)
    wild, t = len(t) - len(rows), t[rows]
    steps = np.diff(t)
    resets = np.flatnonzero(steps < -_JUMP * step)
    shifts = np.zeros(len(t))
    shifts[resets + 1] = max(1.0, 4 * _JUMP * step) - steps[resets]
    rising, first = np.unique(t + np.cumsum(shifts), return_index=True)
    counts = {
        "Dropped {} rows with a wild stamp.": wild,
        "Dropped {} rows that repeat a stamp.": len(t) - len(rising),
        "Put {} rows back in order of time.": int(np.sum(steps < 0)) - len(resets),
        "The clock was set back {} times; the log was split there.": len(resets),
    }
    return rising, rows[first], [text.format(count) for text, count in counts.items() if count]
