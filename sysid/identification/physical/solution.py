"""From a Fit to a physically possible arm, with an interval and a source for each of its values."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.identification.estimate import Estimate
from sysid.identification.fit import Fit
from sysid.identification.physical.advice import listed, open_questions
from sysid.identification.physical.cost import Cost, cost_of
from sysid.identification.physical.estimates import estimates_of
from sysid.identification.physical.given import limits, symbol_of
from sysid.identification.physical.information import Information
from sysid.identification.physical.problem import Problem
from sysid.identification.physical.unknowns import Unknowns
from sysid.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class Physical:
    """`estimates` has the names of `physical_values`. `arm` has every value, whether determined or not."""

    estimates: dict[str, Estimate]
    arm: Robot
    cost: Cost
    _problem: Problem = field(repr=False)
    _told: Information = field(repr=False)

    @cached_property
    def advice(self) -> tuple[str, ...]:
        """Sentences on what contradicts the logs, what they leave open, and what would settle it."""
        return (*(_blame(self._problem) if self.cost.large else ()), *open_questions(self._problem, self._told))

    def sample(self, count: int, seed: int = 0) -> list[Robot]:
        """Possible arms that keep what was given, and whose torques scatter as the fit's uncertainty says."""
        rng = np.random.default_rng(seed)
        return [self._problem.unknowns.arm(self._problem.draw(self._told.x, rng)) for _ in range(count)]


def solve(fit: Fit) -> Physical:
    unknowns = Unknowns(fit)
    ranges, rods = limits(fit.settings.known), fit.settings.assume == "rods"
    problem = Problem(fit, unknowns, ranges, rods)
    told = Information(problem, problem.nearest())
    from_data = told.unconstrained()
    if lengths := _measured_lengths(problem, told, from_data):
        pinned = Problem(fit, unknowns, ranges | lengths, rods)
        problem.prior = pinned.prior
        told = Information(problem, pinned.nearest())
    estimates = estimates_of(fit, unknowns.bodies.names, told, from_data)
    return Physical(estimates, unknowns.arm(told.x), cost_of(fit, unknowns.weights(told.x)), problem, told)


def _measured_lengths(problem: Problem, told: Information, from_data: Array) -> dict[str, tuple[float, float]]:
    """The lengths that the logs determine. They stay so, however the masses must strain to be possible."""
    if problem.conditions.rods:
        return {}
    found = zip(problem.unknowns.bodies.names, from_data, told.determined, strict=True)
    return {
        name: (value, value)
        for name, value, determined in found
        if symbol_of(name) == "l" and determined and value > 0 and name not in problem.conditions.ranges
    }


def _blame(problem: Problem) -> Iterator[str]:
    """Why a possible arm fits badly: what was given, if the fit is good without it, and else the model or logs."""
    fit, unknowns, ranges, rods = problem.fit, problem.unknowns, problem.conditions.ranges, problem.conditions.rods

    def fits_without(*dropped: str) -> bool:
        kept = {name: ends for name, ends in ranges.items() if name not in dropped}
        x = Problem(fit, unknowns, kept, rods and _RODS not in dropped).nearest()
        return not cost_of(fit, unknowns.weights(x)).large

    given = [*ranges, *[_RODS] * rods]
    if not given or not fits_without(*given):
        yield (
            "No possible arm explains the logs. Check the description's geometry, the joints' zeros and signs, and "
            "the torque's scale. On a geared arm, give the rotor inertias that no log can tell from the links."
        )
        return
    culprits = [name for name in given if len(given) <= _SUSPECTS and fits_without(name)]
    words = [name if name == _RODS else f"the known {name}" for name in culprits or given]
    what = " or ".join(words) if culprits else f"{listed(words)}, taken together"
    yield f"The logs contradict {what}: without that, a possible arm fits them. Check it, or leave it out."


_RODS = "the assumption of uniform rods"
_SUSPECTS = 8  # each takes one more solution
