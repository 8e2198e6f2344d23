"""The tables of a fit to motion, and of its validation. Errors of position are mean absolute ones, in mrad or mm."""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.drives.servo import SERVO_TERMS
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.motion_record import MotionRecord
from sysid.estimation.posterior import Posterior
from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet, duration, figure, percent, plus_minus
from sysid.robot.robot import Robot
from sysid.validation.position_check import PositionScore, pooled

_USUAL = ("viscous", "coulomb", "rotor", "kp", "kd", "delay")  # every servo has these

_SERVO_KEY = (
    "The lag is (kd + viscous)/kp: how far a joint trails a steady command, beyond the delay. The sticking is "
    "coulomb/kp: the error at which it starts to move. Neither depends on the scale of torque. ± spans 95%."
)


def small_unit(robot: Robot) -> str:
    """A thousandth of the joints' unit of position."""
    return " or ".join(dict.fromkeys(f"m{joint.position_unit}" for joint in robot.joints))


def thousandths(value: float) -> str:
    """Empty for NaN, so that a column without values is trimmed."""
    return "" if np.isnan(value) else figure(1e3 * value)


def error_sheet(fit: Fit, motion: MotionRecord) -> Sheet:
    """Each joint's errors, and the drive terms that no other table has."""
    errors, rows = motion.errors, []
    for k, name in enumerate(fit.robot.joint_names):
        laws = dict.fromkeys(own.law for own in fit.posterior.model.drives if own.motor == k)
        shown = _USUAL if "kp" in laws else ("viscous", "coulomb")
        sizes = (thousandths(column[k]) for column in (errors.held_out, errors.command, errors.description))
        friction = ["" if "kp" in laws else _drive_value(fit, f"{law}{k + 1}") for law in ("viscous", "coulomb")]
        rows.append([name, *sizes, *friction, ", ".join(law for law in laws if law not in shown)])
    titles = (f"held-out error, {small_unit(fit.robot)}", "command itself", "nominal model", "viscous", "coulomb")
    return Sheet(("joint", *titles, "other terms"), rows, "<>>>>>").trimmed()


def servo_sheet(fit: Fit) -> Sheet:
    """Each servo's gain, and the times and angles that its motion shows."""
    posterior, rows = fit.posterior, []
    for k, joint in enumerate(fit.robot.joints, 1):
        if f"kp{k}" in posterior.estimates:
            delay = _ratio(posterior, [f"delay{k}"], None)
            lag = _ratio(posterior, [f"kd{k}", f"viscous{k}"], f"kp{k}")
            sticking = _ratio(posterior, [f"coulomb{k}"], f"kp{k}")
            limits = (f"{law}{k}" for law, term in SERVO_TERMS.items() if term.is_limit)
            rows.append([joint.name, _drive_value(fit, f"kp{k}"), delay, lag, sticking])
            rows[-1] += [_drive_value(fit, name) for name in limits]
    limit_titles = (law.replace("_", " ") for law, term in SERVO_TERMS.items() if term.is_limit)
    header = ("servo", "kp", "delay, ms", "lag, ms", f"sticking, {small_unit(fit.robot)}", *limit_titles)
    return Sheet(header, rows, "<>>>>>>").trimmed()


def servo_key(fit: Fit) -> str:
    limits = [law for law, term in SERVO_TERMS.items() if term.is_limit]
    if any(choice.law in limits for choice in fit.posterior.comparison):
        return _SERVO_KEY
    return (
        f"{_SERVO_KEY} The commands never outran the servos, so their limits of speed and torque are unknown. "
        "For brisker motion, add a log with steps: `sysid excite --servos` designs one."
    )


def _drive_value(fit: Fit, name: str) -> str:
    estimate = fit.posterior.estimates.get(name)
    return f"{plus_minus(estimate)} {estimate.unit}" if estimate else ""


def _ratio(posterior: Posterior, summed: Sequence[str], divisor: str | None) -> str:
    """In thousandths, with its interval to first order."""
    names = np.array(posterior.model.names)
    above, below = np.isin(names, summed).astype(float), (names == divisor).astype(float)
    size = below @ posterior.mean if divisor else 1.0
    value = above @ posterior.mean / size
    slopes = (above - value * below) / size
    std = np.sqrt(max(slopes @ posterior.covariance @ slopes, 0.0))
    return plus_minus(ParameterEstimate(1e3 * value, 1e3 * std, "", "data", dof=posterior.dof))


def scored_joint_sheet(fit: Fit, scores: Sequence[PositionScore]) -> Sheet:
    """Each joint's errors over all the logs."""
    assert fit.posterior.motion
    columns: list[Array] = [pooled(scores, "errors"), fit.posterior.motion.errors.held_out]
    columns += [pooled(scores, "command"), pooled(scores, "description")]
    inside = pooled(scores, "inside")
    rows = [
        [name, *(thousandths(column[k]) for column in columns), percent(inside[k])]
        for k, name in enumerate(fit.robot.joint_names)
    ]
    header = ("joint", f"error, {small_unit(fit.robot)}", "expected", "command itself", "nominal model", "in 95% band")
    return Sheet(header, rows, "<>>>>>").trimmed()


def simulated_log_sheet(robot: Robot, scores: Sequence[PositionScore], most: int | None = None) -> Sheet:
    """The worst logs first."""
    rows = []
    for score in sorted(scores, key=lambda score: -score.errors[-1])[:most]:
        errors = (thousandths(column[-1]) for column in (score.errors, score.command, score.description))
        remark = "was fitted" if score.fitted else ""
        rows.append([score.name, *errors, percent(score.inside[-1]), duration(score.seconds), remark])
    header = ("log", f"error, {small_unit(robot)}", "command itself", "nominal model", "in 95% band", "used", "remark")
    return Sheet(header, rows, "<>>>>>").trimmed()
