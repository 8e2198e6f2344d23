"""An arm's whole torque: the rigid bodies and a choice of drive terms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import Memories, drive_columns, memories_along, motor_state
from sysid.drives.drive import DriveParameter
from sysid.drives.term import NO_CHANNELS
from sysid.dynamics.kernel import BLOCK
from sysid.dynamics.rigid import Dynamics, derive
from sysid.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class History:
    """What drive terms may know of some samples beyond their states."""

    memories: Memories | None  # None where the samples do not follow each other in a motion
    channels: Mapping[str, Array]  # each (samples, motors)

    def __getitem__(self, samples: slice | Array) -> History:
        channels = {name: signal[samples] for name, signal in self.channels.items()}
        if self.memories is None:
            return History(None, channels)
        return History({term: memory[samples] for term, memory in self.memories.items()}, channels)


NO_HISTORY = History(None, NO_CHANNELS)


@dataclass(frozen=True)
class Model:
    """τ = Φ(q, q̇, q̈)·values. The parameters are the base parameters, then `drives`. States are (samples, joints)."""

    dynamics: Dynamics
    drives: tuple[DriveParameter, ...]

    @property
    def robot(self) -> Robot:
        return self.dynamics.robot

    @property
    def rigid(self) -> int:
        """How many of the parameters are base parameters."""
        return len(self.dynamics.parameters)

    @property
    def names(self) -> tuple[str, ...]:
        return (*(base.name for base in self.dynamics.parameters), *(parameter.name for parameter in self.drives))

    @property
    def units(self) -> tuple[str, ...]:
        return (*(parameter.unit for parameter in self.dynamics.parameters), *map(self.robot.drive_unit, self.drives))

    @property
    def joint_shares(self) -> Array:
        """How much of each drive parameter's torque each joint bears, (drive parameters, joints)."""
        return self.robot.coupling[[parameter.motor for parameter in self.drives]]

    def values(self, arm: Robot) -> Array:
        """The parameters of an arm of this shape."""
        return np.concatenate([self.dynamics.values(arm), [arm.drive_value(parameter) for parameter in self.drives]])

    def history(
        self, q: Array, qd: Array, qdd: Array, t: Array | None, channels: Mapping[str, Array] = NO_CHANNELS
    ) -> History:
        """Along a motion whose samples are at the times `t`. Without `t`, each state stands alone."""
        if t is None or not len(t):
            return History(None, channels)
        motors = motor_state(self.robot.coupling, q, qd, qdd, np.zeros(q.shape), channels)
        return History(memories_along(self.drives, motors, t), channels)

    def regressor(self, q: Array, qd: Array, qdd: Array, values: Array, history: History = NO_HISTORY) -> Array:
        """Φ, (samples, joints, parameters). It depends on `values` only through the load on the drives."""
        phi, _, drives = self._parts(q, qd, qdd, values, history)
        whole = np.empty((self.robot.size, len(values), len(q)))
        whole[:, : self.rigid] = phi.transpose(1, 2, 0)
        whole[:, self.rigid :] = self.joint_shares.T[:, :, None] * drives.T
        return whole.transpose(2, 0, 1)

    def torque(self, q: Array, qd: Array, qdd: Array, values: Array, history: History = NO_HISTORY) -> Array:
        """(samples, joints)."""
        torque = np.empty(q.shape)
        for block in blocks(len(q)):
            _, rigid, drives = self._parts(q[block], qd[block], qdd[block], values, history[block])
            torque[block] = rigid + (drives * values[self.rigid :]) @ self.joint_shares
        return torque

    def _parts(self, q: Array, qd: Array, qdd: Array, values: Array, history: History) -> tuple[Array, Array, Array]:
        """The rigid bodies' regressor, their torque, and the drives' columns at their motors."""
        phi = self.dynamics.regressor(q, qd, qdd)
        rigid = (values[: self.rigid] @ phi.transpose(1, 2, 0)).T
        motors = motor_state(self.robot.coupling, q, qd, qdd, rigid, history.channels)
        return phi, rigid, drive_columns(self.drives, motors, history.memories)


def model_of(robot: Robot) -> Model:
    """With the drive terms to which the robot gives a value."""
    return Model(derive(robot), robot.drive_parameters)


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
