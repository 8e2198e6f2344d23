"""The limits that a motion must keep, from the description and from the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.robot.robot import Robot

PerJoint = float | Sequence[float] | Mapping[str, float] | None  # for all joints, for each, or for some by name

QUANTITIES = ("position", "speed", "acceleration", "jerk", "torque")
UNITS = {"revolute": ("rad", "rad/s", "rad/s²", "rad/s³", "N·m"), "prismatic": ("m", "m/s", "m/s²", "m/s³", "N")}
OPTIONS = ("--lower and --upper", "--max-speed", "--max-acceleration", "--max-jerk", "--max-torque")

GENTLE_ACCELERATION = {"revolute": 5.0, "prismatic": 1.5}  # rad/s² and m/s²
TIME_TO_SPEED = 0.4  # s: the default acceleration reaches the speed limit no sooner
TIME_TO_ACCELERATION = 0.2  # s: the default jerk reaches the acceleration limit in this time
SMALLEST, LARGEST = 1e-6, 1e9
ROUNDING = 1e-14  # of a limit: what a value that lies on it may seem to exceed it by


@dataclass(frozen=True, eq=False)
class Envelope:
    """Each of `QUANTITIES` stays within `centre` ± `reach`·(1 − `margin`). Both are (5, joints), in SI units."""

    robot: Robot
    centre: Array
    reach: Array  # infinite for a torque without a limit
    margin: float
    notices: tuple[str, ...] = ()

    @property
    def allowed(self) -> Array:
        return self.reach * (1 - self.margin)

    def usage(self, values: Array) -> Array:
        """The signed share of each limit that `values`, (5, samples, joints), take up."""
        return (values - self.centre[:, None]) / self.reach[:, None]

    def unit(self, quantity: int, joint: int) -> str:
        return UNITS[self.robot.joints[joint].kind][quantity]

    def excess(self, quantity: int, joint: int, value: float) -> str:
        """Words for a value that is out of bounds."""
        centre, allowed, unit = self.centre[quantity, joint], self.allowed[quantity, joint], self.unit(quantity, joint)
        return (
            f"the {QUANTITIES[quantity]} of {self.robot.joint_names[joint]} is {value:.4g} {unit}, and its limit with "
            f"the {self.margin:.0%} margin is {centre - allowed:.4g} to {centre + allowed:.4g} {unit}"
        )

    def states(self, count: int) -> Array:
        """q, q̇ and q̈, (3, count, joints), spread evenly within the limits. They are the same at every call."""
        shares = np.random.default_rng(0).uniform(-1, 1, (3, count, self.robot.size))
        return self.centre[:3, None] + self.allowed[:3, None] * shares


def envelope_of(
    robot: Robot,
    *,
    lower: PerJoint = None,
    upper: PerJoint = None,
    speed: PerJoint = None,
    acceleration: PerJoint = None,
    jerk: PerJoint = None,
    torque: PerJoint = None,
    margin: float = 0.05,
) -> Envelope:
    """Where both the description and the user give a limit, the tighter one holds."""
    if not 0 <= margin <= 0.9:
        raise SysidError(f"--margin is a share of each limit, from 0 to 0.9, and not {margin:g}. For 5%, give 0.05.")
    notices: list[str] = []

    def tighter(field: str, given: Array, option: str, side: int = 1) -> Array:
        described = side * np.array([getattr(joint.limits, field) for joint in robot.joints])
        if (looser := side * given > described).any():
            notices.append(f"The description is stricter than {option} for {_names(robot, looser)}, and is kept.")
        return side * np.fmin(described, side * given)

    low = tighter("lower", per_joint(robot, lower, "--lower"), "--lower", -1)
    high = tighter("upper", per_joint(robot, upper, "--upper"), "--upper")
    speeds = tighter("speed", _positive(robot, speed, OPTIONS[1]), OPTIONS[1])
    torques = tighter("effort", _positive(robot, torque, OPTIONS[4]), OPTIONS[4])
    _check_complete(robot, low, high, speeds)

    accelerations, jerks = _positive(robot, acceleration, OPTIONS[2]), _positive(robot, jerk, OPTIONS[3])
    notices += [
        f"The {QUANTITIES[k]} limit is a gentle default for {_names(robot, np.isnan(given))}; set it with {OPTIONS[k]}."
        for k, given in ((2, accelerations), (3, jerks))
        if np.isnan(given).any()
    ]
    gentle = np.minimum([GENTLE_ACCELERATION[joint.kind] for joint in robot.joints], speeds / TIME_TO_SPEED)
    accelerations = np.where(np.isnan(accelerations), gentle, accelerations)
    jerks = np.where(np.isnan(jerks), accelerations / TIME_TO_ACCELERATION, jerks)
    if np.isinf(torques).any():
        unlimited = _names(robot, np.isinf(torques), "any joint")
        notices.append(f"No torque limit is known for {unlimited}; give one with {OPTIONS[4]}.")
    centre = np.vstack([(low + high) / 2, np.zeros((4, robot.size))])
    reach = np.array([(high - low) / 2, speeds, accelerations, jerks, torques])
    return Envelope(robot, centre, reach, margin, tuple(notices))


def per_joint(robot: Robot, given: PerJoint, option: str) -> Array:
    """(joints,), with NaN where nothing was given."""
    values, names = np.full(robot.size, np.nan), robot.joint_names
    if given is None:
        return values
    try:
        numbers = np.array(list(given.values()) if isinstance(given, Mapping) else given, float).ravel()
    except (TypeError, ValueError):
        raise SysidError(f"{option} takes numbers, and not {given!r}.") from None
    if not (np.abs(numbers) <= LARGEST).all():
        raise SysidError(f"{option} takes finite numbers in SI units, and not {given!r}.")
    if isinstance(given, Mapping):
        for name, number in zip(given, numbers, strict=True):
            if name not in names:
                raise unknown("joint", name, names, option)
            values[names.index(name)] = number
    elif len(numbers) in (1, robot.size):
        values[:] = numbers
    else:
        raise SysidError(f"{option} has {len(numbers)} values. Give one, or one for each of {', '.join(names)}.")
    return values


def _positive(robot: Robot, given: PerJoint, option: str) -> Array:
    values = per_joint(robot, given, option)
    if (values < SMALLEST).any():
        raise SysidError(f"{option} must be positive (at least {SMALLEST:g}), and not {np.nanmin(values):g}.")
    return values


def _check_complete(robot: Robot, low: Array, high: Array, speeds: Array) -> None:
    missing = [
        f"no {QUANTITIES[k]} limit for {_names(robot, absent, 'any joint')}: give {OPTIONS[k]}"
        for k, absent in enumerate((np.isinf(low) | np.isinf(high), np.isinf(speeds)))
        if absent.any()
    ]
    if missing:
        raise SysidError(
            f"{robot.name} has {'; and '.join(missing)}. Each takes one number in SI units for all the joints, one for "
            "each, or JOINT=VALUE. A joint that turns without end needs a range too: its cables may not."
        )
    for joint in np.flatnonzero(high - low < SMALLEST):
        raise SysidError(
            f"{robot.joint_names[joint]} has no room to move from {low[joint]:g} to {high[joint]:g}. Widen "
            f"{OPTIONS[0]}, or leave the joint out with --joints."
        )


def _names(robot: Robot, chosen: Array, every: str = "all the joints") -> str:
    return every if chosen.all() else ", ".join(np.array(robot.joint_names)[chosen])
