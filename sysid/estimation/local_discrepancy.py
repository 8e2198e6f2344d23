"""The part of the model discrepancy that depends on the state, so that the band is wide where the error is."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.drive import DriveParameter
from sysid.drives.term import MotorState
from sysid.dynamics.model import History, Model

_STICKING_SPEED = 0.005  # large moves a second: a slower motor may be stuck
_BAND = 1.96  # standard deviations, that span the friction at rest
_GUESSED_MEMORY = 0.3  # of a term with memory: its error where the motion that led to a state is not given


@dataclass(frozen=True, eq=False)
class LocalDiscrepancy:
    """What the model leaves out but the arm may have, and what friction does at a reversal and at rest.

    The doubtful parameters are `omitted`, then `misalignments`. `covariance` has a row for each. Its columns are the
    model's parameters, then the doubtful ones.
    """

    omitted: tuple[DriveParameter, ...]  # of terms and shapes that the logs neither show nor rule out
    misalignments: tuple[int, ...]  # among the dynamics' own
    covariance: Array
    reversal: Array  # (motors, 2, 2): as a motor slows and as it gains speed, A and v₀ of an error A·exp(−(speed/v₀)²)

    def variance(self, model: Model, mean: Array, states: Array, phi: Array, history: History) -> Array:
        """What it adds to the variance of the torque, (samples, joints).

        `states` is (3, samples, joints), and `phi` the model's regressor there. `history` covers `omitted` too.
        """
        motors = _motors(model, mean, states, phi, history)
        friction = self._friction_variance(model, mean[model.rigid :], motors, history)
        return self.doubt_variance(model, mean, states, phi, history) + friction @ model.robot.coupling**2

    def reversal_std(self, motors: MotorState, limit: Array) -> Array:
        """(samples, motors). A reversal errs by no more than friction's `limit`: a larger excess was a vibration."""
        leaving = (motors.speed * motors.acceleration >= 0).astype(int)
        size, fading_speed = np.moveaxis(self.reversal[np.arange(len(self.reversal)), leaving], -1, 0)
        return np.minimum(size, limit) * _bell(motors.speed / np.maximum(fading_speed, 1e-9))

    def doubt_variance(self, model: Model, mean: Array, states: Array, phi: Array, history: History) -> Array:
        """The part of that from the doubtful parameters. It is negative where they cancel the others' errors."""
        q, qd, qdd = states
        omitted = drive_columns(self.omitted, _motors(model, mean, states, phi, history), history.memories)
        doubtful = omitted[:, None, :] * Model(model.dynamics, self.omitted).joint_shares.T
        if self.misalignments:
            by_alignment = model.dynamics.sensitivities(q, qd, qdd, mean[: model.rigid], self.misalignments)
            doubtful = np.dstack([doubtful, by_alignment])
        with_model, with_itself = np.hsplit(self.covariance, [len(mean)])
        return np.sum((2 * phi @ with_model.T + doubtful @ with_itself) * doubtful, axis=2)

    def _friction_variance(self, model: Model, values: Array, motors: MotorState, history: History) -> Array:
        """(samples, motors): at a reversal, at rest, and where a memory is only a guess."""
        owners = np.eye(model.robot.size)[[parameter.motor for parameter in model.drives]]
        dry = np.array([parameter.term.dry for parameter in model.drives], bool)
        remembers = np.array([parameter.term.has_memory for parameter in model.drives], bool)
        torques = drive_columns(model.drives, motors, history.memories) * values
        forwards = motors._replace(direction=np.ones(motors.speed.shape))
        limit = np.abs((drive_columns(model.drives, forwards) * values * dry) @ owners)

        variance = self.reversal_std(motors, limit) ** 2

        # A stuck motor's friction may be anything up to its limit, either way.
        predicted = np.abs((torques * (dry | remembers)) @ owners)
        sticking_speeds = _STICKING_SPEED * np.array([joint.large_move for joint in model.robot.joints])
        variance += (_bell(motors.speed / sticking_speeds) * (limit + predicted) / _BAND) ** 2

        if history.memories is None:
            variance += (_GUESSED_MEMORY * (torques * remembers) @ owners) ** 2
        return variance


def _motors(model: Model, mean: Array, states: Array, phi: Array, history: History) -> MotorState:
    q, qd, qdd = states
    rigid = phi[..., : model.rigid] @ mean[: model.rigid]
    return motor_state(model.robot.coupling, q, qd, qdd, rigid, history.channels)


def _bell(x: Array) -> Array:
    return np.exp(-(np.minimum(np.abs(x), 10) ** 2))
