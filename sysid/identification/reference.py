"""The description's bodies, made fit to measure distances from."""

import numpy as np

from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot


def arm_length(robot: Robot) -> float:
    """The length of the longest link, in m, or the best guess at it."""
    reaches = [np.linalg.norm(body.translation) for body in robot.bodies if body.parent >= 0]
    reaches += [np.linalg.norm(body.inertial.centre) for body in robot.bodies]
    return float(np.max([*reaches, *(robot.lengths or ())])) or 0.3


def reference_bodies(robot: Robot, thickness: float = 0.02) -> list[Inertial]:
    """Each body as described, if it is possible and at least `thickness` times the arm's length in every direction.

    A thinner one is thickened. One without mass, or with an impossible inertia, becomes a ball of a likely size.
    """
    length = arm_length(robot)
    masses = [body.inertial.mass for body in robot.bodies if body.inertial.mass > 0]
    usual = float(np.median(masses)) if masses else 1.0
    found = []
    for body in robot.bodies:
        mass = body.inertial.mass if body.inertial.mass > 1e-4 * usual else usual
        centre = body.inertial.centre if mass == body.inertial.mass else np.zeros(3)
        variances, axes = np.full(3, (length / 4) ** 2), np.eye(3)
        if body.inertial.possible and mass == body.inertial.mass:
            inertia = body.inertial.inertia / mass
            variances, axes = np.linalg.eigh(np.trace(inertia) / 2 * np.eye(3) - inertia)
        spread = mass * axes * np.maximum(variances, (thickness * length) ** 2) @ axes.T
        found.append(Inertial.about_centre(mass, centre, np.trace(spread) * np.eye(3) - spread))
    return found
