"""The ways in which a log may have been meant, and which lie one mistake apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from sysid.diagnostics.excerpt import Excerpt
from sysid.robot.robot import Robot

_SHIFTS = (1, 2, 3, 4, 6, 8, 10, 12, 15, 18)  # in half rows
_Entry = TypeVar("_Entry")


class Reading(NamedTuple):
    """What to do to a log before it is fitted. The tuples have an entry for each joint."""

    positions: tuple[int, ...]  # the logged column that each joint takes
    torques: tuple[int, ...]
    position_signs: tuple[int, ...]
    torque_signs: tuple[int, ...]
    zeros: tuple[float, ...]  # rad, added to the angle
    degrees: bool = False
    shift: int = 0  # samples by which the torque is late
    weightless: bool = False  # gravity's torque need not agree with the inertias
    scaled: bool = False  # each joint's torque has a unit of its own
    absolute: bool = False  # each angle of a planar arm is measured from the base, and not from the link before

    @property
    def price(self) -> float:
        """How many mistakes it supposes. A rarer one counts for more, which settles ties."""
        joints = range(len(self.positions))
        pairs = list(zip(self.position_signs, self.torque_signs, strict=True))
        flipped = pairs.count((1, -1))
        signs = min(flipped, 1.1 + len(pairs) - flipped) + 1.2 * (pairs.count((-1, 1)) + pairs.count((-1, -1)))
        moved = [(self.positions[j], self.torques[j]) for j in joints if {self.positions[j], self.torques[j]} != {j}]
        swaps = sum(0.6 if position == torque else 0.7 for position, torque in moved)
        zeros = 1.5 * (sum(map(bool, self.zeros)) + self.absolute)
        return signs + swaps + zeros + self.degrees + 1.3 * bool(self.shift) + 1.3 * self.weightless + 1.6 * self.scaled

    def differences(self, other: "Reading") -> list[int]:
        """The joints that the two read differently."""
        ours, theirs = (zip(*reading[:5], strict=True) for reading in (self, other))
        return [joint for joint, (one, another) in enumerate(zip(ours, theirs, strict=True)) if one != another]

    def applied(self, robot: Robot, excerpt: Excerpt) -> Excerpt:
        """All but the torques' signs and scales, which a fit can change without a new regressor."""
        factors = [np.pi / 180 if self.degrees and joint.kind == "revolute" else 1 for joint in robot.joints]
        states = excerpt.states[:, :, self.positions] * np.multiply(factors, self.position_signs)
        if self.absolute:
            states = np.diff(states, prepend=0)
        states[0] += self.zeros
        tau, mask, noise = (x[..., self.torques] for x in (excerpt.tau, excerpt.mask, excerpt.noise))
        if self.shift:
            unbroken = np.abs((np.roll(excerpt.t, -self.shift) - excerpt.t) * excerpt.rate - self.shift) < 0.5
            tau, mask = (
                np.roll(tau, -self.shift, 0),
                np.minimum(mask, np.roll(mask, -self.shift, 0)) * unbroken[:, None],
            )
        return replace(excerpt, states=states, tau=tau, mask=mask, noise=noise)


def as_logged(size: int) -> Reading:
    return Reading(tuple(range(size)), tuple(range(size)), (1,) * size, (1,) * size, (0.0,) * size)


def quick_changes(reading: Reading, excerpt: Excerpt) -> Iterator[Reading]:
    """Those of which there are few, or that need no new regressor."""
    signs = reading.torque_signs
    yield from (reading._replace(torque_signs=_with(signs, j, -signs[j])) for j in range(len(signs)))
    yield reading._replace(torque_signs=tuple(-sign for sign in signs))
    yield reading._replace(weightless=not reading.weightless)
    yield reading._replace(scaled=not reading.scaled)
    if excerpt.travel > np.pi:
        yield reading._replace(degrees=not reading.degrees)


def slow_changes(reading: Reading, robot: Robot, suspects: Sequence[int]) -> Iterator[Reading]:
    """Those that need a new regressor. A swap involves one of `suspects`."""
    for j, joint in enumerate(robot.joints):
        mirrored = reading._replace(position_signs=_with(reading.position_signs, j, -reading.position_signs[j]))
        yield mirrored
        yield mirrored._replace(torque_signs=_with(reading.torque_signs, j, -reading.torque_signs[j]))
        if joint.kind == "revolute":
            yield from (reading._replace(zeros=_with(reading.zeros, j, k * np.pi / 2)) for k in (0, -1, 1, 2))
    if robot.lengths and robot.size > 1:
        yield reading._replace(absolute=not reading.absolute)
    for pair in combinations(range(robot.size), 2):
        if set(pair) & set(suspects):
            positions, torques = _swapped(reading.positions, *pair), _swapped(reading.torques, *pair)
            yield reading._replace(positions=positions, torques=torques)
            yield reading._replace(positions=positions)
            yield reading._replace(torques=torques)
    joints, alphabetical = np.arange(robot.size), np.argsort(np.argsort(robot.joint_names))
    for order in (joints[::-1], np.roll(joints, 1), np.roll(joints, -1), alphabetical):
        yield reading._replace(positions=tuple(order.tolist()), torques=tuple(order.tolist()))


def delays(reading: Reading, excerpt: Excerpt) -> Iterator[Reading]:
    for halves in (0, *_SHIFTS, *(-k for k in _SHIFTS)):
        yield reading._replace(shift=round(halves * excerpt.stride / 2))


def _with(values: tuple[_Entry, ...], place: int, value: _Entry) -> tuple[_Entry, ...]:
    return (*values[:place], value, *values[place + 1 :])


def _swapped(values: tuple[int, ...], one: int, other: int) -> tuple[int, ...]:
    return _with(_with(values, one, values[other]), other, values[one])
