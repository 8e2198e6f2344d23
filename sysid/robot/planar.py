"""Planar arms: a chain of links, each with a mass m, a length l, a centre of mass lg and an inertia J about it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sysid.errors import SysidError, unknown
from sysid.robot.inertial import Inertial
from sysid.robot.robot import GRAVITY, Body, Joint, Robot
from sysid.robot.rotations import X, Z, cleaned, exact_angle, turn
from sysid.toml import Table

SYMBOLS = ("m", "l", "lg", "J")
LINK_KEYS = ("name", "joint", "mass", "length", "centre", "inertia", "zero")
DIRECTIONS = {"horizontal": 0.0, "down": -math.pi / 2, "up": math.pi / 2}
GUESSED_MASS, GUESSED_LENGTH = 1.0, 0.3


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
        bodies.append(replace(body, translation=lengths[-1] * X, inertial=_bar(mass, centre, inertia)))
        lengths.append(length)
    return replace(robot, bodies=tuple(bodies), lengths=tuple(lengths[1:]))


def read_planar(model: Table, name: str) -> Robot:
    """The base's z axis points up. A vertical arm moves in the x-z plane, and a positive angle lifts it from +x."""
    vertical = model.text("plane", choices=("vertical", "horizontal")) == "vertical"
    if "zero" in model and not vertical:
        raise SysidError(f"{model.where}: a horizontal arm has no up or down. Remove 'zero'.")
    rotation = turn(X, vertical * math.pi / 2) @ turn(
        Z, DIRECTIONS[model.text("zero", "horizontal", choices=DIRECTIONS)]
    )
    links = [link.only(LINK_KEYS) for link in model.tables("link")]
    bodies, lengths = [], [0.0]
    for index, link in enumerate(links):
        mass = link.number("mass", GUESSED_MASS, positive=True)
        length = link.number("length", GUESSED_LENGTH, positive=True)
        inertial = _bar(mass, link.number("centre", length / 2), link.number("inertia", mass * length**2 / 12, low=0))
        rotation = cleaned((np.eye(3) if index else rotation) @ turn(Z, exact_angle(link.angle("zero", 0.0))))
        names = link.text("name", f"link{index + 1}"), link.text("joint", f"joint{index + 1}")
        bodies.append(Body(*names, "revolute", index - 1, rotation, lengths[-1] * X, Z, inertial, index))
        lengths.append(length)
    keys = {"m": "mass", "l": "length"}
    guessed = [f"{s}{n}" for n, link in enumerate(links, 1) for s, key in keys.items() if key not in link]
    notice = f"No guess for {', '.join(guessed)}: starting from {GUESSED_MASS:g} kg and {GUESSED_LENGTH:g} m a link."
    joints, notices = tuple(Joint(body.joint) for body in bodies), (notice,) if guessed else ()
    return Robot(
        name, joints, tuple(bodies), np.array(GRAVITY), np.eye(len(joints)), tuple(lengths[1:]), notices=notices
    )


def _bar(mass: float, centre: float, inertia: float) -> Inertial:
    """A slender bar along x. Its inertia about x never enters the torque; it makes the body strictly possible."""
    return Inertial.about_centre(mass, centre * X, np.diag([inertia / 20, inertia, inertia]))
