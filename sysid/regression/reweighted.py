"""Bayesian linear regression on groups of rows, each with a noise level of its own that is not known.

    yⱼ = Φⱼ·x + noise of variance σⱼ²,    x ~ N(0, I)

Iteratively reweighted least squares alternates between x and the σⱼ. It works on normal equations, which lose half
the digits but are several times as quick as a QR factorisation. That suits comparing many small fits.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.regression.constrained import constrained_mean

_JITTER = 1e-12  # of the normal matrix's diagonal: it keeps the inverse finite where columns repeat each other


class ReweightedSolution(NamedTuple):
    mean: Array  # (unknowns,)
    covariance: Array  # (unknowns, unknowns), as it is without the bounds
    mean_squares: Array  # (groups,): of the residual


def gram_matrices(tables: Array) -> Array:
    """[Φⱼ, yⱼ]ᵀ·[Φⱼ, yⱼ] for each group, from tables that are (groups, unknowns + 1, rows)."""
    return tables @ tables.swapaxes(1, 2)


def solve_reweighted(
    grams: Array,
    rows: Array,
    variances: Array,
    floor: Array | float = 0.0,
    passes: int = 1,
    bounds: tuple[Array, Array] | None = None,
) -> ReweightedSolution:
    """The most probable x, from `gram_matrices` and each group's number of `rows`.

    The first pass takes σ² to be `variances`, and each later one the residual's mean square, always with `floor` added.
    With `bounds` = (A, b), x keeps to A·x ≥ b.
    """
    for _ in range(passes):
        total = np.einsum("j,jab->ab", 1 / (variances + floor), grams)
        precision = total[:-1, :-1]
        precision += np.diag(1 + _JITTER * np.diag(precision))
        covariance = np.linalg.inv(precision)
        mean = covariance @ total[:-1, -1]
        if bounds is not None:
            mean = constrained_mean(mean, covariance, *bounds)
        to_residual = np.append(-mean, 1)
        variances = np.maximum(grams @ to_residual @ to_residual, 0) / rows
    return ReweightedSolution(mean, covariance, variances)
