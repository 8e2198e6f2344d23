"""Every check of a fit that its logs and truth allow, in one result."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.estimation.posterior import has_servos
from sysid.estimation.torque.reduction import label_of
from sysid.files import PathLike
from sysid.identification.fit import Fit, as_fit
from sysid.identification.torque_errors import TorqueErrors, noise_in_band
from sysid.logs.log import Log
from sysid.logs.read import as_logs
from sysid.logs.stretches import shared_times
from sysid.notices import Notice
from sysid.simulation.engine import load_pybullet
from sysid.simulation.run import simulate
from sysid.simulation.scenario import Scenario
from sysid.simulation.truth import Truth, load_truth
from sysid.validation.checked import Checked, LogScore, check_log
from sysid.validation.closed_loop import FRESH, Tracking, track
from sysid.validation.explanation import contacts_to_blame
from sysid.validation.failures import failures_of
from sysid.validation.position_check import PositionCheck, PositionScore, check_positions
from sysid.validation.recovery import Recovery, recovery_of
from sysid.validation.replay import Replay, replay
from sysid.validation.score import pooled_errors
from sysid.validation.servo_tracking import ServoTracking, track_servos

_NEW_SECONDS = 10.0


class Totals(NamedTuple):
    """Each has a value for every joint, then one over all the joints."""

    errors: Array
    description: Array
    inside: Array  # the share of raw samples in the 95% band


@dataclass(frozen=True, eq=False)
class Validation:
    fit: Fit
    logs: tuple[LogScore, ...]
    worst: Checked | None  # the log with the largest error
    replay: Replay | None  # of that log
    recovery: Recovery | None
    tracking: Tracking | ServoTracking | None
    notices: tuple[str, ...]  # why a check was left out
    motions: tuple[PositionScore, ...] = ()  # in place of `logs`, for a fit to motion
    worst_motion: PositionCheck | None = None

    @property
    def failures(self) -> list[str]:
        """One sentence for each gross error. The validation has passed if there is none."""
        return failures_of(self.fit, self.logs, self.recovery, self.tracking, self.motions)

    @property
    def scored(self) -> tuple[LogScore | PositionScore, ...]:
        """Every log, whether by its torque or by its motion."""
        return (*self.logs, *self.motions)


def validate(
    fit: Fit | PathLike,
    logs: Log | PathLike | Iterable[Log | PathLike] = (),
    *,
    truth: Truth | PathLike | None = None,
    columns: Mapping[str, Any] | None = None,
    controller: PathLike | None = None,
) -> Validation:
    """Score the fit on the logs, one at a time. With a `truth`, compare with it and close the loop, as `track` does.

    A fit to motion is scored by the positions that it simulates, and any other by its torque.
    Each may be given by its path. Logs are then read with the column map `columns`.
    """
    fit = as_fit(fit, "validate")
    if isinstance(truth, str | os.PathLike):
        truth = load_truth(truth)
    if isinstance(logs, str) or not isinstance(logs, Iterable):
        logs = [logs]
    recovery = recovery_of(fit, truth) if truth else None
    scores, notices = list[LogScore](), list[str]()
    worst, worst_log, drift = None, None, None
    motions, worst_motion = list[PositionScore](), None
    of_servos = has_servos(fit.posterior)
    given = as_logs(logs := list(logs), fit.robot, columns, "validate")
    for log in [_new_motion(truth)] if of_servos and truth and not logs else given:
        if fit.posterior.motion:
            moved = check_positions(fit, log)
            motions.append(moved.score)
            if worst_motion is None or moved.score.errors[-1] > worst_motion.score.errors[-1]:
                worst_motion = moved
            continue
        checked = check_log(fit, log)
        scores.append(_kept(checked, log))
        if worst is None or checked.score.errors[-1] > worst.score.errors[-1]:
            worst, worst_log = checked, log
    if not (scores or motions or truth):
        raise SysidError("There is nothing to validate against. Give a log that was not fitted, or --truth.")
    if worst and worst_log and worst.score.usable.any(axis=0).all():
        try:
            drift = replay(fit, worst_log)
        except SysidError as error:
            notices.append(Notice("no-replay", f"The replay was left out. {error}"))
    elif worst:
        notices.append(
            Notice(
                "no-replay", "The replay was left out, since it needs a live torque at every joint, and each to move."
            )
        )
    tracking: Tracking | ServoTracking | None = None
    if truth and any(joint.passive for joint in fit.robot.joints):
        notices.append(Notice("no-closed-loop", "The closed loop was left out, since it needs a motor at every joint."))
    elif truth:
        try:
            load_pybullet()
        except SysidError as error:
            notices.append(Notice("no-closed-loop", f"The closed loop was left out. {error}"))
        else:
            tracking = track_servos(fit, truth) if of_servos else track(fit, truth, controller=controller)
    return Validation(
        fit, tuple(scores), worst, drift, recovery, tracking, tuple(notices), tuple(motions), worst_motion
    )


def _new_motion(truth: Truth) -> Log:
    """Of the true servos. Their torque would be no test of a fit that never knew its scale."""
    scenario = Scenario(
        truth.robot, truth.robot, truth.rate, _NEW_SECONDS, sensors=truth.sensors, firmware=truth.firmware
    )
    return replace(simulate(scenario, seed=truth.seed + FRESH).log, name="the true arm")


def totals(logs: Iterable[LogScore]) -> Totals:
    logs = list(logs)
    counts = np.sum([log.inside for log in logs], axis=0)
    inside, tried = np.column_stack([counts, counts.sum(axis=1)])
    return Totals(
        pooled_errors(log.squares for log in logs),
        pooled_errors(log.description for log in logs),
        np.divide(inside, tried, out=np.full(len(tried), np.nan), where=tried > 0),
    )


def torque_errors(fit: Fit, logs: Sequence[LogScore]) -> TorqueErrors:
    """Over all these logs."""
    squares, seconds = sum(log.squares[0] for log in logs), np.sum([log.joint_seconds for log in logs], axis=0)
    rms = np.sqrt(np.divide(squares, seconds, out=np.full(len(seconds), np.nan), where=seconds > 0))
    return TorqueErrors(fit.robot, totals(logs).errors, rms, noise_in_band(fit.posterior))


def _kept(checked: Checked, log: Log) -> LogScore:
    score, signals, label = checked.score, checked.score.signals, label_of(log)
    return LogScore(
        name=log.name,
        sha256=label.sha256,
        fitted=any(record.sha256 == label.sha256 or shared_times(record, label) for record in checked.fit.logs),
        seconds=float(score.usable.any(axis=1).sum() / signals.rate),
        joint_seconds=score.usable.sum(axis=0) / signals.rate,
        cutoff=float(signals.cutoff),
        lag=score.lag,
        squares=score.squares,
        description=checked.description.squares,
        inside=checked.inside,
        notices=(*log.notices, *signals.notices, *score.notices),
        touched=contacts_to_blame(checked, log),
    )
