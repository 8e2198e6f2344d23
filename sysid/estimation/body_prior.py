"""What is believed of the links before any log is seen: they are near their nominal values."""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.dynamics.states import typical_states
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Body, Robot

_USUAL_LENGTH = 0.3  # m: of a link, where the description tells nothing
_MASSLESS = 1e-4  # of the arm's median mass: a lighter body is a placeholder
_BETWEEN_JOINTS = 1e-6  # of the same: next to nothing, since an MJCF has no place for it
_THICKNESS = 0.25  # of the arm's length: a centre of mass may be off by more than a slender body's own width
_POSES = 8  # enough for the size of a joint's inertia
_SMALLEST_PLANAR = 0.02  # of the mean mass at the arm's length: the least doubt of a planar base parameter


def arm_length(robot: Robot) -> float:
    """The length of the longest link, in m, or the best guess at it."""
    reaches = [np.linalg.norm(body.translation) for body in robot.bodies if body.parent >= 0]
    reaches += [np.linalg.norm(body.inertial.centre) for body in robot.bodies]
    return float(np.max([*reaches, *(robot.lengths or ())])) or _USUAL_LENGTH


def reference_bodies(robot: Robot, thickness: float = 0.02) -> list[Inertial]:
    """The nominal bodies, made fit to measure distances from.

    Each is physically consistent, and at least `thickness` times the arm's length in every direction. One without
    mass, or with an inconsistent inertia, becomes a ball of a likely size.
    """
    length = arm_length(robot)
    masses = [body.inertial.mass for body in robot.bodies if body.inertial.mass > 0]
    usual_mass = float(np.median(masses)) if masses else 1.0
    found = []
    for body in robot.bodies:
        nominal = body.inertial
        has_mass = nominal.mass > _MASSLESS * usual_mass
        mass, centre = (nominal.mass, nominal.centre) if has_mass else (usual_mass, np.zeros(3))
        if is_between_joints(robot, body):
            mass *= _BETWEEN_JOINTS
        variances, axes = np.full(3, (length / 4) ** 2), np.eye(3)
        if has_mass and nominal.possible:
            variances, axes = np.linalg.eigh(_second_moment(nominal.inertia / mass))
        variances = np.maximum(variances, (thickness * length) ** 2)
        second_moment = mass * axes * variances @ axes.T
        found.append(Inertial.about_centre(mass, centre, np.trace(second_moment) * np.eye(3) - second_moment))
    return found


def is_between_joints(robot: Robot, body: Body) -> bool:
    """Whether it only stands between two joints of one MJCF body. MuJoCo refuses any other that has no mass."""
    return bool(robot.source.mjcf) and not body.inertial.vector.any()


def joint_inertias(dynamics: Dynamics) -> Array:
    """The diagonal of the reference bodies' mass matrix, averaged over poses: (joints,), in kg·m² or kg."""
    robot = dynamics.robot
    pairs = zip(robot.bodies, reference_bodies(robot), strict=True)
    base = dynamics.values(replace(robot, bodies=tuple(replace(body, inertial=own) for body, own in pairs)))
    q = np.repeat(typical_states(robot, _POSES)[0], robot.size, axis=0)
    rest = np.zeros_like(q)
    one_joint_each = np.tile(np.eye(robot.size), (_POSES, 1))
    columns = (dynamics.regressor(q, rest, one_joint_each) - dynamics.regressor(q, rest, rest)) @ base
    return np.sum(columns * one_joint_each, axis=0) / _POSES


def body_roots(dynamics: Dynamics) -> list[Array]:
    """For each body, how ψ moves, (base parameters, any), when the body is 100% off in each way that it can be.

    A body's pseudo-inertia P = L·Lᵀ moves by L·E·Lᵀ with E symmetric, which no choice of units or frames changes. This
    is the metric of Lee, Wensing and Park, "Geometric robot dynamic identification", IEEE T-RO 2020.
    """
    references = reference_bodies(dynamics.robot, thickness=_THICKNESS)
    if dynamics.robot.lengths is not None:
        return _planar_roots(dynamics, references)
    to_vector = np.array([Inertial.from_pseudo(entry).vector for entry in np.eye(16).reshape(16, 4, 4)])
    factors = np.linalg.cholesky(np.array([body.pseudo for body in references]))[:, None]
    moves = (factors @ _symmetric_basis() @ factors.swapaxes(2, 3)).reshape(-1, 10, 16) @ to_vector
    to_base = np.split(dynamics.combination(), len(moves), axis=1)
    return [own @ move.T for own, move in zip(to_base, moves, strict=True)]


def _planar_roots(dynamics: Dynamics, references: list[Inertial]) -> list[Array]:
    """A planar arm's few base parameters each move by their own size, with the body that leads their definition."""
    mass, length = np.mean([body.mass for body in references]), arm_length(dynamics.robot)
    leading = [parameter.shares[0] for parameter in dynamics.parameters]
    least = [_SMALLEST_PLANAR * mass * length**share.metres for share in leading]
    sizes = np.diag(np.hypot(dynamics.nominal, least))
    owners = np.array([share.standard // 10 for share in leading])
    return [sizes[:, owners == body] for body in range(len(references))]


def _second_moment(inertia: Array) -> Array:
    """∫ x·xᵀ dm, from the inertia matrix about the same point."""
    return np.trace(inertia) / 2 * np.eye(3) - inertia


def _symmetric_basis() -> Array:
    """An orthonormal basis of the symmetric 4×4 matrices, (10, 4, 4)."""
    basis = np.zeros((10, 4, 4))
    for matrix, (i, k) in zip(basis, zip(*np.tril_indices(4), strict=True), strict=True):
        matrix[i, k] = matrix[k, i] = 1 if i == k else 0.5**0.5
    return basis
