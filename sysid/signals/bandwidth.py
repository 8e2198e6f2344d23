"""How fast the motion is, from the spectrum of its positions."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

_SHARE = 0.95  # of the speed's power lies below the motion's frequency
_STRONG = 1e-3  # of a position's peak power: a line as high is motion, however quiet the band below it
_FAINT = 1e-7  # and a band as low ends the motion, whatever the sensor adds above it
_SWAMPED = (
    0.25  # of the acceleration's power, in noise: with four times as much, a closed loop's inertias came out as 0
)


class Bandwidth(NamedTuple):
    motion: float  # Hz; zero if nothing moves
    clear: Array  # (joints,), Hz: above it a joint's position is only noise
    floor: Array  # (joints,), rad²/Hz, one-sided: that noise
    ceiling: float = np.inf  # Hz: in a wider band that noise swamps the acceleration


def bandwidth_of(windows: Array, rate: float) -> Bandwidth:
    """From evenly sampled stretches of position, (joints, windows, samples)."""
    count = windows.shape[-1]
    taper, ramp = np.kaiser(count, 12.0), np.linspace(-1, 1, count)
    flat = windows - (windows @ taper / taper.sum())[..., None]
    flat -= (flat @ (taper * ramp) / (taper @ ramp**2))[..., None] * ramp
    power = 2 * np.mean(np.abs(np.fft.rfft(flat * taper)) ** 2, axis=1) / (rate * taper @ taper)
    frequency = np.fft.rfftfreq(count, 1 / rate)
    floor = np.median(power[:, len(frequency) // 2 :], axis=1) + 1e-22
    peak = power.max(axis=1, keepdims=True)
    strong = (power > _STRONG * peak) & (power > 100 * floor[:, None])
    last, moving = (_end(power < np.maximum(8 * floor[:, None], least), strong) for least in (0, _FAINT * peak))
    speed = np.where(np.arange(len(frequency)) < moving[:, None], power - floor[:, None], 0).clip(0) * frequency**2
    total = np.cumsum(speed.sum(axis=0))
    motion = np.interp(_SHARE * total[-1], total, frequency + frequency[1] / 2) if total[-1] > 0 else 0.0

    # Both have lost the factor (2π)⁴. The noise's power up to f is floor·f⁵/5.
    acceleration = np.sum(speed * frequency**2) * frequency[1]
    ceiling = (5 * _SWAMPED * acceleration / floor.sum()) ** (1 / 5)
    return Bandwidth(float(motion), last * frequency[1], floor, float(ceiling))


def _end(quiet: Array, strong: Array) -> Array:
    """For each joint, the first of 12 quiet frequencies in a row above its last strong one."""
    beyond = quiet & (np.cumsum(strong[:, ::-1], axis=1)[:, ::-1] == 0)
    lasting = np.lib.stride_tricks.sliding_window_view(np.pad(beyond, [(0, 0), (0, 12)], constant_values=True), 12, 1)
    return 1 + np.argmax(lasting[:, 1:].all(axis=2), axis=1)
