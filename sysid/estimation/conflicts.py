"""Whether logs, or logs and an earlier fit, can be of one and the same arm."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.regression.factors import r_factor

# A conflict is clear beyond χ² = 2·dof + 20, which real logs of one arm in one state stay under.
_PER_DOF, _MARGIN = 2, 20


class Conflict(NamedTuple):
    """One part against all the others. Arrays are (parameters,)."""

    part: int  # the index of a new log; one past the last stands for the earlier fit
    ratio: float  # χ² over its degrees of freedom
    own: Array
    others: Array
    std: Array  # of the difference


def conflicts_among(parts: Sequence[Array], root: Array, prior_mean: Array) -> tuple[Conflict, ...]:
    """The parts that clearly contradict the rest, the worst first.

    Each is a table [Φ, y] with unit noise, in coordinates a ~ N(0, I) that give the parameters `prior_mean` + `root`·a.
    """
    if len(parts) < 2:
        return ()
    size = root.shape[1]
    prior = np.eye(size, size + 1)
    before = list(accumulate(parts, r_factor, initial=prior))
    after = list(accumulate(reversed(parts), r_factor, initial=prior[:0]))[::-1]
    found = []
    for k, part in enumerate(parts):
        own, own_root = _solved(r_factor(part, prior))
        others, others_root = _solved(r_factor(before[k], after[k + 1]))
        difference_root = r_factor(own_root.T, others_root.T).T
        chi2 = float(np.sum(np.linalg.solve(difference_root, own - others) ** 2))
        if chi2 > _PER_DOF * size + _MARGIN:
            std = np.linalg.norm(root @ difference_root, axis=1)
            found.append(Conflict(k, chi2 / size, prior_mean + root @ own, prior_mean + root @ others, std))
    return tuple(sorted(found, key=lambda conflict: -conflict.ratio))


def _solved(table: Array) -> tuple[Array, Array]:
    """The mean and a square root of the covariance, from a triangular table of full rank."""
    size = table.shape[1] - 1
    left, values, right = np.linalg.svd(table[:size, :size])
    root = right.T / values
    return root @ (table[:size, -1] @ left), root
