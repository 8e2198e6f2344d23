"""What stands between the true motion and the log: encoders, torque sensors and the logger's clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.toml import Table

PerJoint = float | tuple[float, ...]


@dataclass(frozen=True)
class Sensors:
    """Perfect by default. Noises are standard deviations; a `PerJoint` value is one for all joints, or one each."""

    torque_noise: PerJoint = 0.0  # N·m or N
    load_noise: PerJoint = 0.0  # further torque noise, as a share of the torque's size
    memory: float = 0.0  # s, the correlation time of both; 0 is white noise
    spikes: float = 0.0  # the share of torque samples that are wild
    lag: float = 0.0  # s by which the torque is late
    encoder_noise: PerJoint = 0.0  # rad or m
    encoder_step: PerJoint = 0.0  # rad or m
    jitter: float = 0.0  # the width of the window in which a sample is taken, as a share of the period
    lost: float = 0.0  # the share of rows that never reach the log
    position_cutoff: float = 0.0  # Hz, of the low-pass filter on the logged positions; 0 is none

    def of(self, joints: Sequence[int]) -> "Sensors":
        """Those of some joints, in that order."""
        each: dict[str, Any] = {k: tuple(v[j] for j in joints) for k, v in vars(self).items() if isinstance(v, tuple)}
        return replace(self, **each)


_PER_JOINT = ("torque_noise", "load_noise", "encoder_noise", "encoder_step")
_RANGES = {
    "memory": (0, 100),
    "spikes": (0, 1),
    "lag": (-1, 1),
    "jitter": (0, 1),
    "lost": (0, 0.9),
    "position_cutoff": (0, 1e5),
}


def read_sensors(table: Table, joint_names: Sequence[str], start: Sensors) -> Sensors:
    """`start` with the values that the table gives."""
    table.only(vars(start))
    values: dict[str, Any] = {k: table.number(k, getattr(start, k), low=a, high=b) for k, (a, b) in _RANGES.items()}
    for key in filter(table.__contains__, _PER_JOINT):
        given, old = table.per_joint(key, joint_names), np.broadcast_to(getattr(start, key), len(joint_names)).tolist()
        values[key] = tuple(given.number(name, value, low=0) for name, value in zip(joint_names, old, strict=True))
    return replace(start, **values)


class Encoders:
    """Reads positions, (joints,) tick by tick or (samples, joints) at once, with the same result."""

    def __init__(self, sensors: Sensors, seed: int | np.random.Generator = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._noise = np.asarray(sensors.encoder_noise)
        # A step of 2⁻⁶⁰ is below rounding, and saves a branch for the joints that have none.
        self._step = np.maximum(sensors.encoder_step, 2.0**-60)

    def read(self, q: Array) -> Array:
        return self.counted(q + self.noise(q.shape))

    def noise(self, shape: tuple[int, ...]) -> Array:
        return self._noise * self._rng.standard_normal(shape)

    def counted(self, q: Array) -> Array:
        """To the nearest step."""
        return np.rint(q / self._step) * self._step


def low_passed(readings: Array, cutoff: float, rate: float) -> Array:
    """(samples, joints) through a causal Butterworth filter of second order, which has settled at the first sample."""
    from scipy.signal import bilinear, lfilter

    omega = 2 * math.pi * cutoff
    numerator, denominator = bilinear([omega**2], [1, math.sqrt(2) * omega, omega**2], rate)
    return readings[0] + lfilter(numerator, denominator, readings - readings[0], axis=0)


def sample_times(sensors: Sensors, count: int, rate: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Which of `count` regular samples reach the log, and when each of those was taken, in s."""
    times = (np.arange(count) + sensors.jitter * rng.uniform(-0.5, 0.5, count)) / rate
    kept = rng.random(count) >= sensors.lost
    kept[[0, -1]] = True
    return np.flatnonzero(kept), np.clip(times[kept], 0, (count - 1) / rate)


def measure_torque(sensors: Sensors, t: Array, torque: Array, rng: np.random.Generator) -> Array:
    """The torque (samples, joints) at the times t, with noise and spikes. A spike is 1 to 5 times the torque's RMS."""
    noise = rng.standard_normal(torque.shape)
    if sensors.memory > 1e-9:
        for k, kept in enumerate(np.exp(-np.diff(t) / sensors.memory).tolist(), 1):
            noise[k] = kept * noise[k - 1] + math.sqrt(1 - kept**2) * noise[k]
    level = np.hypot(sensors.torque_noise, np.multiply(sensors.load_noise, torque))
    wild = (rng.random(torque.shape) < sensors.spikes) * rng.choice([-1, 1], torque.shape)
    return torque + level * noise + wild * rng.uniform(1, 5, torque.shape) * np.sqrt(np.mean(torque**2, axis=0))
