"""A log's raw torque samples against the model. They hold what lies above the band: noise, ripple and reversals."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.dynamics.model import Model
from sysid.estimation.torque.log_solution import LogSolution
from sysid.signals.filters import advanced
from sysid.signals.rest import denoised_states

_MOST_SAMPLES = 9000  # that stand for a long log
_THRESHOLD = 4.0  # the log likelihood ratio that a noise which grows with the torque needs
_GROWTHS = np.array([0, 0.25, 0.5, 1, 2, 4, 8])[:, None]  # of such a noise at the mean torque, over that at none
_CLIP = 3.0  # standard deviations, beyond which a sample counts no more in that ratio
_LEAST_NOISE = 0.3  # of the error: less would not change the band, and no sensor is without noise
_SPIKE = 4.0  # times the error that 19 samples in 20 stay under: a larger one is cut to that
_REVERSAL_SPEEDS = np.array([0.02, 0.04, 0.08, 0.12, 0.18, 0.27])[
    :, None
]  # of a motor's top speed, over which its error may fade
_CHANCE = 2.0  # standard errors that are taken off the excess at reversals, so that noise alone leaves none


class RawSamples(NamedTuple):
    """Arrays are (samples, motors), at the motors."""

    position: Array
    speed: Array
    acceleration: Array
    error: Array  # the logged torque less the model's, with the lag allowed for and spikes cut
    usable: Array  # of bool: not at rest, clipped or dead


def raw_samples(solution: LogSolution) -> RawSamples:
    """The model is the solution's without its ripple."""
    rows, signals, coupling = solution.rows, solution.rows.signals, solution.equations.model.robot.coupling
    ticks = len(signals.ticks)
    shifts = signals.ticks - solution.lag * signals.rate
    q, qd, qdd = (np.stack([advanced(x.T, shift).T for shift in shifts], axis=1) for x in denoised_states(signals))
    q, qd, qdd, logged = (x.reshape(-1, len(coupling)) for x in (q, qd, qdd, signals.joined("dense")))
    t = (signals.joined("t")[:, None] + signals.ticks / signals.rate).ravel()
    channels = {name: signal.repeat(ticks, axis=0) for name, signal in signals.channels.items()}
    some, predicted = _predicted(solution, (q, qd, qdd), t, channels, {})
    error = np.linalg.solve(coupling.T, (logged[some] - predicted).T).T
    limit = _SPIKE * np.quantile(np.abs(error), 0.95, axis=0)
    masked = np.concatenate(rows.masks, axis=1).T.repeat(ticks, axis=0)[some] < 1
    usable = ~(masked @ (np.abs(np.linalg.inv(coupling)) > 1e-9))
    position, speed, acceleration = (x[some] @ coupling.T for x in (q, qd, qdd))
    return RawSamples(position, speed, acceleration, error.clip(-limit, limit), usable)


def _predicted(
    solution: LogSolution,
    states: tuple[Array, Array, Array],
    t: Array,
    channels: Mapping[str, Array],
    ripple: Mapping[DriveParameter, float],
) -> tuple[slice, Array]:
    """Some samples of a motion, and the solution's torque there, with this `ripple` for its periodic terms."""
    every = solution.equations.model
    pairs = zip(every.drives, solution.values[every.rigid :], strict=True)
    drives = {parameter: value for parameter, value in pairs if value and not parameter.term.periodic} | dict(ripple)
    model = Model(solution.dynamics, tuple(drives))
    values = np.concatenate([solution.values[: every.rigid], list(drives.values())])
    some = slice(None, None, 1 + len(t) // _MOST_SAMPLES)
    q, qd, qdd = (x[some] for x in states)
    return some, model.torque(q, qd, qdd, values, model.history(*states, t, channels)[some])


def raw_noise(solution: LogSolution, ripple: Mapping[DriveParameter, float], discrepancy: Array) -> Array:
    """(joints, 2): a standard deviation σ = a + b·|torque|, sized so that 1.96·√(σ² + d²) holds 95% of the raw samples.

    d is the `discrepancy`, (joints,), which every prediction has already. Samples at rest or in a push do not count,
    since their error is not the sensor's. `ripple` has the values of the periodic terms. The samples are taken as they
    were logged, so what the lag makes of them counts as noise.
    """
    signals = solution.rows.signals
    some, predicted = _predicted(solution, denoised_states(signals), signals.joined("t"), signals.channels, ripple)
    errors = np.abs(signals.joined("raw")[some] - predicted)
    laws = []
    for joint, fitted in enumerate(_were_fitted(solution)[some].T):
        counted = fitted if fitted.any() else slice(None)
        laws.append(_noise_law(errors[counted, joint], np.abs(predicted[counted, joint]), discrepancy[joint]))
    return np.array(laws)


def _were_fitted(solution: LogSolution) -> Array:
    """(samples, joints) of bool: not masked, and not nearest to a row that was left out as an outlier."""
    rows = solution.rows
    nearest_row = np.rint(np.interp(rows.signals.joined("t"), rows.t, np.arange(len(rows.t)))).astype(int)
    outliers = solution.usable & ~solution.weighting.kept
    return (np.concatenate(rows.masks, axis=1).T == 1) & ~outliers[nearest_row]


def _noise_law(error: Array, torque: Array, discrepancy: float) -> tuple[float, float]:
    usual_torque = torque.mean() + 1e-12
    shapes = 1 + _GROWTHS * torque / usual_torque
    needed = error / 1.96  # the standard deviation with which each sample would just lie in the band
    beyond_discrepancy = np.sqrt(np.maximum(needed**2 - discrepancy**2, (_LEAST_NOISE * needed) ** 2))
    sizes = np.quantile(beyond_discrepancy / shapes, 0.95, axis=1, keepdims=True) + 1e-12
    stds = np.hypot(sizes * shapes, discrepancy)
    costs = np.sum(np.log(stds) + np.minimum(error / stds, _CLIP) ** 2 / 2, axis=1)
    costs[1:] += _THRESHOLD
    best = np.argmin(costs)
    return float(sizes[best, 0]), float(sizes[best, 0] * _GROWTHS[best, 0] / usual_torque)


def reversal_error(samples: RawSamples) -> Array:
    """The error that the samples have near reversals, as `LocalDiscrepancy.reversal` describes it.

    A sensor is no noisier there than elsewhere, so that excess is the model's, whatever the noise's spectrum.
    """
    found = np.zeros((samples.speed.shape[1], 2, 2))
    leaving = samples.speed * samples.acceleration >= 0
    for motor, side in np.ndindex(len(found), 2):
        own = samples.usable[:, motor] & (leaving[:, motor] == side)
        speed, squares = np.abs(samples.speed[own, motor]), samples.error[own, motor] ** 2
        if not speed.any():
            continue
        speeds = _REVERSAL_SPEEDS * speed.max()
        shapes = np.exp(-2 * (speed / speeds) ** 2)
        shapes -= shapes.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(shapes, axis=1) + 1e-30
        explained = shapes @ squares / lengths
        best = np.argmax(explained)
        excess = max(0.0, explained[best] - _CHANCE * np.std(squares)) / lengths[best]
        found[motor, side] = np.sqrt(excess), speeds[best, 0]
    return found
