"""The scale of torque, where no log and no known gain tells it.

Left among the unknowns, it would shrink: a lighter arm is nearer to any prior, and moves just the same. So the search
holds it where the links' prior puts it, and its doubt is added at the end.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.motion.link_prior import LinkPrior
from sysid.estimation.motion.smoothed import Smoothed
from sysid.regression.factors import r_factor

_USUAL_DOUBT = 0.3  # of each of the links' values that is not known
_UNSEEN = 0.05  # of the links' torque: a smaller part of it has no say in the scale
_COMMON_DOUBT = 0.3  # without a stated mass, all may be off together, as with another density
_POSES = 300


class Gauge(NamedTuple):
    """The scale of an arm is `weights`·ψ, which is 1 for the prior's `mean`."""

    mean: Array  # (base parameters,)
    weights: Array
    doubt: float  # the scale's standard deviation

    def holding(self, root: Array) -> Array:
        """A square root of a prior covariance, without what changes the scale."""
        return root - np.outer(self.mean, self.weights @ root)


def gauge_of(dynamics: Dynamics, states: Smoothed, links: LinkPrior, mass_is_known: bool) -> Gauge:
    """The best linear estimate of the scale from the weight and inertia that the logs feel."""
    mean, root, _ = links
    q, qdd = (signal[:: 1 + len(signal) // _POSES] for signal in (states.q, states.qdd))
    # With the acceleration both ways, weight and inertia cannot cancel as they do in a free swing.
    phi = r_factor(*(dynamics.regressor(q, 0 * q, sign * qdd).reshape(-1, len(mean)) for sign in (1, -1)))
    torque, spread = phi @ mean, _USUAL_DOUBT * phi @ root
    noise = (_UNSEEN**2 * (torque @ torque) + 1e-30) * np.eye(len(phi))
    weights = np.linalg.solve(spread @ spread.T + noise, torque) @ phi
    weights /= max(weights @ mean, 1e-30)
    doubt = _USUAL_DOUBT * float(np.linalg.norm(weights @ root))
    return Gauge(mean, weights, doubt if mass_is_known else float(np.hypot(doubt, _COMMON_DOUBT)))


def blind_to(direction: Array, factor: Array) -> Array:
    """A likelihood's factor, changed as little as can be so that it says exactly nothing along `direction`."""
    dual = direction * np.sum(factor**2, axis=0)
    return factor - np.outer(factor @ direction, dual / max(dual @ direction, 1e-300))
