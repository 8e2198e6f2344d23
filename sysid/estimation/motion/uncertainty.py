"""Where the estimate scatters more between parts of the logs than the cost's curvature says, the scatter counts.

The parts are blocks of time, and then whole logs. It is the cluster-robust sandwich of Bell and McCaffrey, "Bias
reduction in standard errors for linear regression with multi-stage samples", Survey Methodology 2002.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

_LEAST_LEFT = 0.05  # of the information: what one part alone tells is not checked by the others


class Influences(NamedTuple):
    """Each is (parts, unknowns)."""

    left_out: Array  # how the optimum moves without each part
    scatter: Array  # their products add up to the estimate's covariance


def influences(hessians: Array, gradients: Array, other_hessian: Array) -> Influences:
    """From each part's Hessian and gradient at the optimum. `other_hessian` is of the prior and of earlier logs."""
    root = np.linalg.inv(np.linalg.cholesky(hessians.sum(axis=0) + other_hessian)).T
    leverages, axes = np.linalg.eigh(root.T @ hessians @ root)
    along = np.einsum("pu,puk->pk", (gradients - gradients.mean(axis=0)) @ root, axes)
    left = np.maximum(1 - leverages, _LEAST_LEFT)
    return Influences(*(np.einsum("puk,pk->pu", axes, along / left**power) @ root.T for power in (1, 0.5)))


def excess_root(precision: Array, scatters: Sequence[Array]) -> Array:
    """(unknowns, any): a square root of the covariance that the scatters show beyond the inverse of `precision`."""
    covariance = np.linalg.inv(precision)
    roots = []
    for scatter in scatters:
        lower = np.linalg.cholesky((covariance + covariance.T) / 2)
        axes, sizes, _ = np.linalg.svd(np.linalg.solve(lower, scatter.T), full_matrices=False)
        roots.append(lower @ axes * np.sqrt((sizes**2 - 1).clip(0)))
        covariance = covariance + roots[-1] @ roots[-1].T
    return np.hstack(roots)


def omission_root(
    hessian: Array, gradient: Array, precision: Array, coupling: Array, sizes: Array, odds: Array
) -> Array:
    """(unknowns, terms): a square root of the variance that terms which were left out add, by model averaging.

    Each term has its own entry of the cost's `hessian` and `gradient`, its `coupling` (unknowns, terms) with the
    unknowns, whose `precision` that is, a prior standard deviation in `sizes`, and prior `odds` of being there.
    """
    following = -np.linalg.solve(precision, coupling)
    variances = 1 / ((hessian + np.sum(coupling * following, axis=0)).clip(0) + sizes**-2)
    squares = gradient**2 * variances  # of each term's estimate, in its standard deviations
    shares = 1 / (1 + np.exp(-squares / 2) * sizes / np.sqrt(variances) / odds)
    return following * np.sqrt(shares * variances * (1 + squares))


def blurred(factor: Array, target: Array, root: Array) -> tuple[Array, Array]:
    """The rows of a likelihood whose unknowns are also blurred by `root`·N(0, I)."""
    spread = factor @ root
    lower = np.linalg.cholesky(np.eye(len(factor)) + spread @ spread.T)
    return np.linalg.solve(lower, factor), np.linalg.solve(lower, target)
