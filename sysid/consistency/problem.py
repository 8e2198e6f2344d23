"""The possible arm that explains the data and lies nearest the description, and others drawn from around it."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from sysid.arrays import Array
from sysid.consistency.conditions import Conditions
from sysid.consistency.cone import Cone
from sysid.consistency.data_term import data_term
from sysid.consistency.given import TOTAL, Ranges, symbol_of
from sysid.consistency.newton import Function, follow, linearised
from sysid.consistency.prior import THIN, Prior
from sysid.consistency.unknowns import Unknowns
from sysid.errors import SysidError
from sysid.estimation.posterior import Posterior

# A term's sharpness is how many times narrower than the prior it is.
_FIRMER = 100.0  # how much sharper than the data the given values are held
_THINNEST = 1e-3  # of its guess: a body that the data flatten further is not drawn flatter still
_TRIES = 20  # for one draw
_SHARPEST = 1e10  # beyond this, rounding takes over


class ArmProblem:
    """Minimise ½‖factor·w(x) − target‖² plus the prior's cost, where the `ranges` of named values hold."""

    def __init__(
        self,
        posterior: Posterior,
        unknowns: Unknowns,
        ranges: Ranges,
        rods: bool,
        lengths: Mapping[str, float] | None = None,
    ) -> None:
        """The description's links are scaled to `lengths`, which are not held."""
        self.posterior, self.unknowns = posterior, unknowns
        self.conditions = Conditions(unknowns.bodies, ranges, rods)
        self.prior = Prior(posterior, unknowns, {**_settled(unknowns, ranges), **(lengths or {})})
        start = unknowns.start(self.prior.guess)
        root = self.prior.root(start)
        scales = np.linalg.norm(linearised(unknowns.bodies.values, start)[1] @ root, axis=1)
        self._start, slacks = self.conditions.with_slacks(start, scales)
        self._barriers = unknowns.barriers() + slacks
        slopes = linearised(self.conditions.residual, self._start)[1][:, : unknowns.size]
        self._units = np.linalg.norm(slopes @ root, axis=1)
        spread = linearised(unknowns.weights, start)[1] @ root
        factor, target = data_term(posterior, spread)
        turn, self._sharpness, _ = np.linalg.svd(factor @ spread, full_matrices=False)
        self._factor, self._target = turn.T @ factor, turn.T @ target

    def nearest(self) -> Array:
        """(unknowns,)."""
        x = self._solve(self.prior.pull, self._target, self._start)
        if not self._holds(x):
            given = ", ".join(self.conditions.ranges) + " and the assumption" * self.conditions.rods
            raise SysidError(f"No possible arm has the known values of {given} all at once. Leave one of them out.")
        return x[: self.unknowns.size]

    def draw(self, x: Array, rng: np.random.Generator) -> Array:
        """Solve again, with the data and the guess both drawn from around the solution x."""
        dof, rows = self.posterior.dof, len(self._factor)
        start = np.concatenate([0.9 * x + 0.1 * self._start[: len(x)], self._start[len(x) :]])  # off the edges
        for _ in range(_TRIES):
            noise = rng.standard_normal(rows) * (math.sqrt(dof / rng.chisquare(dof)) if math.isfinite(dof) else 1.0)
            target = self._factor @ self.unknowns.weights(x) + noise
            drawn = self._solve([cone.shaken(x, _THINNEST, rng) for cone in self.prior.doubt], target, start)
            misfit = self._factor @ self.unknowns.weights(drawn) - target
            # Unknown lengths allow a false minimum, which fits far worse than x itself does.
            if self._holds(drawn) and misfit @ misfit < noise @ noise + rows + 20:
                return drawn[: len(x)]
        return x

    def _holds(self, x: Array) -> bool:
        return bool(np.abs(self._unmet(x)).max(initial=0) < 1e-3)

    def _solve(self, prior: Sequence[Cone], target: Array, x: Array) -> Array:
        last = float(self._sharpness.max(initial=1.0))
        if len(self._units):
            last = max(_FIRMER * last, 1e6)
        return follow(partial(self._residual, target), min(last, _SHARPEST), [*prior, *self._barriers], x)

    def _residual(self, target: Array, level: float) -> Function:
        soften = level / np.maximum(self._sharpness, level)
        factor, target = self._factor.T * soften, soften * target

        def residual(x: Array) -> Array:
            return np.concatenate([3 * level * self._unmet(x), self.unknowns.weights(x) @ factor - target], axis=-1)

        return residual

    def _unmet(self, x: Array) -> Array:
        return self.conditions.residual(x) / self._units


def _settled(unknowns: Unknowns, ranges: Ranges) -> dict[str, float]:
    """For each given value, the nearest to the description's that it allows. A total mass is shared out."""
    bodies = unknowns.bodies
    described = dict(zip(bodies.names, bodies.values(bodies.guess({}, THIN)), strict=True))
    settled = {name: float(np.clip(described[name], *ends)) for name, ends in ranges.items()}
    if TOTAL in settled:
        masses = [name for name in described if symbol_of(name) == "m"]
        free = {name: described[name] for name in masses if name not in settled}
        if (left := settled[TOTAL] - sum(settled.get(name, 0) for name in masses)) > 0:
            settled |= {name: mass * left / sum(free.values()) for name, mass in free.items()}
    return settled
