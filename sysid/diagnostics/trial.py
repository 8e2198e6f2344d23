"""A quick, plain fit of an excerpt, by which readings of a log are compared.

Friction and inertia may not be negative in it, so that a wrong sign shows as error even where a free fit would hide it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.algebra import bounded_solution, normal_equations, relative_doubts
from sysid.diagnostics.excerpt import Excerpt
from sysid.diagnostics.readings import Reading, as_logged
from sysid.drives.drive import DriveParameter
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import body_roots
from sysid.regression.factors import r_factor

_LAWS = ("viscous", "coulomb", "rotor", "offset")  # all but the last are never negative
_FINEST = 0.015  # of a joint's torque: so plain a fit is no truer
_PASSES, _SCALED_PASSES = 3, 10
_LOOSENESS = 2.0  # how far the arm may be from its description, as a share


class Trial(NamedTuple):
    """Arrays are (joints,), unless stated."""

    reading: Reading
    errors: Array  # the share of each torque's variation that is neither fitted nor noise
    error: float  # the same over all the joints
    badness: float  # the sum of the logarithms of the joints' residuals
    weights: Array  # (base parameters,)
    gravity: Array  # (base parameters,): those by which gravity acts
    lag: float  # s
    gains: Array  # the logged torque over the model's
    doubts: Array  # the standard deviation of each gain's logarithm


class _Table(NamedTuple):
    """A joint's columns: the unknowns, with a unit prior; the prior mean's torque; the torque's slope; the torque."""

    grams: Array  # (joints, unknowns + 3, unknowns + 3), of a row
    rows: Array  # (joints,)
    variance: Array  # (joints,): of the torque
    noise: Array


