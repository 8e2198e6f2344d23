"""The three estimators. They share one likelihood and differ in their prior.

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


class Solution(NamedTuple):
    mean: Array
    root: Array  # of the covariance
    leaning: Array  # the matrix that gives the prior mean's share of the mean


Solver = Callable[[Array], Solution]


def _bayes(table: Array) -> Solution:
    unit = np.eye(table.shape[1] - 1)
    found = regression.bayes(table[:, :-1], table[:, -1], noise=1, prior_covariance=unit, prior_scale=1)
    return Solution(found.mean, found.factor, found.covariance)


def _ridge(strength: float, table: Array) -> Solution:
    found = regression.ridge(
        table[:, :-1], table[:, -1], strength=strength, penalty=np.eye(table.shape[1] - 1), noise=1
    )
    return Solution(found.mean, found.factor, found.covariance * strength)


def _strength(folds: Sequence[Array], earlier: Array) -> float:
    """The least λ that predicts held-out blocks as well as the best does, to within noise. More would only add bias."""
    table = np.vstack([*folds, earlier])
    held_out = np.split(np.arange(len(table)), np.cumsum([len(fold) for fold in folds]))[:-1]
    held_out = [fold for fold in held_out if len(fold)]
    path = regression.ridge(table[:, :-1], table[:, -1], penalty=np.eye(table.shape[1] - 1), noise=1, folds=held_out)
    squares = path.errors * sum(map(len, held_out))
    return float(np.clip(path.strengths[np.argmax(squares <= squares.min() + 4)], *_STRENGTHS))


def _least_squares(table: Array) -> Solution:
    """No prior. Where the logs say next to nothing: the least change from the description, and a vast spread."""
    _, values, right = np.linalg.svd(table[:, :-1])
    seen, unseen = np.split(right.T, [int(np.sum(values > _BLIND))], axis=1)
    if not seen.size:
        return Solution(np.zeros(len(right)), unseen / _BLIND, unseen @ unseen.T)
    found = regression.least_squares(table[:, :-1] @ seen, table[:, -1], noise=1)
    return Solution(seen @ found.mean, np.hstack([seen @ found.factor, unseen / _BLIND]), unseen @ unseen.T)


# From the tables of the blocks of time and of an earlier fit, to the function that solves a table.
SOLVERS: dict[str, Callable[[Sequence[Array], Array], Solver]] = {
    "bayes": lambda folds, earlier: _bayes,
    "ridge": lambda folds, earlier: partial(_ridge, _strength(folds, earlier)),
    "ls": lambda folds, earlier: _least_squares,
}
