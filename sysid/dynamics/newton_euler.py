"""The Newton–Euler recursion on symbols. Every vector is in its own body's joint frame."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy
from sympy import Expr

from sysid import progress
from sysid.dynamics.geometry import Frame, Geometry
from sysid.dynamics.recorder import Recorder, number

DERIVING = "deriving the dynamics"
Vector = tuple[Expr, ...]
ZERO: Vector = (sympy.S.Zero,) * 3
Z: Vector = (sympy.S.Zero, sympy.S.Zero, sympy.S.One)


def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def dot(a: Sequence[Expr], b: Sequence[Expr]) -> Expr:
    return sympy.Add(*(x * y for x, y in zip(a, b, strict=True) if x != 0 and y != 0))


def add(*vectors: Vector) -> Vector:
    return tuple(sympy.Add(*parts) for parts in zip(*vectors, strict=True))


class Placement:
    """Where a body is in its parent, at the given joint position."""

    def __init__(self, recorder: Recorder, frame: Frame, q: Expr, length: Expr) -> None:
        self._name = recorder.name
        self._fixed = [tuple(map(number, row)) for row in frame.rotation]
        self.origin: Vector = tuple(number(x) * length for x in frame.translation)  # in the parent's frame
        position = number(frame.multiplier) * q + number(frame.offset)
        if frame.slides:
            self._cos, self._sin = sympy.S.One, sympy.S.Zero
            self.origin = self._named(add(self.origin, tuple(row[2] * position for row in self._fixed)))
        else:
            self._cos, self._sin = recorder.call("cos", position), recorder.call("sin", position)

    def from_parent(self, vector: Vector) -> Vector:
        vector = self._named(vector)
        x, y, z = self._named(tuple(dot(column, vector) for column in zip(*self._fixed, strict=True)))
        return self._named((self._cos * x + self._sin * y, self._cos * y - self._sin * x, z))

    def to_parent(self, vector: Vector) -> Vector:
        x, y, z = self._named(vector)
        turned = self._named((self._cos * x - self._sin * y, self._sin * x + self._cos * y, z))
        return self._named(tuple(dot(row, turned) for row in self._fixed))

    def _named(self, vector: Vector) -> Vector:
        return tuple(map(self._name, vector))


class BodyMotion(NamedTuple):
    spin: Vector  # ω
    spin_rate: Vector  # ω̇
    acceleration: Vector  # of the origin, less gravity
    tensor: tuple[Vector, ...]  # the rows of [ω̇]× + [ω]×[ω]×: a point at r accelerates by this times r more


def placements(recorder: Recorder, geometry: Geometry, q: Sequence[Expr]) -> list[Placement]:
    """The recorder's unknowns, if it has any, are the lengths of a planar arm's links but the last."""
    lengths = [sympy.S.One, *(recorder.unknowns or [sympy.S.One] * (len(geometry.frames) - 1))]
    return [Placement(recorder, f, q[f.coordinate], length) for f, length in zip(geometry.frames, lengths, strict=True)]


def motions(
    recorder: Recorder, geometry: Geometry, places: Sequence[Placement], qd: Sequence[Expr], qdd: Sequence[Expr]
) -> list[BodyMotion]:
    """The outward pass. Gravity enters as an upward acceleration of the base."""
    name = recorder.name
    base = BodyMotion(ZERO, ZERO, tuple(number(-g) for g in geometry.gravity), (ZERO,) * 3)
    found: list[BodyMotion] = []
    for frame, place in zip(geometry.frames, places, strict=True):
        parent = found[frame.parent] if frame.parent >= 0 else base
        speed, push = ((*ZERO[:2], name(number(frame.multiplier) * x[frame.coordinate])) for x in (qd, qdd))
        spin, rate = place.from_parent(parent.spin), place.from_parent(parent.spin_rate)
        linear = place.from_parent(add(parent.acceleration, tuple(dot(row, place.origin) for row in parent.tensor)))
        if frame.slides:
            linear = add(linear, push, tuple(2 * x for x in cross(spin, speed)))
        else:
            spin, rate = add(spin, speed), add(rate, push, cross(spin, speed))
        spin, rate, linear = (tuple(map(name, vector)) for vector in (spin, rate, linear))
        found.append(BodyMotion(spin, rate, linear, _tensor(recorder, spin, rate)))
    return found


def _tensor(recorder: Recorder, spin: Vector, rate: Vector) -> tuple[Vector, ...]:
    x, y, z = spin
    xx, yy, zz, xy, xz, yz = map(recorder.name, (x * x, y * y, z * z, x * y, x * z, y * z))
    rows = (
        (-yy - zz, xy - rate[2], xz + rate[1]),
        (xy + rate[2], -xx - zz, yz - rate[0]),
        (xz - rate[1], yz + rate[0], -xx - yy),
    )
    return tuple(tuple(map(recorder.name, row)) for row in rows)


def unit_wrenches(recorder: Recorder, motion: BodyMotion) -> list[tuple[Vector, Vector]]:
    """The force, and the moment about the origin, that one unit of each standard parameter needs."""
    units = [tuple(sympy.Integer(i == k) for i in range(3)) for k in range(3)]
    wrenches = [(motion.acceleration, ZERO)]
    wrenches += [(tuple(row[k] for row in motion.tensor), cross(units[k], motion.acceleration)) for k in range(3)]
    for i in range(3):
        for k in range(i + 1):
            rate, momentum = (
                tuple(v[k] if row == i else v[i] if row == k else sympy.S.Zero for row in range(3))
                for v in (motion.spin_rate, motion.spin)
            )
            moment = add(rate, tuple(_named_terms(recorder, x) for x in cross(motion.spin, momentum)))
            wrenches.append((ZERO, tuple(map(recorder.name, moment))))
    return wrenches


def _named_terms(recorder: Recorder, expression: Expr) -> Expr:
    """The expression with each product named apart from its sign, so that products are shared."""
    terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(expression))
    return sympy.Add(*(coefficient * recorder.name(product) for coefficient, product in terms))


def standard_regressor(
    recorder: Recorder, geometry: Geometry, state: Sequence[Sequence[Expr]], parameters: Sequence[int]
) -> dict[tuple[int, int], Expr]:
    """The torque at a joint for one unit of a standard parameter, by (joint, 10·body + parameter).

    By virtual work it is the body's wrench times the velocity that a unit speed of that joint gives the body.
    """
    q, qd, qdd = state
    places = placements(recorder, geometry, q)
    twists: list[dict[int, tuple[Vector, Vector]]] = []  # for each body and joint: linear and angular velocity
    entries = {}
    for i, motion in enumerate(motions(recorder, geometry, places, qd, qdd)):
        frame, place = geometry.frames[i], places[i]
        own = {
            joint: (place.from_parent(add(linear, cross(angular, place.origin))), place.from_parent(angular))
            for joint, (linear, angular) in (twists[frame.parent] if frame.parent >= 0 else {}).items()
        }
        axis = tuple(number(frame.multiplier) * x for x in Z)
        linear, angular = own.get(frame.coordinate, (ZERO, ZERO))
        own[frame.coordinate] = (add(linear, axis), angular) if frame.slides else (linear, add(angular, axis))
        twists.append(own)
        wrenches = unit_wrenches(recorder, motion)
        for joint, (linear, angular) in own.items():
            for k in parameters:
                entries[joint, 10 * i + k] = dot((*linear, *angular), (*wrenches[k][0], *wrenches[k][1]))
        progress.report(DERIVING, 0.8 * ((i + 1) / len(places)) ** 2)
    return entries
