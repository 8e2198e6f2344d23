"""The equations of motion in closed form, read off the derived program.

The program is run on Fourier series in the joint angles. Products of sines and cosines then collapse by themselves
into the textbook's cos(θ1 + θ2), with no search for a simplification. The series of a large arm are too long to
read, and are given up early.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

import numpy as np

from sysid.dynamics.base import BaseParameter
from sysid.dynamics.program import Program, Sum
from sysid.dynamics.rigid import Dynamics
from sysid.robot.inertial import PARAMETERS

TERM_LIMIT = 600  # in all of φ
_PRODUCT_LIMIT = 4 * TERM_LIMIT  # in any one step
_GRAIN = 10**9  # multiples are whole numbers of its reciprocal, so that a mimic joint's add up exactly
_NOTHING = 1e-12  # of a series' largest product: what is left of terms that cancel

# From the powers of q, q̇ and q̈ and the multiples k of q, all in one tuple, to the coefficient of exp(i·k·q).
_Series = dict[tuple[int, ...], complex]


class Symbol(NamedTuple):
    """Such as ("qd", 2) for q̇2, ("lg", 1) or ("g", 0). A base parameter is ("psi", its number)."""

    stem: str
    number: int


class Wave(NamedTuple):
    """function(multiples·q + phase)"""

    multiples: tuple[float, ...]
    function: str  # "cos" or "sin"
    phase: float = 0.0


class Monomial(NamedTuple):
    coefficient: float
    symbols: tuple[Symbol, ...]  # repeated for a power
    wave: Wave | None = None


Formula = tuple[Monomial, ...]  # their sum


@dataclass(frozen=True)
class EquationsOfMotion:
    """τ = φ·ψ = M·q̈ + C·q̇ + g. C is made of the Christoffel symbols, so that Ṁ − 2C is skew-symmetric."""

    regressor: list[list[Formula]]  # (joints, base parameters)
    mass: list[list[Formula]]  # (joints, joints)
    coriolis: list[list[Formula]]  # (joints, joints)
    gravity: list[Formula]  # (joints,), with the symbol g for the size of gravity


class _TooLong(Exception):
    pass


def equations_of(dynamics: Dynamics) -> EquationsOfMotion | None:
    """None for an arm whose regressor has more than `TERM_LIMIT` terms."""
    size, count = dynamics.robot.size, len(dynamics.parameters)
    g = float(np.linalg.norm(dynamics.robot.gravity))
    entries = []
    try:
        for series in _expanded(dynamics.program):
            entries.append(_formula(series, size, g))
            if sum(map(len, entries)) > TERM_LIMIT:
                return None
    except _TooLong:
        return None
    regressor = [entries[joint * count : (joint + 1) * count] for joint in range(size)]
    torques = [
        [term._replace(symbols=(Symbol("psi", k), *term.symbols)) for k, entry in enumerate(row, 1) for term in entry]
        for row in regressor
    ]
    joints = range(1, size + 1)
    return EquationsOfMotion(
        regressor,
        [[_derivative(torque, Symbol("qdd", k), 1.0) for k in joints] for torque in torques],
        [[_derivative(torque, Symbol("qd", k), 0.5) for k in joints] for torque in torques],
        [tuple(term for term in torque if Symbol("g", 0) in term.symbols) for torque in torques],
    )


def definition_of(parameter: BaseParameter, planar: bool) -> Formula:
    """A planar arm's in m, l, lg and J; another's in the standard parameters, without its minor shares."""
    terms = []
    for share in parameter.major:
        body, kind = share.standard // 10 + 1, PARAMETERS[share.standard % 10]
        m, lg = Symbol("m", body), Symbol("lg", body)
        lengths = [Symbol("l", link) for link, power in enumerate(share.powers, 1) for _ in range(power)]
        if not planar:
            products = [[Symbol(kind, body)]]
        elif kind == "ZZ":
            products = [[Symbol("J", body), *lengths], [m, *lengths, lg, lg]]
        else:
            products = [[m, *lengths, lg] if kind == "MX" else [m, *lengths]]
        terms += [Monomial(share.coefficient, tuple(product)) for product in products]
    return tuple(terms)


def _derivative(formula: list[Monomial], symbol: Symbol, scale: float) -> Formula:
    terms = []
    for coefficient, symbols, wave in formula:
        if symbol in symbols:
            at = symbols.index(symbol)
            terms.append(Monomial(scale * symbols.count(symbol) * coefficient, symbols[:at] + symbols[at + 1 :], wave))
    return tuple(terms)


def _expanded(program: Program) -> Iterator[_Series]:
    width = program.inputs + program.inputs // 3
    values: list[_Series] = [{tuple(int(i == k) for i in range(width)): 1} for k in range(program.inputs)]
    for function, argument in program.steps:
        values.append(_wave(function, argument, program.inputs) if function else _sum(argument, values, width))
        if len(values[-1]) > TERM_LIMIT:
            raise _TooLong
    return (_sum(total, values, width) for total in program.outputs)


def _wave(function: str, angle: Sum, inputs: int) -> _Series:
    """By Euler's formula. An angle is linear in q."""
    linear = {values: coefficient for coefficient, values in angle}
    multiples = [round(_GRAIN * linear.get((joint,), 0.0)) for joint in range(inputs // 3)]
    half = cmath.exp(1j * linear.get((), 0.0)) / (2 if function == "cos" else 2j)
    series: _Series = defaultdict(complex)
    for sign, coefficient in ((1, half), (-1, half.conjugate())):
        series[(0,) * inputs + tuple(sign * k for k in multiples)] += coefficient
    return series


def _sum(total: Sum, values: list[_Series], width: int) -> _Series:
    series: _Series = defaultdict(complex)
    sizes: dict[tuple[int, ...], float] = defaultdict(float)
    for coefficient, factors in total:
        product = [((0,) * width, complex(coefficient))]
        for factor in factors:
            if len(product) * len(values[factor]) > _PRODUCT_LIMIT:
                raise _TooLong
            product = [(tuple(map(add, a, b)), x * y) for a, x in product for b, y in values[factor].items()]
        for key, value in product:
            series[key] += value
            sizes[key] += abs(value)
    return {key: value for key, value in series.items() if abs(value) > _NOTHING * sizes[key]}


def _formula(series: _Series, size: int, g: float) -> Formula:
    """Real terms from conjugate pairs. A term with neither speed nor acceleration is gravity's."""
    inputs = [Symbol(stem, joint + 1) for stem in ("q", "qd", "qdd") for joint in range(size)]
    terms = []
    for key, value in sorted(series.items(), key=lambda item: item[0], reverse=True):
        symbols = tuple(symbol for symbol, power in zip(inputs, key, strict=False) for _ in range(power))
        multiples = tuple(k / _GRAIN for k in key[3 * size :])
        if not any(key[size : 3 * size]):
            symbols, value = (Symbol("g", 0), *symbols), value / g
        if not any(multiples):
            terms.append(Monomial(value.real, symbols))
        elif multiples < (0,) * size:
            continue
        elif abs(value.imag) < 1e-9 * abs(value):
            terms.append(Monomial(2 * value.real, symbols, Wave(multiples, "cos")))
        elif abs(value.real) < 1e-9 * abs(value):
            terms.append(Monomial(-2 * value.imag, symbols, Wave(multiples, "sin")))
        else:
            terms.append(_shifted(2 * value, symbols, multiples))
    return tuple(terms)


def _shifted(value: complex, symbols: tuple[Symbol, ...], multiples: tuple[float, ...]) -> Monomial:
    """Re(value·exp(i·angle)) as one cosine or sine, whichever needs the smaller phase."""
    quarters = round(cmath.phase(value) / (math.pi / 2))
    sign, function = ((1, "cos"), (-1, "sin"), (-1, "cos"), (1, "sin"))[quarters % 4]
    phase = round(cmath.phase(value) - quarters * math.pi / 2, 12)
    return Monomial(sign * abs(value), symbols, Wave(multiples, function, phase))
