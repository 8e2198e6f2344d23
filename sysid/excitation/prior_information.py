"""What is known before the recording: the arm's likely parameters, its sensors' noise, and what earlier logs said."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.table import TERMS
from sysid.dynamics.identifiability import aliases
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.errors import SysidError
from sysid.excitation.limits import SMALLEST, Envelope, PerJoint, per_joint
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot

USUAL_NOISE = 0.01  # of the arm's RMS torque
VAGUE = 100.0  # without data, a parameter is uncertain by what would make this many times the arm's torque
WORKSPACE = 2000  # states


@dataclass(frozen=True, eq=False)
class PriorInformation:
    model: Model
    parameters: Array  # (parameters,): the best guess, in the order of `model.names`
    distinct: Array  # (parameters,) of bool: False for a term that no motion can tell from the parameters before it
    suspected: Array  # (parameters,) of bool: True for a term that gears often have, but this arm is not known to
    density: Array  # (joints,), N·m·√s: the noise, as in a Fit
    precision: Array  # (parameters, parameters): the inverse covariance
    workspace: Array  # (joints, parameters, parameters): each joint's mean φ·φᵀ over the states within the limits
    fit: Fit | None

    def without(self, parameters: Array, unless_named: Collection[str]) -> Self:
        """With these, (parameters,) of bool, no longer among the unknowns."""
        named = np.array([name in unless_named for name in self.model.names])
        return replace(self, distinct=self.distinct & (named | ~parameters))

    @property
    def periodic(self) -> Array:
        """(parameters,) of bool. Any motion shows such a term, and the search's samples are too far apart for it."""
        return np.array([False] * self.model.rigid + [parameter.term.periodic for parameter in self.model.drives])


def prior_information_of(
    envelope: Envelope, rate: float, fit: Fit | None = None, noise: PerJoint = None
) -> PriorInformation:
    """`noise` is the standard deviation of one torque sample at `rate`. It overrides the fit's."""
    robot = envelope.robot
    expected = _drive_parameters(robot, fit)
    model = Model(derive(robot), _in_order((*_suspected_parameters(robot), *expected)))
    parameters = _fitted(model, fit) if fit else model.values(robot)
    q, qd, qdd = envelope.states(WORKSPACE)
    phi = model.regressor(q, qd, qdd, parameters).transpose(1, 2, 0)
    workspace = phi @ phi.transpose(0, 2, 1) / WORKSPACE
    torque = float(np.sqrt(np.mean((parameters @ phi) ** 2))) or 1.0

    precision = np.diag(np.maximum(np.einsum("jww->w", workspace), 1e-12)) / (VAGUE * torque) ** 2
    density = np.full(robot.size, float(f"{USUAL_NOISE * torque:.1g}") / np.sqrt(rate))
    if fit:
        factor = fit.posterior.likelihood.restricted(model.drives).widened().factor
        precision, density = precision + factor.T @ factor, np.maximum(fit.posterior.noise_density, 1e-5 * density)
    given = per_joint(robot, noise, "--noise")
    if (given < SMALLEST).any():
        raise SysidError("--noise is the standard deviation of a torque sample, in N·m or N. Give a positive one.")
    density = np.where(np.isnan(given), density, given / np.sqrt(rate))
    aliased = aliases(model)
    distinct = np.array([True] * model.rigid + [parameter not in aliased for parameter in model.drives])
    suspected = np.array([False] * model.rigid + [parameter not in expected for parameter in model.drives])
    return PriorInformation(model, parameters, distinct, suspected, density, precision, workspace, fit)


def _drive_parameters(robot: Robot, fit: Fit | None) -> tuple[DriveParameter, ...]:
    """Of the terms that a fit usually has, and of whatever else the description or the earlier fit has."""
    usual = [
        parameter
        for motor, joint in enumerate(robot.joints)
        for name, term in TERMS.items()
        if joint.terms.get(name, term.usual)
        for parameter in parameters_of(term, motor, joint.drive.shape(term))
    ]
    fitted = fit.posterior.model.drives if fit else ()
    return (*usual, *robot.drive_parameters, *fitted)


def _suspected_parameters(robot: Robot) -> list[DriveParameter]:
    """Of the terms that gears often have, unless the description rules them out. Each has its largest shape."""
    return [
        parameter
        for motor, joint in enumerate(robot.joints)
        for name, term in TERMS.items()
        if term.designed_for and joint.terms.get(name, True)
        for parameter in parameters_of(term, motor, max(term.shapes(joint.kind == "prismatic")))
    ]


def _in_order(parameters: tuple[DriveParameter, ...]) -> tuple[DriveParameter, ...]:
    """As a fit lists them. Of those with one name, the last is kept."""
    by_name = {parameter.name: parameter for parameter in parameters}
    return tuple(sorted(by_name.values(), key=lambda own: (list(TERMS).index(own.law), own.motor, own.place)))


def _fitted(model: Model, fit: Fit) -> Array:
    robot, old = model.robot, fit.robot
    if old.joint_names != robot.joint_names:
        raise SysidError(
            f"The earlier fit has the joints {', '.join(old.joint_names)}, and {robot.name} has "
            f"{', '.join(robot.joint_names)}. Give a fit of the same joints, or choose them with --joints."
        )
    fitted = fit.posterior.model
    if fitted.dynamics.program != model.dynamics.program or not np.array_equal(old.coupling, robot.coupling):
        raise SysidError(f"The earlier fit is of an arm with another shape than {robot.name}. Give a fit of this arm.")
    return fit.posterior.mean @ _matching(model, fitted.drives)


def _matching(model: Model, terms: tuple[DriveParameter, ...]) -> Array:
    """Ones, (parameters with `terms`, parameters of `model`), where the two are the same parameter."""
    ours, theirs = ([*range(model.rigid), *some] for some in (model.drives, terms))
    return np.array([[one == other for other in ours] for one in theirs], float)
