"""Model discrepancy: the torque that the model cannot express, as opposed to noise.

Friction that follows no simple law, backlash and flexing are functions of the state. They repeat whenever the motion
does, so more samples of the same states do not average them away. The residual beyond the sensor's own white noise may
be such a discrepancy, or only coloured noise. Gaussian processes in the state weigh the two, and the posterior median
of the discrepancy's share is taken. That share widens every prediction, and makes rows count once for each region of
the state that they visit. Brynjarsdóttir and O'Hagan, "Learning about physical parameters: the importance of model
discrepancy", Inverse Problems 2014, show what leaving it out does to an interval.

The constants were set on simulated gears. `scripts/discrepancy_study.py` judges them on gears with other laws.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.estimation.torque.equations import FILTERS
from sysid.estimation.torque.fgls import PASSES, even_scale
from sysid.estimation.torque.log_solution import LogSolution
from sysid.estimation.torque.noise_levels import robust_std
from sysid.estimation.torque.outliers import without_outliers
from sysid.estimation.torque.periodic_terms import AboveBand
from sysid.estimation.torque.rows import Rows
from sysid.regression.evidence import posterior_median
from sysid.robot.robot import Robot

_FRACTIONS = np.linspace(0.1, 1, 10)  # of the residual's excess over white noise, that may be discrepancy
_CAPTURED = np.array([0.05, 0.15, 0.4, 0.9])  # of a discrepancy, that one family of shapes may be able to follow

# The prior log odds of any discrepancy. They rise from the first to the second with the evidence for departures from
# the plain model, since a drive that has some has more. Each departure counts beyond what chance gives it.
_LOG_ODDS = (-2.0, 3.0)
_CLEAR_EVIDENCE, _CHANCE_EVIDENCE = 20.0, 2.0

# The weights move from those for noise to those for a discrepancy as the fraction and the excess cross these ranges.
_FRACTION_RANGE, _EXCESS_RANGE = (0.0, 0.2), (0.4, 0.8)

# The distances over which a joint's error is alike.
_POSITION_LENGTH = 1 / 1.5  # large moves: of its own position, and of all the others' together
_SPEED_KNEE = 0.5  # large moves a second: its speed counts as it is below this, and by its logarithm above
_SHARPNESS = 1.5  # the design effect's kernel is exp(−this·distance²)
_RIPPLE_ORDERS = (0.7, 1.4, 2.8)  # radians of phase for each such length
_WAVES = 20  # random Fourier features of the state
_WAVE_NUMBERS = (0.35, 1.4)

# Waves in two joints' angles, in radians of phase for each large move: a lattice that spans a travel of about ±2.
_LATTICE = [(a, b) for a in range(4) for b in range(-3, 4) if (a, b) > (0, 0) and a**2 + b**2 <= 10]
_PAIR_WAVES = 1.5 * np.transpose(_LATTICE)

_FLAT_BAND = np.linspace(0.1, 0.7, 7)  # of the fitted band: where the rows' filter passes all
_VISITS = 200  # states kept of each log
_TESTED = 1500  # rows of a joint, at the most, that are weighed


class Discrepancy(NamedTuple):
    """Arrays are (joints,)."""

    rms: Array  # N·m or N: what there is of it in every state, in the fitted band and above
    share: Array  # of the rows' variance


class Visits(NamedTuple):
    """Where one joint of one log has been."""

    places: Array  # (some rows, any), scaled so that its error is alike within a distance of about 1
    weight: float  # how many of its rows each stands for


def with_discrepancy(solution: LogSolution, above: AboveBand) -> tuple[LogSolution, Discrepancy]:
    """The discrepancy, and the solution with the weights that suit it."""
    active, white = solution.active, _white_variances(solution, above)
    excess = (1 - white / _variances(solution)).clip(0)
    evidence = np.sum(solution.each(partial(_log_bayes_factors, solution, excess), active), axis=0)
    fraction = posterior_median(_FRACTIONS, evidence, _prior_log_odds(solution))
    if not fraction:
        return solution, Discrepancy(np.sqrt(above.other_ripples), np.zeros(len(excess)))

    dominance = np.interp(fraction, _FRACTION_RANGE, [0, 1]) * np.interp(excess[active].mean(), _EXCESS_RANGE, [0, 1])
    solution = _for_least_error(solution, float(dominance))
    share = fraction * (1 - white / _variances(solution)).clip(0)
    variance = np.zeros(len(share))
    for joint in active:
        # What is larger at reversals is counted there, so robust sizes are taken here.
        residual, absorbed = _errors(solution, joint)
        slow = (residual[1:] + residual[:-1]) / 2  # the half of the band that holds the motion
        variance[joint] = share[joint] * (robust_std(slow) ** 2 + absorbed / 2)
        share[joint] *= min(1.0, robust_std(residual) ** 2 / max(float(np.mean(residual**2)), 1e-300))
    return solution, Discrepancy(np.sqrt(variance + above.other_ripples), share)


def visits_of(solution: LogSolution, joint: int) -> Visits:
    kept = np.flatnonzero(solution.weighting.kept[:, joint])
    some = np.random.default_rng(0).permutation(kept)[:_VISITS]
    return Visits(_places(solution.equations.model.robot, solution.rows, joint, some), len(kept) / max(1, len(some)))


def design_effects(logs: Sequence[Visits]) -> Array:
    """For each log, how many rows of all the logs share the discrepancy of one of its own, at one joint."""
    every = np.vstack([log.places for log in logs])
    weights = np.concatenate([np.full(len(log.places), log.weight) for log in logs])
    found = np.ones(len(logs))
    for k, log in enumerate(logs):
        some = log.places[:: 1 + len(logs) // 10]  # so that many logs cost no more than ten
        if len(some):
            squared_distances = np.sum(some**2, axis=1)[:, None] + np.sum(every**2, axis=1) - 2 * some @ every.T
            alike = np.exp(-_SHARPNESS * squared_distances) @ weights
            found[k] = alike.mean() - (log.weight - 1)  # a row meets itself once, and not once for each it stands for
    return found


def _white_variances(solution: LogSolution, above: AboveBand) -> Array:
    """(joints,): of the sensor's white noise in the rows.

    Feedback and vibration add to it above the band, and discrepancy within it, so the quietest estimate is taken.
    """
    signals = solution.rows.signals
    density = np.minimum(signals.torque_floor, 2 * above.scatter / signals.logged_rate)
    in_band = [spectrum.variance(_FLAT_BAND).min() for spectrum in solution.weighting.spectra]
    return np.minimum(2 * density * signals.cutoff, in_band) + solution.least_noise**2


def _for_least_error(solution: LogSolution, dominance: float) -> LogSolution:
    """Move the weights, by the share `dominance`, to those that give the least error in torque.

    A discrepancy is no noise to be steered around. Favouring the bands, rows or joints where it happens to be small,
    or giving it to the columns that only this log has, moves it into the other predictions.
    """
    left = (1 - dominance) ** 2
    sensitivities = solution.sensitivities.copy()
    sensitivities[..., -FILTERS:] *= left
    scale = solution.weighting.scale ** (1 - dominance) * even_scale(solution.rows) ** dominance
    solution = solution.relinearised(reversals=left * solution.reversals, sensitivities=sensitivities)
    solution = without_outliers(solution.reweighted(scale=scale), lenience=1 + dominance)
    coloured = solution.weighting.spectra
    for _ in range(PASSES):
        variances = _variances(solution)
        levels = np.sqrt(variances * variances[solution.active].mean())  # halfway to alike for all joints
        spectra = tuple(own.towards_white(level, dominance) for own, level in zip(coloured, levels, strict=True))
        solution = solution.reweighted(spectra=spectra)
        solution = solution.solved(solution.whitened, sweeps=2)
    return solution


def _errors(solution: LogSolution, joint: int) -> tuple[Array, float]:
    """The residual of a joint's kept rows over their scale, and the variance of their errors that the fit absorbed."""
    table = solution.scaled(joint)
    return solution.residual_of(joint, table), float(np.mean(np.sum(solution.fitted_root(joint, table) ** 2, axis=1)))


