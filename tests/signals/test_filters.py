import numpy as np
import pytest
from scipy import signal

from sysid.signals import filters
from sysid.signals.bandwidth import bandwidth_of
from sysid.signals.resample import cubic, linear

NOISE = np.random.default_rng(0).normal(size=(2, 3000))


@pytest.mark.parametrize(("factor", "reach"), [(2, 5), (3, 2), (12, 3), (25, 5)])
def test_decimation_is_scipys_kaiser_filter(factor, reach):
    kernel = signal.firwin(2 * reach * factor + 1, 1 / factor, window=("kaiser", 2 * reach - 1))
    expected = signal.upfirdn(kernel, NOISE, down=factor)[:, 2 * reach :]
    found = filters.decimate(NOISE, factor, reach)
    assert found.shape == (2, 3000 // factor - 2 * reach + 1)
    np.testing.assert_allclose(found, expected[:, : found.shape[1]], atol=1e-12)


def test_the_low_pass_is_flat_and_stops_what_would_alias():
    low, high = (abs(signal.freqz(filters.low_pass(20, 5), worN=f, fs=20)[1]) for f in ([0.05, 0.1, 0.17], [0.85, 1.1]))
    assert np.abs(low - 1).max() < 1e-4
    assert high.max() < 1e-4


@pytest.mark.parametrize("taps", [9, 1001])
def test_correlation_by_either_method(taps):
    kernel = NOISE[0, :taps]
    np.testing.assert_allclose(filters.correlate(NOISE, kernel), signal.correlate(NOISE, [kernel], "valid"), atol=1e-9)


def test_derivatives_of_a_sine():
    t, w = np.arange(200) / 50, 13.0
    expected = np.array([np.sin(w * t), w * np.cos(w * t), -(w**2) * np.sin(w * t)])
    np.testing.assert_allclose(filters.derivatives(expected[0], 50), expected[:, 4:-4], atol=2e-6)
    np.testing.assert_allclose(filters.slope(expected[0], 50)[:-4], expected[1, :-4], atol=2e-6)


@pytest.mark.parametrize("shift", [0, 0.3, -0.3, 2, -7.6])
def test_a_shift_by_part_of_a_sample(shift):
    k = np.arange(100)
    moved = filters.advanced(np.sin(0.3 * k), shift)
    np.testing.assert_allclose(moved[12:-12], np.sin(0.3 * (k + shift))[12:-12], atol=1e-6)


@pytest.mark.parametrize("cutoff", [0.05, 0.004])
def test_smoothing_keeps_slow_motion_to_the_ends_and_removes_noise(cutoff):
    slow = np.sin(np.pi * cutoff * np.arange(3000) + 1)
    np.testing.assert_allclose(filters.smoothed(slow, cutoff), slow, atol=3e-4)
    assert filters.smoothed(NOISE, cutoff).std() < 2.3 * np.sqrt(cutoff)


def test_widening_is_dilation():
    mask = NOISE > 2
    expected = signal.convolve(mask.astype(int), np.ones((1, 7), int), "same") > 0
    np.testing.assert_array_equal(filters.widened(mask, 3), expected)


def test_interpolation():
    t = np.cumsum(np.random.default_rng(1).exponential(0.01, 300))
    grid, curve = np.linspace(t[0], t[-1], 500), np.polynomial.Polynomial([1, -2, 0.5, 0.3])
    np.testing.assert_allclose(cubic(t, curve(t)[None], grid)[0], curve(grid), atol=1e-8)
    np.testing.assert_allclose(linear(t, NOISE[:, :300], grid)[1], np.interp(grid, t, NOISE[1, :300]), atol=1e-10)


@pytest.mark.parametrize(("lines", "top"), [({0.5: 1}, 0.5), ({12: 0.1}, 12), ({0.3: 1, 6: 0.1}, 6)])
def test_bandwidth_and_noise_floor(lines, top):
    t = np.arange(4000) / 200
    motion = sum(size * np.sin(2 * np.pi * frequency * t) for frequency, size in lines.items())
    found = bandwidth_of(motion + 1e-4 * np.random.default_rng(0).normal(size=(1, 12, 4000)), 200)
    assert top <= found.motion < top + 0.15
    assert found.floor[0] == pytest.approx(2 * 1e-8 / 200, rel=0.1)
