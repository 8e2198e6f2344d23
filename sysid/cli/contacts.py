"""sysid contacts: find when something touched the arm."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from sysid.cli.arguments import check_outputs, comma_separated, read_fit
from sysid.cli.fit_options import add_ignore_option
from sysid.cli.log_options import add_log_options, column_map, log_words
from sysid.cli.terminal import command, show, warn
from sysid.files import check_ours
from sysid.notices import kinds_of
from sysid.wording import listed

if TYPE_CHECKING:
    from sysid.contacts.find_contacts import Contacts

EXAMPLE = """sysid contacts fit.json shift.csv --report contacts.html
sysid contacts fit.json shift.csv -o external.csv --link tool0"""


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="a file from sysid identify, of the untouched arm")
    add("log", metavar="LOG", help="the same arm, moving or at rest")
    add("-o", "--output", metavar="FILE.csv", help="write each joint's external torque at each of the log's stamps")
    add("--report", metavar="FILE.html", help="write a page with the contacts and a plot")
    add("--link", metavar="NAME", help="at whose origin a force is taken to act (default: the arm's end)")
    add_ignore_option(parser, "go on past a finding of this kind, such as current")
    add_log_options(parser)


def run(arguments: Namespace) -> int:
    from sysid.contacts.find_contacts import find_contacts
    from sysid.identification.finding_words import finding_warnings
    from sysid.logs.csv_writer import write_csv
    from sysid.logs.read import log_files
    from sysid.report.contact_summary import contacts_data, contacts_text

    fit, columns = read_fit(arguments.fit), column_map(arguments)
    inputs = [arguments.fit, *log_files(arguments.log, fit.robot, columns=columns)]
    check_outputs(inputs, report=arguments.report, torque=arguments.output)
    if arguments.output:
        check_ours(arguments.output, "_external", "an external torque")
    ignore = comma_separated(arguments.ignore)
    found = find_contacts(fit, arguments.log, link=arguments.link, ignore=ignore, columns=columns)
    for notice in found.notices:
        warn(notice)
    for message in finding_warnings(fit):
        warn(f"warning: {message}")
    if arguments.output:
        write_csv(arguments.output, fit.robot.joint_names, found.t, external=found.torque)
    if arguments.report:
        from sysid.report.page import write_report

        write_report(arguments.report, found, commands=[command(*arguments.words)], inputs=inputs)
    text = contacts_text(found)
    if written := [name for name in (arguments.output, arguments.report) if name]:
        text += f"\n\nWrote {listed(written)}."
    show(text, contacts_data(found), as_json=arguments.json, then=_next(found, arguments))
    return 0


def _next(found: Contacts, arguments: Namespace) -> str:
    if "lasting-contact" in kinds_of(found.notices):
        weigh = command("payload", arguments.fit, arguments.log, *log_words(arguments, same_log=True))
        return f"if the arm carried another tool or load, weigh it: {weigh}"
    if found.events and not arguments.report:
        return "run this again with --report contacts.html, to see the external torque over time"
    if not found.fit.robot.is_fully_driven:
        return ""
    return command("controller", arguments.fit, "-o", "arm.py") + "   (its Observer detects contacts on the robot)"
