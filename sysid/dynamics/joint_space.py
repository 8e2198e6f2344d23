"""The mass matrix M(q) and the bias torque b(q, q̇) in τ = M·q̈ + b, on traced values.

The base parameters are inputs like the state, so that each lane can be another arm. Arrays hold objects.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.drives.term import Functions
from sysid.dynamics.alignment import Misalignment, moments_of_link, swings_in_gravity, tilt_axes, tilted_gravity
from sysid.dynamics.geometry import Frame, Geometry, geometry_of
from sysid.dynamics.program import Program, Sum
from sysid.dynamics.rigid import Dynamics

_ZERO = np.zeros(3, object)
_Z = np.array([0, 0, 1], object)
_INERTIA = [[4, 5, 7], [5, 6, 8], [7, 8, 9]]  # the matrix's places among a body's standard parameters


def mass_and_bias(dynamics: Dynamics, base: Array, q: Array, qd: Array, f: Functions) -> tuple[Array, Array]:
    """(joints, joints) and (joints,), for the base parameters `base`.

    The arm has the misalignments of `dynamics`, but for the tilt of a planar arm that lies level.
    """
    robot, angles = dynamics.robot, dynamics.angles
    q = q + np.array([angles.get(Misalignment("zero", joint), 0.0) for joint in range(robot.size)], object)
    tilts = np.array([angles.get(Misalignment("tilt", k), 0.0) for k in range(len(tilt_axes(robot)))])
    if robot.lengths is not None:
        if swings_in_gravity(robot):
            q[0] += float(tilts[0])
        return _from_regressor(dynamics, base, q, qd, f)
    geometry = geometry_of(replace(robot, gravity=tilted_gravity(robot, tilts)))
    # Each base parameter's value goes to the standard one that the others are grouped with, and the rest are zero.
    standard = np.zeros(10 * len(geometry.frames), object)
    standard[[parameter.shares[0].standard for parameter in dynamics.parameters]] = base
    bodies = standard.reshape(-1, 10)
    poses = [_Pose(frame, q[frame.coordinate], f) for frame in geometry.frames]
    gearing = np.zeros((len(poses), geometry.joints), object)  # each body's own speed, from the joints'
    for row, frame in zip(gearing, geometry.frames, strict=True):
        row[frame.coordinate] = frame.multiplier
    mass = gearing.T @ _composite_mass(poses, bodies) @ gearing
    return mass, gearing.T @ _bias(geometry, poses, bodies, gearing @ qd)


class _Pose:
    """Where a body's joint frame is in its parent's."""

    def __init__(self, frame: Frame, q: Any, f: Functions) -> None:
        self.parent, self.slides = frame.parent, frame.slides
        position = frame.multiplier * q + frame.offset
        self.fixed = np.array(frame.rotation, object)
        self.origin = np.array(frame.translation, object)
        self.turn = np.eye(3, dtype=object)
        if frame.slides:
            self.origin = self.origin + self.fixed[:, 2] * position
        else:
            cos, sin = f.cos(position), f.sin(position)
            self.turn[:2, :2] = [[cos, -sin], [sin, cos]]

    def from_parent(self, vector: Array) -> Array:
        return vector @ self.fixed @ self.turn

    def to_parent(self, vector: Array) -> Array:
        return self.fixed @ (self.turn @ vector)

    def wrench_to_parent(self, force: Array, moment: Array) -> tuple[Array, Array]:
        force = self.to_parent(force)
        return force, self.to_parent(moment) + _cross(self.origin, force)

    def along_axis(self, force: Array, moment: Array) -> Any:
        return (force if self.slides else moment)[2]


def _bias(geometry: Geometry, poses: Sequence[_Pose], bodies: Array, speeds: Array) -> Array:
    """The Newton–Euler recursion without acceleration. Gravity enters as an upward acceleration of the base."""
    motions = {-1: (_ZERO, _ZERO, -np.array(geometry.gravity, object))}
    forces, moments = [], []
    for i, (pose, body) in enumerate(zip(poses, bodies, strict=True)):
        spin, spin_rate, linear = motions[pose.parent]
        linear = linear + _cross(spin_rate, pose.origin) + _cross(spin, _cross(spin, pose.origin))
        spin, spin_rate, linear = (pose.from_parent(vector) for vector in (spin, spin_rate, linear))
        own = _Z * speeds[i]
        if pose.slides:
            linear = linear + 2 * _cross(spin, own)
        else:
            spin, spin_rate = spin + own, spin_rate + _cross(spin, own)
        motions[i] = spin, spin_rate, linear
        mass, first_moment, inertia = body[0], body[1:4], body[_INERTIA]
        forces.append(linear * mass + _cross(spin_rate, first_moment) + _cross(spin, _cross(spin, first_moment)))
        moments.append(inertia @ spin_rate + _cross(spin, inertia @ spin) + _cross(first_moment, linear))
    torque = np.zeros(len(poses), object)
    for i, pose in reversed(list(enumerate(poses))):
        torque[i] = pose.along_axis(forces[i], moments[i])
        if pose.parent >= 0:
            force, moment = pose.wrench_to_parent(forces[i], moments[i])
            forces[pose.parent] = forces[pose.parent] + force
            moments[pose.parent] = moments[pose.parent] + moment
    return torque


def _composite_mass(poses: Sequence[_Pose], bodies: Array) -> Array:
    """(bodies, bodies), by the composite-rigid-body algorithm of Walker and Orin, J. Dyn. Syst. Meas. Control 1982."""
    composites = bodies.copy()
    matrix = np.zeros((len(poses), len(poses)), object)
    for i, pose in reversed(list(enumerate(poses))):
        mass, first_moment, inertia = composites[i, 0], composites[i, 1:4], composites[i][_INERTIA]
        if pose.slides:
            force, moment = _Z * mass, _cross(first_moment, _Z)
        else:
            force, moment = _cross(_Z, first_moment), inertia[:, 2]
        bearer = i
        while bearer >= 0:
            matrix[i, bearer] = matrix[bearer, i] = poses[bearer].along_axis(force, moment)
            force, moment = poses[bearer].wrench_to_parent(force, moment)
            bearer = poses[bearer].parent
        if pose.parent >= 0:
            composites[pose.parent] += _in_parent(pose, mass, first_moment, inertia)
    return matrix


def _in_parent(pose: _Pose, mass: Any, first_moment: Array, inertia: Array) -> Array:
    """A body's ten standard parameters in its parent's frame."""
    lower = np.tril_indices(3)
    for rotation in (pose.turn, pose.fixed):
        inertia = (rotation @ inertia @ rotation.T)[lower][np.subtract(_INERTIA, 4)]
    first_moment = pose.to_parent(first_moment)
    halfway = first_moment + pose.origin / 2 * mass
    spread = np.outer(pose.origin, halfway) + np.outer(halfway, pose.origin)
    shifted = inertia + np.eye(3, dtype=object) * np.trace(spread) - spread
    return np.array([mass, *(first_moment + pose.origin * mass), *shifted[lower]], object)


def _cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]], object)


def _from_regressor(dynamics: Dynamics, base: Array, q: Array, qd: Array, f: Functions) -> tuple[Array, Array]:
    """A planar arm's base parameters hold its unknown lengths, so that no bodies need exist that have them."""

    def regressor(speed: Array, acceleration: Array) -> Array:
        def at(position: Array) -> Array:
            return _run(dynamics.program, [*position, *speed, *acceleration], f).reshape(len(q), -1)

        phi = at(q)
        for (kind, link), angle in dynamics.angles.items():
            if kind == "aside":
                moments = moments_of_link(dynamics.parameters, link)
                phi[:, moments] += angle * at(q + np.eye(len(q), dtype=object)[link] * (np.pi / 2))[:, moments]
        return phi

    rest = np.zeros(len(q), object)
    columns = [(regressor(rest, unit) - regressor(rest, rest)) @ base for unit in np.eye(len(q), dtype=object)]
    return np.array(columns), regressor(qd, rest) @ base


def _run(program: Program, inputs: Sequence[Any], f: Functions) -> Array:
    values = list(inputs)

    def total(products: Sum) -> Any:
        return sum(math.prod(values[k] for k in factors) * coefficient for coefficient, factors in products)

    for function, argument in program.steps:
        values.append(getattr(f, function)(total(argument)) if function else total(argument))
    return np.array([total(output) for output in program.outputs], object)
