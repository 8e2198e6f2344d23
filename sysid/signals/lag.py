"""The lag of the logged torque behind the logged position.

A torque that is logged λ seconds late is τ(t − λ) ≈ τ(t) − λ·dτ/dt. So the lag is one more linear parameter, with the
column −dτ/dt. After each Gauss–Newton step the log is shifted, and the next step finds the lag that is left.
"""

from collections.abc import Callable

import numpy as np

from sysid.arrays import Array

LAG_PRIOR = 0.03  # s: the standard deviation of a logger's lag, before the log is seen
_LONGEST_STEP = 0.5  # periods of the cutoff: a linear step is true only for part of one
_LONGEST_LAG = 0.25  # s: beyond this, a shift would only hide the error of a model that is held fixed
_MOST_STEPS = 12
_SETTLED = 1e-5  # periods of the cutoff


def lag_column(torque: Array, differentiate: Callable[[Array], Array]) -> Array:
    """What one second of lag adds to the logged torque. `differentiate` gives d/dt, and knows the log's breaks."""
    return -differentiate(torque)


def stepped_lag(lag: float, step: float, cutoff: float) -> float:
    """The lag after a Gauss–Newton step, both in s, for signals in a band of `cutoff` Hz."""
    longest = _LONGEST_STEP / cutoff
    return lag + float(np.clip(step, -longest, longest))


def estimate_lag(residual_at: Callable[[float], Array], column: Array, rows: Array, cutoff: float) -> float:
    """The most probable lag, in s, of a log against a model that is held fixed.

    `residual_at(lag)` and the `lag_column` are (samples, joints), with zeros where a sample is not used. `rows` says
    how many independent values each joint's samples hold. A joint is weighted by its own residual.
    """
    lag = 0.0
    for _ in range(_MOST_STEPS):
        residual = residual_at(lag)
        weights = rows / np.maximum(np.sum(residual**2, axis=0), 1e-30)
        gradient = np.sum(weights * column * residual) - lag / LAG_PRIOR**2
        curvature = np.sum(weights * column**2) + 1 / LAG_PRIOR**2
        before, lag = lag, stepped_lag(lag, gradient / curvature, cutoff)
        lag = float(np.clip(lag, -_LONGEST_LAG, _LONGEST_LAG))
        if abs(lag - before) * cutoff < _SETTLED:
            break
    return lag
