"""Choosing joints. The others are locked at zero, and what they carry joins the body before them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.robot.robot import JOINT_LIMIT, Body, Robot, Transmission
from sysid.robot.rotations import cleaned, turn

Frame = tuple[int, Array, Array]  # a body or −1 for the base, and a rotation (3, 3) and translation (3,) in it


def weld(bodies: Sequence[Body], coordinates: Mapping[int, int]) -> tuple[tuple[Body, ...], list[Frame]]:
    """The bodies whose coordinate is kept, renumbered by `coordinates`, and where each of `bodies` is on them."""
    kept: list[Body] = []
    frames: list[Frame] = []
    for body in bodies:
        parent, rotation, translation = frames[body.parent] if body.parent >= 0 else (-1, np.eye(3), np.zeros(3))
        translation = translation + rotation @ body.translation
        translation = np.where(np.abs(translation) < 1e-12, 0.0, translation)
        rotation = cleaned(rotation @ body.rotation)
        if body.coordinate in coordinates:
            frames.append((len(kept), np.eye(3), np.zeros(3)))
            index = coordinates[body.coordinate]
            kept.append(replace(body, parent=parent, rotation=rotation, translation=translation, coordinate=index))
            continue
        if body.kind == "revolute":
            rotation = cleaned(rotation @ turn(body.axis, body.offset))
        else:
            translation = translation + rotation @ body.axis * body.offset
        frames.append((parent, rotation, translation))
        if parent >= 0:
            inertial = kept[parent].inertial + body.inertial.moved(rotation, translation)
            kept[parent] = replace(kept[parent], inertial=inertial)
    return tuple(kept), frames


def select_joints(robot: Robot, names: Sequence[str]) -> Robot:
    """The robot with these joints, in this order. A planar arm's lengths are unknowns only while it is whole."""
    if len(names) > JOINT_LIMIT:
        where = robot.source.path or robot.name
        raise SysidError(f"{where}: {len(names)} joints move, and the most is {JOINT_LIMIT}. Choose some of them.")
    chosen = _indices(robot, names)
    if chosen == list(range(robot.size)):
        return robot
    _check_coupling(robot, chosen)
    block, old = np.ix_(chosen, chosen), robot.transmission
    return replace(
        robot,
        joints=tuple(robot.joints[index] for index in chosen),
        bodies=weld(robot.bodies, {old: new for new, old in enumerate(chosen)})[0],
        coupling=robot.coupling[block],
        lengths=None,
        columns={key: _columns(key, value, robot.size, chosen) for key, value in robot.columns.items()},
        transmission=old and Transmission(old.position[block], old.zero[chosen], old.torque[block]),
    )


def _columns(key: str, value: Any, size: int, chosen: list[int]) -> Any:
    """An entry of the [log] table. If it lists a column for each joint, it follows the joints."""
    listed: list[Any] = []
    for item in value if isinstance(value, list) else [value]:
        span = re.fullmatch(r" *([0-9]{1,4})-([0-9]{1,4}) *", item) if isinstance(item, str) else None
        listed += range(int(span[1]), int(span[2]) + 1) if span else [item]
    return [listed[index] for index in chosen] if key in ("position", "effort") and len(listed) == size else value


def _indices(robot: Robot, names: Sequence[str]) -> list[int]:
    where, valid = robot.source.path or robot.name, robot.joint_names
    if isinstance(names, str) or len(names) == 0:
        raise SysidError(f"{where}: joints must be a list of one or more of {', '.join(valid)}.")
    leaders = {body.joint: valid[body.coordinate] for body in robot.bodies}
    for number, name in enumerate(names):
        if name not in valid and name in leaders:
            raise SysidError(f"{where}: joint {name!r} mimics {leaders[name]!r}. Choose that one instead.")
        if name not in valid:
            raise unknown("moving joint", name, valid, where)
        if name in names[:number]:
            raise SysidError(f"{where}: joint {name!r} is chosen twice. Name each joint once.")
    return [valid.index(name) for name in names]


def _check_coupling(robot: Robot, chosen: list[int]) -> None:
    """Refuse to part joints whose logged signals mix, or to leave a joint without a motor."""
    locked = [index for index in range(robot.size) if index not in chosen]
    mixed = np.zeros((robot.size, robot.size), bool)
    if robot.transmission:
        mixed |= (robot.transmission.position != 0) | (robot.transmission.torque != 0)
    if np.linalg.matrix_rank(robot.coupling[np.ix_(chosen, chosen)]) < len(chosen):
        mixed |= (robot.coupling != 0) | (robot.coupling.T != 0)
    for row, column in np.argwhere(mixed[np.ix_(chosen, locked)]):
        kept, lost = robot.joint_names[chosen[row]], robot.joint_names[locked[column]]
        where = robot.source.path or robot.name
        raise SysidError(f"{where}: joint {kept!r} is coupled to {lost!r}. Choose both or neither.")
