"""The <origin> of a URDF's joint, inertial or shape."""

import math
from difflib import get_close_matches

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.robot.rotations import exact_angle, from_quaternion, from_rpy, to_rpy
from sysid.robot.xml import Element, numbers, place

# Attributes that may be left out, and that change the torque.
OPTIONAL = {"origin": ("xyz", "rpy", "quat_xyzw"), "axis": ("xyz",), "mimic": ("joint", "multiplier", "offset")}
SAME_ROTATION = 5e-3  # of a matrix entry: what writing angles with two decimals can change
RIGHT_ANGLE_ROUNDING = 1e-6  # rad: a quaternion this near to multiples of 45° was meant to be exact


def read_origin(origin: Element | None, where: str, *, exact: bool = False) -> tuple[Array, Array]:
    """The rotation (3, 3) and the translation (3,). With `exact`, rounded right angles are made exact."""
    check_spelling(origin, where)
    translation = numbers(origin, "xyz", np.zeros(3), where)
    rpy = numbers(origin, "rpy", np.zeros(3), where)
    rotation = from_rpy(*(map(exact_angle, rpy) if exact else rpy))
    if origin is None or origin.get("quat_xyzw") is None:
        return rotation, translation

    quaternion = numbers(origin, "quat_xyzw", np.zeros(4), where)
    if np.linalg.norm(quaternion) < 1e-9:
        raise SysidError(f"{place(origin, where)}: quat_xyzw is zero. For no rotation, write 0 0 0 1.")
    turned = from_quaternion(np.roll(quaternion, 1))
    if origin.get("rpy") is not None and np.abs(turned - rotation).max() > SAME_ROTATION:
        raise SysidError(f"{place(origin, where)}: rpy and quat_xyzw give different rotations. Remove the wrong one.")
    square = from_rpy(*np.round(to_rpy(turned) / (math.pi / 4)) * math.pi / 4)
    if exact and np.abs(square - turned).max() < RIGHT_ANGLE_ROUNDING:
        turned = square
    return turned, translation


def check_spelling(element: Element | None, where: str) -> None:
    """Refuse a near miss of an attribute that may be left out, since its default would be taken in silence."""
    if element is None:
        return
    names = OPTIONAL[element.tag]
    for name in sorted(set(element.attrib) - set(names))[:8]:
        if get_close_matches(name.lower(), set(names) - set(element.attrib)):
            raise unknown(f"attribute of <{element.tag}>", name, names, place(element, where))
