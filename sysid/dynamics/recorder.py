"""From SymPy expressions to a straight-line program, by naming each intermediate."""

from collections.abc import Iterable, Sequence

import sympy
from sympy import Expr

from sysid.dynamics.program import Program, Step, Sum


def number(value: float) -> Expr:
    """A constant. Zero and ±1 are exact, so that they leave no trace in the program."""
    nearest = round(value)
    return sympy.Integer(nearest) if abs(nearest) <= 1 and abs(value - nearest) < 1e-13 else sympy.Float(value, 17)


class Recorder:
    """Keeps expressions small: `name` replaces one by a symbol and records the step that computes it.

    `unknowns` are symbols that are no input. They stay outside the steps, so that every result is a polynomial in
    them whose coefficients the program computes.
    """

    def __init__(self, inputs: Sequence[Expr], unknowns: Sequence[Expr] = ()) -> None:
        self.unknowns = tuple(unknowns)
        self._inputs = len(inputs)
        self._symbols = list(inputs)
        self._numbers = {symbol: k for k, symbol in enumerate(inputs)}
        self._steps: dict[Step, Expr] = {}

    def name(self, expression: Expr) -> Expr:
        if self.unknowns and expression.has(*self.unknowns):
            parts = self.by_powers(expression).items()
            return sympy.Add(*(sympy.Mul(self.name(c), *map(pow, self.unknowns, powers)) for powers, c in parts))
        if expression.is_Atom or (expression.is_Mul and (-expression).is_Symbol):
            return expression
        return self.call("", expression)

    def call(self, function: str, argument: Expr) -> Expr:
        """A symbol for `function(argument)`. The same step is never recorded twice."""
        step = Step(function, self._sum(argument))
        if step not in self._steps:
            symbol = self._steps[step] = sympy.Symbol(f"x{len(self._symbols)}")
            self._numbers[symbol] = len(self._symbols)
            self._symbols.append(symbol)
        return self._steps[step]

    def by_powers(self, expression: Expr) -> dict[tuple[int, ...], Expr]:
        """The coefficient of each product of powers of the unknowns."""
        if not (self.unknowns and expression.has(*self.unknowns)):
            return {(0,) * len(self.unknowns): expression}
        parts: dict[tuple[int, ...], Expr] = {}
        for term in sympy.Add.make_args(sympy.expand_mul(expression)):
            coefficient, monomial = term.as_independent(*self.unknowns, as_Add=False)
            exponents = monomial.as_powers_dict()
            powers = tuple(int(exponents.get(unknown, 0)) for unknown in self.unknowns)
            parts[powers] = parts.get(powers, 0) + coefficient
        return dict(sorted(parts.items()))

    def program(self, outputs: Iterable[Expr]) -> Program:
        sums = tuple(map(self._sum, outputs))
        return Program(self._inputs, tuple(self._steps), sums).keeping(range(len(sums)))

    def _sum(self, expression: Expr) -> Sum:
        products = []
        for term in sympy.Add.make_args(expression):
            coefficient, rest = term.as_coeff_Mul()
            values: list[int] = []
            for factor in sympy.Mul.make_args(rest) if rest != 1 else ():
                base, power = factor.as_base_exp()
                if not (power.is_Integer and power > 0 and (base.is_Add or base in self._numbers)):
                    raise ValueError(f"{factor} is no polynomial in the program's values")
                values += [self._numbers[base if base.is_Symbol else self.call("", base)]] * int(power)
            if coefficient:
                products.append((float(coefficient), tuple(sorted(values))))
        return tuple(sorted(products, key=lambda product: product[1]))
