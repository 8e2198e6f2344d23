"""The terms that a motor and its gear add to the rigid bodies' torque. Each is linear in its one parameter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.robot.robot import Robot


class MotorState(NamedTuple):
    """Of one motor or of all, on the joint side of the gear."""

    position: Array
    speed: Array
    acceleration: Array
    load: Array  # the rigid bodies' torque


class Law(NamedTuple):
    """The torque is the parameter times `shape(state, speed scale)`, and times sign(speed) if it is `dry`."""

    shape: Callable[[MotorState, float], Array]
    dry: bool
    never_negative: bool
    units: tuple[str, str]  # at a revolute and a prismatic joint


LAWS = {  # by their field of `Drive`
    "viscous": Law(lambda m, _: m.speed, False, True, ("N·m·s/rad", "N·s/m")),
    "coulomb": Law(lambda m, _: np.ones_like(m.speed), True, True, ("N·m", "N")),
    "load": Law(lambda m, _: np.abs(m.load), True, True, ("1", "1")),
    "stribeck": Law(lambda m, scale: np.exp(-np.abs(m.speed) / scale), True, False, ("N·m", "N")),
    "offset": Law(lambda m, _: np.ones_like(m.speed), False, False, ("N·m", "N")),
    "rotor": Law(lambda m, _: m.acceleration, False, True, ("kg·m²", "kg")),
    "spring": Law(lambda m, _: m.position, False, False, ("N·m/rad", "N/m")),
}


class Term(NamedTuple):
    """One law at one motor."""

    law: str
    motor: int
    scale: float = 0.0  # the Stribeck speed

    @property
    def name(self) -> str:
        return f"{self.law}{self.motor + 1}"

    def unit(self, robot: Robot) -> str:
        return LAWS[self.law].units[robot.joints[self.motor].kind == "prismatic"]

    def value(self, robot: Robot) -> float:
        return float(getattr(robot.joints[self.motor].drive, self.law))


def terms_of(robot: Robot) -> list[Term]:
    """The terms to which a robot gives a value."""
    every = (
        Term(law, motor, joint.drive.stribeck_speed * (law == "stribeck"))
        for motor, joint in enumerate(robot.joints)
        for law in LAWS
    )
    return [term for term in every if term.value(robot)]


def motor_state(robot: Robot, q: Array, qd: Array, qdd: Array, rigid: Array) -> MotorState:
    """From the joints' state and rigid-body torque, each (samples, joints)."""
    coupling = robot.coupling
    if np.array_equal(coupling, np.eye(robot.size)):
        return MotorState(q, qd, qdd, rigid)
    return MotorState(q @ coupling.T, qd @ coupling.T, qdd @ coupling.T, np.linalg.solve(coupling.T, rigid.T).T)


def motor_columns(terms: list[Term] | tuple[Term, ...], state: MotorState, direction: Array | None = None) -> Array:
    """Each term's torque at its own motor for a unit parameter, (samples, terms).

    `direction`, (samples, motors), stands for sign(speed) where the caller knows better.
    """
    direction = np.sign(state.speed) if direction is None else direction
    columns = np.empty((len(terms), len(direction)))
    for column, (name, motor, scale) in zip(columns, terms, strict=True):
        law = LAWS[name]
        column[:] = law.shape(MotorState(*(x[:, motor] for x in state)), scale)
        if law.dry:
            column *= direction[:, motor]
    return columns.T
