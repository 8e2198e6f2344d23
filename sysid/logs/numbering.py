"""Which joints numbered columns stand for."""

import re
from collections.abc import Sequence

from sysid.logs.labels import words
from sysid.robot.robot import Robot

_GRIPPER = re.compile(r"finger|gripper|knuckle|jaw|thumb|claw", re.IGNORECASE)
_JOINT_TAG = re.compile(r"""<joint\s(?=[^<>]*\btype\s*=\s*["'](?:rev|con|pri))[^<>]*?\bname\s*=\s*["']([^"'<>]*)""")


def is_gripper(joint: str) -> bool:
    return bool(_GRIPPER.search(joint))


def described_joints(robot: Robot) -> list[str]:
    """The robot's joints, and then those of its URDF or MJCF that are locked or mimic others."""
    others = _JOINT_TAG.findall(robot.source.urdf)
    if robot.source.mjcf:
        others = [body.joint for body in (robot.mechanism or robot).bodies]
    return list(dict.fromkeys([*robot.joint_names, *others]))


def series(joints: Sequence[str]) -> list[dict[int, str]]:
    """Joints whose names differ only in their last number, by that number and in its order."""
    found: dict[tuple[str, ...], dict[int, str]] = {}
    for joint in joints:
        parts = words(joint)
        places = [i for i, part in enumerate(parts) if part.isascii() and part.isdigit()]
        if places:
            stem = (*parts[: places[-1]], "#", *parts[places[-1] + 1 :])
            found.setdefault(stem, {})[int(parts[places[-1]])] = joint
    return [dict(sorted(members.items())) for members in found.values()]


def readings(numbers: Sequence[int], robot: Robot) -> list[list[str]]:
    """Each way in which ascending column numbers can stand for joints. Only a single way is certain."""
    names, count = list(robot.joint_names), len(numbers)
    own = series(names)
    one_series = own[0] if len(own) == 1 and len(own[0]) == robot.size else {}
    if list(one_series) == list(numbers):
        return [list(one_series.values())]
    if numbers[0] > 1 or numbers[-1] - numbers[0] != count - 1:
        return []
    if count == robot.size:
        return [list(one_series.values()) or names]
    arm = [joint for joint in described_joints(robot) if not is_gripper(joint)]
    found = [list(members.values()) for members in series(arm) if len(members) == count > 1]
    free = [joint for joint in names if joint in arm]
    if not found and len(free) == count:
        found = [free]
    return [joints for joints in found if set(joints) & set(names)]
