"""When a joint is at rest, where friction holds any torque up to its limit and is not sign(speed)."""

import numpy as np

from sysid.arrays import Array
from sysid.robot.robot import Robot
from sysid.signals.filters import smoothed, widened
from sysid.signals.prepare import Signals

_SLOW = 0.01  # of a motor's top speed
_STICKING = 0.02  # rad/s, or five times m/s
_CREEP = 2e-4  # rad/s or m/s


def friction_speed(robot: Robot, signals: Signals) -> list[Array]:
    """For each segment, the motors' speeds (motors, samples), with as little encoder noise as keeps their reversals."""
    cutoffs = _cutoffs(signals) / signals.rate
    return [
        robot.coupling @ np.array([smoothed(speed, cutoff) for speed, cutoff in zip(s.qd.T, cutoffs, strict=True)])
        for s in signals.segments
    ]


def denoised_states(signals: Signals) -> tuple[Array, Array, Array]:
    """q, q̇ and q̈ of all segments, without the encoder noise that would drown the prediction of a single sample."""
    cutoffs = _cutoffs(signals) / signals.rate
    qd, qdd = (
        np.concatenate([list(map(smoothed, getattr(s, field).T, cutoffs)) for s in signals.segments], axis=1).T
        for field in ("qd", "qdd")
    )
    return signals.joined("q"), qd, qdd


def resting(robot: Robot, signals: Signals, speeds: list[Array]) -> list[Array]:
    """For each segment, (joints, samples) of bool: a motor of this joint lingers at rest. Passing through is not."""
    top = np.quantile(np.abs(np.concatenate(speeds, axis=1)), 0.98, axis=1)
    slow = np.maximum(np.maximum(_SLOW * top, _CREEP), 3 * speed_noise(robot, signals))[:, None]
    lingers = (widened(~widened(np.abs(speed) > slow, 2), 2) for speed in speeds)
    return [(robot.coupling.T != 0) @ rest for rest in lingers]


def speed_noise(robot: Robot, signals: Signals) -> Array:
    """For each motor, the standard deviation of the encoders' noise in `friction_speed`."""
    band = np.minimum(1.4 * _cutoffs(signals), signals.rate / 2)
    return np.abs(robot.coupling) @ (2 * np.pi * np.sqrt(signals.bandwidth.floor * band**3 / 3))


def speed_blur(robot: Robot, signals: Signals) -> Array:
    """For each motor, the speed below which it may be sticking, or be shaken to and fro by feedback on its encoder."""
    noise = 2 * np.pi * np.sqrt(signals.bandwidth.floor * (signals.rate / 2) ** 3 / 3)
    sticking = np.array([_STICKING / (5 if joint.kind == "prismatic" else 1) for joint in robot.joints])
    return np.hypot(sticking, 2 * np.abs(robot.coupling) @ noise)


def _cutoffs(signals: Signals) -> Array:
    return np.maximum(signals.bandwidth.clear, signals.cutoff)
