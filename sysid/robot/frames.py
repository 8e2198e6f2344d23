"""Where each link of a description sits on the robot's bodies."""

import numpy as np

from sysid.robot.locking import Frame, weld
from sysid.robot.robot import Robot
from sysid.robot.urdf import read_tree


def link_frames(robot: Robot) -> dict[str, Frame]:
    """For each link, fixed and locked ones too: its body (−1 for the base), and its pose in that body's frame."""
    if not robot.source.urdf:
        return {body.link: (index, np.eye(3), np.zeros(3)) for index, body in enumerate(robot.bodies)}
    tree = read_tree(robot.source.urdf, robot.source.urdf_path)
    moving = {index: index for index, joint in enumerate(tree.joints) if joint.name in robot.joint_names}
    positions = {index: robot.locked.get(joint.name, 0.0) for index, joint in enumerate(tree.joints)}
    _, frames = weld(tree.bodies, moving, positions)
    links = {body.link: frame for body, frame in zip(tree.bodies, frames, strict=True)}
    return {tree.root: (-1, np.eye(3), np.zeros(3)), **links}
