"""The motion that a simulated arm is told to follow."""

from itertools import pairwise

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.logs.motion import Commands, Motion
from sysid.robot.robot import Joint, Robot

SLOW, FAST = (0.04, 0.2), (0.3, 1.1)  # Hz: one band to visit every pose, and one to show the inertias
SINES = 4  # in each band
RAMP = 1.5  # s
_PAUSE, _PAUSE_EVERY = 0.25, 2.5  # s
SHARE = 0.85  # of the position and speed limits
EFFORT_SHARE = 0.6  # less, since the true arm may be heavier than its description
# Half the travel and the top speed, where the description gives none or more.
ROOM = {"revolute": (np.pi, 5.0), "prismatic": (0.5, 1.0)}


def random_motion(robot: Robot, duration: float, rate: float, seed: int) -> Motion:
    """Random sines that never repeat, faded in from rest and out to rest, within the robot's limits.

    It takes no account of collisions, and is for simulation only.
    """
    rng = np.random.default_rng([seed, 0])
    t = np.arange(round(duration * rate) + 1) / rate
    fade = _fade(t)
    centres, waves = zip(*(_wave(joint, t, fade, rng) for joint in robot.joints), strict=True)
    centre, states = np.array(centres), np.stack(waves, axis=2)
    q, qd, qdd = states * _affordable(robot, centre, states[:, :: max(1, int(rate / 50))])
    return Motion(t, centre + q, qd, qdd)


def random_commands(robot: Robot, duration: float, rate: float, seed: int) -> Commands:
    """The random motion as goals, which now and then stand still and then catch up at nearly the speed limit."""
    motion = random_motion(robot, duration, rate, seed)
    waiting = motion.t % _PAUSE_EVERY > _PAUSE_EVERY - _PAUSE
    latest = np.maximum.accumulate(np.where(waiting, 0, np.arange(len(motion.t))))
    stride = SHARE / rate * np.array([min(joint.limits.speed, ROOM[joint.kind][1]) for joint in robot.joints])
    goals = motion.q[latest]
    for before, goal in pairwise(goals):
        goal[:] = np.clip(goal, before - stride, before + stride)
    return Commands.at(motion.t, goals)


def _wave(joint: Joint, t: Array, fade: Array, rng: np.random.Generator) -> tuple[float, Array]:
    """The middle of a joint's travel, and its position about that, speed and acceleration, (3, samples)."""
    limits, (reach, speed) = joint.limits, ROOM[joint.kind]
    reach, speed = min(reach, (limits.upper - limits.lower) / 2), min(speed, limits.speed)
    bounds = np.array([reach, speed, 5 * speed])

    def filling(wave: Array, shares: Array | float) -> Array:
        return wave * np.min(shares * bounds / np.maximum(np.abs(wave).max(axis=1), 1e-12))

    slow, fast = (_product(_sines(t, band, rng), fade) for band in (SLOW, FAST))
    wave = filling(slow, np.array([0.9, 0.6, 0.5])) + filling(fast, np.array([0.45, 0.7, 0.9]))
    return min(max(0.0, limits.lower + reach), limits.upper - reach), filling(wave, SHARE)


def _sines(t: Array, band: tuple[float, float], rng: np.random.Generator) -> Array:
    """With equal speeds, and one frequency from each part of the band."""
    low, high = band
    pace = 2 * np.pi * low * (high / low) ** ((np.arange(SINES) + rng.random(SINES)) / SINES)
    angle = t[:, None] * pace + rng.uniform(0, 2 * np.pi, SINES)
    sine = np.sin(angle)
    return np.array([sine @ (1 / pace), np.cos(angle).sum(axis=1), -sine @ pace])


def _fade(t: Array) -> Array:
    """From 0 to 1 and back with continuous jerk, and its two derivatives."""
    ramp = min(RAMP, t[-1] / 2) or RAMP
    rise = np.polynomial.Polynomial([0, 0, 0, 0, 35, -84, 70, -20])
    share, pace = np.minimum(np.minimum(t, t[-1] - t) / ramp, 1), np.where(t < t[-1] / 2, 1, -1) / ramp
    return np.array([rise.deriv(order)(share) * pace**order for order in range(3)])


def _product(f: Array, g: Array) -> Array:
    return np.array([f[0] * g[0], f[1] * g[0] + f[0] * g[1], f[2] * g[0] + 2 * f[1] * g[1] + f[0] * g[2]])


def _affordable(robot: Robot, centre: Array, states: Array) -> float:
    """How much of the motion the motors have the torque for. One that can hardly hold the arm is not counted."""
    effort = np.array([joint.limits.effort for joint in robot.joints])

    def peak(q: Array, qd: Array, qdd: Array) -> Array:
        return np.abs(inverse_dynamics(robot, centre + q, qd, qdd)).max(axis=0)

    holding = peak(states[0], 0 * states[1], 0 * states[2])
    allowed = np.where(holding < SHARE * effort, holding + EFFORT_SHARE * (effort - holding), np.inf)
    scales = 0.85 ** np.arange(10)
    return float(next((scale for scale in scales if (peak(*scale * states) <= allowed).all()), scales[-1]))


def resampled(motion: Motion, t: Array) -> Motion:
    """At other times within its span: cubic in position and speed, and linear in acceleration."""
    k = np.clip(np.searchsorted(motion.t, t, side="right") - 1, 0, len(motion.t) - 2)
    width = (motion.t[k + 1] - motion.t[k])[:, None]
    s = (t - motion.t[k])[:, None] / width

    def cubic(value: Array, slope: Array) -> Array:
        rise = value[k + 1] - value[k]
        bulge = (1 - s) * (width * slope[k] - rise) - s * (width * slope[k + 1] - rise)
        return value[k] + s * rise + s * (1 - s) * bulge

    qdd = (1 - s) * motion.qdd[k] + s * motion.qdd[k + 1]
    return Motion(t, cubic(motion.q, motion.qd), cubic(motion.qd, motion.qdd), qdd)
