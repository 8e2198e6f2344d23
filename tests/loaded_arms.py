"""Logs of arms with and without a load. The torque is Pinocchio's."""

from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin

import sysid

RATE = 250.0
NOISE = 0.02  # of the spread of each joint's torque


@dataclass(frozen=True)
class Arm:
    model: pin.Model
    level: np.ndarray  # (joints,): the spread of the bare arm's torque
    friction: np.ndarray  # (joints,): both viscous and Coulomb
    offset: float = 0.0  # as a share of `level`

    def loaded(self, mass, centre, inertia=None, *, joint=None, wear=1.3):
        """With more friction, and a sensor offset."""
        model = self.model.copy()
        load = pin.Inertia(mass, np.array(centre, float), np.zeros((3, 3)) if inertia is None else np.array(inertia))
        model.appendBodyToJoint(joint or model.nv, load, pin.SE3.Identity())
        return replace(self, model=model, friction=wear * self.friction, offset=0.03)

    def log(self, t, states, rng, direction=None):
        """`direction` is the share of its limit at which dry friction stands, where that is not sign(speed)."""
        q, qd, _ = states
        tau = rigid_torque(self.model, states) + self.friction * (
            qd + (np.sign(qd) if direction is None else direction)
        )
        noise = self.offset + NOISE * rng.normal(size=q.shape)
        return sysid.Log(t=t, q=q + rng.normal(0, 2e-5, q.shape), tau=tau + self.level * noise)

    def moving(self, seconds, seed):
        t, rng = np.arange(0, seconds, 1 / RATE), np.random.default_rng(seed)
        return self.log(t, waves(self.model.nv, t, rng), rng)

    def posing(self, count, seed, *, approach=False, borne=None, move=0.0, hold=1.0):
        """Friction at rest is anywhere between its limits or, with `approach`, still opposes the last move.

        With `borne`, an arm, it also bears some of the weight that this arm has beyond that one's.
        The moves take `move` seconds. If that is zero they are not logged, and leave gaps.
        """
        rng = np.random.default_rng(seed)
        poses, parts = rng.uniform(-1.5, 1.5, (count + 1, self.model.nv)), []
        t = np.arange(0, move + hold, 1 / RATE)
        s = np.minimum(t / move, 1)[:, None] if move else np.ones((len(t), 1))
        shapes = s**3 * (10 - 15 * s + 6 * s**2), 30 * (s - s**2) ** 2, 60 * (s - s**2) * (1 - 2 * s)
        for k, (start, step) in enumerate(zip(poses, np.diff(poses, axis=0), strict=False)):
            q, qd, qdd = (step * shape / (move or 1) ** order for order, shape in enumerate(shapes))
            held = np.sign(step) if approach else rng.uniform(-1, 1, len(step))
            if borne:
                still = [[start + step], [0 * step], [0 * step]]
                weight = rigid_torque(self.model, still) - rigid_torque(borne.model, still)
                held = 0.5 * held - 0.5 * np.tanh(weight[0] / self.friction)
            parts.append((t + k * ((move or 3) + hold), start + q, qd, qdd, np.where(s < 1, np.sign(step), held)))
        times, *states, direction = map(np.concatenate, zip(*parts, strict=True))
        return self.log(times, states, rng, direction)


def rigid_torque(model, states):
    data = model.createData()
    return np.array([pin.rnea(model, data, *state).copy() for state in zip(*states, strict=True)])


def waves(size, t, rng):
    """q, qd and qdd of five random harmonics of 0.1 Hz."""
    omega = 0.2 * np.pi * np.arange(1, 6)
    weights = 0.25 * (rng.normal(size=(5, size)) + 1j * rng.normal(size=(5, size)))
    return [((np.exp(1j * np.outer(t, omega)) * (1j * omega) ** order) @ weights).real for order in range(3)]


def arm_of(model):
    level = rigid_torque(model, waves(model.nv, np.arange(0, 10, 0.05), np.random.default_rng(0))).std(axis=0)
    return Arm(model, level, 0.05 * level + 0.02)


def built(urdf):
    """With masses up to 30% from the description's."""
    model, rng = pin.buildModelFromUrdf(str(urdf)), np.random.default_rng(0)
    for joint in range(1, model.njoints):
        body, scale = model.inertias[joint], rng.uniform(0.7, 1.3)
        model.inertias[joint] = pin.Inertia(scale * body.mass, body.lever, scale * body.inertia)
    return arm_of(model)


def planar(length=0.46, axis=(0.0, -1.0, 0.0), links=2):
    """`two-link` as it might be built. It is described with a first link of 0.4 m."""
    model = pin.Model()
    for parent, (mass, centre, inertia) in enumerate([(1.8, 0.2, 0.03), (0.8, 0.14, 0.01)][:links]):
        place = pin.SE3(np.eye(3), np.array([parent * length, 0.0, 0.0]))
        joint = model.addJoint(parent, pin.JointModelRevoluteUnaligned(*axis), place, f"joint{parent + 1}")
        body = pin.Inertia(mass, np.array([centre, 0.0, 0.0]), inertia * np.eye(3))
        model.appendBodyToJoint(joint, body, pin.SE3.Identity())
    return arm_of(model)
