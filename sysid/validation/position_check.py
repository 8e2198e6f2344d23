"""A fit to motion against one log: the measured positions beside those that the fit simulates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.commands import screen_commands
from sysid.dynamics.rollout import Rollout
from sysid.errors import SysidError
from sysid.estimation.motion.held_joints import contacts_in
from sysid.estimation.motion.prediction import follow_schedule
from sysid.estimation.motion.recording import Recording, recording_of
from sysid.estimation.motion.segments import ShootingSegment, segments_of
from sysid.estimation.motion.shooting import LOST
from sysid.estimation.posterior import has_servos
from sysid.identification.fit import Fit
from sysid.logs.log import COMMAND, Log
from sysid.logs.stretches import shared_times
from sysid.signals.condition import least_travel

SERVO_HORIZON = 60.0  # s. A servo's error does not grow with time, so this only bounds the memory of a simulation.
_START_STEPS = 4  # of Gauss–Newton
_NUDGE = 1e-4  # of a start's doubt


class PositionScore(NamedTuple):
    """What is kept of a `PositionCheck`, whatever the log's length.

    Each array has a value for every joint, then one over all the joints. Errors are mean absolute ones, in rad or m.
    """

    name: str
    sha256: str
    fitted: bool  # the fit has used some of its samples, so its score flatters
    seconds: float
    horizon: float  # s: how long a simulation runs before it starts again from the measured state
    errors: Array
    description: Array  # NaN if it gives no servo gains
    command: Array  # of taking the command for the position; NaN without a servo
    still: Array  # of taking the mean position, as a model that knows nothing would
    inside: Array  # the share of the samples in the 95% band
    untouched: Array  # the error outside the contacts, which the verdict goes by
    contact_seconds: float  # in which something seems to hold or push a joint
    notices: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PositionCheck:
    """The series are (samples, joints), in rad or m, with the simulations end to end."""

    fit: Fit
    name: str  # of the log
    t: Array  # (samples,), s from the log's first stamp
    starts: Array  # (simulations,): the first sample of each
    measured: Array
    command: Array  # NaN at a joint without a servo
    simulated: Array
    reach: Array  # half the 95% band for a measured position
    described: Array  # simulated with the description's values; NaN if it gives no servo gains
    usable: Array  # of bool: not in a contact
    _recording: Recording
    _fitted: bool

    @cached_property
    def score(self) -> PositionScore:
        record, errors = self._recording.record, np.abs(self.simulated - self.measured)
        counts, touched = self.usable.sum(axis=0), ~self.usable.all(axis=1)
        sums = np.sum(errors * self.usable, axis=0)
        return PositionScore(
            name=self.name,
            sha256=record.sha256,
            fitted=self._fitted,
            seconds=record.seconds,
            horizon=record.seconds / len(self.starts),
            errors=_means(errors),
            description=_means(np.abs(self.described - self.measured)),
            command=_means(np.abs(self.command - self.measured)),
            still=_means(np.abs(self.measured - self.measured.mean(axis=0))),
            inside=_means(errors <= self.reach),
            untouched=np.append(sums, sums.sum()) / np.maximum(np.append(counts, counts.sum()), 1),
            contact_seconds=record.seconds * float(touched.mean()),
            notices=record.notices,
        )


def _means(series: Array) -> Array:
    return np.append(series.mean(axis=0), series.mean())


def check_positions(fit: Fit, log: Log) -> PositionCheck:
    """Servos run from the first pose, with no other measurement. Any other joint drifts away under any model, so such
    an arm is simulated as it was fitted: in short segments, each from the start that suits it best.
    """
    posterior, robot = fit.posterior, fit.robot
    recording = _recording(fit, log)
    servos = tuple(recording.inputs.held)
    segments = segments_of(robot, [recording], SERVO_HORIZON if all(servos) else None)
    rollout = Rollout(posterior.model, servos)
    nominal = posterior.model.values(robot)
    gains = [joint.drive.kp for joint, servo in zip(robot.joints, servos, strict=True) if servo]

    simulated, reaches, described = [], [], []
    for segment in segments:
        start, positions = _simulated(rollout, posterior.mean, segment, fit_start=not all(servos))
        simulated.append(positions)
        try:
            prediction = follow_schedule(posterior, segment.t, servos, segment.schedule, start)
            reaches.append(prediction.interval(noise=True)[1] - prediction.mean)
        except SysidError:  # it diverges, which its error shows
            reaches.append(np.zeros(positions.shape))
        if all(gains):
            described.append(_simulated(rollout, nominal, segment, fit_start=not all(servos))[1])
    errors = [positions - segment.q for positions, segment in zip(simulated, segments, strict=True)]
    usable = [
        np.vstack([np.ones(robot.size, bool), own.usable[1:]]) for own in contacts_in(robot, segments, errors, servos)
    ]

    t = np.concatenate([segment.t for segment in segments])
    measured = np.concatenate([segment.q for segment in segments])
    commands = recording.inputs.values[np.searchsorted(recording.inputs.t, t)] if any(servos) else np.nan
    label = recording.record
    return PositionCheck(
        fit=fit,
        name=log.name,
        t=t,
        starts=np.cumsum([0, *(len(segment.t) for segment in segments[:-1])]),
        measured=measured,
        command=np.where(servos, commands, np.full(measured.shape, np.nan)),
        simulated=np.concatenate(simulated),
        reach=np.concatenate(reaches),
        described=np.concatenate(described) if described else np.full(measured.shape, np.nan),
        usable=np.concatenate(usable),
        _recording=recording,
        _fitted=any(own.sha256 == label.sha256 or shared_times(own, label) for own in fit.logs),
    )


def _recording(fit: Fit, log: Log) -> Recording:
    """With the kind of input that was fitted. A torque is taken to be as late as it was in the fit's own logs."""
    robot = fit.robot
    if log.q.shape[1] != robot.size:
        raise SysidError(
            f"{log.name}: it has {log.q.shape[1]} joints, but the fit has {robot.size} "
            f"({', '.join(robot.joint_names)}). Give a log of those joints."
        )
    if not has_servos(fit.posterior):
        log = replace(log, channels={name: signal for name, signal in log.channels.items() if name != COMMAND})
    elif log.command is None:
        raise SysidError(
            f"{log.name}: the fit is of position servos, and this log has no commands to drive them with. "
            "Choose the columns of the goal positions with --command."
        )
    recording = recording_of(robot, log)
    if (np.ptp(recording.q, axis=0) <= least_travel(robot)).all():
        raise SysidError(f"{log.name}: no joint moves, so any fit would pass. Record the arm in motion.")
    if any(recording.inputs.held):
        screen_commands(robot, recording, fit.settings.ignore)
        return recording
    lag = float(np.average([own.lag for own in fit.logs], weights=[own.seconds for own in fit.logs]))
    return replace(recording, inputs=recording.inputs._replace(t=recording.inputs.t - lag))


