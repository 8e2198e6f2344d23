"""A fit against the arm that was simulated."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.consistency.link_values import physical_values
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.servo import SERVO_TERMS
from sysid.dynamics.identifiability import aliases
from sysid.dynamics.model import Model
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.posterior import has_servos
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot
from sysid.simulation.reference import random_motion
from sysid.simulation.servos import has_gains
from sysid.simulation.truth import Truth
from sysid.validation.score import pooled_errors

_FRESH = 2_000_003  # added to the truth's seed, so that the motion is not the one that was logged


class Recovered(NamedTuple):
    estimate: ParameterEstimate
    truth: float

    @property
    def error(self) -> float:
        return self.estimate.value - self.truth

    @property
    def held(self) -> bool | None:
        """Whether the 95% interval holds the truth. None where there is no interval."""
        low, high = self.estimate.interval()
        return low <= self.truth <= high if 0 < self.estimate.std < np.inf else None


@dataclass(frozen=True, eq=False)
class Recovery:
    parameters: dict[str, Recovered]  # as `Fit.parameters`
    left_out: dict[str, float]  # the true drive terms that the fit lacks
    errors: Array  # against the noise-free torque of a new motion: for each joint, then over all
    description: Array  # the same for the description


def recovery_of(fit: Fit, truth: Truth) -> Recovery:
    """A drive term that no log can tell from the rigid bodies counts towards their true base parameters."""
    true = truth.robot
    _check_shape(fit.robot, true)
    if has_servos(fit.posterior) and not has_gains(true):
        raise SysidError(
            "The fit is of servos, and the truth has none. Give the truth of the simulation that was fitted."
        )
    values = physical_values(true) | dict(
        zip(fit.posterior.model.names, _true_weights(fit, true).tolist(), strict=True)
    )
    accounted = {choice.name for choice in fit.posterior.comparison if choice.kept or choice.reason == "aliased"}
    motion = random_motion(true, 40.0, 25.0, truth.seed + _FRESH)
    states = motion.q, motion.qd, motion.qdd
    torque = inverse_dynamics(true, *states)

    def errors(predicted: Array) -> Array:
        return pooled_errors([np.sum(np.square([predicted - torque, torque]), axis=1)])

    return Recovery(
        {name: Recovered(estimate, values[name]) for name, estimate in fit.parameters.items() if name in values},
        {term.name: true.drive_value(term) for term in _true_terms(fit, true) if term.term_name not in accounted},
        errors(fit.posterior.model.torque(*states, fit.posterior.mean)),
        errors(inverse_dynamics(fit.robot, *states)),
    )


def _true_terms(fit: Fit, true: Robot) -> list[DriveParameter]:
    """With the servos' values, if the fit is of servos."""
    terms = SERVO_TERMS.values() if has_servos(fit.posterior) else ()
    of_servos = (own for motor in range(true.size) for term in terms for own in parameters_of(term, motor))
    return [*true.drive_parameters, *filter(true.drive_value, of_servos)]


def _check_shape(fitted: Robot, true: Robot) -> None:
    def shape(robot: Robot) -> str:
        kind = "a planar arm" if robot.lengths else "an arm"
        return f"{kind} of {len(robot.bodies)} bodies with the joints {', '.join(robot.joint_names)}"

    if shape(fitted) != shape(true):
        raise SysidError(
            f"The fit is of {shape(fitted)}, and the truth of {shape(true)}. "
            "Give the truth of the simulation that was fitted."
        )


def _true_weights(fit: Fit, true: Robot) -> Array:
    model, weights = fit.posterior.model, fit.posterior.model.values(true)
    aliased = (own for choice in fit.posterior.comparison if choice.reason == "aliased" for own in choice.parameters)
    hidden = tuple(parameter for parameter in aliased if true.drive_value(parameter))
    for parameter, imitation in aliases(Model(model.dynamics, hidden)).items():
        weights[: model.rigid] += true.drive_value(parameter) * imitation
    return weights
