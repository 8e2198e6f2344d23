"""The names and units of an arm's masses, lengths, centres and inertias, such as `m2` and `Ixx3`."""

from sysid.robot.planar import planar_values
from sysid.robot.robot import Robot

SPATIAL_SYMBOLS = ("m", "cx", "cy", "cz", "Ixx", "Iyy", "Izz", "Ixy", "Ixz", "Iyz")
INERTIA_ENTRIES = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])  # the rows and columns of the matrix, in that order
TOTAL = "mass"  # of the moving bodies


def physical_values(robot: Robot) -> dict[str, float]:
    """A planar arm's m, l, lg and J. For others, the mass, its centre, and the inertia about it in the link frame."""
    if robot.lengths is not None:
        return planar_values(robot)
    values: dict[str, float] = {}
    for number, body in enumerate(robot.bodies, 1):
        inertial = body.inertial
        ten = (inertial.mass, *inertial.centre, *inertial.inertia[INERTIA_ENTRIES])
        for symbol, value in zip(SPATIAL_SYMBOLS, ten, strict=True):
            values[f"{symbol}{number}"] = float(value)
    return values


def symbol_of(name: str) -> str:
    """The name without its link's number."""
    return name.rstrip("0123456789")


def unit_of(name: str) -> str:
    if is_inertia(name):
        return "kg·m²"
    return "kg" if symbol_of(name) in ("m", TOTAL) else "m"


def is_inertia(name: str) -> bool:
    return name.startswith(("I", "J"))


def is_centre(name: str) -> bool:
    return symbol_of(name) in ("lg", "cx", "cy", "cz")


def is_positive(name: str) -> bool:
    """Whether no real body has this value below zero."""
    return symbol_of(name) in (TOTAL, "m", "l", "J", "Ixx", "Iyy", "Izz")
