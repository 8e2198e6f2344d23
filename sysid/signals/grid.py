"""One unbroken piece of a log, put on an even grid and lowered to the working rate, a chunk at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.signals.channel import CHUNK, Channel
from sysid.signals.filters import decimate
from sysid.signals.resample import cubic, is_even, linear, middle
from sysid.signals.survey import Survey

REACH = 5  # of the filter that lowers the rate
_MARGIN = 64  # samples beyond a chunk that interpolation may use
_RAW_SAMPLES = 8000  # that are kept, or more where the working rate has more


class Grid(NamedTuple):
    step: float  # s, about that of the log
    factor: int  # its ticks for each sample at the working rate

    @property
    def reach(self) -> int:
        """The samples at the working rate that the filter costs at each end of a piece."""
        return REACH * (self.factor > 1)


def raw_ticks(survey: Survey, grid: Grid) -> Array:
    """The ticks after each sample at the working rate, from 0 on, at which the raw torque is kept."""
    return np.arange(0, grid.factor, 1 + len(survey.torque.timeline.t) // _RAW_SAMPLES)


def on_grid(survey: Survey, piece: slice, step: float) -> bool:
    """Whether a piece's samples can be taken as they are."""
    t, centre = survey.position.timeline.t[piece], middle(piece.stop - piece.start)
    if survey.position.timeline is not survey.torque.timeline or abs((t[-1] - t[0]) / (len(t) - 1) / step - 1) > 1e-4:
        return False
    return is_even(t, survey.position.take(slice(piece.start + centre.start, piece.start + centre.stop)))


def lowered(survey: Survey, piece: slice, grid: Grid, even: bool) -> list[Array]:
    """Position, torque, raw torque and where that is clipped, each (joints, samples), from `grid.reach` on.

    The raw torque has a last axis more, for the `raw_ticks`.
    """
    t, (step, factor), reach = survey.position.timeline.t, grid, grid.reach
    first, last = t[piece.start], t[piece.stop - 1]
    count = (piece.stop - piece.start if even else int((last - first) / step) + 1) // factor
    shape = survey.clipped.shape[0], count - max(2 * reach - 1, 0)
    within = raw_ticks(survey, grid)
    results = [np.zeros(shape), np.zeros(shape), np.zeros((*shape, len(within))), np.zeros(shape, bool)]
    for kept, ticks in _chunks(shape[1], factor, count - shape[1]):
        if even:
            q, tau, raw = _as_logged(survey, slice(piece.start + ticks.start, piece.start + ticks.stop))
        else:
            q, tau, raw = _interpolated(survey, first + step * np.arange(ticks.start, ticks.stop), first, last)
        blocks = raw.reshape(len(raw), -1, factor)[:, reach : reach + kept.stop - kept.start]
        for result, x in zip(results, (q, tau), strict=False):
            result[:, kept] = decimate(x, factor, reach) if reach else x
        results[2][:, kept] = blocks[:, :, within]
        for joint in np.flatnonzero(np.isfinite(survey.clipped).any(axis=1)):
            low, high = survey.clipped[joint]
            results[3][joint, kept] = ((blocks[joint] <= low) | (blocks[joint] >= high)).any(axis=1)
        progress.report("filtering", 0.999 * min(1, (first + ticks.stop * step) / t[-1]))
    return results


def _chunks(count: int, factor: int, overlap: int) -> Iterator[tuple[slice, slice]]:
    """Ranges of `count` outputs, each with the ticks that it needs."""
    size = max(CHUNK // factor, 10 * overlap)
    for start in range(0, count, size):
        stop = min(start + size, count)
        yield slice(start, stop), slice(start * factor, (stop + overlap) * factor)


def _as_logged(survey: Survey, where: slice) -> tuple[Array, Array, Array]:
    raw = survey.torque.timeline.take(survey.torque.values, where)
    return survey.position.take(where), survey.torque.repaired(raw.copy(), where), raw


def _interpolated(survey: Survey, times: Array, first: float, last: float) -> tuple[Array, Array, Array]:
    """Position, torque and the nearest raw torque at `times`, from the samples between `first` and `last`."""
    position, torque = survey.position, survey.torque
    where = _around(position, times, first, last)
    q = cubic(position.timeline.t[where], position.take(where), times)
    where = _around(torque, times, first, last)
    t, logged = torque.timeline.t[where], torque.timeline.take(torque.values, where)
    raw = np.take(logged, np.searchsorted((t[1:] + t[:-1]) / 2, times), axis=1)
    return q, linear(t, torque.repaired(logged, where), times), raw


def _around(channel: Channel, times: Array, first: float, last: float) -> slice:
    start, low, high, end = np.searchsorted(channel.timeline.t, [first, times[0], times[-1], last])
    return slice(max(start, low - _MARGIN), min(end, high + _MARGIN) + 1)
