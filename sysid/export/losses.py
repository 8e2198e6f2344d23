"""What a format cannot hold, and the torque error that leaving it out costs."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.robot import Drive, Robot

DROPPED = {"rotor": "rotor inertia", "spring": "springs", "offset": "torque offsets"}
FOLDED = {"load": "load-dependent friction", "stribeck": "Stribeck friction", "coupling": "coupled motors"}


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
    """The nearest robot with, beyond viscous and Coulomb friction, only the drive terms and "coupling" in `holds`."""
    whole = inverse_dynamics(robot, *states)
    steps = [(what, _without(robot, term)) for term, what in DROPPED.items() if term not in holds and _has(robot, term)]
    losses = [loss(what, robot, inverse_dynamics(less, *states) - whole, whole) for what, less in steps]
    robot = _without(robot, *(term for term in DROPPED if term not in holds))
    for term, what in FOLDED.items():
        before = robot
        if term == "coupling" and term not in holds and not np.array_equal(robot.coupling, np.eye(robot.size)):
            robot = _with_nearest_friction(replace(robot, coupling=np.eye(robot.size)), before, states)
        elif term != "coupling" and _has(robot, term):
            robot = _with_nearest_friction(_without(robot, term), before, states)
        if robot is not before:
            losses.append(
                loss(what, robot, inverse_dynamics(robot, *states) - inverse_dynamics(before, *states), whole)
            )
    return robot, losses


def _has(robot: Robot, term: str) -> bool:
    return any(getattr(joint.drive, term) for joint in robot.joints)


def _with_drives(robot: Robot, drives: list[Drive]) -> Robot:
    joints = (replace(joint, drive=drive) for joint, drive in zip(robot.joints, drives, strict=True))
    return replace(robot, joints=tuple(joints))


def _without(robot: Robot, *terms: str) -> Robot:
    return _with_drives(robot, [replace(joint.drive, **dict.fromkeys(terms, 0.0)) for joint in robot.joints])


def _with_nearest_friction(robot: Robot, target: Robot, states: Array) -> Robot:
    """With the viscous and Coulomb friction that bring its torque nearest to the target's."""
    from scipy.optimize import nnls

    bare = _without(robot, "viscous", "coulomb")
    rest = np.linalg.solve(robot.coupling.T, (inverse_dynamics(target, *states) - inverse_dynamics(bare, *states)).T)
    drives = []
    for joint, speed, torque in zip(bare.joints, robot.coupling @ states[1].T, rest, strict=True):
        viscous, coulomb = nnls(np.column_stack([speed, np.sign(speed)]), torque)[0].round(12)
        drives.append(replace(joint.drive, viscous=float(viscous), coulomb=float(coulomb)))
    return _with_drives(bare, drives)
