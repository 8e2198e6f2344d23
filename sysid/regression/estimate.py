"""What every estimator returns: a Gaussian over the weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.regression.input_checks import array


class Prediction(NamedTuple):
    mean: Array  # (rows,)
    std: Array  # (rows,)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Weights w ~ N(`mean`, `factor` · `factor`ᵀ), apart from `null_space`, along which nothing is known."""

    mean: Array  # (columns,)
    factor: Array  # (columns, any)
    noise: float  # standard deviation of a measurement; NaN if it was not given and no rows are left to tell it
    null_space: Array  # (columns, columns − rank), orthonormal

    @property
    def rank(self) -> int:
        """How many combinations of the weights the data and the prior determine."""
        return len(self.mean) - self.null_space.shape[1]

    @property
    def covariance(self) -> Array:
        """(columns, columns). It is zero along `null_space`, where it means nothing."""
        return self.factor @ self.factor.T

    @property
    def std(self) -> Array:
        """Of each weight, (columns,). Infinite for one that is not determined."""
        return self.predict(np.eye(len(self.mean))).std

    def sample(self, count: int, *, seed: int | np.random.Generator | None = None) -> Array:
        """Draws of the weights, (count, columns)."""
        return self.mean + np.random.default_rng(seed).standard_normal((count, self.factor.shape[1])) @ self.factor.T

    def predict(self, phi: ArrayLike, *, noise: bool = False) -> Prediction:
        """Φ·w for new rows (rows, columns), or with `noise` a measurement of it. Where it is unknown, `std` is ∞."""
        phi = array("phi", phi, None, len(self.mean))
        variance = np.sum((phi @ self.factor) ** 2, axis=1) + (self.noise**2 if noise else 0.0)
        unknown = np.abs(phi @ self.null_space) > 1e-7 * (np.abs(phi) @ np.abs(self.null_space))
        return Prediction(phi @ self.mean, np.where(unknown.any(axis=1), np.inf, np.sqrt(variance)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mean={np.array2string(self.mean, precision=4)}, noise={self.noise:.4g})"
