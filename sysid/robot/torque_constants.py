"""A robot's torque constants, apart from the rest of its transmission."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.robot.robot import Robot, Transmission


def stated_constants(robot: Robot) -> Array:
    """(joints,): NaN where there is none."""
    return np.array([joint.torque_constant or np.nan for joint in robot.joints])


def unit_transmission(robot: Robot) -> Array:
    """From the logged effort to the joints' torque, (joints, joints), if every constant were 1."""
    if robot.transmission is None:
        return np.eye(robot.size)
    return robot.transmission.torque / np.nan_to_num(stated_constants(robot), nan=1.0)


def with_torque_constants(robot: Robot, constants: Array, of_torque: Sequence[bool]) -> Robot:
    """With these in place of any that it has.

    Where a constant is `of_torque`, it was found for a column that is named as a torque. `Joint.torque_constant` spares
    such columns, so there it is a factor of the transmission alone, as a gear is.
    """
    transmission = robot.transmission or Transmission(np.eye(robot.size), np.zeros(robot.size), np.eye(robot.size))
    joints = tuple(
        replace(joint, torque_constant=None if is_gain else float(constant))
        for joint, constant, is_gain in zip(robot.joints, constants, of_torque, strict=True)
    )
    torque = unit_transmission(robot) * constants + 0.0
    return replace(robot, joints=joints, transmission=replace(transmission, torque=torque))
