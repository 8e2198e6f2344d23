"""Programs that were written against a released controller must work with a new one."""

import inspect
import json
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from stored_files import controller_calls, run

STORED = Path(__file__).parents[1] / "stored" / "v1"
LAW = "(q, qd, q_ref, qd_ref, qdd_ref)"
SIGNATURES = {
    "control": LAW,
    "feedforward": LAW,
    "compensate_gravity": "(q)",
    "inverse_dynamics": "(q, qd, qdd)",
    "gravity": "(q)",
    "mass_matrix": "(q)",
    "usable": "(*vectors)",
}

# Declaring the functions again is an error unless the header agrees.
CALLER = r"""
#include <math.h>
#include <stdio.h>
#include "arm.h"

int arm_control(const REAL *, const REAL *, const REAL *, const REAL *, const REAL *, REAL *);
int arm_feedforward(const REAL *, const REAL *, const REAL *, const REAL *, const REAL *, REAL *);
int arm_compensate_gravity(const REAL *, REAL *);
void arm_inverse_dynamics(const REAL *, const REAL *, const REAL *, REAL *);
void arm_gravity(const REAL *, REAL *);
void arm_mass_matrix(const REAL *, REAL *);

static REAL in[5][ARM_JOINTS], out[ARM_JOINTS * ARM_JOINTS];

static void show(int count) {
    for (int k = 0; k < count; k++) printf("%.17g ", (double)out[k]);
    printf("\n");
}

int main(void) {
    double x;
    for (int k = 0; k < 5 * ARM_JOINTS && scanf("%lf", &x) == 1; k++) in[k / ARM_JOINTS][k % ARM_JOINTS] = (REAL)x;
    int status = arm_control(in[0], in[1], in[2], in[3], in[4], out);
    show(ARM_JOINTS);
    status += arm_feedforward(in[0], in[1], in[2], in[3], in[4], out);
    show(ARM_JOINTS);
    status += arm_compensate_gravity(in[2], out);
    show(ARM_JOINTS);
    arm_inverse_dynamics(in[2], in[3], in[4], out);
    show(ARM_JOINTS);
    arm_gravity(in[2], out);
    show(ARM_JOINTS);
    arm_mass_matrix(in[2], out);
    show(ARM_JOINTS * ARM_JOINTS);

    in[4][0] = 1e6;
    int clamped = arm_control(in[0], in[1], in[2], in[3], in[4], out);
    in[0][0] = NAN;
    int bad = arm_control(in[0], in[1], in[2], in[3], in[4], out);
    printf("%d %d %d %d %d %d %g\n", status, clamped, bad, ARM_OK, ARM_CLAMPED, ARM_BAD_INPUT, (double)ARM_RATE);
    return 0;
}
"""


def test_the_python_module(tmp_path):
    options = "--rate", 500, "--bandwidth", 4, "--no-gravity"
    run("controller", STORED / "geared" / "fit.json", "-o", tmp_path / "arm.py", *options)
    arm, omega = runpy.run_path(str(tmp_path / "arm.py")), 2 * np.pi * 4
    assert {name: str(inspect.signature(arm[name])) for name in SIGNATURES} == SIGNATURES
    assert (list(arm["JOINT_NAMES"]), list(arm["TORQUE_LIMITS"])) == (["joint1", "joint2"], [40, 15])
    assert (arm["RATE"], arm["WITH_GRAVITY"], arm["FRICTION_ONSET"]) == (500, False, 0.01)
    assert (arm["STIFFNESS"], arm["DAMPING"]) == pytest.approx((omega**2, 2 * omega))

    rest = [0.0, 0.0]
    for name, inputs in ("KP", (rest, [0.001] * 2)), ("KD", ([-0.001] * 2, rest)):
        torque = arm["feedforward"](rest, *inputs, rest, rest)
        assert isinstance(torque, list) and torque == pytest.approx(0.001 * np.array(arm[name]), rel=0.01)
    assert arm["usable"](rest, rest) and not arm["usable"](rest, [np.nan, 0])
    assert arm["control"]([np.nan, 0], rest, rest, rest, rest) == rest
    with pytest.raises(ValueError, match="joint2"):
        arm["gravity"]([0.0])


@pytest.mark.parametrize(("case", "real"), [("spatial", "double"), ("geared", "float"), ("every-term", "double")])
def test_a_c_program(case, real, tmp_path):
    run("controller", STORED / case / "fit.json", "-o", tmp_path / "arm.c", *["--single"] * (real == "float"))
    (tmp_path / "caller.c").write_text(CALLER)
    compiler = ["cc", "-std=c99", "-Wall", "-Werror", f"-DREAL={real}", "caller.c", "arm.c", "-o", "caller", "-lm"]
    subprocess.run(compiler, cwd=tmp_path, check=True)

    expected = json.loads((STORED / case / "expected.json").read_text())["controller"]
    inputs = " ".join(map(str, np.ravel(controller_calls(len(expected["gravity"]))["control"])))
    *lines, last = subprocess.check_output([tmp_path / "caller"], input=inputs, text=True).splitlines()
    for line, (name, wanted) in zip(lines, expected.items(), strict=True):
        assert np.array(line.split(), float) == pytest.approx(np.ravel(wanted), rel=1e-4, abs=1e-4), name
    clamped = 0 if case == "every-term" else 1  # that arm has no limits
    assert last == f"0 {clamped} 2 0 1 2 1000"
