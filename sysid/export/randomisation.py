"""Arms for training in simulation, which scatter about as far as the real arm is from the exported one.

The posterior says how well the best model is known, which after a long log is very well. But the real arm obeys no such
model. So each arm that is drawn from the posterior is disturbed further, by as much as makes its torque vary by

    error² = model discrepancy² + what the export leaves out²

at each joint. A servo's error is its gain times the error of position on held-out logs. The links' masses, the rotor
or the gain, and the damping each take a quarter of that variance, as far as is plausible. Dry friction takes the rest,
or at a servo shares it with the command's offset. Friction also varies as a whole, as far as it did between the logs.

A link's mass and inertia are scaled together, which keeps it physically consistent.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.consistency.torque_scale import scaled
from sysid.drives.drive import Drive
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.estimation.posterior import Posterior
from sysid.export.servo_refit import MotionLoss
from sysid.identification.fit import Fit
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot

_STATES = 200
_PART = 0.5  # of the error, for each of four causes whose squares add up
_MOST_OF_MASS = 0.15  # the largest standard deviation of a mass or a gain, as a share of it
_MOST_OF_DRIVE = 0.3  # and of a rotor, a delay or a damping
_LEAST_OF_LIMIT = 0.7  # of the identified limit of torque
_FARTHEST = 3.0  # standard deviations, at which draws are cut off. So none of those values can reach zero.
_RMS_OVER_MEAN = 1.25  # of the size of a normal error


class Scatter(NamedTuple):
    """The standard deviations that are added to the posterior's."""

    masses: Array  # (bodies,), as shares
    drives: list[dict[str, float]]  # for each motor, by the name of a value, in its unit
    friction: float  # the share by which all friction varies together
    scale: float  # of the logarithm of all masses and torques together


def scatter_of(fit: Fit, exported: Robot, scale: float, refit: Sequence[MotionLoss] = ()) -> Scatter:
    """`exported` has only what the format holds, and `refit` says what that costs its servos."""
    posterior, states = fit.posterior, _working_states(fit.posterior)
    at_motors = np.linalg.inv(exported.coupling.T)
    left_out = (inverse_dynamics(fit.arm, *states) - inverse_dynamics(exported, *states)) @ at_motors.T
    errors = np.sqrt(at_motors**2 @ posterior.discrepancy**2 + np.mean(left_out**2, axis=0))
    lags = np.zeros(exported.size)  # s: a servo's further error, over its speed
    for motor, (joint, loss) in enumerate(zip(exported.joints, refit, strict=False)):
        if joint.drive.kp and posterior.motion:
            steady, lags[motor] = posterior.motion.band[motor]
            errors[motor] = joint.drive.kp * np.hypot(steady, _RMS_OVER_MEAN * loss.error)

    torques = _torques_of_links(exported, states, at_motors)
    bearing = np.maximum(np.count_nonzero(torques, axis=0), 1)
    room = np.divide(_PART * errors / np.sqrt(bearing), torques, out=np.full(torques.shape, np.inf), where=torques > 0)
    masses = np.minimum(room.min(axis=1), _MOST_OF_MASS)
    unexplained = errors**2 - masses**2 @ torques**2
    drives = [_drive_scatter(posterior, exported, k, errors[k], unexplained[k], lags[k]) for k in range(exported.size)]
    return Scatter(masses, drives, posterior.friction_spread, scale)


def scattered(arm: Robot, exported: Robot, scatter: Scatter, rng: np.random.Generator) -> Robot:
    """An arm of the posterior, disturbed. `exported` is the one for which the scatter was found."""

    def draw() -> float:
        return float(np.clip(rng.standard_normal(), -_FARTHEST, _FARTHEST))

    bodies = tuple(
        replace(body, inertial=Inertial(body.inertial.vector * (1 + std * draw())))
        for body, std in zip(arm.bodies, scatter.masses, strict=True)
    )
    warmth, drives = 1 + scatter.friction * draw(), []
    for joint, usual, stds in zip(arm.joints, exported.joints, scatter.drives, strict=True):
        drive = joint.drive.changed(viscous=warmth * joint.drive.viscous, coulomb=warmth * joint.drive.coulomb)
        values = {}
        if usual.drive.torque_limit:  # logs that seldom reach it leave it vague, but show that it is not much lower
            values["torque_limit"] = max(drive.torque_limit, _LEAST_OF_LIMIT * usual.drive.torque_limit)
        for name, std in stds.items():
            value = getattr(drive, name) + std * draw()
            values[name] = value if name == "command_offset" else max(value, 0.0)
        drives.append(drive.changed(**values))
    return scaled(replace(arm, bodies=bodies).with_drives(drives), float(np.exp(scatter.scale * draw())))


def _working_states(posterior: Posterior) -> Array:
    """(3, states, joints): anywhere in the travel, at the logs' speeds and accelerations."""
    states, activity = typical_states(posterior.robot, _STATES), posterior.activity
    for rates, rms in zip(states[1:], (activity.speed, activity.acceleration), strict=True):
        rates *= rms / np.sqrt(np.mean(rates**2, axis=0))
    return states


def _torques_of_links(arm: Robot, states: Array, at_motors: Array) -> Array:
    """(bodies, motors): the RMS torque that each takes from each."""
    bare = arm.with_drives([Drive()] * arm.size)
    whole, rows = inverse_dynamics(bare, *states), []
    for index, body in enumerate(arm.bodies):
        doubled = (*arm.bodies[:index], replace(body, inertial=body.inertial + body.inertial), *arm.bodies[index + 1 :])
        own = (inverse_dynamics(replace(bare, bodies=doubled), *states) - whole) @ at_motors.T
        rows.append(np.sqrt(np.mean(own**2, axis=0)))
    return np.where(np.array(rows) > 1e-9 * np.abs(whole).max(), rows, 0.0)


def _drive_scatter(
    posterior: Posterior, arm: Robot, motor: int, error: float, unexplained: float, lag: float
) -> dict[str, float]:
    """`unexplained` is the part of the squared error that the links leave."""
    drive = arm.joints[motor].drive
    torque, speed, acceleration = (float(np.linalg.norm(arm.coupling[motor] * rms)) for rms in posterior.activity)
    stds: dict[str, float] = {}

    def take(name: str, effect: float, most: float) -> float:
        """Let a value explain its part, with `effect` its RMS torque per unit. Returns the square that it explains."""
        stds[name] = min(_PART * error / effect, most) if effect else 0.0
        return (stds[name] * effect) ** 2

    unexplained -= take("rotor", acceleration, _MOST_OF_DRIVE * drive.rotor)
    if not drive.kp:
        unexplained -= take("viscous", speed, _MOST_OF_DRIVE * (drive.viscous + drive.coulomb / (speed or np.inf)))
        return stds | {"coulomb": float(np.sqrt(max(unexplained, 0)))}
    unexplained -= take("kp", torque / drive.kp, _MOST_OF_MASS * drive.kp)
    unexplained -= take("coulomb", 1.0, _MOST_OF_DRIVE * drive.coulomb)
    stds["command_offset"] = float(np.sqrt(max(unexplained, 0))) / drive.kp
    stds["delay"] = min(_PART * lag, _MOST_OF_DRIVE * drive.delay)
    damper = "kd" if drive.kd > drive.viscous else "viscous"
    stds[damper] = min(drive.kp * np.sqrt(lag**2 - stds["delay"] ** 2), _MOST_OF_DRIVE * (drive.kd + drive.viscous))
    return stds
