"""Forward kinematics, for many configurations at once."""

import numpy as np

from sysid.arrays import Array
from sysid.robot.robot import Robot
from sysid.robot.rotations import turn


def poses(robot: Robot, q: Array) -> tuple[Array, Array]:
    """Rotations (samples, bodies, 3, 3) and positions (samples, bodies, 3) in the base, from q (samples, joints)."""
    q = np.atleast_2d(q)
    rotations = np.empty((len(q), len(robot.bodies), 3, 3))
    positions = np.empty((len(q), len(robot.bodies), 3))
    for index, body in enumerate(robot.bodies):
        rotation, position = body.rotation, body.translation
        if body.parent >= 0:
            position = positions[:, body.parent] + rotations[:, body.parent] @ position
            rotation = rotations[:, body.parent] @ rotation
        travel = body.multiplier * q[:, body.coordinate] + body.offset
        if body.kind == "revolute":
            rotation = rotation @ turn(body.axis, travel)
        else:
            position = position + (rotation @ body.axis) * travel[:, None]
        rotations[:, index], positions[:, index] = rotation, position
    return rotations, positions
