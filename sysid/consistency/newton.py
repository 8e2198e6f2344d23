"""Least squares inside cones, by Newton's method. With a linear residual the problem is convex."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.consistency.cone import Cone

Function = Callable[[Array], Array]  # from (..., unknowns) to (..., outputs), by arithmetic alone

_STAGES, _RETRIES, _STEPS, _HALVINGS, _CORRECTIONS = 60, 5, 30, 12, 8
_TOLERANCE = 1e-4  # of the cost. The step that promises less is the last, and about squares the error.
_TOWARDS_EDGE = 0.7  # how much of the way to a cone's edge one step may go
_STRAINED = 150.0  # a sum of squares that is this much above twice the number of unknowns is not noise
_FIRST, _GROWTH, _LEAST_GROWTH = 3.0, 20.0, 1.5  # of the sharpness


def linearised(function: Function, x: Array) -> tuple[Array, Array]:
    """The value and the Jacobian, which a complex step gives to full precision."""
    out = function(x + 1e-40j * np.eye(len(x)))
    return out[0].real, out.imag.T * 1e40


def follow(residual_at: Callable[[float], Function], last: float, cones: Sequence[Cone], x: Array) -> Array:
    """Minimise ½‖residual‖² plus the cones' costs, from any x inside them, while the residual sharpens to `last`.

    A sharp residual would drive the first steps against a cone's edge, where they jam. So it starts blunt, and a
    stage that does not converge is tried again with less growth. A residual that stays far beyond its noise is scaled
    down, as if that noise were larger: else it would buy the last few percent with absurd bodies.
    """
    level, growth, temper, failures = _FIRST / _GROWTH, _GROWTH, 1.0, 0
    for _ in range(_STAGES):
        sharper = min(level * growth, last)
        residual = residual_at(sharper)
        needed = max(float(np.sum(residual(x) ** 2)) / (_STRAINED + 2 * len(x)), 1.0)
        if level == last and (temper == 1 or 1 < needed > 0.8 * temper):
            break
        softer = max(needed, temper / growth)
        trial, converged = _minimise(residual, cones, x, softer)
        failures += not converged
        if converged or failures > _RETRIES:
            x, level, temper, growth = trial, sharper, softer, min(growth**1.5, _GROWTH)
        else:
            growth = max(growth**0.5, _LEAST_GROWTH)
        if failures > _RETRIES and not converged and level == last:
            break
    return x


def _minimise(residual: Function, cones: Sequence[Cone], x: Array, temper: float) -> tuple[Array, bool]:
    cones = [replace(cone, weight=temper * cone.weight) for cone in cones]

    def cost(point: Array) -> float:
        return float(np.sum(residual(point) ** 2)) / 2 + sum(cone.cost(point) for cone in cones)

    now = cost(x)
    for _ in range(_STEPS):
        value, jacobian = linearised(residual, x)
        rows, slopes = zip(*(cone.quadratic(x) for cone in cones), strict=True)
        system = np.column_stack([np.vstack([jacobian, *rows]), np.concatenate([value, *slopes])])
        triangle = np.asarray(np.linalg.qr(system, mode="r"))[: len(x)]
        step, promise = -np.linalg.solve(triangle[:, :-1], triangle[:, -1]), triangle[:, -1] @ triangle[:, -1] / 2
        share = _TOWARDS_EDGE / max(_TOWARDS_EDGE, *(cone.shrinkage(x, step) for cone in cones))
        straighten = _Straightener(residual, system[:, :-1], len(value))
        is_last = promise < _TOLERANCE * temper
        for _ in range(1 if is_last else _HALVINGS):
            trial = straighten(x + share * step, value + share * jacobian @ step, 0.05 * share * promise)
            if (then := cost(trial)) < now - 0.3 * share * promise:
                break
            share /= 2
        else:
            return x, True  # rounding hides whatever is left to gain
        x, now = trial, then
        if is_last:
            return x, True
    return x, False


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
