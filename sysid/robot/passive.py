"""Joints without a motor."""

from collections.abc import Sequence
from dataclasses import replace

from sysid.errors import SysidError, unknown
from sysid.robot.robot import Joint, Robot


def with_passive(robot: Robot, names: Sequence[str]) -> Robot:
    """The robot with these joints passive too. They may be moving or locked."""
    where = robot.source.path or robot.name
    mechanism = robot.mechanism
    valid = [joint.name for joint in (mechanism or robot).joints]
    if isinstance(names, str) or not isinstance(names, Sequence):
        raise SysidError(f"{where}: passive must be a list of some of {', '.join(valid)}.")
    for name in names:
        if name not in valid:
            raise unknown("joint", name, valid, where)

    def marked(joints: Sequence[Joint]) -> tuple[Joint, ...]:
        return tuple(replace(joint, passive=True) if joint.name in names else joint for joint in joints)

    if mechanism:
        mechanism = replace(mechanism, joints=marked(mechanism.joints))
    return replace(robot, joints=marked(robot.joints), mechanism=mechanism)
