"""Minimise the cost of the simulated errors and of the prior, by the Levenberg–Marquardt method within bounds.

Eight steps of different damping and length are simulated at once, one in each lane, and the best is taken.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.earlier import Earlier
from sysid.estimation.motion.loss import RobustLoss, loss_of
from sysid.estimation.motion.prior import MotionPrior
from sysid.estimation.motion.shooting import NormalEquations, Shooting
from sysid.regression.constrained import constrained_mean
from sysid.regression.evidence import GroupSelection

# Multiples of the last damping that served, with the step's length.
_TRIALS = ((1.0, 0.0), (0.0, 1.0), (0.0, 0.4), (0.1, 1.0), (1.0, 1.0), (1.0, 2.0), (10.0, 1.0), (300.0, 1.0))
_LEAST_DAMPING = 0.3  # in units of the prior's precision
_STEEPER = 1000.0  # by which the damping grows when no step gains
_MISLED = 100.0  # the damping from which the slopes of the coarse steps are not trusted
_PROMISING = 10.0  # times the tolerance: a step that was foreseen to gain this much, and did not, is tried again
_UNFELT = 0.1  # the information about a link's value, as a share of the prior's, below which it gets no lane
_SMALL = 1e-3  # of a value's prior size: a nudge is never a share of less than this


class Point(NamedTuple):
    x: Array  # (coordinates,)
    selections: tuple[GroupSelection, ...]
    starts: Array  # (segments, 2·joints)
    errors: list[Array]  # of each segment, (samples, joints)


class TrialStep(NamedTuple):
    point: Point
    gain: float  # by which the cost fell
    foreseen: float  # the gain of the undamped step, were the cost quadratic
    damping: float  # that served


class QuadraticCost(NamedTuple):
    """The cost of a change δ is ‖factor·δ − target‖² / 2, and a constant."""

    factor: Array
    target: Array


@dataclass(frozen=True, eq=False)
class GaussNewton:
    shooting: Shooting
    prior: MotionPrior
    earlier: Earlier
    noise: Array  # (joints,)
    penalty: Array | None = None  # the prior's precision where that of Bayes is I, for the other methods
    unfelt: tuple[int, ...] = ()  # the values whose slopes are left out while searching

    def values(self, point: Point) -> Array:
        return self.prior.coordinates.values(point.x, self.prior.present(point.selections))

    def slopes(self, point: Point) -> Array:
        """∂values/∂x."""
        return self.prior.coordinates.slopes(point.x, self.prior.present(point.selections))

    def loss(self, point: Point) -> RobustLoss:
        return loss_of(self.shooting.segments, point.errors, self.noise)

    def best(self, candidates: Sequence[Array], selections: tuple[GroupSelection, ...]) -> Point:
        """The one of these coordinates that simulates best from the measured starts."""
        present = self.prior.present(selections)
        values = np.column_stack([self.prior.coordinates.values(x, present) for x in candidates])
        starts = np.array([segment.start for segment in self.shooting.segments])
        errors = self.shooting.errors(values, np.repeat(starts[:, :, None], len(candidates), axis=2))
        sizes = sum(np.abs(own).sum(axis=0) for own in errors) / sum(map(len, errors))
        k = int(np.log(sizes + self.noise[:, None]).sum(axis=0).argmin())
        return Point(candidates[k], selections, starts, [own[:, :, k].copy() for own in errors])

    def equations(
        self, point: Point, loss: RobustLoss, *, every_term: bool = False, fine: bool = False
    ) -> NormalEquations:
        """With `every_term`, also for those that are left out or known, but for limits that are not there.

        The slopes are from the coarse steps, unless they are to be `fine`.
        """
        coordinates, values, slopes = self.prior.coordinates, self.values(point), self.slopes(point)
        widths = np.linalg.norm(slopes * self.prior.widths, axis=1)
        wanted = np.linalg.norm(slopes @ self.prior.root(point.selections), axis=1) > 0
        wanted[list(self.unfelt)] = False
        if every_term:
            wanted[: coordinates.lag] = True
            wanted[coordinates.limits] = values[coordinates.limits] > 0
        sizes = np.abs(values) + _SMALL * np.where(widths > 0, widths, 1.0)
        sizes = np.maximum(sizes, np.minimum(widths, 1e3 * sizes))
        return self.shooting.equations(values, sizes, np.flatnonzero(wanted), point.starts, point.errors, loss, fine)

    def sparing(self, point: Point, equations: NormalEquations) -> "GaussNewton":
        """The same search without the slopes of the links' values that the `equations` hardly feel."""
        rigid = self.prior.coordinates.model.rigid
        variances = np.sum(self.prior.root(point.selections)[:rigid] ** 2, axis=1)
        information = np.diag(equations.hessians.sum(axis=0))[:rigid] * variances
        return replace(self, unfelt=tuple(np.flatnonzero(information < _UNFELT).tolist()))

    def table(self, point: Point, equations: NormalEquations) -> QuadraticCost:
        """For a change of the values, with the earlier logs' rows."""
        own = table_of(equations.hessians.sum(axis=0), equations.gradients.sum(axis=0))
        values = self.values(point)
        factor = np.vstack([own.factor, self.earlier.slopes(values)])
        return QuadraticCost(factor, np.concatenate([own.target, -self.earlier.residual(values)]))

    def descend(self, point: Point, tolerance: float, most_steps: int) -> Point:
        """Until a step lowers the cost, which is half a χ², by less than `tolerance`, and little more is in sight.

        In a narrow valley, as between a delay and a speed limit, the coarse slopes mislead. Fine ones then take over.
        """
        damping, idle, fine = 1.0, 0, False
        for _ in range(most_steps):
            loss = self.loss(point)
            point, gain, foreseen, damping = self.step(point, self.equations(point, loss, fine=fine), loss, damping)
            promising = foreseen - gain > _PROMISING * tolerance
            idle = idle + 1 if gain < tolerance else 0
            if promising and damping > _MISLED and not fine:
                damping, idle, fine = 1.0, 0, True
            elif idle > promising + (promising and gain <= 0):
                break
        return point

    def step(
        self,
        point: Point,
        equations: NormalEquations,
        loss: RobustLoss,
        damping: float,
        selections: tuple[GroupSelection, ...] | None = None,
    ) -> TrialStep:
        """With `selections`, the next point has other terms."""
        selections = selections or point.selections
        prior, root = self.prior, self.prior.root(selections)
        slopes, (factor, target) = self.slopes(point), self.table(point, equations)
        units = np.linalg.norm(root, axis=1, keepdims=True) + 1e-300
        here = np.linalg.lstsq(root / units, np.where(root.any(axis=1), point.x - prior.mean, 0) / units[:, 0])[0]
        phi = factor @ slopes @ root
        misfit = target - factor @ slopes @ (prior.mean + root @ here - point.x)
        penalty = np.eye(len(here)) if self.penalty is None else self.penalty
        curvatures, axes = np.linalg.eigh(phi.T @ phi + penalty)
        descent = phi.T @ misfit - penalty @ here
        normals, levels = prior.bounds(selections, point.x)
        normals, levels = normals @ root, levels - normals @ prior.mean

        trials = []
        for times, length in _TRIALS:
            covariance = axes / (curvatures.clip(1e-6) + times * damping) @ axes.T
            trials.append(constrained_mean(here + length * covariance @ descent, covariance, normals, levels))
        xs = [prior.mean + root @ trial for trial in trials]
        present = prior.present(selections)
        values = np.column_stack([prior.coordinates.values(x, present) for x in xs])
        lengths = [min(length, 1.0) / max(times, 1.0) ** 0.5 for times, length in _TRIALS]
        moved = (equations.starts(point.starts, slopes @ (x - point.x), s) for x, s in zip(xs, lengths, strict=True))
        starts = np.stack(list(moved), axis=2)
        errors = self.shooting.errors(values, starts)
        costs = self.shooting.costs(errors, starts, loss)
        costs += [np.sum(self.earlier.residual(own) ** 2) / 2 for own in values.T]
        costs += [trial @ penalty @ trial / 2 for trial in trials]

        k = int(np.nanargmin(costs))
        damping = max(damping * (_TRIALS[k][0] if k else _STEEPER), damping / 10, _LEAST_DAMPING)
        found = Point(xs[k], selections, starts[:, :, k], [own[:, :, k].copy() for own in errors])
        undamped = trials[1] - here
        foreseen = descent @ undamped - curvatures @ (undamped @ axes) ** 2 / 2
        return TrialStep(found, float(costs[0] - costs[k]), float(foreseen), damping)

    def at(self, point: Point) -> Point:
        """A point of a search on other segments, on these."""
        return self.best([point.x], point.selections)

    def on(self, segments: Sequence) -> "GaussNewton":
        """The same search on other segments."""
        return replace(self, shooting=replace(self.shooting, segments=segments))


def table_of(hessian: Array, gradient: Array) -> QuadraticCost:
    """With as many rows as the Hessian has rank."""
    sizes = np.sqrt(np.diag(hessian).clip(0))
    sizes[sizes == 0] = 1.0
    curvatures, axes = np.linalg.eigh(hessian / np.outer(sizes, sizes))
    seen = curvatures > 1e-13 * max(curvatures[-1], 1.0)
    roots, axes = np.sqrt(curvatures[seen]), axes[:, seen]
    return QuadraticCost((axes * roots).T * sizes, -(gradient / sizes) @ axes / roots)
