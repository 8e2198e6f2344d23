"""The names of an arm's physical values, and what the user may say about them."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from sysid.errors import SysidError, unknown
from sysid.robot.planar import planar_values
from sysid.robot.robot import Robot

Known = Mapping[str, float | tuple[float, float]]  # a value, or (low, high)
Ranges = Mapping[str, tuple[float, float]]  # (low, high), which are equal for an exact value

SPATIAL = ("m", "cx", "cy", "cz", "Ixx", "Iyy", "Izz", "Ixy", "Ixz", "Iyz")
ENTRIES = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])  # of the inertia matrix, in that order
TOTAL = "mass"  # of the moving bodies
ASSUMPTIONS = ("rods",)
_LARGEST = 1e9  # in SI units, and its inverse the smallest: beyond any arm


def physical_values(robot: Robot) -> dict[str, float]:
    """A planar arm's m, l, lg and J. For others, the mass, its centre, and the inertia about it in the link frame."""
    if robot.lengths is not None:
        return planar_values(robot)
    values: dict[str, float] = {}
    for number, body in enumerate(robot.bodies, 1):
        ten = body.inertial.mass, *body.inertial.centre, *body.inertial.inertia[ENTRIES]
        values |= {f"{symbol}{number}": float(value) for symbol, value in zip(SPATIAL, ten, strict=True)}
    return values


def symbol_of(name: str) -> str:
    return name.rstrip("0123456789")


def unit_of(name: str) -> str:
    return {"m": "kg", "l": "m", "c": "m"}.get(name[0], "kg·m²")


def is_positive(name: str) -> bool:
    """Whether no real body has this value below zero."""
    return symbol_of(name) in (TOTAL, "m", "l", "J", "Ixx", "Iyy", "Izz")


def known_of_links(robot: Robot, known: Known) -> Known:
    """The known values without the drive terms, which the estimator has already fixed."""
    names = {TOTAL, *physical_values(robot)}
    return {name: entry for name, entry in known.items() if name in names}


def limits(known: Known) -> dict[str, tuple[float, float]]:
    pairs = {name: np.broadcast_to(np.asarray(entry, float), 2) for name, entry in known.items()}
    return {name: (float(low), float(high)) for name, (low, high) in pairs.items()}


def check_given(robot: Robot, known: Known | None, assume: str | None) -> None:
    """Refuse what no arm of this kind can satisfy."""
    if assume is not None and assume not in ASSUMPTIONS:
        raise unknown("assumption", assume, ASSUMPTIONS)
    if assume and robot.lengths is None:
        raise SysidError(
            f"'rods' is for planar models, and {robot.name} is not one. Give the link masses as known values instead."
        )
    names = [TOTAL, *physical_values(robot)]
    for name, entry in (known or {}).items():
        if name not in names:
            raise unknown("parameter", name, names, "Known values")
        _check_entry(name, entry)
    ranges = dict.fromkeys(names, (-math.inf, math.inf)) | limits(known or {})
    ranges = {name: (max(low, 0) if is_positive(name) else low, high) for name, (low, high) in ranges.items()}
    _check_total(ranges)
    for number in range(1, len(robot.bodies) + 1):
        if assume:
            _check_rod(ranges, number)
        elif robot.lengths is None:
            _check_inertia(ranges, number)


def _check_entry(name: str, entry: Any) -> None:
    is_pair = isinstance(entry, tuple | list | np.ndarray) and np.iterable(entry) and len(entry) == 2
    ends = list(entry) if is_pair else [entry, entry]
    if not all(isinstance(end, Real) and not isinstance(end, bool) and not math.isnan(end) for end in ends):
        raise SysidError(f"The known {name} must be a number in {unit_of(name)}, or (low, high), and not {entry!r}.")
    low, high = ends
    if low > high:
        raise SysidError(f"The bounds on {name} are ({low:g}, {high:g}). Give the lower one first.")
    if is_positive(name) and high <= 0:
        hint = " For a point mass, give a small value such as 1e-6." if name[0] in "IJ" and not high else ""
        raise SysidError(f"The known {name} must be above zero, and not {entry!r}.{hint}")
    if low > _LARGEST or high < (_LARGEST**-1.5 if is_positive(name) else -_LARGEST):
        raise SysidError(f"The known {name} is {entry!r}, which no arm has. Give it in {unit_of(name)}.")


def _check_total(ranges: Ranges) -> None:
    masses = np.array([ends for name, ends in ranges.items() if symbol_of(name) == "m"])
    (least, most), (low, high) = masses.sum(axis=0), ranges[TOTAL]
    room = 1e-9 if least == most else -1e-9  # a link that is not known exactly needs some mass to be left
    if least > high * (1 + room) or most < low * (1 - room):
        links, total = (f"at least {least:g}", high) if least > high * (1 + room) else (f"at most {most:g}", low)
        raise SysidError(
            f"The known link masses add up to {links} kg, which does not fit a total mass of {total:g} kg. "
            "The total is that of the moving links. Correct one of them, or leave it out."
        )


def _check_rod(ranges: Ranges, number: int) -> None:
    m, length, centre, inertia = (ranges[f"{symbol}{number}"] for symbol in ("m", "l", "lg", "J"))
    shortest, longest = max(length[0], 2 * centre[0]), min(length[1], 2 * centre[1])
    least, most = m[0] * shortest**2 / 12, m[1] * longest * longest / 12
    if longest <= 0 or shortest > longest * (1 + 1e-9) or least > inertia[1] * (1 + 1e-9) or inertia[0] > most + 1e-12:
        raise SysidError(
            f"The known values of link {number} are not those of a uniform rod, which has lg = l/2 and J = m·l²/12. "
            "Leave out one of them, or the assumption."
        )


def _check_inertia(ranges: Ranges, number: int) -> None:
    for a, b, c in ("xyz", "yzx", "zxy"):
        own, first, second = (f"I{axis}{axis}{number}" for axis in (a, b, c))
        if ranges[own][0] > ranges[first][1] + ranges[second][1]:
            raise SysidError(f"The known {own} exceeds {first} + {second}, which is true of no body. Correct it.")
        product = f"I{''.join(sorted(b + c))}{number}"
        if 2 * max(ranges[product][0], -ranges[product][1]) > ranges[own][1]:
            raise SysidError(f"The known {product} exceeds half of {own}, which is true of no body. Correct it.")
