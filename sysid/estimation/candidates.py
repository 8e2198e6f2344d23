"""The drive terms that a fit may have, and what the user and the arm's shape settle about them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.table import TERMS
from sysid.drives.term import DriveTerm, Shape
from sysid.dynamics.identifiability import aliases
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.records import Reason, Settings
from sysid.robot.robot import Robot


class Candidate(NamedTuple):
    """One drive term at one motor."""

    options: tuple[tuple[DriveParameter, ...], ...]  # its coefficients for each shape that it may take
    kept: bool | None  # None where the evidence decides
    reason: Reason
    stated: bool = False  # whether the user or the description settles its shape

    @property
    def term(self) -> DriveTerm:
        return self.options[0][0].term

    @property
    def motor(self) -> int:
        return self.options[0][0].motor


@dataclass(frozen=True, eq=False)
class Candidates:
    """The parameters of `model` are every shape of every term that is tried."""

    model: Model
    terms: tuple[Candidate, ...]
    fixed: Mapping[str, float]  # the drive parameters that are not estimated, by name
    aliases: Mapping[DriveParameter, Array]  # as `identifiability.aliases` gives them

    @cached_property
    def column(self) -> dict[DriveParameter, int]:
        """The place of each drive parameter among all the parameters."""
        return {parameter: k for k, parameter in enumerate(self.model.drives, self.model.rigid)}

    @cached_property
    def prior_mean(self) -> Array:
        """(parameters,): the nominal values, or the known ones."""
        mean = np.pad(self.model.dynamics.nominal, (0, len(self.model.drives)))
        for candidate in self.terms:
            for parameter in candidate.options[0] if candidate.kept else ():
                nominal = self.model.robot.drive_value(parameter)
                mean[self.column[parameter]] = self.fixed.get(parameter.name, nominal)
        return mean

    def reshaped(self, shapes: Mapping[str, Shape]) -> "Candidates":
        """With these shapes, by `DriveParameter.term_name`, for terms that have only one at a time."""

        def changed(parameters: tuple[DriveParameter, ...]) -> tuple[DriveParameter, ...]:
            return tuple(own._replace(shape=shapes.get(own.term_name, own.shape)) for own in parameters)

        terms = tuple(candidate._replace(options=tuple(map(changed, candidate.options))) for candidate in self.terms)
        return replace(self, model=Model(self.model.dynamics, changed(self.model.drives)), terms=terms)

    def aligned(self, alignment: Array) -> "Candidates":
        """For an arm with these misalignments."""
        return replace(self, model=Model(Dynamics(self.model.robot, alignment), self.model.drives))

    def columns_of_joint(self, joint: int) -> Array:
        """The parameters that a joint's torque depends on."""
        by_drives = self.model.joint_shares[:, joint] != 0
        return np.flatnonzero(np.concatenate([self.model.dynamics.reaches[joint], by_drives]))


def candidates_of(dynamics: Dynamics, settings: Settings) -> Candidates:
    robot = dynamics.robot
    tried = [(term, motor) for motor in range(robot.size) for term in _tried_terms(robot, settings, motor)]
    every = (parameters_of(term, motor, shape) for term, motor in tried for shape in _shapes(robot, term, motor))
    model = Model(dynamics, tuple(parameter for parameters in every for parameter in parameters))
    aliased = _aliased(model)
    fixed: dict[str, float] = {}
    terms = []
    for term, motor in tried:
        candidate, values = _candidate(robot, settings, term, motor, aliased)
        terms.append(candidate)
        fixed |= values
    return Candidates(model, tuple(terms), fixed, aliased)


def _aliased(model: Model) -> dict[DriveParameter, Array]:
    """As `aliases`, less a rotor that the links imitate only with another term's help.

    A lift's rotor is like more mass with an offset that cancels its weight. The evidence can choose between those.
    """
    aliased = aliases(model)
    if all(joint.kind == "revolute" for joint in model.robot.joints):
        return aliased
    by_links = aliases(Model(model.dynamics, tuple(own for own in model.drives if own.term.inertial)))
    return {own: imitation for own, imitation in aliased.items() if own in by_links or not own.term.inertial}


