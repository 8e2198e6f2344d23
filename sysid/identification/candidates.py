"""The drive terms that a fit may have, and what the user and the arm's shape settle about them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, Term
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.dynamics.states import typical_states
from sysid.identification.records import Settings
from sysid.robot.robot import Drive, Robot

_STRIBECK_SPEEDS = (0.1, 0.3, 1.0, 3.0)  # rad/s, or ten times m/s; a slower one cannot be told from sticking
_ALWAYS = ("viscous", "coulomb")


@dataclass(frozen=True, eq=False)
class Candidates:
    model: Model  # with every term that is tried
    verdicts: Mapping[str, tuple[bool | None, str]]  # by name: in, out or open (None), and why
    fixed: Mapping[str, float]  # the terms whose values are not estimated
    aliases: Mapping[Term, Array]  # for a term that the rigid bodies can imitate, the ψ that does

    @property
    def centre(self) -> Array:
        """The prior mean of the weights: the description's values, or the given ones."""
        robot, terms = self.model.robot, self.model.terms
        drives = [
            self.fixed.get(t.name, t.value(robot)) if self.verdicts[t.name][0] and self.options(t.name)[0] == k else 0
            for k, t in enumerate(terms, self.model.rigid)
        ]
        return np.concatenate([self.model.dynamics.nominal, drives])

    def options(self, name: str) -> list[int]:
        """The weights, of which a fit has at most one, that go by a name."""
        own = [(k, term) for k, term in enumerate(self.model.terms, self.model.rigid) if term.name == name]
        joint = self.model.robot.joints[own[0][1].motor]
        needed = name in self.fixed or "stribeck_speed" in joint.stated
        stated = [k for k, term in own if term.scale == _stated_speed(joint.drive, needed)]
        return stated or [k for k, _ in own]

    def columns(self, joint: int) -> Array:
        """The weights that a joint's torque depends on."""
        return np.flatnonzero(np.concatenate([self.model.dynamics.reaches[joint], self.model.spread[:, joint] != 0]))


def candidates_of(dynamics: Dynamics, settings: Settings) -> Candidates:
    robot = dynamics.robot
    model = Model(dynamics, tuple(term for motor in range(robot.size) for term in _terms(robot, motor)))
    aliased, verdicts, fixed = aliases_of(model), dict[str, tuple[bool | None, str]](), {}
    for term in model.terms:
        chosen = settings.terms.get(
            term.name, settings.terms.get(term.law, robot.joints[term.motor].terms.get(term.law))
        )
        known = settings.known.get(term.name)
        stated = term.value(robot) or term.law in robot.joints[term.motor].stated
        if isinstance(known, float):
            verdicts[term.name], fixed[term.name] = (True, "given"), known
        elif term in aliased and stated and chosen is not False:
            verdicts[term.name], fixed[term.name] = (True, "given"), term.value(robot)
        elif term in aliased:
            verdicts[term.name] = (False, "aliased")
        elif chosen is not None:
            verdicts[term.name] = (chosen, "given")
        else:
            verdicts[term.name] = (True, "always") if term.law in _ALWAYS or term.value(robot) else (None, "evidence")
    return Candidates(model, verdicts, fixed, aliased)


def _stated_speed(drive: Drive, needed: bool) -> float | None:
    return drive.stribeck_speed if needed or drive.stribeck or drive.stribeck_speed != Drive.stribeck_speed else None


def _terms(robot: Robot, motor: int) -> list[Term]:
    joint = robot.joints[motor]
    speeds = {round(s / (10 if joint.kind == "prismatic" else 1), 4) for s in _STRIBECK_SPEEDS}
    speeds.add(joint.drive.stribeck_speed)
    return [Term(law, motor, scale) for law in LAWS for scale in (sorted(speeds) if law == "stribeck" else [0.0])]


def aliases_of(model: Model) -> dict[Term, Array]:
    """The terms whose torque the rigid bodies, with earlier terms, can imitate in every motion, and the ψ that do."""
    smooth = Model(model.dynamics, tuple(term for term in model.terms if not LAWS[term.law].dry))
    q, qd, qdd = typical_states(model.robot, 40 + 3 * len(smooth.names) // model.robot.size)
    phi = smooth.regressor(q, qd, qdd, np.zeros(len(smooth.names))).reshape(-1, len(smooth.names))
    rigid = np.linalg.qr(phi[:, : model.rigid])[0]
    found, imitations = {}, np.linalg.lstsq(phi[:, : model.rigid], phi[:, model.rigid :], rcond=None)[0]
    for term, column, imitation in zip(smooth.terms, phi[:, model.rigid :].T, imitations.T, strict=True):
        new = column - rigid @ (column @ rigid)
        if np.linalg.norm(new) <= 2e-3 * np.linalg.norm(column):
            found[term] = imitation
        else:
            rigid = np.column_stack([rigid, new / np.linalg.norm(new)])
    return found
