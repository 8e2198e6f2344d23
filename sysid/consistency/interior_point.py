"""Nonlinear least squares over positive definite matrices, by a path-following interior-point method.

    minimise ½‖r(x)‖² + Σ divergences(x)

Each stage is solved by damped Gauss–Newton steps, as in Boyd and Vandenberghe, "Convex Optimization", 2004, chapter 11.
With a linear residual r the problem is convex. A residual's *sharpness* is how many times narrower than the divergences
it confines x.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.consistency.divergence import Divergence

Function = Callable[[Array], Array]  # from (..., unknowns) to (..., outputs), by arithmetic alone

_COMPLEX_STEP = 1e-40  # its square is lost in rounding

# The path. Most problems take under ten stages of a few steps, so the limits only end a hopeless one.
_MOST_STAGES, _MOST_FAILURES = 60, 5
_FIRST_SHARPNESS = 3.0  # the first stage stays near the start
_GROWTH, _LEAST_GROWTH = 20.0, 1.5  # of the sharpness, from one stage to the next
_RECOVERY = 1.5  # the power by which the growth comes back after a stage that converged
_STRAINED = 150.0  # a sum of squares that is this much above twice the number of unknowns is not noise
_SETTLED = 0.8  # a noise inflation that would fall by less than this factor is final

# One stage.
_MOST_STEPS, _MOST_HALVINGS, _MOST_CORRECTIONS = 30, 12, 8
_TOLERANCE = 1e-4  # of the objective. The step that promises less is the last, and about squares the error.
_TO_BOUNDARY = 0.7  # how much of the way to a singular matrix one step may go
_SUFFICIENT_DECREASE = 0.3  # Armijo's share of the promised decrease
_CURVATURE_LOSS = 0.05  # the share of the promised decrease that may be lost without a second-order correction


def linearised(function: Function, x: Array) -> tuple[Array, Array]:
    """The value and the Jacobian, to full precision by a complex step (Squire and Trapp, SIAM Review 1998)."""
    outputs = function(x + 1j * _COMPLEX_STEP * np.eye(len(x)))
    return outputs[0].real, outputs.imag.T * (1 / _COMPLEX_STEP)


def jacobian_of(function: Function, x: Array) -> Array:
    return linearised(function, x)[1]


def follow_path(
    residual_at: Callable[[float], Function], final_sharpness: float, divergences: Sequence[Divergence], x: Array
) -> Array:
    """The minimum, from any x at which the divergences are finite. `residual_at` gives r for a sharpness.

    A sharp residual would drive the first steps against the boundary, where they jam. So it starts blunt, and a stage
    that does not converge is tried again with less growth. A residual that stays far beyond its noise has that noise's
    variance inflated: else it would buy the last few percent with absurd bodies.
    """
    sharpness, growth = _FIRST_SHARPNESS / _GROWTH, _GROWTH
    inflation, failures = 1.0, 0
    for _ in range(_MOST_STAGES):
        sharper = min(sharpness * growth, final_sharpness)
        residual = residual_at(sharper)
        squares = float(np.sum(residual(x) ** 2))
        needed = max(squares / (_STRAINED + 2 * len(x)), 1.0)
        inflation_is_final = inflation == 1 or (needed > 1 and needed > _SETTLED * inflation)
        if sharpness == final_sharpness and inflation_is_final:
            break

        next_inflation = max(needed, inflation / growth)
        trial, converged = _solve_stage(residual, divergences, x, next_inflation)
        if not converged:
            failures += 1
        out_of_retries = failures > _MOST_FAILURES
        if converged or out_of_retries:
            x, sharpness, inflation = trial, sharper, next_inflation
            growth = min(growth**_RECOVERY, _GROWTH)
        else:
            growth = max(growth**0.5, _LEAST_GROWTH)
        if out_of_retries and not converged and sharpness == final_sharpness:
            break
    return x


def _solve_stage(
    residual: Function, divergences: Sequence[Divergence], x: Array, inflation: float
) -> tuple[Array, bool]:
    """The minimum for one residual whose noise has the variance `inflation`, and whether the steps converged."""
    divergences = [replace(each, weight=inflation * each.weight) for each in divergences]

    def objective(point: Array) -> float:
        return float(np.sum(residual(point) ** 2)) / 2 + sum(each.penalty(point) for each in divergences)

    current = objective(x)
    for _ in range(_MOST_STEPS):
        model = _GaussNewtonModel.at(x, residual, divergences)
        step, promise = model.step()
        shrinkage = max(each.shrinkage(x, step) for each in divergences)
        length = _TO_BOUNDARY / max(_TO_BOUNDARY, shrinkage)
        is_last = promise < _TOLERANCE * inflation
        for _ in range(1 if is_last else _MOST_HALVINGS):
            trial = model.corrected(length * step, _CURVATURE_LOSS * length * promise)
            reached = objective(trial)
            if reached < current - _SUFFICIENT_DECREASE * length * promise:
                break
            length /= 2
        else:
            return x, True  # rounding hides whatever is left to gain
        x, current = trial, reached
        if is_last:
            return x, True
    return x, False


@dataclass(frozen=True, eq=False)
class _GaussNewtonModel:
    """The objective at x + d, as ½‖rows·d + values‖². The first `outputs` rows are the residual's."""

    x: Array
    residual: Function
    outputs: int
    rows: Array
    values: Array

    @staticmethod
    def at(x: Array, residual: Function, divergences: Sequence[Divergence]) -> "_GaussNewtonModel":
        value, jacobian = linearised(residual, x)
        rows, values = zip(*(each.quadratic(x) for each in divergences), strict=True)
        return _GaussNewtonModel(
            x, residual, len(value), np.vstack([jacobian, *rows]), np.concatenate([value, *values])
        )

    def step(self) -> tuple[Array, float]:
        """To the model's minimum, with the decrease that the model promises."""
        table = np.column_stack([self.rows, self.values])
        r_factor = np.asarray(np.linalg.qr(table, mode="r"))[: len(self.x)]
        projected = r_factor[:, -1]
        return -np.linalg.solve(r_factor[:, :-1], projected), projected @ projected / 2

    def corrected(self, step: Array, tolerance: float) -> Array:
        """x + step, moved until its residual is the one that the model promised: a second-order correction.

        Sharp data make a narrow valley. With unknown lengths it is curved too, and a straight step climbs its wall.
        """
        point = self.x + step
        promised = self.values[: self.outputs] + self.rows[: self.outputs] @ step
        miss = self.residual(point) - promised
        for _ in range(_MOST_CORRECTIONS):
            loss = miss @ miss / 2 + abs(miss @ promised)
            if loss < tolerance:
                break
            moved = point - self._pseudo_inverse @ miss
            left = self.residual(moved) - promised
            if not left @ left < miss @ miss:
                break
            point, miss = moved, left
        return point

    @cached_property
    def _pseudo_inverse(self) -> Array:
        """From a change of the residual to the step that makes it, (unknowns, outputs)."""
        q, r = np.linalg.qr(self.rows)
        return np.linalg.solve(r, q[: self.outputs].T)
