"""A robot as a MuJoCo model. Fixed and locked links are part of their body, and remain as sites."""

import math
from pathlib import Path

import numpy as np
from lxml import etree

from sysid.drives.table import MJCF_ATTRIBUTES
from sysid.export.mjcf_geoms import add_shapes
from sysid.robot.formats.urdf.limits import UNLIMITED
from sysid.robot.formats.urdf.writer import link_name
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Body, Robot
from sysid.robot.rotations import to_quaternion
from sysid.robot.xml import Element, spelled
from sysid.tables import printable

# MuJoCo's dry friction is a soft constraint, so by default a held joint creeps. These are the highest impedance that it
# allows, and its shortest time constant at the default step of 2 ms.
STICKING = {"solimpfriction": "0.9999 0.9999 0.001", "solreffriction": "0.004 1"}


def mjcf_text(robot: Robot, folder: Path) -> tuple[str, list[str]]:
    """The text of a file that is to stand in `folder`, and what the user should know about it."""
    root = etree.Element("mujoco", model=printable(robot.name))
    etree.SubElement(root, "compiler", angle="radian", autolimits="true", inertiafromgeom="false")
    etree.SubElement(root, "option", gravity=spelled(robot.gravity), integrator="implicitfast")
    assets, world, tendons, equalities, actuators = (
        etree.SubElement(root, tag) for tag in ("asset", "worldbody", "tendon", "equality", "actuator")
    )
    bodies = {-1: world}
    for index, body in enumerate(robot.bodies):
        bodies[index] = _add_body(robot, body, bodies[body.parent])
        if body.joint != (leader := robot.joint_names[body.coordinate]):
            polynomial = spelled([body.offset, body.multiplier, 0, 0, 0])
            etree.SubElement(equalities, "joint", joint1=body.joint, joint2=leader, polycoef=polynomial)
    for index in range(robot.size):
        _add_drive(robot, index, world, tendons, actuators)
    left_out = add_shapes(robot, bodies, assets, folder)
    for element in bodies.values():
        element.extend(element.findall("body"))  # after the geoms
    root[2:] = [section for section in root[2:] if len(section)]
    shapes = "1 shape is" if left_out == 1 else f"{left_out} shapes are"
    notice = f"{shapes} left out, which changes no torque. MuJoCo needs meshes on disk, as OBJ or binary STL."
    return etree.tostring(root, encoding="unicode", pretty_print=True), [notice] if left_out else []


def _add_body(robot: Robot, body: Body, parent: Element) -> Element:
    pose = {"pos": spelled(body.translation), "quat": spelled(to_quaternion(body.rotation))}
    element = etree.SubElement(parent, "body", {"name": link_name(robot, body), **pose})
    etree.SubElement(element, "inertial", _inertial(body.inertial))
    kind = "hinge" if body.kind == "revolute" else "slide"
    joint = etree.SubElement(element, "joint", name=body.joint, type=kind, axis=spelled(body.axis))
    limits = robot.joints[body.coordinate].limits if body.joint in robot.joint_names else body.limits
    if math.isfinite(limits.lower) or math.isfinite(limits.upper):
        joint.set("range", spelled(np.clip([limits.lower, limits.upper], -UNLIMITED, UNLIMITED)))
    return element


def _inertial(inertial: Inertial) -> dict[str, str]:
    """By principal axes, which we find more exactly than MuJoCo does."""
    moments, axes = np.linalg.eigh(inertial.inertia)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    moments[0] = max(moments[0], moments[2] - moments[1] + 1e-10 * moments[2], 1e-14)  # an ideal rod, once rounded
    moments[1:] = np.maximum(moments[1:], 1e-14)
    pose = {"pos": spelled(inertial.centre), "quat": spelled(to_quaternion(axes))}
    return {**pose, "mass": spelled(inertial.mass), "diaginertia": spelled(moments)}


def _add_drive(robot: Robot, index: int, world: Element, tendons: Element, actuators: Element) -> None:
    """A motor that turns with several joints is a fixed tendon over them, which carries its friction and inertia."""
    joint, shares = robot.joints[index], robot.coupling[index]
    if np.array_equal(shares, np.eye(robot.size)[index]):
        carrier = world.xpath(".//joint[@name = $name]", name=joint.name)[0]
    else:
        carrier = etree.SubElement(tendons, "fixed", name=joint.name, springlength="0")
        for other in np.flatnonzero(shares):
            etree.SubElement(carrier, "joint", joint=robot.joint_names[other], coef=spelled(shares[other]))
    for term, attribute in MJCF_ATTRIBUTES.items():
        if value := getattr(joint.drive, term):
            carrier.set(attribute, spelled(value))
    if "frictionloss" in carrier.attrib:
        carrier.attrib.update(STICKING)
    motor = etree.SubElement(actuators, "motor", name=joint.name, joint=joint.name)
    if math.isfinite(joint.limits.effort):
        motor.set("ctrlrange", spelled([-joint.limits.effort, joint.limits.effort]))
