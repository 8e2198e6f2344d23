"""One joint's noise in the fitted rows: its spectrum, and the transform that makes it white.

The rows are cut into blocks, and each block into cosines. Their coefficients are nearly independent, with variances
that follow a smooth spectrum. It is estimated by restricted maximum likelihood, so that what the fit absorbs is not
mistaken for quiet.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sysid.arrays import Array
from sysid.identification.rows import REACH
from sysid.signals.filters import low_pass

_BLOCK = 160  # rows
_SHAPES = 3
_COLOURS = (0.3, 1.5)  # prior spreads of the log spectrum's shape: nearly white, and strongly coloured
_RANGE = 20.0  # no band counts more than this times the bands that hold the motion


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The log of the noise variance is a cosine series in √(frequency), with frequency from 0 to 1."""

    series: Array
    least: float = 0.0  # variance
    dof: float = np.inf  # with which the level that matters to the fit is known
    inflation: float = 1.0  # of the fit's variance, since the weights of the bands are estimates too

    def variance(self, frequency: Array) -> Array:
        return (np.exp(_basis(frequency) @ self.series) + self.least) * _gain(frequency)

    def whitened(self, x: Array) -> Array:
        """Rows (rows, any) with this noise, as rows in the same order with white noise of unit variance."""
        if not len(x):
            return x
        return np.concatenate(
            [
                (cosines.T / np.sqrt(self.variance(_frequencies(len(cosines)))) @ cosines @ part).reshape(
                    -1, x.shape[1]
                )
                for cosines, part in _cut(x)
            ]
        )


def white(variance: float) -> Spectrum:
    return Spectrum(np.log(variance) * np.eye(_SHAPES + 1)[0])


def estimated(old: Spectrum, residual: Array, spread: Array, least: float) -> Spectrum:
    """From a fit made with `old`: its residual, (rows,), and a root of its fitted values' covariance, (rows, any)."""
    parts = [cosines @ part for cosines, part in _cut(np.column_stack([residual, spread]))]
    frequency = np.concatenate([_frequencies(part.shape[1]) for part in parts])
    count = np.concatenate([np.full(part.shape[1], len(part)) for part in parts])
    squares = np.concatenate([np.mean(part[:, :, 0] ** 2, axis=0) for part in parts])
    leverage = np.concatenate([np.sum(part[:, :, 1:] ** 2, axis=2).mean(axis=0) for part in parts])
    leverage = np.minimum(leverage / old.variance(frequency), 0.98)
    basis, free = _basis(frequency), count * (1 - leverage)
    seen = squares / (1 - leverage) / _gain(frequency) + 1e-3 * least
    _, series, root = max((_fitted(basis, seen, free, colour) for colour in _COLOURS), key=lambda found: found[0])
    weight = (count * leverage + 1e-9) / np.sum(count * leverage + 1e-9)
    centre = weight @ basis
    inflation = 1 + 2 * weight @ np.sum(((basis - centre) @ root) ** 2, axis=1)
    least = max(
        least, float(np.exp(centre @ series)) / _RANGE * (np.min(basis @ series) < centre @ series - np.log(_RANGE))
    )
    return Spectrum(series, least, 2 / float(np.sum((centre @ root) ** 2)), float(inflation))


def _fitted(basis: Array, seen: Array, free: Array, colour: float) -> tuple[float, Array, Array]:
    """A gamma regression by Fisher scoring: the log evidence, the series, and a root of its covariance."""
    precision = np.diag(np.arange(_SHAPES + 1) / colour)[1:]
    q, r = np.linalg.qr(np.vstack([basis * np.sqrt(free / 2)[:, None], precision]))
    series = np.log(free @ seen / free.sum()) * np.eye(_SHAPES + 1)[0]
    for _ in range(30):
        excess = np.minimum(seen * np.exp(-basis @ series) - 1, 30)
        step = np.linalg.solve(r, np.concatenate([excess * np.sqrt(free / 2), -precision @ series]) @ q)
        series = series + step / max(1, np.abs(step).max())
        if np.abs(step).max() < 2e-3:
            break
    misfit = free @ (basis @ series + seen * np.exp(-basis @ series)) + np.sum((precision @ series) ** 2)
    evidence = -misfit / 2 - np.log(np.abs(np.diag(r))).sum() - _SHAPES * np.log(colour)
    return float(evidence), series, np.linalg.solve(r, q.T)


def _basis(frequency: Array) -> Array:
    return np.cos(np.pi * np.outer(np.sqrt(frequency), np.arange(_SHAPES + 1)))


def _gain(frequency: Array) -> Array:
    """The share of white noise's power that the rows' filter lets through, with what folds back."""
    kernel = low_pass(6, REACH)
    folded = np.correlate(kernel, kernel, "full")[len(kernel) - 1 :: 6] * 6
    return 2 * np.cos(np.pi * np.outer(frequency, np.arange(len(folded)))) @ folded - folded[0]


def _frequencies(size: int) -> Array:
    return (np.arange(size) + 0.25) / size


def _cut(x: Array) -> list[tuple[Array, Array]]:
    """Blocks of two sizes at most, each as (blocks, size, any) with its transform."""
    count = -(-len(x) // _BLOCK)
    size, longer = divmod(len(x), count)
    parts = ((size + 1, x[: longer * (size + 1)]), (size, x[longer * (size + 1) :]))
    return [(_cosines(size), part.reshape(-1, size, x.shape[1])) for size, part in parts if len(part)]


@lru_cache(maxsize=32)
def _cosines(size: int) -> Array:
    """The orthonormal DCT-II."""
    matrix = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
