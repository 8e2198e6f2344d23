"""Random expressions, through the recorder and the kernel, against SymPy's own evaluation."""

import numpy as np
import pytest
import sympy

from sysid.dynamics.kernel import compile_kernel, evaluate
from sysid.dynamics.recorder import Recorder

X, Y = INPUTS = sympy.symbols("x y")


def run(program, inputs):
    return evaluate(compile_kernel(program), len(program.outputs), inputs)


@pytest.mark.parametrize("seed", range(10))
def test_a_program_computes_what_was_recorded(seed):
    rng, recorder = np.random.default_rng(seed), Recorder(INPUTS)
    inputs = rng.uniform(-1, 1, (2, 5))
    pairs = [(sympy.S.Zero, np.zeros(5)), (sympy.Float(0.5), np.full(5, 0.5)), *zip(INPUTS, inputs, strict=True)]
    for _ in range(25):
        (a, x), (b, y), (c, z) = (pairs[k] for k in rng.integers(len(pairs), size=3))
        if rng.random() < 0.3:
            pairs.append((recorder.call("sin", a - b), np.sin(x - y)))
        else:
            pairs.append((recorder.name(0.3 * a * (b + c) - c**2), 0.3 * x * (y + z) - z**2))
    program, expected = recorder.program(symbol for symbol, _ in pairs), np.array([value for _, value in pairs])
    before = inputs.copy()
    np.testing.assert_allclose(run(program, inputs), expected, atol=1e-12)
    np.testing.assert_allclose(run(program.keeping([20, 9]), inputs), expected[[20, 9]], atol=1e-12)
    np.testing.assert_array_equal(inputs, before)


def test_no_step_is_repeated_or_idle():
    recorder = Recorder(INPUTS)
    recorder.call("cos", X)
    program = recorder.program([recorder.name(X * Y + 1) * X, 2 * recorder.name(1 + Y * X)])
    assert (len(program.steps), program.operations) == (1, 4)


def test_what_is_no_polynomial_is_refused():
    with pytest.raises(ValueError, match="no polynomial"):
        Recorder(INPUTS).name(X / Y)
