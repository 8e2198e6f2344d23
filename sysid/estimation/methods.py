"""Bayes, ridge and least squares. They share one likelihood and differ in their prior.

Tables are [Φ, y] with white noise of variance 1, in coordinates in which the prior that the evidence chose is N(0, I).
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sysid import regression
from sysid.arrays import Array

_BLIND = 0.1  # a direction is unseen if the logs leave it ten times as uncertain as the description does
_STRENGTHS = (0.1, 10.0)  # of the ridge: within these, its penalty is still a believable prior
_AS_GOOD = 4.0  # a held-out χ² within this of the least differs from it only by noise


class Solution(NamedTuple):
    """In the tables' coordinates."""

    mean: Array
    root: Array  # a square root of the covariance
    prior_share: Array  # the matrix that gives the prior mean's share of the mean


Method = Callable[[Array], Solution]


def _bayes(table: Array) -> Solution:
    identity = np.eye(table.shape[1] - 1)
    found = regression.bayes(table[:, :-1], table[:, -1], noise=1, prior_covariance=identity, prior_scale=1)
    return Solution(found.mean, found.factor, found.covariance)


def _ridge(strength: float, table: Array) -> Solution:
    identity = np.eye(table.shape[1] - 1)
    found = regression.ridge(table[:, :-1], table[:, -1], strength=strength, penalty=identity, noise=1)
    return Solution(found.mean, found.factor, found.covariance * strength)


def _ridge_strength(folds: Sequence[Array], earlier: Array) -> float:
    """The least λ that predicts held-out blocks as well as the best does, to within noise. More would only add bias."""
    table = np.vstack([*folds, earlier])
    edges = np.cumsum([len(fold) for fold in folds])
    held_out = [rows for rows in np.split(np.arange(len(table)), edges)[:-1] if len(rows)]
    identity = np.eye(table.shape[1] - 1)
    path = regression.ridge(table[:, :-1], table[:, -1], penalty=identity, noise=1, folds=held_out)
    chi2 = path.errors * edges[-1]
    least_good = path.strengths[np.argmax(chi2 <= chi2.min() + _AS_GOOD)]
    return float(np.clip(least_good, *_STRENGTHS))


def _least_squares(table: Array) -> Solution:
    """No prior. Where the logs say next to nothing: the least change from the nominal values, and a vast spread."""
    _, values, right = np.linalg.svd(table[:, :-1])
    seen, unseen = np.split(right.T, [int(np.sum(values > _BLIND))], axis=1)
    if not seen.size:
        return Solution(np.zeros(len(right)), unseen / _BLIND, unseen @ unseen.T)
    found = regression.least_squares(table[:, :-1] @ seen, table[:, -1], noise=1)
    return Solution(seen @ found.mean, np.hstack([seen @ found.factor, unseen / _BLIND]), unseen @ unseen.T)


# From the tables of the blocks of time and of an earlier fit, to the function that solves a table.
SOLVERS: dict[str, Callable[[Sequence[Array], Array], Method]] = {
    "bayes": lambda folds, earlier: _bayes,
    "ridge": lambda folds, earlier: partial(_ridge, _ridge_strength(folds, earlier)),
    "ls": lambda folds, earlier: _least_squares,
}
