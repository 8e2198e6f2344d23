"""Planar arms: a chain of links, each with a mass m, a length l, a centre of mass lg and an inertia J about it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sysid.errors import SysidError, unknown
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot
from sysid.robot.rotations import X

SYMBOLS = ("m", "l", "lg", "J")
DIRECTIONS = {"horizontal": 0.0, "down": -math.pi / 2, "up": math.pi / 2}


def planar_values(robot: Robot) -> dict[str, float]:
    """m1, l1, lg1, J1, m2 and so on, in kg, m, m and kg·m²."""
    if robot.lengths is None:
        raise SysidError(f"{robot.name} is not a planar model, so it has no values such as l1 and lg1.")
    values: dict[str, float] = {}
    for number, (body, length) in enumerate(zip(robot.bodies, robot.lengths, strict=True), 1):
        link = body.inertial.mass, length, body.inertial.centre[0], body.inertial.inertia[2, 2]
        values |= {f"{symbol}{number}": float(value) for symbol, value in zip(SYMBOLS, link, strict=True)}
    return values


def with_planar_values(robot: Robot, values: Mapping[str, float]) -> Robot:
    """The arm with some of its `planar_values` changed."""
    old = planar_values(robot)
    for name in values:
        if name not in old:
            raise unknown("parameter", name, old)
    new = {**old, **values}
    bodies, lengths = [], [0.0]
    for number, body in enumerate(robot.bodies, 1):
        mass, length, centre, inertia = (float(new[f"{symbol}{number}"]) for symbol in SYMBOLS)
        bodies.append(replace(body, translation=lengths[-1] * X, inertial=bar(mass, centre, inertia)))
        lengths.append(length)
    return replace(robot, bodies=tuple(bodies), lengths=tuple(lengths[1:]))


def bar(mass: float, centre: float, inertia: float) -> Inertial:
    """A slender bar along x. Its inertia about x never enters the torque; it makes the body strictly possible."""
    return Inertial.about_centre(mass, centre * X, np.diag([inertia / 20, inertia, inertia]))
