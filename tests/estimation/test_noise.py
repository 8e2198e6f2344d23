"""The noise's spectrum, on noise whose spectrum is known in closed form."""

import numpy as np
import pytest
from scipy.signal import lfilter

from sysid.estimation.torque.noise_spectrum import estimated_spectrum, white_spectrum
from sysid.estimation.torque.rows import filtered

STRIDE = 8


def rows(count, memory, seed=0):
    """Noise x[k] = memory·x[k − 1] + a unit shock, through the rows' filter."""
    shocks = np.random.default_rng(seed).normal(size=count * STRIDE)
    return filtered(lfilter([1], [1, -memory], shocks), STRIDE)


def spectrum_of(x, least=1e-12):
    return estimated_spectrum(white_spectrum(1.0), x, np.full((len(x), 1), 1e-6), least)


@pytest.mark.parametrize("memory", [0, 0.6, 0.85])
def test_the_spectrum_is_found_and_whitens(memory):
    x, frequency = rows(6000, memory), np.array([0.05, 0.2, 0.4, 0.6])
    spectrum = spectrum_of(x)
    true = 1 / np.abs(1 - memory * np.exp(1j * np.pi * frequency / STRIDE)) ** 2 / STRIDE
    assert spectrum.variance(frequency) == pytest.approx(true, rel=0.2)
    white = spectrum.whitened(x[:, None])[:, 0]
    assert [np.mean(white * np.roll(white, lag)) for lag in range(4)] == pytest.approx([1, 0, 0, 0], abs=0.06)


def test_what_a_fit_absorbs_is_not_mistaken_for_quiet():
    slow = np.linalg.qr(np.cos(np.pi * np.outer(np.arange(120) + 0.5, np.arange(0, 40, 2)) / 120 + 0.3))[0]
    old, levels = white_spectrum(1 / STRIDE), []
    for seed in range(40):
        x = rows(120, 0, seed)
        spectrum = estimated_spectrum(old, x - slow @ (x @ slow), slow / np.sqrt(STRIDE), 1e-12)
        levels.append(STRIDE * spectrum.variance(np.array([0.15]))[0])
    assert np.mean(levels) == pytest.approx(1, abs=0.15)


def test_a_longer_log_knows_its_noise_better():
    short, long = spectrum_of(rows(60, 0)), spectrum_of(rows(3000, 0))
    assert 5 < short.dof <= 61 and 1000 < long.dof <= 3001
    assert 1 <= long.inflation < min(short.inflation, 1.02)


@pytest.mark.parametrize("count", [1, 12, 160, 161, 487])
def test_whitening_is_linear_and_keeps_the_rows_in_place(count):
    matrix = spectrum_of(rows(500, 0.85)).whitened(np.eye(count))
    assert np.allclose(matrix, matrix.T) and np.linalg.eigvalsh(matrix)[0] > 0
    assert np.array_equal(np.abs(matrix).argmax(axis=1), np.arange(count))


def test_silence_has_the_least_variance_and_no_less():
    assert spectrum_of(np.zeros(100), least=1e-8).variance(np.array([0.1, 0.5])) == pytest.approx(1e-8, rel=0.15)
