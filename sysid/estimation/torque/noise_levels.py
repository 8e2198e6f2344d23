"""How the noise differs from row to row."""

import numpy as np

from sysid.arrays import Array

_ONE_SIGMA = 0.683  # the share of a Gaussian within one standard deviation
_THRESHOLD = 4.0  # the log likelihood ratio that an uneven noise needs
_TAILS = 8  # degrees of freedom of the Student's t by which those are compared
_GROWTHS_WITH_LOAD = np.array([0, 0.5, 1, 2, 4])[:, None]  # at the mean load, over the noise at none
_GROWTHS_AT_REVERSALS = np.array([0, 2, 4, 8, 16])[:, None]
_ROWS_COMPARED = 2000


def robust_std(residual: Array) -> float:
    return float(np.quantile(np.abs(residual), _ONE_SIGMA))


def relative_noise(residual: Array, load: Array, reversal: Array) -> Array:
    """Each row's noise next to the usual one. It may grow with the `load`, and where friction reverses.

    All are (rows,), and `reversal` is about 1 at a reversal. The likelihood is Student's, so outliers do not count.
    """
    by_load = 1 + _GROWTHS_WITH_LOAD * np.abs(load) / (np.abs(load).mean() + 1e-12)
    at_reversals = np.hypot(1, _GROWTHS_AT_REVERSALS * reversal)
    some = slice(None, None, 1 + len(residual) // _ROWS_COMPARED)
    scale = np.ones(len(residual))
    for shapes in (at_reversals, by_load):
        scaled = np.abs(residual[some] / (scale * shapes)[:, some])
        costs = _student_costs(scaled) + np.log(shapes[:, some]).sum(axis=1)
        costs[1:] += _THRESHOLD
        scale *= shapes[np.argmin(costs)]
    return scale / np.median(scale)


def _student_costs(errors: Array) -> Array:
    """−log likelihood of each row of `errors` under Student's t, at the scale that suits that row."""
    scales = np.quantile(errors, _ONE_SIGMA, axis=1, keepdims=True) + 1e-30
    for _ in range(3):  # of the EM algorithm
        weighted_squares = (_TAILS + 1) / (1 + _TAILS * (scales / (errors + 1e-30)) ** 2)
        scales *= np.sqrt(np.mean(weighted_squares, axis=1, keepdims=True)) + 1e-30
    return np.sum(np.log(scales) + (_TAILS + 1) / 2 * np.log1p((errors / scales) ** 2 / _TAILS), axis=1)
