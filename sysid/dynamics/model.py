"""An arm's whole torque: the rigid bodies and a choice of drive terms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import Term, motor_columns, motor_state, terms_of
from sysid.dynamics.kernel import BLOCK
from sysid.dynamics.rigid import Dynamics, derive
from sysid.robot.robot import Robot


@dataclass(frozen=True)
class Model:
    """Its weights are the base parameters, then one for each term. States are (samples, joints)."""

    dynamics: Dynamics
    terms: tuple[Term, ...]

    @property
    def robot(self) -> Robot:
        return self.dynamics.robot

    @property
    def rigid(self) -> int:
        """How many of the weights are base parameters."""
        return len(self.dynamics.parameters)

    @property
    def names(self) -> tuple[str, ...]:
        return (*(p.name for p in self.dynamics.parameters), *(term.name for term in self.terms))

    @property
    def units(self) -> tuple[str, ...]:
        return (*(p.unit for p in self.dynamics.parameters), *(term.unit(self.robot) for term in self.terms))

    @property
    def spread(self) -> Array:
        """How much of each term's torque each joint bears, (terms, joints)."""
        return self.robot.coupling[[term.motor for term in self.terms]]

    def values(self, arm: Robot) -> Array:
        """The weights of an arm of this shape."""
        return np.concatenate([self.dynamics.values(arm), [term.value(arm) for term in self.terms]])

    def regressor(self, q: Array, qd: Array, qdd: Array, weights: Array) -> Array:
        """(samples, joints, weights). Only load-dependent friction depends on `weights`, through its load."""
        phi, _, drives = self._parts(q, qd, qdd, weights)
        whole = np.empty((self.robot.size, len(weights), len(q)))
        whole[:, : self.rigid] = phi.transpose(1, 2, 0)
        whole[:, self.rigid :] = self.spread.T[:, :, None] * drives.T
        return whole.transpose(2, 0, 1)

    def torque(self, q: Array, qd: Array, qdd: Array, weights: Array) -> Array:
        torque = np.empty(q.shape)
        for block in blocks(len(q)):
            _, rigid, drives = self._parts(q[block], qd[block], qdd[block], weights)
            torque[block] = rigid + drives * weights[self.rigid :] @ self.spread
        return torque

    def _parts(self, q: Array, qd: Array, qdd: Array, weights: Array) -> tuple[Array, Array, Array]:
        phi = self.dynamics.regressor(q, qd, qdd)
        rigid = (weights[: self.rigid] @ phi.transpose(1, 2, 0)).T
        return phi, rigid, motor_columns(self.terms, motor_state(self.robot, q, qd, qdd, rigid))


def model_of(robot: Robot) -> Model:
    """With the terms to which the robot gives a value."""
    return Model(derive(robot), tuple(terms_of(robot)))


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
