"""The torque of a robot just as it is described."""

from dataclasses import replace
from typing import NamedTuple

from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.dynamics.model import NO_HISTORY, History, Model, model_of
from sysid.dynamics.states import checked_states
from sysid.robot.robot import Robot


class ModelTorque(NamedTuple):
    """A model with its values, as a function of states that are each (samples, joints)."""

    model: Model
    values: Array

    def __call__(self, q: Array, qd: Array, qdd: Array, history: History = NO_HISTORY) -> Array:
        return self.model.torque(q, qd, qdd, self.values, history)

    def along(self, q: Array, qd: Array, qdd: Array, t: Array) -> Array:
        """Along a motion at the times `t`, which friction may remember."""
        return self(q, qd, qdd, self.model.history(q, qd, qdd, t))


def torque_of(robot: Robot) -> ModelTorque:
    if robot.lengths and any(body.inertial.centre[1] for body in robot.bodies):  # off the line that planar arms assume
        robot = replace(robot, lengths=None)
    model = model_of(robot)
    return ModelTorque(model, model.values(robot))


def inverse_dynamics(robot: Robot, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike) -> Array:
    """The rigid bodies' and the drives' torque, (samples, joints)."""
    q, qd, qdd = checked_states(robot, q, qd, qdd)
    return torque_of(robot)(q, qd, qdd)
