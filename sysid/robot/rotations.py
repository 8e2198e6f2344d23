"""Rotation matrices, their other forms, and right angles that were written with too few digits."""

import math

import numpy as np

from sysid.arrays import Array
from sysid.notices import Notice

X, Y, Z = np.eye(3)


def turn(axis: Array, angle: Array | float) -> Array:
    """Rotations (..., 3, 3) about a unit axis (3,) by angles (...) in rad."""
    cross = np.cross(np.eye(3), axis)
    angle = np.asarray(angle, float)[..., None, None]
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)


def cleaned(values: Array) -> Array:
    """Entries within 1e-9 of 0 or ±1 made exact, so that the derivation sees which terms vanish."""
    nearest = np.round(values)
    values = np.where((np.abs(values - nearest) < 1e-9) & (nearest == 0), 0.0, values)
    alone = np.count_nonzero(values, axis=-1, keepdims=True) == 1  # a 1 beside a small entry is a true cosine
    return np.where(alone, nearest, values) + 0.0


def from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """Rz(yaw)·Ry(pitch)·Rx(roll), as in URDF."""
    return cleaned(turn(Z, yaw) @ turn(Y, pitch) @ turn(X, roll))


def to_rpy(rotation: Array) -> Array:
    """The inverse of `from_rpy`, accurate also where the pitch is ±π/2."""
    yaw = math.atan2(rotation[1, 0], rotation[0, 0]) if np.abs(rotation[:2, 0]).max() > 1e-12 else 0.0
    rest = turn(Z, -yaw) @ rotation
    return np.array([math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw]) + 0.0


def to_quaternion(rotation: Array) -> Array:
    """The unit quaternion q = (w, x, y, z) with w ≥ 0. That is MuJoCo's order; URDF and PyBullet put w last.

    The matrix 4·q·qᵀ is linear in the rotation's entries. Its largest row gives q accurately at every angle.
    """
    trace = np.trace(rotation)
    skew = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    outer = np.block([[1 + trace, skew], [skew[:, None], rotation + rotation.T + (1 - trace) * np.eye(3)]])
    row = outer[np.argmax(np.diag(outer))]
    return row / np.linalg.norm(row) * (1 if row[0] >= 0 else -1)


def from_quaternion(quaternion: Array) -> Array:
    """The rotation of (w, x, y, z), which may have any length but zero."""
    quaternion = quaternion / np.linalg.norm(quaternion)
    cross = np.cross(np.eye(3), quaternion[1:])
    return cleaned(np.eye(3) + 2 * quaternion[0] * cross + 2 * cross @ cross)


def exact_angle(angle: float) -> float:
    """The multiple of π/4 that `angle` is when rounded or cut to two or more decimals; else `angle` itself."""
    exact = round(angle / (math.pi / 4)) * math.pi / 4
    if exact == 0:
        return angle
    spellings = [cut(exact * 10**places) / 10**places for places in range(2, 7) for cut in (round, math.trunc)]
    return exact if angle in spellings or abs(angle - exact) < 1e-6 else angle


def rounding_notice(angles: list[float]) -> list[str]:
    """What `exact_angle` does to these angles, where that is enough to matter."""
    changed = sorted({abs(angle) for angle in angles if abs(exact_angle(angle) - angle) > 1e-6})
    written = ", ".join(f"{angle:.7g} as {math.degrees(exact_angle(angle)):.0f}°" for angle in changed[:6])
    return [Notice("rounded-angles", f"Rounded angles are read as exact: {written}.")] if changed else []
