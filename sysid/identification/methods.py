"""The three estimators. They share one likelihood and differ in their prior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sysid import regression
from sysid.arrays import Array


class Regression(NamedTuple):
    """In coordinates a, in which the prior that the evidence chose is N(0, I). The noise is white, of variance 1."""

    phi: Array
    y: Array
    folds: list[Array]  # [Φ, y] of each block of time


def _bayes(problem: Regression) -> tuple[Array, Array, Array]:
    size = problem.phi.shape[1]
    found = regression.bayes(problem.phi, problem.y, noise=1, prior_covariance=np.eye(size), prior_scale=1)
    return found.mean, found.factor, found.covariance


def _ridge(problem: Regression) -> tuple[Array, Array, Array]:
    """λ by blocked cross-validation: the least that predicts as well as the best, since more only adds bias."""
    unit, table = np.eye(problem.phi.shape[1]), np.vstack(problem.folds)
    held_out = np.split(np.arange(len(table)), np.cumsum([len(fold) for fold in problem.folds])[:-1])
    path = regression.ridge(table[:, :-1], table[:, -1], penalty=unit, noise=1, folds=[f for f in held_out if len(f)])
    squares = path.errors * len(table)
    strength = float(np.clip(path.strengths[np.argmax(squares <= squares.min() + 4)], 0.1, 10))
    found = regression.ridge(problem.phi, problem.y, strength=strength, penalty=unit, noise=1)
    return found.mean, found.factor, found.covariance * strength


def _least_squares(problem: Regression) -> tuple[Array, Array, Array]:
    """No prior. Where the logs say next to nothing, the least change from the description, and a vast spread."""
    _, values, right = np.linalg.svd(problem.phi)
    rank = int(np.sum(values > _BLIND))
    seen, unseen = right[:rank].T, right[rank:].T
    if not rank:
        return np.zeros(len(right)), unseen / _BLIND, unseen @ unseen.T
    found = regression.least_squares(problem.phi @ seen, problem.y, noise=1)
    return seen @ found.mean, np.hstack([seen @ found.factor, unseen / _BLIND]), unseen @ unseen.T


_BLIND = 0.1  # a direction is unseen if the logs leave it ten times as uncertain as the description does

# Each gives the mean, a root of the covariance, and the matrix that is the mean's share from the prior.
SOLVERS: dict[str, Callable[[Regression], tuple[Array, Array, Array]]] = {
    "bayes": _bayes,
    "ridge": _ridge,
    "ls": _least_squares,
}
