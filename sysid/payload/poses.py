"""Find the poses that an arm holds still in a log."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.condition import least_travel
from sysid.signals.timeline import FEWEST, timeline_of

HELD = 0.3  # s: the shortest pose, unless there is a gap on each side of it
_TICK = 0.05  # s: positions are compared as means over this long
_GAP = 0.25  # s
_DRIFT = 0.2  # of `least_travel`: how far a joint may move within a pose
_GAP_STEPS = 5  # a gap is also at least this many usual steps
_NOISE_REACH = 6  # standard deviations, which encoder noise does not pass by chance
_NOISE_SAMPLES = 10_000  # enough for a median
_THIRD_DIFFERENCE = 3  # the median size of white noise's third difference, in standard deviations: 0.674·√20
_SETTLING = 5  # a fifth of a pose is left out at each end: the arm settles at first, and then sets off
_ABSURD = 1e7  # no position or torque is this large
_LEAP = 0.1  # of a joint's range: rows that are usually further apart are separate poses


@dataclass(frozen=True, eq=False)
class Poses:
    """Arrays are (poses, joints), unless stated."""

    q: Array
    tau: Array
    approach: Array  # the way in which each motor last moved: 1, −1, or 0 if it has not yet
    seconds: Array  # (poses,): over which the torque was averaged
    samples: Array  # (poses,): and over how many samples
    moving: float  # s of the log that are in no pose, but for brief stretches

    def __len__(self) -> int:
        return len(self.q)


def poses_of(robot: Robot, log: Log) -> Poses:
    t, q, tau, step = _samples(robot, log)
    breaks = np.diff(t, prepend=-np.inf) > (max(_GAP, _GAP_STEPS * step) if step else -np.inf)
    ticks = np.flatnonzero(breaks | (np.diff(t // _TICK, prepend=-1) > 0))
    edges = np.append(ticks, len(t))
    means = np.add.reduceat(q, ticks) / np.diff(edges)[:, None]
    noise = _encoder_noise(q) if step else np.zeros(robot.size)
    tolerance = np.clip(_NOISE_REACH * noise * np.sqrt(step / _TICK), _DRIFT * least_travel(robot), least_travel(robot))
    fresh, approach = np.append(breaks[ticks], True), _approach(means @ robot.coupling.T, tolerance)
    found, moving = [], np.ones(len(ticks), bool)
    for first, last in _runs(means, fresh, tolerance):
        start, stop = edges[first], edges[last]
        alone = (
            fresh[first] and fresh[last] and (not step or _is_steady(q[start:stop], tolerance + _NOISE_REACH * noise))
        )
        if alone or (stop - start) * step >= HELD:
            moving[first:last], skip = False, (stop - start) // _SETTLING
            own = slice(start + skip, stop - skip)
            count = own.stop - own.start
            found.append((np.median(q[own], axis=0), _mean(tau[own]), approach[first], count * step, count))
    parts = map(np.array, zip(*found, strict=True)) if found else (q[:0], q[:0], q[:0], t[:0], t[:0])
    angles, torques, ways, seconds, samples = parts
    stretches = step * np.bincount(np.cumsum(fresh[:-1] | ~moving), np.diff(edges) * moving)
    return Poses(angles, torques, ways, seconds, samples, float(stretches[stretches >= HELD].sum()))


def _encoder_noise(q: Array) -> Array:
    """Its standard deviation, (joints,), from third differences, in which a smooth motion cancels."""
    differences = np.diff(q[:_NOISE_SAMPLES], 3, axis=0)
    if not len(differences):
        return np.zeros(q.shape[1])
    return np.median(np.abs(differences), axis=0) / _THIRD_DIFFERENCE


def _is_steady(q: Array, tolerance: Array) -> bool:
    return len(q) > 2 and bool((np.ptp(q, axis=0) <= tolerance).all())


def _samples(robot: Robot, log: Log) -> tuple[Array, Array, Array, float]:
    """Time, position and torque, and the usual step. That is zero for a table with one row for each pose."""
    sound = np.isfinite(log.t) & (np.abs(log.q) < _ABSURD).all(axis=1) & (np.abs(log.torque) < _ABSURD).all(axis=1)
    steps = np.diff(log.t[sound])
    if len(steps) and np.median(steps) > _GAP:
        q = log.q[sound]
        leaps = np.median(np.max(np.abs(np.diff(q, axis=0)) / np.maximum(np.ptp(q, axis=0), least_travel(robot)), 1))
        if leaps > _LEAP or len(q) < FEWEST:
            return log.t[sound], q, log.torque[sound], 0.0
    elif 0 < len(steps) < FEWEST and steps.min() > 0 and steps.max() > _GAP:
        return log.t[sound], log.q[sound], log.torque[sound], float(np.median(steps))
    line = timeline_of(log, robot.joint_names)
    return (
        line.t,
        line.take(log.q, slice(None)).T,
        line.take(log.torque, slice(None)).T,
        float(np.median(np.diff(line.t))),
    )


def _runs(q: Array, fresh: Array, tolerance: Array) -> Iterator[tuple[int, int]]:
    """Ranges of ticks that have no gap, and stay near their first."""
    first = 0
    for tick in range(1, len(q) + 1):
        if fresh[tick] or (np.abs(q[tick] - q[first]) > tolerance).any():
            yield first, tick
            first = tick


def _approach(motors: Array, tolerance: Array) -> Array:
    """The sign of each motor's latest clear move, (ticks, motors). Across a gap, it is from the pose before."""
    ways, anchor = np.zeros(motors.shape), motors[0]
    for tick in range(1, len(motors)):
        moved = np.abs(motors[tick] - anchor) > tolerance
        ways[tick] = np.where(moved, np.sign(motors[tick] - anchor), ways[tick - 1])
        anchor = np.where(moved, motors[tick], anchor)
    return ways


def _mean(tau: Array) -> Array:
    """Without the highest and the lowest tenth, so that spikes have no say."""
    return np.asarray(np.sort(tau, axis=0)[len(tau) // 10 : len(tau) - len(tau) // 10].mean(axis=0))
