"""What a format cannot hold, and the torque error that leaving it out costs."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.robot import Drive, Robot

DROPPED = {"rotor": "rotor inertia", "spring": "springs", "offset": "torque offsets"}
FOLDED = {"load": "load-dependent friction", "stribeck": "Stribeck friction"}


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
    coupling = robot.coupling if "coupling" in holds else np.eye(robot.size)
    folded = [what for term, what in FOLDED.items() if _has(robot, term)]
    folded += [] if np.array_equal(coupling, robot.coupling) else ["friction of coupled motors"]
    if folded:
        torque, robot = inverse_dynamics(robot, *states), _plain_friction(robot, coupling, states)
        what = " or ".join(folded)
        losses.append(loss(what, robot, inverse_dynamics(robot, *states) - torque, whole))
    return robot, losses


def _has(robot: Robot, term: str) -> bool:
    return any(getattr(joint.drive, term) for joint in robot.joints)


def _with_drives(robot: Robot, drives: list[Drive]) -> Robot:
    joints = (replace(joint, drive=drive) for joint, drive in zip(robot.joints, drives, strict=True))
    return replace(robot, joints=tuple(joints))


def _without(robot: Robot, *terms: str) -> Robot:
    return _with_drives(robot, [replace(joint.drive, **dict.fromkeys(terms, 0.0)) for joint in robot.joints])


def _plain_friction(robot: Robot, coupling: Array, states: Array) -> Robot:
    """The viscous and Coulomb friction that come nearest to all of each motor's, under another coupling."""
    from scipy.optimize import nnls

    dry = _without(robot, "viscous", "coulomb", *FOLDED)
    friction = np.linalg.solve(coupling.T, (inverse_dynamics(robot, *states) - inverse_dynamics(dry, *states)).T)
    drives = []
    for joint, speed, torque in zip(dry.joints, coupling @ states[1].T, friction, strict=True):
        viscous, coulomb = nnls(np.column_stack([speed, np.sign(speed)]), torque)[0].round(12)
        drives.append(replace(joint.drive, viscous=float(viscous), coulomb=float(coulomb)))
    return replace(_with_drives(dry, drives), coupling=coupling)
