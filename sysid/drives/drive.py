"""One motor's values of the drive terms, and the names by which a fit knows them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.table import EVERY_TERM, TERMS
from sysid.drives.term import Coefficient, DriveTerm, Shape, ShapeParameter


class DriveParameter(NamedTuple):
    """One coefficient of one term at one motor: a column of the regressor."""

    law: str  # the term's name
    motor: int
    shape: Shape = ()
    place: int = 0  # among the term's coefficients

    @property
    def term(self) -> DriveTerm:
        return EVERY_TERM[self.law]

    @property
    def coefficient(self) -> Coefficient:
        return self.term.coefficients[self.place]

    @property
    def name(self) -> str:
        """As in `viscous2`."""
        return f"{self.coefficient.name}{self.motor + 1}"

    @property
    def term_name(self) -> str:
        """The name of its term at its motor. For a term with one coefficient it is `name`."""
        return f"{self.law}{self.motor + 1}"


def parameters_of(term: DriveTerm, motor: int, shape: Shape | None = None) -> tuple[DriveParameter, ...]:
    """All the coefficients of a term at a motor."""
    shape = term.default_shape if shape is None else shape
    return tuple(DriveParameter(term.name, motor, shape, place) for place in range(len(term.coefficients)))


def value_kinds() -> dict[str, Coefficient | ShapeParameter]:
    """Every value that a drive can have, by name: the coefficients, then the shape parameters."""
    coefficients = {own.name: own for term in EVERY_TERM.values() for own in term.coefficients}
    shapes = {parameter.name: parameter for term in TERMS.values() for parameter in term.shape_parameters}
    return {**coefficients, **shapes}


class Drive:
    """What one motor and its gear add to the rigid bodies' torque, all seen from the joint side. It never changes.

    Each name of `value_kinds` is an attribute. One that was not stated is zero, or a shape parameter's default.
    """

    def __init__(self, **stated: float) -> None:
        if strangers := stated.keys() - value_kinds().keys():
            raise TypeError(f"No drive term has the values {sorted(strangers)}")
        vars(self).update(stated)

    def __getattr__(self, name: str) -> float:
        kind = value_kinds().get(name)
        if kind is None:
            raise AttributeError(f"A drive has no {name!r}; it has {', '.join(value_kinds())}")
        return kind.default if isinstance(kind, ShapeParameter) else 0.0

    def __setattr__(self, name: str, value: float) -> None:
        raise AttributeError("A drive cannot be changed")

    @property
    def stated(self) -> dict[str, float]:
        """The values that were given, even where they equal the default."""
        return dict(vars(self))

    @property
    def values(self) -> dict[str, float]:
        """Every value, stated or not."""
        return {name: getattr(self, name) for name in value_kinds()}

    def changed(self, **values: float) -> Drive:
        return Drive(**{**vars(self), **values})

    def without(self, terms: Iterable[DriveTerm]) -> Drive:
        gone: set[str] = set()
        for term in terms:
            gone.update(coefficient.name for coefficient in term.coefficients)
            gone.update(parameter.name for parameter in term.shape_parameters)
        return Drive(**{name: value for name, value in vars(self).items() if name not in gone})

    def shape(self, term: DriveTerm) -> Shape:
        return tuple(float(getattr(self, parameter.name)) for parameter in term.shape_parameters)

    def has(self, term: DriveTerm) -> bool:
        """Whether the term gives any torque."""
        return any(vars(self).get(coefficient.name) for coefficient in term.coefficients)

    def parameters(self, motor: int) -> Iterator[DriveParameter]:
        """Those of the terms that it has, if it is the drive of this motor."""
        for term in TERMS.values():
            if self.has(term):
                yield from parameters_of(term, motor, self.shape(term))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Drive) and self.values == other.values

    def __hash__(self) -> int:
        return hash(tuple(self.values.items()))

    def __repr__(self) -> str:
        return f"Drive({', '.join(f'{name}={value!r}' for name, value in self.values.items())})"


def drives_from(parameters: Sequence[DriveParameter], values: Iterable[float], motors: int) -> list[Drive]:
    """Each motor's drive, with these values of these parameters and nothing else."""
    stated: list[dict[str, float]] = [{} for _ in range(motors)]
    for parameter, value in zip(parameters, values, strict=True):
        own = stated[parameter.motor]
        own[parameter.coefficient.name] = float(value)
        own.update(zip((kind.name for kind in parameter.term.shape_parameters), parameter.shape, strict=True))
    return [Drive(**own) for own in stated]


def nonnegative_sums(parameters: Sequence[DriveParameter]) -> Array:
    """Rows, (sums, parameters) of 0 and 1, whose products with the values physics keeps from going below zero.

    They are each coefficient that is not signed, then each breakaway friction of which a signed one is a part.
    """
    rows = [row for row, own in zip(np.eye(len(parameters)), parameters, strict=True) if not own.coefficient.signed]
    for motor in sorted({own.motor for own in parameters if own.coefficient.breakaway and own.coefficient.signed}):
        rows.append(np.array([own.motor == motor and own.coefficient.breakaway for own in parameters], float))
    return np.reshape(rows, (len(rows), len(parameters)))
