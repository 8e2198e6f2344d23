"""Arms as they might really be built: like their description, but never quite."""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import Drive
from sysid.drives.table import TERMS
from sysid.dynamics.torque import inverse_dynamics
from sysid.logs.motion import Motion
from sysid.robot.inertial import Inertial
from sysid.robot.planar import planar_values, with_planar_values
from sysid.robot.robot import Robot

_ALWAYS_DRAWN = 7  # so many coefficients take a random number even when zero, so that a seed keeps its arm
# A made-up servo is like an SO-101's: it sags by this share of a large move, swings at this rad/s, and is this late.
_SAG, _SERVO_FREQUENCY, _SERVO_DELAY = 0.05, 25.0, 0.02


def perturbed(robot: Robot, spread: float, rng: np.random.Generator) -> Robot:
    """A physically possible arm whose values are off by about the share `spread`. Links that lack a mass get one."""

    def scaled(value: float) -> float:
        return value * float(np.exp(spread * rng.standard_normal()))

    def varied(drive: Drive) -> Drive:
        names = [coefficient.name for term in TERMS.values() for coefficient in term.coefficients]
        drawn = [name for place, name in enumerate(names) if place < _ALWAYS_DRAWN or getattr(drive, name)]
        values = {name: scaled(getattr(drive, name)) for name in drawn}
        # A value that was not stated stays so, for `with_typical_drives` to fill in.
        return drive.changed(**{name: value for name, value in values.items() if name in drive.stated})

    robot = replace(robot.with_drives([varied(joint.drive) for joint in robot.joints]), notices=())
    if robot.lengths is not None:
        return with_planar_values(robot, {name: scaled(value) for name, value in planar_values(robot).items()})
    inertials = (_varied(*_solid(robot, index), spread, rng) for index in range(len(robot.bodies)))
    return replace(robot, bodies=tuple(replace(b, inertial=i) for b, i in zip(robot.bodies, inertials, strict=True)))


def _solid(robot: Robot, index: int) -> tuple[float, Array, Array]:
    """A body's mass, its centre, and a square root (3, 3) of the covariance of its mass in m, all made possible."""
    inertial = robot.bodies[index].inertial
    if inertial.mass <= 0:
        masses = [body.inertial.mass for body in robot.bodies if body.inertial.mass > 0]
        end = next((body.translation for body in robot.bodies if body.parent == index), np.full(3, 0.05))
        return min(masses, default=2.0) / 2, end / 2, max(0.2 * float(np.linalg.norm(end)), 0.02) * np.eye(3)
    variances, axes = np.linalg.eigh(
        inertial.pseudo[:3, :3] / inertial.mass - np.outer(inertial.centre, inertial.centre)
    )
    least = max(1e-3 * variances[-1], 1e-6 if inertial.possible else 1e-4)
    return inertial.mass, inertial.centre, axes * np.sqrt(np.maximum(variances, least))


def _varied(mass: float, centre: Array, root: Array, spread: float, rng: np.random.Generator) -> Inertial:
    """Stretch, shear and shift the body's mass, which keeps it possible."""
    mass *= float(np.exp(spread * rng.standard_normal()))
    centre = centre + spread * root @ rng.standard_normal(3)
    root = root @ (np.eye(3) + spread / 2 * rng.standard_normal((3, 3)))
    second = mass * root @ root.T
    return Inertial.about_centre(mass, centre, np.trace(second) * np.eye(3) - second)


def with_typical_drives(robot: Robot, motion: Motion, rng: np.random.Generator) -> Robot:
    """Friction and rotor inertia where the description has none, sized to what each joint moves.

    A term that the model file rules out stays out. So does a planar arm's first rotor, which no log can tell from J1.
    """
    inertia = _joint_inertias(robot, motion.q)
    kinds = np.array([joint.kind for joint in robot.joints])
    rotor = np.maximum(0.1 * inertia, [0.005 * inertia[kinds == kind].max() for kind in kinds])
    speed, acceleration = motion.qd.std(axis=0), motion.qdd.std(axis=0)
    friction = 0.2 * (inertia + rotor) * acceleration
    if robot.lengths is not None:
        rotor[0] = 0.0
    typical = {"viscous": friction / np.maximum(speed, 1e-6), "coulomb": friction, "rotor": rotor}
    joints = []
    for index, joint in enumerate(robot.joints):
        values = joint.drive.stated
        for term, sizes in typical.items():
            if term not in values:
                values[term] = float(sizes[index] * rng.uniform(0.7, 1.3))
        absent = [TERMS[name] for name, present in joint.terms.items() if not present]
        joints.append(replace(joint, drive=Drive(**values).without(absent)))
    return replace(robot, joints=tuple(joints))


def with_typical_servos(robot: Robot, motion: Motion, rng: np.random.Generator) -> Robot:
    """A gain, damping and delay where the description has none, sized to what each joint bears and moves."""
    inertia = _joint_inertias(robot, motion.q) + [joint.drive.rotor for joint in robot.joints]
    weight = np.abs(inverse_dynamics(robot, motion.q, 0 * motion.q, 0 * motion.q)).max(axis=0)
    joints = []
    for joint, moved, borne in zip(robot.joints, inertia.tolist(), weight.tolist(), strict=True):
        kp = joint.drive.kp or max(borne / (_SAG * joint.large_move), _SERVO_FREQUENCY**2 * moved)
        typical = {"kp": kp, "kd": (kp * moved) ** 0.5, "delay": _SERVO_DELAY}
        values = {
            name: (getattr(joint.drive, name) or size) * rng.uniform(0.85, 1.15) for name, size in typical.items()
        }
        joints.append(joint if joint.passive else replace(joint, drive=joint.drive.changed(**values)))
    return replace(robot, joints=tuple(joints))


def _joint_inertias(robot: Robot, q: Array) -> Array:
    """The rigid bodies' mass matrix's diagonal, at its least over the poses q."""
    bare = replace(robot, joints=tuple(replace(joint, drive=Drive()) for joint in robot.joints))
    q = q[:: max(1, len(q) // 20)]
    still = np.zeros_like(q)
    weight = inverse_dynamics(bare, q, still, still)
    pushes = enumerate(np.eye(robot.size))
    return np.array([(inverse_dynamics(bare, q, still, still + push) - weight)[:, j].min() for j, push in pushes])
