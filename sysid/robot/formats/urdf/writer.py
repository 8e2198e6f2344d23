"""A Robot as URDF elements."""

import math

import numpy as np
from lxml import etree

from sysid.drives.drive import Drive
from sysid.drives.table import URDF_ATTRIBUTES
from sysid.robot.formats.urdf.reader import MOMENTS
from sysid.robot.formats.urdf.stated_limits import UNLIMITED
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Body, Robot
from sysid.robot.rotations import to_rpy
from sysid.robot.xml import Element, spelled
from sysid.tables import printable

WORLD = "world"  # Gazebo anchors a root link of this name, and drops a massless one of any other


def plain_urdf(robot: Robot) -> str:
    """The bodies and joints, with limits, viscous and Coulomb friction, and no meshes."""
    links = [link_name(robot, body) for body in robot.bodies]
    root = etree.Element("robot", name=printable(robot.name))
    etree.SubElement(root, "link", name=WORLD)
    for body, link in zip(robot.bodies, links, strict=True):
        root.append(_joint(robot, body, links[body.parent] if body.parent >= 0 else WORLD, link))
        etree.SubElement(root, "link", name=link).append(inertial_element(body.inertial))
    return '<?xml version="1.0" encoding="utf-8"?>\n' + etree.tostring(root, encoding="unicode", pretty_print=True)


def link_name(robot: Robot, body: Body) -> str:
    """The body's own, unless that is the name which Gazebo and MuJoCo keep for the world."""
    if body.link != WORLD:
        return body.link
    name = f"{WORLD}_link"
    while any(other.link == name for other in robot.bodies):
        name += "_"
    return name


def inertial_element(inertial: Inertial) -> Element:
    moments = inertial.inertia.ravel()
    moments[np.abs(moments) < 1e-14 * np.abs(moments).max()] = 0
    element = etree.Element("inertial")
    etree.SubElement(element, "origin", xyz=spelled(inertial.centre), rpy="0 0 0")
    etree.SubElement(element, "mass", value=spelled(inertial.mass))
    etree.SubElement(element, "inertia", dict(zip(MOMENTS, map(spelled, moments), strict=True)))
    return element


def friction_attributes(drive: Drive) -> dict[str, str]:
    return {attribute: spelled(getattr(drive, name)) for name, attribute in URDF_ATTRIBUTES.items()}


def _joint(robot: Robot, body: Body, parent: str, child: str) -> Element:
    joint = robot.joints[body.coordinate]
    limits = joint.limits if joint.name == body.joint else body.limits
    endless = body.kind == "revolute" and math.isinf(limits.lower) and math.isinf(limits.upper)
    element = etree.Element("joint", name=body.joint, type="continuous" if endless else body.kind)
    etree.SubElement(element, "parent", link=parent)
    etree.SubElement(element, "child", link=child)
    etree.SubElement(element, "origin", xyz=spelled(body.translation), rpy=spelled(to_rpy(body.rotation)))
    etree.SubElement(element, "axis", xyz=spelled(body.axis))
    bounds = {} if endless else {"lower": limits.lower, "upper": limits.upper}
    bounds |= {"effort": limits.effort, "velocity": limits.speed}
    # These are URDF 1.2's. The file does not claim that version, since older parsers would then refuse all of it.
    rates = {"acceleration": limits.acceleration, "deceleration": limits.deceleration, "jerk": limits.jerk}
    bounds |= {name: value for name, value in rates.items() if math.isfinite(value)}
    etree.SubElement(element, "limit", {k: spelled(min(max(v, -UNLIMITED), UNLIMITED)) for k, v in bounds.items()})
    if joint.name == body.joint:
        etree.SubElement(element, "dynamics", friction_attributes(joint.drive))
    else:
        etree.SubElement(
            element, "mimic", joint=joint.name, multiplier=spelled(body.multiplier), offset=spelled(body.offset)
        )
    return element
