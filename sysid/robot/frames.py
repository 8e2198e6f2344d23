"""Where each link of a description sits on the robot's bodies."""

from collections.abc import Sequence

import numpy as np

from sysid.robot.formats.mjcf import tree as mjcf
from sysid.robot.formats.mjcf.compiler import compile_model
from sysid.robot.formats.mjcf.document import Document
from sysid.robot.formats.urdf import reader as urdf
from sysid.robot.locking import Frame, weld
from sysid.robot.robot import Body, Robot


def link_frames(robot: Robot) -> dict[str, Frame]:
    """For each link, fixed and locked ones too: its body (−1 for the base), and its pose in that body's frame."""
    source = robot.source
    if source.urdf:
        tree = urdf.read_tree(source.urdf, source.urdf_path)
        frames = welded_frames(robot, tree.bodies, [joint.name for joint in tree.joints])
        return {tree.root: (-1, np.eye(3), np.zeros(3)), **frames}
    if source.mjcf:
        return _mjcf_frames(robot)
    return {body.link: (index, np.eye(3), np.zeros(3)) for index, body in enumerate(robot.bodies)}


def welded_frames(robot: Robot, links: Sequence[Body], joints: Sequence[str]) -> dict[str, Frame]:
    """The same from a description's own links, whose coordinates are `joints`."""
    moving = {index: index for index, name in enumerate(joints) if name in robot.joint_names}
    positions = {index: robot.locked.get(name, 0.0) for index, name in enumerate(joints)}
    _, frames = weld(links, moving, positions)
    return {link.link: frame for link, frame in zip(links, frames, strict=True)}


def _mjcf_frames(robot: Robot) -> dict[str, Frame]:
    model = compile_model(Document(robot.source, robot.source.mjcf_path), masses=False).model
    tree = mjcf.read_tree(model)
    frames = welded_frames(robot, tree.bodies, [mjcf.joint_name(model, leader) for leader in tree.leaders])
    for name, (body, rotation, translation) in frames.items():
        frames[name] = body, rotation, translation - rotation @ tree.anchors.get(name, np.zeros(3))
    return {"world": (-1, np.eye(3), np.zeros(3)), **frames}
