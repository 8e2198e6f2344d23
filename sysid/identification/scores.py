"""How well the fit and the description explain the logs, and blocks of time that were left out."""

from collections.abc import Sequence

import numpy as np

from sysid import regression
from sysid.arrays import Array
from sysid.identification.problem import Problem
from sysid.identification.records import Scores
from sysid.identification.summary import Summary


def scores_of(problem: Problem, summaries: Sequence[Summary], folds: list[Array], mean: Array, root: Array) -> Scores:
    """`folds` are the whitened tables of the blocks, and `root` is a root of the prior's covariance."""
    centre, size = problem.candidates.centre, root.shape[1]

    def without(fold: int) -> Array:
        table = np.vstack([table for k, table in enumerate(folds) if k != fold])
        phi = np.vstack([table[:, :-1] @ root, np.eye(size)])
        y = np.pad(table[:, -1] - table[:, :-1] @ centre, (0, size))
        return centre + root @ regression.least_squares(phi, y, noise=1).mean

    def squares(weights: Sequence[Array]) -> Array:
        """Each joint's sum of squared errors, then their total. Each block has its own weights."""
        total = np.zeros(problem.joints)
        for summary in summaries:
            for tables, own_weights in zip(summary.plain, weights, strict=True):
                for joint, (table, own) in enumerate(zip(tables, problem.own, strict=True)):
                    total[joint] += np.sum((table[:, -1] - table[:, :-4] @ own_weights[own]) ** 2)
        return np.append(total, total.sum())

    count = len(folds)
    torque = squares([0 * mean] * count)
    errors = (squares(weights) for weights in ([mean] * count, list(map(without, range(count))), [centre] * count))
    shares = (np.divide(error, torque, out=np.full(len(torque), np.nan), where=torque > 0) for error in errors)
    return Scores(*(tuple(np.sqrt(share).tolist()) for share in shares))
