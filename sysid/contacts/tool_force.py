"""The force at the tool that would give an external torque: the weighted least-squares solution f of Jᵀ·f = τ."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.states import typical_states
from sysid.errors import SysidError
from sysid.robot.frames import link_frames
from sysid.robot.kinematics import point_jacobian
from sysid.robot.mount import link_end, mount_of
from sysid.robot.robot import Robot

_OFF_THE_POINT = 0.01  # m, as a standard deviation: a hand does not push exactly at a frame's origin
_MISMATCH = 3.0  # standard deviations, for the root mean square of what the force leaves unexplained
_VAGUEST = 0.3  # of a force's size: the largest standard deviation, in any direction, with which it is told
_POSES = 12
_UNFELT = 1e-6  # of the largest lever: a direction with less gives no torque in any pose


class Tool(NamedTuple):
    """The point at which a force is taken to act."""

    name: str
    body: int
    point: Array  # (3,), m, in that body's frame
    felt: Array  # (3, directions): an orthonormal basis of the forces that give any torque. A planar arm has two.


class ToolForce(NamedTuple):
    """Each is (3,), in N, in the base frame."""

    value: Array
    std: Array


def tool_of(robot: Robot, link: str | None = None) -> Tool | None:
    """At the origin of `link`. By default at the last link's farthest frame, and None if the arm has several ends."""
    try:
        mount = mount_of(robot, link)
    except SysidError:
        if link is not None:
            raise
        return None
    name, point = mount.link, mount.translation
    if robot.lengths:
        name, point = f"the end of {name}", link_end(robot, mount.body)
    elif link is None:
        frames = {own: frame[2] for own, frame in link_frames(robot).items() if frame[0] == mount.body}
        name = max(frames, key=lambda own: float(np.linalg.norm(frames[own])), default=name)
        point = frames.get(name, point)
    jacobians = point_jacobian(robot, typical_states(robot, _POSES)[0], mount.body, point)
    directions, levers, _ = np.linalg.svd(np.hstack(list(jacobians)), full_matrices=False)
    return Tool(name, mount.body, point, directions[:, levers > _UNFELT * levers[0]])


def force_at(robot: Robot, tool: Tool, q: Array, torque: Array, std: Array) -> ToolForce | None:
    """From one sample, each (joints,), where a joint that tells nothing has a torque of NaN.

    None if the pose or the noise leaves the force open, or if no force at the tool gives that torque.
    """
    known = np.isfinite(torque)
    levers = (point_jacobian(robot, q, tool.body, tool.point)[0].T @ tool.felt)[known]
    directions = levers.shape[1]
    if not directions or np.linalg.matrix_rank(levers) < directions:
        return None
    if len(levers) == directions and abs(torque[known][-1]) < _MISMATCH * std[known][-1]:
        return None  # some force at the tool gives any torque, and this one may as well be from a link before the last
    revolute = np.array([joint.kind == "revolute" for joint in robot.joints])[known]
    force = np.zeros(directions)
    for _ in range(2):  # the second pass knows the size, and so the moment of a push that is off the point
        spread = np.hypot(std[known], _OFF_THE_POINT * np.linalg.norm(force) * revolute)
        root = np.linalg.pinv(levers / spread[:, None])
        force = root @ (torque[known] / spread)
    unexplained = np.sum(((torque[known] - levers @ force) / spread) ** 2) / max(1, len(levers) - directions)
    if unexplained > _MISMATCH**2 or np.linalg.norm(root, 2) > _VAGUEST * np.linalg.norm(force):
        return None
    return ToolForce(tool.felt @ force, np.linalg.norm(tool.felt @ root, axis=1))
