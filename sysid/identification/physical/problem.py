"""The possible arm that explains the data and lies nearest the description, and others drawn from around it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.identification.fit import Fit
from sysid.identification.physical.conditions import Conditions
from sysid.identification.physical.cone import Cone
from sysid.identification.physical.given import symbol_of
from sysid.identification.physical.newton import Function, linearised, minimise
from sysid.identification.physical.prior import Prior
from sysid.identification.physical.unknowns import Unknowns

_FIRST, _GROWTH = 3.0, 20.0  # of the sharpness, which is how many times narrower than the prior a term is
_FIRMER = 100.0  # how much sharper than the data the given values are held
_SHARPEST = 1e10  # beyond this, rounding takes over


class Problem:
    """Minimise ½‖factor·w(x) − target‖² plus the prior's cost, where the `ranges` of named values hold."""

    def __init__(self, fit: Fit, unknowns: Unknowns, ranges: Mapping[str, tuple[float, float]], rods: bool) -> None:
        self.fit, self.unknowns = fit, unknowns
        self.conditions = Conditions(unknowns.bodies, ranges, rods)
        self.prior = Prior(fit, unknowns, _settled(unknowns, ranges))
        start = unknowns.start(self.prior.guess)
        root = self.prior.root(start)
        scales = np.linalg.norm(linearised(unknowns.bodies.values, start)[1] @ root, axis=1)
        self._start, slacks = self.conditions.with_slacks(start, scales)
        self._barriers = unknowns.barriers() + slacks
        self._units = np.linalg.norm(
            linearised(self.conditions.residual, self._start)[1][:, : len(root)] @ root, axis=1
        )
        spread = linearised(unknowns.weights, start)[1] @ root
        factor, target = _data_term(fit, spread)
        turn, self._sharpness, _ = np.linalg.svd(factor @ spread, full_matrices=False)
        self._factor, self._target = turn.T @ factor, turn.T @ target

    def nearest(self) -> Array:
        x = self._solve(self.prior.pull, self._target, self._start, _FIRST)
        if np.abs(self._unmet(x)).max(initial=0) > 1e-3:
            given = ", ".join(self.conditions.ranges) + " and the assumption" * self.conditions.rods
            raise SysidError(f"No possible arm has the known values of {given} all at once. Leave one of them out.")
        return x[: self.unknowns.size]

    def draw(self, x: Array, rng: np.random.Generator) -> Array:
        """Solve again, with the data and the guess both drawn from around the solution x."""
        dof = self.fit.dof
        scale = math.sqrt(dof / rng.chisquare(dof)) if math.isfinite(dof) else 1.0
        target = self._factor @ self.unknowns.weights(x) + scale * rng.standard_normal(len(self._factor))
        start = np.concatenate([x, self._start[len(x) :]])
        return self._solve([cone.shaken(x, rng) for cone in self.prior.doubt], target, start, _FIRST)

    def _solve(self, prior: Sequence[Cone], target: Array, x: Array, level: float) -> Array:
        """Follow the solution while the data are sharpened from `level` to what they are."""
        cones, last = [*prior, *self._barriers], float(self._sharpness.max(initial=1.0))
        if len(self._units):
            last = max(_FIRMER * last, 1e6)
        while level < min(last, _SHARPEST):
            x = minimise(self._residual(target, level), cones, x, 0.03)
            level *= _GROWTH
        return minimise(self._residual(target, min(last, _SHARPEST)), cones, x, 1e-6)

    def _residual(self, target: Array, level: float) -> Function:
        soften = level / np.maximum(self._sharpness, level)
        factor, target = self._factor.T * soften, soften * target

        def residual(x: Array) -> Array:
            return np.concatenate([3 * level * self._unmet(x), self.unknowns.weights(x) @ factor - target], axis=-1)

        return residual

    def _unmet(self, x: Array) -> Array:
        return self.conditions.residual(x) / self._units


def _settled(unknowns: Unknowns, ranges: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """The described masses and lengths, where what was given moves or fixes them."""
    bodies = unknowns.bodies
    described = dict(zip(bodies.names, bodies.values(bodies.guess({})), strict=True))
    scalable = (name for name in ranges if symbol_of(name) in ("m", "l"))
    return {name: float(np.clip(described[name], *ranges[name])) for name in scalable}


def _data_term(fit: Fit, spread: Array) -> tuple[Array, Array]:
    """The likelihood, with rows that hold the weights near the fit's where it knows more than logs and prior do.

    The prior here is wider than the fit's, and says nothing of drives. Those rows make up the difference and no more,
    so that nothing is counted twice. `spread` is the prior's root, as weights: (weights, unknowns).
    """
    likelihood = fit.likelihood.restricted(fit.model.terms)
    std = np.sqrt(np.diag(fit.covariance))
    free = np.flatnonzero(std)
    variances, axes = np.linalg.eigh(fit.covariance[np.ix_(free, free)] / np.outer(std[free], std[free]))
    lengths = np.sqrt(np.maximum(variances, 1e-15))
    whiten = np.zeros((len(free), len(std)))
    whiten[:, free] = (axes / lengths).T / std[free]
    seen = likelihood.factor[:, free] @ (std[free, None] * axes * lengths)
    turn, widths, _ = np.linalg.svd(whiten @ spread, full_matrices=False)
    guessed = (turn / np.maximum(widths, 1)).T
    lacking, directions = np.linalg.eigh(np.eye(len(free)) - seen.T @ seen - guessed.T @ guessed)
    rows = (directions * np.sqrt(np.maximum(lacking, 0))).T @ whiten
    return np.vstack([likelihood.factor, rows]), np.concatenate([likelihood.target, rows @ fit.mean])
