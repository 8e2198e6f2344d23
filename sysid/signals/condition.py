"""Which of a log's joints moved, and which of their torques are dead."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.logs.locked import LEAST_TRAVEL
from sysid.robot.robot import Robot
from sysid.signals.dead import Readings, dead_sensors
from sysid.signals.prepare import Signals

_SAMPLES = 3000  # that are looked at, so that the work does not grow with the log
_NOISE_RANGE = 10  # standard deviations: more than an encoder's noise spans


class JointCondition(NamedTuple):
    """Arrays are (joints,)."""

    readings: Readings  # the samples that were looked at
    travel: Array  # rad or m
    encoder_noise: Array  # its standard deviation, in rad or m
    moved: Array  # of bool
    dead: dict[int, str]  # by joint, the symptom in words


def least_travel(robot: Robot) -> Array:
    """For each joint, in rad or m: less than this is what a joint that is held still may do."""
    return np.array([LEAST_TRAVEL[joint.kind] for joint in robot.joints])


def condition_of(robot: Robot, signals: Signals) -> JointCondition:
    readings = _readings(signals)
    travel = np.ptp(readings.states[0], axis=0)
    noise = np.sqrt(signals.bandwidth.floor * signals.rate / 2)
    moved = travel > np.maximum(least_travel(robot), _NOISE_RANGE * noise)
    return JointCondition(readings, travel, noise, moved, dead_sensors(robot, readings, moved, signals.clipped))


def _readings(signals: Signals) -> Readings:
    every = 1 + sum(len(segment.t) for segment in signals.segments) // _SAMPLES

    def some(field: str) -> Array:
        return np.concatenate([getattr(segment, field)[::every] for segment in signals.segments])

    steps = np.concatenate([segment.tau[1::every] - segment.tau[:-1:every] for segment in signals.segments])
    return Readings(np.array([some("q"), some("qd"), some("qdd")]), some("raw"), some("tau"), steps)
