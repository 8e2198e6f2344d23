"""Find where a signal leaves what chance allows it, by two thresholds."""

import numpy as np

from sysid.arrays import Array

FAR = 5.0  # standard deviations, which noise reaches once in two million tries
_FLANK = FAR / 2  # an excursion lasts while it is beyond this


def beyond(x: Array, low: Array, high: Array) -> Array:
    """How far x lies outside a range, with its sign."""
    return x - np.clip(x, low, high)


def excursions(z: Array) -> Array:
    """(samples, signals) of bool, from deviations in standard deviations: those that are `FAR`, with their flanks."""
    size = np.abs(z)
    found = np.zeros(size.shape, bool)
    for own, column in zip(found.T, size.T, strict=True):
        raised = column > _FLANK
        run = np.cumsum(~raised)
        own[:] = raised & np.isin(run, run[column > FAR])
    return found


def runs(mask: Array) -> list[slice]:
    """The stretches in which `mask`, (samples,), is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
