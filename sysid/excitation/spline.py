"""Motions as quintic B-splines that leave one pose from rest and come back to it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline

from sysid.arrays import Array
from sysid.excitation.limits import Envelope

DEGREE = 5
HELD = 4  # control points that stay at the start pose, at each end: speed, acceleration and jerk are zero there
FEWEST_SPANS, MOST_SPANS = 8, 80
CLOSER = 1.5  # knots this much closer than the limits suggest reach them more sharply, and gain about a tenth
CROSSINGS = 4  # of its travel, that the slowest joint has time for before a motion repeats
SHORTEST_SPAN = 0.15  # s: anything quicker would shake the structure, which no rigid model describes


@dataclass(frozen=True, eq=False)
class Spline:
    """A family of motions. One is chosen by its `offsets` (free, joints): its control points less the start pose."""

    start: Array  # (joints,)
    period: float  # s, after which the motion repeats
    spans: int

    @staticmethod
    def suiting(envelope: Envelope, start: Array, duration: float) -> Spline:
        """With knots as close as the limits can use. A long motion is a shorter one, done several times."""
        travel, speed, acceleration, jerk = envelope.reach[:4]
        speed = np.minimum(speed, np.sqrt(acceleration * travel))
        span = max(float(np.median(np.maximum(speed / acceleration / 2, 2 * acceleration / jerk))), SHORTEST_SPAN)
        roaming = CROSSINGS * 2 * np.max(travel / speed)
        period = duration / max(min(math.ceil(duration / span / MOST_SPANS), math.floor(duration / roaming)), 1)
        span = max(span / CLOSER, SHORTEST_SPAN)
        return Spline(start, period, min(max(round(period / span), FEWEST_SPANS), MOST_SPANS))

    @property
    def free(self) -> int:
        return self.spans + DEGREE - 2 * HELD

    def times(self, per_span: int) -> Array:
        """Evenly spread over one period."""
        count = per_span * self.spans
        return (np.arange(count) + 0.5) * self.period / count

    def basis(self, t: Array) -> Array:
        """(4, samples, free): what each offset adds to position, speed, acceleration and jerk."""
        return self._curve(np.eye(self.free), t)

    def states(self, offsets: Array, t: Array) -> Array:
        """Position, speed, acceleration and jerk, (4, samples, joints)."""
        states = self._curve(offsets, t)
        states[0] += self.start
        return states

    def _curve(self, offsets: Array, t: Array) -> Array:
        curve = BSpline(self._knots, np.pad(offsets, ((HELD, HELD), (0, 0))), DEGREE)
        return np.array([curve(t % self.period, order) for order in range(4)])

    @cached_property
    def _knots(self) -> Array:
        return np.pad(np.linspace(0, self.period, self.spans + 1), DEGREE, mode="edge")
