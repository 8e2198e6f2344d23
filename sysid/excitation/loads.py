"""The effort on joints that have no coordinate of their own: those held still, and those that mimic another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sysid.arrays import Array
from sysid.robot.inertial import Inertial
from sysid.robot.kinematics import poses
from sysid.robot.locking import unlocked
from sysid.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class WholeArm:
    """An arm with its held joints. Their position is `spread` @ q + `held`, for the positions q of those that move."""

    robot: Robot
    spread: Array  # (all joints, moving joints)
    held: Array  # (all joints,)

    @staticmethod
    def around(robot: Robot) -> "WholeArm":
        whole = unlocked(robot)
        spread = np.array([[name == moving for moving in robot.joint_names] for name in whole.joint_names], float)
        return WholeArm(whole, spread, np.array([robot.locked.get(name, 0.0) for name in whole.joint_names]))

    def carrying(self, link: str, load: Inertial) -> "WholeArm":
        """With a load, in the frame of one of its bodies' links."""
        bodies = (replace(b, inertial=b.inertial + load) if b.link == link else b for b in self.robot.bodies)
        return replace(self, robot=replace(self.robot, bodies=tuple(bodies)))

    def efforts(self, states: Array, bodies: Sequence[int]) -> Array:
        """At these bodies' joints, (samples, bodies) in N·m or N, from q, q̇ and q̈, (3, samples, moving joints)."""
        q, qd, qdd = states @ self.spread.T
        return joint_efforts(self.robot, q + self.held, qd, qdd)[:, list(bodies)]


def joint_efforts(robot: Robot, q: Array, qd: Array, qdd: Array) -> Array:
    """What each body's own joint must give along its axis, (samples, bodies), without friction.

    This is the recursive Newton–Euler algorithm in the base frame (Luh, Walker and Paul, 1980). It needs no
    derivation, and unlike `inverse_dynamics` it does not add a mimic joint's effort to its leader's.
    """
    rotations, origins = (np.swapaxes(values, 0, 1) for values in poses(robot, q))
    count, still = len(robot.bodies), np.zeros((len(q), 3))
    axes, spins, spin_rates, accelerations, forces, moments = np.zeros((6, count, len(q), 3))
    for index, body in enumerate(robot.bodies):
        spin, spin_rate, acceleration = still, still, still - robot.gravity
        if body.parent >= 0:
            spin, spin_rate = spins[body.parent], spin_rates[body.parent]
            acceleration = accelerations[body.parent] + _carried(spin, spin_rate, origins[index] - origins[body.parent])
        rotation = rotations[index]
        axes[index] = rotation @ body.axis
        speed = axes[index] * (body.multiplier * qd[:, [body.coordinate]])
        rate = axes[index] * (body.multiplier * qdd[:, [body.coordinate]])
        if body.kind == "revolute":
            spin, spin_rate = spin + speed, spin_rate + rate + np.cross(spin, speed)
        else:
            acceleration = acceleration + rate + 2 * np.cross(spin, speed)
        spins[index], spin_rates[index], accelerations[index] = spin, spin_rate, acceleration

        centre = rotation @ body.inertial.centre
        inertia = rotation @ body.inertial.inertia @ rotation.transpose(0, 2, 1)
        momentum, change = (np.einsum("sab,sb->sa", inertia, vector) for vector in (spin, spin_rate))
        forces[index] = body.inertial.mass * (acceleration + _carried(spin, spin_rate, centre))
        moments[index] = change + np.cross(spin, momentum) + np.cross(centre, forces[index])

    efforts = np.empty((len(q), count))
    for index, body in reversed(list(enumerate(robot.bodies))):
        efforts[:, index] = np.sum(axes[index] * (moments if body.kind == "revolute" else forces)[index], axis=1)
        if body.parent >= 0:
            forces[body.parent] += forces[index]
            moments[body.parent] += moments[index] + np.cross(origins[index] - origins[body.parent], forces[index])
    return efforts


def _carried(spin: Array, spin_rate: Array, arm: Array) -> Array:
    """The acceleration of a point of a rigid body, less that of another: ω̇ × r + ω × (ω × r)."""
    return np.cross(spin_rate, arm) + np.cross(spin, np.cross(spin, arm))
