"""All that the regressor depends on: the arm's shape, in joint frames.

A joint frame is the body's frame, turned by the least rotation that lays its z axis along the joint's.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot

Triple = tuple[float, ...]


class Frame(NamedTuple):
    """A `Body` without its mass, with the pose of its joint frame in its parent's."""

    parent: int
    slides: bool
    rotation: tuple[Triple, ...]
    translation: Triple
    coordinate: int
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Geometry:
    """With `planar`, the lengths are unknowns, and each translation but the first is for a unit length."""

    frames: tuple[Frame, ...]
    joints: int
    gravity: Triple
    planar: bool


def joint_frame(axis: Array) -> Array:
    """The orientation (3, 3) of the joint frame in the body's."""
    if axis[2] < -0.5:
        return joint_frame(-axis) * [1, -1, -1]
    x, y, z = axis
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def to_joint_frame(axis: Array) -> Array:
    """The matrix (10, 10) that takes a body's standard parameters into its joint frame."""
    turn = joint_frame(axis).T
    return np.column_stack([Inertial(unit).moved(turn, np.zeros(3)).vector for unit in np.eye(10)])


def geometry_of(robot: Robot) -> Geometry:
    planar = robot.lengths is not None
    turns = [*(joint_frame(body.axis) for body in robot.bodies), np.eye(3)]  # the base is at −1
    frames = []
    for i, body in enumerate(robot.bodies):
        back = turns[body.parent].T
        translation = np.array([float(i > 0), 0, 0]) if planar else back @ body.translation
        rotation = tuple(map(_tidy, back @ body.rotation @ turns[i]))
        link = (body.coordinate, float(body.multiplier), float(body.offset))
        frames.append(Frame(body.parent, body.kind == "prismatic", rotation, _tidy(translation), *link))
    return Geometry(tuple(frames), robot.size, _tidy(robot.gravity), planar)


def _tidy(values: Array) -> Triple:
    """Without the rounding errors that would turn a zero or a one into an operation."""
    nearest = np.round(values)
    return tuple((np.where(np.abs(values - nearest) < 1e-10, nearest, values) + 0.0).tolist())