def _variances(solution: LogSolution) -> Array:
    """(joints,): of the rows' errors."""
    variances = solution.least_noise**2
    for joint in solution.active:
        residual, absorbed = _errors(solution, joint)
        variances[joint] += np.mean(residual**2) + absorbed
    return variances


def _prior_log_odds(solution: LogSolution) -> float:
    prior, selections = solution.equations.prior, solution.selected.selections
    unusual = (choice for choice in prior.comparison(selections) if not choice.parameters[0].term.inertial)
    evidence = [choice.evidence for choice in unusual if choice.reason == "evidence"]
    evidence += [selection.evidence for selection in selections[len(prior.groups) :]]
    departures = sum(max(0.0, own - _CHANCE_EVIDENCE) for own in evidence)
    lowest, highest = _LOG_ODDS
    return lowest + (highest - lowest) * float(np.tanh(departures / _CLEAR_EVIDENCE))


def _log_bayes_factors(solution: LogSolution, excess: Array, joint: int) -> Array:
    """(fractions,): for each of `_FRACTIONS` of a joint's `excess` being discrepancy, against none of it.

    Each is the mean over the families of shapes, and over how much of the discrepancy a family can follow. With the
    family B, whitened and less what the fit absorbs, the residual is N(0, σ²·(I + ratio·B·Bᵀ)), and σ is profiled out.
    """
    kept, scale, spectra = solution.weighting
    some = np.flatnonzero(kept[:, joint])[:_TESTED]
    parts = (solution.linearisation.tables[joint][some], *_families(solution, joint, some))
    table, *families = (spectra[joint].whitened(part / scale[some, joint, None]) for part in parts)
    residual, fitted = solution.residual_of(joint, table), solution.fitted_root(joint, table)
    dof = max(len(some) - np.sum(fitted**2), 1.0)
    shares = excess[joint] * np.outer(_CAPTURED, _FRACTIONS)[..., None]
    found = []
    for family in families:
        absorbed = family.T @ fitted
        values, vectors = np.linalg.eigh(family.T @ family - absorbed @ absorbed.T)
        ratios = shares / (1 - shares) * len(some) / (np.sum(family**2) + 1e-300)
        occam = 1 + ratios * values.clip(0)
        explained = np.sum(ratios * (residual @ family @ vectors) ** 2 / occam, axis=2) / (residual @ residual + 1e-300)
        found.append(-np.log(occam).sum(axis=2) / 2 - dof / 2 * np.log1p(-explained.clip(max=0.99)))
    every = np.concatenate(found)
    return np.logaddexp.reduce(every, axis=0) - np.log(len(every))


