"""Where an arm carries a tool or load."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.robot.frames import link_frames
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot
from sysid.robot.rotations import X

FINGER = 0.4  # of the way from the base to a fork: a branch that is shorter than this is a finger


class Mount(NamedTuple):
    """A link, and its pose in the frame of the body that it is part of."""

    link: str
    body: int
    rotation: Array  # (3, 3)
    translation: Array  # (3,), m

    def effect(self, combination: Array) -> Array:
        """What a load's `Inertial.vector` in the link's frame adds to the base parameters, (base parameters, 10)."""
        moved = [Inertial(unit).moved(self.rotation, self.translation).vector for unit in np.eye(10)]
        return combination[:, 10 * self.body : 10 * self.body + 10] @ np.column_stack(moved)


def mount_of(robot: Robot, link: str | None = None, option: str = "--link") -> Mount:
    """The named link, fixed ones too. By default the last that moves, or the one that a gripper's fingers are on.

    `option` is how the user names a link, for an arm with several ends.
    """
    if link is None:
        body = _wrist(robot, option)
        return Mount(robot.bodies[body].link, body, np.eye(3), np.zeros(3))
    frames = link_frames(robot)
    moving = [name for name, frame in frames.items() if frame[0] >= 0]
    if not isinstance(link, str) or link not in frames:
        raise unknown("link", link, moving, robot.name)
    if link not in moving:
        raise SysidError(f"{robot.name}: {link} does not move, so no joint feels a load on it. Choose a later link.")
    return Mount(link, *frames[link])


def link_end(robot: Robot, body: int) -> Array:
    """Where a last link ends, (3,) in its frame: at a planar link's length, or else twice as far as its centre."""
    return robot.lengths[body] * X if robot.lengths else 2 * robot.bodies[body].inertial.centre


def _wrist(robot: Robot, option: str) -> int:
    chains: list[list[int]] = []  # for each body, those from the base to it
    for index, body in enumerate(robot.bodies):
        chains.append([*(chains[body.parent] if body.parent >= 0 else ()), index])
    parents = {body.parent for body in robot.bodies}
    ends = [chain for chain in chains if chain[-1] not in parents]
    trunk = [index for index in ends[0] if all(index in chain for chain in ends)]

    def length(chain: list[int]) -> float:
        return sum(float(np.linalg.norm(robot.bodies[index].translation)) for index in chain)

    branches = [chain[len(trunk) :] for chain in ends]
    if trunk and all(len(b) < len(trunk) and length(b) <= FINGER * length(trunk) for b in branches):
        return trunk[-1]
    names = ", ".join(robot.bodies[chain[-1]].link for chain in ends)
    raise SysidError(f"{robot.name} has several ends: {names}. Name the link that carries the load, with {option}.")
