"""Logs that were fitted apart, side by side: which robot is unlike the others, and what drifts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid.identification.batch import LogFit
from sysid.identification.estimate import Estimate
from sysid.tables import rounded, table

_FALSE_ALARMS = 0.05  # the chance of any mark at all in a table of identical arms, and again of any trend
_COLUMNS = 5  # more logs than this are summed up
_LISTED = 20


@dataclass(frozen=True)
class Spread:
    """One parameter over the logs whose data determine it."""

    unit: str
    estimates: Mapping[int, Estimate]  # by the log's index
    typical: Estimate  # the median, with more weight on the better logs
    differing: Mapping[int, float]  # the logs that are further from it than chance allows, and how many times
    trend: str  # "rises" or "falls" in the order of the logs, or ""


def compare(fits: Sequence[LogFit]) -> dict[str, Spread]:
    measured: dict[str, dict[int, Estimate]] = {name: {} for name in _units(fits)}
    for index, fit in enumerate(fits):
        for name, estimate in fit.parameters.items():
            if estimate.source == "data" and 0 < estimate.std < math.inf:
                measured[name][index] = estimate
    measured = {name: estimates for name, estimates in measured.items() if estimates}
    return {name: _spread(estimates, len(measured)) for name, estimates in measured.items()}


def _spread(estimates: Mapping[int, Estimate], parameters: int) -> Spread:
    """Intervals are widened for the number of comparisons (Bonferroni), or a large table would always have marks."""
    logs, found = np.array(list(estimates)), list(estimates.values())
    values = np.array([estimate.value for estimate in found])
    reach = _reach(found, 1 - _FALSE_ALARMS / (parameters * len(found)))
    middle = int(np.argmin(np.round(np.abs(values[:, None] - values) @ (1 / reach), 9)))
    slack = 1.5 / math.sqrt(np.sum(reach**-2.0))  # of a median
    excess = np.abs(values - values[middle]) / np.hypot(reach, slack)
    differing = {int(log): float(times) for log, times in zip(logs, excess, strict=True) if times > 1}
    trend = _trend(logs, values, _reach(found, 1 - _FALSE_ALARMS / parameters))
    return Spread(found[0].unit, estimates, found[middle], differing, trend)


def _reach(estimates: Sequence[Estimate], level: float) -> np.ndarray:
    """The longer side of each interval."""
    return np.array([max(abs(end - e.value) for end in e.interval(level)) for e in estimates])


def _trend(logs: np.ndarray, values: np.ndarray, reach: np.ndarray) -> str:
    """A weighted line's slope, if it stands out from both the intervals and the scatter about the line."""
    if len(logs) < 4:
        return ""
    x, y = ((z - np.average(z, weights=reach**-2.0)) / reach for z in (logs, values))
    slope = x @ y / (x @ x)
    scatter = math.sqrt(np.sum((y - slope * x) ** 2) / (len(logs) - 2))
    return "" if abs(slope) * math.sqrt(x @ x) <= max(1, 4 * scatter) else "rises" if slope > 0 else "falls"


def _units(fits: Sequence[LogFit]) -> dict[str, str]:
    """Of every parameter that some log says something about, in the fullest fit's order."""
    fullest = sorted(fits, key=lambda fit: -len(fit.parameters))
    told = {name for fit in fits for name, estimate in fit.parameters.items() if estimate.source == "data"}
    return {name: estimate.unit for fit in fullest for name, estimate in fit.parameters.items() if name in told}


def fleet_text(fits: Sequence[LogFit]) -> str:
    spreads = compare(fits)
    body = _side_by_side(fits, spreads) if len(fits) <= _COLUMNS else _summed_up(fits, spreads)
    findings = [f"{fit.name}: {f.message.removeprefix(fit.name + ': ')}" for fit in fits for f in fit.findings]
    parts = [*body, _verdict(fits, spreads), *_rare_terms(fits, spreads)]
    return "\n\n".join([*parts, "\n".join(["Findings:", *_first(findings)])] if findings else parts)


