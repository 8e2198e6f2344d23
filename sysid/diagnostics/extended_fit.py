"""Measure further parameters, such as a tilt or a length, by adding their columns to the fit of an excerpt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.excerpt_regression import PASSES, ExcerptRegression, HypothesisFit
from sysid.regression.reweighted import ReweightedSolution, gram_matrices, solve_reweighted

_FINEST = 0.001  # of a joint's torque: the least residual. It is finer than where hypotheses are compared.


class ExtendedFit(NamedTuple):
    mean: Array  # of the further unknowns
    stds: Array
    parameters: Array  # (base parameters,)
    mean_squares: Array  # (joints,): of the residual


def extended(regression: ExcerptRegression, fit: HypothesisFit, *further: Array) -> ExtendedFit:
    """Fit again without bounds, and with further columns, each for one prior standard deviation."""
    found, _ = _unbounded(regression, fit, further)
    own = slice(len(found.mean) - sum(columns.shape[1] for columns in further), None)
    parameters = regression.base_parameters(found.mean)
    stds = np.sqrt(np.abs(np.diag(found.covariance)[own]))
    return ExtendedFit(found.mean[own], stds, parameters, found.mean_squares)


def score_tests(regression: ExcerptRegression, fit: HypothesisFit, candidates: Array, *further: Array) -> Array:
    """For each of the `candidates`' columns, how many standard errors from zero it would be if it alone were added.

    That is Rao's score test: |cᵀ·r| / ‖c⊥‖, with the weighted residual r, and what the other columns leave of c.
    """
    found, tables = _unbounded(regression, fit, further)
    weighted = candidates / found.mean_squares[:, None, None]
    products = np.sum(weighted @ tables.swapaxes(1, 2), axis=0)
    with_others = products[:, :-1]
    imitated = np.sum(with_others @ found.covariance * with_others, axis=1)
    information = 1 + np.maximum(np.sum(weighted * candidates, axis=(0, 2)) - imitated, 0)
    return np.abs(products[:, -1] - with_others @ found.mean) / np.sqrt(information)


def _unbounded(
    regression: ExcerptRegression, fit: HypothesisFit, further: Sequence[Array]
) -> tuple[ReweightedSolution, Array]:
    """The solution, with the variances that weighted it as its mean squares, and its tables [Φ, `further`, y]."""
    rows = regression.rows_at(fit, further)
    grams, floor = gram_matrices(rows.tables), _FINEST**2 * rows.variance
    variances = solve_reweighted(grams, rows.counts, rows.mean_squares, floor, PASSES - 1).mean_squares + floor
    return solve_reweighted(grams, rows.counts, variances)._replace(mean_squares=variances), rows.tables
