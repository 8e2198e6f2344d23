"""How an arm as built departs from its drawing: a tilted base, joint zeros, and a centre of mass beside its link.

Each is an angle. Where two give the same torque, only one is a parameter: the zero of the first joint is a tilt, and
the last link's centre is its joint's zero. A spatial arm's last joints have no zero, since their links can take any.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.base import BaseParameter
from sysid.robot.inertial import PARAMETERS, Inertial
from sysid.robot.kinematics import poses
from sysid.robot.robot import Robot
from sysid.robot.rotations import turn

_SQUARE = 1e-9  # the cosine of a right angle
_WHOLE_ARM = 1e3  # how much likelier the masses are to be off all alike than one by one, in `moment_map`
_USUAL_LENGTH = 0.2  # m: of a centre of mass from its joint, in the same


class Misalignment(NamedTuple):
    """One parameter, in rad.

    A "tilt" turns the base about the `place`-th of `tilt_axes`. A "zero" is added to the logged angle of joint `place`.
    "aside" is the first moment of a planar arm's link `place` across its line, over that along it.
    """

    kind: Literal["tilt", "zero", "aside"]
    place: int


def misalignments(robot: Robot, base_parameters: Sequence[BaseParameter]) -> tuple[Misalignment, ...]:
    """Those that an arm of this shape can have."""
    found = [Misalignment("tilt", k) for k in range(len(tilt_axes(robot)))]
    roots = {body.coordinate for body in robot.bodies if body.parent < 0}
    carriers = {robot.bodies[body.parent].coordinate for body in robot.bodies if body.parent >= 0}
    for k, joint in enumerate(robot.joints):
        is_tilt = roots == {k}
        if joint.kind == "revolute" and not is_tilt and (k in carriers or robot.lengths is not None):
            found.append(Misalignment("zero", k))
    if robot.lengths is not None:
        links = (link for link in range(robot.size - 1) if moments_of_link(base_parameters, link))
        found += [Misalignment("aside", link) for link in links]
    return tuple(found)


def swings_in_gravity(robot: Robot) -> bool:
    """Whether it is a planar arm in a vertical plane, whose torque only a tilt within that plane changes."""
    if robot.lengths is None or not robot.gravity.any():
        return False
    first = robot.bodies[0]
    return abs(robot.gravity @ first.rotation @ first.axis) < _SQUARE * float(np.linalg.norm(robot.gravity))


def tilt_axes(robot: Robot) -> Array:
    """Level directions in the base frame, (tilts, 3): two at right angles, or a vertical plane's normal, or none."""
    if not robot.gravity.any():
        return np.zeros((0, 3))
    if swings_in_gravity(robot):
        return (robot.bodies[0].rotation @ robot.bodies[0].axis)[None]
    up = -robot.gravity / np.linalg.norm(robot.gravity)
    most_level = np.eye(3)[np.argmin(np.abs(up))]
    first = most_level - up * (up @ most_level)
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(up, first)])


def tilted_gravity(robot: Robot, tilts: Array) -> Array:
    """Gravity in the frame of a base that is turned by these angles about `tilt_axes`."""
    angle = float(np.linalg.norm(tilts))
    if not angle:
        return robot.gravity
    return turn(tilts @ tilt_axes(robot) / angle, -angle) @ robot.gravity


def moments_of_link(base_parameters: Sequence[BaseParameter], link: int) -> list[int]:
    """Those of a planar arm's base parameters that are a link's first moment, perhaps times a length."""
    moment = 10 * link + PARAMETERS.index("MX")
    return [k for k, parameter in enumerate(base_parameters) if parameter.shares[0].standard == moment]


def as_built(arm: Robot, angles: dict[Misalignment, float]) -> Robot:
    """The arm with these misalignments in its gravity, its joints' frames and its links."""
    if not angles:
        return arm
    tilts = np.array([angles.get(Misalignment("tilt", k), 0.0) for k in range(len(tilt_axes(arm)))])
    bodies = []
    for index, body in enumerate(arm.bodies):
        if zero := angles.get(Misalignment("zero", body.coordinate)):
            if body.kind == "revolute":
                body = replace(body, rotation=body.rotation @ turn(body.axis, body.multiplier * zero))
            else:
                body = replace(body, offset=body.offset + body.multiplier * zero)
        if arm.lengths is not None and (aside := angles.get(Misalignment("aside", index))):
            link, carried = body.inertial, sum(later.inertial.mass for later in arm.bodies[index + 1 :])
            moment = link.mass * link.centre[0] + carried * arm.lengths[index]
            centre = np.array([link.centre[0], aside * moment / link.mass, link.centre[2]])
            body = replace(body, inertial=Inertial.about_centre(link.mass, centre, link.inertia))
        bodies.append(body)
    return replace(arm, bodies=tuple(bodies), gravity=tilted_gravity(arm, tilts))


def gravity_regressor(robot: Robot, q: Array, gravity: Array) -> Array:
    """The torque that bears any `gravity`, for one unit of each body's mass and first moments.

    It is (samples, joints, bodies, 4). A revolute joint with the axis z at the point p bears −z·((x − p) × g) of a
    unit mass at x, and a prismatic one −z·g.
    """
    rotations, positions = poses(robot, q)
    regressor = np.zeros((len(q), robot.size, len(robot.bodies), 4))
    borne: list[list[int]] = [[index] for index in range(len(robot.bodies))]
    for index, body in reversed(list(enumerate(robot.bodies))):
        own = borne[index]
        axis = body.multiplier * (rotations[:, index] @ body.axis)
        if body.kind == "revolute":
            lever = np.cross(axis, gravity)
            offsets = positions[:, own] - positions[:, index, None]
            regressor[:, body.coordinate, own, 0] += np.einsum("sx,sbx->sb", lever, offsets)
            regressor[:, body.coordinate, own, 1:] += np.einsum("sx,sbxy->sby", lever, rotations[:, own])
        else:
            regressor[:, body.coordinate, own, 0] -= (axis @ gravity)[:, None]
        if body.parent >= 0:
            borne[body.parent] += own
    return regressor


def moment_map(robot: Robot, combination: Array) -> Array:
    """The matrix (bodies, 4, base parameters) from ψ to the masses and first moments of an arm that has that ψ.

    A level base hides some of those, such as the first link's, which a tilted one shows. They follow the nominal arm,
    scaled as a whole. `combination` gives ψ from the standard parameters.
    """
    nominal = np.array([body.inertial.vector for body in robot.bodies])
    masses = np.abs(nominal[:, :1]) + (1e-2 * np.abs(nominal[:, 0]).mean() or 1.0)
    sizes = masses * _USUAL_LENGTH ** np.repeat([0, 1, 2], [1, 3, 6])
    root = np.column_stack([np.diag(sizes.ravel()), _WHOLE_ARM * nominal.ravel()])
    standard = root @ np.linalg.pinv(combination @ root)
    return standard.reshape(len(nominal), 10, -1)[:, :4]
