"""The posterior of the links' values to first order around one arm, and which of them the logs identify.

A step from the arm is S·z, where S is the square root of the prior's covariance, so that z has the prior N(0, I). The
logs' Jacobian in z has singular values s. Along each of its directions the posterior variance is 1/(1 + s²), of which
the prior causes 1/(1 + s²)². *Rows* are gradients in z. Arrays of shape (values,) follow `LinkCoordinates.names`.
"""

import math
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.consistency.interior_point import Function, jacobian_of, linearised
from sysid.consistency.link_values import symbol_of
from sysid.consistency.misfit import Misfit, likelihood_of, misfit_of
from sysid.consistency.nearest_arm import NearestArmProblem

_RANK = 1e-7  # a smaller share of a gradient is rounding
_PRIOR_SHARE = 0.2  # a value is the data's if the prior causes less than this share of its variance
# A length is a ratio of base parameters. With a larger relative error, no first-order interval describes it.
_VAGUE_LENGTH = 0.25
_BY_BOUNDS = 0.9  # a value that keeps this much of its bounds' spread has gained nothing from the logs
# Gauss–Newton without the prior converges in a few steps or not at all. It is done when a step is this small:
_MOST_STEPS = 30
_STEP_IN_ERRORS, _STEP_IN_PRIOR = 1e-3, 1e-4


