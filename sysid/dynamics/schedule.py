"""What a simulation is fed: when its steps end, and its inputs on an even grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

LONGEST_DELAY = 0.5  # s: how far before and after its samples a schedule has inputs
_SLACK = 0.1  # a step may be longer by this share, so that jitter does not change how many there are
_ROWS_PER_STEP = 3


class Schedule(NamedTuple):
    samples: int
    clock: Array  # (steps + 1,): the steps' ends, counted in rows of `inputs`
    slots: Array  # (steps,): the sample that each step leads up to
    inputs: Array  # (joints, rows): each is the mean over a step's length about its row's time
    rate: float  # rows a second


class Inputs(NamedTuple):
    """Commands, which are held from each stamp to the next, and torques, which run straight between their samples."""

    t: Array  # (samples,), rising
    values: Array  # (samples, joints)
    held: Sequence[bool]  # (joints,)

    def means(self, centres: Array, width: float) -> Array:
        """(joints, centres): over `width` seconds about each. The first and last values last for ever."""
        first, last = np.searchsorted(self.t, [centres[0] - width, centres[-1] + width])
        near = slice(max(first - 1, 0), last + 1)
        before = min(self.t[near][0], centres[0]) - width
        after = max(self.t[near][-1], centres[-1]) + width
        knots = np.concatenate([[before], self.t[near], [after]])
        values = np.pad(self.values[near], [(1, 1), (0, 0)], mode="edge")
        slopes = np.where(self.held, 0.0, np.diff(values, axis=0) / np.diff(knots)[:, None])

        def area(pieces: Array, seconds: Array) -> Array:
            return (values[pieces] + slopes[pieces] * seconds[:, None] / 2) * seconds[:, None]

        whole = area(np.arange(len(slopes)), np.diff(knots))
        earlier = np.cumsum(whole, axis=0) - whole
        integrals = []
        for ends in (centres - width / 2, centres + width / 2):
            pieces = np.searchsorted(knots, ends) - 1
            integrals.append(earlier[pieces] + area(pieces, ends - knots[pieces]))
        return np.ascontiguousarray((integrals[1] - integrals[0]).T / width)


def schedule_of(t: Array, inputs: Inputs, longest_step: float) -> Schedule:
    """For a simulation that starts at t[0] and gives the position at each of the rising times `t`."""
    spans = np.diff(t)
    counts = np.ceil(spans / (longest_step * (1 + _SLACK))).astype(np.int64)
    slots = np.repeat(np.arange(1, len(t), dtype=np.int64), counts)
    ends = np.interp(np.arange(len(slots) + 1), np.concatenate([[0], np.cumsum(counts)]), t)
    usual_step = (t[-1] - t[0]) / len(slots) if len(slots) else longest_step
    rate = _ROWS_PER_STEP / usual_step
    margin = min(int(LONGEST_DELAY * rate), 10**5) + 8
    centres = t[0] + np.arange(-margin, _ROWS_PER_STEP * len(slots) + margin) / rate
    return Schedule(len(t), (ends - centres[0]) * rate, slots, inputs.means(centres, usual_step), float(rate))
