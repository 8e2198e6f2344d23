"""How much the logs really tell, when their errors are correlated and partly the model's own.

The cost already counts only the independent errors. Two things widen it further. A jackknife over blocks of time, and
another over the logs, shows where the estimate scatters more than that curvature says (Künsch, "The jackknife and the
bootstrap for general stationary observations", Annals of Statistics 1989). And an error of the model repeats whenever
the motion does, so that no length of log averages it out.
"""

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.loss import Loss

# A joint's systematic error counts as at most this many independent ones. See scripts/servo_study.py.
_PATTERNS = 30.0


def dispersion_of(loss: Loss) -> float:
    """By which the variances grow for the model's discrepancy."""
    systematic_share = (loss.systematic / loss.typical) ** 2
    return max(1.0, float(np.mean(systematic_share * loss.independent)) / _PATTERNS)


def leaving_out(hessians: Array, gradients: Array, other_hessian: Array) -> Array:
    """(parts, unknowns): how the optimum moves without each part. `other_hessian` is of the prior and earlier logs."""
    rest = hessians.sum(axis=0) + other_hessian - hessians
    centred = gradients - gradients.mean(axis=0)
    return np.linalg.solve(rest, centred[:, :, None])[:, :, 0]


def excess_root(precision: Array, jackknives: list[Array]) -> Array:
    """(unknowns, any): a square root of the covariance that the jackknives show beyond the inverse of `precision`."""
    covariance = np.linalg.inv(precision)
    roots = [np.zeros((len(precision), 0))]
    for moves in jackknives:
        lower = np.linalg.cholesky((covariance + covariance.T) / 2)
        scatter = (moves - moves.mean(axis=0)) * np.sqrt((len(moves) - 1) / len(moves))
        axes, sizes, _ = np.linalg.svd(np.linalg.solve(lower, scatter.T), full_matrices=False)
        roots.append(lower @ axes * np.sqrt((sizes**2 - 1).clip(0)))
        covariance = covariance + roots[-1] @ roots[-1].T
    return np.hstack(roots)


def blurred(factor: Array, target: Array, root: Array) -> tuple[Array, Array]:
    """The rows of a likelihood whose unknowns are also blurred by `root`·N(0, I)."""
    spread = factor @ root
    lower = np.linalg.cholesky(np.eye(len(factor)) + spread @ spread.T)
    return np.linalg.solve(lower, factor), np.linalg.solve(lower, target)
