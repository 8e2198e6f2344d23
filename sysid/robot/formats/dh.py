"""Denavit–Hartenberg tables, in the standard and the modified (Craig's, Khalil's) convention."""

import numpy as np

from sysid.robot.inertial import Inertial
from sysid.robot.robot import GRAVITY, Body, Joint, Kind, Robot
from sysid.robot.rotations import X, Z, cleaned, exact_angle, rounding_notice, turn
from sysid.toml import Table

LINK_KEYS = ("name", "joint", "type", "a", "alpha", "d", "theta", "mass", "centre", "inertia")


def read_dh(model: Table, name: str) -> Robot:
    """A row is Rz(θ)·Tz(d)·Tx(a)·Rx(α) if standard, and Tx(a)·Rx(α)·Rz(θ)·Tz(d) if modified; q adds to θ or d.

    A body's frame must lie on its own joint's axis. A standard row's frame lies on the next joint's, so its Tx·Rx
    goes to the next body, and its inertial is moved back.
    """
    standard = model.text("dh", choices=("standard", "modified")) == "standard"
    bodies, angles = [], []
    twist, reach = np.eye(3), np.zeros(3)
    for index, row in enumerate(link.only(LINK_KEYS) for link in model.tables("link")):
        alpha, theta = row.angle("alpha", 0.0), row.angle("theta", 0.0)
        own = cleaned(turn(X, exact_angle(alpha))), row.number("a", 0.0) * X
        if not standard:
            twist, reach = own
        rotation = cleaned(twist @ turn(Z, exact_angle(theta)))
        translation = reach + twist @ Z * row.number("d", 0.0)
        inertial = _inertial(row).moved(*own) if standard else _inertial(row)
        kind: Kind = (
            "prismatic" if row.text("type", "", choices=("revolute", "prismatic")) == "prismatic" else "revolute"
        )
        names = row.text("name", f"link{index + 1}"), row.text("joint", f"joint{index + 1}")
        bodies.append(Body(*names, kind, index - 1, rotation, translation, Z, inertial, index))
        angles += [alpha, theta]
        twist, reach = own
    joints, notices = tuple(Joint(body.joint, body.kind) for body in bodies), tuple(rounding_notice(angles))
    return Robot(name, joints, tuple(bodies), np.array(GRAVITY), np.eye(len(joints)), notices=notices)


def _inertial(row: Table) -> Inertial:
    """In the row's own frame. The inertia is about the centre: its diagonal, or the whole matrix."""
    written = row.values.get("inertia")
    if isinstance(written, list) and written and isinstance(written[0], list):
        inertia = row.array("inertia", (3, 3))
        if not np.allclose(inertia, inertia.T, rtol=1e-9, atol=0):
            raise row.wrong("inertia", "symmetric")
    else:
        inertia = np.diag(row.array("inertia", (3,), np.zeros(3)))
    return Inertial.about_centre(row.number("mass", 0.0, low=0), row.array("centre", (3,), np.zeros(3)), inertia)
