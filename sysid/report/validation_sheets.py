"""The tables of a validation."""

from collections.abc import Iterable, Mapping

from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet, duration, figure, percent
from sysid.robot.robot import Robot
from sysid.tables import rounded
from sysid.validation.closed_loop import Tracking
from sysid.validation.recovery import Recovery
from sysid.validation.servo_tracking import ServoTracking
from sysid.validation.validate import Validation, totals


def score_sheet(validation: Validation) -> Sheet:
    """Each joint's errors over all the logs, and its drift in the replay."""
    robot, total, replay = validation.fit.robot, totals(validation.logs), validation.replay
    columns = total.errors, validation.fit.scores.held_out, total.description
    rows = []
    for k, name in enumerate(robot.joint_names):
        drift = _length(robot, k, replay.drift["identified"][-1, k]) if replay else ""
        rows.append([name, *(percent(column[k]) for column in columns), percent(total.inside[k]), drift])
    drift = f"drift in {replay.horizon:g} s" if replay else ""
    return Sheet(("joint", "error", "expected", "description's error", "in 95% band", drift), rows, "<>>>>>").trimmed()


def scored_log_sheet(validation: Validation, most: int | None = None) -> Sheet:
    """The worst logs first."""
    rows = []
    for log in sorted(validation.logs, key=lambda log: -totals([log]).errors[-1])[:most]:
        shares = (percent(column[-1]) for column in totals([log]))
        sizes = duration(log.seconds), figure(log.cutoff), f"{1e3 * log.lag:.1f}"
        rows.append([log.name, *shares, *sizes, "was fitted" * log.fitted])
    header = ("log", "error", "description's", "in band", "used", "band, Hz", "lag, ms", "remark")
    return Sheet(header, rows, "<>>>>>>").trimmed()


def truth_sheet(recovery: Recovery, names: Iterable[str]) -> Sheet:
    rows = []
    for name in names:
        estimate, truth = found = recovery.parameters[name]
        held = {True: "yes", False: "no", None: "-"}[found.held]
        numbers = rounded(truth, estimate.std), rounded(found.error, estimate.std)
        rows.append([name, estimate.unit, *estimate.cells(), *numbers, held, estimate.source])
    return Sheet(("parameter", "unit", "estimate", "95% interval", "truth", "error", "held", "source"), rows, "<<>>>>")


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
    return Sheet(("RMS tracking error", *tracking.trials, "unit"), rows, "<" + ">" * len(tracking.trials))


def effort_sheet(robot: Robot, tracking: Tracking | ServoTracking) -> Sheet:
    rows = [
        [name, *(f"{trial.effort_rms[k]:.3g}" for trial in tracking.trials.values()), robot.joints[k].torque_unit]
        for k, name in enumerate(robot.joint_names)
    ]
    return Sheet(("RMS effort", *tracking.trials, "unit"), rows, "<" + ">" * len(tracking.trials))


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
