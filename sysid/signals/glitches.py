"""Faults of single signals: spikes, wrapped angles, and torques that are dead or clipped."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

_WINDOW = np.arange(-4, 5)


def roughness(stretches: Array) -> Array:
    """For each joint, a size that noise does not reach but a spike does. `stretches` is (joints, many, samples)."""
    bends = np.abs(np.diff(stretches, 2)).reshape(len(stretches), -1)
    return 3 * np.quantile(bends, 0.9, axis=1) + 1e-3 * np.ptp(stretches, axis=(1, 2)).clip(max=1.0)


def remove_spikes(x: Array, limits: Array) -> Array:
    """Replace, in place, samples that stand out from their neighbours. Steps stay. Gives where, as (2, spikes).

    `x` is (joints, samples). Only samples near a sharp bend are looked at, which makes this fast.
    """
    bends = x[:, 2:] + x[:, :-2]
    bends -= x[:, 1:-1]
    bends -= x[:, 1:-1]
    joints, at = np.divmod(np.flatnonzero(np.abs(bends, out=bends) > limits[:, None]), bends.shape[1])
    near = np.unique((joints * x.shape[1] + at)[:, None] + np.arange(3))
    joints, at = np.divmod(near, x.shape[1])
    start = at.clip(4, x.shape[1] - 5)
    window = x[joints[:, None], start[:, None] + _WINDOW]
    trend = np.median(np.diff(window), axis=1)[:, None] * (start[:, None] + _WINDOW - at[:, None])
    plain, level = np.median(window, axis=1), np.median(window - trend, axis=1)
    wild = np.minimum(np.abs(x[joints, at] - plain), np.abs(x[joints, at] - level)) > 0.5 * limits[joints]
    x[joints[wild], at[wild]] = level[wild]
    return np.array([joints[wild], at[wild]])


class Wraps(NamedTuple):
    """Where an angle jumps by a turn."""

    after: Array  # (wraps,): the first sample after each
    turns: Array  # (wraps + 1,): what to add, in rad, before the first and after each

    def undo(self, angle: Array, samples: Array) -> None:
        if len(self.after):
            angle += self.turns[np.searchsorted(self.after, samples, side="right")]


def wraps_of(angle: Array) -> Wraps:
    steps = np.diff(angle) if np.ptp(angle) > 5.5 else np.zeros(0)
    at = np.flatnonzero((steps > 5.5) | (steps < -5.5))
    at = at[np.abs(steps[at]) < 7]
    return Wraps(at + 1, np.concatenate([[0], np.cumsum(-2 * np.pi * np.sign(steps[at]))]))


def clipping(torque: Array) -> tuple[float, float]:
    """The levels at which a torque, (samples,), is held from below and above. Infinite where it is not."""
    levels = []
    for sign in (-1, 1):
        values, counts = np.unique(sign * torque, return_counts=True)
        held = len(values) > 20 and counts[-1] > max(0.005 * len(torque), 10, 4 * counts[-6:-1].max())
        levels.append(sign * (values[-1] if held else np.inf))
    return float(levels[0]), float(levels[1])
