"""Simulate the segments: their errors, and the Gauss–Newton equations with each segment's start eliminated.

This is multiple shooting (Bock, "Recent advances in parameter identification techniques for ODE", 1983) without its
conditions of continuity. Slopes are finite differences, one in each SIMD lane. The nudges are tiny, so that what no
motion can show, such as the scale of torque, gets no false information.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rollout import Rollout
from sysid.estimation.motion.loss import RobustLoss
from sysid.estimation.motion.segments import ShootingSegment
from sysid.parallel import threaded

LOST = 10.0  # large moves: the error that stands for any larger one, and for a simulation that has diverged
_NUDGE = 1e-7  # of a value's size
_START_NUDGE = 1e-5  # of a start's doubt
_TASK_SAMPLES = 400  # that a thread takes at a time, at least

Result = TypeVar("Result")


class NormalEquations(NamedTuple):
    """For a change δ of the values, the cost changes by gradient·δ + δ·hessian·δ / 2. One of each for each block."""

    hessians: Array  # (blocks, values, values)
    gradients: Array  # (blocks, values)
    start_steps: Array  # (segments, 2·joints): how each start is best moved with δ = 0
    start_slopes: Array  # (segments, 2·joints, values): and how it follows δ

    def starts(self, present: Array, change: Array, share: float = 1.0) -> Array:
        """The segments' starts that go with a change of the values."""
        return present + share * self.start_steps + self.start_slopes @ change


@dataclass(frozen=True, eq=False)
class Shooting:
    rollout: Rollout
    segments: Sequence[ShootingSegment]
    free_starts: bool  # or else they stay as they were measured

    def errors(self, values: Array, starts: Array) -> list[Array]:
        """Simulated less measured, each (samples, joints, arms).

        `values` is (values, arms), or (segments, values, arms), and `starts` (segments, 2·joints, arms).
        """
        values = np.broadcast_to(values, (len(starts), *values.shape[-2:]))

        def own(k: int) -> Array:
            segment = self.segments[k]
            return self._bounded(self.rollout(segment.schedule, values[k], starts[k]) - segment.q[:, :, None])

        return list(self._each(own))

    def costs(self, errors: Sequence[Array], starts: Array, loss: RobustLoss) -> Array:
        """Of each arm: half a χ²."""
        measured, stds = (np.array([getattr(s, name) for s in self.segments]) for name in ("start", "start_std"))
        of_starts = np.sum(((starts - measured[:, :, None]) / stds[:, :, None]) ** 2, axis=(0, 1)) / 2
        return of_starts + sum(loss.costs(own, s.usable) for own, s in zip(errors, self.segments, strict=True))

    def equations(
        self,
        values: Array,
        sizes: Array,
        columns: Array,
        starts: Array,
        errors: Sequence[Array],
        loss: RobustLoss,
        fine: bool,
    ) -> NormalEquations:
        """About `values` and `starts`, which give `errors`.

        Only the values at `columns` are varied, each by a tiny share of its size.
        """
        states, count = starts.shape[1] * self.free_starts, len(columns)
        nudges = _NUDGE * sizes[columns]
        lanes = np.tile(values[:, None], 1 + states + count)
        lanes[columns, 1 + states + np.arange(count)] += nudges

        def own(k: int) -> tuple[Array, Array, Array]:
            segment = self.segments[k]
            if fine:
                segment = segment._replace(coarse=segment.schedule)
            return self._reduced(segment, lanes, nudges, starts[k], errors[k], loss)

        blocks = self.segments[-1].block + 1
        hessians, gradients = np.zeros((blocks, len(values), len(values))), np.zeros((blocks, len(values)))
        start_steps, start_slopes = np.zeros(starts.shape), np.zeros((*starts.shape, len(values)))
        compact = np.zeros((blocks, count, count))
        for k, (hessian, gradient, following) in enumerate(self._each(own)):
            compact[self.segments[k].block] += hessian
            gradients[self.segments[k].block, columns] += gradient
            start_steps[k, :states], start_slopes[k][:states, columns] = following[:, -1], following[:, :-1]
        hessians[:, columns[:, None], columns] = compact
        return NormalEquations(hessians, gradients, start_steps, start_slopes)

    def _reduced(
        self, segment: ShootingSegment, lanes: Array, nudges: Array, start: Array, errors: Array, loss: RobustLoss
    ) -> tuple[Array, Array, Array]:
        """One segment's Hessian and gradient by the Schur complement, and how its start follows [δ, 1]."""
        states = len(start) * self.free_starts
        stds = segment.start_std[:states]
        starts = np.tile(start[:, None], lanes.shape[1])
        starts[:states, 1 : 1 + states] += np.diag(_START_NUDGE * stds)
        positions = self.rollout(segment.coarse, lanes, starts)
        furthest = np.maximum(np.abs(errors), np.abs(positions[:, :, 0] - segment.q))
        sound = np.logical_and.accumulate((furthest < self._lost).all(axis=1))
        if not np.isfinite(positions[-1]).all() or not sound[-1]:
            positions = np.where(sound[:, None, None] & np.isfinite(positions), positions, 0.0)
        # The column of the errors takes the place of the first lane, so that one product gives all that is needed.
        table = positions - positions[:, :, :1]
        table[:, :, 0] = errors / loss.curvature
        table *= np.sqrt(loss.weights(errors, segment.usable) * loss.curvature)[:, :, None]
        table = table.reshape(-1, lanes.shape[1])
        units = np.concatenate([[1.0], np.full(states, _START_NUDGE), nudges])
        products = table.T @ table / np.outer(units, units)

        own, shared = slice(1, 1 + states), slice(1 + states, None)
        pull = products[own, 0] + (start - segment.start)[:states] / stds
        coupled = np.column_stack([products[own, shared], pull])
        following = -np.linalg.solve(products[own, own] * (1 + 1e-12 * np.eye(states)) + np.eye(states), coupled)
        reduction = products[shared, own] @ following
        hessian = products[shared, shared] + reduction[:, :-1]
        return hessian, products[shared, 0] + reduction[:, -1], following * stds[:, None]

    @property
    def _lost(self) -> Array:
        return LOST * np.array([joint.large_move for joint in self.rollout.model.robot.joints])

    def _bounded(self, errors: Array) -> Array:
        lost = self._lost[:, None]
        return np.fmax(np.fmin(errors, lost), -lost)

    def _each(self, function: Callable[[int], Result]) -> Iterator[Result]:
        """Of every segment's index, on all cores."""
        size = 1 + _TASK_SAMPLES // len(self.segments[0].t)
        tasks = [range(k, min(k + size, len(self.segments))) for k in range(0, len(self.segments), size)]

        def quietly(task: range) -> list[Result]:
            with np.errstate(all="ignore"):  # a lane may diverge
                return [function(k) for k in task]

        for results in threaded(quietly, tasks):
            yield from results
