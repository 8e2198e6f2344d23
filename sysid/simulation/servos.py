"""The position servos of the simulated arm.

Their laws are written apart from `sysid.drives.servo` on purpose: the plant is the estimator's independent test. A
`Firmware` adds what real servos do and the estimator's do not. Vectors are (motors,), in SI units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.motion import Motion
from sysid.robot.robot import Robot
from sysid.simulation.plant import LEAST_RATE, Plant
from sysid.simulation.push import Push
from sysid.toml import Table
from sysid.wording import listed

_SETTLING = 0.3  # s for which the first command has been held before a run
_WIDEST_PHASE = 0.3  # rad of the stiffest servo's oscillation in a step, at which its period is off by 0.4%
_MOST_STEPS = 5_000_000
_UNLIMITED = 1e12  # rad/s or m/s


@dataclass(frozen=True)
class Firmware:
    """What all the servos of an arm do beyond their drive values. Zero turns each off."""

    rate: float = 0.0  # Hz at which the position is read, and then held
    step: float = 0.0  # rad or m: the goal and the position are rounded to this
    smoothing: float = 0.0  # s, the time constant of a filter on the goal
    integral_time: float = 0.0  # s in which a steady error doubles the torque
    reports_torque: bool = False  # whether the log has the servos' torque too


def read_firmware(table: Table, start: Firmware) -> Firmware:
    """`start` with the values that the table gives."""
    table.only(vars(start))
    return Firmware(
        rate=table.number("rate", start.rate, low=0),
        step=table.number("step", start.step, low=0),
        smoothing=table.number("smoothing", start.smoothing, low=0),
        integral_time=table.number("integral_time", start.integral_time, low=0),
        reports_torque=table.flag("reports_torque", start.reports_torque),
    )


def has_gains(robot: Robot) -> bool:
    """Whether it is an arm of servos."""
    return any(joint.drive.kp for joint in robot.joints)


class Pull(NamedTuple):
    """What the servos do during one step: `torque` − `damping`·speed, against further dry `friction`."""

    torque: Array
    damping: Array
    friction: Array


class Servos:
    """They hold the goal `start`, and then take one step of `period` seconds with each `pull`."""

    def __init__(self, robot: Robot, firmware: Firmware, period: float, start: Array) -> None:
        def values(name: str) -> Array:
            return np.array([0.0 if joint.passive else getattr(joint.drive, name) for joint in robot.joints])

        self._kp, self._kd, self._loss = values("kp"), values("kd"), values("servo_friction")
        self._offset, self._deadband = values("command_offset"), values("deadband")
        self._most_torque = np.where(values("torque_limit") > 0, values("torque_limit"), np.inf)
        self._firmware, self._period = firmware, period
        self._blend = 1 - math.exp(-period / firmware.smoothing) if firmware.smoothing else 1.0
        self._goal = self._reading = start
        self._integral, self._since_reading = np.zeros(robot.size), math.inf

    def pull(self, goal: Array, position: Array, speed: Array) -> Pull:
        """`goal` has the delay and the speed limit in it already."""
        firmware = self._firmware
        self._goal = self._goal + self._blend * (goal - self._goal)
        self._since_reading += self._period
        if not firmware.rate or self._since_reading * firmware.rate > 1 - 1e-9:
            self._reading, self._since_reading = position, 0.0
        error = self._counted(self._goal + self._offset) - self._counted(self._reading)
        spring = self._kp * np.sign(error) * np.maximum(np.abs(error) - self._deadband, 0.0)
        wanted = spring + self._integral - self._kd * speed
        free = np.abs(wanted) < self._most_torque
        if firmware.integral_time:
            self._integral = self._integral + free * spring * self._period / firmware.integral_time
        given = np.where(free, wanted, np.copysign(self._most_torque, wanted))
        damping = free * self._kd
        return Pull(given + damping * speed, damping, self._loss * np.abs(given))

    def _counted(self, position: Array) -> Array:
        step = self._firmware.step
        return np.rint(position / step) * step if step else position


def follow_commands(
    robot: Robot, firmware: Firmware, t: Array, command: Array, pushes: Sequence[Push] = ()
) -> tuple[Motion, Array]:
    """The true states and the servos' torque at every step, from time 0 to just past the last of `t`.

    Each command, (samples, joints), is held from its time to the next.
    """
    if idle := [joint.name for joint in robot.joints if not (joint.drive.kp or joint.passive)]:
        raise SysidError(f"{robot.name}: other joints are servos, so give {listed(idle, 6)} a kp under [drives] too.")
    rate = _step_rate(robot, command[0])
    lead, count = round(_SETTLING * rate), math.ceil(t[-1] * rate) + 2
    if count * robot.size > _MOST_STEPS:
        raise SysidError(
            f"{robot.name}: these servos need {rate:.0f} steps a second, so a run can last "
            f"{_MOST_STEPS / robot.size / rate:.3g} s. Shorten it, or check kp against the inertias."
        )
    times, coupling = np.arange(-lead, count) / rate, robot.coupling
    goals = _goals(robot, t, command, times) @ coupling.T
    outside = np.zeros(goals.shape)
    for push in pushes:
        outside[:, push.joint] += push.at(times)
    servos = Servos(robot, firmware, 1 / rate, goals[0])
    q, speed = np.empty((2, len(times) + 1, robot.size))
    spring, damping = np.empty((2, *goals.shape))
    with Plant(robot, rate=rate) as plant:
        plant.reset(command[0], np.zeros(robot.size))
        for k, asked in enumerate(goals):
            if k % 100 == 0:
                progress.report("Simulating", k / len(times))
            q[k], speed[k] = plant.state()
            spring[k], damping[k], friction = servos.pull(asked, coupling.dot(q[k]), coupling.dot(speed[k]))
            plant.step(spring[k].dot(coupling) + outside[k], damping=damping[k], friction=friction)
        speed[-1] = plant.state()[1]
    progress.report("Simulating", 1)
    qd, qdd = (speed[1:] + speed[:-1]) / 2, np.diff(speed, axis=0) * rate
    torque = (spring - damping * (qd @ coupling.T)) @ coupling
    return Motion(times[lead:], q[lead:-1], qd[lead:], qdd[lead:]), torque[lead:]


def _step_rate(robot: Robot, pose: Array) -> float:
    with Plant(robot, rate=LEAST_RATE) as plant:
        plant.reset(pose, np.zeros(robot.size))
        inertia = plant.inertia()
    stiffness = robot.coupling.T * [joint.drive.kp for joint in robot.joints] @ robot.coupling
    fastest = math.sqrt(np.linalg.eigvals(np.linalg.solve(inertia, stiffness)).real.max())
    return LEAST_RATE * math.ceil(fastest / _WIDEST_PHASE / LEAST_RATE)


def _goals(robot: Robot, t: Array, command: Array, times: Array) -> Array:
    """The mean of each joint's goal over each step, so that a delay need not be a whole number of steps."""
    period = times[1] - times[0]
    edges = np.append(times, times[-1] + period) - period / 2
    pairs = zip((joint.drive for joint in robot.joints), command.T, strict=True)
    areas = [_area(t, levels, drive.speed_limit or _UNLIMITED, edges - drive.delay) for drive, levels in pairs]
    return np.diff(areas).T / period


def _area(t: Array, levels: Array, speed: float, ends: Array) -> Array:
    """The integral from t[0] to each of `ends` of a goal that makes for the latest of the `levels` at this speed."""
    spans, gaps = np.diff(t), np.zeros(len(t))  # a gap is from the goal to a level, as that arrives
    for k, (span, change) in enumerate(zip(spans.tolist(), np.diff(levels).tolist(), strict=True)):
        gaps[k + 1] = math.copysign(max(abs(gaps[k]) - speed * span, 0.0), gaps[k]) + change

    def since(k: Array, seconds: Array) -> Array:
        closing = np.clip(seconds, 0, np.abs(gaps[k]) / speed)
        return levels[k] * seconds - np.sign(gaps[k]) * (np.abs(gaps[k]) - speed * closing / 2) * closing

    before = np.append(0.0, np.cumsum(since(np.arange(len(spans)), spans)))
    latest = np.maximum(np.searchsorted(t, ends) - 1, 0)
    return before[latest] + since(latest, ends - t[latest])
