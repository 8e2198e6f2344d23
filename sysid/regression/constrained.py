"""The most probable point of a Gaussian within linear bounds."""

import numpy as np

from sysid.arrays import Array

_BLOCK_ROUNDS = 8  # in which every wrong bound changes sides at once; after them one does, which cannot cycle
_MOST_ROUNDS = 200
_REGULARISATION = 1e-9  # of a bound's own variance, for bounds that repeat each other


def constrained_mean(mean: Array, covariance: Array, normals: Array, bounds: Array | float = 0.0) -> Array:
    """Minimise (x − mean)ᵀ·covariance⁻¹·(x − mean) subject to normals·x ≥ bounds.

    `normals` is (bounds, unknowns). A bound along which x cannot move is passed over. The multipliers solve a linear
    complementarity problem, by the block principal pivoting of Júdice and Pires, Computers & Operations Research 1994.
    """
    moves = normals @ covariance
    coupling = moves @ normals.T
    slack = normals @ mean - bounds
    variances = np.diag(coupling)
    active = np.zeros(len(slack), bool)
    multipliers = np.zeros(len(slack))
    for count in range(_MOST_ROUNDS):
        violated = (slack + coupling @ multipliers < 0) & (variances > 0)
        wrong = np.flatnonzero(np.where(active, multipliers < 0, violated))
        if not len(wrong):
            break
        active[wrong if count < _BLOCK_ROUNDS else wrong[-1]] ^= True
        system = coupling[np.ix_(active, active)] + np.diag(_REGULARISATION * variances[active])
        multipliers = np.zeros(len(slack))
        multipliers[active] = np.linalg.solve(system, -slack[active])
    return mean + multipliers @ moves
