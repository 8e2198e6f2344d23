"""A few stretches of a log, small enough to be fitted a hundred times."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.torque.log_solution import LogSolution
from sysid.estimation.torque.rows import filtered
from sysid.signals.filters import smoothed

_WINDOWS, _ROWS = 6, 24  # how many stretches at the most, and the rows in each
_SAMPLES = 4  # that are kept for a row, or a few more


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The stretches, end to end. Torque and regressor pass the same filter, so the joins do no harm."""

    t: Array  # (samples,), s
    states: Array  # (3, samples, joints): q, q̇ and q̈
    tau: Array  # (samples, joints)
    mask: Array  # (samples, joints): 0 where a torque is not to be used
    stride: int  # samples for each row
    rate: float  # Hz
    noise: Array  # (joints,): the standard deviation that the torque's white noise leaves in a row
    scatter: Array  # (joints,): and in a raw sample

    @property
    def travel(self) -> float:
        """Of the joint that goes furthest."""
        return float(np.ptp(self.states[0], axis=0).max())

    def rows(self, x: Array) -> Array:
        """Masked and filtered, from (joints, columns, samples) to (joints, columns, rows)."""
        masked = x * self.mask.T[:, None]
        return filtered(masked, self.stride) if self.stride > 1 else masked

    def thinned(self) -> "Excerpt":
        """With one sample for each row."""
        some = slice(self.stride // 2, None, self.stride)
        samples = self.t[some], self.states[:, some], self.tau[some], self.mask[some]
        return Excerpt(*samples, 1, self.rate / self.stride, self.noise, self.scatter)


def trusted(solution: LogSolution) -> Array:
    """The rows less the outliers, (rows, joints) of bool. Where those are many, it is the model that is wrong."""
    kept, usable = solution.weighting.kept, solution.usable
    return kept if np.count_nonzero(kept) > 0.75 * np.count_nonzero(usable) else usable


def excerpt_of(solution: LogSolution) -> Excerpt:
    rows, signals = solution.rows, solution.rows.signals
    stride, every = signals.stride, max(1, signals.stride // (_SAMPLES + 1))
    counts = [-(-len(segment.t) // stride) for segment in signals.segments]
    firsts, usable, parts = np.cumsum([0, *counts]), trusted(solution), []
    for index, start, stop in _stretches(usable, firsts):
        segment, span = signals.segments[index], slice(start * stride, stop * stride)
        states = np.array([segment.q[span].T, segment.qd[span].T, segment.qdd[span].T])
        states = smoothed(states, 1.5 * signals.cutoff / signals.rate).swapaxes(1, 2)
        kept = np.repeat(usable[firsts[index] + start : firsts[index] + stop], stride, axis=0)
        mask = rows.masks[index][:, span].T * kept[: states.shape[1]]
        tau = smoothed(segment.tau[span].T, 0.5 / every).T if every > 1 else segment.tau[span]
        parts.append(
            [
                x[::every]
                for x in (segment.t[span], states.swapaxes(0, 1), tau, mask, segment.raw[span] - segment.tau[span])
            ]
        )
    t, states, tau, mask, fast = (np.concatenate(part) for part in zip(*parts, strict=True))
    spread = np.quantile(np.abs(fast), 0.8, axis=0) / 1.2816
    noise = spread * np.sqrt(2 * signals.cutoff / max(signals.logged_rate - signals.rate, signals.rate))
    return Excerpt(t, states.swapaxes(0, 1), tau, mask, stride // every, signals.rate / every, noise, spread)


def _stretches(usable: Array, firsts: Array) -> list[tuple[int, int, int]]:
    """Each is a segment and a range of its rows. They are spread over the rows that can be used."""
    if firsts[-1] <= _WINDOWS * _ROWS:
        return [(index, 0, int(count)) for index, count in enumerate(np.diff(firsts))]
    used, found = np.cumsum(usable @ (1 / np.maximum(np.count_nonzero(usable, axis=0), 1))), []
    for middle in np.searchsorted(used, used[-1] * (np.arange(_WINDOWS) + 0.5) / _WINDOWS):
        index = int(np.searchsorted(firsts, middle, side="right")) - 1
        count = int(firsts[index + 1] - firsts[index])
        start = max(0, min(int(middle - firsts[index]) - _ROWS // 2, count - _ROWS))
        found.append((index, start, min(start + _ROWS, count)))
    return found
