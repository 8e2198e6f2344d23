"""The position servo, which makes a motor's torque from a command.

    goal   follows the command of `delay` ago, at no more than `speed_limit`
    error  = goal + command_offset − position, less a dead band of ± `deadband`
    torque = kp · error − kd · speed, up to ± `torque_limit`

The gear loses `servo_friction` · |torque| more to dry friction. A limit of zero stands for none.

A servo gives torque and needs none, so it is no part of the inverse dynamics. Its values are parameters of a fit and
values of a `Drive` like any other, but they have a table of their own, `SERVO_TERMS`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from sysid.drives.term import TORQUE_UNITS, Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_POSITION_UNITS = ("rad", "m")
USUAL_ERROR = 0.05  # of a large move: how far from its goal a servo is while it gives its usual torque


class Bounding(Protocol):
    """What the servo's law uses beside arithmetic. On arrays, this is NumPy."""

    def clip(self, x: Value, low: Value, high: Value, /) -> Value: ...


def servo_torque(servo: Mapping[str, Value], goal: Value, position: Value, speed: Value, f: Bounding) -> Value:
    """`servo` has the values by name, with a large number for no limit. It runs on arrays and on symbols."""
    error = goal + servo["command_offset"] - position
    beyond_deadband = error - f.clip(error, -servo["deadband"], servo["deadband"])
    wanted = servo["kp"] * beyond_deadband - servo["kd"] * speed
    return f.clip(wanted, -servo["torque_limit"], servo["torque_limit"])


class ServoTerm(DriveTerm):
    """One value of the servo's law."""

    threshold = -math.inf
    is_limit: ClassVar[bool] = False  # zero stands for no limit

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [0]


class Gain(ServoTerm):
    name = "kp"
    title = "the servo's gain"
    coefficients = (Coefficient("kp", ("N·m/rad", "N/m")),)

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [duty.torque / (USUAL_ERROR * duty.travel)]


class Damping(ServoTerm):
    """Until the torque is logged or meets its limit, only its sum with viscous friction shows."""

    name = "kd"
    title = "the servo's damping"
    coefficients = (Coefficient("kd", ("N·m·s/rad", "N·s/m")),)
    _SECONDS = 0.05  # kd / kp

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._SECONDS * duty.torque / (USUAL_ERROR * duty.travel)]


class Delay(ServoTerm):
    name = "delay"
    title = "the command's delay"
    coefficients = (Coefficient("delay", ("s", "s")),)
    _SECONDS = 0.05  # a few periods of a serial bus

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._SECONDS]


class CommandOffset(ServoTerm):
    name = "command_offset"
    title = "the command's offset"
    coefficients = (Coefficient("command_offset", _POSITION_UNITS, signed=True),)
    threshold = -0.7  # it is common, and leaving it out where a log cannot judge would narrow the other intervals
    _SHARE = 0.02  # of a large move: about a degree

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._SHARE * duty.travel]


class DeadBand(ServoTerm):
    name = "deadband"
    title = "the servo's dead band"
    coefficients = (Coefficient("deadband", _POSITION_UNITS),)
    threshold = 2.0
    _SHARE = 0.005  # of a large move: three counts of a 12-bit encoder

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._SHARE * duty.travel]


class TorqueLimit(ServoTerm):
    name = "torque_limit"
    title = "the servo's torque limit"
    coefficients = (Coefficient("torque_limit", TORQUE_UNITS),)
    threshold = 4.0
    is_limit = True
    _TIMES = 10.0  # the usual torque

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._TIMES * duty.torque]


class SpeedLimit(ServoTerm):
    name = "speed_limit"
    title = "the servo's speed limit"
    coefficients = (Coefficient("speed_limit", ("rad/s", "m/s")),)
    threshold = 4.0
    is_limit = True
    _MOVES = 10.0  # large ones a second

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._MOVES * duty.travel]


class ServoFriction(ServoTerm):
    """With `load`, it is the directional model of Duclusaud, Passault, Padois and Ly, "Extended friction models for
    the physics simulation of servo actuators", ICRA 2025."""

    name = "servo_friction"
    title = "friction that grows with the servo's torque"
    coefficients = (Coefficient("servo_friction", ("1", "1")),)
    threshold = 2.0
    _LOSS = 0.2  # a hobby servo's gear

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [self._LOSS]


SERVO_TERMS: dict[str, ServoTerm] = {
    term.name: term
    for term in (Gain(), Damping(), Delay(), CommandOffset(), DeadBand(), TorqueLimit(), SpeedLimit(), ServoFriction())
}
