"""sysid identify: fit an arm's dynamics to logs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sysid.cli.arguments import check_outputs, comma_separated
from sysid.cli.batch_options import add_batch_options
from sysid.cli.fit_options import add_fit_options, fit_choices
from sysid.cli.log_options import add_log_options, column_map
from sysid.cli.terminal import command, show, warn
from sysid.errors import SysidError
from sysid.wording import listed

if TYPE_CHECKING:
    from sysid.files import PathLike
    from sysid.identification.fit import Fit
    from sysid.robot.robot import Robot

EXAMPLE = """sysid identify arm.urdf run.csv -o fit.json --report fit.html
sysid identify two-link run.csv --known m1=1.7,m2=0.9
sysid identify arm.urdf logs/*.csv --with stribeck --details"""

_PLOTTED = 6  # logs, in a report


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("robot", metavar="ROBOT", help="a built-in name, or a URDF or model file")
    add("logs", nargs="+", metavar="LOG", help="time, position and torque, as a table, an array file or a ROS bag")
    add("-o", "--output", metavar="FIT.json", help="save the fit, which the other commands take")
    add("--report", metavar="FILE.html", help="write a page with the verdict, tables and plots")
    add("--details", action="store_true", help="print every parameter and the model comparison")
    add_fit_options(parser)
    add_log_options(parser)
    add_batch_options(parser)


def run(arguments: Namespace) -> int:
    from sysid.identification.batch import fit_each, summarise_files
    from sysid.identification.combine import combine
    from sysid.identification.settings import settings_of
    from sysid.identification.storage import load_fit
    from sysid.report.notices import condensed

    choices = fit_choices(arguments)
    if arguments.each and (arguments.output or arguments.report):
        raise SysidError("--each compares the logs and makes no single fit. Leave out -o and --report, or --each.")
    robot = _robot(arguments)
    settings, inputs = settings_of(robot, **choices), _inputs(arguments, robot)
    check_outputs(inputs, fit=arguments.output, report=arguments.report)
    prior = None if arguments.prior is None else load_fit(arguments.prior)
    workers = {"jobs": arguments.jobs, "scheduler": arguments.scheduler}
    summaries, skipped = summarise_files(
        robot, arguments.logs, settings, columns=column_map(arguments), skip_unreadable=arguments.skip_bad, **workers
    )
    left_out = [(path, [f"Skipped. {str(error).removeprefix(path + ': ')}"]) for path, error in skipped]
    for notice in (*condensed((s.record.name, s.record.notices) for s in summaries), *condensed(left_out)):
        warn(notice)
    extra = {"skipped": {path: str(error) for path, error in skipped}}
    if arguments.each:
        from sysid.report.fleet import fleet_data, fleet_text

        fits = fit_each(robot, summaries, settings, prior, **workers)
        then = "fit the logs that agree together, without --each and with -o fit.json"
        show(fleet_text(fits), fleet_data(fits) | extra, as_json=arguments.json, then=then)
    else:
        _deliver(combine(robot, summaries, settings, prior), arguments, inputs, extra)
    return 0


def _robot(arguments: Namespace) -> Robot:
    """With the joints that were asked for, or else those of the first log that can be read."""
    from sysid.logs.read import logged_joints
    from sysid.robot.load import load_robot

    robot = load_robot(arguments.robot, joints=arguments.joints and comma_separated(arguments.joints))
    logged = robot.joint_names
    for path in () if arguments.joints else arguments.logs:
        with suppress(SysidError):  # reading it says so again, with the other logs' faults
            logged = logged_joints(path, robot, columns=column_map(arguments))
            break
    if locked := [name for name in robot.joint_names if name not in logged]:
        warn(f"Locked at zero, since {path} lacks them: {listed(locked, 6)}.")
        robot = load_robot(arguments.robot, joints=logged)
    for notice in robot.notices:
        warn(notice)
    return robot


def _inputs(arguments: Namespace, robot: Robot) -> list[PathLike]:
    from sysid.logs.read import log_files

    inputs = [robot.source.path, robot.source.urdf_path, arguments.prior or "", *arguments.logs]
    for path in arguments.logs if arguments.output or arguments.report else ():
        with suppress(SysidError):
            inputs += log_files(path, robot, columns=column_map(arguments))
    return inputs


def _deliver(fit: Fit, arguments: Namespace, inputs: list[PathLike], extra: dict) -> None:
    from sysid.identification.storage import save_fit
    from sysid.report.fit_summary import fit_data, fit_text

    text, data = fit_text(fit, details=arguments.details), fit_data(fit, details=arguments.details)
    if arguments.output:
        save_fit(fit, arguments.output, inputs)
    if arguments.report:
        from sysid.logs.read import read_log
        from sysid.report.page import write_report

        names = [log.name for log in fit.logs[:: -(-len(fit.logs) // _PLOTTED)] if log.name in arguments.logs]
        logs = (read_log(name, fit.robot, columns=column_map(arguments)) for name in names or arguments.logs[:1])
        write_report(arguments.report, fit, logs, commands=[command(*arguments.words)], inputs=inputs)
    files = [name for name in (arguments.output, arguments.report) if name]
    text += f"\n\nWrote {' and '.join(files)}." * bool(files)
    show(text, data | extra | {"files": files}, as_json=arguments.json, then=_next(fit, arguments))


def _next(fit: Fit, arguments: Namespace) -> str:
    from sysid.report.fit_summary import grade

    if not arguments.output:
        short = len(again := command(*arguments.words, "-o", "fit.json")) < 94
        return again if short else "run this again with -o fit.json, to keep the fit"
    if grade(fit) == "Poor" and not (fit.findings or arguments.report):
        return "run this again with --report fit.html, to see what the model misses"
    truth = Path(arguments.logs[0]).parent / f"{Path(arguments.logs[0]).stem}.truth.json"
    check = command("validate", arguments.output, *(("--truth", truth) if truth.is_file() else ["ANOTHER_LOG"]))
    return f"mend what is marked ! and identify again, then {check}" if fit.findings else check
