"""How much worse a possible arm fits the logs than the free weights do."""

import math
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.consistency.data_term import likelihood_of
from sysid.estimation.intervals import half_width
from sysid.estimation.posterior import Posterior

_NEGLIGIBLE = 1e-3  # a smaller share of the torque matters to nobody, however exact the logs


@dataclass(frozen=True)
class Cost:
    """What being possible, and agreeing with what was given, costs."""

    chi2: float  # the rise in χ²
    torque: float  # the change of torque on the logged motion, as a share, with each part weighted by its noise
    large: bool  # more than chance explains, so that something else is wrong

    @property
    def message(self) -> str:
        change = f"{self.torque:.2%}" if self.torque < 1 else "more than its own size"
        rise = f"{self.chi2:.1f}" if self.chi2 < 1e4 else "over 10,000"
        figures = f"changes the torque by {change} and raises χ² by {rise}"
        verdict = "more than noise explains" if self.large else "which does no harm"
        return f"Making the arm physically possible {figures}, {verdict}."


def cost_of(posterior: Posterior, weights: Array) -> Cost:
    likelihood = likelihood_of(posterior)
    free, possible = likelihood.factor @ posterior.mean, likelihood.factor @ weights
    rise = max(float(np.sum((possible - likelihood.target) ** 2) - np.sum((free - likelihood.target) ** 2)), 0.0)
    change = float(np.linalg.norm(possible - free) / max(float(np.linalg.norm(free)), 1e-300))
    return Cost(rise, change, rise > _by_chance(posterior.model.rigid, posterior.dof) and change > _NEGLIGIBLE)


def refutes(held: Cost, free: Cost, constraints: int, dof: float) -> bool:
    """Whether holding this many more constraints costs more than chance explains. A small change of torque counts,
    since the values can rest on it heavily.
    """
    return held.chi2 - free.chi2 > _by_chance(max(constraints, 1), dof, 1e-4) and held.torque > _NEGLIGIBLE / 10


def _by_chance(count: int, dof: float, chance: float = 1e-3) -> float:
    """The χ² that the true arm itself exceeds with about this chance (Wilson and Hilferty, widened by t)."""
    variance = 2 / (9 * count)
    return count * (1 - variance + half_width(1 - 2 * chance, dof) * math.sqrt(variance)) ** 3
