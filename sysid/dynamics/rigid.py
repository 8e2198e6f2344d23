"""The rigid bodies' dynamics, τ = φ(q, q̇, q̈)·ψ."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.dynamics.alignment import (
    Misalignment,
    gravity_regressor,
    misalignments,
    moment_map,
    moments_of_link,
    swings_in_gravity,
    tilted_gravity,
)
from sysid.dynamics.base import Derivation
from sysid.dynamics.cache import derivation_of
from sysid.dynamics.geometry import Geometry, geometry_of, to_joint_frame
from sysid.dynamics.kernel import compile_kernel, evaluate
from sysid.dynamics.states import checked_states
from sysid.errors import SysidError
from sysid.robot.robot import Robot
from sysid.tables import table

BODY_LIMIT = 120
PLANAR_LIMIT = 16  # the work grows with the fourth power of the number of unknown lengths
_NUDGE = 1e-6  # rad, for a finite difference


class Dynamics:
    """The regressor φ of an arm, and what its base parameters ψ are made of.

    `alignment` has an angle for each of `misalignments`, by which the arm departs from the description `robot`.
    """

    def __init__(self, robot: Robot, alignment: Array | None = None) -> None:
        _check_size(robot)
        self.robot = robot
        derivation, self._kernel = _compiled(geometry_of(robot))
        self.program, self.parameters = derivation.program, derivation.parameters
        self.misalignments = misalignments(robot, self.parameters)
        self.alignment = np.zeros(len(self.misalignments)) if alignment is None else alignment

    def __reduce__(self) -> tuple:
        return Dynamics, (self.robot, self.alignment)  # the kernel is compiled again

    def __repr__(self) -> str:
        values = zip(self.parameters, self.nominal, strict=True)
        rows = [(p.name, p.unit, f"{value:.4g}", p.formula) for p, value in values]
        return table(("parameter", "unit", "nominal", "definition"), rows, "<<>")

    def regressor(self, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike) -> Array:
        """φ, (samples, joints, base parameters), from states that are each (samples, joints)."""
        q, qd, qdd = checked_states(self.robot, q, qd, qdd)
        if not self.alignment.any():
            return self._as_drawn(q, qd, qdd)
        return self._misaligned(q, qd, qdd, self.alignment)

    @property
    def angles(self) -> dict[Misalignment, float]:
        """The misalignments that it has, in rad."""
        pairs = zip(self.misalignments, self.alignment.tolist(), strict=True)
        return {misalignment: angle for misalignment, angle in pairs if angle}

    def sensitivities(self, q: Array, qd: Array, qdd: Array, psi: Array, chosen: Sequence[int]) -> Array:
        """∂τ/∂alignment for the `chosen` misalignments, (samples, joints, chosen), at the base parameters `psi`."""
        torque = psi @ self.regressor(q, qd, qdd).transpose(1, 2, 0)  # as it lies in memory
        slopes = np.empty((*q.shape, len(chosen)))
        for column, k in enumerate(chosen):
            nudged = self.alignment + _NUDGE * np.eye(len(self.alignment))[k]
            slopes[..., column] = (psi @ self._misaligned(q, qd, qdd, nudged).transpose(1, 2, 0) - torque).T / _NUDGE
        return slopes

    def _as_drawn(self, q: Array, qd: Array, qdd: Array) -> Array:
        inputs = np.concatenate([q.T, qd.T, qdd.T])
        out = evaluate(self._kernel, len(self.program.outputs), inputs)
        return out.reshape(self.robot.size, len(self.parameters), len(q)).transpose(2, 0, 1)

    def _misaligned(self, q: Array, qd: Array, qdd: Array, alignment: Array) -> Array:
        angles = {kind: np.zeros(max(2, self.robot.size)) for kind in ("tilt", "zero", "aside")}
        for (kind, place), angle in zip(self.misalignments, alignment, strict=True):
            angles[kind][place] = angle
        q = q + angles["zero"][: self.robot.size]
        if swings_in_gravity(self.robot):
            q[:, 0] += angles["tilt"][0]
        phi = self._as_drawn(q, qd, qdd)
        for link in np.flatnonzero(angles["aside"]).tolist():
            moments = moments_of_link(self.parameters, link)
            across = self._as_drawn(q + np.pi / 2 * np.eye(self.robot.size)[link], qd, qdd)
            phi[..., moments] += angles["aside"][link] * across[..., moments]
        if angles["tilt"].any() and not swings_in_gravity(self.robot):
            added = tilted_gravity(self.robot, angles["tilt"][:2]) - self.robot.gravity
            by_moments = gravity_regressor(self.robot, q, added).reshape(*q.shape, -1)
            phi += (by_moments.swapaxes(0, 1) @ self._moment_maps).swapaxes(0, 1)
        return phi

    @cached_property
    def _moment_maps(self) -> Array:
        """(joints, 4·bodies, base parameters): for each joint, from the base parameters that reach it."""
        maps = [moment_map(self.robot, self.combination() * reach[:, None]) for reach in self.reaches]
        return np.reshape(maps, (self.robot.size, -1, len(self.parameters)))

    @cached_property
    def nominal(self) -> Array:
        """The description's values of ψ."""
        return self.values(self.robot)

    def values(self, arm: Robot) -> Array:
        """ψ for an arm that differs from this one only in its inertials or, if planar, its lengths."""
        return self.combination(arm.lengths) @ np.concatenate([body.inertial.vector for body in arm.bodies])

    def combination(self, lengths: ArrayLike | None = None) -> Array:
        """The matrix (base parameters, 10·bodies) that gives ψ from every body's `Inertial.vector`."""
        lengths = np.asarray((self.robot.lengths or ()) if lengths is None else lengths)
        matrix = np.zeros((len(self.parameters), 10 * len(self.robot.bodies)))
        for row, parameter in zip(matrix, self.parameters, strict=True):
            for coefficient, standard, powers in parameter.shares:
                row[standard] += coefficient * (np.prod(lengths[: len(powers)] ** powers) if powers else 1)
        return matrix @ self._to_joint_frames

    @cached_property
    def reaches(self) -> Array:
        """Which parameters each joint's torque can depend on, (joints, base parameters) of bool."""
        return np.array([bool(total) for total in self.program.outputs]).reshape(self.robot.size, -1)

    @cached_property
    def _to_joint_frames(self) -> Array:
        matrix = np.zeros((10 * len(self.robot.bodies),) * 2)
        for i, body in enumerate(self.robot.bodies):
            matrix[10 * i : 10 * i + 10, 10 * i : 10 * i + 10] = to_joint_frame(body.axis)
        return matrix


def derive(robot: Robot) -> Dynamics:
    """The dynamics of the rigid bodies alone, with no friction. An arm's shape is derived only once."""
    if not isinstance(robot, Robot):
        raise SysidError(f"derive needs a robot, as load_robot gives it, and not {robot!r:.60}.")
    return Dynamics(robot)


def _check_size(robot: Robot) -> None:
    count = len(robot.bodies)
    if robot.lengths is not None and count > PLANAR_LIMIT:
        raise SysidError(
            f"{robot.name}: a planar model, whose lengths are unknowns, may have {PLANAR_LIMIT} links, and this has "
            f"{count}. Describe the arm with a DH table or a URDF."
        )
    if count > BODY_LIMIT:
        raise SysidError(
            f"{robot.name}: {count} bodies move, and the most is {BODY_LIMIT}. Choose fewer with --joints."
        )


@lru_cache(maxsize=16)
def _compiled(geometry: Geometry) -> tuple[Derivation, Callable]:
    derivation = derivation_of(geometry)
    return derivation, compile_kernel(derivation.program)
