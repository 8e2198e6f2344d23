"""What dry friction may be along a motion, where it is not what its law says.

A motor at rest holds any torque up to its limit. Once it slides, it forgets that torque over its presliding distance.
So the friction is known only to within

    (1 − doubt)·law ± doubt·limit,    doubt = exp(−travel since it last stood or reversed / presliding distance)

Whatever takes a torque for a push must first allow for this: the search for contacts, and the fit's own for outliers.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import Memories, drive_columns, relaxation_of
from sysid.drives.term import MotorState
from sysid.dynamics.model import Model
from sysid.signals.filters import widened

STICKING_SPEED = 0.01  # large moves a second: a slower motor may be stuck
BREAKAWAY = 1.3  # the most that friction holds at rest, over what a fit finds in motion: stiction, and a colder gear
LEAST_DRIFT = 0.04  # of friction, as a standard deviation: its change within a log
_LEAST_PRESLIDING = 0.002  # large moves: a distance that a fit may well have missed
_LONGER_PRESLIDING = 1.5  # the true distance over the fitted one, which is chosen in steps of two
_CLEAR_SPEED = 4.0  # standard deviations of its noise, from which a speed's sign is sure


class FrictionRange(NamedTuple):
    """Each is (samples, motors). Torques are in N·m or N."""

    torque: Array  # of the dry friction, by its law
    limit: Array  # the most that it can hold
    doubt: Array  # from 1 at rest to 0 in steady sliding

    def errors(self, coupling: Array) -> tuple[Array, Array]:
        """The least and the most that the true friction may add to the law's, each (samples, joints)."""
        middle = -(self.doubt * self.torque) @ coupling
        reach = (self.doubt * self.limit) @ np.abs(coupling)
        return middle - reach, middle + reach


def friction_range(
    model: Model, values: Array, motors: MotorState, memories: Memories | None, rate: float, speed_noise: Array
) -> FrictionRange:
    """Along an unbroken motion that is sampled at `rate` Hz. `speed_noise`, (motors,), is a standard deviation."""
    dry = [parameter.term.dry or parameter.term.has_memory for parameter in model.drives]
    torque = motor_torque(model, values, motors, dry, memories)
    limit = np.maximum(friction_limit(model, values, motors), np.abs(torque))
    return FrictionRange(torque, BREAKAWAY * limit, _doubt(model, values, motors, rate, speed_noise))


def friction_limit(model: Model, values: Array, motors: MotorState) -> Array:
    """(samples, motors): the dry friction at which each motor would begin to slide, at its position and load."""
    about_to_slide = motors._replace(speed=np.zeros(motors.speed.shape), direction=np.ones(motors.speed.shape))
    return np.abs(motor_torque(model, values, about_to_slide, [parameter.term.dry for parameter in model.drives]))


def motor_torque(
    model: Model, values: Array, motors: MotorState, chosen: list[bool], memories: Memories | None = None
) -> Array:
    """(samples, motors): of the `chosen` among the model's drive parameters. `values` are of all its parameters."""
    own = np.flatnonzero(values[model.rigid :] * chosen)
    parameters = [model.drives[k] for k in own]
    owners = np.eye(model.robot.size)[[parameter.motor for parameter in parameters]]
    return (drive_columns(parameters, motors, memories) * values[model.rigid + own]) @ owners


def _doubt(model: Model, values: Array, motors: MotorState, rate: float, speed_noise: Array) -> Array:
    moves = np.array([joint.large_move for joint in model.robot.joints])
    slow = np.abs(motors.speed) < STICKING_SPEED * moves + _CLEAR_SPEED * speed_noise
    reverses = np.diff(np.sign(motors.speed), axis=0, prepend=0) != 0  # and at the start, whose past is unknown
    stands = widened((slow | reverses).T, 1).T

    forgetting = np.abs(motors.speed) / (rate * _LEAST_PRESLIDING * moves)  # −log of the doubt that a step keeps
    for parameter, value in zip(model.drives, values[model.rigid :], strict=True):
        if value and parameter.term.has_memory:
            keep, _ = relaxation_of(parameter, motors, np.full(len(slow), 1 / rate))
            own = -np.log(np.maximum(keep, 1e-300)) / _LONGER_PRESLIDING
            forgetting[:, parameter.motor] = np.minimum(forgetting[:, parameter.motor], own)
    forgotten = np.cumsum(forgetting, axis=0)
    return np.exp(np.maximum.accumulate(forgotten * stands, axis=0) - forgotten)
