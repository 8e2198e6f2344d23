"""What a format cannot hold, and the torque error that leaving it out costs."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array, rms
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.drive import Drive, DriveParameter, parameters_of
from sysid.drives.table import TERMS
from sysid.drives.term import DriveTerm
from sysid.dynamics.torque import inverse_dynamics
from sysid.estimation.records import Activity
from sysid.identification.steady_friction import operating_point, speeds_around, steady_columns
from sysid.robot.robot import Robot

COUPLING = "coupled motors"
_LOW_SPEED_WEIGHT = 100.0  # against 1 for each of 20 other speeds, so that the fold all but passes through it


class Loss(NamedTuple):
    """`error` is the RMS change in torque over the RMS torque, at the joint where that is largest."""

    what: str
    joint: str
    error: float


def loss(what: str, robot: Robot, change: Array, torque: Array) -> Loss:
    """From the change and the torque, each (states, joints)."""
    scale = np.linalg.norm(torque, axis=0)
    errors = np.linalg.norm(change, axis=0) / np.maximum(scale, 1e-9 * scale.max() + 1e-300)
    return Loss(what, robot.joint_names[int(np.argmax(errors))], float(errors.max()))


def reduced(
    robot: Robot, holds: Collection[str], states: Array, activity: Activity | None = None
) -> tuple[Robot, list[Loss]]:
    """The nearest robot that has only the drive terms in `holds`, and coupled motors only if "coupling" is there.

    Friction is folded into the friction that is held, over the speeds and loads of `activity`, or else of `states`.
    An offset stays where a spring is held, as its rest position. Any other term is dropped.
    The losses are measured in `states`.
    """
    whole = inverse_dynamics(robot, *states)
    if activity is None:
        activity = Activity(rms(whole), rms(states[1]), rms(states[2]))
    lacking = [term for name, term in TERMS.items() if name not in holds and _has(robot, term)]
    held = [term for name, term in TERMS.items() if name in holds and term.friction]

    def change(what: str, before: Robot, after: Robot) -> Loss:
        return loss(what, robot, inverse_dynamics(after, *states) - inverse_dynamics(before, *states), whole)

    dropped = [term for term in lacking if not term.friction]
    springs = [bool(joint.drive.spring) and "spring" in holds for joint in robot.joints]
    without = {term: _dropping(robot, [term], springs) for term in dropped}
    losses = [change(term.title, robot, rest) for term, rest in without.items() if rest.joints != robot.joints]
    unfolded = result = _dropping(robot, dropped, springs)

    folded = [term for term in lacking if term.friction]
    for count, term in enumerate(folded, 1):
        drives = (_folded_drive(unfolded, motor, folded[:count], held, activity) for motor in range(robot.size))
        before, result = result, unfolded.with_drives(drives)
        losses.append(change(term.title, before, result))

    if "coupling" not in holds and not np.array_equal(robot.coupling, np.eye(robot.size)):
        before, result = result, _uncoupled(result, held, states, activity)
        losses.append(change(COUPLING, before, result))
    return result, losses


def _has(robot: Robot, term: DriveTerm) -> bool:
    return any(joint.drive.has(term) for joint in robot.joints)


def _without(robot: Robot, terms: list[DriveTerm]) -> Robot:
    return robot.with_drives(joint.drive.without(terms) for joint in robot.joints)


def _dropping(robot: Robot, terms: list[DriveTerm], springs: list[bool]) -> Robot:
    """Without the terms, but for the offset of the motors that have `springs`."""
    but_offset = [term for term in terms if term.name != "offset"]
    pairs = zip(robot.joints, springs, strict=True)
    return robot.with_drives(joint.drive.without(but_offset if spring else terms) for joint, spring in pairs)


def _folded_drive(
    robot: Robot, motor: int, folded: list[DriveTerm], held: list[DriveTerm], activity: Activity
) -> Drive:
    """Without the `folded` terms. The `held` ones keep its friction at low speed, and come nearest to it at others."""
    drive = robot.joints[motor].drive
    if not any(map(drive.has, folded)):
        return drive
    friction = [parameter for parameter in drive.parameters(motor) if parameter.term.friction]
    values = np.array([robot.drive_value(parameter) for parameter in friction])
    point = operating_point(robot, activity, motor, friction, values)

    speeds = np.append(point.low_speed, speeds_around(point.speed))
    weights = np.append(_LOW_SPEED_WEIGHT, np.ones(len(speeds) - 1))
    replaced = [parameter.term in (*folded, *held) for parameter in friction]
    target = steady_columns(robot, friction, speeds, point.load) @ (values * replaced)
    kept = [parameter for term in held for parameter in parameters_of(term, motor)]
    columns = steady_columns(robot, kept, speeds, point.load)
    return _with_nearest(drive.without(folded), kept, weights[:, None] * columns, weights * target)


def _uncoupled(robot: Robot, held: list[DriveTerm], states: Array, activity: Activity) -> Robot:
    """With a motor at each joint, whose `held` friction comes nearest to the robot's torque at the logs' speeds."""
    q, qd, qdd = states
    qd = qd * np.where(activity.speed > 0, activity.speed / rms(qd), 1)
    bare = _without(replace(robot, coupling=np.eye(robot.size)), held)
    lacking = inverse_dynamics(robot, q, qd, qdd) - inverse_dynamics(bare, q, qd, qdd)
    motors = motor_state(bare.coupling, q, qd, qdd, lacking)
    drives = []
    for motor, joint in enumerate(bare.joints):
        kept = [parameter for term in held for parameter in parameters_of(term, motor)]
        drives.append(_with_nearest(joint.drive, kept, drive_columns(kept, motors), lacking[:, motor]))
    return bare.with_drives(drives)


def _with_nearest(drive: Drive, parameters: list[DriveParameter], columns: Array, target: Array) -> Drive:
    """With the values of `parameters` that fit the target by non-negative least squares."""
    from scipy.optimize import nnls

    values = nnls(columns, target)[0].round(12).tolist()
    return drive.changed(**{own.coefficient.name: value for own, value in zip(parameters, values, strict=True)})
