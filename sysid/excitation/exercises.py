"""Small moves about one pose, each of which shows another side of a position servo.

Each gives one joint's distance from the pose, (samples,), which is never negative, and starts and ends at zero.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

# Sizes are shares of a large move.
_CREEP = (0.08, 0.16)  # more than a hobby servo sticks under load, which is up to 0.06
_NUDGE = (0.02, 0.06)  # from just past the sticking to what a servo still answers linearly
_LUNGE = (0.3, 0.5)  # long enough to reach the top speed
_SWING = 0.15  # of the slowest part of a sweep
_FREQUENCIES = (0.8, 6.0)  # Hz: either side of a hobby servo's bandwidth
_FEWEST_TICKS = 6  # in a period
_EDGE = 0.15  # of a sweep, over which it fades in and out


class Room(NamedTuple):
    """What one joint's command may use, in SI units."""

    large_move: float
    travel: float
    speed: float
    acceleration: float
    jerk: float


def creep(count: int, rate: float, room: Room, rng: np.random.Generator) -> Array:
    """Slowly out and back, where only dry friction and the dead band keep the joint from its goal."""
    size = min(rng.uniform(*_CREEP) * room.large_move, room.travel)
    return size * np.sin(np.linspace(0, np.pi, count)) ** 4


def jumps(count: int, rate: float, room: Room, rng: np.random.Generator) -> Array:
    """A step out and back, for the delay and the gain. Then a lunge at the top speed, for the servo's own limits."""
    ends = (count * np.array([0, 0.18, 0.36, 0.68, 1.0])).astype(int)
    distance = np.zeros(count)
    for sizes, (out, back, end) in ((_NUDGE, ends[:3]), (_LUNGE, ends[2:])):
        moving = (min(back - out, end - back) - 1) * 2 // 3
        size = min(rng.uniform(*sizes) * room.large_move, room.travel, room.speed * moving / rate)
        rise = size * _quickest(size, moving, rate, room)
        for first, sign in ((out + 1, 1), (back + 1, -1)):
            distance[first:] += sign * np.pad(rise, (0, count), mode="edge")[: count - first]
    return distance


def sweep(count: int, rate: float, room: Room, rng: np.random.Generator) -> Array:
    """A sine that quickens. Its phase parts the delay from the damping, and its size shows the inertia."""
    lowest, highest = _FREQUENCIES[0], min(_FREQUENCIES[1], rate / _FEWEST_TICKS)
    pace = 2 * np.pi * rng.uniform(0.85, 1.0) * np.geomspace(lowest, highest, count)
    largest = np.full(count, min(_SWING * room.large_move, room.travel / 2))
    size = np.min([largest, room.speed / pace, room.acceleration / pace**2, room.jerk / pace**3], axis=0)
    share = np.linspace(0, 1, count)
    fade = np.sin(np.pi / 2 * np.minimum(np.minimum(share, 1 - share) / _EDGE, 1)) ** 4
    return size * fade * (1 - np.cos(np.cumsum(pace) / rate))


# With the share of the time at a pose that each takes.
EXERCISES: dict[Callable[[int, float, Room, np.random.Generator], Array], float] = {
    creep: 0.3,
    jumps: 0.35,
    sweep: 0.35,
}


def smoothed_ramp(lengths: list[int]) -> Array:
    """From 0 to 1, by a step through moving averages of these lengths: one bounds the speed, the next the
    acceleration, and the third the jerk (Biagiotti and Melchiorri, "FIR filters for online trajectory planning with
    time- and frequency-domain specifications", 2012).
    """
    pulse = np.ones(1)
    for length in lengths:
        pulse = np.convolve(pulse, np.ones(max(length, 1)))
    rise = np.cumsum(pulse)
    return rise / rise[-1]


def _quickest(size: float, most: int, rate: float, room: Room) -> Array:
    """A rise within the limits, or else the gentlest that takes at most `most` samples."""
    first = max(size / room.speed, (size / room.acceleration) ** (1 / 2), (size / room.jerk) ** (1 / 3))
    second = max(size / first / room.acceleration, (size / first / room.jerk) ** (1 / 2))
    third = size / first / second / room.jerk if second else 0.0
    squeeze = min(1.0, most / rate / (first + second + third))
    return smoothed_ramp([math.ceil(seconds * squeeze * rate - 1e-9) for seconds in (first, second, third)])
