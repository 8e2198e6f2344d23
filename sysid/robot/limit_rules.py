"""Combining joint limits, carrying a mimic joint's over to its leader, and refusing those in the wrong unit."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from sysid.errors import SysidError
from sysid.robot.robot import Body, Kind, Limits, Robot

POSITIONS = ("lower", "upper", "soft_lower", "soft_upper")
MAGNITUDES = ("speed", "effort", "acceleration", "deceleration", "jerk", "k_position", "k_velocity")

# An end of travel between these sizes is in degrees or mm. Below, it is within two turns or a long rail. Above, it is
# a stand-in for no limit, such as 999 or 1e6.
WRONG_UNIT = {"revolute": (4 * math.pi + 0.1, 720.0), "prismatic": (50.0, 990.0)}


def tightest(several: Sequence[Limits]) -> Limits:
    """The limits that keep all of these."""
    values: dict[str, Any] = {}
    for key in (*POSITIONS, *MAGNITUDES):
        choose = max if key in ("lower", "soft_lower") else min
        values[key] = choose(getattr(limits, key) for limits in several)
    return Limits(**values, fault=next((limits.fault for limits in several if limits.fault), ""))


def travel_of(limits: Limits) -> tuple[float, float]:
    """The positions that are within both the hard and the soft limits."""
    return max(limits.lower, limits.soft_lower), min(limits.upper, limits.soft_upper)


def with_mimics(robot: Robot, name: str) -> Limits:
    """A joint's limits, tightened by those of the joints that mimic it."""
    index = robot.joint_names.index(name)
    mimics = [body for body in robot.bodies if body.coordinate == index and body.joint != name]
    return tightest([robot.joints[index].limits, *map(_on_leader, mimics)])


def _on_leader(mimic: Body) -> Limits:
    """What a mimic joint's limits of position and its rates demand of q, when it stands at multiplier·q + offset."""
    limits, ratio = mimic.limits, abs(mimic.multiplier)
    if ratio == 0:
        return Limits(fault=limits.fault)
    lower, upper = sorted((end - mimic.offset) / mimic.multiplier for end in travel_of(limits))
    return Limits(
        lower=lower,
        upper=upper,
        speed=limits.speed / ratio,
        acceleration=limits.acceleration / ratio,
        deceleration=limits.deceleration / ratio,
        jerk=limits.jerk / ratio,
        fault=limits.fault,
    )


def in_wrong_unit(kind: Kind, end: float) -> bool:
    """Whether an end of travel can only be in degrees, or in mm. A wrist of many turns ends at a quarter turn."""
    least, most = WRONG_UNIT[kind]
    if not least < abs(end) <= most:
        return False
    off_quarter_turn = abs(math.remainder(end, math.pi / 2))
    return kind == "prismatic" or end == round(end) or off_quarter_turn > 0.01


def check_unit(where: str, name: str, kind: Kind, ends: tuple[float, float], way_out: str = "") -> None:
    """Refuse a range that can only be in degrees, or in mm."""
    if any(in_wrong_unit(kind, end) for end in ends):
        wrong, right = ("degrees", "radians") if kind == "revolute" else ("millimetres", "metres")
        raise SysidError(
            f"{where}: the range of {name} is {ends[0]:g} to {ends[1]:g}, which can only be {wrong}. Give it and the "
            f"speed limit in {right}, in the description or in a model file's [limits]{way_out}."
        )


def check_units(robot: Robot, overridden: Collection[str] = (), way_out: str = "") -> None:
    """Refuse an arm whose joints, or those that mimic them, have a range in degrees or in mm."""
    driven = {joint.name: joint.limits for joint in robot.joints}
    for body in robot.bodies:
        leader = robot.joint_names[body.coordinate]
        if leader not in overridden:
            limits = driven.get(body.joint, body.limits)
            for ends in ((limits.lower, limits.upper), (limits.soft_lower, limits.soft_upper)):
                check_unit(robot.source.path or robot.name, body.joint, body.kind, ends, way_out)
