"""No rotor is negative, and no friction drives."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS
from sysid.dynamics.model import Model

_SWEEPS = 200


def bounded(model: Model, mean: Array, covariance: Array) -> Array:
    """The most probable weights of a Gaussian that keep the bounds, by Hildreth's method."""
    unit = np.eye(len(mean))
    positive = [k for k, term in enumerate(model.terms, model.rigid) if LAWS[term.law].never_negative]
    dry = [(k, term.motor) for k, term in enumerate(model.terms, model.rigid) if term.law in ("coulomb", "stribeck")]
    breakaway = [unit[[k for k, own in dry if own == motor]].sum(axis=0) for motor in range(model.robot.size)]
    normals = np.vstack([unit[positive], breakaway])
    normals = normals[np.sum(normals @ covariance * normals, axis=1) > 0]
    moves = normals @ covariance
    variances, pushes, mean = np.sum(moves * normals, axis=1), np.zeros(len(normals)), mean.copy()
    for _ in range(_SWEEPS):
        if (normals @ mean >= -1e-7 * np.sqrt(variances)).all():
            break
        for k, (normal, move) in enumerate(zip(normals, moves, strict=True)):
            step = max(-pushes[k], -(normal @ mean) / variances[k])
            pushes[k] += step
            mean += step * move
    mean[positive] = np.where(mean[positive] > 1e-5 * np.sqrt(np.diag(covariance)[positive]), mean[positive], 0)
    return mean
