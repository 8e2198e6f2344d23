"""The logs of BAM's test benches: one JSON object, with a list of `entries`.

An entry has `timestamp`, `position` and `goal_position`, in s and rad. Its `load` is a duty cycle, and no torque.
"""

import json
import re
from pathlib import Path
from typing import Any

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.logs.cell_grid import LeftOut
from sysid.logs.column_table import ColumnTable, parsing
from sysid.logs.documents import document_table
from sysid.notices import Notice

SIZE_LIMIT = 64 * 2**20  # bytes
_SIGNALS = ("timestamp", "position", "goal_position")
_BENCH = ("mass", "arm_mass", "arm-mass", "length", "kp", "vin")  # kg, m, the servo's own unit, V
_OPENING = re.compile(r'\s*\{[^{}]*"entries"\s*:\s*\[\s*(\]|\{.*"goal_position")', re.DOTALL)
_SWITCHED_OFF = "the servo's torque was switched off"


def is_bam(start: str) -> bool:
    """From a file's first characters."""
    return bool(_OPENING.match(start))


def open_bam(path: Path) -> ColumnTable:
    with parsing(str(path), "JSON"):
        log = json.loads(read_text(path, limit=SIZE_LIMIT, what="BAM log"))
        entries = list(enumerate(log["entries"], 1))
    left_out = LeftOut("entry")
    driven = []
    for number, entry in entries:
        if isinstance(entry, dict) and not entry.get("torque_enable", True):
            left_out.add(_SWITCHED_OFF, number)
        else:
            driven.append((number, _signals(entry)))
    if entries and not driven:
        raise SysidError(f"{path}: {_SWITCHED_OFF} throughout. Name a log in which it is driven.")
    stated = [f"{key} = {log[key]!s:.12}" for key in _BENCH if type(log.get(key)) in (int, float)]
    bench = Notice(
        "bench",
        f"The bench had {', '.join(stated)}. The description must have that load, hanging straight down at zero. "
        "Fit together only logs with the same values.",
    )
    return document_table(path, driven, left_out, [bench] if stated else [])


def _signals(entry: Any) -> dict[str, Any] | None:
    """A bench of several joints has an object for each."""
    if not isinstance(entry, dict):
        return None
    joints = {name: own for name, own in entry.items() if isinstance(own, dict)}
    nested = {name: {key: own[key] for key in _SIGNALS if key in own} for name, own in joints.items()}
    return {key: entry[key] for key in _SIGNALS if key in entry} | nested
