"""A fit's tilted base and joint zeros, as changes to the description's frames.

A fit has the tilt in its gravity, but a simulator's world is level. So an export turns the arm instead.
"""

import math
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.notices import Notice
from sysid.robot.robot import Body, Robot
from sysid.robot.rotations import turn
from sysid.wording import listed

_ROUNDING = 1e-12  # rad or m


def tilt_of(arm: Robot, nominal: Robot) -> Array | None:
    """The least rotation (3, 3) that takes the arm's gravity to the nominal one. None if they agree."""
    normal = np.cross(arm.gravity, nominal.gravity)
    sine, cosine = float(np.linalg.norm(normal)), arm.gravity @ nominal.gravity
    return turn(normal / sine, math.atan2(sine, cosine)) if sine > _ROUNDING * cosine else None


def levelled(arm: Robot, nominal: Robot) -> Robot:
    """With the same torque under the nominal gravity: each joint on the base is turned where it stands."""
    tilt = tilt_of(arm, nominal)
    if tilt is None:
        return arm
    bodies = (replace(body, rotation=tilt @ body.rotation) if body.parent < 0 else body for body in arm.bodies)
    return replace(arm, bodies=tuple(bodies), gravity=nominal.gravity)


def zero_of(body: Body, nominal: Body) -> float:
    """How much further the body's joint stands than the description says at the same logged position, in rad or m."""
    if body.kind != "revolute":
        return body.offset - nominal.offset
    change = nominal.rotation.T @ body.rotation
    angle = math.atan2(body.axis @ (change - change.T)[[2, 0, 1], [1, 2, 0]], np.trace(change) - 1)
    return angle if abs(angle) > _ROUNDING else 0.0


def placement_notices(arm: Robot, nominal: Robot) -> list[str]:
    changes = []
    if (tilt := tilt_of(arm, nominal)) is not None:
        degrees = math.degrees(math.acos(min(1.0, (np.trace(tilt) - 1) / 2)))
        changes.append(f"the base is tilted by {degrees:.2f}°")
    for body, drawn in zip(arm.bodies, nominal.bodies, strict=True):
        if body.joint in arm.joint_names and (zero := zero_of(body, drawn)):
            changes.append(f"the zero of {body.joint} is turned by {math.degrees(zero):.2f}°")
    if not changes:
        return []
    words = f"The file has the arm as built: {listed(changes)}. Give it the angles as they are logged."
    return [Notice("as-built", words)]
