"""One joint's noise in the fitted rows: its spectrum, and the transform that makes it white.

The rows are cut into blocks, and each block into cosines. Their coefficients are nearly independent, with variances
that follow a smooth spectrum, as in Whittle's likelihood. It is estimated by restricted maximum likelihood, so that
what the fit absorbs is not mistaken for quiet.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sysid.arrays import Array
from sysid.estimation.torque.rows import REACH
from sysid.signals.filters import low_pass

_BLOCK = 160  # rows: several periods of the slowest motion that matters
_SHAPES = 3  # cosines in the log spectrum, beside its level
_COLOURS = (0.3, 1.5)  # prior spreads of those: nearly white, and strongly coloured
_RANGE = 20.0  # no band counts more than this times the bands that hold the motion
_MOST_LEVERAGE = 0.98  # of a coefficient, so that one which the fit absorbs whole still has a finite estimate
_SCORING_STEPS, _SCORING_TOLERANCE = 30, 2e-3
_MOST_EXCESS = 30  # of a squared coefficient over its variance, in one scoring step
_STRIDE = 6  # that stands for every log's, in the gain of the rows' filter


@dataclass(frozen=True, eq=False)
class NoiseSpectrum:
    """The log of the noise variance is a cosine series in √(frequency), with frequency from 0 to 1."""

    series: Array
    least: float = 0.0  # variance
    dof: float = np.inf  # with which the level that matters to the fit is known
    inflation: float = 1.0  # of the fit's variance, since the weights of the bands are estimates too

    def variance(self, frequency: Array) -> Array:
        return (np.exp(_basis(frequency) @ self.series) + self.least) * _filter_gain(frequency)

    def towards_white(self, variance: float, share: float) -> "NoiseSpectrum":
        """This spectrum at a `share` of 0, a flat one of that `variance` at 1, and a geometric mean between."""
        series = (1 - share) * self.series + share * _level(variance)
        return NoiseSpectrum(series, (1 - share) * self.least, self.dof, self.inflation ** (1 - share))

    def whitened(self, x: Array) -> Array:
        """Rows (rows, any) with this noise, as rows in the same order with white noise of unit variance."""
        if not len(x):
            return x
        parts = []
        for cosines, part in _blocks(x):
            stds = np.sqrt(self.variance(_frequencies(len(cosines))))
            whitener = cosines.T / stds @ cosines
            parts.append((whitener @ part).reshape(-1, x.shape[1]))
        return np.concatenate(parts)


def white_spectrum(variance: float) -> NoiseSpectrum:
    return NoiseSpectrum(_level(variance))


def estimated_spectrum(old: NoiseSpectrum, residual: Array, fitted_root: Array, least: float) -> NoiseSpectrum:
    """From a fit that was made with `old`.

    `residual` is (rows,), and `fitted_root`, (rows, any), is a square root of the fitted values' covariance. The
    variance is not taken below `least`.
    """
    parts = [cosines @ part for cosines, part in _blocks(np.column_stack([residual, fitted_root]))]
    frequency = np.concatenate([_frequencies(part.shape[1]) for part in parts])
    count = np.concatenate([np.full(part.shape[1], len(part)) for part in parts])
    squares = np.concatenate([np.mean(part[:, :, 0] ** 2, axis=0) for part in parts])
    absorbed = np.concatenate([np.sum(part[:, :, 1:] ** 2, axis=2).mean(axis=0) for part in parts])
    leverage = np.minimum(absorbed / old.variance(frequency), _MOST_LEVERAGE)

    basis = _basis(frequency)
    periodogram = squares / (1 - leverage) / _filter_gain(frequency) + 1e-3 * least
    fits = (_gamma_regression(basis, periodogram, count * (1 - leverage), colour) for colour in _COLOURS)
    _, series, root = max(fits, key=lambda found: found[0])

    # The bands matter as much as the fit draws on them.
    importance = count * leverage + 1e-9
    importance /= importance.sum()
    centre = importance @ basis
    dof = 2 / float(np.sum((centre @ root) ** 2))
    # Kackar and Harville's allowance for weights that are estimated (JASA 1984).
    inflation = 1 + 2 * importance @ np.sum(((basis - centre) @ root) ** 2, axis=1)
    quietest_allowed = centre @ series - np.log(_RANGE)
    if np.min(basis @ series) < quietest_allowed:
        least = max(least, float(np.exp(quietest_allowed)))
    return NoiseSpectrum(series, least, dof, float(inflation))


def _gamma_regression(basis: Array, periodogram: Array, dof: Array, colour: float) -> tuple[float, Array, Array]:
    """By Fisher scoring: the log evidence, the series, and a square root of its covariance."""
    precision_root = np.diag(np.arange(_SHAPES + 1) / colour)[1:]
    weights = np.sqrt(dof / 2)
    q, r = np.linalg.qr(np.vstack([basis * weights[:, None], precision_root]))
    series = _level(dof @ periodogram / dof.sum())
    for _ in range(_SCORING_STEPS):
        excess = np.minimum(periodogram * np.exp(-basis @ series) - 1, _MOST_EXCESS)
        step = np.linalg.solve(r, np.concatenate([excess * weights, -precision_root @ series]) @ q)
        longest = np.abs(step).max()
        series = series + step / max(1, longest)
        if longest < _SCORING_TOLERANCE:
            break
    log_variance = basis @ series
    deviance = dof @ (log_variance + periodogram * np.exp(-log_variance)) + np.sum((precision_root @ series) ** 2)
    evidence = -deviance / 2 - np.log(np.abs(np.diag(r))).sum() - _SHAPES * np.log(colour)
    return float(evidence), series, np.linalg.solve(r, q.T)


def _level(variance: float) -> Array:
    """The series of a flat spectrum."""
    return np.log(variance) * np.eye(_SHAPES + 1)[0]


def _basis(frequency: Array) -> Array:
    return np.cos(np.pi * np.outer(np.sqrt(frequency), np.arange(_SHAPES + 1)))


def _filter_gain(frequency: Array) -> Array:
    """The share of white noise's power that the rows' filter lets through, with what folds back."""
    kernel = low_pass(_STRIDE, REACH)
    autocovariance = np.correlate(kernel, kernel, "full")[len(kernel) - 1 :: _STRIDE] * _STRIDE
    cosines = np.cos(np.pi * np.outer(frequency, np.arange(len(autocovariance))))
    return 2 * cosines @ autocovariance - autocovariance[0]


def _frequencies(size: int) -> Array:
    return (np.arange(size) + 0.25) / size


def _blocks(x: Array) -> list[tuple[Array, Array]]:
    """Blocks of two sizes at most. Each size has its transform, and its blocks as (blocks, size, any)."""
    count = -(-len(x) // _BLOCK)
    size, longer = divmod(len(x), count)
    edge = longer * (size + 1)
    parts = ((size + 1, x[:edge]), (size, x[edge:]))
    return [(_cosines(size), part.reshape(-1, size, x.shape[1])) for size, part in parts if len(part)]


@lru_cache(maxsize=32)
def _cosines(size: int) -> Array:
    """The orthonormal DCT-II."""
    matrix = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
