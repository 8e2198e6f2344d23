"""The report: one page that needs no other file, no network and no script."""

import os
from collections.abc import Iterable, Mapping, Sequence

from sysid.contacts.find_contacts import Contacts
from sysid.errors import SysidError
from sysid.files import PathLike, write_text
from sysid.identification.finding_words import faults_of, finding_messages, remarks_of
from sysid.identification.fit import Fit, is_of_current
from sysid.identification.torque_errors import GRADES
from sysid.logs.log import Log
from sysid.logs.read import as_logs
from sysid.report import fit_summary, validation_summary
from sysid.report.contact_page import contact_page
from sysid.report.markup import Html, bullets, document, tag
from sysid.report.provenance import provenance
from sysid.report.sections import Sections
from sysid.report.transmission_sheet import transmission_words
from sysid.validation.checked import check_log
from sysid.validation.position_check import check_positions
from sysid.validation.validate import Validation, torque_errors


def write_report(
    path: PathLike,
    result: Fit | Validation | Contacts,
    logs: Iterable[Log | PathLike] | Log | PathLike = (),
    *,
    commands: Sequence[str] = (),
    inputs: Iterable[PathLike] = (),
) -> None:
    """A fit needs `logs` for its plots over time; the others bring their own. None of `inputs` is written over.

    `commands` are recorded as the way to repeat the run.
    """
    if not (isinstance(path, str | os.PathLike) and isinstance(result, Fit | Validation | Contacts)):
        raise SysidError("write_report takes a path, and then a fit or what validate or find_contacts returns.")
    fit = result if isinstance(result, Fit) else result.fit
    inputs = [*inputs, *fit.robot.source.files, *(log.name for log in fit.logs)]
    if isinstance(result, Contacts):
        write_text(path, contact_page(result, commands), inputs=[*inputs, result.name])
        return
    validation = result if isinstance(result, Validation) else None
    given = as_logs([logs] if isinstance(logs, Log | str | os.PathLike) else logs, fit.robot, None, "write_report")
    checks, motions = [], []
    if validation and validation.worst:
        checks = [validation.worst]
    elif validation and validation.worst_motion:
        motions = [validation.worst_motion]
    elif fit.posterior.motion:
        motions = [check_positions(fit, log) for log in given]
    else:
        checks = [check_log(fit, log) for log in given]
    read = [checked.name for checked in checks] + [check.name for check in motions]
    write_text(path, _page(Sections(fit, checks, validation, motions), commands), inputs=[*inputs, *read])


def _page(body: Sections, commands: Sequence[str]) -> str:
    fit, validation = body.fit, body.validation
    sections = body.by_title() | {"Inputs": provenance(fit, validation, commands)}
    anchors = {title: title.lower().replace(" ", "-") for title in sections}
    title = f"{fit.robot.name}: {'validation' if validation else 'identification'} report"
    parts = (
        _verdict(fit, validation, fit_summary.error_causes(body.checks)),
        tag("nav", *(tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
        *(tag("section", tag("h2", name), *parts, id=anchors[name]) for name, parts in sections.items()),
    )
    return document(title, parts)


def _verdict(fit: Fit, validation: Validation | None, causes: Sequence[str]) -> Html:
    headline, predicts = fit_summary.headline(fit), [fit_summary.origin(fit), *transmission_words(fit)]
    wrong, failures = [*finding_messages(fit, faults_of(fit)), *fit_summary.reservations(fit)], []
    remarks = finding_messages(fit, remarks_of(fit))
    if validation:
        headline, predicts = validation_summary.headline(validation), [*validation_summary.observations(validation)]
        failures = validation.failures
        wrong = [*failures, *validation_summary.cautions(validation), *wrong]
    grade, advice = fit_summary.grade(fit), fit_summary.physical_advice(fit)
    if validation and validation.logs:
        grade = max(grade, torque_errors(fit, validation.logs).grade, key=GRADES.index)
    if fit.physical.cost.large:  # the advice then begins with that cost and its cause
        wrong, advice = [*wrong, " ".join(advice[:2])], advice[2:]
    mood = "bad" if failures or grade == "Poor" else "doubtful" if wrong or grade == "Fair" else "good"
    entries: Mapping[str, Sequence[str]] = {
        "How it predicts" if validation else "What was fitted": predicts,
        "What is determined": [*advice, fit_summary.determined(fit), *fit_summary.as_built(fit), *remarks],
        "What is wrong": [*wrong, *causes]
        or ["Nothing was found." if grade == "Good" else "No single cause of the error was found."],
        "What to do next": [_next(fit, validation, bool(failures))],
    }
    rows = (part for title, lines in entries.items() for part in (tag("dt", title), tag("dd", bullets(lines))))
    return tag("section", tag("p", headline), tag("dl", *rows), id="verdict", class_=mood)


def _next(fit: Fit, validation: Validation | None, failed: bool) -> str:
    if validation and any(log.touched for log in validation.logs):
        return "See what touched the arm with sysid contacts, and validate again with --exclude for those times."
    if failed:
        return "Do not use this fit yet. Check that the arm and its load are the same, then identify from more logs."
    if faults_of(fit) or fit.physical.cost.large or is_of_current(fit):
        return "Mend what is wrong, and identify again."
    if fit_summary.grade(fit) == "Poor":
        return "Look below for what the model misses. A faster, wider motion from sysid excite stands out from noise."
    if validation is None or (not validation.recovery and all(log.fitted for log in validation.scored)):
        return "Record another motion, and score the fit on it with sysid validate."
    return "Write a controller with sysid controller, or a corrected description with sysid export."
