"""sysid export"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from sysid.cli.arguments import comma_separated, read_fit
from sysid.cli.fit_options import add_ignore_option
from sysid.cli.terminal import command, show, warn
from sysid.errors import SysidError
from sysid.tables import table

if TYPE_CHECKING:
    from sysid.export.write_model import Export

EXAMPLE = "sysid export fit.json -o identified.urdf\nsysid export fit.json -o arms/arm.xml --samples 20"


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="a file from sysid identify")
    add("-o", "--output", required=True, metavar="FILE", help="arm.urdf for URDF, or arm.xml for MuJoCo's MJCF")
    add("--samples", type=int, metavar="N", help="write N arms drawn from the posterior, as numbered files")
    add("--seed", type=int, metavar="N", help="which arms --samples draws (default: 0)")
    add_ignore_option(parser)


def run(arguments: Namespace) -> int:
    from sysid.export.write_model import write_model

    if arguments.seed is not None and arguments.samples is None:
        raise SysidError("--seed chooses which arms --samples draws. Add --samples N, or leave the seed out.")
    fit = read_fit(arguments.fit)
    export = write_model(
        fit,
        arguments.output,
        samples=arguments.samples,
        seed=arguments.seed or 0,
        inputs=[arguments.fit],
        ignore=comma_separated(arguments.ignore),
    )
    warnings = [*(f"the fit has a finding. {finding.message}" for finding in fit.findings), *export.notices]
    for message in warnings:
        warn(f"warning: {message}")
    data = {
        "files": [str(path) for path in export.paths],
        "format": export.format,
        "losses": [loss._asdict() for loss in export.losses],
        "constraints": export.constraints._asdict(),
        "total": export.total._asdict(),
        "warnings": warnings,
    }
    show(_text(export), data, as_json=arguments.json, then=_next(export, arguments.fit, arguments.ignore))
    return 0


def _text(export: Export) -> str:
    paths = export.paths
    files = str(paths[0]) if len(paths) == 1 else f"{len(paths)} sampled arms, {paths[0]} to {paths[-1]}"
    lost = [loss._replace(what=f"{export.format} cannot hold {loss.what}") for loss in export.losses]
    rows = [(loss.what, f"{loss.error:.2%}", loss.joint) for loss in (*lost, export.constraints, export.total)]
    held = "" if lost else f" {export.format} holds every term of this fit."
    header = ("over the joints' whole travel", "torque error", "worst joint")
    return f"Wrote {files}. Every link is physically possible.{held}\n\n{table(header, rows, '<>')}"


def _next(export: Export, fit: str, ignore: list[str]) -> str:
    from sysid.drives.table import TERMS
    from sysid.export.losses import COUPLING
    from sysid.export.render import MJCF

    again = ["--ignore", ",".join(ignore)] if ignore else []
    held = [COUPLING, *(term.title for name, term in TERMS.items() if name in MJCF.holds)]
    if any(loss.error > 0.01 and loss.what in held for loss in export.losses):
        return (
            command("export", fit, "-o", export.paths[0].with_suffix(".xml"), *again)
            + "   (MJCF holds more of this fit)"
        )
    return command("controller", fit, "-o", "arm.py", *again)
