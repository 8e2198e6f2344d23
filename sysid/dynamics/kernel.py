"""A program as a NumPy function, for many samples at once."""

from collections.abc import Callable, Sequence

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.program import Program, factors, infix

BLOCK = 4096  # samples at a time: enough to hide the interpreter, few enough to stay in the cache
_FUNCTIONS = {"": "", "sin": "sin", "cos": "cos"}


def compile_kernel(program: Program) -> Callable[[Sequence[Array], Array], None]:
    """A function of the inputs, each (samples,), that fills `out`, (outputs, samples), where it is not zero.

    Each output is stored as soon as it can be, and a variable is reused after its last use, so that few arrays
    are alive at once.
    """
    jobs = [(program.inputs + k, 0, k, step.argument) for k, step in enumerate(program.steps)]
    jobs += [(max(factors(total), default=0), 1, k, total) for k, total in enumerate(program.outputs) if total]
    jobs.sort(key=lambda job: job[:3])
    last_use = {value: line for line, job in enumerate(jobs) for value in factors(job[3])}
    names = [f"v{k}" for k in range(program.inputs)]
    lines, free = [f"def kernel(inputs, out):\n    {', '.join(names)}, = inputs"], list[str]()
    for line, (_, is_output, k, total) in enumerate(jobs):
        text = infix(total, names)
        free += [names[value] for value in sorted(set(factors(total))) if last_use[value] == line]
        if is_output:
            lines.append(f"    out[{k}] = {text}")
        else:
            names.append(free.pop() if free else f"v{len(names)}")
            lines.append(f"    {names[-1]} = {_FUNCTIONS[program.steps[k].function]}({text})")
    namespace: dict = {"sin": np.sin, "cos": np.cos}
    exec("\n".join(lines), namespace)  # printed from numbers alone
    return namespace["kernel"]


def evaluate(kernel: Callable[[Sequence[Array], Array], None], outputs: int, inputs: Array) -> Array:
    """(outputs, samples), from inputs (inputs, samples)."""
    out = np.zeros((outputs, inputs.shape[1]))
    for start in range(0, inputs.shape[1], BLOCK):
        block = slice(start, start + BLOCK)
        kernel(list(np.ascontiguousarray(inputs[:, block])), out[:, block])
    return out
