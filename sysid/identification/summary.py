"""A log, reduced to what the fit needs of it. Logs are reduced independently, so anywhere and in any order."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import derive
from sysid.errors import Finding, SysidError
from sysid.identification import inadequacy
from sysid.identification.calibration import Calibration
from sysid.identification.candidates import candidates_of
from sysid.identification.findings.diagnose import diagnose
from sysid.identification.findings.raw import screen_raw
from sysid.identification.findings.screen import screen
from sysid.identification.problem import Problem, triangle
from sysid.identification.records import Activity, LogRecord, Settings
from sysid.identification.rows import rows_of
from sysid.identification.scatter import scatter_of
from sysid.logs.log import Log
from sysid.regression.evidence import Pick
from sysid.robot.robot import Robot
from sysid.signals.prepare import Signals, prepare

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Summary:
    """Its size does not grow with the log's. Factors are each joint's triangular table, as `Problem` lays it out."""

    record: LogRecord
    activity: Activity
    folds: tuple[tuple[Array, ...], ...]  # for each block of time, with white noise of unit variance
    plain: tuple[tuple[Array, ...], ...]  # and those without weights, in N·m, to measure errors with
    picks: tuple[Pick, ...]  # what this log alone would choose
    dof: float
    noise: Array  # as `Fit.noise`
    noise_density: Array
    inadequacy: Array
    systematic: Array  # (joints,): the share of the residual's variance that is inadequacy
    visits: tuple[tuple[Array, float], ...]  # for each joint, as `inadequacy.visits` gives them
    findings: tuple[Finding, ...]


def summarise(robot: Robot, log: Log, settings: Settings) -> Summary:
    candidates = candidates_of(derive(robot), settings)
    overruled = screen_raw(robot, log, settings.ignore)
    signals = prepare(robot, log, cutoff=settings.cutoff)
    findings, ignored = screen(robot, log, signals, settings.ignore)
    findings = (*overruled, *findings)
    label = LogRecord(log.name, log.sha256, len(log.t), 0.0, 0.0, 0.0, 0.0, 0.0, log.notices, log.caveats)
    del log  # a long one's samples can go before its rows are built, if the caller keeps no hold of them
    calibration = Calibration(Problem(candidates, activity_of(signals)), rows_of(candidates, signals, ignored))
    if not calibration.active:
        message = (
            f"{label.name}: the arm moves too little to be identified. Record several seconds of every joint moving."
        )
        raise SysidError(message, [*findings, Finding("still", robot.joint_names, message)])
    calibration.start()
    calibration.refine()
    calibration.judge()
    return _summary(label, calibration, (*findings, *diagnose(label.name, calibration, findings, settings.ignore)))


def activity_of(signals: Signals) -> Activity:
    torque, speed, acceleration = (np.sqrt(np.mean(signals.joined(f) ** 2, axis=0)) for f in ("tau", "qd", "qdd"))
    return Activity(np.maximum(torque, 1e-4 * torque.max() or 1.0), speed, acceleration)


def _summary(label: LogRecord, calibration: Calibration, findings: tuple[Finding, ...]) -> Summary:
    problem, rows, signals = calibration.problem, calibration.rows, calibration.rows.signals
    spectra = [calibration.spectra[joint] for joint in calibration.active]
    inflation = float(np.median([spectrum.inflation for spectrum in spectra]))
    fold = np.cumsum(calibration.usable.any(axis=1)) - 1
    fold = fold * FOLDS // (fold[-1] + 1)

    def reduced(joint: int) -> tuple[list[Array], list[Array]]:
        own = fold[calibration.kept[:, joint]]
        white, plain = (
            calibration.whitened(joint) / np.sqrt(inflation),
            calibration.tables[joint][calibration.kept[:, joint]],
        )
        return [triangle(white[own == k]) for k in range(FOLDS)], [triangle(plain[own == k]) for k in range(FOLDS)]

    folds, plain = zip(*calibration.each(reduced), strict=True)
    robot = problem.candidates.model.robot
    lag_std = float(np.linalg.norm(calibration.found.root[-1]) * np.sqrt(inflation))
    seconds = float(np.sum(calibration.kept.any(axis=1)) / (2 * signals.cutoff))
    notices = (*label.notices, *signals.notices, *_notices(calibration))
    rates = float(signals.logged_rate), float(signals.cutoff)
    record = LogRecord(
        label.name, label.sha256, label.samples, seconds, *rates, calibration.lag, lag_std, notices, label.caveats
    )
    density = [np.sqrt(s.variance(np.array([0.15]))[0] / (2 * signals.cutoff)) for s in calibration.spectra]
    return Summary(
        record,
        problem.activity,
        tuple(zip(*folds, strict=True)),
        tuple(zip(*plain, strict=True)),
        calibration.found.picks,
        max(3.0, 1 / float(np.mean([1 / spectrum.dof for spectrum in spectra]))),
        scatter_of(problem.candidates.model, calibration.found.mean[: problem.weights], signals),
        np.array(density),
        calibration.inadequacy,
        calibration.systematic,
        tuple(inadequacy.visits(robot, rows, joint, kept) for joint, kept in enumerate(calibration.kept.T)),
        findings,
    )


def _notices(calibration: Calibration) -> list[str]:
    rows, notices = calibration.rows, []
    far = (calibration.usable & ~calibration.kept).any(axis=1)
    if far.any():
        starts = rows.t[np.flatnonzero(np.diff(far, prepend=False) & far)]
        times = ", ".join(f"{start:.1f}" for start in starts[:4]) + (", ..." if len(starts) > 4 else "")
        seconds = far.sum() / (2 * rows.signals.cutoff)
        notices.append(
            f"Left out {seconds:.1f} s of torque that is far from the rest, as a push would be (at {times} s)."
        )
    if (idle := np.mean(~calibration.usable.any(axis=1))) > 0.1:
        notices.append(f"Left out the {idle:.0%} of the log in which the arm is at rest, where friction is unknown.")
    return notices
