"""A fit in words, for the terminal, and as plain data."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sysid.consistency.link_values import physical_values
from sysid.diagnostics.as_built import as_built_words
from sysid.diagnostics.motion_review import REMARKS
from sysid.errors import Finding
from sysid.identification.currents import ignored_words, passed_over
from sysid.identification.fit import Fit, is_impossible, is_of_current, shows_links
from sysid.identification.motion_fit import has_servos
from sysid.identification.steady_friction import steady_friction
from sysid.logs.effort import WARNINGS, Caveat
from sysid.report import fit_sheets, position_sheets, position_summary
from sysid.report.constant_sheets import constant_key, constant_sheet, model_lines
from sysid.report.sheet import duration, estimate_data, figure, percent, plus_minus, wrapped
from sysid.wording import counted, listed

GOOD, FAIR = 0.05, 0.15  # held-out errors
GOOD_SERVO, FAIR_SERVO = 0.3, 0.7  # of the command's own error, since any servo stays near its command
_LISTED = 5  # findings, unless the details are asked for
_PLANAR_KEY = "m is a link's mass, l its length, lg from its joint to its centre of mass, J its inertia about that."


def faults_of(fit: Fit) -> list[Finding]:
    """The findings that call for a change."""
    return [finding for finding in fit.findings if not (fit.posterior.motion and finding.kind in REMARKS)]


def grade(fit: Fit) -> str:
    error, motion = fit.scores.held_out[-1], fit.posterior.motion
    if motion and not np.isnan(command := motion.errors.command.mean()):
        error = max(motion.errors.held_out.mean() - motion.noise.mean(), 0.0)
        return "Good" if error < GOOD_SERVO * command else "Fair" if error < FAIR_SERVO * command else "Poor"
    return "Good" if error < GOOD else "Fair" if error < FAIR else "Poor"


def headline(fit: Fit) -> str:
    """A small error is no praise while something is wrong."""
    verdict = "Fit" if faults_of(fit) and grade(fit) != "Poor" else f"{grade(fit)} fit"
    found = f" with {counted(len(fit.findings), 'finding')}" if fit.findings else ""
    if (motion := fit.posterior.motion) and not is_impossible(fit):
        return f"{verdict}{found}: {position_summary.held_out_words(fit.robot, motion)}"
    if is_impossible(fit):
        given = " and what was given" * bool(fit.settings.known or fit.settings.assume)
        error, signal = percent(fit.scores.held_out[-1]), "motion" if motion else "torque"
        return (
            f"Unreliable fit: no possible arm agrees with the logs{given}, though held-out {signal} has {error} error."
        )
    errors = percent(fit.scores.held_out[-1]), percent(fit.scores.description[-1])
    return f"{verdict}{found}: {errors[0]} error on held-out torque, where the description has {errors[1]}."


def finding_messages(fit: Fit) -> list[str]:
    """The folder of a fit's only log is left out."""
    path = fit.logs[0].name if len(fit.logs) == 1 else ""
    return [finding.renamed(path, Path(path).name).message for finding in fit.findings]


def reservations(fit: Fit) -> list[str]:
    """That the effort is known to be current, and what the user had ignored."""
    found = [WARNINGS[Caveat.CURRENT]] if is_of_current(fit) else []
    if kinds := passed_over(fit.settings.ignore, fit.findings, fit.logs):
        found.append(ignored_words(kinds))
    return found


def origin(fit: Fit) -> str:
    logs = Path(fit.logs[0].name).name if len(fit.logs) == 1 else counted(len(fit.logs), "log")
    seconds, band = duration(sum(log.seconds for log in fit.logs)), _span(figure(log.cutoff) for log in fit.logs)
    if motion := fit.posterior.motion:
        horizon = figure(motion.horizon)
        return f"{fit.robot.name} by {fit.settings.method}: {seconds} of {logs}, simulated {horizon} s at a time."
    lags = _span(f"{1e3 * log.lag:z.1f}" for log in fit.logs)
    lag = fit_sheets.lag_text(fit.logs[0].lag, fit.logs[0].lag_std) if len(fit.logs) == 1 else lags
    return f"{fit.robot.name} by {fit.settings.method}: {seconds} of {logs}, band {band} Hz, torque lag {lag} ms."


def determined(fit: Fit) -> str:
    sources = [fit.posterior.estimates[name].source for name in fit_sheets.base_names(fit)]
    left = sources.count("prior") + sources.count("undetermined")
    fate = "is undetermined" if "undetermined" in sources else "leans on the description"
    if not left:
        return f"The data determine all {len(sources)} base parameters, which set the links' torque."
    return f"The data determine {len(sources) - left} of the {len(sources)} base parameters; the rest {fate}."