class LaplaceApproximation:
    """Around x, which solves `problem`."""

    def __init__(self, problem: NearestArmProblem, x: Array) -> None:
        coordinates = problem.coordinates
        self.problem, self.names = problem, coordinates.links.names
        self.x = x[: coordinates.size]
        self._likelihood = likelihood_of(problem.posterior)
        self._prior_root = problem.prior.covariance_root(x)
        self.values = coordinates.links.values(self.x)
        self.value_rows = self.rows_of(coordinates.links.values)
        self.parameter_rows = self.rows_of(coordinates.parameters)
        self.given_rows = self.rows_of(problem.equations.equalities)
        self.prior_std = np.linalg.norm(self.value_rows, axis=1)

        # Two bounds count as a measurement with the mean and variance of a uniform draw between them.
        ranges = {name: (low, high) for name, (low, high) in problem.given.ranges.items() if 0 < high - low < math.inf}
        self.bounded = [self.names.index(name) for name in ranges]
        lows, highs = np.reshape([*ranges.values()], (-1, 2)).T
        self._bound_middles = (lows + highs) / 2
        self._bound_std = (highs - lows) / math.sqrt(12)

        allowed = _null_space(self.given_rows)
        self._left_vectors, self._sharpness, right_vectors = _full_svd(self.rows_of(self._residual) @ allowed)
        self._directions = allowed @ right_vectors.T
        self._is_seen = self._sharpness > 1  # the directions in which the logs say more than the prior

        sensitivities = (self.value_rows @ self._directions) ** 2
        variances = 1 / (1 + self._sharpness**2)
        self.std = np.sqrt(sensitivities @ variances)
        variances_without_prior = np.where(self._is_seen, np.maximum(self._sharpness, 1) ** -2, variances)
        self.data_std = np.sqrt(sensitivities @ variances_without_prior)

        self.is_given = self.fixed_by(self.given_rows)
        is_identifiable = self.fixed_by(self.parameter_rows, self.given_rows, self.value_rows[self.bounded])
        is_excited = sensitivities @ variances**2 < _PRIOR_SHARE * self.std**2
        is_length = np.array([symbol_of(name) == "l" for name in self.names])
        is_vague = is_length & (self.data_std > _VAGUE_LENGTH * self.values)
        self.is_identified = is_identifiable & is_excited & ~is_vague & ~self.is_given
        self.is_only_bounded = np.zeros_like(self.is_given)  # known by its bounds, and no better
        keeps_spread = self.std[self.bounded] > _BY_BOUNDS * self._bound_std
        self.is_only_bounded[self.bounded] = self.is_identified[self.bounded] & keeps_spread

    @cached_property
    def misfit(self) -> Misfit:
        return misfit_of(self.problem.posterior, self.problem.coordinates.parameters(self.x))

    def rows_of(self, function: Function) -> Array:
        """The gradients of a function of x, (outputs, unknowns)."""
        return jacobian_of(function, self.x) @ self._prior_root

    def bound_residual(self, x: Array) -> Array:
        """How far each bounded value is from the middle of its range, in that range's standard deviations."""
        bounded = self.problem.coordinates.links.values(x)[..., self.bounded]
        return (bounded - self._bound_middles) / self._bound_std

    def fixed_by(self, *rows: Array) -> Array:
        """Which values cannot change unless one of these rows' functions does, (values,) of bool."""
        return self._is_constant_along(_null_space(np.vstack(rows)))

    def independent_of(self, *rows: Array) -> Array:
        """Which values these rows' functions say nothing about, (values,) of bool."""
        return self._is_constant_along(_row_space(np.vstack(rows)))

    def freedom(self, *rows: Array) -> int:
        """In how many directions the parameters can move while what was given and these rows' functions stay."""
        held = np.vstack([self.given_rows, *rows])
        with_parameters = np.vstack([held, self.parameter_rows])
        return _row_space(with_parameters).shape[1] - _row_space(held).shape[1]

    def response(self, change: Array) -> Array:
        """How each value moves with the true parameters, along `change` and by as much as the prior finds usual."""
        shift = np.concatenate([self._likelihood.factor @ change, np.zeros(len(self.bounded))])
        sharpness = self._sharpness
        gains = np.where(self._is_seen, 1 / np.maximum(sharpness, 1), sharpness / (1 + sharpness**2))
        step = self._directions @ (gains * (self._left_vectors.T @ shift))
        size_in_prior = np.linalg.norm(np.linalg.lstsq(self.parameter_rows, change, rcond=None)[0])
        return self.value_rows @ step / max(float(size_in_prior), np.finfo(float).tiny)

    @cached_property
    def maximum_likelihood(self) -> Array:
        """The values without the prior or positivity, in each direction that the logs see. What is given holds."""
        constrained = _row_space(self.given_rows)
        moves = self._prior_root @ np.hstack([constrained, self._directions[:, self._is_seen]])
        x = self.x
        for _ in range(_MOST_STEPS):
            gaps, gap_slopes = linearised(self.problem.equations.equalities, x)
            residual, slopes = linearised(self._residual, x)
            gap_slopes, slopes = gap_slopes @ moves, slopes @ moves
            step = -np.linalg.lstsq(gap_slopes, gaps, rcond=None)[0]
            allowed = np.linalg.svd(gap_slopes)[2][constrained.shape[1] :].T
            step -= allowed @ np.linalg.lstsq(slopes @ allowed, residual + slopes @ step, rcond=None)[0]
            x = x + moves @ step
            if np.linalg.norm(slopes @ step) < _STEP_IN_ERRORS and np.linalg.norm(step) < _STEP_IN_PRIOR:
                return self.problem.coordinates.links.values(x)
        return self.values

    def _is_constant_along(self, directions: Array) -> Array:
        return np.linalg.norm(self.value_rows @ directions, axis=1) < _RANK * self.prior_std

    def _residual(self, x: Array) -> Array:
        """Of the logs and of the bounded values, in standard errors."""
        data = self.problem.coordinates.parameters(x) @ self._likelihood.factor.T - self._likelihood.target
        return np.concatenate([data, self.bound_residual(x)], axis=-1)


def _full_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """With one singular value, maybe zero, for every column."""
    rows, columns = matrix.shape
    padding = np.zeros((max(columns - rows, 0), columns))
    left, values, right = np.linalg.svd(np.vstack([matrix, padding]), full_matrices=False)
    return left[:rows], values, right


def _row_and_null_space(rows: Array) -> list[Array]:
    """Orthonormal bases, as columns. Each row counts alike, whatever its size."""
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    _, values, right = _full_svd(rows / np.where(sizes, sizes, 1))
    return np.split(right.T, [int(np.sum(values > _RANK))], axis=1)


def _row_space(rows: Array) -> Array:
    return _row_and_null_space(rows)[0]


def _null_space(rows: Array) -> Array:
    return _row_and_null_space(rows)[1]
