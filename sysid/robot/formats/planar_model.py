"""A planar arm, as a model file describes it."""

import math

import numpy as np

from sysid.errors import SysidError
from sysid.notices import Notice
from sysid.robot.planar import DIRECTIONS, bar
from sysid.robot.robot import GRAVITY, Body, Joint, Robot
from sysid.robot.rotations import X, Z, cleaned, exact_angle, turn
from sysid.toml import Table

LINK_KEYS = ("name", "joint", "mass", "length", "centre", "inertia", "zero")
GUESSED_MASS, GUESSED_LENGTH = 1.0, 0.3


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
        inertial = bar(mass, link.number("centre", length / 2), link.number("inertia", mass * length**2 / 12, low=0))
        rotation = cleaned((np.eye(3) if index else rotation) @ turn(Z, exact_angle(link.angle("zero", 0.0))))
        names = link.text("name", f"link{index + 1}"), link.text("joint", f"joint{index + 1}")
        bodies.append(Body(*names, "revolute", index - 1, rotation, lengths[-1] * X, Z, inertial, index))
        lengths.append(length)
    keys = {"m": "mass", "l": "length"}
    guessed = [f"{s}{n}" for n, link in enumerate(links, 1) for s, key in keys.items() if key not in link]
    notice = Notice(
        "guessed",
        f"No guess for {', '.join(guessed)}: starting from {GUESSED_MASS:g} kg and {GUESSED_LENGTH:g} m a link.",
    )
    joints, notices = tuple(Joint(body.joint) for body in bodies), (notice,) if guessed else ()
    return Robot(
        name, joints, tuple(bodies), np.array(GRAVITY), np.eye(len(joints)), tuple(lengths[1:]), notices=notices
    )
