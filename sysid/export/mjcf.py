"""A robot as a MuJoCo model. Fixed and locked links are part of their body, and remain as sites."""

import math
from pathlib import Path

import numpy as np
from lxml import etree

from sysid.drives.drive import Drive
from sysid.drives.table import MJCF_ATTRIBUTES
from sysid.export.actuators import DEFAULT_STEP, either_way, servo_attributes
from sysid.export.mjcf_geoms import add_shapes
from sysid.export.placement import levelled
from sysid.export.written import Written
from sysid.notices import Notice
from sysid.robot.formats.urdf.stated_limits import UNLIMITED
from sysid.robot.formats.urdf.writer import link_name
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Body, Robot
from sysid.robot.rotations import to_quaternion
from sysid.robot.xml import Element, spelled
from sysid.tables import printable

# MuJoCo's dry friction is a soft constraint, so by default a held joint creeps. These are the highest impedance that it
# allows, and its shortest time constant at the default step of 2 ms.
STICKING = {"solimpfriction": "0.9999 0.9999 0.001", "solreffriction": "0.004 1"}


def write(robot: Robot, nominal: Robot, path: Path) -> Written:
    robot = levelled(robot, nominal)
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
    left_out = add_shapes(robot, bodies, assets, path.parent)
    for element in bodies.values():
        element.extend(element.findall("body"))  # after the geoms
    root[2:] = [section for section in root[2:] if len(section)]
    shapes = "1 shape is" if left_out == 1 else f"{left_out} shapes are"
    notice = f"{shapes} left out, which changes no torque. MuJoCo needs meshes on disk, as OBJ or binary STL."
    text = etree.tostring(root, encoding="unicode", pretty_print=True)
    return Written(text, [Notice("shapes-left-out", notice)] if left_out else [])


def _add_body(robot: Robot, body: Body, parent: Element) -> Element:
    pose = {"pos": spelled(body.translation), "quat": spelled(to_quaternion(body.rotation))}
    element = etree.SubElement(parent, "body", {"name": link_name(robot, body), **pose})
    etree.SubElement(element, "inertial", inertial_attributes(body.inertial))
    kind = "hinge" if body.kind == "revolute" else "slide"
    joint = etree.SubElement(element, "joint", name=body.joint, type=kind, axis=spelled(body.axis))
    limits = robot.joints[body.coordinate].limits if body.joint in robot.joint_names else body.limits
    if math.isfinite(limits.lower) or math.isfinite(limits.upper):
        joint.set("range", spelled(np.clip([limits.lower, limits.upper], -UNLIMITED, UNLIMITED)))
    return element


def inertial_attributes(inertial: Inertial) -> dict[str, str]:
    """By principal axes, which we find more exactly than MuJoCo does."""
    moments, axes = np.linalg.eigh(inertial.inertia)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    moments[0] = max(moments[0], moments[2] - moments[1] + 1e-10 * moments[2], 1e-14)  # an ideal rod, once rounded
    moments[1:] = np.maximum(moments[1:], 1e-14)
    pose = {"pos": spelled(inertial.centre), "quat": spelled(to_quaternion(axes))}
    return {**pose, "mass": spelled(inertial.mass), "diaginertia": spelled(moments)}


def rest_position(drive: Drive) -> float:
    """Of its spring, which the fit has as an offset of the torque."""
    return -drive.offset / drive.spring


def fixed_tendon(robot: Robot, motor: int, name: str) -> Element:
    """A motor that turns with several joints is a fixed tendon over them, which carries its friction and inertia."""
    drive, shares = robot.joints[motor].drive, robot.coupling[motor]
    tendon = etree.Element("fixed", name=name, springlength=spelled(rest_position(drive) if drive.spring else 0))
    tendon.attrib.update(_drive_attributes(drive))
    for other in np.flatnonzero(shares):
        etree.SubElement(tendon, "joint", joint=robot.joint_names[other], coef=spelled(shares[other]))
    return tendon


def _drive_attributes(drive: Drive) -> dict[str, str]:
    found = {name: spelled(value) for term, name in MJCF_ATTRIBUTES.items() if (value := getattr(drive, term))}
    return found | STICKING if "frictionloss" in found else found


def _add_drive(robot: Robot, index: int, world: Element, tendons: Element, actuators: Element) -> None:
    joint, drive = robot.joints[index], robot.joints[index].drive
    is_coupled = not np.array_equal(robot.coupling[index], np.eye(robot.size)[index])
    if is_coupled:
        tendons.append(fixed_tendon(robot, index, joint.name))
    else:
        element = world.xpath(".//joint[@name = $name]", name=joint.name)[0]
        element.attrib.update(_drive_attributes(drive))
        if drive.spring and drive.offset:
            element.set("springref", spelled(rest_position(drive)))
    if drive.kp:
        tag, attributes = servo_attributes(drive, DEFAULT_STEP)
        etree.SubElement(
            actuators, tag, {"name": joint.name, "tendon" if is_coupled else "joint": joint.name, **attributes}
        )
    elif not joint.passive:
        motor = etree.SubElement(actuators, "motor", name=joint.name, joint=joint.name)
        if math.isfinite(joint.limits.effort):
            motor.set("ctrlrange", either_way(joint.limits.effort))
