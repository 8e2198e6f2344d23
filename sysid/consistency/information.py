"""What the logs and the given values tell about each physical value, to first order around one arm."""

import math
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.consistency.data_term import likelihood_of
from sysid.consistency.newton import linearised
from sysid.consistency.problem import ArmProblem

_RANK = 1e-7  # a smaller share of a gradient is rounding
_PRIOR_SHARE = 0.2  # a value is the data's if the description causes less than this share of its variance


class Information:
    """Directions are in units of the prior's standard deviation. Arrays (values,) follow `Bodies.names`."""

    def __init__(self, problem: ArmProblem, x: Array) -> None:
        self.problem, self.names, unknowns = problem, problem.unknowns.bodies.names, problem.unknowns
        self._likelihood = likelihood_of(problem.posterior)
        self.x, self.root = x[: unknowns.size], problem.prior.root(x)
        self.values, gradients = linearised(unknowns.bodies.values, self.x)
        self.gradients = gradients @ self.root
        self.prior_std = np.linalg.norm(self.gradients, axis=1)
        self.weights = linearised(unknowns.weights, self.x)[1] @ self.root
        self.equations = linearised(problem.conditions.equations, self.x)[1] @ self.root

        # Two bounds count as a measurement with the mean and variance of a uniform draw between them.
        ranges = {k: ends for k, ends in problem.conditions.ranges.items() if 0 < ends[1] - ends[0] < math.inf}
        self.bounded = [self.names.index(name) for name in ranges]
        ends = np.reshape([*ranges.values()], (-1, 2))
        self._middles, self._bound_std = ends.mean(axis=1), (ends[:, 1] - ends[:, 0]) / math.sqrt(12)

        free = _null_space(self.equations)
        self._left, self._sharpness, right = _full_svd(linearised(self._residual, self.x)[1] @ self.root @ free)
        self._directions = free @ right.T
        squares, left = (self.gradients @ self._directions) ** 2, 1 / (1 + self._sharpness**2)
        self.std = np.sqrt(squares @ left)
        self.given = self.settled_by(self.equations)
        self.determinable = self.settled_by(self.weights, self.equations, self.gradients[self.bounded])
        self.determined = self.determinable & (squares @ left**2 < _PRIOR_SHARE * self.std**2) & ~self.given
        self.pinched = np.zeros_like(self.given)  # known by its bounds, and no better
        self.pinched[self.bounded] = self.determined[self.bounded] & (self.std[self.bounded] > 0.9 * self._bound_std)
        self._seen = self._sharpness > 1
        self.data_std = np.sqrt(squares @ np.where(self._seen, np.maximum(self._sharpness, 1) ** -2, left))

    def settled_by(self, *rows: Array) -> Array:
        """Which values cannot change unless one of these rows' functions does, (values,) of bool."""
        return np.linalg.norm(self.gradients @ _null_space(np.vstack(rows)), axis=1) < _RANK * self.prior_std

    def untouched_by(self, *rows: Array) -> Array:
        """Which values these rows' functions say nothing about, (values,) of bool."""
        return np.linalg.norm(self.gradients @ _row_space(np.vstack(rows)), axis=1) < _RANK * self.prior_std

    def freedom(self, *rows: Array) -> int:
        """In how many directions the weights can move while the equations and these rows' functions stay."""
        held = np.vstack([self.equations, *rows])
        return _split(np.vstack([held, self.weights]))[1] - _split(held)[1]

    def response(self, change: Array) -> Array:
        """How each value moves with the true weights, along `change` and by as much as the prior finds usual."""
        shift = np.concatenate([self._likelihood.factor @ change, np.zeros(len(self.bounded))])
        gain = np.where(self._seen, 1 / np.maximum(self._sharpness, 1), self._sharpness / (1 + self._sharpness**2))
        step = self._directions @ (gain * (self._left.T @ shift))
        size = np.linalg.norm(np.linalg.lstsq(self.weights, change, rcond=None)[0])
        return self.gradients @ step / max(float(size), 1e-300)

    @cached_property
    def unconstrained(self) -> Array:
        """The values with neither the description's pull nor positivity, in every direction that the logs see."""
        x, seen = self.x, self._directions[:, self._seen]
        across = _row_space(self.equations)
        moves = self.root @ np.hstack([across, seen])
        for _ in range(30):
            gaps, slopes = linearised(self.problem.conditions.equations, x)
            residual, jacobian = linearised(self._residual, x)
            slopes, jacobian = slopes @ moves, jacobian @ moves
            step = -np.linalg.lstsq(slopes, gaps, rcond=None)[0]
            along = np.linalg.svd(slopes)[2][across.shape[1] :].T
            step -= along @ np.linalg.lstsq(jacobian @ along, residual + jacobian @ step, rcond=None)[0]
            x = x + moves @ step
            if np.linalg.norm(jacobian @ step) < 1e-3 and np.linalg.norm(step) < 1e-4:
                return self.problem.unknowns.bodies.values(x)
        return self.values

    def _residual(self, x: Array) -> Array:
        unknowns = self.problem.unknowns
        data = unknowns.weights(x) @ self._likelihood.factor.T - self._likelihood.target
        bounds = (unknowns.bodies.values(x)[..., self.bounded] - self._middles) / self._bound_std
        return np.concatenate([data, bounds], axis=-1)


def _full_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """With one singular value, maybe zero, for every column."""
    rows, columns = matrix.shape
    left, values, right = np.linalg.svd(np.vstack([matrix, np.zeros((max(columns - rows, 0), columns))]), False)
    return left[:rows], values, right


def _split(rows: Array) -> tuple[Array, int]:
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    _, values, right = _full_svd(rows / np.where(sizes, sizes, 1))
    return right.T, int(np.sum(values > _RANK))


def _null_space(rows: Array) -> Array:
    axes, rank = _split(rows)
    return axes[:, rank:]


def _row_space(rows: Array) -> Array:
    axes, rank = _split(rows)
    return axes[:, :rank]
