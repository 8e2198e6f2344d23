"""How far from its goal friction can hold a joint, and the gains that bring it nearer.

A law of stiffness K is at rest wherever |K·e| is below the friction f at every joint. The error e is then at most

    dead band = |K⁻¹|·f

with the magnitudes taken entry by entry. Computed torque has K = ω²·M(q), so its light joints are soft.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.control.gains import POSES, loop_gains, mass_matrices
from sysid.control.loop import LEAST_GAIN_MARGIN, Loop
from sysid.drives.columns import motor_state
from sysid.dynamics.model import model_of
from sysid.dynamics.states import travel, typical_states
from sysid.estimation.friction_range import friction_limit
from sysid.robot.robot import Robot

_MOST_ROUNDS = 200  # of raising gains, or of lowering them again: a few dozen settle a seven-joint arm
_AIM = 0.995  # of the dead band that was asked for, so that the rounds pass it and end
_LOWERING = 0.85  # of a joint's added stiffness, in one round
_MARGIN = 0.98 * LEAST_GAIN_MARGIN  # a law that has just the least margin must pass before anything is added


class JointGains(NamedTuple):
    """A PD law on each joint alone. Each is (joints,)."""

    kp: Array  # N·m/rad or N/m
    kd: Array


class Holding(NamedTuple):
    """A law at rest, in the worst pose for each joint. Arrays are (joints,)."""

    stiffness: Array  # N·m/rad or N/m: 1 / (K⁻¹)ᵢᵢ, which a push on that joint alone meets
    deadband: Array  # rad or m
    frequency: float  # Hz: the highest natural frequency of any mode


class RestingArm(NamedTuple):
    """An arm in poses all over its travel."""

    masses: Array  # (poses, joints, joints)
    friction: Array  # (poses, joints): the most that it holds, under the arm's weight

    def holding(self, stiffness: Array) -> Holding:
        """Under a law with these stiffness matrices, (poses, joints, joints) or one for all."""
        compliance = np.linalg.inv(np.broadcast_to(stiffness, self.masses.shape))
        errors = np.abs(compliance) @ self.friction[..., None]
        frequency = np.sqrt(loop_gains(self.masses, stiffness).max()) / (2 * np.pi)
        return Holding(1 / _diagonals(compliance).max(axis=0), errors[..., 0].max(axis=0), float(frequency))


def resting_arm(arm: Robot) -> RestingArm:
    """The zero pose is among them: axes often line up there, so that little inertia is between two joints."""
    q = np.vstack([typical_states(arm, POSES)[0], np.clip(0, *travel(arm))])
    model, rest = model_of(arm), np.zeros(q.shape)
    values = model.values(arm)
    weight = model.dynamics.regressor(q, rest, rest) @ values[: model.rigid]
    at_motors = friction_limit(model, values, motor_state(arm.coupling, q, rest, rest, weight))
    return RestingArm(mass_matrices(arm, q), at_motors @ np.abs(arm.coupling))


def added_gains(arm: RestingArm, loop: Loop, assumed: Array, deadband: float) -> JointGains:
    """What to add to a law with the gains ω²·M̂ and 2ω·M̂ for this `deadband`, as far as the loop keeps its margin.

    `assumed` is M̂, (poses, joints, joints) or one for all. A joint whose dead band is small enough gets nothing.
    """
    own_inertia = _least_inertia(np.broadcast_to(assumed, arm.masses.shape))
    fastest = Loop.fastest(loop.rate)
    most = _least_inertia(arm.masses) * max(fastest.stiffness - loop.stiffness, 0)

    kp = np.zeros(len(most))
    for _ in range(_MOST_ROUNDS):
        holding = arm.holding(loop.stiffness * assumed + np.diag(kp))
        short = (holding.deadband > deadband) & (kp < most)
        if not short.any():
            break
        # Half a step, since a stiffer neighbour takes a share off a joint's dead band too.
        lacking = holding.stiffness * (holding.deadband / (_AIM * deadband) - 1)
        kp = np.minimum(kp + short * lacking / 2, most)

    for _ in range(_MOST_ROUNDS):
        gains = _critically_damped(kp, own_inertia, loop)
        if not kp.any():
            return gains
        stiffness, damping = loop.stiffness * assumed + np.diag(kp), loop.damping * assumed + np.diag(gains.kd)
        growth, modes = loop.fastest_growth(arm.masses / _MARGIN, stiffness, damping)
        if growth.max() < 1:
            return gains
        culprit = np.argmax(gains.kd * modes[growth.argmax()] ** 2)
        kp[culprit] *= _LOWERING
    return JointGains(*np.zeros((2, len(kp))))


def _critically_damped(kp: Array, inertia: Array, loop: Loop) -> JointGains:
    """With the damping that keeps each joint critically damped where it is lightest."""
    frequency = np.sqrt(loop.stiffness + kp / inertia)
    return JointGains(kp.copy(), 2 * inertia * (frequency - np.sqrt(loop.stiffness)))


def _least_inertia(masses: Array) -> Array:
    """That each joint feels in any pose while the others are free."""
    return 1 / _diagonals(np.linalg.inv(masses)).max(axis=0)


def _diagonals(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
