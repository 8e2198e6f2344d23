"""How much worse a physically consistent arm fits the logs than the unconstrained parameters do."""

import math
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.intervals import half_width
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.posterior import Posterior
from sysid.tables import percent

_FALSE_ALARMS = 1e-3  # how often the true arm's own misfit may be called large
_NEGLIGIBLE = 1e-3  # a smaller share of the torque matters to nobody, however exact the logs
# Values can rest heavily on an assumption, so a smaller change of torque counts against one. Its test is the stricter.
_ASSUMPTION_FALSE_ALARMS = 1e-4
_ASSUMPTION_NEGLIGIBLE = 1e-4
_LARGEST_PRINTED = 10_000  # a χ²


@dataclass(frozen=True)
class Misfit:
    """What being consistent, and agreeing with what was given, costs. It is `fit.physical.cost`."""

    chi2: float  # the rise in χ²
    torque: float  # the change of torque on the logged motion, as a share, with each part weighted by its noise
    large: bool  # more than chance explains, so that something else is wrong

    @property
    def message(self) -> str:
        change = percent(self.torque) if self.torque < 1 else "more than its own size"
        rise = f"{self.chi2:.1f}" if self.chi2 < _LARGEST_PRINTED else f"over {_LARGEST_PRINTED:,}"
        verdict = "more than noise explains" if self.large else "which does no harm"
        return (
            f"Making the arm physically consistent changes the torque by {change} and raises χ² by {rise}, {verdict}."
        )


def likelihood_of(posterior: Posterior) -> Likelihood:
    """Of the Posterior's own parameters, and wide enough for intervals on the true values."""
    return posterior.likelihood.restricted(posterior.model.drives).widened()


def misfit_of(posterior: Posterior, parameters: Array) -> Misfit:
    """Of these parameters θ, against the mean μ: χ² = ‖F·θ − y‖² − ‖F·μ − y‖², and torque = ‖F·(θ − μ)‖/‖F·μ‖."""
    likelihood = likelihood_of(posterior)
    free = likelihood.factor @ posterior.mean
    constrained = likelihood.factor @ parameters
    rise = float(np.sum((constrained - likelihood.target) ** 2) - np.sum((free - likelihood.target) ** 2))
    change = float(np.linalg.norm(constrained - free) / max(float(np.linalg.norm(free)), np.finfo(float).tiny))
    by_chance = _chi2_quantile(posterior.model.rigid, posterior.dof, _FALSE_ALARMS)
    return Misfit(max(rise, 0.0), change, large=rise > by_chance and change > _NEGLIGIBLE)


def refutes(assumed: Misfit, free: Misfit, constraints: int, dof: float) -> bool:
    """The likelihood-ratio test of an assumption that adds so many constraints."""
    by_chance = _chi2_quantile(max(constraints, 1), dof, _ASSUMPTION_FALSE_ALARMS)
    return assumed.chi2 - free.chi2 > by_chance and assumed.torque > _ASSUMPTION_NEGLIGIBLE


def _chi2_quantile(count: int, noise_dof: float, chance: float) -> float:
    """What a χ² of `count` degrees of freedom exceeds with about this chance, if the noise level is itself estimated.

    The cube root of χ²/count is nearly normal (Wilson and Hilferty, PNAS 1931). Student's t takes the normal's place.
    """
    variance = 2 / (9 * count)
    quantile = half_width(1 - 2 * chance, noise_dof)
    return count * (1 - variance + quantile * math.sqrt(variance)) ** 3
