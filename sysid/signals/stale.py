"""Rows that repeat an old reading while the arm moves on: a logger faster than the robot, or a sensor that froze."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.signals.timeline import Timeline

_CLEAR = 8  # encoder steps: a smaller change after a repeat may be slow motion or noise
_FINEST = 2e-5  # rad or m
_FEWEST_RUNS = 5  # that can show a pattern
_ALIKE = 0.25  # the share by which a moving joint's step may differ from one tick to the next
_MOSTLY = 0.75  # of the runs must be so. Where noise makes a reading repeat by chance, under half are.
_FEWEST_TICKS = 64  # to which a clock is fitted
_LATENESS = 1.25  # logger's steps: a reading waits up to one to be logged, and the fitted line errs a little


class Stale(NamedTuple):
    rows: Array  # (samples,) of bool
    is_regular: bool  # whether the robot gives its readings at a steady rate, below the logger's


class _Steps(NamedTuple):
    """The changes around runs of equal rows, (joints, runs), in encoder steps."""

    arrival: Array  # into the run
    leap: Array  # out of it
    next: Array  # a row later


def stale_rows(timeline: Timeline, q: Array, resolution: Array) -> Stale:
    """`q` is the log's, and `resolution`, (joints,), is that of its encoders."""
    repeats = timeline.repeats(q)
    if not repeats.any():
        return Stale(repeats, False)
    first, after = np.flatnonzero(np.diff(repeats, append=False)).reshape(-1, 2).T + np.array([[0], [1]])
    lengths = after - first
    frozen, moving, ticking = np.zeros((3, len(first)), bool)
    inner = np.flatnonzero((first > 0) & (after < len(repeats)))
    for some in np.array_split(inner, 1 + len(inner) // 2**14):
        steps = _steps(timeline, q, first[some], after[some], np.maximum(resolution, _FINEST))
        frozen[some] = (lengths[some] > 2) & _made_up_for_wait(steps, lengths[some])
        moving[some], ticking[some] = _went_on_as_before(steps)
    is_ticking = ticking.sum() >= max(_FEWEST_RUNS, _MOSTLY * moving.sum())
    is_often_frozen = frozen.sum() > 50 and lengths[frozen].sum() > 0.2 * lengths[lengths < 100].sum()
    stale = frozen | ticking if is_ticking else frozen
    if is_regular := bool(is_ticking or is_often_frozen):
        stale |= lengths <= 1.5 * np.median(lengths[stale])  # a slow sensor holds its value at low speeds too
    edges = np.zeros(len(repeats) + 1, np.int8)
    edges[first[stale] + 1], edges[after[stale]] = 1, -1
    return Stale(np.cumsum(edges[:-1], dtype=np.int8) > 0, is_regular)


def _steps(timeline: Timeline, q: Array, first: Array, after: Array, resolution: Array) -> _Steps:
    places = (first - 1, first, after, np.minimum(after + 1, len(timeline.t) - 1))
    readings = [timeline.take(q, at) / resolution[:, None] for at in places]
    return _Steps(*np.diff(readings, axis=0))


def _made_up_for_wait(steps: _Steps, lengths: Array) -> Array:
    """Whether a joint came into each run moving, and left it with a leap that makes up for the wait."""
    arrival, leap = np.abs(steps.arrival), np.abs(steps.leap)
    onward = (leap > _CLEAR) & (leap > 2 * np.abs(steps.next))
    reversed_meanwhile = (lengths > 8) & (arrival < 0.2 * leap)
    moving = (arrival > 2.5) & ((steps.arrival * steps.leap > 0) | reversed_meanwhile)
    return np.any(onward & moving, axis=0)


def _went_on_as_before(steps: _Steps) -> tuple[Array, Array]:
    """Whether the fastest joint clearly moved on both sides of each run, and whether by the same step.

    No arm stops for a row or two and goes on at full speed. Twice or half the step is a reading that the logger missed.
    """
    fastest = np.argmax(np.abs(steps.arrival) + np.abs(steps.leap), axis=0), np.arange(steps.leap.shape[1])
    arrival, leap = steps.arrival[fastest], steps.leap[fastest]
    moving = np.minimum(np.abs(arrival), np.abs(leap)) > _CLEAR / 2
    alike = [np.abs(leap - ticks * arrival) < _ALIKE * np.abs(leap) for ticks in (0.5, 1, 2)]
    return moving, moving & np.any(alike, axis=0)


def on_robots_clock(fresh: Timeline, logged: Timeline) -> Timeline:
    """The fresh readings, evenly spaced as the robot took them.

    Each was logged up to one of the logger's steps late. That delay is a sawtooth at the beat of the two rates, which
    may be slow enough to pass for motion. A line through the stamps, t = t₀ + k·T, removes it. Where no line fits,
    as across a rest or a lost reading, each half is tried on its own.
    """
    tolerance = _LATENESS * np.quantile(np.diff(logged.t[: 2**16]), 0.95)
    fresh = fresh.only(np.arange(1, len(fresh.t)))  # the first row holds a reading of unknown age
    t = fresh.t.copy()
    stretches = [(0, len(t))]
    while stretches:
        start, stop = stretches.pop()
        if stop - start < _FEWEST_TICKS:
            continue
        stamps = fresh.t[start:stop]
        ticks = np.arange(len(stamps)) - (len(stamps) - 1) / 2
        line = stamps.mean() + ticks * (ticks @ stamps) / (ticks @ ticks)
        keeps_order = (start == 0 or line[0] > t[start - 1]) and (stop == len(t) or line[-1] < t[stop])
        if np.ptp(stamps - line) <= tolerance and keeps_order:
            t[start:stop] = line
        else:
            middle = (start + stop) // 2
            stretches += [(start, middle), (middle, stop)]
    return replace(fresh, t=t)
