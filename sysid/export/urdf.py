"""A robot as URDF: the user's own file with new inertials and joint dynamics, or a plain one if there was none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

from sysid.export.links import link_inertials
from sysid.export.meshes import moved_filename
from sysid.export.splice import Splice
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot, Source
from sysid.robot.urdf import read_tree, read_urdf
from sysid.robot.urdf_writer import friction_attributes, inertial_element, plain_urdf


def urdf_text(robot: Robot, folder: Path) -> str:
    """The text of a file that is to stand in `folder`."""
    source = robot.source
    if not source.urdf:
        return plain_urdf(robot)
    tree = read_tree(source.urdf, source.urdf_path)
    document = Splice(source.urdf, tree.xml)
    links, joints = ({e.get("name").strip(): e for e in tree.xml.iterchildren(tag)} for tag in ("link", "joint"))
    described = {body.link: body.inertial for body in tree.bodies}
    for name, inertial in link_inertials(robot, tree).items():
        # PyBullet gives 1 kg to a link without an inertial, so even a massless one gets its zeros.
        if links[name].find("inertial") is None or not np.array_equal(inertial.vector, described[name].vector):
            document.merge(links[name], inertial_element(inertial))
    drives = {joint.name: friction_attributes(joint.drive) for joint in robot.joints}
    for body in robot.bodies:
        # The driven joint's friction includes that of the joints that mimic it.
        if body.joint in drives or joints[body.joint].find("dynamics") is not None:
            friction = drives.get(body.joint, {"damping": "0", "friction": "0"})
            document.merge(joints[body.joint], etree.Element("dynamics", friction))
    for element in tree.xml.xpath("link//mesh[@filename] | .//material/texture[@filename]"):
        filename = moved_filename(element.get("filename"), Path(source.urdf_path).parent, folder)
        if filename != element.get("filename"):
            document.set(element, {"filename": filename})
    return document.text()


def read_back(text: str, like: Robot, *, exact: bool = True) -> Robot:
    """The robot that the text describes, with the joints and the gravity of `like`."""
    robot = read_urdf(Source(urdf=text), "the exported URDF", exact=exact and bool(like.source.urdf))
    return replace(select_joints(robot, like.joint_names), gravity=like.gravity)
