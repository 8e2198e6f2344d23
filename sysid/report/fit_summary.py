"""A fit in words, for the terminal, and as plain data."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sysid.consistency.link_values import physical_values
from sysid.diagnostics.as_built import as_built_words
from sysid.estimation.posterior import has_servos
from sysid.identification.currents import ignored_words, passed_over
from sysid.identification.finding_words import faults_of, finding_messages, remarks_of
from sysid.identification.fit import Fit, is_impossible, is_of_current, shows_links
from sysid.identification.steady_friction import steady_friction
from sysid.identification.torque_errors import held_out_errors
from sysid.logs.effort import WARNINGS, Caveat
from sysid.report import fit_sheets, position_sheets, position_summary
from sysid.report.constant_sheets import constant_key, constant_sheet, model_lines
from sysid.report.link_sheet import PLANAR_KEY, link_key, link_sheet
from sysid.report.sheet import duration, estimate_data, figure, percent, plus_minus, wrapped
from sysid.report.transmission_sheet import transmission_key, transmission_sheet, transmission_words
from sysid.validation.checked import Checked
from sysid.validation.position_noise import position_noise
from sysid.wording import counted, listed

GOOD, FAIR = 0.05, 0.15  # errors, as shares of the motion or of the torque
GOOD_SERVO, FAIR_SERVO = 0.3, 0.7  # of the command's own error, since any servo stays near its command
_LISTED = 5  # findings, unless the details are asked for
_ROWS = 16  # of link values, likewise


def grade(fit: Fit) -> str:
    """Good, Fair or Poor. A joint of a fit to motion that follows poorly has a finding of its own."""
    error, motion = fit.scores.held_out[-1], fit.posterior.motion
    if not motion:
        return held_out_errors(fit.posterior).grade
    if not np.isnan(command := motion.errors.command.mean()):
        error = max(motion.errors.held_out.mean() - motion.noise.mean(), 0.0)
        return "Good" if error < GOOD_SERVO * command else "Fair" if error < FAIR_SERVO * command else "Poor"
    return "Good" if error < GOOD else "Fair" if error < FAIR else "Poor"


def headline(fit: Fit) -> str:
    """A small error is no praise while something is wrong."""
    error, motion = percent(fit.scores.held_out[-1]), fit.posterior.motion
    if is_impossible(fit):
        given = " and what was given" if fit.settings.known or fit.settings.assume else ""
        return (
            f"Unreliable fit: no physically consistent arm agrees with the logs{given}, though held-out "
            f"{'motion' if motion else 'torque'} has {error} error."
        )
    faults = finding_messages(fit, faults_of(fit))
    verdict = "Fit" if faults and grade(fit) != "Poor" else f"{grade(fit)} fit"
    found = f" with {counted(len(faults), 'finding')}" if faults else ""
    if motion:
        return f"{verdict}{found}: {position_summary.held_out_words(fit.robot, motion)}"
    errors = held_out_errors(fit.posterior)
    return (
        f"{verdict}{found}: {error} error on held-out torque{errors.overall_torque()}, where the nominal model has "
        f"{percent(fit.scores.description[-1])}.{errors.worst_joint()}"
    )


def reservations(fit: Fit) -> list[str]:
    """That the effort is known to be current, and what the user had ignored."""
    found = [WARNINGS[Caveat.CURRENT]] if is_of_current(fit) else []
    if kinds := passed_over(fit.settings.ignore, fit.findings, fit.logs):
        found.append(ignored_words(kinds))
    return found


def origin(fit: Fit) -> str:
    first = fit.logs[0]
    logs = Path(first.name).name or first.name if len(fit.logs) == 1 else counted(len(fit.logs), "log")
    seconds = duration(sum(log.seconds for log in fit.logs))
    method = "" if fit.settings.method == "bayes" else f" (method {fit.settings.method})"
    fitted = f"Fitted {fit.robot.name} to {seconds} of {logs}{method}"
    if motion := fit.posterior.motion:
        return f"{fitted}, simulating {figure(motion.horizon)} s at a time."
    cutoffs = _span(figure(log.cutoff) for log in fit.logs)
    lags = _span(f"{1e3 * log.lag:z.1f}" for log in fit.logs)
    lag = fit_sheets.lag_text(first.lag, first.lag_std) if len(fit.logs) == 1 else lags
    return f"{fitted}, low-passed at {cutoffs} Hz. The torque lags by {lag} ms."


def determined(fit: Fit) -> str:
    sources = [fit.posterior.estimates[name].source for name in fit_sheets.base_names(fit)]
    left = sources.count("prior") + sources.count("undetermined")
    if left == len(sources) and fit.posterior.motion and not fit.posterior.motion.scale_known:
        return f"Without torque, the logs determine none of the {left} base parameters alone: their scale is open."
    count = f"{len(sources) - left} of the {len(sources)}" if left else f"all {len(sources)}"
    sentence = f"The data determine {count} base parameters, the combinations of link values that torque depends on."
    if not left:
        return sentence
    return f"{sentence} The rest are {'undetermined' if 'undetermined' in sources else 'from the prior'}."


def as_built(fit: Fit) -> list[str]:
    """How the arm departs from its drawing, how friction differs between the logs, and what is assumed."""
    posterior, sentences = fit.posterior, []
    if posterior.motion:
        return []
    if phrases := as_built_words(posterior):
        sentences.append(f"As built, {listed(phrases)}.")
    if posterior.friction_spread:
        spread = percent(posterior.friction_spread)
        sentences.append(f"Friction differs by {spread} from log to log, which its intervals count.")
    if constants := posterior.torque_constants:
        load = f"The load of {constants.load_mass:g} kg on {constants.load_link}"
        return [*sentences, f"{load} sets the scale of all torques and masses. Its mass is assumed exact."]
    return [*sentences, f"The masses assume that the logged torque of {fit.robot.joint_names[0]} has the right scale."]


def error_causes(checks: Iterable[Checked]) -> list[str]:
    """A sentence, if the error on the worst of these logs is large and is mostly the noise of its positions."""
    worst = max(checks, key=lambda checked: checked.score.errors[-1], default=None)
    if worst is None or worst.score.errors[-1] < GOOD or not (noise := position_noise(worst.score)):
        return []
    return [
        f"Most of the error on {Path(worst.name).name} is above {figure(noise.frequency)} Hz, where the logged "
        f"positions have noise or vibration that the torque does not. Below that it is {percent(noise.error)}. "
        f"--cutoff {figure(noise.frequency)} leaves that noise out."
    ]


def physical_advice(fit: Fit) -> list[str]:
    """This solves for the physical arm."""
    cost, advice = fit.physical.cost, fit.physical.advice
    return [cost.message, *advice] if cost.large else list(advice)


def fit_text(fit: Fit, *, details: bool = False, causes: Iterable[str] = ()) -> str:
    """`causes` are sentences on where the error comes from."""
    advice = physical_advice(fit) if details or shows_links(fit) else []
    findings = [f"! {message}" for message in finding_messages(fit, faults_of(fit))]
    if is_impossible(fit):
        findings, advice = [f"! {advice[1]} {advice[0]}", *findings], []
    if len(findings) > _LISTED and not details:
        findings[_LISTED - 1 :] = [f"! And {len(findings) - _LISTED + 1} more, which --details lists."]
    findings += [f"! {words}" for words in reservations(fit)]
    remarks = finding_messages(fit, remarks_of(fit))
    parts = [wrapped(headline(fit), *findings, *causes, origin(fit), *remarks, *transmission_words(fit))]
    if details or shows_links(fit):
        parts.append(_links(fit, details))
    parts.append(wrapped(*advice, determined(fit), *as_built(fit)))
    motion = fit.posterior.motion
    parts.append((position_sheets.error_sheet(fit, motion) if motion else fit_sheets.joint_sheet(fit)).text())
    if has_servos(fit.posterior):
        parts.append(f"{position_sheets.servo_sheet(fit).text()}\n{wrapped(position_sheets.servo_key(fit))}")
    if fit.posterior.torque_constants:
        parts += [f"{constant_sheet(fit).text()}\n{wrapped(constant_key(fit))}", model_lines(fit)]
    if details or (fit_sheets.coefficients_mislead(fit) and not motion):
        parts.append(f"{fit_sheets.friction_sheet(fit).text()}\n{wrapped(fit_sheets.FRICTION_KEY)}")
    if details:
        parts += [
            "Base parameters:\n" + fit_sheets.parameter_sheet(fit, fit_sheets.base_names(fit)).text(),
            "Drive terms:\n" + fit_sheets.parameter_sheet(fit, fit_sheets.drive_names(fit)).text(),
            f"Model comparison:\n{fit_sheets.comparison_sheet(fit).text()}\n{wrapped(fit_sheets.COMPARISON_KEY)}",
            _transmission(fit),
            fit_sheets.log_sheet(fit).text(),
        ]
    return "\n\n".join(part for part in parts if part.strip())


def _transmission(fit: Fit) -> str:
    sheet, key = transmission_sheet(fit), wrapped(transmission_key(fit))
    return f"{sheet.text()}\n{key}" if sheet.rows else key


def _links(fit: Fit, details: bool) -> str:
    """A row for each value. Where that would not fit a screen, one for each link, and then those from the data."""
    names = list(physical_values(fit.robot))
    if details or (fit.robot.lengths and len(names) <= _ROWS):
        key = [wrapped(PLANAR_KEY)] if fit.robot.lengths else []
        return "\n".join([fit_sheets.parameter_sheet(fit, names).with_footnotes(), *key])
    found = {name: fit.parameters[name] for name in names if fit.parameters[name].source == "data"}
    values = [f"{name} = {plus_minus(estimate)} {estimate.unit}" for name, estimate in found.items()]
    from_data = [f"From the data: {listed(values, 8)}."] if values else []
    return f"{link_sheet(fit).text()}\n{wrapped(link_key(fit), *from_data)}"


def fit_data(fit: Fit, *, details: bool = False) -> dict[str, Any]:
    """Each list in `errors` has a share for every joint, then one over all. `rms_errors` are held out, in N·m or N."""
    links, motion = details or shows_links(fit), fit.posterior.motion
    estimates = fit.parameters if links else fit.posterior.estimates | fit.posterior.constant_estimates
    return {
        "robot": fit.robot.name,
        "joints": fit.robot.joint_names,
        "verdict": headline(fit),
        "errors": fit.scores._asdict(),
        **(
            {"position_errors": motion.errors._asdict()}
            if motion
            else {"rms_errors": held_out_errors(fit.posterior).rms}
        ),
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
