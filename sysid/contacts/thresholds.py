"""How large an external torque must be before it is a contact, in a form that a control loop can evaluate."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import motor_state
from sysid.dynamics.states import typical_states
from sysid.estimation.friction_range import friction_limit
from sysid.estimation.posterior import Posterior
from sysid.signals.excursions import FAR

_LEAST_DRIFT = 0.06  # of friction, as a standard deviation: one log cannot show how it changes with warmth
_STICKING_SPEED = 0.03  # large moves a second: a slower motor may be stuck, or its measured speed have the wrong sign
_STATES = 400
_HARD_STATES = 0.9  # the quantile, over ordinary states, of the model's error that the level allows for


class Thresholds(NamedTuple):
    """Each is (joints,). With a motor's `speed`, and the `friction` that the model gives it:

        stuck     = exp(−(speed / rest_speed)²)
        doubt     = friction_share·|friction| + stuck·(at_rest + |friction|)
        threshold = moving + |coupling|ᵀ·doubt

    `moving` is a joint's, and the others are a motor's. An observer lags, so it should pass the threshold through the
    same filter as the external torque.
    """

    moving: Array  # N·m or N: for the sensor's noise, the parameters' uncertainty and the model discrepancy
    friction_share: Array  # for friction that has changed since the fit
    at_rest: Array  # N·m or N: the most that friction can hold
    rest_speed: Array  # rad/s or m/s

    def at(self, speed: Array, friction: Array, coupling: Array) -> Array:
        """The threshold, (samples, joints), from the motors' speed and friction, each (samples, motors)."""
        stuck = np.exp(-((speed / self.rest_speed) ** 2))
        doubt = self.friction_share * np.abs(friction) + stuck * (self.at_rest + np.abs(friction))
        return self.moving + doubt @ np.abs(coupling)


def thresholds_of(posterior: Posterior, bandwidth: float) -> Thresholds:
    """For an external torque that has passed a first-order filter of this `bandwidth` in Hz, as an observer's has."""
    model, robot = posterior.model, posterior.robot
    q, qd, qdd = typical_states(robot, _STATES)
    qd = qd * posterior.activity.speed / qd.std(axis=0)
    qdd = qdd * posterior.activity.acceleration / qdd.std(axis=0)
    model_error = np.quantile(posterior.predict(q, qd, qdd).std, _HARD_STATES, axis=0)

    floor, growth = posterior.noise.T
    sample_noise = floor + growth * posterior.activity.torque
    filtered_noise = np.minimum(posterior.noise_density * np.sqrt(np.pi * bandwidth), sample_noise)

    rigid = model.dynamics.regressor(q, 0 * qd, 0 * qdd) @ posterior.mean[: model.rigid]
    limit = friction_limit(model, posterior.mean, motor_state(robot.coupling, q, qd, qdd, rigid))

    share = FAR * max(posterior.friction_spread, _LEAST_DRIFT)
    rest_speed = _STICKING_SPEED * np.array([joint.large_move for joint in robot.joints])
    if posterior.local_discrepancy:
        size, fading_speed = np.moveaxis(posterior.local_discrepancy.reversal, -1, 0)
        rest_speed = np.maximum(rest_speed, np.max(fading_speed * (size > 0), axis=1))
    return Thresholds(
        moving=FAR * np.hypot(model_error, filtered_noise),
        friction_share=np.full(robot.size, share),
        at_rest=(1 + share) * limit.max(axis=0),
        rest_speed=rest_speed,
    )
