"""Fit one log by itself, by feasible generalised least squares, to learn its lag, its outliers and its noise.

Each stage alternates between the posterior and the things that the posterior takes as known.
"""

from functools import partial

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding, SysidError
from sysid.estimation.candidates import Candidates
from sysid.estimation.parameter_prior import prior_of
from sysid.estimation.records import Activity
from sysid.estimation.torque.equations import FILTERS, WORKSHOP_ANGLE, Equations
from sysid.estimation.torque.log_solution import LogSolution, Weighting, linearise, sensitivities_of
from sysid.estimation.torque.noise_levels import relative_noise
from sysid.estimation.torque.noise_spectrum import NoiseSpectrum, estimated_spectrum, white_spectrum
from sysid.estimation.torque.outliers import robust_noise, without_outliers
from sysid.estimation.torque.periodic_terms import AboveBand, above_band, without_periodic_torque
from sysid.estimation.torque.rows import Rows, rows_of
from sysid.signals.prepare import Signals

PASSES = 3  # with coloured noise; the spectrum changes little after them
_LINEAR_ANGLE = WORKSHOP_ANGLE / 4  # the rows are built again at an alignment that is further than this from theirs
_LARGEST_ANGLE = 25 * WORKSHOP_ANGLE  # a larger one is a mistake in the description, which the diagnostics name
_REALIGNMENTS = 4  # Gauss–Newton steps, of which the largest angle needs three
_FEWEST_ROWS = 12  # of a joint, for its torque to be used
_USABLE_SHARE = 0.5  # of a row that must not be masked
_LEAST_TORQUE = 1e-4  # of the busiest joint's: the scale of a joint that bears nothing
_FIRST_NOISE = 0.1  # of a joint's torque, before any fit
_ROBUST_PASSES = 10
_CAUCHY_SCALE = 3.0  # standard deviations, at which a row's weight is halved
_SETTLED = 0.05  # the mean change of the log weights at which the robust passes end


def fit_log(name: str, candidates: Candidates, signals: Signals, dead: Array) -> tuple[LogSolution, AboveBand]:
    """`dead`, (joints,) of bool, marks joints whose torque is not to be used. `name` is the log's, for messages."""
    for parameter in candidates.model.drives:
        if lacking := [channel for channel in parameter.term.channels if channel not in signals.segments[0].channels]:
            raise SysidError(
                f"{name}: the drive term {parameter.law} needs the channel {lacking[0]!r}, which this log lacks. "
                "Log it, or fit without that term."
            )
    equations = Equations(prior_of(candidates, activity_of(signals)))
    solution = _before_the_fit(equations, rows_of(candidates, signals, dead))
    if not solution.active:
        message = f"{name}: the arm moves too little to be identified. Record several seconds of every joint moving."
        raise SysidError(message, [Finding("still", equations.model.robot.joint_names, message)])
    solution = _with_coloured_noise(_with_uneven_noise(_robust(solution)))
    for _ in range(_REALIGNMENTS):
        step = solution.alignment - equations.model.dynamics.alignment
        if np.abs(step).max(initial=0) < _LINEAR_ANGLE or np.abs(solution.alignment).max() > _LARGEST_ANGLE:
            break
        candidates = candidates.aligned(solution.alignment)
        equations = Equations(prior_of(candidates, equations.prior.activity))
        solution = solution.relinearised(equations=equations, rows=rows_of(candidates, signals, dead))
        solution = _with_coloured_noise(_with_sensitivities(solution))
    above = above_band(solution)
    if above.ripple:
        solution = _with_coloured_noise(without_periodic_torque(solution, above.ripple))
    return solution, above


def activity_of(signals: Signals) -> Activity:
    torque, speed, acceleration = (np.sqrt(np.mean(signals.joined(name) ** 2, axis=0)) for name in ("tau", "qd", "qdd"))
    return Activity(np.maximum(torque, _LEAST_TORQUE * torque.max() or 1.0), speed, acceleration)


