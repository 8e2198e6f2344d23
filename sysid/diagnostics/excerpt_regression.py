"""A quick, plain fit of an excerpt, by which hypotheses are compared.

With a hypothesis's mistakes undone, joint j's logged torque is

    signⱼ·τⱼ / gainⱼ = φⱼ(q, q̇, q̈)·ψ + the usual drive terms − lag·dτⱼ/dt + noise

Friction and inertia may not be negative, so that a wrong sign shows as error even where a free fit would hide it. The
prior of ψ is the description, scaled to the size of the logged torque.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.excerpt import Excerpt
from sysid.diagnostics.hypothesis import Hypothesis, null_hypothesis
from sysid.drives.drive import parameters_of
from sysid.drives.table import TERMS
from sysid.dynamics.alignment import gravity_regressor, moment_map
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import arm_length, body_roots, reference_bodies
from sysid.regression.factors import r_factor
from sysid.regression.reweighted import gram_matrices, solve_reweighted
from sysid.signals.lag import LAG_PRIOR

DRIVE_LOOSENESS = 30.0  # prior standard deviations: no hypothesis is to lose for the size of its friction
_BODY_LOOSENESS = 2.0  # how far the arm may be from its description, as a share
_BODY_DOUBT = 0.3  # the same, for the torque to expect of a joint that the description gives none
_PRIOR_WEIGHT = 0.01  # of the prior in the cost, which counts one row of each joint where there are about a hundred
_FIRST_ERROR = 0.3  # of a joint's torque, before any fit
_FINEST = 0.015  # of a joint's torque: so plain a fit is no truer, and a smaller residual earns nothing
_NOISE_MARGIN = 1.5  # on the noise's variance, which is measured above the band and may be larger within it
_FEWEST_ROWS = 4  # of a joint, for it to be judged
PASSES = 3  # the joints' weights change little after them
_GAIN_STEPS = 8
_GAIN_FACTORS = (0.4, 2.5)  # the most that one linear step may change a gain
_UNTIED = 0.3  # a log gain with a larger standard deviation says nothing of the others

_LAG, _TORQUE, _PRIOR_TORQUE = -3, -2, -1  # the last columns of a joint's table. The lag is the last unknown.


class HypothesisFit(NamedTuple):
    """Arrays are (joints,), unless stated."""

    hypothesis: Hypothesis
    errors: Array  # the share of each torque's variation that is neither fitted nor noise
    error: float  # the same over all the joints
    cost: float  # Σ log(RMS residual of joint j): the negative log likelihood of one row of each
    parameters: Array  # (base parameters,)
    gravity_parameters: Array  # (base parameters,): those by which gravity acts
    hidden_moments: Array | float  # (bodies, 4): the first moments that only a tilt shows, beyond the nominal ones
    lag: float  # s
    gains: Array  # the logged torque over the model's
    gain_stds: Array  # of each gain's logarithm, next to the others


class FittedRows(NamedTuple):
    """Arrays are (joints,), unless stated."""

    tables: Array  # (joints, columns, rows): [Φ, y]
    counts: Array  # of the rows that are used
    variance: Array  # of the torque
    mean_squares: Array  # of the fit's error


class _Sums(NamedTuple):
    """All that a fit needs of the joints' tables. Arrays are (joints,), unless stated."""

    grams: Array  # (joints, columns, columns)
    rows: Array
    variance: Array  # of the torque
    noise: Array  # its standard deviation in a row


