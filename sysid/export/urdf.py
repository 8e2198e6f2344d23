"""A robot as URDF: the user's own file with new inertials and joint dynamics, or a plain one if there was none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

from sysid.export.gazebo import gazebo_notices
from sysid.export.links import link_inertials
from sysid.export.mesh_paths import left_behind, moved_filename
from sysid.export.splice import Splice
from sysid.robot.formats.urdf.reader import read_tree, read_urdf
from sysid.robot.formats.urdf.writer import friction_attributes, inertial_element, plain_urdf
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot, Source
from sysid.robot.xml import Element
from sysid.wording import counted


def urdf_text(robot: Robot, folder: Path) -> tuple[str, list[str]]:
    """The text of a file that is to stand in `folder`, and what the user should know about it."""
    source = robot.source
    if not source.urdf:
        return plain_urdf(robot), []
    tree = read_tree(source.urdf, source.urdf_path)
    document = Splice(source.urdf, tree.xml)
    links, joints = ({e.get("name").strip(): e for e in tree.xml.iterchildren(tag)} for tag in ("link", "joint"))
    if tree.root not in links:  # an undeclared "world", which most parsers refuse
        document.add(tree.xml, etree.Element("link", name=tree.root))
    described, inertials = {body.link: body.inertial for body in tree.bodies}, link_inertials(robot, tree)
    for name, inertial in inertials.items():
        # PyBullet gives 1 kg to a link without an inertial, so even a massless one gets its zeros.
        if links[name].find("inertial") is None or not np.array_equal(inertial.vector, described[name].vector):
            document.merge(links[name], inertial_element(inertial))
            # The new origin has an rpy, and urdfdom discards an inertial whose origin has both.
            for origin in links[name].xpath("inertial[1]/origin[1][@quat_xyzw]"):
                document.unset(origin, "quat_xyzw")
    _set_friction(document, robot, joints)
    notices = _move_meshes(document, tree.xml, Path(source.urdf_path).parent, folder)
    attached = [name for name in inertials if name not in {body.link for body in robot.bodies}]
    lighter = ", ".join(name for name in attached if inertials[name].mass < 0.999 * described[name].mass)
    notice = f"Made lighter, since their described inertials do not fit within the identified ones: {lighter}."
    text = document.text()
    notices += gazebo_notices(read_tree(text, "the exported URDF"))
    return text, [notice, *notices] if lighter else notices


def _set_friction(document: Splice, robot: Robot, joints: dict[str, Element]) -> None:
    drives = {joint.name: friction_attributes(joint.drive) for joint in robot.joints}
    for body in robot.bodies:
        # The driven joint's friction includes that of the joints that mimic it.
        if body.joint in drives or joints[body.joint].find("dynamics") is not None:
            friction = drives.get(body.joint, {"damping": "0", "friction": "0"})
            document.merge(joints[body.joint], etree.Element("dynamics", friction))


def _move_meshes(document: Splice, xml: Element, old: Path, new: Path) -> list[str]:
    elements = xml.xpath("link//mesh[@filename] | .//material/texture[@filename]")
    names, moved, notices = [element.get("filename") for element in elements], {}, []
    for element, name in zip(elements, names, strict=True):
        if (filename := moved_filename(name, old, new)) != name:
            document.set(element, {"filename": filename})
            moved[name] = filename
    if moved:
        example = "{} is now {}".format(*next(iter(moved.items())))
        notices.append(f"Rewrote {counted(len(moved), 'mesh path')} for the new folder: {example}.")
    if any(left_behind(name, old, new) for name in names):
        notices.append(f"The package:// paths are unchanged, but their meshes are near {old}. Copy them along.")
    return notices


def read_back(text: str, like: Robot, *, exact: bool = True) -> Robot:
    """The robot that the text describes, with the joints and the gravity of `like`."""
    robot = read_urdf(Source(urdf=text), "the exported URDF", exact=exact and bool(like.source.urdf))
    locked = like.locked if like.source.urdf else {}  # a plain URDF has no locked joints
    return replace(select_joints(robot, like.joint_names, locked), gravity=like.gravity)
