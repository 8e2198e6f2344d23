"""A straight-line program, in no particular language.

Values are numbered: first the inputs, then one for each step. A step is a sum of products of earlier values, with
perhaps a function applied to it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Product = tuple[float, tuple[int, ...]]  # a coefficient, and the numbers of its factors
Sum = tuple[Product, ...]


class Step(NamedTuple):
    function: str  # such as "sin"; empty for none
    argument: Sum


@dataclass(frozen=True)
class Program:
    inputs: int
    steps: tuple[Step, ...]
    outputs: tuple[Sum, ...]

    def keeping(self, outputs: Iterable[int]) -> Program:
        """These outputs alone, without the steps that only the others need."""
        kept = [self.outputs[k] for k in outputs]
        needed = {value for total in kept for value in factors(total)}
        for value in reversed(range(self.inputs, self.inputs + len(self.steps))):
            if value in needed:
                needed.update(factors(self.steps[value - self.inputs].argument))
        order = sorted(needed.union(range(self.inputs)))
        number = {old: new for new, old in enumerate(order)}

        def renumbered(total: Sum) -> Sum:
            return tuple((coefficient, tuple(number[v] for v in values)) for coefficient, values in total)

        steps = (self.steps[value - self.inputs] for value in order[self.inputs :])
        return Program(
            self.inputs, tuple(Step(s.function, renumbered(s.argument)) for s in steps), tuple(map(renumbered, kept))
        )

    @property
    def operations(self) -> int:
        """Additions, multiplications and function calls."""
        sums = [*(step.argument for step in self.steps), *self.outputs]
        additions = sum(len(total) - 1 for total in sums if total)
        products = sum(len(values) - (abs(c) == 1) for total in sums for c, values in total if values)
        return additions + products + sum(bool(step.function) for step in self.steps)


def factors(total: Sum) -> list[int]:
    return [value for _, values in total for value in values]


def infix(total: Sum, names: Sequence[str], number: Callable[[float], str] = repr) -> str:
    """A sum as Python and C both write it. `names` has the text for each value."""
    text = ""
    for coefficient, values in sorted(total, key=lambda product: product[0] < 0):
        scale = [] if abs(coefficient) == 1 and values else [number(abs(coefficient))]
        sign = (" - " if text else "-") if coefficient < 0 else (" + " if text else "")
        text += sign + "*".join([*scale, *(names[value] for value in values)])
    return text or number(0.0)
