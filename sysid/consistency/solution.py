"""From a Posterior to a physically possible arm, with an interval and a source for each of its values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sysid.consistency.advice import open_questions
from sysid.consistency.blame import blame
from sysid.consistency.cost import Cost, cost_of, refutes
from sysid.consistency.estimates import doubted, estimates_of
from sysid.consistency.given import known_of_links, limits, symbol_of
from sysid.consistency.information import Information
from sysid.consistency.problem import ArmProblem
from sysid.consistency.rotors import with_hidden_rotors
from sysid.consistency.unknowns import Unknowns
from sysid.errors import SysidError
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.posterior import Posterior
from sysid.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class Physical:
    """`estimates` has the names of `physical_values`. `arm` has every value, whether determined or not."""

    estimates: dict[str, ParameterEstimate]
    arm: Robot
    cost: Cost
    _told: Information = field(repr=False)
    _wrong_zero: bool

    @cached_property
    def advice(self) -> tuple[str, ...]:
        """Sentences on what contradicts the logs, or else on what they leave open and what would settle it."""
        # What is left open is judged around the arm, which means little while that arm contradicts the logs.
        if self.cost.large:
            return (blame(self._told.problem, self._told.x, self._wrong_zero),)
        # So it does while a wrong zero distorts the fit.
        return () if self._wrong_zero else tuple(open_questions(self._told))

    def sample(self, count: int, seed: int = 0) -> list[Robot]:
        """Possible arms that keep what was given, and whose torques scatter as the fit's uncertainty says."""
        problem, rng = self._told.problem, np.random.default_rng(seed)
        return [problem.unknowns.arm(problem.draw(self._told.x, rng)) for _ in range(count)]


def solve(posterior: Posterior, *, wrong_zero: bool = False) -> Physical:
    """With a `wrong_zero` of an angle, which distorts the fit, the values are marked unreliable."""
    found = _solve(posterior, wrong_zero)
    if found.cost.large and posterior.robot.lengths is None:
        for geared in with_hidden_rotors(posterior):
            if not (other := _solve(geared, wrong_zero)).cost.large:
                return other
    return found


def _solve(posterior: Posterior, wrong_zero: bool) -> Physical:
    unknowns = Unknowns(posterior)
    ranges = limits(known_of_links(posterior.robot, posterior.settings.known))
    rods = posterior.settings.assume == "rods"
    told = judge = _nearest(ArmProblem(posterior, unknowns, ranges, rods))
    refuted = rods and _rods_refuted(told)
    contradicted = refuted or (bool(ranges or rods) and _cost(told).large)
    if contradicted:
        judge = _nearest(ArmProblem(posterior, unknowns, {}, False))
    if lengths := _measured_lengths(judge, told):
        told = _with_lengths(told, lengths)
    estimates = estimates_of(told, told.values if contradicted else judge.unconstrained, wrong_zero)
    cost = replace(_cost(told), large=True) if refuted else _cost(told)
    if contradicted:
        estimates = {name: doubted(estimate, cost) for name, estimate in estimates.items()}
        estimates |= {
            name: e for name, e in estimates_of(judge, judge.unconstrained, wrong_zero).items() if name in lengths
        }
    return Physical(estimates, unknowns.arm(told.x), cost, told, wrong_zero)


def _cost(told: Information) -> Cost:
    return cost_of(told.problem.posterior, told.problem.unknowns.weights(told.x))


def _rods_refuted(told: Information) -> bool:
    """Against the arm with the known values alone, by the count of constraints that rods add to the weights."""
    problem = told.problem
    free = _nearest(ArmProblem(problem.posterior, problem.unknowns, problem.conditions.ranges, False))
    added = free.freedom() - told.freedom(told.gradients[told.bounded])
    return refutes(_cost(told), _cost(free), added, problem.posterior.dof)


def _nearest(problem: ArmProblem) -> Information:
    return Information(problem, problem.nearest())


def _with_lengths(told: Information, lengths: dict[str, float]) -> Information:
    """Around the nearest arm that has these lengths, unless what was given rules them out."""
    posterior, unknowns, given = told.problem.posterior, told.problem.unknowns, told.problem.conditions
    held = {name: (length, length) for name, length in lengths.items()}
    try:
        x = ArmProblem(posterior, unknowns, {**given.ranges, **held}, given.rods).nearest()
    except SysidError:
        return told
    if cost_of(posterior, unknowns.weights(x)).large > cost_of(posterior, unknowns.weights(told.x)).large:
        return told
    return Information(ArmProblem(posterior, unknowns, given.ranges, given.rods, lengths), x)


def _measured_lengths(judge: Information, told: Information) -> dict[str, float]:
    """The lengths that the logs determine. They stay so, however the masses must strain to be possible."""
    lengths = {}
    for k in np.flatnonzero(judge.determined & ~told.given):
        name = told.names[k]
        low, high = told.problem.conditions.ranges.get(name, (0, np.inf))
        if symbol_of(name) == "l" and max(low, 0) < judge.unconstrained[k] < high:
            lengths[name] = float(judge.unconstrained[k])
    return lengths
