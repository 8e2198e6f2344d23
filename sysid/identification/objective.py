"""Which of a log's signals are fitted: its torque, its motion, or both."""

from typing import NamedTuple

import numpy as np

from sysid.diagnostics.commands import screen_commands
from sysid.diagnostics.raw import screen_raw
from sysid.diagnostics.stopping import fatal
from sysid.errors import Finding, Message, SysidError
from sysid.estimation.motion.recording import Recording, recording_of
from sysid.estimation.records import Settings
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.wording import listed


class Uses(NamedTuple):
    """What is to be done with a log."""

    torque: bool  # whether it is fitted by equation error
    recording: Recording | None  # of its motion, if that is fitted
    findings: tuple[Finding, ...] = ()


def uses_of(robot: Robot, log: Log, settings: Settings) -> Uses:
    """Without an `objective`, all that the log has is used. Raises if it has too little."""
    passive = [joint.name for joint in robot.joints if joint.passive]
    if settings.objective == "torque":
        if passive:
            raise SysidError(
                f"{log.name}: an arm with passive joints ({listed(passive, 4)}) is fitted to its motion. "
                "Leave out --objective torque."
            )
        return Uses(True, None)
    if log.tau is None and log.command is None and len(passive) < robot.size:
        message = Message(
            log.name,
            "it has positions, but neither torques nor commands, so nothing says what moved the arm. "
            "Choose their columns with --effort or --command. If it swung freely, list its joints after --passive.",
        )
        raise fatal([Finding("dead", robot.joint_names, message)])
    has_torque = not passive and (torque_varies(log) or log.command is None)
    if not has_torque or settings.objective == "motion":
        return Uses(has_torque, *_screened(robot, log, settings))
    if log.command is None:
        return Uses(True, None)
    try:
        return Uses(True, *_screened(robot, log, settings))
    except SysidError as refusal:
        reason = refusal.findings[0].message if refusal.findings else str(refusal)
        return Uses(True, None, (Finding("command", (), reason).followed_by("The command was not used."),))


def torque_varies(log: Log) -> bool:
    """Beside a command, a torque that never changes is a column that the driver does not fill."""
    return log.tau is not None and len(log.t) > 0 and bool(np.any(np.fmax.reduce(log.tau) > np.fmin.reduce(log.tau)))


def _screened(robot: Robot, log: Log, settings: Settings) -> tuple[Recording, tuple[Finding, ...]]:
    if log.q.shape[1] != robot.size:
        raise SysidError(
            f"{log.name}: it has {log.q.shape[1]} joints, but {robot.name} has {robot.size} "
            f"({', '.join(robot.joint_names)}). Choose the logged ones with joints=[...]."
        )
    overruled = screen_raw(robot, Log(log.t, log.q, name=log.name), settings.ignore)
    recording = recording_of(robot, log)
    return recording, (*overruled, *screen_commands(robot, recording, settings.ignore))