def even_scale(rows: Rows) -> Array:
    """The rows' relative noise, (rows, joints), if the sensor's is the same throughout."""
    return np.sqrt(rows.share.clip(_USABLE_SHARE, 1))


def _before_the_fit(equations: Equations, rows: Rows) -> LogSolution:
    usable = rows.share > _USABLE_SHARE
    usable &= usable.sum(axis=0) >= _FEWEST_ROWS
    delay = rows.slope(rows.direction * rows.share)
    reversals = np.dstack([delay, rows.slope(delay), rows.hesitation])
    selected = equations.before_the_log()
    sensitivities = np.zeros((*usable.shape, len(equations.model.dynamics.misalignments) + FILTERS))
    linearisation = linearise(equations, rows, reversals, sensitivities, selected.mean, 0.0, shape=rows.torque(0.0))
    spectra = tuple(white_spectrum(level**2) for level in equations.prior.activity.torque)
    weighting = Weighting(usable, even_scale(rows), spectra)
    return LogSolution(equations, rows, usable, reversals, sensitivities, selected, 0.0, linearisation, weighting)


def _robust(solution: LogSolution) -> LogSolution:
    """Iteratively reweighted least squares with Cauchy's weights, so that a push cannot pull the fit towards itself."""
    usable, scale = solution.usable, solution.weighting.scale
    weights = 1 / (_FIRST_NOISE * solution.equations.prior.activity.torque * scale)
    for count in range(_ROBUST_PASSES):
        may_select = count >= 2  # the first passes only find the lag and each joint's noise
        if count == 2:
            solution = _with_sensitivities(solution)
        solution = solution.solved(partial(_weighted, solution, weights * usable), sweeps=int(may_select))
        before = weights
        weights = 1 / (np.hypot(robust_noise(solution), solution.residual / scale / _CAUCHY_SCALE) * scale)
        if may_select and np.abs(np.log(weights / before)[usable]).mean() < _SETTLED:
            break
    return solution


def _with_sensitivities(solution: LogSolution) -> LogSolution:
    model, predicted = solution.equations.model, solution.linearisation.predicted
    sensitivities = sensitivities_of(model, solution.rows, solution.values, predicted)
    return solution.relinearised(sensitivities=sensitivities)


def _weighted(solution: LogSolution, weights: Array, joint: int) -> Array:
    return solution.linearisation.tables[joint] * weights[:, [joint]]


def _with_uneven_noise(solution: LogSolution) -> LogSolution:
    """With each row's own scale, without the outliers, and with white noise of the size that is left."""
    scale = solution.weighting.scale.copy()
    residual = solution.residual / scale
    at_reversals = solution.reversals[:, :, 0] / (4 * solution.rows.signals.cutoff)  # about 1 at each
    for joint in solution.active:
        own = (solution.usable[:, joint], joint)
        scale[own] *= relative_noise(residual[own], solution.linearisation.predicted[own], at_reversals[own])
    solution = without_outliers(solution.reweighted(scale=scale))
    return solution.reweighted(spectra=tuple(white_spectrum(std**2) for std in robust_noise(solution)))


def _with_coloured_noise(solution: LogSolution) -> LogSolution:
    """With each joint's noise spectrum, and with the terms that the evidence then chooses."""
    for count in range(PASSES):
        solution = solution.solved(solution.whitened, sweeps=3 if count else 0)
        if count == 1:
            solution = without_outliers(solution)
        solution = solution.reweighted(spectra=tuple(solution.each(partial(_spectrum, solution))))
    return solution


def _spectrum(solution: LogSolution, joint: int) -> NoiseSpectrum:
    old = solution.weighting.spectra[joint]
    if joint not in solution.active:
        return old
    table = solution.scaled(joint)
    least = solution.least_noise[joint] ** 2
    return estimated_spectrum(old, solution.residual_of(joint, table), solution.fitted_root(joint, table), least)
