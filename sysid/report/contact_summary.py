"""The contacts in a log, as text, tables and JSON."""

from typing import Any

import numpy as np

from sysid.contacts.find_contacts import ContactEvent, Contacts
from sysid.identification.fit import is_of_current
from sysid.report.sheet import Sheet, duration, figure, wrapped
from sysid.tables import rounded
from sysid.wording import counted

_MOST_EVENTS = 30  # in the terminal
_MOST_JOINTS = 2  # in a row of the table

SENSITIVITY = "The smallest push of 0.2 s or more that is detected at each joint. At rest, friction can hide more."


def headline(found: Contacts) -> str:
    seconds = duration(len(found.external.sliding) / found.signals.rate)
    return f"{counted(len(found.events), 'contact') if found.events else 'No contact'} in {seconds} of {found.name}."


def torque_units(found: Contacts) -> list[str]:
    """For each joint."""
    return ["as logged" if is_of_current(found.fit) else joint.torque_unit for joint in found.fit.robot.joints]


def event_sheet(found: Contacts, most: int | None = None) -> Sheet:
    rows = [
        [*(f"{time:.2f}" for time in event.elapsed), _torques(found, event), *_force(event)]
        for event in found.events[:most]
    ]
    header = ("from, s", "to, s", "external torque at the peak", "force, N", "along x, y, z")
    return Sheet(header, rows, ">><><").trimmed()


def sensitivity_sheet(found: Contacts) -> Sheet:
    columns = zip(found.fit.robot.joint_names, *found.sensitivity, torque_units(found), strict=True)
    rows = [[name, figure(moving), figure(at_rest), unit] for name, moving, at_rest, unit in columns]
    return Sheet(("joint", "moving", "at rest", "unit"), rows, "<>><")


def event_notes(found: Contacts) -> list[str]:
    """What the table of events means."""
    notes, told = ["Times count from the log's first stamp."], [event.force is not None for event in found.events]
    if any(told):
        notes.append(f"A force is the one at {found.tool} that would give that torque: ± 95%, in the base frame.")
    if found.tool and not all(told):
        notes.append(f"Where no force is given, the contact was not at {found.tool}, or the pose does not tell it.")
    return notes


def contacts_text(found: Contacts) -> str:
    parts = [headline(found)]
    if found.events:
        notes = event_notes(found)
        if len(found.events) > _MOST_EVENTS:
            notes.insert(0, f"These are the first {_MOST_EVENTS}; --json and --report have them all.")
        parts.append(f"{event_sheet(found, _MOST_EVENTS).text()}\n{wrapped(*notes)}")
    parts.append(f"{wrapped(SENSITIVITY)}\n{sensitivity_sheet(found).text()}")
    return "\n\n".join(parts)


def contacts_data(found: Contacts) -> dict[str, Any]:
    return {
        "log": found.name,
        "joints": found.fit.robot.joint_names,
        "units": torque_units(found),
        "tool": found.tool,
        "events": [event._asdict() for event in found.events],
        "sensitivity": found.sensitivity._asdict(),
        "notices": found.notices,
    }


def _torques(found: Contacts, event: ContactEvent) -> str:
    """Of the joints that felt it most."""
    names, units = found.fit.robot.joint_names, torque_units(found)
    felt = [names.index(name) for name in event.joints]
    largest = sorted(sorted(felt, key=lambda k: -abs(event.torque[k]))[:_MOST_JOINTS])
    cells = [f"{names[k]} {figure(event.torque[k])} {units[k]}" for k in largest]
    if len(felt) > len(largest):
        cells.append(f"{len(felt) - len(largest)} more")
    return ", ".join(cells)


def _force(event: ContactEvent) -> tuple[str, str]:
    if event.force is None or event.force_std is None:
        return "", ""
    reach = 1.96 * float(event.force_std.max())
    size = f"{rounded(float(np.linalg.norm(event.force)), reach)} ± {rounded(reach, reach)}"
    return size, ", ".join(rounded(part, reach) for part in event.force.tolist())
