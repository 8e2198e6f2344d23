"""The limits that a motion must keep, from the description and from the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.notices import Notice
from sysid.robot.limit_rules import check_units, in_wrong_unit, travel_of, with_mimics
from sysid.robot.robot import Robot

PerJoint = float | Sequence[float] | Mapping[str, float] | None  # for all joints, for each, or for some by name

QUANTITIES = ("position", "speed", "acceleration", "jerk", "torque")
UNITS = {"revolute": ("rad", "rad/s", "rad/s²", "rad/s³", "N·m"), "prismatic": ("m", "m/s", "m/s²", "m/s³", "N")}
OPTIONS = ("--lower and --upper", "--max-speed", "--max-acceleration", "--max-jerk", "--max-torque")

GENTLE = "default-limit"  # the kind of the notice that says so
GENTLE_ACCELERATION = {"revolute": 5.0, "prismatic": 1.5}  # rad/s² and m/s²
TIME_TO_SPEED = 0.4  # s: the default acceleration reaches the speed limit no sooner
TIME_TO_ACCELERATION = 0.2  # s: the default jerk reaches the acceleration limit in this time
CREDIBLE = 20.0  # times the gentle default: a described acceleration or jerk above this stands for no limit
FASTEST = 25.0  # rad/s: few arms have a faster joint, though direct drives reach twice this
DEGREE_SPEEDS = (60.0, 990.0)  # a speed limit in here is in degrees a second; from 999 on it stands for none
NO_SPEED_LIMIT = 100.0  # and so, often, does this one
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
    """Where both the description and the user give a limit, the tighter one holds.

    The description's are a joint's own, hard and soft, and those of the joints that mimic it.
    """
    check_margin(margin)
    stated = [with_mimics(robot, name) for name in robot.joint_names]
    for limits in stated:
        if limits.fault:
            raise SysidError(f"A motion must keep every limit, and one cannot be read. {limits.fault}")
    notices: list[str] = []

    def tighter(described: Sequence[float], given: Array, option: str, side: int = 1) -> Array:
        bounds = side * np.array(described)
        if (looser := side * given > bounds).any():
            notices.append(
                Notice(
                    "stricter-limit",
                    f"The description is stricter than {option} for {_names(robot, looser)}, and is kept.",
                )
            )
        return side * np.fmin(bounds, side * given)

    given_low, given_high = per_joint(robot, lower, "--lower"), per_joint(robot, upper, "--upper")
    given_speeds = _positive(robot, speed, OPTIONS[1])
    given_accelerations, given_jerks = _positive(robot, acceleration, OPTIONS[2]), _positive(robot, jerk, OPTIONS[3])
    lowest, highest = zip(*map(travel_of, stated), strict=True)
    low, high = tighter(lowest, given_low, "--lower", -1), tighter(highest, given_high, "--upper")
    speeds = tighter([limits.speed for limits in stated], given_speeds, OPTIONS[1])
    torques = tighter([limits.effort for limits in stated], _positive(robot, torque, OPTIONS[4]), OPTIONS[4])
    # A joint whose range is in degrees has its other limits in degrees too, so the user must replace them all.
    overridden = ~np.isnan(given_low + given_high + given_speeds)
    overridden &= ~np.isnan(given_accelerations) | np.isinf([min(x.acceleration, x.deceleration) for x in stated])
    overridden &= ~np.isnan(given_jerks) | np.isinf([limits.jerk for limits in stated])
    _check_ranges(robot, given_low, given_high, overridden)
    _check_given_speeds(robot, given_speeds)
    _check_complete(robot, low, high, speeds)
    notices += _doubted_speeds(robot, speeds, overridden=~np.isnan(given_speeds))

    # The smaller of acceleration and deceleration holds for both, since a motion turns from one to the other smoothly.
    accelerations = tighter([min(x.acceleration, x.deceleration) for x in stated], given_accelerations, OPTIONS[2])
    jerks = tighter([limits.jerk for limits in stated], given_jerks, OPTIONS[3])

    def or_gentle(quantity: int, limits: Array, given: Array, gentle: Array) -> Array:
        """The user's limit replaces the gentle default, and so does a joint's own if it is credible."""
        own = np.array([getattr(joint.limits, QUANTITIES[quantity]) for joint in robot.joints])
        defaulted = np.isnan(given) & (own > CREDIBLE * gentle) & (gentle < limits)
        if defaulted.any():
            names, option = _names(robot, defaulted), OPTIONS[quantity]
            words = f"The {QUANTITIES[quantity]} limit is a gentle default for {names}; set it with {option}."
            notices.append(Notice(GENTLE, words))
        return np.where(defaulted, gentle, limits)

    gentle = np.minimum([GENTLE_ACCELERATION[joint.kind] for joint in robot.joints], speeds / TIME_TO_SPEED)
    accelerations = or_gentle(2, accelerations, given_accelerations, gentle)
    jerks = or_gentle(3, jerks, given_jerks, accelerations / TIME_TO_ACCELERATION)
    if np.isinf(torques).any():
        unlimited = _names(robot, np.isinf(torques), "any joint")
        notices.append(
            Notice("no-torque-limit", f"No torque limit is known for {unlimited}; give one with {OPTIONS[4]}.")
        )
    centre = np.vstack([(low + high) / 2, np.zeros((4, robot.size))])
    reach = np.array([(high - low) / 2, speeds, accelerations, jerks, torques])
    return Envelope(robot, centre, reach, margin, tuple(notices))


def check_margin(margin: float) -> None:
    if not 0 <= margin <= 0.9:
        raise SysidError(f"--margin is a share of each limit, from 0 to 0.9, and not {margin:g}. For 5%, give 0.05.")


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


def _check_given_speeds(robot: Robot, speeds: Array) -> None:
    for joint, speed in zip(robot.joints, speeds.tolist(), strict=True):
        if _is_in_degrees(joint.kind, speed) and speed > joint.limits.speed:
            raise SysidError(
                f"{OPTIONS[1]} gives {joint.name} {speed:g}, which can only be degrees a second. Give it in rad/s."
            )


def _is_in_degrees(kind: str, speed: float) -> bool:
    return kind == "revolute" and DEGREE_SPEEDS[0] <= speed <= DEGREE_SPEEDS[1] and speed != NO_SPEED_LIMIT


def _check_ranges(robot: Robot, given_low: Array, given_high: Array, overridden: Array) -> None:
    """Refuse a range in degrees: the description's, unless the user has `overridden` that joint's, or the user's.

    The user's counts even where the description is stricter, since the motion would be far wider than was meant.
    """
    names = [name for name, replaced in zip(robot.joint_names, overridden, strict=True) if replaced]
    check_units(robot, names, ", or replace each limit with --lower, --upper, --max-speed and the like")
    for joint, *ends in zip(robot.joints, given_low.tolist(), given_high.tolist(), strict=True):
        if wrong := [f"{end:g}" for end in ends if in_wrong_unit(joint.kind, end)]:
            raise SysidError(
                f"{OPTIONS[0]} give {joint.name} a range that ends at {' and '.join(wrong)}, which can only be degrees "
                f"or millimetres. Give it in {joint.position_unit}."
            )


def _doubted_speeds(robot: Robot, speeds: Array, overridden: Array) -> list[str]:
    """Refuse a described speed limit that can only be in degrees a second, and tell of one that may be."""
    driven = {joint.name: joint.limits for joint in robot.joints}
    for body in robot.bodies:
        speed = driven.get(body.joint, body.limits).speed
        if _is_in_degrees(body.kind, speed) and not overridden[body.coordinate]:
            raise SysidError(
                f"{robot.name}: the speed limit of {body.joint} is {speed:g}, which can only be degrees a second. "
                f"Give it in rad/s, in the description or with {OPTIONS[1]}."
            )
    turning = np.array([joint.kind == "revolute" for joint in robot.joints])
    doubted = turning & (speeds > FASTEST) & ~overridden
    if not doubted.any():
        return []
    return [
        Notice(
            "doubtful-speed",
            f"The speed limit of {_names(robot, doubted)} is over {FASTEST:g} rad/s, so it may be in degrees or stand "
            f"for none. Give the real one with {OPTIONS[1]}.",
        )
    ]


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
