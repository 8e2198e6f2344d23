"""Rows that repeat an old reading while the arm moves on: a sensor slower than the logger, or one that froze."""

import numpy as np

from sysid.arrays import Array
from sysid.signals.timeline import Timeline

_CLEAR = 8  # encoder steps: a smaller change after a repeat may be slow motion or noise
_FINEST = 2e-5  # rad or m


def stale_rows(timeline: Timeline, q: Array, resolution: Array) -> Array:
    """(samples,) of bool. `q` is the log's, and `resolution`, (joints,), is that of its encoders."""
    repeats = timeline.repeats(q)
    if not (repeats[1:] & repeats[:-1]).any():
        return np.zeros(len(repeats), bool)
    first, after = np.flatnonzero(np.diff(repeats, append=False)).reshape(-1, 2).T + np.array([[0], [1]])
    lengths, stale = after - first, np.zeros(len(first), bool)
    tried = np.flatnonzero((lengths > 2) & (first > 0) & (after < len(repeats)))
    for some in np.array_split(tried, 1 + len(tried) // 2**14):
        stale[some] = _moved_on(timeline, q, first[some], after[some], np.maximum(resolution, _FINEST))
    if lengths[stale].sum() > 0.2 * lengths[lengths < 100].sum() and stale.sum() > 50:
        stale |= lengths <= 1.5 * np.median(lengths[stale])  # a slow sensor holds its value at low speeds too
    edges = np.zeros(len(repeats) + 1, np.int8)
    edges[first[stale] + 1], edges[after[stale]] = 1, -1
    return np.cumsum(edges[:-1], dtype=np.int8) > 0


def _moved_on(timeline: Timeline, q: Array, first: Array, after: Array, resolution: Array) -> Array:
    """Whether a joint came into each run of equal rows moving, and left it with a leap that makes up for the wait."""
    before, held, then, later = (
        timeline.take(q, at) / resolution[:, None]
        for at in (first - 1, first, after, np.minimum(after + 1, len(timeline.t) - 1))
    )
    arrival, leap = held - before, then - held
    onward = (np.abs(leap) > _CLEAR) & (np.abs(leap) > 2 * np.abs(later - then))
    reversed_meanwhile = (after - first > 8) & (np.abs(arrival) < 0.2 * np.abs(leap))
    moving = (np.abs(arrival) > 2.5) & ((arrival * leap > 0) | reversed_meanwhile)
    return np.sum(onward & moving, axis=0) > 0
