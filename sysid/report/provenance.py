"""What is needed to repeat a run, and what was noticed on the way."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sysid.estimation.records import Settings
from sysid.identification.fit import Fit
from sysid.report.fit_sheets import log_sheet
from sysid.report.markup import Html, bullets, folded, note, table, tag
from sysid.report.notice_digest import condensed
from sysid.report.sheet import Sheet
from sysid.report.transmission_sheet import transmission_key, transmission_sheet
from sysid.validation.validate import Validation
from sysid.version import __version__


def provenance(fit: Fit, validation: Validation | None, commands: Sequence[str]) -> list[Html]:
    robot, scored = fit.robot, validation.scored if validation else ()
    digest = hashlib.sha256(robot.source.text.encode(errors="replace")).hexdigest()
    notices = [(log.name, log.notices) for log in fit.logs] + [(log.name, log.notices) for log in scored]
    entries: dict[str, Iterable[str]] = {
        "Command": [tag("code", command) for command in commands],
        "Version": [f"robot-sysid {__version__}"],
        "Description": [f"{Path(robot.source.path).name}, SHA-256 {digest[:12]}"] if robot.source.path else [],
        "Joints": [", ".join(robot.joint_names)],
        "Settings": [tag("code", " ".join(_options(fit.settings)))],
        "Notices": [*robot.notices, *condensed(notices)],
    }
    rows = (part for key, lines in entries.items() if lines for part in (tag("dt", key), tag("dd", bullets(lines))))
    gears = transmission_sheet(fit)
    return [
        tag("dl", *rows),
        *([table(gears)] if gears.rows else []),
        note(transmission_key(fit)),
        folded("Logs that were fitted", log_sheet(fit)),
        folded("Logs that were scored", Sheet(("log", "SHA-256"), [(log.name, log.sha256[:12]) for log in scored])),
        note("A log's SHA-256 is that of its samples in SI units, so it does not depend on the file's format."),
    ]


def _options(settings: Settings) -> Iterator[str]:
    """As `sysid identify` takes them."""
    yield f"--method {settings.method}"
    for name, value in settings.known.items():
        yield f"--known {name}={':'.join(map(str, value if isinstance(value, tuple) else [value]))}"
    for name, kept in settings.terms.items():
        yield f"--with{'' if kept else 'out'} {name}"
    if settings.objective:
        yield f"--objective {settings.objective}"
    if settings.assume:
        yield f"--assume {settings.assume}"
    if settings.ignore:
        yield f"--ignore {','.join(settings.ignore)}"
    if settings.cutoff:
        yield f"--cutoff {settings.cutoff}"
