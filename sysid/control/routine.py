"""A function of a generated controller, in no particular language. A back end prints it, and decides nothing.

The arithmetic is in straight-line programs. A few statements on whole vectors join those, so that the long programs
are printed once and called, and so that a law can leave early when its input is broken.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import sympy
from sympy import Expr

from sysid.dynamics.program import Program
from sysid.dynamics.recorder import Recorder

STATE = "state"  # the name of the vector that the caller keeps from one tick to the next


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]  # () for a number, (length,) for a vector, (rows, columns) for a matrix

    @property
    def symbol(self) -> Expr:
        """What stands for one of its elements in `elementwise`."""
        return sympy.Symbol(self.name)


class Constant(NamedTuple):
    name: str
    value: bool | float | tuple[float, ...]
    remark: str = ""

    @property
    def variable(self) -> Variable:
        return Variable(self.name, (len(self.value),) if isinstance(self.value, tuple) else ())


class Unrolled(NamedTuple):
    """The program's inputs are all the elements of the operands, and its outputs are all those of the result."""

    result: Variable
    program: Program
    operands: tuple[Variable, ...]


class Elementwise(NamedTuple):
    """The program gives one element of the result, from the same element of each operand."""

    result: Variable
    program: Program
    operands: tuple[Variable, ...]


class Clamp(NamedTuple):
    """Each element of `vector`, within ± its limit. If that changes any, the status is "clamped"."""

    result: Variable
    vector: Variable
    limits: Variable


class Call(NamedTuple):
    result: Variable
    routine: Routine
    operands: tuple[Variable, ...]


class Guard(NamedTuple):
    """Leave with the status "bad input" if an element of the operands is NaN, infinite, or beyond ± `bound`."""

    operands: tuple[Variable, ...]
    bound: float
    instead: Call | Elementwise | None  # gives the routine's result; without it, the state stays as it is


class Unless(NamedTuple):
    """Statements that run only if a constant is false."""

    flag: Variable
    body: tuple[Statement, ...]


Assignment = Unrolled | Elementwise | Clamp | Call
Statement = Assignment | Guard | Unless


@dataclass(frozen=True, eq=False)
class Routine:
    """Its result is assigned last, so in C it may share its memory with an argument."""

    name: str
    purpose: str
    arguments: tuple[Variable, ...]
    steps: tuple[Statement, ...]
    last: Assignment
    public: bool = False

    @property
    def result(self) -> Variable:
        return self.last.result

    @property
    def takes_state(self) -> bool:
        """Whether the caller passes it the state, as its first argument."""
        return self.public and self.arguments[0].name == STATE

    @property
    def statements(self) -> list[Statement]:
        """All of them, with those that are inside others."""
        return _flattened((*self.steps, self.last))

    @property
    def has_status(self) -> bool:
        if isinstance(self.last, Call) and self.last.routine.has_status:
            return True
        return any(isinstance(statement, Guard | Clamp) for statement in self.statements)


def elementwise(result: Variable, formula: Expr, *operands: Variable) -> Elementwise:
    """`formula` is a polynomial in the operands' symbols."""
    recorder = Recorder([operand.symbol for operand in operands])
    return Elementwise(result, recorder.program([formula]), operands)


def with_callees(routines: list[Routine]) -> list[Routine]:
    """These routines and all that they call, each after those that it calls."""
    ordered: list[Routine] = []
    for routine in routines:
        callees = [statement.routine for statement in routine.statements if isinstance(statement, Call)]
        ordered += [*with_callees(callees), routine]
    return list(dict.fromkeys(ordered))


def _flattened(statements: tuple[Statement, ...]) -> list[Statement]:
    found: list[Statement] = []
    for statement in statements:
        found.append(statement)
        if isinstance(statement, Unless):
            found += _flattened(statement.body)
        elif isinstance(statement, Guard) and statement.instead is not None:
            found.append(statement.instead)
    return found
