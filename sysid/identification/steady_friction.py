"""A motor's friction as a torque at a stated speed and load, which its terms' coefficients alone do not show."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns
from sysid.drives.drive import DriveParameter
from sysid.drives.term import MotorState
from sysid.dynamics.states import travel, typical_speeds
from sysid.estimation.effective_friction import covariance_with_omitted
from sysid.estimation.intervals import ParameterEstimate, Source, undetermined
from sysid.estimation.posterior import MOSTLY_PRIOR, Posterior
from sysid.estimation.records import Activity
from sysid.robot.robot import Robot

_LOW_SHARE = 0.1  # of the typical speed: slow, but a smooth motion still spends a twelfth of its time below it
_POSITIONS = 48  # over the travel: a dozen for each cycle of the fastest dependence on angle
_LOAD_ROUNDS = 4  # each cuts the load's error by the gear's loss, about a tenth
_STILL = 1e-6  # rad/s or m/s: a motor with a lower RMS speed did not move


class OperatingPoint(NamedTuple):
    """How one motor ran in the logs, to two digits."""

    low_speed: float
    speed: float  # RMS
    load: float  # RMS, of the rigid bodies' torque


class SteadyFriction(NamedTuple):
    """One motor's friction in steady sliding, as a mean over its travel and over both directions."""

    point: OperatingPoint
    low: ParameterEstimate  # at `point.low_speed`
    typical: ParameterEstimate  # at `point.speed`


def friction_columns(
    parameters: Sequence[DriveParameter], speeds: Array, load: float, positions: Array, acceleration: float = 0.0
) -> Array:
    """The torque for one unit of each of one motor's parameters, (speeds, positions, parameters).

    Without acceleration, the motor has been sliding for long. With it, it may just have reversed.
    """
    speed, position = (grid.reshape(-1, 1) for grid in np.meshgrid(speeds, positions, indexing="ij"))
    state = MotorState(position, speed, np.full(speed.shape, acceleration), np.full(speed.shape, load), np.sign(speed))
    columns = drive_columns([parameter._replace(motor=0) for parameter in parameters], state)
    return columns.reshape(len(speeds), len(positions), len(parameters))


def steady_columns(robot: Robot, parameters: Sequence[DriveParameter], speeds: Array, load: float) -> Array:
    """(speeds, parameters): `friction_columns` in steady sliding, as a mean over the motor's travel."""
    if not parameters:
        return np.zeros((len(speeds), 0))
    row, (lower, upper) = robot.coupling[parameters[0].motor], travel(robot)
    middle, width = row @ (lower + upper) / 2, np.abs(row) @ (upper - lower)
    positions = middle + width * ((np.arange(_POSITIONS) + 0.5) / _POSITIONS - 0.5)
    return friction_columns(parameters, speeds, load, positions).mean(axis=1)


def operating_point(
    robot: Robot, activity: Activity, motor: int, friction: Sequence[DriveParameter], values: Array
) -> OperatingPoint:
    """For a motor whose friction has these parameters and values. Coupled joints are taken to move independently.

    The rigid bodies give back the work that they take, so their torque is uncorrelated with friction, and
    load² = torque² − friction² for the root mean squares.
    """
    speed = float(np.linalg.norm(robot.coupling[motor] * activity.speed))
    if speed < _STILL:
        speed = typical_speeds(robot)[motor] / 2
    torque = _at_motor(robot, motor, activity.torque)
    speeds, load = speeds_around(speed), torque
    for _ in range(_LOAD_ROUNDS):
        mean_square = np.mean((steady_columns(robot, friction, speeds, load) @ values) ** 2)
        load = float(np.sqrt(max(torque**2 - mean_square, 0)))
    return OperatingPoint(*(float(f"{value:.2g}") for value in (_LOW_SHARE * speed, speed, load)))


def _at_motor(robot: Robot, motor: int, torques: Array) -> float:
    """The RMS torque at a motor, from independent RMS torques at the joints."""
    return float(np.linalg.norm(np.linalg.inv(robot.coupling.T)[motor] * torques))


def speeds_around(rms: float) -> Array:
    """Equally likely speeds of a motion with this RMS speed: the quantiles of a half-normal distribution."""
    return rms * np.array([NormalDist().inv_cdf(share) for share in np.linspace(0.5, 1, 41)[1::2]])


def friction_places(posterior: Posterior, motor: int) -> dict[int, DriveParameter]:
    """The parameters of a motor's friction, by their places in the posterior."""
    drives = enumerate(posterior.model.drives, posterior.model.rigid)
    return {place: own for place, own in drives if own.motor == motor and own.term.friction}


def steady_friction(posterior: Posterior, motor: int) -> SteadyFriction:
    robot, own = posterior.robot, friction_places(posterior, motor)
    places, parameters = np.array(list(own), int), list(own.values())
    values, covariance = posterior.mean[places], posterior.covariance[np.ix_(places, places)]
    point = operating_point(robot, posterior.activity, motor, parameters, values)

    # Terms that stand in for each other are each uncertain, although the logs determine their sum.
    source: Source = "data" if (posterior.prior_share[places] <= MOSTLY_PRIOR).any() else "prior"
    if not covariance.any():
        source = "given"

    unit = robot.joints[motor].torque_unit
    # The torque that the model cannot express is mostly friction that follows none of its laws.
    discrepancy = 0.0 if source == "given" else _at_motor(robot, motor, posterior.discrepancy)

    every = posterior.with_omitted
    laws = {k: own for k, own in enumerate(every.drives, every.rigid) if own.motor == motor and own.term.friction}
    of_laws = covariance_with_omitted(posterior)[np.ix_(list(laws), list(laws))]

    def estimate(row: Array) -> ParameterEstimate:
        if source == "prior" and posterior.settings.method == "ls":
            return undetermined(unit, "")
        std = float(np.sqrt(max(row @ of_laws @ row, 0) + discrepancy**2))
        return ParameterEstimate(float(row[: len(values)] @ values), std, unit, source, dof=posterior.dof)

    low, typical = steady_columns(robot, list(laws.values()), np.array([point.low_speed, point.speed]), point.load)
    return SteadyFriction(point, estimate(low), estimate(typical))
