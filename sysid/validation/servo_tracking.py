"""A fit's inverse model on the true servos in PyBullet, beside sending the reference and the truth's own inverse."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sysid.arrays import Array
from sysid.control import python
from sysid.control.inverse_servo import InverseServo
from sysid.identification.fit import Fit
from sysid.logs.motion import Motion
from sysid.robot.robot import Robot
from sysid.simulation.reference import random_motion, resampled
from sysid.simulation.servos import follow_commands
from sysid.simulation.truth import Truth
from sysid.validation.closed_loop import FRESH, ControllerRun

_FASTEST = 2.0  # large moves a second, which is brisk for a hobby servo
_SPEED_SHARE = 0.6  # of a servo's speed limit: no command makes it follow a reference beyond that limit
_FINE_RATE = 200.0  # Hz, at which the error is taken, so that what happens between two commands counts


@dataclass(frozen=True, eq=False)
class ServoTracking:
    time: Array  # (samples,), s
    trials: Mapping[str, ControllerRun]  # "reference", "identified" and "true"
    rate: float  # Hz, of the commands

    @property
    def ratio(self) -> float:
        """The identified inverse model's error over the true one's."""
        return self.trials["identified"].overall / self.trials["true"].overall

    @property
    def improvement(self) -> float:
        """How many times better the identified inverse model tracks than sending the reference."""
        return self.trials["reference"].overall / self.trials["identified"].overall


def track_servos(fit: Fit, truth: Truth, *, seconds: float = 5.0) -> ServoTracking:
    """Follow a new random motion, with commands at the rate of the truth's log. The inverses are generated Python."""
    reference = random_motion(_within_servos(truth.robot), seconds, _FINE_RATE, truth.seed + FRESH)
    ticks = resampled(reference, np.arange(int(seconds * truth.rate) + 1) / truth.rate)
    commands = {"reference": ticks.q}
    commands |= {
        name: _inverted(arm, truth.rate, ticks) for name, arm in (("identified", fit.arm), ("true", truth.robot))
    }
    trials = {}
    for name, command in commands.items():
        states, torque = follow_commands(truth.robot, truth.firmware, ticks.t, command)
        nearest = np.searchsorted(states.t, reference.t).clip(max=len(states.t) - 1)
        trials[name] = ControllerRun(resampled(states, reference.t).q - reference.q, torque[nearest])
    return ServoTracking(reference.t, trials, truth.rate)


def _within_servos(robot: Robot) -> Robot:
    joints = []
    for joint in robot.joints:
        of_servo = _SPEED_SHARE * (joint.drive.speed_limit or np.inf)
        speed = min(joint.limits.speed, _FASTEST * joint.large_move, of_servo)
        joints.append(replace(joint, limits=replace(joint.limits, speed=speed)))
    return replace(robot, joints=tuple(joints))


def _inverted(arm: Robot, rate: float, ticks: Motion) -> Array:
    command = python.module(InverseServo(arm, rate))["command"]
    return np.array([command(*state) for state in zip(ticks.q, ticks.qd, ticks.qdd, strict=True)])
