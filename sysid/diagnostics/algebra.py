"""The linear algebra of a trial. Normal equations are true enough to compare readings, and several times as quick."""

import numpy as np

from sysid.arrays import Array


def normal_equations(grams: Array, trust: Array, fitted: Array | None) -> tuple[Array, Array]:
    """For the unknowns, the lag and, if `fitted` gives the model's torque from the columns, each gain's change.

    `grams`, (joints, columns, columns), has the columns of a trial's table, and `trust` weights each joint.
    """
    total = np.tensordot(trust, grams, axes=1)
    own = [*range(len(total) - 3), -2]
    matrix, vector = total[np.ix_(own, own)], total[own, -1] - total[own, -3]
    if fitted is not None:
        cross = trust[:, None] * (grams @ fitted)
        matrix = np.block([[matrix, cross[:, own].T], [cross[:, own], np.diag(cross @ fitted)]])
        vector = np.append(vector, cross[:, -1] - cross[:, -3])
    return matrix + np.diag(1 + 1e-12 * np.diag(matrix)), vector


def bounded_solution(matrix: Array, vector: Array, normals: Array, bounds: Array) -> tuple[Array, Array]:
    """The solution with normals @ x ≥ bounds, by a few rounds of an active set, and the matrix's inverse."""
    inverse = np.linalg.inv(matrix)
    free, moves = inverse @ vector, normals @ inverse
    coupling, slack = moves @ normals.T, normals @ free - bounds
    active, pushes = slack < 0, np.zeros(len(bounds))
    for _ in range(8):
        own, pushes = coupling[np.ix_(active, active)], np.zeros(len(bounds))
        pushes[active] = np.linalg.solve(own + np.diag(1e-9 * np.diag(own) + 1e-300), -slack[active])
        before, active = active, np.where(active, pushes > 0, slack + coupling @ pushes < 0)
        if (before == active).all():
            break
    return free + pushes @ moves, inverse


def relative_doubts(covariance: Array) -> Array:
    """Of each logarithm's difference from the one that is best tied to the others."""
    variances = np.diag(covariance)[:, None] + np.diag(covariance) - 2 * covariance
    doubts = np.sqrt(np.maximum(variances, 0))
    return doubts[np.argmin(np.minimum(doubts, 0.3).sum(axis=1))]
