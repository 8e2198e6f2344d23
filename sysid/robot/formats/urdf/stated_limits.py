"""The limits that a URDF states for a joint: in <limit>, in <safety_controller> and in <ros2_control>."""

import math
from dataclasses import replace

from sysid.errors import SysidError
from sysid.robot.limit_rules import tightest
from sysid.robot.robot import Limits
from sysid.robot.xml import Element, number, place

UNLIMITED = 1e9  # URDF demands a number for every limit; from this size on we read it as none
DRAKE_ACCELERATION = "{http://drake.mit.edu}acceleration"
# A command interface of ros2_control, and the limit that its "min" and "max" set.
INTERFACES = {"velocity": "speed", "acceleration": "acceleration", "effort": "effort"}


def read_limits(joint: Element, interfaces: list[Element], where: str) -> Limits:
    """Limits of zero, which exporters write when they know none, are read as none.

    What only a motion needs does not stop the reading if it is faulty. It sets `Limits.fault`.
    """
    limit = joint.find("limit")
    lower, upper = _range(limit, "lower", "upper", 0.0, where)
    if joint.get("type", "").strip() == "continuous":
        lower, upper = -math.inf, math.inf
    limits = Limits(lower, upper, _magnitude(limit, "velocity", where), _magnitude(limit, "effort", where))
    try:
        further = [_rates(limit, where), _safety(joint, where), *(_commanded(e) for e in interfaces)]
    except SysidError as error:
        return replace(limits, fault=str(error))
    combined = tightest([limits, *further])
    if combined.soft_lower >= combined.soft_upper:
        return replace(limits, fault=f"{place(joint, where)}: this joint's ranges do not overlap. Mend one of them.")
    return combined


def control_interfaces(xml: Element) -> dict[str, list[Element]]:
    """The <command_interface> elements of each joint, by its name."""
    found: dict[str, list[Element]] = {}
    for interface in xml.xpath("ros2_control/joint/command_interface"):
        found.setdefault(interface.getparent().get("name", "").strip(), []).append(interface)
    return found


def _rates(limit: Element | None, where: str) -> Limits:
    """Those of URDF 1.2, and Drake's spelling of the first."""
    acceleration = min(_magnitude(limit, name, where) for name in ("acceleration", DRAKE_ACCELERATION))
    deceleration, jerk = _magnitude(limit, "deceleration", where), _magnitude(limit, "jerk", where)
    return Limits(acceleration=acceleration, deceleration=deceleration, jerk=jerk)


def _safety(joint: Element, where: str) -> Limits:
    """A soft limit that is left out is zero, as urdfdom has it, but from URDF 1.2 on it is none."""
    safety = joint.find("safety_controller")
    missing = math.inf if version_of(joint.getparent()) >= (1, 2) else 0.0
    lower, upper = _range(safety, "soft_lower_limit", "soft_upper_limit", missing, where)
    k_position, k_velocity = _magnitude(safety, "k_position", where), _magnitude(safety, "k_velocity", where)
    return Limits(soft_lower=lower, soft_upper=upper, k_position=k_position, k_velocity=k_velocity)


def version_of(robot: Element) -> tuple[int, int]:
    """Of the URDF format. One that cannot be read is 1.0, as is one that is left out."""
    major, _, minor = robot.get("version", "").strip()[:9].partition(".")
    return (int(major), int(minor)) if major.isdecimal() and minor.isdecimal() else (1, 0)


def _commanded(interface: Element) -> Limits:
    """A position's bounds count as soft limits. Of any other's two bounds, the smaller holds in both directions."""
    bounds = {"min": -math.inf, "max": math.inf}
    for parameter in interface.iterchildren("param"):
        if parameter.get("name") in bounds:
            try:
                bounds[parameter.get("name")] = float(parameter.text or "")
            except ValueError:
                continue  # `urdf_notices` tells of it, and the joint has its <limit>
    low, high = (math.copysign(math.inf, x) if abs(x) >= UNLIMITED else x for x in bounds.values())
    kind = interface.get("name", "").strip()
    if kind == "position" and low < high:
        return Limits(soft_lower=low, soft_upper=high)
    if kind in INTERFACES and low < high:
        sizes = {INTERFACES[kind]: min(size for size in (-low, high, math.inf) if size > 0)}
        return Limits(**sizes, fault="")
    return Limits()


def _range(element: Element | None, low: str, high: str, missing: float, where: str) -> tuple[float, float]:
    lower, upper = _bound(element, low, 0.0 - missing, where), _bound(element, high, missing, where)
    return (lower, upper) if lower < upper else (-math.inf, math.inf)


def _magnitude(element: Element | None, name: str, where: str) -> float:
    value = _bound(element, name, 0.0, where)
    return value if value > 0 else math.inf


def _bound(element: Element | None, name: str, default: float, where: str) -> float:
    """A limit, where "inf" and huge numbers mean that there is none."""
    if element is None or element.get(name) is None:
        return default
    try:
        value = float(element.get(name))
    except ValueError:
        value = 0.0
    return math.copysign(math.inf, value) if abs(value) >= UNLIMITED else number(element, name, default, where)
