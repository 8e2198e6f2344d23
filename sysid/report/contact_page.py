"""The report on a log's contacts."""

from collections.abc import Sequence

from sysid.contacts.find_contacts import Contacts
from sysid.report.contact_plot import plot_contacts
from sysid.report.contact_summary import SENSITIVITY, event_notes, event_sheet, headline, sensitivity_sheet
from sysid.report.markup import bullets, document, note, picture, table, tag
from sysid.report.provenance import provenance

_CAPTION = (
    "The fit's torque less the logged one. The band holds the fit's uncertainty, the log's noise, and whatever "
    "friction may be at rest and after a reversal. The shorter mean has a wider band of its own, which is not drawn."
)


def contact_page(found: Contacts, commands: Sequence[str]) -> str:
    sections = {
        "Contacts": [table(event_sheet(found)), note(" ".join(event_notes(found)))] if found.events else [],
        "External torque": [picture(plot_contacts(found), _CAPTION, 130 if found.fit.robot.size <= 16 else 90)],
        "Sensitivity": [note(SENSITIVITY), table(sensitivity_sheet(found))],
        "Inputs": provenance(found.fit, None, commands),
    }
    mood = "doubtful" if found.events else "good"
    verdict = tag("section", tag("p", headline(found)), bullets(found.notices), id="verdict", class_=mood)
    body = (tag("section", tag("h2", title), *parts) for title, parts in sections.items() if parts)
    return document(f"{found.fit.robot.name}: contact report", (verdict, *body))
