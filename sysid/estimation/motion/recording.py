"""A log made ready to be simulated: its usable rows, its inputs, and its unbroken pieces."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.schedule import Inputs
from sysid.errors import Finding, SysidError
from sysid.estimation.motion.carried import Carried
from sysid.estimation.records import LogRecord
from sysid.logs.log import Log
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.signals.channel import position_channel
from sysid.signals.glitches import texture_of
from sysid.signals.repair_notices import spike_notices
from sysid.signals.timeline import timeline_of
from sysid.wording import counted, listed

# Samples that are closer together are thinned, since each costs a step of the simulation. A servo smooths its motion.
_CLOSEST, _CLOSEST_OF_SERVOS = 0.004, 0.01  # s
_GAP = 5.5  # usual steps: the input during a longer pause is unknown
FEWEST_SAMPLES = 12  # in a piece or a segment
_LEAST_NOISE = 1e-5  # of a large move: the simulation itself is no more exact


@dataclass(frozen=True, eq=False)
class Recording:
    t: Array  # (samples,), s from the log's first stamp
    q: Array  # (samples, joints)
    inputs: Inputs  # at the log's own rate. They are zero at a passive joint.
    pieces: tuple[slice, ...]  # of the samples, without a pause
    noise: Array  # (joints,): the std of one measured position
    record: LogRecord
    load: Carried | None = None  # a weighed one that the arm carries meanwhile

    @property
    def step(self) -> float:
        """The usual time between samples, in s."""
        return float(np.median(np.diff(self.t)))


def servos_in(robot: Robot, log: Log) -> tuple[bool, ...]:
    """Which joints are driven by their command."""
    return tuple(log.command is not None and not joint.passive for joint in robot.joints)


def recording_of(robot: Robot, log: Log) -> Recording:
    """The input is the command if there is one, or else the torque."""
    servos = servos_in(robot, log)
    passive = [joint.passive for joint in robot.joints]
    if any(servos):
        given = _held_over(np.asarray(log.command))
    else:
        given = np.zeros(log.q.shape) if all(passive) else log.torque
    given = np.where(passive, 0.0, given)
    if any(servos) and (empty := [robot.joint_names[j] for j in np.flatnonzero(np.isnan(given).all(axis=0))]):
        message = (
            f"{log.name}: the command of {listed(empty, 6)} has no usable numbers. Choose other columns with "
            "--command. A joint without a motor is given to --passive."
        )
        raise SysidError(message, [Finding("command", tuple(empty), message)])
    line = timeline_of(Log(log.t, log.q, given, name=log.name, stretches=log.stretches), robot.joint_names)
    q, given = (line.take(signal, slice(None)).T for signal in (log.q, given))
    wraps = np.array([joint.kind == "revolute" for joint in robot.joints]) & np.logical_not(servos)
    position = position_channel(line, log.q, texture_of(q.T[:, None]), wraps)
    q = position.take(slice(0, len(q))).T
    q[:, wraps] = np.unwrap(q[:, wraps], axis=0)  # a quick swing may wrap by much less than a turn

    step = float(np.median(np.diff(line.t)))
    gaps = line.gaps(_GAP * step)
    breaks = [0, *np.union1d(gaps, line.after_cuts).tolist(), len(q)]
    every = max(1, round((_CLOSEST_OF_SERVOS if all(servos) else _CLOSEST) / step))
    runs = [np.arange(start, end, every) for start, end in pairwise(breaks)]
    runs = [run for run in runs if len(run) >= FEWEST_SAMPLES]
    if not runs:
        message = f"{log.name}: no unbroken stretch is long enough to use. Record several seconds without a break."
        raise SysidError(message, [Finding("gaps", (), message)])
    ends = np.cumsum([len(run) for run in runs]).tolist()
    pieces = tuple(slice(end - len(run), end) for run, end in zip(runs, ends, strict=True))
    rows = np.concatenate(runs)

    notices = (*log.notices, *line.notices, *spike_notices(robot.joint_names, "position", position.spikes))
    if len(gaps):
        notices += (Notice("restarts", f"Started the simulation afresh after {counted(len(gaps), 'pause')}."),)
    seconds = float(sum(line.t[run[-1]] - line.t[run[0]] for run in runs))
    band = 1 / (2 * every * step)
    record = LogRecord(log.name, log.sha256, len(log.t), seconds, 1 / step, band, 0.0, 0.0, notices, log.stretches)
    return Recording(line.t[rows], q[rows], Inputs(line.t, given, servos), pieces, _noises(robot, q), record)


def _held_over(command: Array) -> Array:
    """A row without a command leaves the one before in force."""
    latest = np.where(np.isfinite(command), np.arange(len(command))[:, None], 0)
    return np.take_along_axis(command, np.maximum.accumulate(latest, axis=0), axis=0)


def _noises(robot: Robot, q: Array) -> Array:
    """(joints,). A reading that never changes hides its encoder's step, which is taken to be like the others'."""
    large_moves = np.array([joint.large_move for joint in robot.joints])
    shares = np.array([_noise(position) for position in q.T]) / large_moves
    changes = np.ptp(q, axis=0) > 0
    if changes.any():
        shares[~changes] = np.median(shares[changes])
    return np.maximum(shares, _LEAST_NOISE) * large_moves


def _noise(position: Array) -> float:
    """From the fourth differences, or the encoder's step where the joint mostly rests between counts."""
    white = np.median(np.abs(np.diff(position, 4))) / (0.6745 * np.sqrt(70))
    levels = np.diff(np.unique(position))
    count = np.quantile(levels, 0.1) if 0 < len(levels) < len(position) / 2 else 0.0
    return float(max(white, count / np.sqrt(12)))
