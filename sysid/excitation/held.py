"""Which joints a motion moves, and where it holds the others."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sysid.errors import SysidError
from sysid.excitation.limits import PerJoint
from sysid.logs.joint_choice import fingers_of
from sysid.notices import Notice
from sysid.robot.limit_rules import check_unit, travel_of, with_mimics
from sysid.robot.locking import select_joints, unlocked
from sysid.robot.robot import Robot
from sysid.wording import listed

INSIDE = {"revolute": 0.1, "prismatic": 0.01}  # rad and m: how far a held joint is put from the only end of its travel


class Setup(NamedTuple):
    robot: Robot  # with the joints that move, and the others locked where they are held
    start: PerJoint  # the user's, for the joints that move
    notices: tuple[str, ...]


def set_up(robot: Robot, joints: Sequence[str] | None, start: PerJoint, earlier: Robot | None, margin: float) -> Setup:
    """`earlier` is an earlier fit's robot. A held joint stands where `start` says, or else where that had it.

    Any other stays where it is locked. One that is outside its range is put inside, unless `start` placed it.
    """
    robot, notices = _moving(robot, joints, earlier)
    fitted = {name: q for name, q in (earlier.locked if earlier else {}).items() if name in robot.locked}
    wished = {}
    if isinstance(start, Mapping):
        wished = {name: q for name, q in start.items() if name in robot.locked}
        start = {name: q for name, q in start.items() if name not in robot.locked}
    robot = select_joints(robot, robot.joint_names, fitted | wished)

    if elsewhere := [name for name in fitted if robot.locked[name] != fitted[name]]:
        notices.append(
            Notice(
                "held-elsewhere",
                f"The earlier fit had {listed(elsewhere, 6)} elsewhere, so its torque may be off in this motion.",
            )
        )

    whole, moved = unlocked(robot), {}
    for name, position in robot.locked.items():
        joint = whole.joints[whole.joint_names.index(name)]
        lower, upper = travel_of(with_mimics(whole, name))
        if lower <= position <= upper:
            continue
        check_unit(robot.name, name, joint.kind, (lower, upper))
        outside = f"{name} is held at {position:g} {joint.position_unit}, outside its range of {lower:g} to {upper:g}"
        if name in wished or lower > upper:
            raise SysidError(f"No safe motion: {outside}. Hold it elsewhere with --start {name}=VALUE, or let it move.")
        inside = max(margin, 0.01) * (upper - lower)  # twice the margin, which leaves room for rounding
        if math.isinf(inside):
            inside = INSIDE[joint.kind]
        nearest = min(max(position, lower + inside), upper - inside) if margin < 0.5 else (lower + upper) / 2
        rounded = float(f"{nearest:.3g}")
        moved[name] = rounded if abs(rounded - nearest) < inside / 20 else nearest
        words = (
            f"{name} cannot stay at {position:g}, outside its range of {lower:g} to {upper:g}. Hold it at "
            f"{moved[name]:g} {joint.position_unit}, as the motion assumes, or say where with --start {name}=VALUE."
        )
        notices.append(Notice("held-inside", words))
    return Setup(select_joints(robot, robot.joint_names, moved), start, tuple(notices))


def without_margin(robot: Robot, margin: float) -> list[str]:
    """The held joints that stand nearer to an end of their travel than a moving one may."""
    whole, near = unlocked(robot), []
    for name, position in robot.locked.items():
        lower, upper = travel_of(with_mimics(whole, name))
        least = margin * (upper - lower) / 2 if math.isfinite(upper - lower) else math.ulp(0.0)
        if margin and min(position - lower, upper - position) < least:
            near.append(name)
    return near


def unread(robot: Robot) -> list[str]:
    """The held joints whose limits could not be read."""
    whole = unlocked(robot)
    return [j.name for j in whole.joints if j.name in robot.locked and (j.fault or with_mimics(whole, j.name).fault)]


def _moving(robot: Robot, joints: Sequence[str] | None, earlier: Robot | None) -> tuple[Robot, list[str]]:
    """With the joints that the user names, or else an earlier fit's, or else all but a gripper's."""
    if joints is not None:
        return select_joints(robot, joints), []
    if earlier is not None:  # one of another arm is refused where it is used
        names = earlier.joint_names
        if names != robot.joint_names and set(names) <= set(robot.joint_names):
            notice = Notice("prior-joints", f"Took the joints of the earlier fit: {listed(names, 8)}.")
            return select_joints(robot, names), [notice]
    elif fingers := fingers_of(robot):
        with suppress(SysidError):  # they are coupled to the arm's joints
            arm = select_joints(robot, [name for name in robot.joint_names if name not in fingers])
            words = f"Left out the gripper, which is held still: {listed(fingers, 6)}. --joints overrides this."
            return arm, [Notice("gripper-held", words)]
    return robot, []
