"""Torque sensors that measure nothing: they are stuck, drop out, or give only noise or uninitialised memory."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import derive
from sysid.robot.robot import Robot

TINY = 1e-30  # no sensor reads less than this; memory that was never written does, taken as a float

_MOVING = 0.2  # of a joint's high speed: below it, a steady torque may be friction that holds the joint
_STUCK = 0.7  # of the moving samples with one value: a coarse sensor's commonest value has fewer
_STUCK_AT_LIMIT = 0.9  # and if that is the level at which the torque is clipped, since the rest is then of use
_DROPPED = 0.1  # of the moving samples with one value that stands alone
_ALONE = 20  # such a value is this many times as common as the next, among more than this many values
_LEAP = 0.3  # of the torque's spread: a clipped torque comes nearer to its level than this, and a dropout does not
_FAINT = 0.25  # of the expected variation: white noise below this is not a loud sensor's
_STATES_EVERY = 5  # of the samples: the expected variation need not be exact


class Readings(NamedTuple):
    """Samples from all over a log. Arrays are (samples, joints)."""

    states: Array  # (3, samples, joints): q, q̇ and q̈
    raw: Array  # the torque as it was logged
    filtered: Array
    steps: Array  # of the filtered torque, to the sample that follows in the log


class Plateau(NamedTuple):
    """A torque's commonest value while its joint moves."""

    value: float
    share: float  # of the moving samples
    alone: bool  # it is far more common than any other
    apart: bool  # no other value comes near it


def plateau_of(torque: Array, speed: Array, high_speed: float) -> Plateau:
    """Of one joint's samples, or runs of them. `speed` has no sign, and `high_speed` is seldom exceeded."""
    moving = torque[speed >= _MOVING * high_speed].ravel()
    values, counts = np.unique(moving, return_counts=True)
    value = float(values[counts.argmax()])
    alone = len(values) > _ALONE and counts.max() > _ALONE * np.sort(counts)[-2]
    apart = alone and np.quantile(np.abs(moving[moving != value] - value), 0.01) > _LEAP * np.std(moving)
    return Plateau(value, counts.max() / len(moving), bool(alone), bool(apart))


def dead_sensors(robot: Robot, readings: Readings, moved: Array, clipped: Array) -> dict[int, str]:
    """By joint, the symptom of each dead torque, in words. Only the joints that `moved` can be judged.

    `clipped`, (joints, 2), has the levels at which each torque is held.
    """
    driven = driven_samples(readings.raw[:, moved])
    torques, speeds = readings.raw[driven], np.abs(readings.states[1, driven])
    noise_symptoms = _only_noise(robot, readings, moved)
    symptoms = {}
    for joint in np.flatnonzero(moved).tolist():
        if symptom := _stuck(torques[:, joint], speeds[:, joint], clipped[joint]) or noise_symptoms.get(joint):
            symptoms[joint] = symptom
    return symptoms


def driven_samples(raw: Array) -> Array:
    """All but those of a free swing, in which every torque is truly zero, as (samples,) of bool."""
    driven = np.count_nonzero(raw, axis=1) > 0
    return driven if driven.mean() > 1 - _STUCK else np.ones(len(raw), bool)


def denormal_words(size: float) -> str:
    return f"it never exceeds {size:.2g}, a denormal or tiny number such as uninitialised memory holds"


def _stuck(torque: Array, speed: Array, clipped: Array) -> str:
    """The symptom, if the torque keeps one value for most of the motion, or drops out to one for a part of it."""
    size = np.abs(torque).max()
    if 0 < size < TINY:
        return denormal_words(size)
    plateau = plateau_of(torque, speed, float(np.quantile(speed, 0.95)))
    if plateau.value in clipped:
        stuck, drops_out = plateau.share > _STUCK_AT_LIMIT, plateau.apart
    else:
        stuck, drops_out = plateau.share > _STUCK, plateau.alone
    if stuck or (drops_out and plateau.share > _DROPPED):
        return f"it reads exactly {plateau.value:z.4g} in {plateau.share:.0%} of the samples in which the joint moves"
    return ""


def _only_noise(robot: Robot, readings: Readings, moved: Array) -> dict[int, str]:
    """The symptoms of torques that are white noise, far below what the description and the other joints suggest."""
    spread = np.std(readings.filtered, axis=0)
    white = moved & (np.std(readings.steps, axis=0) > spread)
    if not white.any():
        return {}
    dynamics = derive(robot)
    expected = np.std(dynamics.regressor(*readings.states[:, ::_STATES_EVERY]) @ dynamics.nominal, axis=0)
    if expected[~white].any():
        expected *= np.linalg.norm(spread[~white]) / np.linalg.norm(expected[~white])
    return {
        j: f"it is only noise, of {spread[j]:.2g}, where the motion should make it vary by about {expected[j]:.2g}"
        for j in np.flatnonzero(white & (spread < _FAINT * expected)).tolist()
    }
