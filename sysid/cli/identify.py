"""sysid identify: fit an arm's dynamics to logs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sysid.cli.arguments import check_outputs, comma_separated, is_robot, read_fit, robot_help
from sysid.cli.batch_options import add_batch_options
from sysid.cli.fit_options import add_fit_options, fit_choices
from sysid.cli.log_options import add_log_options, column_map, log_words
from sysid.cli.terminal import command, show, warn
from sysid.errors import SysidError, without_path

if TYPE_CHECKING:
    from sysid.files import PathLike
    from sysid.identification.batch import UnusableLogs
    from sysid.identification.fit import Fit
    from sysid.identification.request import Request
    from sysid.robot.robot import Robot

EXAMPLE = """sysid identify arm.urdf run.csv -o fit.json --report fit.html
sysid identify two-link run.csv --known m1=1.7,m2=0.9
sysid identify arm.urdf logs/*.csv --with stribeck --details"""

_PLOTTED = 6  # logs, in a report


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("robot", metavar="ROBOT", help=robot_help())
    add("logs", nargs="+", metavar="LOG", help="a table, array file, ROS bag or LeRobot data set of the arm's motion")
    add("-o", "--output", metavar="FIT.json", help="save the fit, which the other commands take")
    add("--report", metavar="FILE.html", help="write a page with the verdict, tables and plots")
    add("--details", action="store_true", help="print every parameter and the model comparison")
    add_fit_options(parser)
    add = parser.add_argument_group("torque constants, from a weighed load").add_argument
    add("--loaded", nargs="+", action="extend", metavar="LOG", help="logs of the same arm, carrying the load")
    add("--load-mass", type=float, metavar="KG", help="what the load weighs")
    add("--load-link", metavar="NAME", help="the link that carries it (default: the last)")
    add_log_options(parser)
    add_batch_options(parser)


def run(arguments: Namespace) -> int:
    """The steps of `sysid.identify`, with what each has to say printed before the next."""
    from sysid.identification.batch import Batch, UnusableLogs, fit_each
    from sysid.identification.identify import fit_together, summarise_logs
    from sysid.report.notice_digest import condensed

    request = _request(arguments)
    robot = request.robot
    for notice in (*request.notices, *robot.notices):
        warn(notice)
    inputs = _inputs(arguments, robot)
    check_outputs(inputs, fit=arguments.output, report=arguments.report)
    try:
        request, summaries, skipped = summarise_logs(request)
    except UnusableLogs as error:
        lines = [str(error)]
        if error.findings and (rate := column_map(arguments).get("rate")):
            lines.append(f"First check --sample-rate {rate:g}: a wrong rate can look like this.")
        if error.findings and arguments.report:
            _report_refusal(robot, error, arguments, inputs)
            lines.append(f"Wrote {arguments.report}, with plots of the log.")
        raise SysidError("\n".join(lines), error.findings) from error
    left_out = [(path, [f"Skipped. {without_path(reason, path)}"]) for path, reason in skipped.items()]
    for notice in (*condensed((s.record.name, s.record.notices) for s in summaries), *condensed(left_out)):
        warn(notice)
    extra = {"skipped": skipped}
    if arguments.each:
        from sysid.report.fleet import fleet_data, fleet_text

        assert isinstance(request.logs, Batch)
        fits = fit_each(robot, request.logs, summaries, request.settings, request.prior)
        then = "fit the logs that agree together, without --each and with -o fit.json"
        show(fleet_text(fits), fleet_data(fits) | extra, as_json=arguments.json, then=then)
    else:
        _deliver(fit_together(request, summaries, skipped), arguments, inputs, extra)
    return 0


def _request(arguments: Namespace) -> Request:
    from sysid.identification.request import request_of

    choices = fit_choices(arguments)
    if arguments.each and (arguments.output or arguments.report):
        raise SysidError("--each compares the logs and makes no single fit. Leave out -o and --report, or --each.")
    if arguments.each and arguments.loaded:
        raise SysidError("--each fits every log apart, and --loaded needs them together. Leave out one of the two.")
    _check_order(arguments.robot, arguments.logs)
    return request_of(
        arguments.robot,
        arguments.logs,
        choices,
        prior=None if arguments.prior is None else read_fit(arguments.prior),
        prior_name=arguments.prior or "",
        joints=arguments.joints and comma_separated(arguments.joints),
        passive=arguments.passive and comma_separated(arguments.passive),
        columns=column_map(arguments),
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        skip_bad=arguments.skip_bad,
        loaded=arguments.loaded,
        load_mass=arguments.load_mass,
        load_link=arguments.load_link,
    )


def _check_order(robot: str, logs: list[str]) -> None:
    if not is_robot(robot) and (late := next(filter(is_robot, logs), None)):
        words = command("identify", late, robot, *(log for log in logs[:3] if log != late))
        raise SysidError(f"The robot comes first, and then the logs, as in: {words}")


def _inputs(arguments: Namespace, robot: Robot) -> list[PathLike]:
    from sysid.logs.read import log_files

    paths = [*arguments.logs, *(arguments.loaded or ())]
    inputs = [*robot.source.files, arguments.prior or "", *paths]
    for path in paths if arguments.output or arguments.report else ():
        with suppress(SysidError):
            inputs += log_files(path, robot, columns=column_map(arguments))
    return inputs


def _report_refusal(robot: Robot, error: UnusableLogs, arguments: Namespace, inputs: list[PathLike]) -> None:
    from sysid.logs.read import read_log
    from sysid.report.refusal import write_refusal

    blamed = [path for path, own in error.errors.items() if own.findings]
    logs = []
    for path in blamed[:_PLOTTED]:
        with suppress(SysidError):
            logs.append(read_log(path, robot, columns=column_map(arguments)))
    write_refusal(arguments.report, robot, error, logs, command=command(*arguments.words), inputs=inputs)


def _deliver(fit: Fit, arguments: Namespace, inputs: list[PathLike], extra: dict) -> None:
    from sysid.identification.fit import save_fit
    from sysid.report.fit_summary import fit_data, fit_text

    text = fit_text(fit, details=arguments.details, causes=_error_causes(fit, arguments))
    data = fit_data(fit, details=arguments.details)
    if arguments.output:
        save_fit(fit, arguments.output, inputs)
    if arguments.report:
        from sysid.logs.episodes import log_names
        from sysid.logs.read import read_log
        from sysid.report.page import write_report

        given = log_names(arguments.logs, columns=column_map(arguments))
        names = [log.name for log in fit.logs[:: -(-len(fit.logs) // _PLOTTED)] if log.name in given]
        logs = (read_log(name, fit.robot, columns=column_map(arguments)) for name in names or given[:1])
        write_report(arguments.report, fit, logs, commands=[command(*arguments.words)], inputs=inputs)
    files = [name for name in (arguments.output, arguments.report) if name]
    text += f"\n\nWrote {' and '.join(files)}." * bool(files)
    show(text, data | extra | {"files": files}, as_json=arguments.json, then=_next(fit, arguments))


def _error_causes(fit: Fit, arguments: Namespace) -> list[str]:
    """For a poor fit that no finding explains. This reads one log again."""
    from sysid.logs.read import read_log
    from sysid.report.fit_summary import error_causes, grade
    from sysid.validation.checked import check_log

    if fit.posterior.motion or fit.findings or grade(fit) != "Poor":
        return []
    with suppress(SysidError):
        return error_causes([check_log(fit, read_log(arguments.logs[0], fit.robot, columns=column_map(arguments)))])
    return []


def _next(fit: Fit, arguments: Namespace) -> str:
    from sysid.diagnostics.as_built import has_measured_zeros
    from sysid.identification.currents import CURRENT_NEXT
    from sysid.identification.finding_words import faults_of
    from sysid.identification.fit import is_impossible, is_of_current
    from sysid.report.fit_summary import grade

    unmended = {finding.kind for finding in faults_of(fit)}.difference(fit.settings.ignore)
    if is_of_current(fit) and "current" not in fit.settings.ignore:
        return CURRENT_NEXT
    zeros = [joint for finding in fit.findings if finding.kind == "zero" for joint in finding.joints]
    if is_impossible(fit) or ("zero" in unmended and not has_measured_zeros(fit.posterior, zeros)):
        return "mend what is marked ! and identify again"
    if not arguments.output:
        short = len(again := command(*arguments.words, "-o", "fit.json")) < 94
        return again if short else "run this again with -o fit.json, to keep the fit"
    if grade(fit) == "Poor" and not (fit.findings or arguments.report):
        return "run this again with --report fit.html, to see what the model misses"
    truth = Path(arguments.logs[0]).parent / f"{Path(arguments.logs[0]).stem}.truth.json"
    against = ["--truth", str(truth)] if truth.is_file() else ["ANOTHER_LOG", *log_words(arguments)]
    check = command("validate", arguments.output, *against)
    return f"mend what is marked ! and identify again, then {check}" if unmended else check