def _side_by_side(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> list[str]:
    def cell(name: str, log: int) -> str:
        if log not in spreads[name].estimates:
            return "?  " if name in fits[log].parameters else "-  "
        return _with_error(spreads[name].estimates[log]) + (" *" if log in spreads[name].differing else "  ")

    logs = [(str(number), fit.name, f"{fit.error:.1%}") for number, fit in enumerate(fits, 1)]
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
        ends = (_value(spread.typical, end) for end in (min(values), max(values)))
        counts = str(len(values)), str(len(spread.differing) or "")
        rows.append((name, spread.unit, _with_error(spread.typical), *ends, *counts, spread.trend))
    worst, median = max(fits, key=lambda fit: fit.error), np.median([fit.error for fit in fits])
    return [
        f"{len(fits)} logs. The held-out error is {median:.1%} at the median, "
        f"and {worst.error:.1%} at worst ({worst.name}).",
        table(("parameter", "unit", "median log", "lowest", "highest", "logs", "differ", "trend"), rows, "<<>>>>>"),
        "± spans 95% for one log. --json gives every log's values.",
    ]


def _verdict(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> str:
    """The logs that differ, the furthest first, each with its three furthest parameters."""
    odd: dict[int, list[str]] = {}
    marks = [(times, log, name) for name, spread in spreads.items() for log, times in spread.differing.items()]
    for _, log, name in sorted(marks, reverse=True):
        own, typical = spreads[name].estimates[log], spreads[name].typical
        odd.setdefault(log, []).append(f"{name} {_value(own)} against {_value(typical)}")
    if len(fits) == 1:
        return "Name more logs to compare this one with."
    if not odd:
        return "No value differs from the other logs' by more than the intervals allow."
    lines = [
        f"{fits[log].name}: {', '.join(found[:3])}" + (f" and {len(found) - 3} more" if len(found) > 3 else "")
        for log, found in odd.items()
    ]
    verb = "differs" if len(odd) == 1 else "differ"
    return "\n".join([f"{len(odd)} of {len(fits)} logs {verb} from the median log:", *_first(lines)])


def _rare_terms(fits: Sequence[LogFit], spreads: Mapping[str, Spread]) -> list[str]:
    """A spring or an offset that one robot alone has is a difference too, though there is nothing to compare."""
    lines = []
    for name, spread in spreads.items():
        if 2 * sum(name in fit.parameters for fit in fits) <= len(fits):
            logs = [fits[log].name for log in spread.estimates]
            lines.append(f"{name}: {', '.join(logs[:3])}" + (f" and {len(logs) - 3} more" if len(logs) > 3 else ""))
    return ["\n".join(["Terms that only some logs show:", *_first(lines)])] if lines else []


def _first(lines: Sequence[str]) -> list[str]:
    rest = [f"and {len(lines) - _LISTED} more, which --json lists"] if len(lines) > _LISTED else []
    return [f"  {line}" for line in (*lines[:_LISTED], *rest)]


def _with_error(estimate: Estimate) -> str:
    reach = float(_reach([estimate], 0.95)[0])
    return f"{_value(estimate)} ± {rounded(reach, reach)}"


def _value(estimate: Estimate, value: float | None = None) -> str:
    """Its own value or another, down to the second digit of its ±."""
    return rounded(estimate.value if value is None else value, float(_reach([estimate], 0.95)[0]))


def fleet_data(fits: Sequence[LogFit]) -> dict[str, Any]:
    spreads = compare(fits)

    def entry(name: str, log: int, estimate: Estimate) -> dict[str, Any]:
        return {
            "value": estimate.value,
            "std": estimate.std,
            "interval": estimate.interval(),
            "unit": estimate.unit,
            "source": estimate.source,
            "differs": name in spreads and log in spreads[name].differing,
        }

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
