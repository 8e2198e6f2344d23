"""What the optimiser minimises: the goal's log variance, plus a penalty on all that comes too near a limit."""

import numpy as np

from sysid.arrays import Array
from sysid.excitation.goals import Goal
from sysid.excitation.regressor import SmoothRegressor
from sysid.excitation.safety import Inspector
from sysid.excitation.spline import Spline

COARSE, FINE = 6, 16  # samples a span: for information, torque and gaps, and for the limits that cost little
CUSHION = np.array([0.008, 0.008, 0.008, 0.02, 0.03])  # of each limit: the penalty begins this far inside it
WALL = 1e4  # the strictness beyond the cushion, for torque and gaps
YARDSTICK = 0.3  # m: a gap that is this much too narrow costs as much as doubling a limit


class Objective:
    """A function of a spline's offsets. `repeats` is how often its period is recorded."""

    def __init__(self, spline: Spline, goal: Goal, inspector: Inspector, repeats: float) -> None:
        self._spline, self._goal, self._inspector = spline, goal, inspector
        envelope, (model, parameters) = inspector.envelope, inspector.torque
        self._coarse, self._fine = spline.basis(spline.times(COARSE))[:3], spline.basis(spline.times(FINE))
        self._count = self._coarse.shape[1]
        self._regressor = SmoothRegressor(model, parameters, envelope.allowed[1], spline.period / self._count)
        self._step = spline.period * repeats / self._count
        self._bounds = np.outer((1 - CUSHION) * (1 - envelope.margin), np.ones(envelope.robot.size))
        at_rest = np.array([spline.start - envelope.centre[0], inspector.torque.holding(spline.start[None])[0]])
        self._bounds[[0, 4]] = np.maximum(self._bounds[[0, 4]], np.abs(at_rest) / envelope.reach[[0, 4]])
        standing = np.array([[spline.start], [0 * spline.start], [0 * spline.start]])
        self._onsets = np.maximum(inspector.constraints.excess(standing, at_rest[1:])[0], -CUSHION[4])

    def watch(self, t: Array) -> None:
        """From now on, hold torque and gaps at these times too."""
        self._coarse = np.concatenate([self._coarse, self._spline.basis(t)[:3]], axis=1)

    def metric(self) -> Array:
        """(joints, free, free): the mean square share of its limits that a joint's offsets use, as a quadratic form."""
        products = self._fine.transpose(0, 2, 1) @ self._fine / self._fine.shape[1]
        return np.einsum("dj,dab->jab", self._inspector.envelope.reach[:4] ** -2.0, products)

    def __call__(self, offsets: Array, strictness: float) -> tuple[float, Array]:
        """The cost, and its gradient by the offsets."""
        states = self._coarse @ offsets
        states[0] += self._spline.start
        phi, pull_back = self._regressor(states)
        recorded = phi[:, :, : self._count]
        information = self._goal.information(recorded, self._step)
        by_phi = np.zeros_like(phi)
        by_phi[:, :, : self._count] = self._goal.gradient(recorded, self._step, information)

        parameters = self._inspector.torque.parameters
        torque = (parameters @ phi).T
        excess, slopes = self._excess(torque[None], slice(4, 5))
        strain, by_excess = self._walled(excess[0], CUSHION[4], strictness)
        pressure, by_states, by_torque = self._pressure(states, torque, strictness)
        if strain or pressure:
            by_phi += (by_excess * slopes[0] + by_torque).T[:, None] * parameters[:, None]
        by_states += pull_back(by_phi)
        crowding, by_q = self._crowding(states[0], strictness)
        by_states[0] += by_q

        values = self._fine @ offsets
        values[0] += self._spline.start
        excess, slopes = self._excess(values, slice(0, 4))
        weight = strictness / values.shape[1]
        gradient = (self._coarse.transpose(0, 2, 1) @ by_states).sum(axis=0)
        gradient += (self._fine.transpose(0, 2, 1) @ (2 * weight * excess * slopes)).sum(axis=0)
        penalty = strain + pressure + crowding + weight * float(np.sum(excess**2))
        return self._goal.cost(information) + penalty, gradient

    def _pressure(self, states: Array, torque: Array, strictness: float) -> tuple[float, Array, Array]:
        """The penalty for the inspector's constraints, and its gradients by the states and by the torque."""
        if not self._inspector.constraints.rows:
            return 0.0, np.zeros_like(states), np.zeros_like(torque)
        excess, pull_back = self._inspector.constraints.linearised(states, torque)
        value, by_excess = self._walled(np.maximum(excess - self._onsets, 0), CUSHION[4], strictness)
        return value, *pull_back(by_excess)

    def _excess(self, values: Array, quantities: slice) -> tuple[Array, Array]:
        """The share of their limits by which (quantities, samples, joints) exceed their bounds, and its slope."""
        envelope = self._inspector.envelope
        reach = envelope.reach[quantities, None]
        usage = (values - envelope.centre[quantities, None]) / reach
        return np.maximum(np.abs(usage) - self._bounds[quantities, None], 0), np.sign(usage) / reach

    def _crowding(self, q: Array, strictness: float) -> tuple[float, Array]:
        clearances, total, by_q = self._inspector.clearances, 0.0, np.zeros_like(q)
        away, away_by_q = clearances.away(q)
        for close in self._inspector.gauge.closer(clearances.pairs, q, clearances.aim[1]):
            near, far = clearances.aim[:, close.pair]
            lack = np.maximum(near + (far - near) * away[close.samples] - close.gaps, 0)
            cushion = far - clearances.required[1, close.pair]
            value, by_lack = self._walled(lack / YARDSTICK, cushion / YARDSTICK, strictness)
            total += value
            by_q[close.samples] += (
                by_lack[:, None] / YARDSTICK * ((far - near) * away_by_q[close.samples] - close.slopes)
            )
        return total, by_q

    def _walled(self, excess: Array, cushion: float, strictness: float) -> tuple[float, Array]:
        """The penalty and its slope for a limit that is not convex, and so must never be crossed on the way.

        A motion that has once gone through an obstacle, or over a hump of torque, cannot slide back.
        """
        beyond = np.maximum(excess - cushion, 0)
        value = strictness * np.sum(excess**2) + WALL * np.sum(beyond**2)
        return float(value) / self._count, 2 * (strictness * excess + WALL * beyond) / self._count
