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


def point_jacobian(robot: Robot, q: Array, body: int, point: Array) -> Array:
    """(samples, 3, joints): the velocity in the base, for each joint's unit speed, of a `point` in a body's frame."""
    rotations, positions = poses(robot, q)
    place = positions[:, body] + rotations[:, body] @ point
    jacobian = np.zeros((len(place), 3, robot.size))
    while body >= 0:
        own = robot.bodies[body]
        axis = rotations[:, body] @ own.axis
        velocity = np.cross(axis, place - positions[:, body]) if own.kind == "revolute" else axis
        jacobian[:, :, own.coordinate] += own.multiplier * velocity
        body = own.parent
    return jacobian
