"""What the demo shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sysid.consistency.link_values import physical_values
from sysid.files import replacing
from sysid.report import fit_sheets, validation_sheets, validation_summary
from sysid.report.canvas import png
from sysid.report.loop_plots import plot_tracking
from sysid.report.page import write_report
from sysid.report.parameter_plots import plot_truth
from sysid.report.sheet import duration, wrapped
from sysid.report.torque_plots import plot_torque
from sysid.validation.demo import Demo

PICTURES = ("torque.png", "truth.png", "tracking.png")
REPORT = "report.html"


def demo_text(demo: Demo) -> str:
    validation, fit = demo.validation, demo.validation.fit
    recovery = demo.weighed[fit]
    known = ",".join(f"{name}={value:g}" for name, value in fit.settings.known.items())
    record, names = fit.logs[0], [*physical_values(fit.robot), *fit_sheets.drive_names(fit)]
    assert validation.tracking
    return "\n\n".join(
        [
            wrapped(
                f"This demo derived the {fit.posterior.model.rigid} base parameters of {fit.robot.name}, designed a "
                f"motion, and recorded {duration(record.samples / record.rate)} of it in PyBullet, on an arm that "
                "differs from its description and has friction and noisy sensors.",
                *demo.unweighed.physical.advice[:2],
            ),
            f"So both links were weighed (--known {known}). The rest, and the files, are of that fit.\n"
            + validation_sheets.truth_sheet(recovery, names).text(),
            wrapped(
                "It was then checked on a second motion, which it had not seen.",
                validation_summary.headline(validation),
                validation_summary.FILTERED,
            ),
            validation_sheets.method_sheet(demo.weighed).text(),
            wrapped(
                "The generated arm.py ran in PyBullet on a new motion.",
                validation_summary.of_tracking(validation.tracking),
            ),
            validation_sheets.tracking_sheet(fit.robot, validation.tracking).text(),
        ]
    )


def demo_data(demo: Demo) -> dict[str, Any]:
    weighed = {fit.settings.method: validation_summary.recovery_data(found) for fit, found in demo.weighed.items()}
    return validation_summary.validation_data(demo.validation) | {"weighed": weighed}


def write_pictures(demo: Demo, folder: Path, commands: Sequence[str]) -> list[Path]:
    """Three plots, then the report."""
    validation = demo.validation
    assert validation.worst and validation.tracking
    figures = (
        plot_torque(validation.worst),
        plot_truth(demo.weighed),
        plot_tracking(validation.fit.robot, validation.tracking),
    )
    paths = [folder / name for name in PICTURES]
    for path, figure in zip(paths, figures, strict=True):
        with replacing(path) as scratch:
            scratch.write_bytes(png(figure))
    write_report(folder / REPORT, validation, commands=commands)
    return [*paths, folder / REPORT]
