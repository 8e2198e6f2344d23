"""From a Posterior to a physically consistent arm, with an interval and a source for each of its values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sysid.consistency.advice import cause_of_misfit, open_questions
from sysid.consistency.coordinates import ArmCoordinates
from sysid.consistency.given import Given
from sysid.consistency.laplace import LaplaceApproximation
from sysid.consistency.link_estimates import link_estimates, marked_unreliable, with_sampled_intervals
from sysid.consistency.link_values import symbol_of
from sysid.consistency.misfit import Misfit, misfit_of, refutes
from sysid.consistency.nearest_arm import NearestArmProblem
from sysid.consistency.rotor_release import with_free_rotor
from sysid.consistency.torque_scale import at_own_scale
from sysid.errors import SysidError
from sysid.estimation.effective_friction import with_effective_friction
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.posterior import Posterior
from sysid.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class Physical:
    """`estimates` has the names of `physical_values`. `arm` has every value, whether identified or not."""

    estimates: dict[str, ParameterEstimate]
    arm: Robot
    cost: Misfit
    _laplace: LaplaceApproximation = field(repr=False)
    _wrong_zero: bool

    @cached_property
    def advice(self) -> tuple[str, ...]:
        """Sentences on what contradicts the logs, or else on what they leave open and what would settle it.

        What is open is found around the arm, which means little if it contradicts the logs or a zero distorts it.
        """
        if self.cost.large:
            return (cause_of_misfit(self._laplace, self._wrong_zero),)
        if self._wrong_zero:
            return ()
        return tuple(open_questions(self._laplace))

    def sample(self, count: int, seed: int = 0) -> list[Robot]:
        """Consistent arms that keep what was given, and whose torques scatter as the Posterior says."""
        problem, rng = self._laplace.problem, np.random.default_rng(seed)
        return [problem.coordinates.arm(problem.draw(self._laplace.x, rng)) for _ in range(count)]


def consistent_arm(posterior: Posterior, *, wrong_zero: bool = False) -> Physical:
    """With a `wrong_zero` of an angle, which distorts the fit, the values are marked unreliable."""
    posterior = with_effective_friction(posterior)
    found = _physical(posterior, wrong_zero)
    if found.cost.large and posterior.robot.lengths is None:
        # A slide's rotor is left in the links, as are all in a version 1 file. They may be unable to hold it.
        left_in_links = [rotor for rotor in posterior.hidden_rotors if rotor not in posterior.model.drives]
        for rotor in reversed(left_in_links):
            posterior = with_free_rotor(posterior, rotor, posterior.hidden_rotors[rotor])
            other = _physical(posterior, wrong_zero)
            if not other.cost.large:
                return other
    return found


def _physical(posterior: Posterior, wrong_zero: bool) -> Physical:
    coordinates = ArmCoordinates(posterior)
    given = Given.of(posterior.robot, posterior.settings)
    constrained = _solved(posterior, coordinates, given)
    unscaled, scale_std = at_own_scale(posterior)
    if scale_std:
        x = NearestArmProblem(unscaled, ArmCoordinates(unscaled), given).solve()
        constrained = LaplaceApproximation(constrained.problem, x)
    rods_refuted = given.rods and _refutes_rods(constrained)
    contradicted = rods_refuted or (bool(given) and constrained.misfit.large)

    # The lengths that the logs identify stay as they say, however the masses must strain to be consistent.
    credible = _solved(posterior, coordinates, Given()) if contradicted else constrained
    lengths = _identified_lengths(credible, constrained)
    final = _with_lengths(constrained, lengths) if lengths else constrained
    misfit = replace(final.misfit, large=True) if rods_refuted else final.misfit

    if contradicted:
        strained = link_estimates(final, final.values, wrong_zero)
        unstrained = link_estimates(credible, credible.maximum_likelihood, wrong_zero)
        estimates = {name: marked_unreliable(estimate, misfit) for name, estimate in strained.items()}
        estimates |= {name: unstrained[name] for name in lengths}
    else:
        estimates = link_estimates(final, credible.maximum_likelihood, wrong_zero)
        if posterior.robot.lengths is not None and not misfit.large:
            estimates = with_sampled_intervals(estimates, final, constrained.problem.prior)
    return Physical(estimates, coordinates.arm(final.x), misfit, final, wrong_zero)


def _solved(posterior: Posterior, coordinates: ArmCoordinates, given: Given) -> LaplaceApproximation:
    problem = NearestArmProblem(posterior, coordinates, given)
    return LaplaceApproximation(problem, problem.solve())


def _refutes_rods(rods: LaplaceApproximation) -> bool:
    """Against the arm with the known values alone, by the count of constraints that rods add to the parameters."""
    problem = rods.problem
    free = _solved(problem.posterior, problem.coordinates, replace(problem.given, rods=False))
    added = free.freedom() - rods.freedom(rods.value_rows[rods.bounded])
    return refutes(rods.misfit, free.misfit, added, problem.posterior.dof)


def _identified_lengths(credible: LaplaceApproximation, constrained: LaplaceApproximation) -> dict[str, float]:
    """The lengths that `credible` identifies, where the constraints of `constrained` allow them."""
    lengths = {}
    for k in np.flatnonzero(credible.is_identified & ~constrained.is_given):
        name = constrained.names[k]
        low, high = constrained.problem.given.range_of(name)
        if symbol_of(name) == "l" and low < credible.maximum_likelihood[k] < high:
            lengths[name] = float(credible.maximum_likelihood[k])
    return lengths


def _with_lengths(laplace: LaplaceApproximation, lengths: dict[str, float]) -> LaplaceApproximation:
    """Around the nearest arm that has these lengths, unless what was given rules them out."""
    posterior, coordinates, given = laplace.problem.posterior, laplace.problem.coordinates, laplace.problem.given
    exact = {name: (length, length) for name, length in lengths.items()}
    try:
        x = NearestArmProblem(posterior, coordinates, replace(given, ranges={**given.ranges, **exact})).solve()
    except SysidError:
        return laplace
    if misfit_of(posterior, coordinates.parameters(x)).large and not laplace.misfit.large:
        return laplace
    return LaplaceApproximation(NearestArmProblem(posterior, coordinates, given, lengths), x)
