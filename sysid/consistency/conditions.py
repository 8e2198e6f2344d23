"""What was given, as equations in x. A bound is an equation with a positive slack, which x holds after the unknowns."""

import math

import numpy as np

from sysid.arrays import Array
from sysid.consistency.bodies import Bodies, PlanarBodies
from sysid.consistency.cone import Cone
from sysid.consistency.given import Ranges, is_positive

_BARRIER = 0.03  # weak, so that bounds hardly move what lies between them


class Conditions:
    def __init__(self, bodies: Bodies, ranges: Ranges, rods: bool) -> None:
        self._bodies, self.ranges, self.rods = bodies, ranges, rods
        exact = [(name, low, 0) for name, (low, high) in ranges.items() if low == high]
        bounds = [
            (name, end, side)
            for name, (low, high) in ranges.items()
            for end, side in ((low, 1), (high, -1))
            if low < high and math.isfinite(end) and (end > 0 or not is_positive(name))
        ]
        rows = bounds + exact
        self.slacks = len(bounds)
        self._index = [bodies.names.index(name) for name, _, _ in rows]
        self._carrier = np.array([bodies.carrier(name) for name, _, _ in rows], int)
        self._end, self._side = np.array([end for _, end, _ in rows]), np.array([side for _, _, side in bounds])

    def equations(self, x: Array) -> Array:
        """Zero where the exact values and the assumption hold."""
        return self._gaps(x)[..., self.slacks :]

    def residual(self, x: Array) -> Array:
        """Zero where the bounds hold as well."""
        gaps = self._gaps(x)
        gaps[..., : self.slacks] -= self._side * x[..., x.shape[-1] - self.slacks :]
        return gaps

    def with_slacks(self, x: Array, scales: Array) -> tuple[Array, list[Cone]]:
        """A start that has positive slacks, and their cone. `scales` is a typical change of each named value."""
        if not self.slacks:
            return x, []
        widths = [np.ptp(self.ranges[self._bodies.names[k]]) / 2 for k in self._index]
        least = (np.minimum(scales[self._index], widths) * self._masses(x))[: self.slacks]
        start = np.concatenate([x, np.maximum(self._side * self._gaps(x)[: self.slacks], least)])
        basis = np.eye(len(start))[len(x) :, None, None]
        return start, [Cone.around(basis, start, np.full(self.slacks, 1 / _BARRIER))]

    def _gaps(self, x: Array) -> Array:
        gaps = x[..., :0].copy()
        if self._index:
            gaps = (self._bodies.values(x)[..., self._index] - self._end) * self._masses(x)
        if self.rods and isinstance(self._bodies, PlanarBodies):
            return np.concatenate([gaps, self._bodies.unlike_rods(x)], axis=-1)
        return gaps

    def _masses(self, x: Array) -> Array:
        return np.where(self._carrier < 0, 1, x[..., self._carrier])
