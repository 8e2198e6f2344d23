"""What a format cannot hold, and the torque error that leaving it out costs."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.drive import parameters_of
from sysid.drives.table import TERMS
from sysid.drives.term import DriveTerm
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.robot import Robot

COUPLING = "coupled motors"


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


def reduced(robot: Robot, holds: Collection[str], states: Array) -> tuple[Robot, list[Loss]]:
    """The nearest robot that has only the drive terms in `holds`, and coupled motors only if "coupling" is there.

    Friction is folded into the friction that is held. Any other term is dropped.
    """
    whole = inverse_dynamics(robot, *states)
    lacking = [term for name, term in TERMS.items() if name not in holds and _has(robot, term)]
    dropped = [term for term in lacking if not term.friction]
    losses = [
        loss(term.title, robot, inverse_dynamics(_without(robot, [term]), *states) - whole, whole) for term in dropped
    ]
    robot = _without(robot, dropped)

    def fold(what: str, before: Robot, less: Robot) -> Robot:
        after = _with_nearest_friction(less, before, holds, states)
        losses.append(loss(what, after, inverse_dynamics(after, *states) - inverse_dynamics(before, *states), whole))
        return after

    for term in lacking:
        if term.friction:
            robot = fold(term.title, robot, _without(robot, [term]))
    if "coupling" not in holds and not np.array_equal(robot.coupling, np.eye(robot.size)):
        robot = fold(COUPLING, robot, replace(robot, coupling=np.eye(robot.size)))
    return robot, losses


def _has(robot: Robot, term: DriveTerm) -> bool:
    return any(joint.drive.has(term) for joint in robot.joints)


def _without(robot: Robot, terms: list[DriveTerm]) -> Robot:
    return robot.with_drives(joint.drive.without(terms) for joint in robot.joints)


def _with_nearest_friction(robot: Robot, target: Robot, holds: Collection[str], states: Array) -> Robot:
    """With those values of the friction terms in `holds` that bring its torque nearest to the target's."""
    from scipy.optimize import nnls

    held = [term for name, term in TERMS.items() if name in holds and term.friction]
    bare = _without(robot, held)
    lacking = inverse_dynamics(target, *states) - inverse_dynamics(bare, *states)
    q, qd, qdd = states
    motors = motor_state(robot.coupling, q, qd, qdd, lacking)
    drives = []
    for motor, joint in enumerate(bare.joints):
        parameters = [parameter for term in held for parameter in parameters_of(term, motor)]
        values = nnls(drive_columns(parameters, motors), motors.load[:, motor])[0].round(12)
        names = (parameter.coefficient.name for parameter in parameters)
        drives.append(joint.drive.changed(**dict(zip(names, values.tolist(), strict=True))))
    return bare.with_drives(drives)
