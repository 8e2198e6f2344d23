"""What a Posterior keeps of a fit to motion."""

from typing import NamedTuple

from sysid.arrays import Array


class Contact(NamedTuple):
    """A stretch in which something outside the arm held or pushed a joint. It was left out of the fit."""

    log: str
    joint: int
    start: float  # s from the log's first stamp
    end: float


class PositionErrors(NamedTuple):
    """Mean absolute errors of simulated position, each (joints,), in rad or m. NaN where there is no such error."""

    training: Array
    held_out: Array  # on blocks of time that were left out of the fit in turn
    description: Array  # of the nominal values, unless they lack a servo's gain
    command: Array  # of taking the command for the position


class CommandExcerpts(NamedTuple):
    """Some of the logs' commands, on which an export fits a simpler servo to this one."""

    step: float  # s between commands
    starts: Array  # (excerpts, 2·joints): the measured position and speed
    commands: Array  # (excerpts, samples, joints)


class MotionRecord(NamedTuple):
    errors: PositionErrors
    horizon: float  # s: how long the simulations ran from a measured state
    band: Array  # (joints, 2): the model's error of position has the std of the first plus the second times |speed|
    noise: Array  # (joints,): the std of one measured position
    saw_torque: bool  # or a weighed load. Without, the motion would be the same if every torque and mass were doubled.
    scale_known: bool  # whether a torque or a known value settles that, and not the description alone
    contacts: tuple[Contact, ...] = ()
    excerpts: CommandExcerpts | None = None  # of a fit with servos
