"""sysid export"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from sysid.cli.arguments import comma_separated, read_fit
from sysid.cli.fit_options import add_ignore_option
from sysid.cli.terminal import command, show, warn
from sysid.errors import SysidError

if TYPE_CHECKING:
    from sysid.export.write_model import Export

EXAMPLE = """sysid export fit.json -o identified.urdf
sysid export fit.json -o arms.csv
sysid export fit.json -o arms/arm.xml --samples 20 --randomise"""


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    outputs = "arm.urdf for URDF, arm.xml for MuJoCo's MJCF, or arms.csv for a table of randomised arms and ranges"
    add("fit", metavar="FIT", help="a file from sysid identify")
    add("-o", "--output", required=True, metavar="FILE", help=outputs)
    add("--samples", type=int, metavar="N", help="write N arms drawn from the posterior, as numbered files or rows")
    add("--randomise", action="store_true", help="scatter the samples enough to enclose the real arm, for training")
    add("--seed", type=int, metavar="N", help="which arms --samples draws (default: 0)")
    add_ignore_option(parser)


def run(arguments: Namespace) -> int:
    from sysid.export.write_model import write_model
    from sysid.identification.finding_words import faults_of, finding_warnings
    from sysid.notices import kinds_of
    from sysid.report.export_summary import export_text

    is_table = arguments.output.lower().endswith(".csv")
    if arguments.seed is not None and arguments.samples is None and not is_table:
        raise SysidError("--seed chooses which arms --samples draws. Add --samples N, or leave the seed out.")
    fit = read_fit(arguments.fit)
    export = write_model(
        fit,
        arguments.output,
        samples=arguments.samples,
        seed=arguments.seed or 0,
        randomise=arguments.randomise,
        inputs=[arguments.fit],
        ignore=comma_separated(arguments.ignore),
    )
    for message in (*finding_warnings(fit), *export.notices):
        warn(f"warning: {message}")
    faults = faults_of(fit)
    data = {
        "files": [str(path) for path in export.paths],
        "format": export.format,
        "losses": [loss._asdict() for loss in export.losses],
        "constraints": export.constraints._asdict(),
        "total": export.total._asdict(),
        "folded": export.folded,
        "motion": [loss._asdict() for loss in export.motion],
        "ranges": [own._asdict() for own in export.ranges],
        "warnings": [*(f"the fit has a finding. {finding.message}" for finding in faults), *export.notices],
        "warning_kinds": [*(finding.kind for finding in faults), *kinds_of(export.notices)],
    }
    then = _next(export, arguments.fit, arguments.ignore, is_driven=fit.robot.is_fully_driven)
    show(export_text(fit, export), data, as_json=arguments.json, then=then)
    return 0


def _next(export: Export, fit: str, ignore: list[str], *, is_driven: bool) -> str:
    from sysid.drives.table import TERMS
    from sysid.export.losses import COUPLING
    from sysid.export.render import MJCF

    again = ["--ignore", ",".join(ignore)] if ignore else []
    if export.ranges:
        return (
            command("export", fit, "-o", export.paths[0].with_suffix(".xml"), *again) + "   (the model to apply it to)"
        )
    if export.motion:
        return command("export", fit, "-o", export.paths[0].with_suffix(".csv"), *again) + "   (ranges for training)"
    held = [COUPLING, *(term.title for name, term in TERMS.items() if name in MJCF.holds)]
    if any(loss.error > 0.01 and loss.what in held for loss in export.losses):
        return (
            command("export", fit, "-o", export.paths[0].with_suffix(".xml"), *again)
            + "   (MJCF holds more of this fit)"
        )
    return command("controller", fit, "-o", "arm.py", *again) if is_driven else ""
