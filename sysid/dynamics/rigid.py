"""The rigid bodies' dynamics, τ = φ(q, q̇, q̈)·ψ."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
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


class Dynamics:
    """The regressor φ of an arm, and what its base parameters ψ are made of."""

    def __init__(self, robot: Robot) -> None:
        _check_size(robot)
        self.robot = robot
        derivation, self._kernel = _compiled(geometry_of(robot))
        self.program, self.parameters = derivation.program, derivation.parameters

    def __reduce__(self) -> tuple:
        return Dynamics, (self.robot,)  # the kernel is compiled again

    def __repr__(self) -> str:
        values = zip(self.parameters, self.nominal, strict=True)
        rows = [(p.name, p.unit, f"{value:.4g}", p.formula) for p, value in values]
        return table(("parameter", "unit", "described", "definition"), rows, "<<>")

    def regressor(self, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike) -> Array:
        """φ, (samples, joints, base parameters), from states that are each (samples, joints)."""
        inputs = np.concatenate([x.T for x in checked_states(self.robot, q, qd, qdd)])
        out = evaluate(self._kernel, len(self.program.outputs), inputs)
        return out.reshape(self.robot.size, len(self.parameters), inputs.shape[1]).transpose(2, 0, 1)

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
