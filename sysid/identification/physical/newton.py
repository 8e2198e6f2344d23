"""Least squares inside cones, by Newton's method. With a linear residual the problem is convex."""

from collections.abc import Callable, Sequence

import numpy as np

from sysid.arrays import Array
from sysid.identification.physical.cone import Cone

Function = Callable[[Array], Array]  # from (..., unknowns) to (..., outputs), by arithmetic alone

_STEPS, _HALVINGS, _CORRECTIONS = 60, 25, 8
_TOWARDS_EDGE = 0.9  # how much of the way to a cone's edge one step may go


def linearised(function: Function, x: Array) -> tuple[Array, Array]:
    """The value and the Jacobian, which a complex step gives to full precision."""
    out = function(x + 1e-40j * np.eye(len(x)))
    return out[0].real, out.imag.T * 1e40


def minimise(residual: Function, cones: Sequence[Cone], x: Array, tolerance: float) -> Array:
    """Lower ½‖residual‖² plus the cones' costs from a point inside them, until a step promises under `tolerance`."""

    def cost(point: Array) -> float:
        return float(np.sum(residual(point) ** 2)) / 2 + sum(cone.cost(point) for cone in cones)

    now = cost(x)
    for _ in range(_STEPS):
        value, jacobian = linearised(residual, x)
        rows, slopes = zip(*(cone.quadratic(x) for cone in cones), strict=True)
        system = np.column_stack([np.vstack([jacobian, *rows]), np.concatenate([value, *slopes])])
        triangle = np.linalg.qr(system, mode="r")[: len(x)]
        step, promise = -np.linalg.solve(triangle[:, :-1], triangle[:, -1]), triangle[:, -1] @ triangle[:, -1] / 2
        if promise < tolerance + 1e-13 * abs(now):
            break
        share = _TOWARDS_EDGE / max(_TOWARDS_EDGE, *(cone.shrinkage(x, step) for cone in cones))
        straighten = _Straightener(residual, system[:, :-1], len(value))
        for _ in range(_HALVINGS):
            trial = straighten(x + share * step, value + share * jacobian @ step, 0.05 * share * promise)
            if (then := cost(trial)) < now - 0.3 * share * promise:
                break
            share /= 2
        else:
            break
        x, now = trial, then
    return x


class _Straightener:
    """Moves a trial point until its residual is the one that the linear model promised.

    Sharp data make a narrow valley. Where lengths are unknown it is curved too, and a straight step climbs its wall.
    """

    def __init__(self, residual: Function, system: Array, rows: int) -> None:
        self._residual, self._system, self._rows = residual, system, rows
        self._inverse: Array | None = None

    def __call__(self, x: Array, promised: Array, tolerance: float) -> Array:
        miss = self._residual(x) - promised
        for _ in range(_CORRECTIONS):
            if miss @ miss / 2 + abs(miss @ promised) < tolerance:
                break
            if self._inverse is None:
                q, r = np.linalg.qr(self._system)
                self._inverse = np.linalg.solve(r, q[: self._rows].T)
            moved = x - self._inverse @ miss
            left = self._residual(moved) - promised
            if not left @ left < miss @ miss:
                break
            x, miss = moved, left
        return x
