"""Model discrepancy: the torque that the model cannot express, as opposed to noise.

Friction that follows no simple law, backlash and flexing are functions of the state. They repeat whenever the motion
does, so more samples of the same states do not average them away. Score tests tell whether a log has such an error.
If it has, the residual that the sensor's own noise does not explain is taken for it: it widens every prediction, and
rows count once for each region of the state that they visit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.estimation.torque.fgls import PASSES, even_scale, without_outliers
from sysid.estimation.torque.log_solution import LogSolution, linearise
from sysid.estimation.torque.noise_spectrum import white_spectrum
from sysid.estimation.torque.rows import Rows
from sysid.robot.robot import Robot

_WAVES = 20
_VISITS = 200  # states kept of each log
_EXCESS = 2.0  # the residual's variance over the sensors' own, below which a discrepancy is of no account
_TESTED = 1500  # rows of a joint, at the most, that are tested


class Discrepancy(NamedTuple):
    """Arrays are (joints,)."""

    rms: Array  # N·m or N
    share: Array  # of the residual's variance


def with_discrepancy(solution: LogSolution) -> tuple[LogSolution, Discrepancy]:
    """Test for an error that follows the state. If it is likely, measure it, so that it widens the intervals.

    If it is certain, also fit for the least error in torque. Such an error is no noise to be steered around:
    favouring the bands, rows or joints where it happens to be small only moves it into the others.
    """
    signals, kept = solution.rows.signals, solution.weighting.kept
    statistic = _statistic(solution.each(partial(_joint_scores, solution), solution.active))
    residual = solution.residual * kept
    floors = 2 * signals.torque_floor * signals.cutoff + solution.least_noise**2
    excess = np.sum(residual**2, axis=0) / kept.sum(axis=0).clip(1) / floors
    likely, certain = _thresholds(_irregularity(solution), residual)
    if statistic < likely or excess[solution.active].mean() < _EXCESS:
        return solution, Discrepancy(*np.zeros((2, solution.equations.joints)))
    if statistic < certain:
        return solution, _measured(solution, floors)[0]
    reversals = np.zeros_like(solution.reversals)
    linearisation = linearise(solution.equations, solution.rows, reversals, solution.selected.mean, solution.lag)
    solution = replace(solution, reversals=reversals, linearisation=linearisation)
    solution = without_outliers(solution.reweighted(scale=even_scale(solution.rows)), lenience=2)
    for _ in range(PASSES):
        discrepancy, variances = _measured(solution, floors)
        spectra = list(solution.weighting.spectra)
        for joint, variance in zip(solution.active, np.sqrt(variances * variances.mean()), strict=True):
            spectra[joint] = replace(white_spectrum(variance), dof=spectra[joint].dof)
        solution = solution.reweighted(spectra=tuple(spectra))
        solution = solution.solved(solution.whitened, sweeps=2)
    return solution, discrepancy


def _measured(solution: LogSolution, floors: Array) -> tuple[Discrepancy, Array]:
    """`floors` are the variances of the sensors' noise. Also gives each active joint's whole variance."""
    rms, share = np.zeros((2, solution.equations.joints))
    variances = []
    for joint in solution.active:
        table = solution.scaled(joint)
        residual = solution.residual_of(joint, table)
        absorbed = np.mean(np.sum(solution.fitted_root(joint, table) ** 2, axis=1))
        variances.append(np.mean(residual**2) + absorbed + solution.least_noise[joint] ** 2)
        share[joint] = max(0, 1 - floors[joint] / variances[-1])
        slow = np.mean((residual[1:] + residual[:-1]) ** 2) / 4  # the half of the band that holds the motion
        rms[joint] = np.sqrt(share[joint] * (slow + absorbed / 2))
    return Discrepancy(rms, share), np.array(variances)


def _irregularity(solution: LogSolution) -> float:
    """The summed log Bayes factor for blurred reversals and for the terms, but rotors, that were found."""
    prior, selections = solution.equations.prior, solution.selected.selections
    choices = (choice for choice in prior.comparison(selections) if not choice.parameters[0].term.inertial)
    evidence = [choice.evidence for choice in choices if choice.reason == "evidence"]
    evidence += [selection.evidence for selection in selections[len(prior.groups) :]]
    return sum(max(0.0, gain) for gain in evidence)


def _joint_scores(solution: LogSolution, joint: int) -> Array:
    kept, scale, spectra = solution.weighting
    some = np.flatnonzero(kept[:, joint])[:_TESTED]
    families = _suspects(solution.equations.model.robot, solution.rows, joint, solution.linearisation.predicted, some)
    parts = (solution.linearisation.tables[joint][some], *families)
    table, *families = (spectra[joint].whitened(x / scale[some, joint, None]) for x in parts)
    return _scores(solution.residual_of(joint, table), solution.fitted_root(joint, table), families)


def _places(robot: Robot, rows: Rows, joint: int, some: Array) -> Array:
    """Some rows' states, (rows, joints + 2), scaled so that a joint's error is alike within a distance of about 1."""
    unit = np.array([0.2 if other.kind == "prismatic" else 1.0 for other in robot.joints])
    sharpness = np.where(np.arange(robot.size) == joint, 1.5, 1.5 / robot.size**0.5)
    speed = np.arcsinh(rows.qd[some, joint] / (0.5 * unit[joint]))
    return np.column_stack([rows.q[some] * sharpness / unit, rows.direction[some, joint], speed])


def _suspects(robot: Robot, rows: Rows, joint: int, predicted: Array, some: Array) -> list[Array]:
    """Families of shapes, each (rows, any), that a joint's error may have and noise cannot.

    They are any smooth function of the state, the other joints' friction and torque, and ripple along the travel.
    """
    state, direction, torque = _places(robot, rows, joint, some), rows.direction[some], predicted[some]
    phase, own = state @ _frequencies(state.shape[1], joint), state[:, [joint]] * [0.7, 1.4, 2.8]
    ripple = np.hstack([np.cos(own), np.sin(own)])
    return [
        np.hstack([np.cos(phase), np.sin(phase)]),
        np.hstack([np.delete(direction, joint, axis=1), torque / (np.abs(torque).max(axis=0) + 1e-12)]),
        np.hstack([ripple, ripple * direction[:, [joint]]]),
    ]


def _scores(residual: Array, fitted: Array, families: Iterable[Array]) -> Array:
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


def _statistic(by_joint: Sequence[Array]) -> float:
    """The largest of the tests over all joints, and of their sum, which weak signs of several kinds add up in."""
    excess, variance = np.sum(by_joint, axis=0).T
    z = excess / np.sqrt(variance + 1e-12)
    return float(max(z.max(), z.sum() / np.sqrt(len(z))))


def _thresholds(irregularity: float, residual: Array) -> tuple[float, float]:
    """The `statistic` from which a discrepancy is likely, and certain. Noise alone passes 2.5 in one log in twelve.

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
    return _places(robot, rows, joint, some), len(every) / max(1, len(some))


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
