"""Logs that were fitted apart, compared: which robot is unlike the others, and what drifts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.intervals import ParameterEstimate
from sysid.identification.batch import LogFit

_FALSE_ALARMS = 0.05  # the chance of any mark at all in a table of identical arms, and again of any trend


@dataclass(frozen=True)
class Spread:
    """One parameter over the logs whose data determine it."""

    unit: str
    estimates: Mapping[int, ParameterEstimate]  # by the log's index
    typical: ParameterEstimate  # the median, with more weight on the better logs
    differing: Mapping[int, float]  # the logs that are further from it than chance allows, and how many times
    trend: str  # "rises" or "falls" in the order of the logs, or ""


def compare(fits: Sequence[LogFit]) -> dict[str, Spread]:
    measured: dict[str, dict[int, ParameterEstimate]] = {name: {} for name in _units(fits)}
    for index, fit in enumerate(fits):
        for name, estimate in fit.parameters.items():
            if estimate.source == "data" and 0 < estimate.std < math.inf:
                measured[name][index] = estimate
    measured = {name: estimates for name, estimates in measured.items() if estimates}
    return {name: _spread(estimates, len(measured)) for name, estimates in measured.items()}


def _spread(estimates: Mapping[int, ParameterEstimate], parameters: int) -> Spread:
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


def _reach(estimates: Sequence[ParameterEstimate], level: float) -> Array:
    """The longer side of each interval."""
    return np.array([max(abs(end - e.value) for end in e.interval(level)) for e in estimates])


def _trend(logs: Array, values: Array, reach: Array) -> str:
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