class ExcerptRegression:
    """Fits one excerpt under any hypothesis. Its unknowns are scaled so that each has the prior N(0, 1)."""

    def __init__(self, dynamics: Dynamics, excerpt: Excerpt, *, degrees: bool = False) -> None:
        self.dynamics, self.robot, self.excerpt = dynamics, dynamics.robot, excerpt
        self._degrees = degrees
        terms = [term for term in TERMS.values() if term.usual and not term.shape_parameters and not term.channels]
        self.drives = [own for term in terms for motor in range(self.robot.size) for own in parameters_of(term, motor)]

        states = null_hypothesis(self.robot.size)._replace(degrees=degrees).corrected(self.robot, excerpt).states
        phi = dynamics.regressor(*states[:, :: excerpt.stride])
        root = r_factor(np.hstack(body_roots(dynamics)).T).T
        doubt = _BODY_DOUBT**2 * np.var(phi @ root, axis=0).sum(axis=1)
        expected = np.sqrt(np.var(phi @ dynamics.nominal, axis=0) + doubt)
        self._spread = np.maximum(np.std(excerpt.tau, axis=0), 1e-9)
        used = excerpt.used
        self.scale = float(np.linalg.norm(self._spread[used]) / (np.linalg.norm(expected[used]) + 1e-9))
        self._expected_spread = self.scale * np.maximum(expected, 1e-3 * expected.max())
        self._prior_mean = self.scale * dynamics.nominal
        self._prior_root = _BODY_LOOSENESS * self.scale * root
        self._inertias = _joint_inertias(dynamics, states[0, :: 1 + len(excerpt.t) // 6])
        self._sums: dict[Hypothesis, _Sums] = {}
        self._last_tables: tuple[Hypothesis, tuple[Array, Array]] | None = None

    @cached_property
    def unfiltered(self) -> ExcerptRegression:
        """A quicker and rougher one, to draw up a shortlist."""
        return ExcerptRegression(self.dynamics, self.excerpt.thinned())

    def fit(self, hypothesis: Hypothesis) -> HypothesisFit:
        if hypothesis.degrees and not self._degrees:
            return self._in_degrees.fit(hypothesis)
        key = hypothesis._replace(torque_signs=(), free_gains=False)
        if key not in self._sums:
            self._sums[key] = self._sums_of(hypothesis)
        sums, equal = self._sums[key], np.ones(self.robot.size)
        if not hypothesis.free_gains:
            return self._with_fixed_gains(hypothesis, sums)
        by_size = np.where(self.excerpt.used, self._spread[list(hypothesis.torques)] / self._expected_spread, 1)
        fits = [self._with_free_gains(hypothesis, sums, start) for start in (equal, by_size)]
        return min(fits, key=lambda fit: fit.cost)

    def rows_at(self, fit: HypothesisFit, further: Sequence[Array]) -> FittedRows:
        """With a fit's signs and gains undone, and with `further` columns after the lag's."""
        tables, share = self._tables(fit.hypothesis)
        factors = (np.array(fit.hypothesis.torque_signs) / fit.gains)[:, None, None]
        lag, torque = factors * tables[:, [_LAG]], factors * tables[:, [_TORQUE]]
        tables = np.concatenate([tables[:, :_LAG], lag, *further, torque - tables[:, [_PRIOR_TORQUE]]], axis=1)
        counts = np.maximum(np.sum(share**2, axis=1), 1e-9)
        variance = (self._spread[list(fit.hypothesis.torques)] / fit.gains) ** 2
        return FittedRows(tables, counts, variance, np.maximum(fit.errors, _FINEST) ** 2 * variance)

    def base_parameters(self, unknowns: Array) -> Array:
        return self._prior_mean + self._prior_root @ unknowns[: self._prior_root.shape[1]]

    def first_moments(self, fit: HypothesisFit) -> Array:
        """Each body's mass and first moments, (bodies, 4), of an arm that has the fit's parameters."""
        return self._moment_map @ fit.parameters + fit.hidden_moments

    def tilt_columns(self, part: Excerpt, added_gravity: Array) -> tuple[Array, Array]:
        """What a change of gravity adds to the base parameters' columns, and the columns of the hidden moments."""
        regressor = gravity_regressor(self.robot, part.states[0], added_gravity)
        by_moments = part.rows(regressor.reshape(*part.tau.shape, -1).transpose(1, 2, 0))
        return np.concatenate(self._moment_map).T @ by_moments, np.concatenate(self._hidden_root).T @ by_moments

    def gravity_left(self, fit: HypothesisFit) -> tuple[float, float]:
        """The size of a fit's gravity torque next to that which its inertias imply, and the part that acts that way."""
        q = fit.hypothesis.corrected(self.robot, self.excerpt).states[0, :: self.excerpt.stride]
        phi = self.dynamics.regressor(q, 0, 0)
        found, implied = (phi @ fit.gravity_parameters).ravel(), (phi @ fit.parameters).ravel()
        square = implied @ implied + 1e-300
        return float(np.sqrt(found @ found / square)), float(found @ implied / square)

    @cached_property
    def _in_degrees(self) -> ExcerptRegression:
        """The same motion in degrees needs far less torque, so the prior is scaled anew."""
        return ExcerptRegression(self.dynamics, self.excerpt, degrees=True)

    @cached_property
    def _moment_map(self) -> Array:
        return moment_map(self.robot, self.dynamics.combination())

    @cached_property
    def _hidden_root(self) -> Array:
        """The prior, (bodies, 4, any), of the first moments that a level base may hide and a tilted one shows.

        Those are the first link's, or every link's along a planar arm, whose base parameters hold unknown lengths.
        """
        bodies = self.robot.bodies
        hidden = np.zeros((len(bodies), 4), bool)
        if self.robot.lengths is None:
            hidden[[body.parent < 0 for body in bodies], 1:] = True
        else:
            hidden[:, 1] = True
        size = self.scale * arm_length(self.robot) * np.mean([body.mass for body in reference_bodies(self.robot)])
        return size * np.eye(hidden.size)[:, hidden.ravel()].reshape(*hidden.shape, -1)

    def _tables(self, hypothesis: Hypothesis) -> tuple[Array, Array]:
        """The joints' tables, (joints, columns, rows), and the share of each row that is used, (joints, rows).

        The columns are the bodies', the drives', any for gravity alone, and the three that are named above.
        """
        if self._last_tables is None or self._last_tables[0] != hypothesis:
            self._last_tables = hypothesis, self._built_tables(hypothesis)
        return self._last_tables[1]

    def _built_tables(self, hypothesis: Hypothesis) -> tuple[Array, Array]:
        part = hypothesis.corrected(self.robot, self.excerpt)
        bodies = part.rows(self.dynamics.regressor(*part.states).transpose(1, 2, 0))
        further = []
        if hypothesis.free_gravity:
            gravity = part.rows(self.dynamics.regressor(part.states[0], 0, 0).transpose(1, 2, 0))
            bodies = bodies - gravity
            further.append(self._prior_root.T @ gravity)
        elif hypothesis.gravity is not None:
            by_parameters, hidden = self.tilt_columns(part, hypothesis.gravity - self.robot.gravity)
            bodies = bodies + by_parameters
            further.append(hidden)
        drives = DRIVE_LOOSENESS * part.drive_rows(self.robot, self.drives)
        signals = np.stack([np.ones(part.tau.shape), LAG_PRIOR * part.lag_column(), part.tau]).transpose(2, 0, 1)
        share, lag_and_torque = np.split(part.rows(signals), [1], axis=1)
        prior_torque = (self._prior_mean @ bodies)[:, None]
        columns = [self._prior_root.T @ bodies, drives, *further, lag_and_torque, prior_torque]
        return np.concatenate(columns, axis=1), share[:, 0]

    def _sums_of(self, hypothesis: Hypothesis) -> _Sums:
        tables, share = self._tables(hypothesis)
        torque = tables[:, _TORQUE]
        rows = np.maximum(np.sum(share**2, axis=1), 1e-9)
        mean_square = np.sum(torque**2, axis=1) / rows
        mean = np.sum(torque * share, axis=1) / rows
        variance = np.maximum(mean_square - mean**2, 1e-6 * mean_square + 1e-18)
        return _Sums(gram_matrices(tables), rows, variance, self.excerpt.noise[list(hypothesis.torques)])

    def _with_fixed_gains(self, hypothesis: Hypothesis, sums: _Sums) -> HypothesisFit:
        grams = _less_prior_torque(_with_torque_scaled(sums.grams, np.array(hypothesis.torque_signs)))
        first, floor = _FIRST_ERROR**2 * sums.variance, _FINEST**2 * sums.variance
        found = solve_reweighted(grams, sums.rows, first, floor, PASSES, self._bounds(grams))
        equal = np.ones(self.robot.size)
        return self._judged(hypothesis, sums, found.mean, found.mean_squares, equal, 0 * equal)

    def _with_free_gains(self, hypothesis: Hypothesis, sums: _Sums, gains: Array) -> HypothesisFit:
        """By Gauss–Newton steps. A gain's column is the model's torque at its own joint."""
        joints, unknowns = self.robot.size, sums.grams.shape[1] - 2
        mean_squares, floor = _FIRST_ERROR**2 * sums.variance, _FINEST**2 * sums.variance
        to_model = np.zeros(unknowns + 2)  # the first step has no model yet, and leaves the gains alone
        for _ in range(_GAIN_STEPS + 1):
            scaled = _with_torque_scaled(sums.grams, hypothesis.torque_signs / gains)
            grams = _less_prior_torque(_with_gain_columns(scaled, to_model))
            variances = (mean_squares + floor) / gains**2
            found = solve_reweighted(grams, sums.rows, variances, bounds=self._bounds(grams))
            values, changes = found.mean[:unknowns], found.mean[unknowns:]
            to_model = np.append(values[:-1], [0, 0, 1])
            mean_squares = found.mean_squares * gains**2
            gains = gains * np.clip(1 + changes, *_GAIN_FACTORS)
        stds = _relative_stds(found.covariance[-joints:, -joints:])
        return self._judged(hypothesis, sums, values, mean_squares, gains, stds)

    def _bounds(self, grams: Array) -> tuple[Array, Array]:
        """(A, b) with A·unknowns ≥ b: each joint's own inertia, and every drive parameter that has no sign."""
        unknowns, bodies = grams.shape[1] - 1, self._prior_root.shape[1]
        unsigned = [bodies + k for k, own in enumerate(self.drives) if not own.coefficient.signed]
        normals = np.eye(unknowns)[[0] * self.robot.size + unsigned]
        normals[: self.robot.size, :bodies] = self._inertias @ self._prior_root
        return normals, np.append(-self._inertias @ self._prior_mean, np.zeros(len(unsigned)))

    def _judged(
        self, hypothesis: Hypothesis, sums: _Sums, values: Array, mean_squares: Array, gains: Array, stds: Array
    ) -> HypothesisFit:
        used = sums.rows > _FEWEST_ROWS
        beyond_noise = np.maximum(mean_squares - _NOISE_MARGIN * sums.noise**2, 0) * used
        bodies = values[: self._prior_root.shape[1]]
        log_variances = np.log(mean_squares / sums.variance + _FINEST**2)
        parameters = self.base_parameters(values)
        further = values[len(bodies) + len(self.drives) : -1]
        return HypothesisFit(
            hypothesis=hypothesis,
            errors=np.sqrt(beyond_noise / sums.variance),
            error=float(np.sqrt(beyond_noise.sum() / max(used @ sums.variance, 1e-300))),
            cost=float(log_variances[used].sum() + _PRIOR_WEIGHT * bodies @ bodies) / 2,
            parameters=parameters,
            gravity_parameters=self._prior_root @ further if hypothesis.free_gravity else parameters,
            hidden_moments=0.0 if hypothesis.gravity is None else self._hidden_root @ further,
            lag=float(hypothesis.shift / self.excerpt.rate + LAG_PRIOR * values[-1]),
            gains=gains,
            gain_stds=stds,
        )


def _with_torque_scaled(grams: Array, factors: Array) -> Array:
    """As if each joint's logged torque, and so the lag's column, had been multiplied by its factor."""
    scaled = grams.copy()
    scaled[:, _LAG:_PRIOR_TORQUE] *= factors[:, None, None]
    scaled[:, :, _LAG:_PRIOR_TORQUE] *= factors[:, None, None]
    return scaled


def _with_gain_columns(grams: Array, to_model: Array) -> Array:
    """With one more unknown for each joint, after the lag. Its column is that joint's table times `to_model`."""
    joints, width = grams.shape[:2]
    unknowns = width - 2
    old = np.r_[:unknowns, -2:0]
    wide = np.zeros((joints, width + joints, width + joints))
    wide[:, old[:, None], old] = grams
    for joint, products in enumerate(grams @ to_model):
        own = unknowns + joint
        wide[joint, own, old] = wide[joint, old, own] = products
        wide[joint, own, own] = products @ to_model
    return wide


def _less_prior_torque(grams: Array) -> Array:
    """With the last two columns made one: the logged torque less the prior mean's. It overwrites `grams`."""
    grams[:, _TORQUE] -= grams[:, _PRIOR_TORQUE]
    grams[:, :, _TORQUE] -= grams[:, :, _PRIOR_TORQUE]
    return grams[:, :_PRIOR_TORQUE, :_PRIOR_TORQUE]


def _relative_stds(covariance: Array) -> Array:
    """Of each log gain's difference from the one that is best tied to the others."""
    variances = np.diag(covariance)
    of_differences = np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))
    return of_differences[np.argmin(np.minimum(of_differences, _UNTIED).sum(axis=1))]


def _joint_inertias(dynamics: Dynamics, q: Array) -> Array:
    """The mass matrix's diagonal, averaged over some poses, as (joints, base parameters)."""
    size = dynamics.robot.size
    accelerations = np.tile(np.eye(size + 1, size), (len(q), 1))  # of each joint in turn, and then of none
    phi = dynamics.regressor(np.repeat(q, size + 1, axis=0), 0, accelerations)
    mean = phi.reshape(len(q), size + 1, size, -1).mean(axis=0)
    return mean[range(size), range(size)] - mean[-1]
