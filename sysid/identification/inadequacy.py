"""What the model cannot express, as opposed to noise.

Friction that follows no simple law, backlash and flexing are functions of the state. They repeat whenever the motion
does, so more samples of the same states do not average them away. Score tests tell whether a log has such an error.
If it has, the residual that the sensor's own noise does not explain is taken for it: it widens every prediction, and
rows count once for each region of the state that they visit.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from sysid.arrays import Array
from sysid.identification.rows import Rows
from sysid.robot.robot import Robot

_WAVES = 20
_VISITS = 200  # states kept of each log


def places(robot: Robot, rows: Rows, joint: int, some: Array) -> Array:
    """Some rows' states, (rows, joints + 2), scaled so that a joint's error is alike within a distance of about 1."""
    unit = np.array([0.2 if other.kind == "prismatic" else 1.0 for other in robot.joints])
    sharpness = np.where(np.arange(robot.size) == joint, 1.5, 1.5 / robot.size**0.5)
    speed = np.arcsinh(rows.qd[some, joint] / (0.5 * unit[joint]))
    return np.column_stack([rows.q[some] * sharpness / unit, rows.direction[some, joint], speed])


def suspects(robot: Robot, rows: Rows, joint: int, predicted: Array, some: Array) -> list[Array]:
    """Families of shapes, each (rows, any), that a joint's error may have and noise cannot.

    They are any smooth function of the state, the other joints' friction and torque, and ripple along the travel.
    """
    state, direction, torque = places(robot, rows, joint, some), rows.direction[some], predicted[some]
    phase, own = state @ _frequencies(state.shape[1], joint), state[:, [joint]] * [0.7, 1.4, 2.8]
    ripple = np.hstack([np.cos(own), np.sin(own)])
    return [
        np.hstack([np.cos(phase), np.sin(phase)]),
        np.hstack([np.delete(direction, joint, axis=1), torque / (np.abs(torque).max(axis=0) + 1e-12)]),
        np.hstack([ripple, ripple * direction[:, [joint]]]),
    ]


def scores(residual: Array, fitted: Array, families: Iterable[Array]) -> Array:
    """For each family and for heavy tails, a statistic less its mean under noise alone, and its variance: (tests, 2).

    All is whitened: the residual (rows,), a root of the fitted values' covariance (rows, any), and the families.
    """
    found = []
    for family in families:
        shared = family.T @ fitted
        values, vectors = np.linalg.eigh(family.T @ family - shared @ shared.T)
        new = values > 1e-4 * values[-1] + 1e-12
        squares = (residual @ family @ vectors[:, new]) ** 2 / values[new]
        weights = values[new] / (values[new] + values[-1] / _WAVES)
        found.append((weights @ (squares - 1), 2 * weights @ weights))
    squares = residual**2 / (1 - np.sum(fitted**2, axis=1).clip(max=0.9)) + 1e-30
    return np.array([*found, (np.sum((squares / squares.mean()) ** 2 - 3), 24 * len(squares))])


def statistic(by_joint: Sequence[Array]) -> float:
    """The largest of the tests over all joints, and of their sum, which weak signs of several kinds add up in."""
    excess, variance = np.sum(by_joint, axis=0).T
    z = excess / np.sqrt(variance + 1e-12)
    return float(max(z.max(), z.sum() / np.sqrt(len(z))))


def thresholds(irregularity: float, residual: Array) -> tuple[float, float]:
    """The `statistic` from which an inadequacy is likely, and certain. Noise alone passes 2.5 in one log in twelve.

    A log that clearly shows some departures from the plain model, by their log Bayes factor, probably has more. And
    torque sensors err each on their own, so a `residual`, (rows, joints), that two joints share settles a doubt.
    """
    if irregularity > 20:
        return 1.5, 2.5
    steps = np.diff(residual, axis=0)
    steps /= np.linalg.norm(steps, axis=0) + 1e-300
    correlation = np.abs(np.triu(steps.T @ steps, 1)).max()
    return 2.5, 2.5 if correlation > max(0.3, 6 / np.sqrt(len(steps))) else 4.5


def visits(robot: Robot, rows: Rows, joint: int, kept: Array) -> tuple[Array, float]:
    """Some of a joint's `places`, and how many of its kept rows each stands for."""
    every = np.flatnonzero(kept)
    some = np.random.default_rng(0).permutation(every)[:_VISITS]
    return places(robot, rows, joint, some), len(every) / max(1, len(some))


def repeats(logs: Sequence[tuple[Array, float]]) -> Array:
    """For each log's `visits`, how many rows of all the logs share the error of one of its own: the design effect."""
    every = np.vstack([state for state, _ in logs])
    weights = np.concatenate([np.full(len(state), weight) for state, weight in logs])
    found = []
    for state, weight in logs:
        some = state[:: 1 + len(logs) // 10]
        distances = np.sum(some**2, axis=1)[:, None] + np.sum(every**2, axis=1) - 2 * some @ every.T
        found.append(np.mean(np.exp(-distances * 1.5) @ weights) - (weight - 1) if len(some) else 1.0)
    return np.array(found)


@lru_cache(maxsize=64)
def _frequencies(inputs: int, joint: int) -> Array:
    """Of random Fourier features, (inputs, waves), from a stream that NumPy never changes."""
    return np.random.RandomState(joint).standard_normal((inputs, _WAVES)) * np.geomspace(0.35, 1.4, _WAVES)
