"""The physically consistent arm that explains the logs and is nearest the nominal one, and arms drawn around it.

    minimise ½‖F·θ(x) − y‖² + Σ divergences(x)    subject to what was given

θ are the Posterior's parameters, and F and y its likelihood. Sharpness is meant as in `interior_point`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.consistency.coordinates import ArmCoordinates, LinkCoordinates, PlanarLinks
from sysid.consistency.divergence import Divergence
from sysid.consistency.given import Given
from sysid.consistency.interior_point import Function, follow_path, jacobian_of
from sysid.consistency.link_values import is_centre, is_positive
from sysid.consistency.misfit import likelihood_of
from sysid.consistency.nominal_prior import nominal_prior
from sysid.errors import SysidError
from sysid.estimation.posterior import Posterior

# What was given is held by a penalty, in units of the prior's standard deviation.
_FIRMER = 100.0  # how much sharper than the data that penalty ends
_LEAST_FIRMNESS = 1e6  # and its least sharpness, so that it holds to six digits against weak data too
_LEAD = 3.0  # how far it runs ahead of the data along the path, so that the data yield to it
_SHARPEST = 1e10  # beyond this, rounding takes over
_HELD = 1e-3  # a constraint that is missed by more cannot be met
_SLACK_BARRIER = 0.03  # weak, so that bounds hardly move what lies between them

_THINNEST_DRAWN = 1e-3  # of its nominal size: a link that the data flatten further is not drawn flatter still
_INWARD = 0.1  # a draw starts this share of the way from the solution to the nominal arm, off the boundary
_FALSE_MINIMUM = 20.0  # a draw whose χ² is this much above what its noise explains is in one
_MOST_TRIES = 20  # for one draw
_LEAST_VARIANCE = 1e-15  # of a correlation matrix's eigenvalue: less is rounding


class _Limit(NamedTuple):
    """A named value is at least (`side` 1), at most (−1) or exactly (0) `end`."""

    name: str
    end: float
    side: int


class GivenEquations:
    """What was given, as equations in x. A bound is an equation with a positive slack, which x holds at its end."""

    def __init__(self, links: LinkCoordinates, given: Given) -> None:
        self._links, self._given = links, given
        bounds, exact = [], []
        for name, (low, high) in given.ranges.items():
            if low == high:
                exact.append(_Limit(name, low, 0))
                continue
            for end, side in ((low, 1), (high, -1)):
                is_implied = end <= 0 and is_positive(name)
                if math.isfinite(end) and not is_implied:
                    bounds.append(_Limit(name, end, side))
        self._limits = bounds + exact
        self._slacks = len(bounds)
        self._sides = np.array([limit.side for limit in bounds])
        self._ends = np.array([limit.end for limit in self._limits])
        self._places = [links.names.index(limit.name) for limit in self._limits]
        self._is_centre = np.array([is_centre(limit.name) for limit in self._limits], bool)
        self._mass_entries = [links.mass_entry(limit.name) if is_centre(limit.name) else 0 for limit in self._limits]

    def equalities(self, x: Array) -> Array:
        """Zero where the exact values and the assumption hold."""
        return self._gaps(x)[..., self._slacks :]

    def residual(self, x: Array) -> Array:
        """Zero where the bounds hold as well."""
        gaps = self._gaps(x)
        slacks = x[..., x.shape[-1] - self._slacks :]
        gaps[..., : self._slacks] -= self._sides * slacks
        return gaps

    def with_slacks(self, x: Array, value_stds: Array) -> tuple[Array, list[Divergence]]:
        """A start that has positive slacks, and their barrier. `value_stds` is the prior's, of each named value."""
        if not self._slacks:
            return x, []
        half_widths = [np.ptp(self._given.ranges[limit.name]) / 2 for limit in self._limits]
        least = np.minimum(value_stds[self._places], half_widths) * self._multipliers(x)
        slacks = np.maximum(self._sides * self._gaps(x)[: self._slacks], least[: self._slacks])
        start = np.concatenate([x, slacks])
        basis = np.eye(len(start))[len(x) :, None, None]
        return start, [Divergence.around(basis, start, np.full(self._slacks, 1 / _SLACK_BARRIER))]

    def _gaps(self, x: Array) -> Array:
        """Each value less its limit, then the equations of rods."""
        gaps = x[..., :0].copy()
        if self._limits:
            gaps = (self._links.values(x)[..., self._places] - self._ends) * self._multipliers(x)
        if self._given.rods and isinstance(self._links, PlanarLinks):
            return np.concatenate([gaps, self._links.rod_equations(x)], axis=-1)
        return gaps

    def _multipliers(self, x: Array) -> Array:
        """A centre's equation is multiplied by its link's mass, which makes it linear in x."""
        return np.where(self._is_centre, x[..., self._mass_entries], 1)


