"""A validation in words, for the terminal, and as plain data."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sysid.consistency.link_values import physical_values
from sysid.estimation.posterior import has_servos
from sysid.identification.finding_words import faults_of
from sysid.report import fit_sheets, position_sheets, position_summary, validation_sheets
from sysid.report.fit_summary import error_causes
from sysid.report.sheet import estimate_data, figure, percent, wrapped
from sysid.validation.checked import LogScore
from sysid.validation.closed_loop import Tracking
from sysid.validation.position_check import pooled
from sysid.validation.recovery import Recovery
from sysid.validation.replay import Replay
from sysid.validation.servo_tracking import ServoTracking
from sysid.validation.validate import Validation, torque_errors, totals
from sysid.wording import counted, listed

FILTERED = "Torque errors are after low-pass filtering."
_LISTED = 5  # failures, logs or misses, unless the details are asked for
_NARROW = 0.85  # a 95% band that holds less than this is worth a word
_NARROW_AT_JOINT = 0.75  # one joint's share varies more than the arm's


def headline(validation: Validation) -> str:
    outcome = "Failed" if validation.failures else "Passed"
    if validation.motions:
        return f"{outcome}: {position_summary.scored_words(validation.fit.robot, validation.motions)}"
    if logs := validation.logs:
        errors, nominal = torque_errors(validation.fit, logs), totals(logs).description[-1]
        which = Path(logs[0].name).name if len(logs) == 1 else counted(len(logs), "log")
        if not validation.failures and errors.grade != "Good":
            outcome += f", with a {errors.grade.lower()} fit"
        return (
            f"{outcome}: {percent(errors.shares[-1])} error on the torque of {which}{errors.overall_torque()}, "
            f"where the nominal model has {percent(nominal)}.{errors.worst_joint()}"
        )
    assert validation.recovery
    error, nominal = validation.recovery.errors[-1], validation.recovery.description[-1]
    return f"{outcome}: {percent(error)} error on the true torque, where the nominal model has {percent(nominal)}."


def cautions(validation: Validation) -> Iterator[str]:
    """What does not fail a validation, but weakens it."""
    if fitted := [log.name for log in validation.scored if log.fitted]:
        which = f"{Path(fitted[0]).name} was" if len(fitted) == 1 else f"{len(fitted)} of the logs were"
        yield f"{which} fitted, so this score flatters. Validate on a log of another motion."
    if validation.scored:
        yield from _narrow_band(validation)
    yield from validation.notices


def _narrow_band(validation: Validation) -> Iterator[str]:
    inside = pooled(validation.motions, "inside") if validation.motions else totals(validation.logs).inside
    worst = int(np.argmin(np.nan_to_num(inside[:-1], nan=1.0)))
    remedy = "Fit logs like this one together with the others."
    if inside[-1] < _NARROW:
        yield f"The 95% band holds only {inside[-1]:.0%} of the samples. {remedy}"
    elif inside[worst] < _NARROW_AT_JOINT:
        joint = validation.fit.robot.joint_names[worst]
        yield f"The 95% band holds only {inside[worst]:.0%} of the samples of {joint}. {remedy}"


def observations(validation: Validation) -> Iterator[str]:
    """One sentence for each check."""
    if logs := validation.logs:
        lag = f" The torque lags by {1e3 * logs[0].lag:z.1f} ms." if len(logs) == 1 else ""
        yield f"{FILTERED} The 95% band holds {totals(logs).inside[-1]:.1%} of the raw samples.{lag}"
    if validation.motions:
        yield from position_summary.method_words(validation.fit.robot, validation.motions)
    if validation.replay:
        yield _of_replay(validation.replay)
    if validation.recovery:
        yield _of_recovery(validation.recovery)
    if validation.tracking:
        yield of_tracking(validation.tracking)


def _of_replay(replay: Replay) -> str:
    error = replay.share("identified")
    outcome = "runs away" if error == float("inf") else f"is off by {percent(error)} of the distance moved"
    rival = f" (nominal model: {percent(replay.share('description'))})" if "description" in replay.drift else ""
    return f"Simulated from the logged torque for {replay.horizon:g} s, the arm {outcome}{rival}."


def _of_recovery(recovery: Recovery) -> str:
    held, count = validation_sheets.held_count(recovery)
    lacks = f" The model lacks the true {listed(recovery.left_out, 4)}." if recovery.left_out else ""
    return f"The 95% interval holds the truth for {held} of {count} parameters.{lacks}"


def of_tracking(tracking: Tracking | ServoTracking) -> str:
    if isinstance(tracking, ServoTracking):
        return (
            f"The fit's inverse model tracks {figure(tracking.improvement)} times better than sending the reference. "
            f"It has {tracking.ratio:.2f} times the error of one that knows the true drive values."
        )
    if tracking.trials["identified"].diverged or tracking.trials["true"].diverged:
        return "In closed loop the arm ran away."
    ours = tracking.trials["identified"].overall

    def against(name: str) -> str:
        trial = tracking.trials[name]
        return "is unstable" if trial.diverged else f"has {figure(trial.overall / ours)} times the fit's"

    return (
        f"In closed loop, the fit's controller has {tracking.ratio:.2f} times the tracking error of one that knows the "
        f"true arm. The nominal model's {against('description')}, and PD alone {against('PD')}."
    )


def validation_text(validation: Validation, *, details: bool = False) -> str:
    most, robot, failures = None if details else _LISTED, validation.fit.robot, validation.failures
    problems = [*failures[:most], *[f"And {len(failures) - _LISTED} more."] * (len(failures[:most]) < len(failures))]
    if findings := faults_of(validation.fit):
        more = f" --report gives {len(findings) - 1} more." * (len(findings) > 1)
        problems.append(f"The fit itself has {counted(len(findings), 'finding')}. {findings[0].message}{more}")
    marked = (f"! {problem}" for problem in (*problems, *cautions(validation)))
    causes = error_causes([validation.worst] if validation.worst else [])
    parts = [wrapped(headline(validation), *marked, *causes, *observations(validation))]
    if validation.logs:
        parts.append(validation_sheets.score_sheet(validation).text())
    if len(validation.logs) > 1 or (validation.logs and details):
        title = f"The {most} worst logs:\n" if most and len(validation.logs) > most else ""
        parts.append(title + validation_sheets.scored_log_sheet(validation, most).text())
    if motions := validation.motions:
        parts.append(position_sheets.scored_joint_sheet(validation.fit, motions).text())
        if len(motions) > 1 or details:
            title = f"The {most} worst logs:\n" if most and len(motions) > most else ""
            parts.append(title + position_sheets.simulated_log_sheet(robot, motions, most).text())
    if recovery := validation.recovery:
        names = list(recovery.parameters if details else physical_values(robot))
        if has_servos(validation.fit.posterior) and not details:
            names = [name for name in fit_sheets.drive_names(validation.fit) if name.startswith(("kp", "delay"))]
            parts.append(validation_sheets.truth_sheet(recovery, names).text())
        if details or (robot.lengths and len(names) <= 16 and not has_servos(validation.fit.posterior)):
            parts.append(validation_sheets.truth_sheet(recovery, names).text())
        elif misses := [name for name, found in recovery.parameters.items() if found.held is False]:
            parts.append(wrapped(f"Outside their intervals: {listed(misses, 8)}. --details lists all."))
    if validation.tracking and (details or not validation.logs or robot.size <= 3):
        parts.append(validation_sheets.tracking_sheet(robot, validation.tracking).text())
    if validation.tracking and details:
        parts.append(validation_sheets.effort_sheet(robot, validation.tracking).text())
    return "\n\n".join(parts)


def validation_data(validation: Validation) -> dict[str, Any]:
    """Each list of errors or shares has one for every joint, then one over all the joints."""
    failures = validation.failures
    data: dict[str, Any] = {
        "passed": not failures,
        "verdict": headline(validation),
        "failures": failures,
        "cautions": list(cautions(validation)),
        "joints": validation.fit.robot.joint_names,
        "logs": [_log_data(log) for log in validation.logs],
    }
    if validation.logs:
        data |= totals(validation.logs)._asdict() | {"rms_errors": torque_errors(validation.fit, validation.logs).rms}
    if validation.motions:
        data |= position_summary.scores_data(validation.motions)
    if replay := validation.replay:
        drift = {name: series[-1] for name, series in replay.drift.items()}
        data["replay"] = {"horizon": replay.horizon, "starts": replay.starts, "moved": replay.moved[-1], "drift": drift}
    if validation.recovery:
        data |= recovery_data(validation.recovery)
    if tracking := validation.tracking:
        trials = {name: {"error": t.error_rms, "effort": t.effort_rms} for name, t in tracking.trials.items()}
        if isinstance(tracking, ServoTracking):
            loop = {"rate": tracking.rate, "improvement": tracking.improvement}
        else:
            loop = asdict(tracking.loop)
        data["closed_loop"] = {**loop, "ratio": tracking.ratio, "controllers": trials}
    return data


def recovery_data(recovery: Recovery) -> dict[str, Any]:
    parameters = {
        name: estimate_data(found.estimate) | {"truth": found.truth, "error": found.error, "held": found.held}
        for name, found in recovery.parameters.items()
    }
    torque = {"errors": recovery.errors, "description": recovery.description, "left_out": recovery.left_out}
    return {"parameters": parameters, "truth": torque}


def _log_data(log: LogScore) -> dict[str, Any]:
    fields = {name: getattr(log, name) for name in ("name", "sha256", "fitted", "seconds", "cutoff", "lag", "notices")}
    fields["contacts"] = log.touched.times if log.touched else ()
    return fields | totals([log])._asdict()
