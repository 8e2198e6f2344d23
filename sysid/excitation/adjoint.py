"""Reverse-mode differentiation of a straight-line program, as another such program."""

from collections import defaultdict

from sysid.dynamics.program import Product, Program, Step, Sum

_SLOPES = {"sin": (1.0, "cos"), "cos": (-1.0, "sin")}


def adjoint(program: Program) -> Program:
    """Takes the program's inputs x, then a weight aₖ for each output yₖ that is not zero. Gives ∂(Σ aₖ·yₖ)/∂x.

    It costs about three runs of the program, however many inputs there are.
    """
    outputs = [total for total in program.outputs if total]
    inputs = program.inputs + len(outputs)

    def moved(total: Sum) -> Sum:
        return tuple((c, tuple(v + len(outputs) * (v >= program.inputs) for v in values)) for c, values in total)

    steps = [Step(step.function, moved(step.argument)) for step in program.steps]
    owed: dict[int, list[Product]] = defaultdict(list)  # the terms of the derivative by each value

    def record(function: str, argument: Sum) -> int:
        steps.append(Step(function, argument))
        return inputs + len(steps) - 1

    def pass_back(total: Sum, weight: int) -> None:
        for coefficient, values in total:
            for k, value in enumerate(values):
                owed[value].append((coefficient, (weight, *values[:k], *values[k + 1 :])))

    for k, total in enumerate(outputs):
        pass_back(moved(total), program.inputs + k)
    for k in reversed(range(len(program.steps))):
        function, argument = steps[k]
        if owed[inputs + k]:
            weight = record("", tuple(owed[inputs + k]))
            if function:
                sign, slope = _SLOPES[function]
                weight = record("", ((sign, (weight, record(slope, argument))),))
            pass_back(argument, weight)
    return Program(inputs, tuple(steps), tuple(tuple(owed[k]) for k in range(program.inputs)))
