"""Which joints to fit from some logs, and where the others are locked."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from sysid.errors import SysidError
from sysid.files import PathLike
from sysid.logs.idle import idle_joints, reads_alike
from sysid.logs.locked import LEAST_TRAVEL
from sysid.logs.numbering import is_gripper
from sysid.logs.read import locked_standings, logged_joints
from sysid.notices import Notice
from sysid.robot.locking import select_joints
from sysid.robot.mount import mount_of
from sysid.robot.robot import Robot
from sysid.wording import listed

Columns = Mapping[str, Any] | None


def choose_joints(robot: Robot, paths: Sequence[PathLike], *, columns: Columns = None) -> tuple[Robot, list[str]]:
    """The robot with the joints of the first log that can be read, less those idle in every log; and notices.

    A log that cannot be read is passed over here, since reading it says so again.
    """
    notices = []
    for path in paths:
        try:
            logged = logged_joints(path, robot, columns=columns)
        except SysidError:
            continue
        if lacking := [name for name in robot.joint_names if name not in logged]:
            robot = select_joints(robot, logged)
            notices.append(
                Notice(
                    "unlogged-joints",
                    f"Locked, since {path} lacks their position, or their effort or command: {listed(lacking, 6)}.",
                )
            )
        break
    if idle := _idle(robot, paths, columns):
        robot = without_joints(robot, idle)
        notices.append(
            Notice("idle-joints", f"Locked, being still with no effort: {listed(idle, 6)}. --joints overrides this.")
        )
    robot, placed = lock_as_logged(robot, paths, columns=columns)
    return robot, [*notices, *placed]


def lock_as_logged(robot: Robot, paths: Sequence[PathLike], *, columns: Columns = None) -> tuple[Robot, list[str]]:
    """The robot with its locked joints where the first log that can be read has them, at their median; and notices.

    `read_log` gives a notice for any log in which one of them moves, or stands elsewhere.
    """
    for path in paths if robot.locked else ():
        with suppress(SysidError):
            found = locked_standings(path, robot, columns=columns)
            elsewhere = [standing for standing in found if not standing.is_at(robot.locked[standing.joint.name])]
            if not elsewhere:
                break
            positions = {standing.joint.name: standing.position for standing in elsewhere}
            places = (f"{s.joint.name} at {s.position:.4g} {s.joint.position_unit}" for s in elsewhere)
            notice = Notice("locked-as-logged", f"Locked as in {path}, and not at zero: {listed(places, 6)}.")
            return select_joints(robot, robot.joint_names, positions), [notice]
    return robot, []


def without_joints(robot: Robot, joints: Sequence[str]) -> Robot:
    return select_joints(robot, [name for name in robot.joint_names if name not in joints])


def _idle(robot: Robot, paths: Sequence[PathLike], columns: Columns) -> list[str]:
    """The fingers, and the tips of other branches, that are still and have no effort in every log."""
    suspects = {*fingers_of(robot), *(() if robot.transmission else _tips(robot))}
    travel = {joint.name: LEAST_TRAVEL[joint.kind] for joint in robot.joints if joint.name in suspects}
    readable = []
    for path in paths:
        if not travel:
            break
        with suppress(SysidError):
            travel = {name: travel[name] for name in idle_joints(path, robot, travel, columns=columns)}
            readable.append(path)
    idle = list(travel)
    with suppress(SysidError):  # they are coupled to the arm's joints
        if idle and readable and reads_alike(readable[0], robot, without_joints(robot, idle), columns=columns):
            return idle
    return []


def _tips(robot: Robot) -> list[str]:
    """The joints that carry no other, if the arm has branches."""
    parents = [body.parent for body in robot.bodies]
    carriers = {robot.bodies[parent].coordinate for parent in parents if parent >= 0}
    branched = len(set(parents)) < len(parents)
    return [name for k, name in enumerate(robot.joint_names) if branched and k not in carriers]


def fingers_of(robot: Robot) -> list[str]:
    """The joints past the arm's end, or a last one that alone is named as a gripper's."""
    try:
        hand = {wrist := mount_of(robot).body}
    except SysidError:  # there are several arms
        return []
    for index, body in enumerate(robot.bodies):
        if body.parent in hand:
            hand.add(index)
    arm = {body.coordinate for index, body in enumerate(robot.bodies) if index == wrist or index not in hand}
    past = [name for k, name in enumerate(robot.joint_names) if k not in arm]
    named = [name for name in robot.joint_names if is_gripper(name)]
    return past or (named if robot.size > 1 and named == [robot.bodies[wrist].joint] else [])
