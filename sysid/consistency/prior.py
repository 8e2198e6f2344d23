"""What the description is worth: a guess at every body, which may be wrong by a factor of several."""

import math
from collections.abc import Mapping

import numpy as np

from sysid.arrays import Array
from sysid.consistency.data_term import log_ratio
from sysid.consistency.unknowns import Unknowns
from sysid.estimation.posterior import Posterior

# Standard deviations of the log of a mass. 95% lie within a factor of 3 at the least, and of 10 at the most.
NARROWEST, WIDEST = math.log(3) / 1.96, math.log(10) / 1.96
# Of a link's length. A described point or rod stays nearly so, but its intervals are those of a body with some bulk.
THIN, _THICK = 0.03, 0.1
_THINNEST = 0.5  # a body that comes out smaller than this share of its guess is no more certain for it
_LOOSE = 100.0  # a drive term's prior, in standard errors of the fit: it only keeps the algebra regular


class Prior:
    """`settled` holds the values that are known, to which the guess is adapted."""

    def __init__(self, posterior: Posterior, unknowns: Unknowns, settled: Mapping[str, float]) -> None:
        self._unknowns, bodies = unknowns, unknowns.bodies
        guess = bodies.guess(settled, THIN)
        clear = np.where(posterior.mean**2 > 9 * np.diag(posterior.covariance), posterior.mean, 0)
        misfit = log_ratio(posterior, bodies.base(guess))
        heavier = math.exp(misfit - np.clip(misfit, -math.log(2), math.log(2)))  # beyond what a tool would explain
        settled = {f"m{i}": heavier * mass for i, mass in enumerate(guess[:: bodies.width], 1)} | dict(settled)
        settled = bodies.counterweights(bodies.guess(settled, THIN), clear) | settled
        self.guess = bodies.guess(settled, THIN)
        # Far from the guess the divergence grows with the share itself, and no longer with its square.
        shares = np.broadcast_to(posterior.prior_scales, bodies.count)
        spread = np.clip(np.maximum(np.log1p(shares), abs(misfit)), NARROWEST, WIDEST)
        self.pull = bodies.cones(self.guess, np.maximum(spread**2, np.minimum(shares**2, shares / heavier)))
        self.doubt = bodies.cones(bodies.guess(settled, _THICK), spread**2)

    def root(self, x: Array) -> Array:
        """S, (unknowns, unknowns), such that the prior's covariance near x is S·Sᵀ."""
        x = x[: self._unknowns.size]
        rows = [*(cone.metric(x, _THINNEST) for cone in self.doubt), self._unknowns.drive_metric / _LOOSE]
        return np.linalg.inv(np.linalg.qr(np.vstack(rows), mode="r"))
