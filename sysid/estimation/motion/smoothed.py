"""A sample of the recordings' states, smoothed and differentiated. It serves only to find a start and the sizes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.recording import Recording

DELAYS = np.array([0.0, 0.01, 0.02, 0.04, 0.06, 0.09, 0.13, 0.18, 0.25, 0.35])  # s: those that are tried

_ROWS = 3000
_WIDTHS = (1, 2, 4, 8)  # samples: the Gaussian filter's standard deviation is the least of these that is wide enough
_NOISE_SHARE = 0.1  # of the acceleration
_CURVATURE_GAIN = 0.46  # the RMS of a unit Gaussian's second derivative


class Smoothed(NamedTuple):
    """Arrays are (rows, joints), and all passed the same filter."""

    q: Array
    qd: Array
    qdd: Array
    inputs: Array  # (delays, rows, joints): as they were each of `DELAYS` earlier


def smoothed(recordings: Sequence[Recording]) -> Smoothed:
    every = 1 + sum(len(recording.t) for recording in recordings) // _ROWS
    parts = [_piece(recording, piece, every) for recording in recordings for piece in recording.pieces]
    q, qd, qdd, inputs = zip(*parts, strict=True)
    return Smoothed(np.concatenate(q), np.concatenate(qd), np.concatenate(qdd), np.concatenate(inputs, axis=1))


def _piece(recording: Recording, piece: slice, every: int) -> Smoothed:
    t = recording.t[piece]
    even, step = np.linspace(t[0], t[-1], len(t), retstep=True)
    q = np.array([np.interp(even, t, column) for column in recording.q[piece].T])
    for width in (width for width in _WIDTHS if 8 * width < len(t)):
        kernel = np.exp(-0.5 * (np.arange(-3 * width, 3 * width + 1) / width) ** 2)
        kernel /= kernel.sum()
        position = _filtered(q, kernel)
        acceleration = np.diff(position, 2, axis=0) / step**2
        noise = _CURVATURE_GAIN * np.linalg.norm(recording.noise) / (width**2.5 * step**2)
        if noise < _NOISE_SHARE * np.linalg.norm(acceleration.std(axis=0)):
            break
    speed = (position[2:] - position[:-2]) / (2 * step)
    inputs = [_filtered(recording.inputs.means(even - delay, step), kernel)[1:-1:every] for delay in DELAYS]
    return Smoothed(position[1:-1:every], speed[::every], acceleration[::every], np.array(inputs))


def _filtered(signals: Array, kernel: Array) -> Array:
    """(samples, joints) from (joints, samples), without the ends."""
    return np.column_stack([np.convolve(signal, kernel, "valid") for signal in signals])
