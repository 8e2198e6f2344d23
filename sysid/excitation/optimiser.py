"""The search for the best safe motion: from random ones, by L-BFGS under a penalty that grows stricter.

The penalty only guides it. After each round the motion is drawn in towards the start pose until it passes the
inspection, and only such motions compete. So the result is safe, and no worse than the first of them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.model import blocks
from sysid.errors import SysidError
from sysid.excitation.design_objective import FINE, Objective
from sysid.excitation.goals import Goal
from sysid.excitation.safety import Breach, Inspector
from sysid.excitation.spline import Spline

TASK = "Designing the motion"
RANDOM_STARTS, HEATS = 12, 5  # random motions, and how many of the best get a short run each
LENIENT, HEAT = 10.0, 0.08  # the penalty's strictness in those runs, and the share of the iterations for each
ROUNDS = ((100.0, 0.3), (1e3, 0.22))  # the same for what follows
REPAIRS = ((1e3, 0.3), (1e4, 0.2), (1e4, 0.2), (1e5, 0.2))  # more rounds, for as long as the motion is unsafe
SHRINKAGES = (1.0, 0.995, 0.985, 0.97, 0.94, 0.88, 0.75, 0.5, 0.3, 0.15, 0.07, 0.03)
GROWTH = (0.03, 0.1, 0.25, 0.5, 0.75, 1.0)  # the sizes at which a random motion is tried
INSPECTED = 40  # samples a span, during the search


class TriedMotion(NamedTuple):
    cost: float
    offsets: Array


@dataclass(frozen=True, eq=False)
class Search:
    spline: Spline
    goal: Goal
    inspector: Inspector
    duration: float

    def run(self, seed: int, iterations: int) -> list[TriedMotion]:
        """Safe motions: the starting point, and then one from each round."""
        cost = Objective(self.spline, self.goal, self.inspector, self.duration / self.spline.period)
        starts, done = self._starts(np.random.default_rng(seed)), 0
        found = starts[:1]
        if not iterations:
            return found

        def tick(_: Array) -> None:
            nonlocal done
            done += 1
            progress.report(TASK, min(done / iterations, 0.99))

        # The cost has many local minima, and a few steps show which start leads to a good one.
        tried = [_descend(cost, start.offsets, LENIENT, math.ceil(HEAT * iterations), tick) for start in starts]
        offsets = min(tried, key=lambda offsets: cost(offsets, LENIENT)[0])
        offsets = _descend(cost, offsets, LENIENT, math.ceil(HEAT * iterations), tick)
        for number, (strictness, share) in enumerate((*ROUNDS, *REPAIRS), 1):
            offsets = _descend(cost, offsets, strictness, math.ceil(share * iterations), tick)
            within = self._within_limits(offsets)
            scale, breach = self.shrinkage(within, self._times)
            if scale:
                found.append(self.scored(scale * within))
            if number >= len(ROUNDS) and scale > 0.98:
                break
            if breach:
                cost.watch(self._times[breach.samples[:: len(breach.samples) // 100 + 1]])
            if number > len(ROUNDS) and scale < 0.8:  # it has leapt through something, and does not slide back
                offsets = min(found, key=lambda candidate: candidate.cost).offsets
        return found

    def scored(self, offsets: Array) -> TriedMotion:
        return TriedMotion(self.goal.cost(self.information(offsets)), offsets)

    def information(self, offsets: Array) -> Array:
        """What the whole recording adds to the goal's precision."""
        t, (model, parameters) = self.spline.times(FINE), self.inspector.torque
        q, qd, qdd, _ = self.spline.states(offsets, t)
        history = model.history(q, qd, qdd, t)
        parts = (model.regressor(q[b], qd[b], qdd[b], parameters, history[b]) for b in blocks(len(t)))
        return np.sum([self.goal.information(phi.transpose(1, 2, 0), self.duration / len(t)) for phi in parts], axis=0)

    def shrinkage(self, offsets: Array, *grids: Array) -> tuple[float, Breach | None]:
        """The largest scale at which a motion passes on all the grids of times, or zero; and its fault at full size."""
        first, glance = None, self.spline.times(4)  # which makes each further failure cheap
        for scale in SHRINKAGES:
            breaches = (self._breach(scale * offsets, t) for t in ((glance, *grids) if first else grids))
            breach = next(filter(None, breaches), None)
            if breach is None:
                return scale, first
            first = first or breach
        return 0.0, first

    @property
    def _times(self) -> Array:
        return self.spline.times(INSPECTED)

    def _within_limits(self, offsets: Array) -> Array:
        """With each joint scaled down, if need be, to its limits of position, speed, acceleration and jerk."""
        allowed = self.inspector.envelope.allowed[0]
        aside = self.spline.start - self.inspector.envelope.centre[0]
        # Scaling cannot mend a limit that the start pose lies on. A spline stays between its control points.
        edge = np.where(np.abs(aside) > 0.98 * allowed, np.sign(aside), 0)
        offsets = offsets - edge * np.maximum(edge * (offsets + aside) - allowed, 0)
        return offsets * np.minimum(self._room(offsets), 1)

    def _room(self, offsets: Array) -> Array:
        """The factor, (joints,), that takes each joint just short of the first of those limits."""
        envelope, moves = self.inspector.envelope, self.spline.states(offsets, self._times)
        moves[0] -= self.spline.start
        room = np.broadcast_to(envelope.allowed[:4, None], moves.shape).copy()
        room[0] -= np.sign(moves[0]) * (self.spline.start - envelope.centre[0])
        return 0.999 / np.maximum((np.abs(moves) / np.maximum(room, 1e-12)).max(axis=(0, 1)), 1e-12)

    def _starts(self, rng: np.random.Generator) -> list[TriedMotion]:
        """The best few of some random motions, in order, each as large as is safe."""
        found, t = [], self.spline.times(4)
        for attempt in range(4 * RANDOM_STARTS):
            offsets = self._random(rng, one_sided=attempt >= RANDOM_STARTS or attempt % 3 == 2)
            offsets = offsets * self._room(offsets)
            safe = list(takewhile(lambda motion: not self._breach(motion, t), (k * offsets for k in GROWTH)))
            found += [self.scored(motion) for motion in safe[-1:]]
            if len(found) == RANDOM_STARTS:
                break
        best = [candidate.offsets for candidate in sorted(found, key=lambda candidate: candidate.cost)[:HEATS]]
        found = [self.scored(scale * motion) for motion in best if (scale := self.shrinkage(motion, self._times)[0])]
        if not found:
            raise refusal(self._breach(GROWTH[0] * offsets, self._times))
        return sorted(found, key=lambda candidate: candidate.cost)

    def _breach(self, offsets: Array, t: Array) -> Breach | None:
        return self.inspector.breach(t, self.spline.states(offsets, t)[:3])

    def _random(self, rng: np.random.Generator, one_sided: bool) -> Array:
        """Slow and quick sines. One-sided ones take each joint only one way from the start, for a start in a corner."""
        free, envelope = self.spline.free, self.inspector.envelope
        orders = np.arange(1, min(max(free * rng.uniform(0.15, 0.45), 3), free) + 1)
        sines = np.sin(np.pi * np.outer(np.arange(1, free + 1) / (free + 1), orders)) / orders ** rng.uniform(0.3, 1.3)
        offsets = sines @ rng.normal(size=(len(orders), envelope.robot.size))
        aside = (self.spline.start - envelope.centre[0]) / envelope.allowed[0]
        sides = np.where(np.abs(aside) > 0.8, -np.sign(aside), one_sided * rng.choice([-1, 1], len(aside)))
        return np.where(sides, sides * offsets**2, offsets)


def refusal(breach: Breach | None) -> SysidError:
    reason = f"even in a small one, {breach.message}. Check {breach.option}, or" if breach else "to try again,"
    return SysidError(f"No safe motion was found: {reason} choose a --start with more room.")


def _descend(
    cost: Objective, offsets: Array, strictness: float, iterations: int, tick: Callable[[Array], None]
) -> Array:
    """In variables whose unit steps all use about as much of the limits, which L-BFGS needs to get anywhere."""
    factor = np.linalg.cholesky(cost.metric()).transpose(0, 2, 1)
    inverse = np.linalg.inv(factor) / np.sqrt(strictness)

    def moved(x: Array) -> Array:
        return offsets + np.einsum("jab,jb->aj", inverse, x.reshape(offsets.shape[::-1]))

    def function(x: Array) -> tuple[float, Array]:
        value, gradient = cost(moved(x), strictness)
        return value, np.einsum("jab,aj->jb", inverse, gradient).ravel()

    options = {"maxiter": iterations, "maxfun": 2 * iterations + 20, "maxcor": 20, "ftol": 1e-12, "gtol": 1e-9}
    return moved(
        minimize(function, np.zeros(offsets.size), jac=True, method="L-BFGS-B", callback=tick, options=options).x
    )
