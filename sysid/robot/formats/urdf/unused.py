"""What a URDF says that is not used as it is written, so that the user can be told."""

import math
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches

import numpy as np

from sysid.errors import SysidError
from sysid.notices import Notice
from sysid.robot.formats.urdf.stated_limits import version_of
from sysid.robot.rotations import rounding_notice
from sysid.robot.xml import Element, numbers

NEWEST_VERSION = (1, 2)
MOST_LISTED = 4
MOST_COMPARED = 200  # unknown names that are compared with the known ones, which is slow

# Every attribute and child that urdfdom reads of the tags that bear on dynamics or limits.
ATTRIBUTES = {
    "joint/origin | link/inertial/origin | link/collision/origin": ("xyz", "rpy", "quat_xyzw"),
    "joint/axis": ("xyz",),
    "joint/mimic": ("joint", "multiplier", "offset"),
    "joint/limit": ("lower", "upper", "velocity", "effort", "acceleration", "deceleration", "jerk"),
    "joint/safety_controller": ("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"),
    "joint/dynamics": ("damping", "friction"),
    "link/inertial/mass": ("value",),
    "link/inertial/inertia": ("ixx", "ixy", "ixz", "iyy", "iyz", "izz"),
}
CHILDREN = {
    "joint": ("origin", "parent", "child", "axis", "limit", "safety_controller", "calibration", "mimic", "dynamics"),
    "link": ("inertial", "visual", "collision"),
    "link/inertial": ("origin", "mass", "inertia"),
}


def urdf_notices(xml: Element, where: str) -> tuple[str, ...]:
    """One sentence for each kind of thing that is passed over or changed, with the first few places."""
    kinds = {
        "Repeated tags are ignored in favour of the first": _repeated(xml),
        "These are not part of URDF, and are ignored": _unknown(xml),
        "These limits and frictions make no sense, and are read as none": _senseless(xml),
        "A continuous joint has no range, so these are ignored": _ranges_of_endless_joints(xml),
        "ROS ignores these below the version of URDF that brought them, but they are used here": _too_new(xml),
    }
    notices = rounding_notice(list(_angles(xml, where)))
    for sentence, found in kinds.items():
        if places := list(found):
            more = f", and {len(places) - MOST_LISTED} more" if len(places) > MOST_LISTED else ""
            notices.append(Notice("urdf-element", f"{sentence}: {', '.join(places[:MOST_LISTED])}{more}."))
    if version_of(xml) > NEWEST_VERSION:
        notices.append(
            Notice("urdf-version", "This URDF's version is newer than 1.2. Whatever that version adds is ignored.")
        )
    return tuple(notices)


def _angles(xml: Element, where: str) -> Iterator[float]:
    for origin in xml.xpath("joint/origin[1]"):
        with suppress(SysidError):  # it is that joint's fault
            yield from map(float, numbers(origin, "rpy", np.zeros(3), where))


def _repeated(xml: Element) -> Iterator[str]:
    """Of a tag that is given twice, ROS and the simulators read the first, and so do we."""
    for path, tags in CHILDREN.items():
        for element in xml.xpath(path):
            for tag in tags:
                found = element.findall(tag)
                if len(found) > 1 and tag not in ("visual", "collision"):
                    yield f"<{tag}> on line {found[1].sourceline}"


def _unknown(xml: Element) -> Iterator[str]:
    """Any attribute of those tags, and any tag that is misplaced or misspelt. Other tags are simulators' extensions."""
    for path, names in ATTRIBUTES.items():
        for element in xml.xpath(path):
            yield from (_at(element, name) for name in element.attrib if name not in names and name[0] != "{")
    known = {tag for tags in CHILDREN.values() for tag in tags}
    for path, tags in CHILDREN.items():
        strays = [element for element in xml.xpath(f"{path}/*") if element.tag not in tags]
        for element in strays[:MOST_COMPARED]:
            if element.tag in known or get_close_matches(element.tag[:40].lower(), tags, cutoff=0.75):
                yield f"<{element.tag[:40]}> in <{element.getparent().tag}> on line {element.sourceline}"


def _senseless(xml: Element) -> Iterator[str]:
    """Zeros are not among them: exporters write those for what they do not know."""
    for element in xml.xpath("joint[@type != 'fixed']/*[self::limit or self::safety_controller or self::dynamics]"):
        sizes = ("velocity", "effort", "acceleration", "deceleration", "jerk", "k_position", "k_velocity")
        yield from (_at(element, name) for name in (*sizes, "damping", "friction") if _value(element.get(name)) < 0)
        for low, high in (("lower", "upper"), ("soft_lower_limit", "soft_upper_limit")):
            lower, upper = _value(element.get(low)), _value(element.get(high))
            if lower >= upper and (lower or upper) and element.getparent().get("type") != "continuous":
                yield _at(element, f"{low} ≥ {high}")
    for parameter in xml.xpath("ros2_control/joint/command_interface/param[@name = 'min' or @name = 'max']"):
        if math.isnan(_value(parameter.text)):
            yield _at(parameter, parameter.get("name"))


def _ranges_of_endless_joints(xml: Element) -> Iterator[str]:
    for limit in xml.xpath("joint[@type = 'continuous']/limit"):
        if 0 < _value(limit.get("upper")) - _value(limit.get("lower")) < math.inf:
            yield _at(limit, "lower and upper")


def _too_new(xml: Element) -> Iterator[str]:
    if version_of(xml) < (1, 1):
        yield from (_at(e, "quat_xyzw") for e in xml.xpath("(joint | link/inertial)/origin[@quat_xyzw]"))


def _value(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        return math.nan


def _at(element: Element, name: str) -> str:
    return f"{name[:40]} of <{element.tag}> on line {element.sourceline}"
