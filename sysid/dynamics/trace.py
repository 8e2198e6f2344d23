"""Arithmetic that writes itself down as LLVM instructions, each of which acts on `LANES` numbers at once.

Plain numbers stay plain numbers, and zeros and ones leave no trace. No instruction is written twice.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any

LANES = 8  # one AVX-512 register, or two or four narrower ones
VECTOR = f"<{LANES} x double>"
DECLARATIONS = "\n".join(f"declare {VECTOR} @llvm.{name}.v{LANES}f64({VECTOR})" for name in ("fabs", "sqrt"))

_ROUNDER = 1.5 * 2**52  # adding it leaves no bits for a fraction
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(8)]  # to 1e-11 within ± π/2
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(9)]
_EXPONENTIAL = [1 / math.factorial(k) for k in range(7)]
_SQUARINGS = 6
_LEAST_EXPONENT = -40.0  # below it, the exponential is nothing beside 1


class Traced:
    """The result of one instruction."""

    def __init__(self, trace: Trace, name: str) -> None:
        self.trace, self.name = trace, name

    def __add__(self, other: Any) -> Any:
        return self if _equals(other, 0) else self.trace.binary("fadd", self, other)

    def __sub__(self, other: Any) -> Any:
        if other is self:
            return 0.0
        return self if _equals(other, 0) else self.trace.binary("fsub", self, other)

    def __rsub__(self, other: Any) -> Any:
        return -self if _equals(other, 0) else self.trace.binary("fsub", other, self)

    def __mul__(self, other: Any) -> Any:
        if _equals(other, 0):
            return 0.0
        if _equals(other, 1):
            return self
        return -self if _equals(other, -1) else self.trace.binary("fmul", self, other)

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / other)

    def __rtruediv__(self, other: Any) -> Any:
        return self.trace.binary("fdiv", 1.0, self) * other

    def __neg__(self) -> Traced:
        return self.trace.write(f"fneg {VECTOR} {self.name}")

    __radd__ = __add__
    __rmul__ = __mul__


class Trace:
    """The instructions so far. It also has the `Functions` that drive terms use.

    Sines and exponentials are polynomials, since a library's would be called for one lane at a time.
    """

    def __init__(self) -> None:
        self._results: dict[str, Traced] = {}

    @property
    def text(self) -> str:
        return "\n".join(f"{result.name} = {instruction}" for instruction, result in self._results.items())

    def write(self, instruction: str) -> Traced:
        if instruction not in self._results:
            self._results[instruction] = Traced(self, f"%x{len(self._results)}")
        return self._results[instruction]

    def binary(self, operation: str, left: Any, right: Any) -> Traced:
        operands = [operand(left), operand(right)]
        if operation in ("fadd", "fmul"):
            operands.sort()
        return self.write(f"{operation} contract {VECTOR} {', '.join(operands)}")

    def minimum(self, x: Any, bound: Any) -> Any:
        """The bound, if x is not a number."""
        return self._chosen("olt", x, bound)

    def maximum(self, x: Any, bound: Any) -> Any:
        return self._chosen("ogt", x, bound)

    def clip(self, x: Any, low: Any, high: Any) -> Any:
        if _equals(low, 0) and _equals(high, 0):
            return 0.0
        return self.minimum(self.maximum(x, low), high)

    def abs(self, x: Any) -> Any:
        return self.write(f"call {VECTOR} @llvm.fabs.v{LANES}f64({VECTOR} {operand(x)})")

    def sqrt(self, x: Any) -> Any:
        return self.write(f"call {VECTOR} @llvm.sqrt.v{LANES}f64({VECTOR} {operand(x)})")

    def reciprocal(self, x: Any) -> Any:
        return 1 / x

    def exp(self, x: Any) -> Any:
        power = _polynomial(_EXPONENTIAL, self.maximum(x, _LEAST_EXPONENT) / 2**_SQUARINGS)
        for _ in range(_SQUARINGS):
            power = power * power
        return power

    def sin(self, angle: Any) -> Any:
        sine, cosine = self._of_half(angle)
        return 2 * sine * cosine

    def cos(self, angle: Any) -> Any:
        sine, _ = self._of_half(angle)
        return 1 - 2 * sine * sine

    def _of_half(self, angle: Any) -> tuple[Any, Any]:
        """The sine and cosine of half of what is left of the angle after whole turns."""
        turns = (angle / math.tau + _ROUNDER) - _ROUNDER
        half = angle / 2 - math.pi * turns
        return half * _polynomial(_SINE, half * half), _polynomial(_COSINE, half * half)

    def _chosen(self, comparison: str, x: Any, bound: Any) -> Traced:
        holds = self.write(f"fcmp {comparison} {VECTOR} {operand(x)}, {operand(bound)}")
        return self.write(f"select <{LANES} x i1> {holds.name}, {VECTOR} {operand(x)}, {VECTOR} {operand(bound)}")


def operand(x: Traced | float) -> str:
    """As an instruction names it."""
    if isinstance(x, Traced):
        return x.name
    return "<" + ", ".join([f"double 0x{struct.pack('>d', x).hex()}"] * LANES) + ">"


def _equals(x: Any, number: float) -> bool:
    return not isinstance(x, Traced) and bool(x == number)


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total
