"""Reading back a plain MJCF of ours without MuJoCo, to check it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

from sysid.arrays import Array
from sysid.drives.drive import Drive
from sysid.drives.table import MJCF_ATTRIBUTES
from sysid.export.written import Written
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Body, Joint, Robot
from sysid.robot.rotations import from_quaternion
from sysid.robot.xml import Element


def read_back(written: Written, like: Robot, _path: Path) -> Robot:
    """The robot that the text describes, with its joints in the order of `like`."""
    root = etree.fromstring(written.text, etree.XMLParser(huge_tree=True))
    names = like.joint_names
    mimics = {element.get("joint1"): element for element in root.iterfind("equality/joint")}
    indices = {element: index for index, element in enumerate(root.iter("body"))}
    bodies = tuple(_body(e, indices.get(e.getparent(), -1), mimics, names) for e in indices)
    kinds = {body.joint: body.kind for body in bodies}
    carriers = {e.get("name"): e for path in (".//body/joint", "tendon/fixed") for e in root.iterfind(path)}
    joints, coupling = [], np.eye(len(names))
    for row, name in zip(coupling, names, strict=True):
        drive = Drive(**{term: float(carriers[name].get(key, 0)) for term, key in MJCF_ATTRIBUTES.items()})
        rest = float(carriers[name].get("springref", carriers[name].get("springlength", 0)))
        servo = _servo(root.xpath("actuator/*[@name = $name]", name=name))
        joints.append(Joint(name, kinds[name], drive=drive.changed(offset=-drive.spring * rest, **servo)))
        if shares := {element.get("joint"): float(element.get("coef")) for element in carriers[name]}:
            row[:] = [shares.get(other, 0.0) for other in names]
    return Robot(root.get("model"), tuple(joints), bodies, _values(root.find("option"), "gravity"), coupling)


def _servo(actuators: list[Element]) -> dict[str, float]:
    if not actuators or actuators[0].tag == "motor":
        return {}
    (element,) = actuators
    if element.tag == "position":
        constant, kp, kd = 0.0, float(element.get("kp")), float(element.get("kv"))
    else:
        constant, kp, kd = _values(element, "biasprm") * [1, -1, -1]
    limit, delay = float(element.get("forcerange", "0").split()[-1]), float(element.get("delay", 0))
    return {"kp": kp, "kd": kd, "command_offset": constant / kp, "torque_limit": limit, "delay": delay}


def _values(element: Element, name: str) -> Array:
    return np.array(element.get(name).split(), float)


def _body(element: Element, parent: int, mimics: dict[str, Element], names: tuple[str, ...]) -> Body:
    joint, inertial = element.find("joint"), element.find("inertial")
    axes, mimic = from_quaternion(_values(inertial, "quat")), mimics.get(joint.get("name"))
    inertia = axes * _values(inertial, "diaginertia") @ axes.T
    body = Body(
        link=element.get("name"),
        joint=joint.get("name"),
        kind="revolute" if joint.get("type") == "hinge" else "prismatic",
        parent=parent,
        rotation=from_quaternion(_values(element, "quat")),
        translation=_values(element, "pos"),
        axis=_values(joint, "axis"),
        inertial=Inertial.about_centre(float(inertial.get("mass")), _values(inertial, "pos"), inertia),
        coordinate=names.index(joint.get("name") if mimic is None else mimic.get("joint2")),
    )
    if mimic is None:
        return body
    offset, multiplier = _values(mimic, "polycoef")[:2]
    return replace(body, multiplier=float(multiplier), offset=float(offset))