def _families(solution: LogSolution, joint: int, some: Array) -> list[Array]:
    """Families of shapes, each (some rows, any), that a joint's error may have and noise cannot.

    They are any smooth function of the state, the other joints' friction and torque, waves along the travel, and
    functions of this joint's and a neighbour's angles, as a cable that passes both gives.
    """
    rows = solution.rows
    places = _places(solution.equations.model.robot, rows, joint, some)
    phase = places @ _wave_vectors(places.shape[1], joint)
    direction, torque = rows.direction[some], solution.linearisation.predicted[some]
    along = places[:, [joint]] * _RIPPLE_ORDERS
    waves = np.hstack([np.cos(along), np.sin(along)])
    pose = rows.q[some] / [own.large_move for own in solution.equations.model.robot.joints]
    neighbours = [other for other in (joint - 1, joint + 1) if 0 <= other < pose.shape[1]]
    by_pair = [pose[:, [joint, other]] @ _PAIR_WAVES for other in neighbours]
    return [
        *(np.hstack([np.cos(own), np.sin(own)]) for own in by_pair),
        np.hstack([np.cos(phase), np.sin(phase)]),
        np.hstack([np.delete(direction, joint, axis=1), torque / (np.abs(torque).max(axis=0) + 1e-12)]),
        np.hstack([waves, waves * direction[:, [joint]]]),
    ]


def _places(robot: Robot, rows: Rows, joint: int, some: Array) -> Array:
    """Some rows' positions, with this joint's direction and speed, (rows, joints + 2), as in `Visits`."""
    moves = np.array([own.large_move for own in robot.joints])
    lengths = _POSITION_LENGTH * moves * np.where(np.arange(robot.size) == joint, 1, robot.size**0.5)
    speed = np.arcsinh(rows.qd[some, joint] / (_SPEED_KNEE * moves[joint]))
    return np.column_stack([rows.q[some] / lengths, rows.direction[some, joint], speed])


@lru_cache(maxsize=64)
def _wave_vectors(inputs: int, joint: int) -> Array:
    """(inputs, waves), from a stream that NumPy never changes."""
    return np.random.RandomState(joint).standard_normal((inputs, _WAVES)) * np.geomspace(*_WAVE_NUMBERS, _WAVES)
