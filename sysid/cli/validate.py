"""sysid validate: score a fit on other logs, or against a simulation's truth."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from sysid.cli.arguments import check_outputs, read_fit
from sysid.cli.log_options import add_log_options, column_map, log_words
from sysid.cli.terminal import command, show, warn
from sysid.errors import SysidError

if TYPE_CHECKING:
    from sysid.validation.validate import Validation

EXAMPLE = """sysid validate fit.json other.csv --report check.html
sysid validate fit.json --truth run.truth.json"""


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="a file from sysid identify")
    add("logs", nargs="*", metavar="LOG", help="logs of the same arm that were not fitted")
    add("--truth", metavar="FILE", help="from sysid simulate: compare the parameters, and close the loop in PyBullet")
    add("--report", metavar="FILE.html", help="write a page with the verdict, tables and plots")
    add("--details", action="store_true", help="print every log, parameter and controller")
    add_log_options(parser)


def run(arguments: Namespace) -> int:
    from sysid.logs.read import log_files
    from sysid.report.notice_digest import condensed
    from sysid.report.validation_summary import validation_data, validation_text
    from sysid.validation.validate import validate

    fit, columns = read_fit(arguments.fit), column_map(arguments)
    files = [file for path in arguments.logs for file in log_files(path, fit.robot, columns=columns)]
    inputs = [arguments.fit, arguments.truth or "", *files]
    check_outputs(inputs, report=arguments.report)
    validation = validate(fit, arguments.logs, truth=arguments.truth, columns=columns)
    for notice in condensed((log.name, log.notices) for log in validation.scored):
        warn(notice)
    text, data = validation_text(validation, details=arguments.details), validation_data(validation)
    if arguments.report:
        from sysid.report.page import write_report

        write_report(arguments.report, validation, commands=[command(*arguments.words)], inputs=inputs)
        text += f"\n\nWrote {arguments.report}."
    show(text, data, as_json=arguments.json, then=_next(arguments, validation))
    return 0 if data["passed"] else 1


def _next(arguments: Namespace, validation: Validation) -> str:
    from sysid.identification.currents import CURRENT_NEXT, require_torque
    from sysid.logs.read import read_log
    from sysid.validation.explanation import explain

    if not validation.failures:
        try:
            require_torque(validation.fit)
        except SysidError:
            return CURRENT_NEXT
        if any(joint.passive for joint in validation.fit.robot.joints):
            return command("export", arguments.fit, "-o", "identified.xml")
        return command("controller", arguments.fit, "-o", "arm.py")
    look = "run this again with --report check.html, to see where it is off"
    if arguments.report:
        look = f"see in {arguments.report} where it is off, then identify from more or richer logs"
    if validation.worst is None or validation.recovery:
        return look
    if any(log.touched for log in validation.logs if log.name == validation.worst.name):
        see = command("contacts", arguments.fit, validation.worst.name, *log_words(arguments, same_log=True))
        return f"see what touched the arm: {see}\n  To score the rest, add --exclude A:B for each of those times."
    log = read_log(validation.worst.name, validation.fit.robot, columns=column_map(arguments))
    explanation = explain(validation.fit, log)
    if explanation.mistakes:
        mend = "mend this log and validate again. A model file takes effect only in a fit that is made with it."
        return "\n  ".join([mend, *(finding.message for finding in explanation.mistakes)])
    if not explanation.load:
        return look
    weigh = command("payload", arguments.fit, validation.worst.name, *log_words(arguments, same_log=True))
    return f"if the arm carried another tool or load, weigh it: {weigh}\n  If not, {look}."
