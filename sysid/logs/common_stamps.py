"""Signals that were not sampled together, put on one signal's stamps."""

import numpy as np

from sysid.arrays import Array

_LONGEST_STEP = 3.5  # usual steps; nothing is made up across a longer gap


def interpolated(t: Array, stamps: Array, values: Array) -> Array:
    """`values`, (samples, columns) at `stamps`, linearly at the times `t`; NaN where they have no samples near."""
    result = np.full((len(t), values.shape[1]), np.nan, order="F")
    for index, column in enumerate(values.T):
        sound = np.isfinite(stamps) & np.isfinite(column)
        known, first = np.unique(stamps[sound], return_index=True)
        if len(known) > 1:
            steps = np.diff(known)
            around = steps[np.clip(np.searchsorted(known, t) - 1, 0, len(steps) - 1)]
            near = (around <= _LONGEST_STEP * np.median(steps)) | np.isin(t, known)
            result[near, index] = np.interp(t[near], known, column[sound][first], left=np.nan, right=np.nan)
    return result


def held(t: Array, stamps: Array, values: Array) -> Array:
    """The latest number of each column of `values`, (samples, columns) at `stamps`, at the times `t`. NaN before any.

    Where the stamps are the times, rows stay as they are, so that a clock that is set back does no harm.
    """
    if np.array_equal(t, stamps, equal_nan=True):
        t = stamps = np.arange(len(t), dtype=float)
    order = np.argsort(stamps, kind="stable")
    result = np.full((len(t), values.shape[1]), np.nan)
    for index, column in enumerate(values.T):
        sound = order[np.isfinite(stamps[order]) & np.isfinite(column[order])]
        count = np.searchsorted(stamps[sound], t, side="right")
        result[:, index] = np.r_[np.nan, column[sound]][count]
    return result


def is_staggered(*signals: Array) -> bool:
    """Whether few rows are whole although every column has samples, as when each topic has rows of its own."""
    step = max(1, len(signals[0]) // 5000)
    rows = np.arange(0, len(signals[0]) - step + 1, step)
    rows += np.random.default_rng(0).integers(step, size=len(rows)) if step > 1 else 0  # out of step with any pattern
    present = np.hstack([~np.isnan(signal[rows]) for signal in signals])
    return bool(present.all(axis=1).sum() < 0.5 * present.sum(axis=0).min())
