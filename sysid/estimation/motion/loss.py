"""The cost of errors of position: robust, and counted as only so many independent samples as they hold.

For an error r at a joint it is  weight · knee² · (√(1 + (r/knee)²) − 1),  which grows as |r| beyond the knee.
The weight makes the cost's curvature equal the variance of its slope, as that of a true log likelihood does (Huber,
"Robust Statistics", 1981), with the slope's autocorrelation counted in that variance.

An error of the model repeats whenever the motion does, so that no length of log averages it out. The part of the
error that is not white noise therefore counts as only a few independent ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.segments import ShootingSegment

_KNEE = 1.0  # mean absolute errors. It is 90% efficient for Gaussian noise.
_PATTERNS = 30.0  # that many, for each joint. scripts/servo_study.py shows how often the intervals then hold.
_MOST_SAMPLES = 2**15  # from which the autocorrelation is taken
_LONGEST_LAG = 0.1  # of those


class RobustLoss(NamedTuple):
    """Each is (joints,)."""

    knee: Array
    weight: Array
    curvature: Array  # the cost's mean curvature over the mean weight of iteratively reweighted least squares
    systematic: Array  # the standard deviation of the part of the error that is not white noise
    dispersion: float  # the mean of that by which the weights were divided for the model's discrepancy

    def costs(self, errors: Array, usable: Array) -> Array:
        """Of each arm, from `errors` (samples, joints, arms)."""
        each = np.sqrt(1 + (errors / self.knee[:, None]) ** 2) - 1
        return (usable * (self.weight * self.knee**2)).ravel() @ each.reshape(-1, errors.shape[2])

    def weights(self, errors: Array, usable: Array) -> Array:
        """(samples, joints): the cost's slope is these times the errors."""
        return usable * self.weight / np.sqrt(1 + (errors / self.knee) ** 2)


def loss_of(segments: Sequence[ShootingSegment], errors: Sequence[Array], noise: Array) -> RobustLoss:
    """From each segment's errors, (samples, joints). None counts as smaller than the sensor's `noise`."""
    every = 1 + sum(map(len, errors)) // _MOST_SAMPLES
    total = sum(segment.usable.sum(axis=0) for segment in segments)
    usable = np.concatenate([segment.usable for segment in segments[::every]])
    error = np.concatenate(errors[::every]) * usable
    count = np.maximum(usable.sum(axis=0), 1)

    def mean(values: Array) -> Array:
        return np.sum(values * usable, axis=0) / count

    size = np.maximum(mean(np.abs(error)), noise / 2)
    knee = _KNEE * size
    reweighting = 1 / np.sqrt(1 + (error / knee) ** 2)
    slope = reweighting * error
    variance = np.maximum(mean(slope**2), size**2 / 8)
    correlation = _autocorrelation(slope)
    before_first_zero = np.cumprod(correlation[1:] > 0, axis=0)
    correlation_time = 1 + 2 * np.sum(correlation[1:] * before_first_zero, axis=0)  # samples
    curvature = np.maximum(mean(reweighting**3), 1e-3)
    systematic_share = correlation[1].clip(0)
    dispersion = np.maximum(systematic_share * total / correlation_time / _PATTERNS, 1.0)
    return RobustLoss(
        knee=knee,
        weight=curvature / (variance * correlation_time * dispersion),
        curvature=curvature / np.maximum(mean(reweighting), 1e-3),
        systematic=size * np.sqrt(np.pi / 2 * systematic_share),
        dispersion=float(dispersion.mean()),
    )


def _autocorrelation(signals: Array) -> Array:
    """(lags, joints)."""
    lags = max(2, int(_LONGEST_LAG * len(signals)))
    length = 1 << (len(signals) + lags).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(signals.T, length)) ** 2)[:, :lags].T
    return products / np.maximum(products[0], 1e-300)
