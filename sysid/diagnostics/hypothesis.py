"""A hypothesis: the mistakes that a log is supposed to have, and what undoes them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.diagnostics.excerpt import Excerpt
from sysid.robot.robot import Robot

# What each mistake counts for, next to one torque of the wrong sign. A rarer one counts for more, which settles ties.
_ALL_TORQUE_SIGNS = 1.1
_POSITION_SIGN = 1.2
_MISPLACED_JOINT = 0.6  # a swap misplaces two
_MISPLACED_COLUMN = 0.7  # its position without its torque, or the other way round
_ZERO = 1.5
_TILT = 1.6
_ABSOLUTE = 1.5
_DEGREES = 1.0
_SHIFT = 1.3
_FREE_GRAVITY = 1.3
_FREE_GAINS = 1.6


class Hypothesis(NamedTuple):
    """The tuples have an entry for each joint."""

    positions: tuple[int, ...]  # the logged column that each joint takes
    torques: tuple[int, ...]
    position_signs: tuple[int, ...]
    torque_signs: tuple[int, ...]
    zeros: tuple[float, ...]  # rad, added to the angle
    degrees: bool = False
    shift: int = 0  # samples by which the torque is late
    free_gravity: bool = False  # gravity's torque need not agree with the inertias
    free_gains: bool = False  # each joint's torque has a unit of its own
    absolute: bool = False  # each angle of a planar arm is measured from the base, and not from the link before
    gravity: tuple[float, ...] | None = None  # m/s², in the frame of a base that is not mounted as described

    @property
    def penalty(self) -> float:
        """How many mistakes it supposes."""
        signs = list(zip(self.position_signs, self.torque_signs, strict=True))
        flipped = signs.count((1, -1))
        total = min(flipped, _ALL_TORQUE_SIGNS + len(signs) - flipped)
        total += _POSITION_SIGN * self.position_signs.count(-1)
        for joint, (position, torque) in enumerate(zip(self.positions, self.torques, strict=True)):
            if position != torque:
                total += _MISPLACED_COLUMN
            elif position != joint:
                total += _MISPLACED_JOINT
        total += _ZERO * sum(zero != 0 for zero in self.zeros)
        others = (
            (self.absolute, _ABSOLUTE),
            (self.gravity is not None, _TILT),
            (self.degrees, _DEGREES),
            (self.shift, _SHIFT),
            (self.free_gravity, _FREE_GRAVITY),
            (self.free_gains, _FREE_GAINS),
        )
        return total + sum(penalty for supposed, penalty in others if supposed)

    @property
    def freedoms(self) -> int:
        """How many of its mistakes add unknowns to the fit, and so help a little with any fault."""
        return self.free_gains + self.free_gravity

    def differing_joints(self, other: Hypothesis) -> list[int]:
        return [joint for joint in range(len(self.zeros)) if self._at(joint) != other._at(joint)]

    def tilted(self, robot: Robot) -> Robot:
        """The description with the gravity that is supposed."""
        return robot if self.gravity is None else replace(robot, gravity=np.array(self.gravity))

    def corrected(self, robot: Robot, excerpt: Excerpt) -> Excerpt:
        """With the mistakes undone, but for the torques' signs and gains, which need no new regressor."""
        factors = np.array(self.position_signs, float)
        if self.degrees:
            factors[[joint.kind == "revolute" for joint in robot.joints]] *= np.pi / 180
        states = excerpt.states[:, :, self.positions] * factors
        if self.absolute:
            states = np.diff(states, prepend=0)
        states[0] += self.zeros

        tau, mask, noise = (x[..., self.torques] for x in (excerpt.tau, excerpt.mask, excerpt.noise))
        if self.shift:
            later_t, tau, later_mask = (np.roll(x, -self.shift, axis=0) for x in (excerpt.t, tau, mask))
            unbroken = np.abs((later_t - excerpt.t) * excerpt.rate - self.shift) < 0.5
            mask = np.minimum(mask, later_mask) * unbroken[:, None]
        return replace(excerpt, states=states, tau=tau, mask=mask, noise=noise)

    def _at(self, joint: int) -> tuple[float, ...]:
        fields = (self.positions, self.torques, self.position_signs, self.torque_signs, self.zeros)
        return tuple(field[joint] for field in fields)


def null_hypothesis(joints: int) -> Hypothesis:
    """That the log is right as it is."""
    columns, signs = tuple(range(joints)), (1,) * joints
    return Hypothesis(columns, columns, signs, signs, (0.0,) * joints)
