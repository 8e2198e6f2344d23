"""A servo as the attributes of an MJCF actuator."""

import math

from sysid.drives.drive import Drive
from sysid.robot.xml import spelled

HELD = ("kp", "kd", "delay", "command_offset", "torque_limit")  # the servo's terms that an actuator has
SHORTEST_DELAY = 1e-4  # s: a shorter one is not worth a history of the controls
DEFAULT_STEP = 0.002  # s: MuJoCo's


def position_actuator(
    drive: Drive, ratio: float = 1.0, reach: float = 1.0, *, in_full: bool = False
) -> tuple[str, dict[str, str]]:
    """The tag and the gains of an actuator whose length is `ratio` times the motor's position.

    A control of 1 asks for the length `reach`. A <position> has neither that nor a constant force, so with either, or
    `in_full`, it is written as the <general> that it is short for.
    """
    kp, kv = drive.kp / ratio**2, drive.kd / ratio**2
    if not drive.command_offset and reach == 1 and not in_full:
        return "position", {"kp": spelled(kp), "kv": spelled(kv)}
    bias = [kp * ratio * drive.command_offset, -kp, -kv]
    return "general", {"gainprm": spelled(kp * reach), "biastype": "affine", "biasprm": spelled(bias)}


def delay_attributes(drive: Drive, step: float) -> dict[str, str]:
    """With a history of one control a time step. Without interpolation MuJoCo would round the delay up to a step."""
    if drive.delay < SHORTEST_DELAY:
        return {}
    return {"delay": spelled(drive.delay), "nsample": str(math.ceil(drive.delay / step) + 1), "interp": "linear"}


def either_way(limit: float) -> str:
    return spelled([-limit, limit])


def servo_attributes(drive: Drive, step: float) -> tuple[str, dict[str, str]]:
    """The tag and all the attributes of a new actuator on the motor's own joint or tendon."""
    tag, attributes = position_actuator(drive)
    if drive.torque_limit:
        attributes["forcerange"] = either_way(drive.torque_limit)
    return tag, attributes | delay_attributes(drive, step)