class NearestArmProblem:
    """The problem for one Posterior and one set of constraints."""

    def __init__(
        self,
        posterior: Posterior,
        coordinates: ArmCoordinates,
        given: Given,
        lengths: Mapping[str, float] | None = None,
    ) -> None:
        """The nominal links are stretched to `lengths`, which are not held."""
        self.posterior, self.coordinates, self.given = posterior, coordinates, given
        self.equations = GivenEquations(coordinates.links, given)
        self.prior = nominal_prior(posterior, coordinates, given.ranges, lengths or {})

        start = coordinates.start(self.prior.nominal)
        prior_root = self.prior.covariance_root(start)
        value_stds = np.linalg.norm(jacobian_of(coordinates.links.values, start) @ prior_root, axis=1)
        self._start, slack_barriers = self.equations.with_slacks(start, value_stds)
        self._barriers = coordinates.drive_barriers() + slack_barriers
        slopes = jacobian_of(self.equations.residual, self._start)[:, : coordinates.size]
        self._equation_stds = np.linalg.norm(slopes @ prior_root, axis=1)

        # The data's rows are turned so that each has a sharpness of its own, and can be blunted alone.
        parameter_root = jacobian_of(coordinates.parameters, start) @ prior_root
        factor, target = _data_rows(posterior, parameter_root)
        rotation, self._sharpness, _ = np.linalg.svd(factor @ parameter_root, full_matrices=False)
        self._factor, self._target = rotation.T @ factor, rotation.T @ target

    def solve(self) -> Array:
        """x, (unknowns,). Raises if what was given contradicts itself."""
        x = self._minimum(self.prior.for_estimate, self._target, self._start)
        if not self._meets_given(x):
            names = ", ".join(self.given.ranges)
            if self.given.rods:
                names += " and the assumption"
            raise SysidError(
                f"No physically consistent arm has the known values of {names} all at once. Leave one of them out."
            )
        return x[: self.coordinates.size]

    def draw(self, x: Array, rng: np.random.Generator) -> Array:
        """Solve again, with the data and the nominal links both drawn from around the solution x.

        This is randomised maximum likelihood, which samples the posterior exactly where the problem is linear.
        """
        dof, rows = self.posterior.dof, len(self._factor)
        inside = (1 - _INWARD) * x + _INWARD * self._start[: len(x)]
        start = np.concatenate([inside, self._start[len(x) :]])
        for _ in range(_MOST_TRIES):
            noise = rng.standard_normal(rows)
            if math.isfinite(dof):
                noise *= math.sqrt(dof / rng.chisquare(dof))
            target = self._factor @ self.coordinates.parameters(x) + noise
            prior = [divergence.perturbed(x, _THINNEST_DRAWN, rng) for divergence in self.prior.for_uncertainty]
            drawn = self._minimum(prior, target, start)
            residual = self._factor @ self.coordinates.parameters(drawn) - target
            fits = residual @ residual < noise @ noise + rows + _FALSE_MINIMUM  # unknown lengths allow false minima
            if fits and self._meets_given(drawn):
                return drawn[: len(x)]
        return x

    def _minimum(self, prior: Sequence[Divergence], target: Array, start: Array) -> Array:
        sharpness = float(self._sharpness.max(initial=1.0))
        if len(self._equation_stds):
            sharpness = max(_FIRMER * sharpness, _LEAST_FIRMNESS)
        residual_at = partial(self._residual, target)
        return follow_path(residual_at, min(sharpness, _SHARPEST), [*prior, *self._barriers], start)

    def _residual(self, target: Array, sharpness: float) -> Function:
        """What was given, then the data with each row blunted to at most this sharpness."""
        blunting = sharpness / np.maximum(self._sharpness, sharpness)
        factor, target = self._factor.T * blunting, blunting * target

        def residual(x: Array) -> Array:
            given = _LEAD * sharpness * self._violations(x)
            data = self.coordinates.parameters(x) @ factor - target
            return np.concatenate([given, data], axis=-1)

        return residual

    def _violations(self, x: Array) -> Array:
        return self.equations.residual(x) / self._equation_stds

    def _meets_given(self, x: Array) -> bool:
        return bool(np.abs(self._violations(x)).max(initial=0) < _HELD)


def _data_rows(posterior: Posterior, prior_root: Array) -> tuple[Array, Array]:
    """F and y: the likelihood, and rows that hold the parameters near the Posterior's mean where it knows more.

    The links' prior is wider than the estimator's, and says nothing of drives. The added rows have the precision that
    is lacking, Σ⁻¹ − likelihood's − links' prior's, so that nothing is counted twice. `prior_root` is a square root of
    the covariance that the links' prior gives the parameters, (parameters, unknowns).
    """
    likelihood = likelihood_of(posterior)
    root, whiten = _covariance_root(posterior.covariance)
    from_logs = likelihood.factor @ root
    axes, prior_stds, _ = np.linalg.svd(whiten @ prior_root, full_matrices=False)
    from_prior = (axes / np.maximum(prior_stds, 1)).T
    lacking = np.eye(len(whiten)) - from_logs.T @ from_logs - from_prior.T @ from_prior
    precisions, directions = np.linalg.eigh(lacking)
    rows = (directions * np.sqrt(np.maximum(precisions, 0))).T @ whiten
    return np.vstack([likelihood.factor, rows]), np.concatenate([likelihood.target, rows @ posterior.mean])


def _covariance_root(covariance: Array) -> tuple[Array, Array]:
    """A square root, (parameters, those that are not fixed), and its left inverse."""
    std = np.sqrt(np.diag(covariance))
    free = np.flatnonzero(std)
    correlation = covariance[np.ix_(free, free)] / np.outer(std[free], std[free])
    variances, axes = np.linalg.eigh(correlation)
    lengths = np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    selection = np.eye(len(std))[free]
    root = selection.T @ (std[free, None] * axes * lengths)
    inverse = (axes / lengths).T / std[free] @ selection
    return root, inverse