def _tried_terms(robot: Robot, settings: Settings, motor: int) -> Iterator[DriveTerm]:
    """Not every log has the channels that a term may need, so such a term must be asked for.

    A relative term is at the first motor only if its value is given.
    """
    for term in TERMS.values():
        known = any(parameter.name in settings.known for parameter in parameters_of(term, motor))
        if known or robot.joints[motor].drive.has(term):
            yield term
        elif term.relative and motor == 0:
            continue
        elif _choice(robot, settings, term, motor) or not term.channels:
            yield term


def _shapes(robot: Robot, term: DriveTerm, motor: int) -> list[Shape]:
    """The term's own, and the description's. A periodic term has only one at a time."""
    joint = robot.joints[motor]
    if term.periodic:
        return [joint.drive.shape(term)]
    return sorted({*term.shapes(joint.kind == "prismatic"), joint.drive.shape(term)})


def _choice(robot: Robot, settings: Settings, term: DriveTerm, motor: int) -> bool | None:
    """Whether the user wants the term. An option overrides the model file, and one for this joint overrides both."""
    in_model_file = robot.joints[motor].terms.get(term.name)
    for_every_joint = settings.terms.get(term.name, in_model_file)
    return settings.terms.get(f"{term.name}{motor + 1}", for_every_joint)


def _may_have_rotor(robot: Robot, motor: int, chosen: bool | None) -> bool:
    """Whether a rotor that no log can tell from the links is an unknown of its own.

    Left in the links, a geared arm's rotor would have to be explained as mass. An ungeared planar arm has little of
    one, and its J1 can hold that. A slide's rotor is exactly like a heavier carriage, and a URDF could only drop it, so
    it needs a gear or the user's word.
    """
    joint = robot.joints[motor]
    is_likely = robot.lengths is None and (joint.kind == "revolute" or bool(chosen))
    return not joint.passive and (joint.geared or is_likely)


def _candidate(
    robot: Robot, settings: Settings, term: DriveTerm, motor: int, aliased: Mapping[DriveParameter, Array]
) -> tuple[Candidate, dict[str, float]]:
    """With those of its values that are not to be estimated."""
    drive = robot.joints[motor].drive
    nominal = parameters_of(term, motor, drive.shape(term))
    known = {own.name: value for own in nominal if isinstance(value := settings.known.get(own.name), float)}
    chosen = _choice(robot, settings, term, motor)

    shape_is_stated = any(parameter.name in drive.stated for parameter in term.shape_parameters)
    stated = bool(known) or drive.has(term) or shape_is_stated
    if stated:
        options: tuple[tuple[DriveParameter, ...], ...] = (nominal,)
    else:
        options = tuple(parameters_of(term, motor, shape) for shape in _shapes(robot, term, motor))

    if known:
        return Candidate(options, True, "given", stated), known
    if all(parameter in aliased for parameter in nominal) or (term.relative and motor == 0):
        if drive.has(term) and chosen is not False:
            return Candidate(options, True, "given", stated), {own.name: robot.drive_value(own) for own in nominal}
        is_stated_zero = any(own.coefficient.name in drive.stated for own in nominal) and not chosen
        if term.inertial and (chosen is False or is_stated_zero):
            return Candidate(options, False, "given", stated), {}
        return Candidate(options, term.inertial and _may_have_rotor(robot, motor, chosen), "aliased", stated), {}
    if chosen is not None:
        return Candidate(options, chosen, "given", stated), {}
    if term.threshold == -math.inf or drive.has(term):
        return Candidate(options, True, "always", stated), {}
    return Candidate(options, None, "evidence", stated), {}
