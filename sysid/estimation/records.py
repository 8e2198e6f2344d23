"""What an estimator is asked, and what a Posterior keeps of how it came to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.drives.term import Duty
from sysid.logs.effort import Caveat, caveats_among
from sysid.logs.stretches import Stretches
from sysid.robot.robot import Robot

METHODS = ("bayes", "ridge", "ls")
OBJECTIVES = ("torque", "motion")

# Why a term is in a fit or not. It is "aliased" if no log could tell it from the rigid bodies.
Reason = Literal["evidence", "always", "given", "aliased"]


@dataclass(frozen=True)
class Settings:
    """The options of `identify`, once checked."""

    method: str = "bayes"
    known: Mapping[str, float | tuple[float, float]] = field(default_factory=dict)  # a value, or bounds
    assume: str | None = None
    terms: Mapping[str, bool] = field(default_factory=dict)  # the user's choices, as "rotor" or "rotor2"
    cutoff: float | None = None  # Hz: the band to fit, where it is not chosen from the motion
    ignore: tuple[str, ...] = ()  # the kinds of finding that do not stop the fit
    objective: str | None = None  # whose error is minimised. Without one, all that each log has is used.


class Activity(NamedTuple):
    """Root mean squares of the logs, each (joints,)."""

    torque: Array
    speed: Array
    acceleration: Array

    def duty(self, robot: Robot, motor: int) -> Duty:
        torque, speed, acceleration = (float(rms[motor]) for rms in self)
        return Duty(torque, speed, acceleration, robot.joints[motor].large_move)


class Outlier(NamedTuple):
    """A stretch of one joint's torque that a fit left out, because it is far from the rest."""

    joint: int
    start: float  # s from the log's start
    end: float


class LogRecord(NamedTuple):
    """One log, as a fit used it."""

    name: str
    sha256: str  # of its samples
    samples: int
    seconds: float  # that were used
    rate: float  # Hz
    cutoff: float  # Hz: the band that was fitted
    lag: float  # s: how late the torque is
    lag_std: float
    notices: tuple[str, ...]  # which columns were taken, and what was dropped or down-weighted
    stretches: Stretches | None = None  # the times that the user chose; None for a whole recording
    outliers: tuple[Outlier, ...] = ()  # the longest of them

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """As `Log.caveats`."""
        return caveats_among(self.notices)


class OwnZero(NamedTuple):
    """The error of a joint's zero in a log that begins at an angle of exactly zero.

    Many drives count from wherever the joint stands when they are switched on. Such an error is another at each start,
    so it is integrated out of the fit, and is not made part of the arm.
    """

    log: str
    joint: int
    angle: float  # rad, to be added to the logged one


class TermChoice(NamedTuple):
    """One line of the model comparison: a drive term at one motor."""

    parameters: tuple[DriveParameter, ...]  # its coefficients, with the shape that fits best
    evidence: float  # the log Bayes factor for having it, given the other choices
    kept: bool
    reason: Reason

    @property
    def law(self) -> str:
        return self.parameters[0].law

    @property
    def motor(self) -> int:
        return self.parameters[0].motor

    @property
    def name(self) -> str:
        return self.parameters[0].term_name


class Scores(NamedTuple):
    """Errors ‖τ − τ̂‖/‖τ‖ in the fitted band: one for each joint, then one over all the joints."""

    training: tuple[float, ...]
    held_out: tuple[float, ...]  # on blocks of time that were left out of the fit in turn
    description: tuple[float, ...]  # of the nominal values
