"""The tables of a validation."""

from collections.abc import Iterable, Mapping

from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet, duration, figure, model_name, percent
from sysid.robot.robot import Robot
from sysid.tables import rounded
from sysid.validation.closed_loop import Tracking
from sysid.validation.recovery import Recovery
from sysid.validation.servo_tracking import ServoTracking
from sysid.validation.validate import Validation, torque_errors, totals


def score_sheet(validation: Validation) -> Sheet:
    """Each joint's errors over all the logs, and its simulation error in the replay."""
    fit, total, replay = validation.fit, totals(validation.logs), validation.replay
    errors, rows = torque_errors(fit, validation.logs), []
    for k, name in enumerate(fit.robot.joint_names):
        shares = (percent(column[k]) for column in (fit.scores.held_out, total.description, total.inside))
        simulated = _length(fit.robot, k, replay.drift["identified"][-1, k]) if replay else ""
        rows.append([name, percent(errors.shares[k]), errors.torque(k), *shares, simulated])
    last = f"simulation error at {replay.horizon:g} s" if replay else ""
    header = ("joint", "error", "RMS", "expected", "nominal model", "in 95% band", last)
    return Sheet(header, rows, "<>>>>>>").trimmed()


def scored_log_sheet(validation: Validation, most: int | None = None) -> Sheet:
    """The worst logs first."""
    rows = []
    for log in sorted(validation.logs, key=lambda log: -totals([log]).errors[-1])[:most]:
        shares = (percent(column[-1]) for column in totals([log]))
        sizes = duration(log.seconds), figure(log.cutoff), f"{1e3 * log.lag:.1f}"
        rows.append([log.name, *shares, *sizes, "was fitted" * log.fitted])
    header = ("log", "error", "nominal model", "in 95% band", "used", "cutoff, Hz", "lag, ms", "remark")
    return Sheet(header, rows, "<>>>>>>").trimmed()


def truth_sheet(recovery: Recovery, names: Iterable[str]) -> Sheet:
    rows = []
    for name in names:
        estimate, truth = found = recovery.parameters[name]
        held = {True: "yes", False: "no", None: "-"}[found.held]
        numbers = rounded(truth, estimate.std), rounded(found.error, estimate.std)
        rows.append([name, estimate.unit, *estimate.cells(), *numbers, held, estimate.source])
    return Sheet(
        ("parameter", "unit", "identified", "95% interval", "truth", "error", "holds it", "source"), rows, "<<>>>>"
    )


def tracking_sheet(robot: Robot, tracking: Tracking | ServoTracking) -> Sheet:
    """Each controller's RMS error at each joint."""
    rows = [
        [
            name,
            *(figure(1e3 * trial.error_rms[k]) for trial in tracking.trials.values()),
            f"m{robot.joints[k].position_unit}",
        ]
        for k, name in enumerate(robot.joint_names)
    ]
    return Sheet(
        ("RMS tracking error", *map(model_name, tracking.trials), "unit"), rows, "<" + ">" * len(tracking.trials)
    )


def effort_sheet(robot: Robot, tracking: Tracking | ServoTracking) -> Sheet:
    rows = [
        [name, *(f"{trial.effort_rms[k]:.3g}" for trial in tracking.trials.values()), robot.joints[k].torque_unit]
        for k, name in enumerate(robot.joint_names)
    ]
    return Sheet(("RMS effort", *map(model_name, tracking.trials), "unit"), rows, "<" + ">" * len(tracking.trials))


def method_sheet(recoveries: Mapping[Fit, Recovery]) -> Sheet:
    """Fits of one log by several methods."""
    rows = []
    for fit, recovery in recoveries.items():
        errors = percent(fit.scores.held_out[-1]), percent(recovery.errors[-1])
        rows.append([fit.settings.method, *errors, "{} of {}".format(*held_count(recovery))])
    return Sheet(("method", "held-out error", "error against the truth", "intervals that hold it"), rows, "<>>>")


def held_count(recovery: Recovery) -> tuple[int, int]:
    """How many intervals hold the truth, and how many there are."""
    held = [found.held for found in recovery.parameters.values() if found.held is not None]
    return sum(held), len(held)


def _length(robot: Robot, joint: int, value: float) -> str:
    return f"{figure(1e3 * value)} m{robot.joints[joint].position_unit}" if value < float("inf") else figure(value)
