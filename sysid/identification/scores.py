"""How well the fit and the description explain the logs, and blocks of time that were left out."""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.identification.problem import Problem, triangle
from sysid.identification.records import Scores
from sysid.identification.summary import Summary


def scores_of(
    problem: Problem, summaries: Sequence[Summary], folds: list[Array], earlier: Array, mean: Array, root: Array
) -> Scores:
    """`folds` and `earlier` are whitened tables, in the coordinates that `root` takes to the weights."""
    centre, prior = problem.candidates.centre, np.eye(root.shape[1], root.shape[1] + 1)

    def without(fold: int) -> Array:
        table = triangle(*folds[:fold], *folds[fold + 1 :], earlier, prior)
        return centre + root @ np.linalg.solve(table[: len(prior), :-1], table[: len(prior), -1])

    def squares(weights: Sequence[Array]) -> Array:
        """Each joint's sum of squared errors, then their total. Each block has its own weights."""
        total = np.zeros(problem.joints)
        for summary in summaries:
            for tables, own_weights in zip(summary.plain, weights, strict=True):
                for joint, (table, own) in enumerate(zip(tables, problem.own, strict=True)):
                    total[joint] += np.sum((table[:, -1] - table[:, : len(own)] @ own_weights[own]) ** 2)
        return np.append(total, total.sum())

    count = len(folds)
    torque = squares([0 * mean] * count)
    errors = (squares(weights) for weights in ([mean] * count, list(map(without, range(count))), [centre] * count))
    shares = (np.divide(error, torque, out=np.full(len(torque), np.nan), where=torque > 0) for error in errors)
    return Scores(*(tuple(np.sqrt(share).tolist()) for share in shares))