class Bench:
    """Fits one excerpt under any reading. Its prior is the description, scaled to the size of the logged torque."""

    def __init__(self, dynamics: Dynamics, excerpt: Excerpt, *, degrees: bool = False) -> None:
        self.dynamics, self.excerpt, self.robot, self.degrees = dynamics, excerpt, dynamics.robot, degrees
        states = as_logged(self.robot.size)._replace(degrees=degrees).applied(self.robot, excerpt).states
        size, self.used = self.robot.size, excerpt.mask.any(axis=0)
        root = r_factor(np.hstack(body_roots(dynamics)).T).T
        phi = dynamics.regressor(*states[:, :: excerpt.stride])
        self.expected = np.sqrt(np.var(phi @ dynamics.nominal, axis=0) + 0.1 * np.var(phi @ root, axis=0).sum(axis=1))
        self.swing = np.maximum(np.std(excerpt.tau, axis=0), 1e-9)
        self.size = float(np.linalg.norm(self.swing[self.used]) / (np.linalg.norm(self.expected[self.used]) + 1e-9))
        self.centre, self.root = self.size * dynamics.nominal, _LOOSENESS * self.size * root
        self.spread = Model(
            dynamics, tuple(DriveParameter(law, motor) for law in _LAWS for motor in range(size))
        ).joint_shares
        self.inertias = _own_inertias(dynamics, states[0, :: 1 + len(excerpt.t) // 6])
        self._tables: dict[Reading, _Table] = {}

    @cached_property
    def rough(self) -> "Bench":
        """A quicker one, without the filter, to draw up a shortlist."""
        return Bench(self.dynamics, self.excerpt.thinned())

    @cached_property
    def _in_degrees(self) -> "Bench":
        """The same motion in degrees needs far less torque, so the prior is scaled anew."""
        return Bench(self.dynamics, self.excerpt, degrees=True)

    def gravity_left(self, trial: Trial) -> tuple[float, float]:
        """The size of its gravity torque next to that which its inertias imply, and the part that acts the same way."""
        q = trial.reading.applied(self.robot, self.excerpt).states[0, :: self.excerpt.stride]
        phi = self.dynamics.regressor(q, 0, 0)
        found, implied = (phi @ trial.gravity).ravel(), (phi @ trial.weights).ravel()
        square = implied @ implied + 1e-300
        return float(np.sqrt(found @ found / square)), float(found @ implied / square)

    def fit(self, reading: Reading) -> Trial:
        if reading.degrees and not self.degrees:
            return self._in_degrees.fit(reading)
        key = reading._replace(torque_signs=(), scaled=False)
        if key not in self._tables:
            self._tables[key] = self._table(reading)
        table, ones = self._tables[key], np.ones(self.robot.size)
        if not reading.scaled:
            return self._solve(reading, table, ones)
        guess = self.swing[list(reading.torques)] / (self.size * np.maximum(self.expected, 1e-3 * self.expected.max()))
        starts = (ones, np.where(self.used, guess, 1))
        return min((self._solve(reading, table, gains) for gains in starts), key=lambda trial: trial.badness)

    def columns(self, reading: Reading) -> tuple[Array, Array]:
        """Those of a `_Table`, (joints, unknowns + 3, rows), and the share of each row that is used, (joints, rows)."""
        part = reading.applied(self.robot, self.excerpt)
        q, qd, qdd = part.states
        phi = self.dynamics.regressor(q, qd, qdd).transpose(1, 2, 0)
        gravity = self.dynamics.regressor(q, 0, 0).transpose(1, 2, 0) if reading.weightless else None
        speed, acceleration = self.robot.coupling @ qd.T, self.robot.coupling @ qdd.T
        direction = np.clip(speed * part.rate / (np.abs(acceleration) + 1e-12), -1, 1)
        drives = np.vstack([speed, direction, acceleration, np.ones_like(speed)])
        drives *= 30 * np.linalg.norm(self.swing) / (np.sqrt(np.mean(drives**2, axis=1, keepdims=True)) + 1e-3)
        rows = part.rows
        slope = np.gradient(part.tau, axis=0) * part.rate * (np.abs(np.gradient(part.t) * part.rate - 1) < 0.1)[:, None]
        share, late, tau = rows(np.stack([np.ones_like(slope.T), slope.T, part.tau.T], axis=1)).swapaxes(0, 1)
        rigid = rows(phi if gravity is None else phi - gravity)
        columns = [self.root.T @ rigid, rows(self.spread.T[:, :, None] * drives)]
        columns += [] if gravity is None else [self.root.T @ rows(gravity)]
        return np.concatenate([*columns, np.stack([self.centre @ rigid, late, tau], axis=1)], axis=1), share

    def _table(self, reading: Reading) -> _Table:
        table, share = self.columns(reading)
        tau, noise = table[:, -1], self.excerpt.noise[list(reading.torques)]
        count = np.maximum(np.sum(share**2, axis=1), 1e-9)
        variance = (np.sum(tau**2, axis=1) - np.sum(tau * share, axis=1) ** 2 / count) / count
        variance = np.maximum(variance, 1e-6 * np.sum(tau**2, axis=1) / count + 1e-18)
        return _Table(table @ table.swapaxes(1, 2) / count[:, None, None], count, variance, noise)

    def _solve(self, reading: Reading, table: _Table, gains: Array) -> Trial:
        """Reweights the joints by their residuals. If the gains are free, each pass is a Gauss–Newton step too."""
        size, count = self.robot.size, table.grams.shape[1] - 3
        floor = _FINEST**2 * table.variance
        normals, bounds = self._bounds(count + 1 + size * reading.scaled)
        residual, fitted = 0.1 * table.variance, np.eye(count + 3)[count]
        doubts = np.zeros(size)
        for step in range(_SCALED_PASSES if reading.scaled else _PASSES):
            factors = np.ones((size, count + 3))
            factors[:, -2:] = (np.array(reading.torque_signs) / gains)[:, None] * [-_lag_unit(self.excerpt), 1]
            grams = table.grams * factors[:, :, None] * factors[:, None, :]
            trust = table.rows * gains**2 / (residual + floor)
            free = fitted if reading.scaled and step else np.zeros(count + 3)
            matrix, vector = normal_equations(grams, trust, free if reading.scaled else None)
            found, inverse = bounded_solution(matrix, vector, normals, bounds)
            fitted = np.concatenate([found[:count], [1, 0, 0]])
            changes = found[count + 1 :] if reading.scaled else np.zeros(size)
            error = np.concatenate([found[:count], [1, found[count], -1]]) + changes[:, None] * free
            residual = np.maximum(np.einsum("ja,jab,jb->j", error, grams, error), 0) * gains**2
            if reading.scaled and step < _SCALED_PASSES - 2:
                gains = gains * np.clip(1 + changes, 0.4, 2.5)
                doubts = relative_doubts(inverse[count + 1 :, count + 1 :])
        used, rigid = table.rows > 4, self.root.shape[1]
        errors = np.sqrt(np.maximum(residual - 1.5 * table.noise**2, 0) / table.variance) * used
        badness = np.sum(np.log((residual + floor) / table.variance)[used]) / 2 + found[:rigid] @ found[:rigid] / 200
        weights = self.centre + self.root @ found[:rigid]
        gravity = self.root @ found[count - rigid : count] if reading.weightless else weights
        lag = reading.shift / self.excerpt.rate + found[count] * _lag_unit(self.excerpt)
        whole = float(np.sqrt(errors**2 @ table.variance / max(used @ table.variance, 1e-300)))
        return Trial(reading, errors, whole, float(badness), weights, gravity, float(lag), gains, doubts)

    def _bounds(self, count: int) -> tuple[Array, Array]:
        """normals @ unknowns ≥ bounds."""
        size, rigid = self.robot.size, self.root.shape[1]
        inertias = np.zeros((size, count))
        inertias[:, :rigid] = self.inertias @ self.root
        normals = np.vstack([inertias, np.eye(3 * size, count, rigid)])
        return normals, np.concatenate([-self.inertias @ self.centre, np.zeros(3 * size)])


def _lag_unit(excerpt: Excerpt) -> float:
    """The prior's spread for the lag, in s."""
    return 0.1 * excerpt.stride / excerpt.rate


def _own_inertias(dynamics: Dynamics, q: Array) -> Array:
    """The mass matrix's diagonal, averaged over some poses, as (joints, base parameters)."""
    size = dynamics.robot.size
    pushes = np.tile(np.eye(size + 1, size), (len(q), 1))
    phi = dynamics.regressor(np.repeat(q, size + 1, axis=0), 0, pushes).reshape(len(q), size + 1, size, -1).mean(axis=0)
    return phi[range(size), range(size)] - phi[-1]
