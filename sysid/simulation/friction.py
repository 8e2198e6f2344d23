"""Dry friction over one time step, with sticking and without chatter."""

import numpy as np
from scipy.linalg.lapack import dgesv

from sysid.arrays import Array


def accelerate(
    inertia: Array, force: Array, level: Array, speed: Array, direction: Array, period: float
) -> tuple[Array, Array]:
    """Solve `inertia`·a = `force` − friction, and return a with the directions at the end of the step.

    `inertia` is (motors, motors) and positive definite; the others are (motors,). `direction` is ±1 for a motor that
    slides, whose friction is `level` against it, and 0 for one that sticks, whose friction is anything up to `level`.
    """
    acceleration = _solve(inertia, force - level * direction)
    ahead = speed + period * acceleration
    if min((ahead * direction).tolist()) > 0:
        return acceleration, direction
    # A motor that stops part of the way through the step has slid until then; only the rest is in question.
    stops = (ahead * direction < 0) & (speed * direction > 0)
    slid = np.divide(speed, speed - ahead, out=np.zeros(len(speed)), where=stops)
    slid[level < 0] = 1.0
    momentum = inertia @ speed / period + force - slid * level * direction
    ahead, direction = _settle(inertia, momentum, (1 - slid) * level, direction)
    return ahead - speed / period, direction


def _settle(inertia: Array, momentum: Array, grip: Array, guess: Array) -> tuple[Array, Array]:
    """Find w with `inertia`·w = `momentum` − f, where f = `grip`·sign(w), or |f| ≤ `grip` where w = 0.

    Mending the first wrong guess each time ends for every positive definite matrix (Murty's rule).
    """
    direction, gripped = guess.copy(), grip > 0
    identity = np.eye(len(grip))
    for _ in range(20 * len(grip)):
        stuck = gripped & (direction == 0)
        # The unknown of a stuck motor is its friction, in place of its speed.
        unknown = _solve(np.where(stuck, identity, inertia), momentum - grip * direction)
        wrong = np.where(stuck, np.abs(unknown) > grip * (1 + 1e-12), gripped & (unknown * direction < 0))
        if not wrong.any():
            break
        first = wrong.argmax()
        direction[first] = np.sign(unknown[first]) if stuck[first] else 0.0
    ahead = np.where(stuck, 0.0, unknown)
    return ahead, np.sign(ahead)


def _solve(matrix: Array, vector: Array) -> Array:
    """Straight from LAPACK: at this size, NumPy's checks take several times as long as the work."""
    return dgesv(matrix, vector)[2]