def as_built(fit: Fit) -> list[str]:
    """How the arm departs from its drawing, how friction differs between the logs, and what is taken on trust."""
    posterior, sentences = fit.posterior, []
    if posterior.motion:
        return []
    if phrases := as_built_words(posterior):
        sentences.append(f"As built, {listed(phrases)}.")
    if posterior.friction_spread:
        sentences.append(
            f"Friction differs by {posterior.friction_spread:.0%} from log to log, which its intervals count."
        )
    if constants := posterior.torque_constants:
        trusted = f"The load's mass, {constants.load_mass:g} kg on {constants.load_link}, is taken on trust"
        return [*sentences, f"{trusted}, and sets the scale of the torques and the masses."]
    return [
        *sentences,
        f"The scale of {fit.robot.joint_names[0]}'s torque is taken on trust, and sets that of the masses.",
    ]


def physical_advice(fit: Fit) -> list[str]:
    """This solves for the physical arm."""
    return [*[fit.physical.cost.message] * fit.physical.cost.large, *fit.physical.advice]


def fit_text(fit: Fit, *, details: bool = False) -> str:
    advice = physical_advice(fit) if details or shows_links(fit) else []
    findings = [f"! {message}" for message in finding_messages(fit)]
    if is_impossible(fit):
        findings, advice = [f"! {advice[1]} {advice[0]}", *findings], []
    if len(findings) > _LISTED and not details:
        findings[_LISTED - 1 :] = [f"! And {len(findings) - _LISTED + 1} more, which --details lists."]
    findings += [f"! {words}" for words in reservations(fit)]
    parts = [wrapped(headline(fit), *findings, origin(fit), determined(fit), *as_built(fit))]
    motion = fit.posterior.motion
    parts.append((position_sheets.error_sheet(fit, motion) if motion else fit_sheets.joint_sheet(fit)).text())
    if has_servos(fit.posterior):
        parts.append(f"{position_sheets.servo_sheet(fit).text()}\n{wrapped(position_sheets.SERVO_KEY)}")
    if fit.posterior.torque_constants:
        parts += [f"{constant_sheet(fit).text()}\n{wrapped(constant_key(fit))}", model_lines(fit)]
    if details or (fit_sheets.coefficients_mislead(fit) and not motion):
        parts.append(f"{fit_sheets.friction_sheet(fit).text()}\n{wrapped(fit_sheets.FRICTION_KEY)}")
    if details or shows_links(fit):
        parts += [_links(fit, details), wrapped(*advice)]
    if details:
        parts += [
            "Base parameters:\n" + fit_sheets.parameter_sheet(fit, fit_sheets.base_names(fit)).text(),
            "Drive terms:\n" + fit_sheets.parameter_sheet(fit, fit_sheets.drive_names(fit)).text(),
            f"Model comparison:\n{fit_sheets.comparison_sheet(fit).text()}\n{wrapped(fit_sheets.COMPARISON_KEY)}",
            fit_sheets.log_sheet(fit).text(),
        ]
    return "\n\n".join(part for part in parts if part.strip())


def _links(fit: Fit, details: bool) -> str:
    """A table, or a line with the values that are determined where the table would not fit a screen."""
    names = list(physical_values(fit.robot))
    if details or len(names) <= 16:
        key = [wrapped(_PLANAR_KEY)] if fit.robot.lengths else []
        return "\n".join([fit_sheets.parameter_sheet(fit, names).with_footnotes(), *key])
    found = {name: fit.parameters[name] for name in names if fit.parameters[name].source == "data"}
    values = [f"{name} = {plus_minus(estimate)} {estimate.unit}" for name, estimate in found.items()]
    return wrapped(f"From the data: {listed(values, 8)}.") if values else ""


def fit_data(fit: Fit, *, details: bool = False) -> dict[str, Any]:
    """Each list of errors has one for every joint, then one over all the joints."""
    links = details or shows_links(fit)
    estimates = fit.parameters if links else fit.posterior.estimates | fit.posterior.constant_estimates
    return {
        "robot": fit.robot.name,
        "joints": fit.robot.joint_names,
        "verdict": headline(fit),
        "errors": fit.scores._asdict(),
        **({"position_errors": fit.posterior.motion.errors._asdict()} if fit.posterior.motion else {}),
        "findings": [finding._asdict() for finding in fit.findings],
        "ignored": passed_over(fit.settings.ignore, fit.findings, fit.logs),
        "parameters": {name: estimate_data(estimate) for name, estimate in estimates.items()},
        "friction": {name: _friction_data(fit, motor) for motor, name in enumerate(fit.robot.joint_names)},
        "model_lines": model_lines(fit) if fit.posterior.torque_constants else "",
        "advice": physical_advice(fit) if links else [],
        "comparison": [
            {"term": choice.name, "evidence": choice.evidence, "kept": choice.kept, "reason": choice.reason}
            for choice in fit.posterior.comparison
        ],
        "settings": vars(fit.settings),
        "logs": [log._asdict() for log in fit.logs],
    }


def _friction_data(fit: Fit, motor: int) -> dict[str, Any]:
    point, low, typical = steady_friction(fit.posterior, motor)
    return {
        "load": point.load,
        "low": {"speed": point.low_speed, **estimate_data(low)},
        "typical": {"speed": point.speed, **estimate_data(typical)},
    }


def _span(numbers: Iterable[str]) -> str:
    ordered = sorted(numbers, key=float)
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))