def _simulated(rollout: Rollout, values: Array, segment: ShootingSegment, *, fit_start: bool) -> tuple[Array, Array]:
    """The start, (2·joints,), and the positions from it. Where they diverge, they are `LOST` from the measured ones."""
    lost = LOST * np.array([joint.large_move for joint in rollout.model.robot.joints])[:, None]

    def errors_from(starts: Array) -> Array:
        lanes = np.tile(np.append(values, 0.0)[:, None], starts.shape[1])
        with np.errstate(all="ignore"):
            return np.fmax(np.fmin(rollout(segment.schedule, lanes, starts) - segment.q[:, :, None], lost), -lost)

    start = best = segment.start
    least = errors_from(start[:, None])[:, :, 0]
    nudges = np.column_stack([0 * start, np.diag(_NUDGE * segment.start_std)])
    for _ in range(_START_STEPS if fit_start else 0):
        table = errors_from(start[:, None] + nudges).reshape(-1, nudges.shape[1])
        if np.sum(table[:, 0] ** 2) < np.sum(least**2):
            best, least = start, table[:, 0].reshape(least.shape)
        # The measured start is a prior, against errors of their present size.
        slopes, prior = (table[:, 1:] - table[:, :1]) / _NUDGE, np.mean(table[:, 0] ** 2) + 1e-30
        away = (start - segment.start) / segment.start_std
        step = np.linalg.solve(slopes.T @ slopes + prior * np.eye(len(start)), slopes.T @ table[:, 0] + prior * away)
        start = start - step * segment.start_std
    return best, segment.q + least


def pooled(scores: Sequence[PositionScore], field: str) -> Array:
    """One of the scores' means, over all their logs."""
    values = [getattr(score, field) for score in scores]
    return np.average(values, axis=0, weights=[score.seconds for score in scores])
