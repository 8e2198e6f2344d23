"""Find torque that is periodic in a motor's position, from the raw samples' errors.

Such a ripple lies mostly above the fitted band, and is nearly orthogonal to every other term. So it has a likelihood
of its own, from the errors summed in narrow bins of position, which add up over logs. The periodogram proposes
frequencies. A true ripple keeps its size and phase all along the travel, so its uncertainty is taken from how stretches
of the travel differ, and an error at one spot or at one speed is no ripple.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sysid.arrays import Array
from sysid.regression.factors import r_factor

# Frequencies are in radians of phase for each large move.
_STEP = 0.1  # between those that are tried: over ±1.5 rad the phase errs by 4° at most
_LOWEST = 8.0  # a slower ripple is too like gravity
_HIGHEST = 1000.0  # the third harmonic of a harmonic drive with a ratio of 160
_FEWEST_CYCLES = 3.0  # over the travel
_BINS = 2**16  # positions are folded onto so many, which makes every frequency a whole number of cycles
_PROPOSALS = 7  # bands of frequency, an octave each, that propose their highest peak
_STRETCHES = 20  # of the travel, with as many samples each
_CHANCE_PEAK = 12.0  # the log likelihood ratio that the highest peak of noise reaches in one log in a hundred
_FEWEST_BINS = 4 * _STRETCHES


@dataclass(frozen=True, eq=False)
class BinnedErrors:
    """One motor's. Arrays are (bins that were visited,), in rising order."""

    width: float  # of a bin, in rad or m
    bins: Array  # their numbers, from a position of zero
    counts: Array
    sums: Array  # of the errors, in N·m or N

    @property
    def positions(self) -> Array:
        return self.width * self.bins

    @property
    def is_enough(self) -> bool:
        """To tell anything from."""
        return len(self.bins) >= _FEWEST_BINS

    def likeliest_frequency(self) -> float | None:
        """In radians of phase for each rad or m. None if the motor has not moved enough."""
        return max(self._peaks(), key=lambda frequency: _chi2(self.likelihood(self._wave(frequency))), default=None)

    def periodic_variance(self) -> float:
        """The mean square of all the ripples in the errors, each counted as far as it is likelier than not."""
        total = 0.0
        for frequency in self._peaks():
            wave = self._wave(frequency)
            table = self.likelihood(wave)
            torque = wave @ np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=None)[0]
            belief = max(0.0, np.tanh((_chi2(table) / 2 - _CHANCE_PEAK) / 2))  # twice its probability, less 1
            total += belief * float(np.cov(torque, aweights=self.counts))
        return total

    def likelihood(self, basis: Array) -> Array:
        """Rows [Φ, y] with unit noise, from a term's basis at `positions`, (bins, coefficients).

        The noise is the sandwich estimate over the stretches. It is then raised until the rows' χ² is as improbable
        under a Gaussian as their F statistic is, which allows for the error of that estimate.
        """
        weights = np.sqrt(self.counts)[:, None]
        table = np.column_stack([basis, self.sums / self.counts])
        table = weights * (table - self.counts @ table / self.counts.sum())
        phi, y = table[:, :-1], table[:, -1]
        factor = r_factor(table)[:-1]
        residual = y - phi @ np.linalg.lstsq(factor[:, :-1], factor[:, -1], rcond=None)[0]
        stretch = (np.cumsum(self.counts) - self.counts) * _STRETCHES // self.counts.sum()
        scores = np.add.reduceat(phi * residual[:, None], np.flatnonzero(np.diff(stretch, prepend=-1)))
        variance = np.sum(scores**2) / np.sum(phi**2) * len(scores) / (len(scores) - 1) + 1e-300
        dof = basis.shape[1] * (len(scores) - 1)
        ratio = np.sum(factor[:, -1] ** 2) / variance / dof + 1e-12
        return factor / np.sqrt(variance * ratio / np.log1p(ratio))

    def _peaks(self) -> list[float]:
        """The frequency of the periodogram's highest peak in each band."""
        if not self.is_enough:
            return []
        centred = self.sums - self.counts * self.sums.sum() / self.counts.sum()
        power = np.abs(np.fft.rfft(np.bincount(self.bins % _BINS, centred, _BINS)))
        edges = np.geomspace(_LOWEST / _STEP, _HIGHEST / _STEP, _PROPOSALS + 1).astype(int)
        edges = np.maximum(edges, int(_FEWEST_CYCLES * _BINS / np.ptp(self.bins)))
        peaks = [low + np.argmax(power[low:high]) for low, high in pairwise(edges) if low < high]
        return [round(2 * np.pi * int(cycles) / (_BINS * self.width), 6) for cycles in peaks]

    def _wave(self, frequency: float) -> Array:
        phase = frequency * self.positions
        return np.column_stack([np.sin(phase), np.cos(phase)])


def _chi2(table: Array) -> float:
    return float(np.sum(table[:, -1] ** 2))


def binned_errors(position: Array, error: Array, large_move: float) -> BinnedErrors:
    """From one motor's samples, each (samples,)."""
    width = 2 * np.pi * large_move / (_STEP * _BINS)
    return _summed(width, np.round(position / width).astype(int), np.ones(len(error)), error)


def together(logs: Sequence[BinnedErrors]) -> BinnedErrors:
    """One motor's, from several logs."""
    bins, counts, sums = (np.concatenate([getattr(log, name) for log in logs]) for name in ("bins", "counts", "sums"))
    return _summed(logs[0].width, bins, counts, sums)


def _summed(width: float, bins: Array, counts: Array, sums: Array) -> BinnedErrors:
    visited, which = np.unique(bins, return_inverse=True)
    return BinnedErrors(width, visited, np.bincount(which, counts), np.bincount(which, sums))
