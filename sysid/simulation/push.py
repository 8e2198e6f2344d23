"""A push on a simulated arm."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array


class Push(NamedTuple):
    """A torque from outside, which no sensor records: half a sine that peaks at `torque`, in N·m or N."""

    joint: int
    time: float  # s, at which it begins
    duration: float
    torque: float

    def at(self, t: Array) -> Array:
        share = (t - self.time) / self.duration
        return np.where((share > 0) & (share < 1), self.torque * np.sin(np.pi * share), 0.0)
