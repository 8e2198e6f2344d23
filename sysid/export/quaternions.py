"""Unit quaternions in MuJoCo's order, (w, x, y, z)."""

import numpy as np

from sysid.arrays import Array
from sysid.robot.rotations import cleaned


def to_quaternion(rotation: Array) -> Array:
    """The largest row of the matrix 4·q·qᵀ, which is linear in the rotation's entries, made unit length."""
    trace, skew = np.trace(rotation), (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    outer = np.block([[1 + trace, skew], [skew[:, None], rotation + rotation.T + (1 - trace) * np.eye(3)]])
    row = outer[np.argmax(np.diag(outer))]
    return row / np.linalg.norm(row) * (1 if row[0] >= 0 else -1)


def from_quaternion(quaternion: Array) -> Array:
    quaternion = quaternion / np.linalg.norm(quaternion)
    cross = np.cross(np.eye(3), quaternion[1:])
    return cleaned(np.eye(3) + 2 * quaternion[0] * cross + 2 * cross @ cross)
