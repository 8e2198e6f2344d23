"""The drive terms that are periodic in position: their frequencies, their likelihood, and their part in the rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns
from sysid.drives.drive import DriveParameter
from sysid.drives.term import MotorState
from sysid.estimation.candidates import Candidates
from sysid.estimation.parameter_prior import ParameterPrior, prior_of
from sysid.estimation.torque.log_solution import LogSolution
from sysid.estimation.torque.noise_levels import robust_std
from sysid.estimation.torque.periodogram import BinnedErrors, binned_errors
from sysid.estimation.torque.rows import filtered
from sysid.estimation.torque.samples import RawSamples, raw_samples, reversal_error
from sysid.regression.evidence import first_selections, select
from sysid.robot.robot import Robot

_SLIDING = 0.12  # of a motor's top speed
_NO_BOUND = 1e30  # the scatter of a motor that never slides
_PASSBAND = 0.42  # of the signals' rate: the frequency of which their own filter leaves 1/e
_STEEPNESS = 6  # of that filter's edge

Values = dict[DriveParameter, float]


class AboveBand(NamedTuple):
    """What one log's raw samples show, most of which the rows never see."""

    errors: tuple[BinnedErrors, ...]  # for each motor, with the ripple in them
    ripple: Values  # of the periodic terms, by this log alone
    reversal: Array  # as `LocalDiscrepancy.reversal`
    other_ripples: Array  # (joints,): their mean square, such as that of a second harmonic
    scatter: Array  # (joints,): the variance of what is left while the motors slide, which bounds the sensor's noise


def above_band(solution: LogSolution) -> AboveBand:
    robot, samples = solution.equations.model.robot, raw_samples(solution)
    errors = _errors_by_position(robot, samples)
    ripple = _periodic_values(solution.equations.prior, errors)
    samples = samples._replace(error=samples.error - periodic_torque(ripple, samples.position))
    left = _errors_by_position(robot, samples) if ripple else errors
    other_ripples = np.array([binned.periodic_variance() for binned in left])
    sliding = zip(samples.error.T, _sliding(samples).T, strict=True)
    scatter = np.array([robust_std(error[own]) ** 2 if own.any() else _NO_BOUND for error, own in sliding])
    scatter = (scatter - other_ripples).clip(0)
    return AboveBand(
        errors, ripple, reversal_error(samples), other_ripples @ robot.coupling**2, scatter @ robot.coupling**2
    )


def _sliding(samples: RawSamples) -> Array:
    """The usable samples that are not near a reversal, where other errors are largest."""
    speeds = np.abs(samples.speed) * samples.usable
    return speeds > _SLIDING * speeds.max(axis=0)


def _errors_by_position(robot: Robot, samples: RawSamples) -> tuple[BinnedErrors, ...]:
    return tuple(
        binned_errors(samples.position[own, motor], samples.error[own, motor], joint.large_move)
        for motor, (joint, own) in enumerate(zip(robot.joints, _sliding(samples).T, strict=True))
    )


def with_frequencies(
    candidates: Candidates, errors: Sequence[BinnedErrors], earlier: Sequence[DriveParameter] = ()
) -> Candidates:
    """Each periodic term takes the frequency that was stated, or an `earlier` fit's, or else the likeliest."""
    shapes = {}
    for candidate in candidates.terms:
        if candidate.term.periodic and not candidate.stated:
            first = candidate.options[0][0]
            before = [own.shape for own in earlier if own.term_name == first.term_name]
            frequency = errors[candidate.motor].likeliest_frequency()
            shapes[first.term_name] = before[0] if before else (frequency,) if frequency else first.shape
    return candidates.reshaped(shapes)


def periodic_rows(candidates: Candidates, errors: Sequence[BinnedErrors], width: int) -> Array:
    """Their likelihood, as rows [Φ, y] with `width` columns in Φ, of which the candidates' come first."""
    rows = [np.zeros((0, width + 1))]
    for candidate in candidates.terms:
        binned = errors[candidate.motor]
        if candidate.term.periodic and binned.is_enough:
            (parameters,) = candidate.options
            table = binned.likelihood(_basis(parameters, binned.positions))
            rows.append(np.zeros((len(table), width + 1)))
            rows[-1][:, [*(candidates.column[parameter] for parameter in parameters), -1]] = table
    return np.vstack(rows)


def _periodic_values(prior: ParameterPrior, errors: Sequence[BinnedErrors]) -> Values:
    """Those that one log shows by itself, or that were given."""
    prior = prior_of(with_frequencies(prior.candidates, errors), prior.activity)
    table = periodic_rows(prior.candidates, errors, len(prior.mean))
    pairs = zip(prior.groups[prior.first_term_group :], prior.estimated, strict=True)
    groups = [group for group, candidate in pairs if candidate.term.periodic]
    mean = prior.mean
    if groups and len(table):
        phi = table[:, :-1]
        mean = mean + select(phi, table[:, -1] - phi @ mean, groups, first_selections(groups)).mean
    columns = prior.candidates.column.items()
    return {parameter: float(mean[k]) for parameter, k in columns if parameter.term.periodic and mean[k]}


def periodic_torque(values: Values, position: Array, cycles_a_sample: Array | None = None) -> Array:
    """At the motors, (samples, motors).

    With `cycles_a_sample`, the motors' speeds over 2π times the signals' rate, only what those signals keep of it.
    """
    torque = np.zeros(position.shape)
    for parameter, value in values.items():
        motor, (frequency,) = parameter.motor, parameter.shape
        own = value * _basis([parameter], position[:, motor])[:, 0]
        if cycles_a_sample is not None:
            own *= np.exp(-(np.minimum(np.abs(frequency * cycles_a_sample[:, motor] / _PASSBAND), 10) ** _STEEPNESS))
        torque[:, motor] += own
    return torque


def without_periodic_torque(solution: LogSolution, values: Values) -> LogSolution:
    """With that torque taken out of the rows, so that it does not pass for noise."""
    rows, signals, coupling = solution.rows, solution.rows.signals, solution.equations.model.robot.coupling
    parts = []
    for segment, mask in zip(signals.segments, rows.masks, strict=True):
        pace = segment.qd @ coupling.T / (2 * np.pi * signals.rate)
        torque = periodic_torque(values, segment.q @ coupling.T, pace) @ coupling
        parts.append(filtered(torque.T * mask, signals.stride))
    return solution.relinearised(rows=replace(rows, explained=np.concatenate(parts, axis=1).T))


def _basis(parameters: Sequence[DriveParameter], position: Array) -> Array:
    """(samples, parameters), at one motor's positions."""
    still = np.zeros((len(position), 1))
    motor = MotorState(position[:, None], still, still, still, still)
    return drive_columns([parameter._replace(motor=0) for parameter in parameters], motor)
