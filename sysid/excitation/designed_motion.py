"""A designed motion."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sysid.arrays import Array
from sysid.backups import back_up
from sysid.errors import SysidError
from sysid.excitation.limits import Envelope
from sysid.excitation.ros import trajectory_lines
from sysid.excitation.safety import Inspector
from sysid.excitation.scene import Scene
from sysid.files import PathLike, check_output, opening, replacing
from sysid.logs.csv_writer import write_csv
from sysid.logs.motion import Motion


class Forecast(NamedTuple):
    """The recording should give a 95% interval of ± `after`. For a torque, that is its RMS over the workspace."""

    name: str
    unit: str
    value: float  # the best guess; NaN for a torque or a payload
    before: float  # as the earlier fit leaves it; infinite without one
    after: float
    determined: bool  # if not, the interval leaves out what the description must supply
    wanted: bool  # whether the motion was designed for it


@dataclass(frozen=True, eq=False, repr=False)
class Design(Motion):
    """A motion, with what was checked of it and what it should tell."""

    envelope: Envelope
    values: Array  # (5, samples, joints): each of `limits.QUANTITIES`
    scene: Scene
    gap: tuple[float, str]  # the narrowest, in m, and between what; infinite if nothing comes near
    goal: str
    gain: float  # how many times less variance than the random motion that the search started from
    noise: Array  # (joints,): of one torque sample, which the forecasts assume
    forecasts: tuple[Forecast, ...]
    notes: tuple[str, ...]  # on collisions: which shapes were used, and what was exempt
    notices: tuple[str, ...]  # on what had to be assumed
    further_limits: dict[str, dict[str, float]]  # by joint and name: the largest share used of each `Constraint`
    shortfalls: tuple[str, ...]  # on the limits whose margin is not kept
    inspector: Inspector  # that passed it. Its gauge is closed.
    slow: float = 1.0  # how many times its time was stretched. The gain and the forecasts are for full speed.

    @property
    def motion(self) -> Motion:
        return Motion(self.t, self.q, self.qd, self.qdd)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return self.envelope.robot.joint_names

    @property
    def held(self) -> dict[str, float]:
        """Where the joints that do not move must stand, in rad or m."""
        return dict(self.envelope.robot.locked)

    def save(self, path: PathLike) -> None:
        """Write our CSV, or for a name that ends in .yaml a ROS 2 JointTrajectory."""
        source, suffix = self.envelope.robot.source, Path(path).suffix.lower()
        check_output(path, source.files)
        if suffix not in (".csv", ".yaml", ".yml"):
            raise SysidError(f"{path}: give the motion a name that ends in .csv or .yaml or .yml.")
        back_up_unless_designed(path)
        if suffix == ".csv":
            write_csv(path, self.joint_names, self.t, position=self.q, velocity=self.qd, acceleration=self.qdd)
        else:
            with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(trajectory_lines(self, self.joint_names))

    def __repr__(self) -> str:
        return f"Design({self.envelope.robot.name!r}, {self.t[-1]:g} s, for {self.goal})"


def back_up_unless_designed(path: PathLike) -> None:
    """A designed motion is known by its first line: of states without effort, of commands alone, or of a trajectory."""
    header = opening(path).partition(b"\n")[0]
    states = b"_acceleration" in header and b"_effort" not in header
    commands = header.startswith(b"time,") and header.count(b"_command") == header.count(b",")
    if not (states or commands or header.startswith(b"joint_names:")):
        back_up(path, "was not a designed motion")
