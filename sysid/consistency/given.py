"""What the user says about the links: known values, bounds on values, and the assumption of uniform rods."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from sysid.consistency.link_values import TOTAL, is_inertia, is_positive, physical_values, unit_of
from sysid.errors import SysidError, unknown
from sysid.estimation.records import Settings
from sysid.robot.robot import Robot

Known = Mapping[str, float | tuple[float, float]]  # a value, or (low, high)
Ranges = Mapping[str, tuple[float, float]]  # (low, high), which are equal for an exact value

ASSUMPTIONS = ("rods",)
_UNBOUNDED = (-math.inf, math.inf)
_LARGEST = 1e9  # in SI units: beyond any arm
_SMALLEST = _LARGEST**-1.5  # and below any, though a point mass may be given a tiny inertia
_ROUNDING = 1e-9  # relative: two known values that differ by less agree
_NO_INERTIA = 1e-12  # kg·m²


@dataclass(frozen=True)
class Given:
    """The constraints on the links' values. By default there are none."""

    ranges: Ranges = field(default_factory=dict)
    rods: bool = False

    @staticmethod
    def of(robot: Robot, settings: Settings) -> Given:
        return Given(_ranges_of(known_of_links(robot, settings.known)), settings.assume == "rods")

    def __bool__(self) -> bool:
        return bool(self.ranges) or self.rods

    def range_of(self, name: str) -> tuple[float, float]:
        """What the user and physics allow of a value."""
        low, high = self.ranges.get(name, _UNBOUNDED)
        if is_positive(name):
            low = max(low, 0.0)
        return low, high


def known_of_links(robot: Robot, known: Known) -> Known:
    """The known values without the drive parameters, which the estimator has already fixed."""
    names = {TOTAL, *physical_values(robot)}
    return {name: entry for name, entry in known.items() if name in names}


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

    given = Given(_ranges_of(known or {}))
    _check_total(given, len(robot.bodies))
    for number in range(1, len(robot.bodies) + 1):
        if assume:
            _check_rod(given, number)
        elif robot.lengths is None:
            _check_inertia(given, number)


def _ranges_of(known: Known) -> Ranges:
    ranges = {}
    for name, entry in known.items():
        low, high = np.broadcast_to(np.asarray(entry, float), 2)
        ranges[name] = (float(low), float(high))
    return ranges


def _check_entry(name: str, entry: Any) -> None:
    is_pair = isinstance(entry, tuple | list | np.ndarray) and np.iterable(entry) and len(entry) == 2
    low, high = entry if is_pair else (entry, entry)
    if not (_is_number(low) and _is_number(high)):
        raise SysidError(f"The known {name} must be a number in {unit_of(name)}, or (low, high), and not {entry!r}.")
    if low > high:
        raise SysidError(f"The bounds on {name} are ({low:g}, {high:g}). Give the lower one first.")
    if is_positive(name) and high <= 0:
        hint = " For a point mass, give a small value such as 1e-6." if is_inertia(name) and high == 0 else ""
        raise SysidError(f"The known {name} must be above zero, and not {entry!r}.{hint}")
    least = _SMALLEST if is_positive(name) else -_LARGEST
    if low > _LARGEST or high < least:
        raise SysidError(f"The known {name} is {entry!r}, which no arm has. Give it in {unit_of(name)}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _check_total(given: Given, links: int) -> None:
    least, most = np.sum([given.range_of(f"m{number}") for number in range(1, links + 1)], axis=0)
    low, high = given.range_of(TOTAL)
    room = _ROUNDING if least == most else -_ROUNDING  # a link that is not known exactly needs some mass to be left
    if least > high * (1 + room):
        summed, total = f"at least {least:g}", high
    elif most < low * (1 - room):
        summed, total = f"at most {most:g}", low
    else:
        return
    raise SysidError(
        f"The known link masses add up to {summed} kg, which does not fit a total mass of {total:g} kg. "
        "The total is that of the moving links. Correct one of them, or leave it out."
    )


def _check_rod(given: Given, number: int) -> None:
    """A uniform rod has lg = l/2 and J = m·l²/12."""
    mass, length, centre, inertia = (given.range_of(f"{symbol}{number}") for symbol in ("m", "l", "lg", "J"))
    shortest = max(length[0], 2 * centre[0])
    longest = min(length[1], 2 * centre[1])
    least_inertia = mass[0] * shortest**2 / 12
    most_inertia = mass[1] * longest * longest / 12
    has_length = longest > 0 and shortest <= longest * (1 + _ROUNDING)
    too_much = least_inertia > inertia[1] * (1 + _ROUNDING)
    too_little = inertia[0] > most_inertia + _NO_INERTIA
    if not has_length or too_much or too_little:
        raise SysidError(
            f"The known values of link {number} are not those of a uniform rod, which has lg = l/2 and J = m·l²/12. "
            "Leave out one of them, or the assumption."
        )


def _check_inertia(given: Given, number: int) -> None:
    """Every body has Ixx ≤ Iyy + Izz and 2·|Iyz| ≤ Ixx, and the same about its other axes."""
    for a, b, c in ("xyz", "yzx", "zxy"):
        own, first, second = (f"I{axis}{axis}{number}" for axis in (a, b, c))
        least_own, most_own = given.range_of(own)
        if least_own > given.range_of(first)[1] + given.range_of(second)[1]:
            raise SysidError(f"The known {own} exceeds {first} + {second}, which is true of no body. Correct it.")
        product = f"I{''.join(sorted(b + c))}{number}"
        low, high = given.range_of(product)
        if 2 * max(low, -high) > most_own:
            raise SysidError(f"The known {product} exceeds half of {own}, which is true of no body. Correct it.")
