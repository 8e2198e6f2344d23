"""Check commands against the limits, and with them the motion that servos are expected to make of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.estimation.posterior import has_servos
from sysid.excitation.limits import OPTIONS, ROUNDING, Envelope
from sysid.excitation.safety import Breach, Inspector
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot

USUAL_FREQUENCY = 25.0  # rad/s, critically damped: an SO-101 trails its command about as much
_FINE_RATE = 250.0  # Hz, at least, at which the motion is checked
_SETTLING = 0.4  # s after the last command


@dataclass(frozen=True, eq=False)
class ServoInspector:
    """The commands keep the limits of position, speed, acceleration and jerk.

    Each servo is taken to answer as q̈ = ω²·(command − q) − b·q̇. That motion keeps the limits of speed and torque, the
    clearances, and half the margin of position.
    """

    envelope: Envelope
    inspector: Inspector  # of the path that the commands follow
    rate: float  # Hz, of the commands
    stiffness: Array  # (joints,): ω², in 1/s²
    damping: Array  # (joints,): b, in 1/s

    def values(self, command: Array) -> Array:
        """Each of `QUANTITIES`, (5, samples, joints): the command's differences, and each tick's top torque."""
        rows = [command]
        for order in (1, 2, 3):
            rows.append(np.diff(np.pad(command, [(order, 0), (0, 0)], mode="edge"), order, axis=0) * self.rate**order)
        torque = self.inspector.torque.at(*self._response(command)[1])
        ticks = torque[: len(command) * self._parts].reshape(len(command), self._parts, -1)
        return np.array([*rows, np.take_along_axis(ticks, np.abs(ticks).argmax(axis=1)[:, None], axis=1)[:, 0]])

    def strain(self, command: Array) -> Array:
        """(joints,): the largest share used of what any limit but that of position allows."""
        shares = np.abs(self.values(_held(command, 3))[1:]).max(axis=1) / self.envelope.allowed[1:]
        speed = np.abs(self._response(command)[1][1]).max(axis=0) / self.envelope.allowed[1]
        return np.maximum(shares.max(axis=0), speed)

    def breach(self, command: Array) -> Breach | None:
        envelope, values = self.envelope, self.values(_held(command, 3))
        excess = np.abs(envelope.usage(values)) - (1 - envelope.margin)
        if excess.max() > ROUNDING:
            quantity, sample, joint = map(int, np.unravel_index(excess.argmax(), excess.shape))
            words = envelope.excess(quantity, joint, values[quantity, sample, joint])
            return Breach(f"at {sample / self.rate:.2f} s, {words}", OPTIONS[quantity], np.array([sample]))
        return self._of_motion.breach(*self._response(command))

    @cached_property
    def _of_motion(self) -> Inspector:
        reach, margin = self.envelope.reach.copy(), self.envelope.margin
        reach[0] *= (1 - margin / 2) / (1 - margin)
        reach[2:4] = np.inf
        return replace(self.inspector, envelope=replace(self.envelope, reach=reach))

    @property
    def _parts(self) -> int:
        return math.ceil(_FINE_RATE / self.rate)

    def _response(self, command: Array) -> tuple[Array, Array]:
        """The times, and q, q̇ and q̈, (3, samples, joints), from rest at the first command."""
        from scipy.signal import cont2discrete, lfilter

        period = 1 / (self.rate * self._parts)
        steps = np.repeat(_held(command, math.ceil(_SETTLING * self.rate)), self._parts, axis=0) - command[0]
        states = np.empty((3, *steps.shape))
        for joint, (stiffness, damping) in enumerate(zip(self.stiffness, self.damping, strict=True)):
            for order, numerator in enumerate(([stiffness], [stiffness, 0])):
                above, below, _ = cont2discrete((numerator, [1, damping, stiffness]), period)
                states[order, :, joint] = lfilter(above[0], below, steps[:, joint])
        states[2] = self.stiffness * (steps - states[0]) - self.damping * states[1]
        states[0] += command[0]
        return period * np.arange(len(steps)), states


def responses_of(robot: Robot, prior: Fit | None, pose: Array) -> tuple[Array, Array, bool]:
    """Each servo's ω² and b at this pose, and whether an earlier fit tells them.

    A description's gains are not used, since they are often tuned for a simulator: the SO-101's are 50 times too high.
    """
    if not (prior and has_servos(prior.posterior)):
        return np.full(robot.size, USUAL_FREQUENCY**2), np.full(robot.size, 2 * USUAL_FREQUENCY), False
    arm = prior.arm
    drives = [joint.drive for joint in arm.joints]
    poses, rest = np.tile(pose, (arm.size, 1)), np.zeros((arm.size, arm.size))
    inertia = np.diag(inverse_dynamics(arm, poses, rest, np.eye(arm.size)) - inverse_dynamics(arm, poses, rest, rest))
    gains, dampings = np.array([(drive.kp, drive.kd + drive.viscous) for drive in drives]).T
    return gains / inertia, dampings / inertia, True


def _held(command: Array, ticks: int) -> Array:
    return np.pad(command, [(0, ticks), (0, 0)], mode="edge")
