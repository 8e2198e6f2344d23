"""Logs that were fitted apart, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sysid.errors import Finding, Message
from sysid.estimation.intervals import ParameterEstimate
from sysid.identification.batch import LogFit
from sysid.report.sheet import estimate_data, plus_minus, reach_of
from sysid.tables import percent, rounded, table
from sysid.validation.fleet import Spread, compare
from sysid.wording import listed

_COLUMNS = 5  # more logs than this are summed up
_LISTED = 20


def fleet_text(fits: Sequence[LogFit]) -> str:
    spreads = compare(fits)
    body = _side_by_side(fits, spreads) if len(fits) <= _COLUMNS else _summed_up(fits, spreads)
    findings = [_with_log(finding, fit.name) for fit in fits for finding in fit.findings]
    parts = [*body, _verdict(fits, spreads), *_rare_terms(fits, spreads)]
    return "\n\n".join([*parts, "\n".join(["Findings:", *_first(findings)])] if findings else parts)


def _with_log(finding: Finding, name: str) -> str:
    return finding.message if isinstance(finding.message, Message) else f"{name}: {finding.message}"


def _side_by_side(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> list[str]:
    def cell(name: str, log: int) -> str:
        if log not in spreads[name].estimates:
            return "?  " if name in fits[log].parameters else "-  "
        return plus_minus(spreads[name].estimates[log]) + (" *" if log in spreads[name].differing else "  ")

    logs = [(str(number), fit.name, percent(fit.error)) for number, fit in enumerate(fits, 1)]
    rows = [(name, s.unit, *(cell(name, log) for log in range(len(fits))), s.trend) for name, s in spreads.items()]
    trend = "trend" if any(spread.trend for spread in spreads.values()) else ""
    header = ("parameter", "unit", *(f"log {number}  " for number, *_ in logs), trend)
    return [
        table(("log", "file", "held-out error"), logs, "><>"),
        table(header, rows, "<<" + ">" * len(fits)),
        "± spans 95%.  * differs from the median log.  ? is not determined by that log.  - is not in its model.",
    ]


def _summed_up(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> list[str]:
    rows = []
    for name, spread in spreads.items():
        values = [estimate.value for estimate in spread.estimates.values()]
        ends = (rounded(end, reach_of(spread.typical)) for end in (min(values), max(values)))
        counts = str(len(values)), str(len(spread.differing) or "")
        rows.append((name, spread.unit, plus_minus(spread.typical), *ends, *counts, spread.trend))
    worst, median = max(fits, key=lambda fit: fit.error), np.median([fit.error for fit in fits])
    return [
        f"{len(fits)} logs. The held-out error is {percent(median)} at the median, "
        f"and {percent(worst.error)} at worst ({worst.name}).",
        table(("parameter", "unit", "median log", "lowest", "highest", "logs", "differ", "trend"), rows, "<<>>>>>"),
        "± spans 95% for one log. --json gives every log's values.",
    ]


def _verdict(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> str:
    """The logs that differ, the furthest first, each with its three furthest parameters."""
    odd: dict[int, list[str]] = {}
    marks = [(times, log, name) for name, spread in spreads.items() for log, times in spread.differing.items()]
    for _, log, name in sorted(marks, reverse=True):
        own, typical = (rounded(e.value, reach_of(e)) for e in (spreads[name].estimates[log], spreads[name].typical))
        odd.setdefault(log, []).append(f"{name} {own} against {typical}")
    if len(fits) == 1:
        return "Name more logs to compare this one with."
    if not odd:
        return "No value differs from the other logs' by more than the intervals allow."
    lines = [f"{fits[log].name}: {listed(found, 3)}" for log, found in odd.items()]
    verb = "differs" if len(odd) == 1 else "differ"
    return "\n".join([f"{len(odd)} of {len(fits)} logs {verb} from the median log:", *_first(lines)])


def _rare_terms(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> list[str]:
    """A spring or an offset that one robot alone has is a difference too, though there is nothing to compare."""
    lines = []
    for name, spread in spreads.items():
        if 2 * sum(name in fit.parameters for fit in fits) <= len(fits):
            logs = [fits[log].name for log in spread.estimates]
            lines.append(f"{name}: {listed(logs, 3)}")
    return ["\n".join(["Terms that only some logs show:", *_first(lines)])] if lines else []


def _first(lines: Sequence[str]) -> list[str]:
    rest = [f"and {len(lines) - _LISTED} more, which --json lists"] if len(lines) > _LISTED else []
    return [f"  {line}" for line in (*lines[:_LISTED], *rest)]


def fleet_data(fits: Sequence[LogFit]) -> dict[str, Any]:
    spreads = compare(fits)

    def entry(name: str, log: int, estimate: ParameterEstimate) -> dict[str, Any]:
        return estimate_data(estimate) | {"differs": name in spreads and log in spreads[name].differing}

    return {
        "logs": [
            {
                "name": fit.name,
                "held_out_error": fit.error,
                "parameters": {name: entry(name, log, estimate) for name, estimate in fit.parameters.items()},
                "findings": [finding._asdict() for finding in fit.findings],
            }
            for log, fit in enumerate(fits)
        ],
        "parameters": {
            name: {
                "unit": spread.unit,
                "median": spread.typical.value,
                "differing": [fits[log].name for log in spread.differing],
                "trend": spread.trend or None,
            }
            for name, spread in spreads.items()
        },
    }
