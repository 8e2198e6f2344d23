"""The torque of a robot just as it is described."""

from dataclasses import replace

from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.dynamics.model import model_of
from sysid.dynamics.states import checked_states
from sysid.robot.robot import Robot


def inverse_dynamics(robot: Robot, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike) -> Array:
    """The rigid bodies' and the drives' torque, (samples, joints)."""
    q, qd, qdd = checked_states(robot, q, qd, qdd)
    if robot.lengths and any(body.inertial.centre[1] for body in robot.bodies):  # off the line that planar arms assume
        robot = replace(robot, lengths=None)
    model = model_of(robot)
    return model.torque(q, qd, qdd, model.values(robot))
