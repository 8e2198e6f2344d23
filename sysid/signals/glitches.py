"""Faults of single signals: spikes, jumps, wrapped angles, and torques that are dead or clipped."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

MARGIN = 24  # samples to each side that the tests below look at
_NEAR, _AROUND = 9, 33  # samples in the windows for a signal's level and for its noise
_LEAST_JUMP = 2e-3  # rad or m
_LATEST = 0.01  # s: a position may be this much older than its stamp


class Texture(NamedTuple):
    """What a signal's samples usually do. All are (joints,), in its unit."""

    resolution: Array  # the least change
    bend: Array  # a second difference that noise does not reach but a spike does
    stride: Array  # a change that is seldom exceeded


def texture_of(stretches: Array) -> Texture:
    """`stretches` is (joints, many, samples)."""
    steps, bends = (np.abs(np.diff(stretches, n)).reshape(len(stretches), -1) for n in (1, 2))
    size = np.ptp(stretches, axis=(1, 2)).clip(max=1.0)
    least = np.where(steps > 1e-9 * size[:, None], steps, np.inf).min(axis=1)
    resolution = np.where(np.sum(steps < 1.5 * least[:, None], 1, where=steps > 0) > 10, least, 0).clip(max=0.1 * size)
    usual, high = np.quantile(bends, [0.75, 0.9], axis=1)
    bend = np.where(usual > 0, np.minimum(3 * high, 8 * usual), 3 * high)
    return Texture(resolution, np.maximum(bend, 4.5 * resolution) + 1e-3 * size, np.quantile(steps, 0.99, axis=1))


def sharp(x: Array, limits: Array) -> tuple[Array, Array]:
    """The joints and samples next to a bend beyond its limit. Only these are examined, which makes it fast."""
    bends = x[:, 2:] + x[:, :-2]
    bends -= x[:, 1:-1]
    bends -= x[:, 1:-1]
    joints, at = np.divmod(np.flatnonzero(np.abs(bends, out=bends) > limits[:, None]), bends.shape[1])
    return np.divmod(np.unique((joints * x.shape[1] + at)[:, None] + np.arange(3)), x.shape[1])


def remove_spikes(t: Array, x: Array, joints: Array, at: Array, limits: Array) -> Array:
    """Replace, in place, those of some samples that stand out from their neighbours, and say which. Steps stay.

    `x` is (joints, samples).
    """
    places = _windows(at, _NEAR, len(t))
    near, times, value = x[joints[:, None], places], t[places] - t[at, None], x[joints, at]
    flat = near - _middle(np.diff(near) / np.diff(t[places]))[:, None] * times
    level = _middle(flat)
    excess = np.minimum(np.abs(value - _middle(near)), np.abs(value - level) - 3 * _spread(flat))
    wild = excess > 0.5 * limits[joints]
    around = x[joints[wild, None], _windows(at[wild], _AROUND, len(t))]
    wild[wild] = excess[wild] > 3 * _middle(np.abs(np.diff(around, 2)))
    x[joints[wild], at[wild]] = level[wild]
    return wild


def refill(t: Array, q: Array, joints: Array, at: Array) -> None:
    """Put the cubic through their neighbours in place of some samples of a smooth signal, if those lie evenly."""
    inside = (at >= 2) & (at < len(t) - 2)
    joints, at = joints[inside], at[inside]
    places = at[:, None] + np.array([-2, -1, 1, 2])
    offsets, near = t[places] - t[at, None], q[joints[:, None], places]
    even = np.abs(offsets + offsets[:, ::-1]).max(axis=1) < 0.01 * offsets[:, 2]
    even &= np.abs(offsets[:, 3] - 2 * offsets[:, 2]) < 0.01 * offsets[:, 2]
    q[joints[even], at[even]] = near[even] @ np.array([-1, 4, 4, -1]) / 6


def jumps(t: Array, q: Array, joints: Array, at: Array, texture: Texture) -> Array:
    """Which of some samples of a position, (joints, samples), no arm could have reached from the one before."""
    places, before = _windows(at, _NEAR, len(t)), np.maximum(at - 1, 0)
    speeds = np.diff(q[joints[:, None], places]) / np.diff(t[places])
    speed, elapsed, change = _middle(speeds), t[at] - t[before], q[joints, at] - q[joints, before]
    allowed = _LEAST_JUMP + np.maximum(2 * texture.bend, 2 * texture.stride)[joints]
    allowed += np.abs(speed) * np.maximum(elapsed, _LATEST) + 6 * _spread(speeds) * elapsed + 50 * elapsed**2
    return np.abs(change - speed * elapsed) > allowed


def _windows(at: Array, size: int, count: int) -> Array:
    size = min(size, count)
    return (at - size // 2).clip(0, count - size)[:, None] + np.arange(size)


def _middle(rows: Array) -> Array:
    """The median of each short row, several times faster than NumPy's."""
    ordered, count = np.sort(rows), rows.shape[1]
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2


def _spread(rows: Array) -> Array:
    return _middle(np.abs(rows - _middle(rows)[:, None]))


def wraps(angle: Array) -> tuple[Array, Array]:
    """The samples at which an angle has just jumped by a turn, and what undoes each jump, in rad."""
    steps = np.diff(angle) if np.ptp(angle) > 5.5 else np.zeros(0)
    at = np.flatnonzero(np.abs(np.abs(steps) - 2 * np.pi) < 0.78)
    return at + 1, -2 * np.pi * np.sign(steps[at])


def clipping(torque: Array) -> tuple[float, float]:
    """The levels at which a torque, (samples,), is held from below and above. Infinite where it is not."""
    values, counts = np.unique(torque, return_counts=True)
    if len(values) <= 20:
        return -np.inf, np.inf
    reached = np.diff(values)[[0, -1]] < 0.06 * np.ptp(values)  # a placeholder lies apart from the readings
    low, high = reached & [c[0] > max(0.005 * len(torque), 10, 4 * c[1:6].max()) for c in (counts, counts[::-1])]
    return float(values[0]) if low else -np.inf, float(values[-1]) if high else np.inf
