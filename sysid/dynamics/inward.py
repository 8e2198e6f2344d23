"""The inward Newton–Euler pass, for an arm whose inertial parameters are numbers. Vectors are in joint frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy
from sympy import Expr

from sysid.arrays import Array
from sysid.dynamics.geometry import Geometry, geometry_of, to_joint_frame
from sysid.dynamics.newton_euler import ZERO, BodyMotion, Vector, add, cross, dot, motions, placements
from sysid.dynamics.recorder import Recorder, number
from sysid.dynamics.rigid import derive
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot


class RigidBodies:
    """Records the steps that compute one arm's rigid-body torque. States are one expression a joint."""

    def __init__(self, robot: Robot) -> None:
        self._geometry = geometry_of(replace(robot, lengths=None))
        self._inertials = [Inertial(vector) for vector in _sparse_parameters(robot)]

    def torque(self, recorder: Recorder, q: Sequence[Expr], qd: Sequence[Expr], qdd: Sequence[Expr]) -> list[Expr]:
        return self._recursion(recorder, self._geometry, q, qd, qdd)

    def mass_matrix(self, recorder: Recorder, q: Sequence[Expr]) -> sympy.Matrix:
        """Column by column: the torque that a unit acceleration needs at rest, without gravity."""
        weightless, size = replace(self._geometry, gravity=(0.0, 0.0, 0.0)), len(q)
        rest = [sympy.S.Zero] * size
        columns = [self._recursion(recorder, weightless, q, rest, unit) for unit in sympy.eye(size).tolist()]
        return sympy.Matrix(size, size, lambda i, k: columns[min(i, k)][max(i, k)])

    def _recursion(
        self, recorder: Recorder, geometry: Geometry, q: Sequence[Expr], qd: Sequence[Expr], qdd: Sequence[Expr]
    ) -> list[Expr]:
        places = placements(recorder, geometry, q)
        moving = motions(recorder, geometry, places, qd, qdd)
        wrenches = [_wrench(recorder, *pair) for pair in zip(self._inertials, moving, strict=True)]
        torque = [sympy.S.Zero] * geometry.joints
        for i in reversed(range(len(places))):
            frame, place = geometry.frames[i], places[i]
            force, moment = (tuple(map(recorder.name, vector)) for vector in wrenches[i])
            torque[frame.coordinate] += number(frame.multiplier) * (force if frame.slides else moment)[2]
            if frame.parent >= 0:
                force, moment = place.to_parent(force), place.to_parent(moment)
                own_force, own_moment = wrenches[frame.parent]
                wrenches[frame.parent] = add(own_force, force), add(own_moment, moment, cross(place.origin, force))
        return torque


def _sparse_parameters(robot: Robot) -> Array:
    """Standard parameters (bodies, 10) that give the arm's torque, with as many at zero as can be.

    Each base parameter's value goes to the standard one that the others are grouped with. A planar arm's base
    parameters hold its lengths too, and its own values are few already.
    """
    if robot.lengths is not None:
        return np.array([to_joint_frame(body.axis) @ body.inertial.vector for body in robot.bodies])
    dynamics, standard = derive(robot), np.zeros(10 * len(robot.bodies))
    standard[[parameter.shares[0].standard for parameter in dynamics.parameters]] = dynamics.nominal
    return standard.reshape(-1, 10)


def _wrench(recorder: Recorder, inertial: Inertial, motion: BodyMotion) -> tuple[Vector, Vector]:
    """The force, and the moment about the origin, that a body's motion needs.

    I·ω̇ + ω × I·ω is written with the entries of the motion's tensor, which the outward pass has paid for.
    """
    if not inertial.vector.any():
        return ZERO, ZERO
    mass, first = number(inertial.mass), tuple(map(number, inertial.vector[1:4]))
    inertia, (spin, rate, linear, tensor) = inertial.inertia_about_origin, motion
    force = tuple(mass * a + dot(row, first) for a, row in zip(linear, tensor, strict=True))
    turning = tuple(
        number(inertia[i, i]) * rate[i]
        - number(inertia[i, j]) * tensor[k][i]
        + number(inertia[i, k]) * tensor[j][i]
        + number(inertia[j, k]) * recorder.name(tensor[j][j] - tensor[k][k])
        + number(inertia[k, k] - inertia[j, j]) * recorder.name(spin[j] * spin[k])
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1))
    )
    return force, add(turning, cross(first, linear))
