"""sysid payload"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from sysid.cli.arguments import comma_separated, read_fit
from sysid.cli.fit_options import add_ignore_option
from sysid.cli.log_options import add_log_options, column_map
from sysid.cli.terminal import command, show, warn

if TYPE_CHECKING:
    from sysid.payload.load_estimates import Payload
    from sysid.robot.robot import Robot

EXAMPLE = "sysid payload fit.json loaded.csv\nsysid payload fit.json poses.csv --link tool0 --json"


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="a file from sysid identify, of the arm without the load")
    add("log", metavar="LOG", help="the arm with the load: a few seconds of motion, or still poses")
    add("--link", metavar="NAME", help="that carries the load, and whose frame the result is in (default: the last)")
    add_ignore_option(parser, "go on past a finding of this kind, such as sign or current")
    add_log_options(parser)


def run(arguments: Namespace) -> int:
    from sysid.identification.finding_words import finding_warnings
    from sysid.payload.identify_payload import identify_payload
    from sysid.report.sheet import estimate_data

    fit = read_fit(arguments.fit)
    ignore = comma_separated(arguments.ignore)
    payload = identify_payload(fit, arguments.log, link=arguments.link, ignore=ignore, columns=column_map(arguments))
    for notice in payload.notices:
        warn(notice)
    for message in finding_warnings(fit):
        warn(f"warning: {message}")
    data = {
        "link": payload.link,
        "mass": estimate_data(payload.mass),
        "centre": [estimate_data(estimate) for estimate in payload.centre],
        "moment": [estimate_data(estimate) for estimate in payload.moment],
        "inertia": {name: estimate_data(estimate) for name, estimate in payload.inertia.items()},
        "findings": [finding._asdict() for finding in payload.findings],
        "notices": payload.notices,
        "ignore": list(dict.fromkeys([*fit.settings.ignore, *comma_separated(arguments.ignore)])),
    }
    text = "\n\n".join([payload.summary(), *(finding.message for finding in payload.findings)])
    show(text, data, as_json=arguments.json, then=_next(payload, fit.robot, arguments))
    return 0


def _next(payload: Payload, robot: Robot, arguments: Namespace) -> str:
    low, high = payload.mass.interval()
    kinds = {finding.kind for finding in payload.findings} - {"still", "one-way"}  # the intervals allow for these
    kinds -= set(comma_separated(arguments.ignore))
    if kinds == {"no-load"}:
        return "if the arm does carry a load, weigh it again from a longer log."
    if kinds == {"lighter"}:
        return "identify the arm again as it is now, without the load that it was fitted with."
    if kinds:
        return "mend what is said under the table, and weigh the load again."
    if high - low < 0.1 * high:
        return "give the mass and centre to the arm's controller."
    link = ("--link", arguments.link) if arguments.link else ()
    most = f"{high:.2g}" if high < float("inf") else "KG"
    words = ("--joints", *robot.joint_names, "--prior", arguments.fit, "--payload", most, *link, "-o", "weigh.csv")
    return command("excite", robot.source.path or robot.name, *words) + "   (a motion that weighs it more closely)"
