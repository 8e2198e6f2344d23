"""Find the poses that an arm holds still in a log.

The samples are averaged over short ticks. A run of ticks that stay near their first, with no gap in time, is a pose if
it lasts long enough, or if gaps set it apart. A table with one row for each pose has a gap before every row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.condition import least_travel
from sysid.signals.timeline import FEWEST, timeline_of

_HELD = 0.3  # s: the shortest pose, unless there is a gap on each side of it
_TICK = 0.05  # s: positions are compared as means over this long
_GAP = 0.25  # s
_GAP_STEPS = 5  # a gap is also at least this many usual steps
_DRIFT = 0.2  # of `least_travel`: how far a joint may move within a pose
_NOISE_REACH = 6  # standard deviations, which encoder noise does not pass by chance
_NOISE_SAMPLES = 10_000  # enough for a median
_THIRD_DIFFERENCE = 3  # the median size of white noise's third difference, in standard deviations: 0.674·√20
_SETTLING = 5  # a fifth of a pose is left out at each end: the arm settles at first, and then sets off
_TRIMMED = 10  # a tenth of a pose's torques is left out at each extreme, so that spikes have no say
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


class _PoseSamples(NamedTuple):
    """Those of a log that are sound."""

    t: Array  # (samples,), s
    q: Array  # (samples, joints)
    tau: Array
    step: float  # s: the usual one. It is zero for a table with one row for each pose.


class _Ticks(NamedTuple):
    edges: Array  # (ticks + 1,): each one's first sample, and then the number of samples
    q: Array  # (ticks, joints): their mean positions
    after_gap: Array  # (ticks + 1,) of bool. The log's start and its end count as gaps.


def poses_of(robot: Robot, log: Log) -> Poses:
    samples = _samples_of(robot, log)
    ticks = _ticks_of(samples)
    noise = _encoder_noise(samples)
    tolerance = _tolerance(robot, noise, samples.step)
    approach = _approach(ticks.q @ robot.coupling.T, tolerance)

    first_ticks, middles = [], []
    is_moving = np.ones(len(ticks.q), bool)
    for first, end in _runs(ticks, tolerance):
        start, stop = ticks.edges[first], ticks.edges[end]
        is_long = (stop - start) * samples.step >= _HELD
        between_gaps = ticks.after_gap[first] and ticks.after_gap[end]
        is_steady = not samples.step or _is_steady(samples.q[start:stop], tolerance + _NOISE_REACH * noise)
        if is_long or (between_gaps and is_steady):
            settling = (stop - start) // _SETTLING
            middles.append(slice(start + settling, stop - settling))
            first_ticks.append(first)
            is_moving[first:end] = False

    shape = (len(middles), samples.q.shape[1])
    counts = np.array([middle.stop - middle.start for middle in middles])
    return Poses(
        q=np.reshape([np.median(samples.q[middle], axis=0) for middle in middles], shape),
        tau=np.reshape([_trimmed_mean(samples.tau[middle]) for middle in middles], shape),
        approach=approach[first_ticks],
        seconds=counts * samples.step,
        samples=counts,
        moving=_seconds_moving(ticks, is_moving, samples.step),
    )


def _samples_of(robot: Robot, log: Log) -> _PoseSamples:
    """A table of poses, or a few short bursts, is taken as it is. Any other log has its clock mended."""
    is_sound = np.isfinite(log.t)
    for signal in (log.q, log.torque):
        is_sound &= (np.abs(signal) < _ABSURD).all(axis=1)
    t, q, tau = log.t[is_sound], log.q[is_sound], log.torque[is_sound]
    steps = np.diff(t)
    if len(steps) and np.median(steps) > _GAP:
        if len(q) < FEWEST or _usual_leap(robot, q) > _LEAP:
            return _PoseSamples(t, q, tau, 0.0)
    elif 0 < len(steps) < FEWEST and steps.min() > 0 and steps.max() > _GAP:
        return _PoseSamples(t, q, tau, float(np.median(steps)))
    timeline = timeline_of(log, robot.joint_names)
    q, tau = (timeline.take(signal, slice(None)).T for signal in (log.q, log.torque))
    return _PoseSamples(timeline.t, q, tau, float(np.median(np.diff(timeline.t))))


def _usual_leap(robot: Robot, q: Array) -> float:
    """How far the joint that moves most does so from one row to the next, as a share of its range."""
    ranges = np.maximum(np.ptp(q, axis=0), least_travel(robot))
    leaps = np.abs(np.diff(q, axis=0)) / ranges
    return float(np.median(leaps.max(axis=1)))


def _ticks_of(samples: _PoseSamples) -> _Ticks:
    """A gap in time begins a new one."""
    gap = max(_GAP, _GAP_STEPS * samples.step) if samples.step else -np.inf
    after_gap = np.diff(samples.t, prepend=-np.inf) > gap
    in_new_tick = np.diff(samples.t // _TICK, prepend=-1) > 0
    starts = np.flatnonzero(after_gap | in_new_tick)
    edges = np.append(starts, len(samples.t))
    means = np.add.reduceat(samples.q, starts) / np.diff(edges)[:, None]
    return _Ticks(edges, means, np.append(after_gap[starts], True))


def _encoder_noise(samples: _PoseSamples) -> Array:
    """Its standard deviation, (joints,), from third differences, in which a smooth motion cancels."""
    differences = np.diff(samples.q[:_NOISE_SAMPLES], 3, axis=0)
    if not (samples.step and len(differences)):
        return np.zeros(samples.q.shape[1])
    return np.median(np.abs(differences), axis=0) / _THIRD_DIFFERENCE


def _tolerance(robot: Robot, noise: Array, step: float) -> Array:
    """(joints,): how far apart two ticks of one pose may be."""
    noise_of_a_tick = noise * np.sqrt(step / _TICK)
    travel = least_travel(robot)
    return np.clip(_NOISE_REACH * noise_of_a_tick, _DRIFT * travel, travel)


def _runs(ticks: _Ticks, tolerance: Array) -> Iterator[tuple[int, int]]:
    """Ranges of ticks that have no gap, and stay near their first."""
    first = 0
    for tick in range(1, len(ticks.q) + 1):
        if ticks.after_gap[tick] or (np.abs(ticks.q[tick] - ticks.q[first]) > tolerance).any():
            yield first, tick
            first = tick


def _is_steady(q: Array, tolerance: Array) -> bool:
    """Two samples are too few to tell."""
    return len(q) > 2 and bool((np.ptp(q, axis=0) <= tolerance).all())


def _approach(motors: Array, tolerance: Array) -> Array:
    """The sign of each motor's latest clear move, (ticks, motors). Across a gap, it is from the pose before."""
    ways, anchor = np.zeros(motors.shape), motors[0]
    for tick in range(1, len(motors)):
        moved = np.abs(motors[tick] - anchor) > tolerance
        ways[tick] = np.where(moved, np.sign(motors[tick] - anchor), ways[tick - 1])
        anchor = np.where(moved, motors[tick], anchor)
    return ways


def _seconds_moving(ticks: _Ticks, is_moving: Array, step: float) -> float:
    """Of the stretches between poses and gaps that last at least as long as a pose must."""
    stretch_of_tick = np.cumsum(ticks.after_gap[:-1] | ~is_moving)
    moving_samples = np.diff(ticks.edges) * is_moving
    seconds = step * np.bincount(stretch_of_tick, moving_samples)
    return float(seconds[seconds >= _HELD].sum())


def _trimmed_mean(tau: Array) -> Array:
    """(joints,), of (samples, joints)."""
    trimmed = len(tau) // _TRIMMED
    return np.asarray(np.sort(tau, axis=0)[trimmed : len(tau) - trimmed].mean(axis=0))
