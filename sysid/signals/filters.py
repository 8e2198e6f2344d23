"""Linear filters without delay. Time is the last axis."""

from functools import lru_cache

import numpy as np

from sysid.arrays import Array

STENCIL = 4  # samples to each side that a derivative needs
_FIRST = np.array([3, -32, 168, -672, 0, 672, -168, 32, -3]) / 840
_SECOND = np.array([-9, 128, -1008, 8064, -14350, 8064, -1008, 128, -9]) / 5040
_DEGREE = 12
_LONGEST_DIRECT = 600  # taps; a longer kernel is quicker by Fourier transform


@lru_cache(maxsize=32)
def low_pass(factor: int, reach: int) -> Array:
    """A Kaiser-windowed sinc that cuts at half the rate left by keeping 1 sample in `factor`.

    It spans `reach` kept samples to each side, and a longer one is flatter: to 1e-4 for a reach of 5.
    """
    offsets = np.arange(-reach * factor, reach * factor + 1)
    kernel = np.sinc(offsets / factor) * np.kaiser(len(offsets), 2.0 * reach - 1)
    return kernel / kernel.sum()


def decimate(x: Array, factor: int, reach: int) -> Array:
    """Low-pass and keep 1 sample in `factor`, as a matrix product. Output k is centred on input (k + reach)·factor.

    The input's length is a multiple of `factor`, and the output is 2·`reach` − 1 samples shorter than its share.
    """
    phases = low_pass(factor, reach)[:-1].reshape(2 * reach, factor)  # the last tap is zero
    parts = phases @ x.reshape(*x.shape[:-1], -1, factor).swapaxes(-1, -2)
    count = parts.shape[-1] - 2 * reach + 1
    total = parts[..., 0, :count].copy()
    for k in range(1, 2 * reach):
        total += parts[..., k, k : k + count]
    return total


def correlate(x: Array, kernel: Array) -> Array:
    """Where the kernel fits whole."""
    if len(kernel) <= _LONGEST_DIRECT:
        return np.apply_along_axis(np.correlate, -1, x, kernel)
    size = 1 << (x.shape[-1] - 1).bit_length()
    spectrum = np.fft.rfft(kernel, size).conj()
    count = x.shape[-1] - len(kernel) + 1
    return np.apply_along_axis(lambda row: np.fft.irfft(np.fft.rfft(row, size) * spectrum, size)[:count], -1, x)


def padded(x: Array, before: int, after: int) -> Array:
    """With the end values repeated."""
    return np.concatenate([np.repeat(x[..., :1], before, -1), x, np.repeat(x[..., -1:], after, -1)], axis=-1)


def derivatives(x: Array, rate: float) -> Array:
    """x and its first two derivatives by 8th-order central differences, less `STENCIL` samples at each end."""
    states = np.empty((3, *x.shape[:-1], x.shape[-1] - 2 * STENCIL))
    states[0] = x[..., STENCIL:-STENCIL]
    states[1] = correlate(x, _FIRST * rate)
    states[2] = correlate(x, _SECOND * rate**2)
    return states


def slope(x: Array, rate: float) -> Array:
    """The first derivative, of the same length. The ends are mirrored through their last point."""
    widths = [(0, 0)] * (x.ndim - 1) + [(STENCIL, STENCIL)]
    return correlate(np.pad(x, widths, mode="reflect", reflect_type="odd"), _FIRST) * rate


def advanced(x: Array, samples: float) -> Array:
    """x at `samples` later, by 8-point Lagrange interpolation. The end values are held."""
    whole = int(np.floor(samples))
    nodes, part = np.arange(-3, 5), samples - whole
    kernel = np.array([np.prod((part - nodes[nodes != k]) / (k - nodes[nodes != k])) for k in nodes])
    margin = abs(whole) + 4
    start = margin + whole - 3
    return correlate(padded(x, margin, margin)[..., start : start + x.shape[-1] + 7], kernel)


def smoothed(x: Array, cutoff: float) -> Array:
    """A local polynomial fit, which stays true up to the ends. It is flat to about `cutoff` cycles a sample."""
    half = min(int(0.14 * _DEGREE / cutoff), (x.shape[-1] - 1) // 2)
    if half < _DEGREE:
        return x
    (basis, kernel), size = _local_fit(half), 2 * half + 1
    start, end = x[..., :size] @ basis @ basis[:half].T, x[..., -size:] @ basis @ basis[-half:].T
    return np.concatenate([start, correlate(x, kernel), end], axis=-1)


@lru_cache(maxsize=32)
def _local_fit(half: int) -> tuple[Array, Array]:
    """Orthonormal polynomials over one window, and the kernel of a tapered fit's middle, which leaks less."""
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, 2 * half + 1), _DEGREE)
    root = np.sqrt(np.hanning(2 * half + 3)[1:-1])
    plain, tapered = np.linalg.qr(basis)[0], np.linalg.qr(basis * root[:, None])[0]
    return plain, tapered @ tapered[half] * root


def averaged(x: Array, reach: int) -> Array:
    """A Hann window's mean over `reach` samples to each side. The ends hold the last whole mean."""
    reach = min(reach, (x.shape[-1] - 1) // 2)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    return padded(correlate(x, kernel / kernel.sum()), reach, reach)


def widened(mask: Array, reach: int) -> Array:
    """True wherever `mask` is within `reach` samples."""
    return correlate(padded(mask.astype(float), reach, reach), np.ones(2 * reach + 1)) > 0.5
