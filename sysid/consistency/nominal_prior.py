"""The prior on the links: near their nominal values, which may be wrong by a factor of several."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.consistency.coordinates import ArmCoordinates, LinkCoordinates
from sysid.consistency.divergence import Divergence
from sysid.consistency.given import Ranges
from sysid.consistency.link_values import TOTAL, symbol_of
from sysid.estimation.posterior import Posterior

# Standard deviations of the log of a mass. 95% lie within a factor of 3 at the least, and of 10 at the most.
_NARROWEST = math.log(3) / 1.96
WIDEST = math.log(10) / 1.96
# Of a link's length. A nominal point or rod stays nearly so, but its intervals are those of a body with some bulk.
_THIN, _THICK = 0.03, 0.1
_LEAST_SIZE = 0.5  # a link that comes out smaller than this share of its nominal size is no more certain for it
LOOSE = 100.0  # a drive parameter's prior, in its standard errors: it only keeps the algebra regular
_SIGNIFICANT = 3.0  # standard errors: a smaller base parameter has no sure sign, and a smaller torque no sure size
_TOOL = math.log(2)  # a tool that the description omits may double the torque, and says nothing of the other links


@dataclass(frozen=True, eq=False)
class NominalPrior:
    """The divergences of the links from nominal ones, in one version for the estimate and one for its uncertainty."""

    coordinates: ArmCoordinates
    nominal: Array  # the links' part of x, where `for_estimate` is least
    thick_nominal: Array  # and where `for_uncertainty` is
    log_std: Array  # (links,): the standard deviation of the log of a mass or length
    for_estimate: list[Divergence]
    for_uncertainty: list[Divergence]

    def covariance_root(self, x: Array) -> Array:
        """S, (unknowns, unknowns), such that the prior's covariance near x is S·Sᵀ."""
        x = x[: self.coordinates.size]
        rows = [divergence.metric(x, _LEAST_SIZE) for divergence in self.for_uncertainty]
        rows.append(self.coordinates.drive_metric / LOOSE)
        return np.linalg.inv(np.linalg.qr(np.vstack(rows), mode="r"))


def nominal_prior(
    posterior: Posterior, coordinates: ArmCoordinates, ranges: Ranges, lengths: Mapping[str, float]
) -> NominalPrior:
    """The nominal links are first adapted: to the given `ranges`, to measured `lengths`, and to the logs' scale."""
    links = coordinates.links
    adopted = _nearest_allowed(links, ranges) | dict(lengths)
    unscaled = links.nominal(adopted, _THIN)
    log_ratio = _log_torque_ratio(posterior, links.base(unscaled))
    heavier = math.exp(log_ratio - np.clip(log_ratio, -_TOOL, _TOOL))
    masses = {f"m{number}": heavier * mass for number, mass in enumerate(unscaled[:: links.per_link], 1)}
    adopted = masses | adopted

    has_sign = posterior.mean**2 > _SIGNIFICANT**2 * np.diag(posterior.covariance)
    signed = np.where(has_sign, posterior.mean, 0)
    adopted = links.counterweights(links.nominal(adopted, _THIN), signed) | adopted
    nominal, thick_nominal = links.nominal(adopted, _THIN), links.nominal(adopted, _THICK)

    scales = np.broadcast_to(posterior.prior_scales, links.count)
    log_std = np.clip(np.maximum(np.log1p(scales), abs(log_ratio)), _NARROWEST, WIDEST)
    # Far from the nominal link the divergence grows with the scale itself, and no longer with its square.
    far_variance = np.minimum(scales**2, scales / heavier)
    return NominalPrior(
        coordinates,
        nominal,
        thick_nominal,
        log_std,
        for_estimate=links.divergences(nominal, np.maximum(log_std**2, far_variance)),
        for_uncertainty=links.divergences(thick_nominal, log_std**2),
    )


def _nearest_allowed(links: LinkCoordinates, ranges: Ranges) -> dict[str, float]:
    """For each given value, the nearest to the nominal one that its range allows. A total mass is shared out."""
    nominal = dict(zip(links.names, links.values(links.nominal({}, _THIN)), strict=True))
    allowed = {name: float(np.clip(nominal[name], *ends)) for name, ends in ranges.items()}
    if TOTAL not in allowed:
        return allowed
    masses = [name for name in nominal if symbol_of(name) == "m"]
    free = {name: nominal[name] for name in masses if name not in allowed}
    left_over = allowed[TOTAL] - sum(allowed.get(name, 0) for name in masses)
    if left_over > 0:
        allowed |= {name: mass * left_over / sum(free.values()) for name, mass in free.items()}
    return allowed


def _log_torque_ratio(posterior: Posterior, base: Array) -> float:
    """Of the fitted rigid-body torque to that of these base parameters. It tends to zero if the logs show neither."""
    rigid = posterior.model.rigid
    factor = posterior.likelihood.factor[:, :rigid]
    fitted = math.hypot(*factor @ posterior.mean[:rigid], _SIGNIFICANT)
    nominal = math.hypot(*factor @ base, _SIGNIFICANT)
    return math.log(fitted / nominal)
