"""A robot as URDF: the user's own file with new inertials and joint dynamics, or a plain one if there was none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

from sysid.export.gazebo import gazebo_notices
from sysid.export.links import LinkSharing, lighter_notices
from sysid.export.mesh_paths import left_behind, moved_filename
from sysid.export.placement import levelled, zero_of
from sysid.export.splice import Splice
from sysid.export.written import Written
from sysid.notices import Notice
from sysid.robot.formats.urdf.reader import UrdfTree, read_tree, read_urdf
from sysid.robot.formats.urdf.writer import friction_attributes, inertial_element, plain_urdf
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot, Source
from sysid.robot.rotations import to_rpy
from sysid.robot.xml import Element, number, spelled
from sysid.wording import counted


def write(robot: Robot, nominal: Robot, path: Path) -> Written:
    source, robot = robot.source, levelled(robot, nominal)
    if not source.urdf:
        return Written(plain_urdf(robot))
    tree = read_tree(source.urdf, source.urdf_path)
    document = Splice(source.urdf, tree.xml)
    links, joints = ({e.get("name").strip(): e for e in tree.xml.iterchildren(tag)} for tag in ("link", "joint"))
    if tree.root not in links:  # an undeclared "world", which most parsers refuse
        document.add(tree.xml, etree.Element("link", name=tree.root))
    described = {body.link: body.inertial for body in tree.bodies}
    inertials = LinkSharing(robot, described).inertials(robot)
    for name, inertial in inertials.items():
        # PyBullet gives 1 kg to a link without an inertial, so even a massless one gets its zeros.
        if links[name].find("inertial") is None or not np.array_equal(inertial.vector, described[name].vector):
            document.merge(links[name], inertial_element(inertial))
            # The new origin has an rpy, and urdfdom discards an inertial whose origin has both.
            for origin in links[name].xpath("inertial[1]/origin[1][@quat_xyzw]"):
                document.unset(origin, "quat_xyzw")
    _set_friction(document, robot, joints)
    _set_origins(document, robot, nominal, tree, joints)
    notices = lighter_notices(robot, described, inertials)
    notices += _move_meshes(document, tree.xml, Path(source.urdf_path).parent, path.parent)
    text = document.text()
    notices += gazebo_notices(read_tree(text, "the exported URDF"))
    return Written(text, notices)


def _set_origins(document: Splice, robot: Robot, nominal: Robot, tree: UrdfTree, joints: dict[str, Element]) -> None:
    """Turn the joints whose zero is off, and those on a tilted base."""
    links = {link.joint: link for link in tree.bodies}
    for body, drawn in zip(robot.bodies, nominal.bodies, strict=True):
        link, joint = links[body.joint], joints[body.joint]
        if not np.array_equal(body.rotation, drawn.rotation):
            rotation = link.rotation @ drawn.rotation.T @ body.rotation
            document.merge(joint, etree.Element("origin", rpy=spelled(to_rpy(rotation))))
            for origin in joint.xpath("origin[1][@quat_xyzw]"):
                document.unset(origin, "quat_xyzw")
        if body.kind != "revolute" and (shift := zero_of(body, drawn)):  # a slide that mimics a hinge
            offset = number(joint.find("mimic"), "offset", 0.0, "") + shift
            document.merge(joint, etree.Element("mimic", offset=spelled(offset)))


def _set_friction(document: Splice, robot: Robot, joints: dict[str, Element]) -> None:
    drives = {joint.name: friction_attributes(joint.drive) for joint in robot.joints}
    for body in robot.bodies:
        # The driven joint's friction includes that of the joints that mimic it.
        if body.joint in drives or joints[body.joint].find("dynamics") is not None:
            friction = drives.get(body.joint, {"damping": "0", "friction": "0"})
            document.merge(joints[body.joint], etree.Element("dynamics", friction))


def _move_meshes(document: Splice, xml: Element, old: Path, new: Path) -> list[str]:
    elements = xml.xpath("link//mesh[@filename] | .//material/texture[@filename]")
    names, moved = [element.get("filename") for element in elements], {}
    notices: list[str] = []
    for element, name in zip(elements, names, strict=True):
        if (filename := moved_filename(name, old, new)) != name:
            document.set(element, {"filename": filename})
            moved[name] = filename
    if moved:
        example = "{} is now {}".format(*next(iter(moved.items())))
        notices.append(
            Notice("mesh-paths", f"Rewrote {counted(len(moved), 'mesh path')} for the new folder: {example}.")
        )
    if any(left_behind(name, old, new) for name in names):
        words = f"The package:// paths are unchanged, but their meshes are near {old}. Copy them along."
        notices.append(Notice("meshes-left-behind", words))
    return notices


def read_back(written: Written, like: Robot, _path: Path, *, exact: bool = True) -> Robot:
    """The robot that the text describes, with the joints and the gravity of `like`."""
    robot = read_urdf(Source(urdf=written.text), "the exported URDF", exact=exact and bool(like.source.urdf))
    locked = like.locked if like.source.urdf else {}  # a plain URDF has no locked joints
    return replace(select_joints(robot, like.joint_names, locked), gravity=like.gravity)
