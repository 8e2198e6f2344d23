"""Least squares: the weights of greatest likelihood under Gaussian noise."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sysid.errors import SysidError
from sysid.regression.estimate import Estimate
from sysid.regression.factors import solver
from sysid.regression.input_checks import array, positive, problem


def least_squares(
    phi: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None, noise: float | None = None
) -> Estimate:
    """Minimise Σ weightsᵢ·(yᵢ − Φᵢ·w)². Where many w do, take the shortest.

    `phi` is (rows, columns); `y` and `weights` are (rows,). Row i has the variance `noise`² / `weights[i]`.
    Without `noise`, it is estimated from the residual, without bias.
    """
    phi, y = problem(phi, y)
    positive(noise=noise)
    if weights is not None:
        weights = array("weights", weights, len(y))
        if weights.min() < 0 or not weights.any():
            raise SysidError("weights must not be negative, nor all zero. Give each row 1 / its variance.")
        roots = np.sqrt(weights)
        phi, y = (phi * roots[:, None])[roots > 0], (y * roots)[roots > 0]
    left, factor, null_space = solver(phi)
    seen = left.T @ y
    if noise is None:
        spare = len(y) - len(seen)
        noise = float(np.linalg.norm(y - left @ seen)) / math.sqrt(spare) if spare else math.nan
    return Estimate(factor @ seen, noise * factor, noise, null_space)
