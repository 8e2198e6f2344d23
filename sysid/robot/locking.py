"""Choosing joints. The others are locked, by default at zero, and what they carry joins the body before them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.notices import Notice
from sysid.robot.inertial import Inertial
from sysid.robot.robot import JOINT_LIMIT, Body, Mechanism, Robot, Transmission
from sysid.robot.rotations import cleaned, turn
from sysid.toml import LARGEST

Frame = tuple[int, Array, Array]  # a body or −1 for the base, and a rotation (3, 3) and translation (3,) in it


def weld(
    bodies: Sequence[Body], coordinates: Mapping[int, int], positions: Mapping[int, float] | None = None
) -> tuple[tuple[Body, ...], list[Frame]]:
    """The bodies whose coordinate is kept, renumbered by `coordinates`, and where each of `bodies` is on them.

    Any other coordinate stands at its entry in `positions`, or else at zero.
    """
    positions = positions or {}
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
        travel = body.multiplier * positions.get(body.coordinate, 0.0) + body.offset
        if body.kind == "revolute":
            rotation = cleaned(rotation @ turn(body.axis, travel))
        else:
            translation = translation + rotation @ body.axis * travel
        frames.append((parent, rotation, translation))
        if parent >= 0:
            inertial = kept[parent].inertial + body.inertial.moved(rotation, translation)
            kept[parent] = replace(kept[parent], inertial=inertial)
    return tuple(kept), frames


def select_joints(robot: Robot, names: Sequence[str], locked: Mapping[str, float] | None = None) -> Robot:
    """The robot with these joints, in this order, and the others locked.

    `locked` gives positions, in rad or m, for joints that are left out now or were locked before. Any other joint is
    locked at zero, or stays where it was locked. The result's `locked` lists them all. So, to move a locked joint:

        select_joints(robot, robot.joint_names, {"elbow": 0.7})

    A joint with a `fault` cannot be chosen, and stays at zero whatever `locked` says, since its axis is not known.
    A planar arm's lengths are unknowns only while it is whole.
    """
    if len(names) > JOINT_LIMIT:
        where = robot.source.path or robot.name
        raise SysidError(f"{where}: {len(names)} joints move, and the most is {JOINT_LIMIT}. Choose some of them.")
    chosen = _indices(robot, names)
    positions = _lock_positions(robot, names, locked or {})
    if chosen == list(range(robot.size)) and positions == robot.locked:
        return robot
    _check_coupling(robot, chosen)
    whole = unlocked(robot)
    left_out = [joint for joint in robot.joints if joint.name in positions]
    notices = [
        Notice("unreadable-joint", f"Locked {joint.name} at zero, as it cannot be read: {joint.fault}")
        for joint in left_out
        if joint.fault
    ]
    block, old = np.ix_(chosen, chosen), robot.transmission
    return replace(
        robot,
        joints=tuple(robot.joints[index] for index in chosen),
        bodies=_welded(Mechanism(whole.joints, whole.bodies), names, positions),
        coupling=robot.coupling[block],
        lengths=None,
        columns={key: _columns(key, value, robot.size, chosen) for key, value in robot.columns.items()},
        transmission=old and Transmission(old.position[block], old.zero[chosen], old.torque[block]),
        notices=(*robot.notices, *notices),
        locked=positions,
        mechanism=Mechanism(whole.joints, whole.bodies) if positions else None,
    )


def unlocked(robot: Robot) -> Robot:
    """The arm with its locked joints free again, in the description's order, and with no transmission or [log] table.

    Whatever a body has gained since the locking, as by a fit, goes to that body's own link.
    """
    mechanism = robot.mechanism
    if mechanism is None:
        return robot
    described = {body.link: body.inertial for body in _welded(mechanism, robot.joint_names, robot.locked)}
    current = {body.link: body for body in robot.bodies}
    bodies = []
    for body in mechanism.bodies:
        if body.link in current:
            gain = current[body.link].inertial.vector - described[body.link].vector
            body = replace(body, inertial=Inertial(body.inertial.vector + gain), limits=current[body.link].limits)
        bodies.append(body)
    moving = {joint.name: joint for joint in robot.joints}
    joints = tuple(moving.get(joint.name, joint) for joint in mechanism.joints)
    names = [joint.name for joint in joints]
    places = [names.index(name) for name in robot.joint_names]
    coupling = np.eye(len(joints))
    coupling[np.ix_(places, places)] = robot.coupling
    return Robot(robot.name, joints, tuple(bodies), robot.gravity, coupling, source=robot.source)


def _welded(mechanism: Mechanism, names: Sequence[str], positions: Mapping[str, float]) -> tuple[Body, ...]:
    """The bodies that the joints `names` move, with the other joints at their `positions`."""
    numbers = {joint.name: index for index, joint in enumerate(mechanism.joints)}
    kept = {numbers[name]: index for index, name in enumerate(names)}
    return weld(mechanism.bodies, kept, {numbers[name]: position for name, position in positions.items()})[0]


def _lock_positions(robot: Robot, names: Sequence[str], given: Mapping[str, float]) -> dict[str, float]:
    """Where each joint that is not among `names` is to stand."""
    where = robot.source.path or robot.name
    positions = {**robot.locked, **{name: 0.0 for name in robot.joint_names if name not in names}}
    faulty = {joint.name for joint in (robot.mechanism or robot).joints if joint.fault}
    for name, position in given.items():
        if name not in positions:
            raise unknown("locked joint", name, positions, where)
        if not isinstance(position, Real) or not abs(float(position)) <= LARGEST:
            raise SysidError(f"{where}: joint {name!r} cannot be locked at {position!r}. Give a number, in rad or m.")
        if name not in faulty:
            positions[name] = float(position)
    return positions


def _columns(key: str, value: Any, size: int, chosen: list[int]) -> Any:
    """An entry of the [log] table. If it lists a column for each joint, it follows the joints."""
    listed: list[Any] = []
    for item in value if isinstance(value, list) else [value]:
        span = re.fullmatch(r" *([0-9]{1,4})-([0-9]{1,4}) *", item) if isinstance(item, str) else None
        listed += range(int(span[1]), int(span[2]) + 1) if span else [item]
    return (
        [listed[index] for index in chosen]
        if key in ("position", "effort", "command") and len(listed) == size
        else value
    )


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
        if fault := robot.joints[valid.index(name)].fault:
            raise SysidError(f"{fault} Or leave {name!r} out, by choosing the other joints with --joints.")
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
