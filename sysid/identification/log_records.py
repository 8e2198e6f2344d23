"""A fit file's `logs`: what it keeps of each log, in any version."""

import math

from sysid.estimation.records import LogRecord, Outlier
from sysid.logs.effort import Caveat
from sysid.logs.stretches import Stretches
from sysid.notices import Notice, with_kinds
from sysid.toml import LARGEST, Table

# Version 1 has no kinds of notice. These words are in the caveats that its one release wrote.
_VERSION_1_CAVEATS = {
    Caveat.CURRENT: ") is motor current, not torque",
    Caveat.PERHAPS_CURRENT: "drivers may publish motor current as effort",
    Caveat.COMMAND: ") is a command, which",
}


def read_log_record(row: Table) -> LogRecord:
    return LogRecord(
        name=row.text("name"),
        sha256=row.text("sha256"),
        samples=row.integer("samples", low=1, high=LARGEST),
        seconds=row.number("seconds", positive=True),
        rate=row.number("rate", positive=True),
        cutoff=row.number("cutoff", positive=True),
        lag=row.number("lag"),
        lag_std=row.number("lag_std", low=0),
        notices=_log_notices(row),
        stretches=_stretches(row.table("stretches")) if "stretches" in row else None,
        outliers=tuple(map(_outlier, row.tables("outliers"))),
    )


def _outlier(row: Table) -> Outlier:
    return Outlier(row.integer("joint", low=0), row.number("start"), row.number("end"))


def _log_notices(log: Table) -> tuple[str, ...]:
    sentences = log.texts("notices")
    if "notice_kinds" not in log:
        return tuple(Notice(_version_1_kind(sentence), sentence) for sentence in sentences)
    if len(log.texts("notice_kinds")) != len(sentences):
        raise log.wrong("notice_kinds", "a list with a kind for each notice")
    return with_kinds(sentences, log.texts("notice_kinds"))


def _version_1_kind(notice: str) -> str:
    return next((caveat.value for caveat, words in _VERSION_1_CAVEATS.items() if words in notice), "")


def _stretches(table: Table) -> Stretches:
    """A range that runs to the recording's end ends in null."""
    ranges = table.values.get("kept")
    if not (isinstance(ranges, list) and ranges and all(isinstance(pair, list) and len(pair) == 2 for pair in ranges)):
        raise table.wrong("kept", "a list of ranges, each [start, end]")
    kept = []
    for start, end in ranges:
        is_open = isinstance(end, float) and end > LARGEST
        pair = Table({"start": start, "end": None if is_open else end}, table.where)
        kept.append((pair.number("start", low=0), pair.number("end", math.inf, low=0)))
    return Stretches(table.text("recording"), table.number("origin"), table.number("length", low=0), tuple(kept))
