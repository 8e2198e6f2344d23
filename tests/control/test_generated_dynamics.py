"""The generated inverse dynamics, mass matrix and gravity, executed and compared with Pinocchio."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pinocchio as pin
import pybullet_data
import pytest
from descriptions import random_urdf
from exact_fits import with_drives
from generated_code import LAWS, STRICT, InC, geared_arm, in_python, write

import sysid
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.drives.table import TERMS
from sysid.dynamics.torque import inverse_dynamics

R, P = "revolute", "prismatic"
SHAPES = {
    "one slider": {"kinds": [P]},
    "chain": {"kinds": [R, P, R, R]},
    "tree": {"kinds": [R, R, P, R], "parents": [0, 1, 1, 0]},
    "mimic": {"kinds": [R, R, R], "extra": {3: '<mimic joint="j2" multiplier="-0.7" offset="0.2"/>'}},
}


@pytest.mark.parametrize("shape", [*SHAPES, "iiwa"])
def test_rigid_bodies_match_pinocchio_in_both_languages(shape, tmp_path):
    iiwa = f"{pybullet_data.getDataPath()}/kuka_iiwa/model.urdf"
    urdf = iiwa if shape == "iiwa" else random_urdf(tmp_path / "odd.urdf", 0, **SHAPES[shape])
    robot, model = with_drives(sysid.load_robot(urdf)), pin.buildModelFromUrdf(str(urdf))
    spread, offset = np.zeros((model.nv, robot.size)), np.zeros(model.nv)  # Pinocchio's joints from ours
    for body in robot.bodies:
        row = model.getJointId(body.joint) - 1
        spread[row, body.coordinate], offset[row] = body.multiplier, body.offset
    controller, data = controller_of(robot, Loop.checked()), model.createData()
    for code in (in_python(controller, tmp_path), InC(write(controller, tmp_path / "arm.c"))):
        for q, qd, qdd in np.random.default_rng(0).uniform(-2, 2, (5, 3, robot.size)):
            z = spread @ q + offset
            tau = pin.rnea(model, data, z, spread @ qd, spread @ qdd) @ spread
            np.testing.assert_allclose(code["inverse_dynamics"](q, qd, qdd), tau, atol=1e-8)
            weight = pin.computeGeneralizedGravity(model, data, z) @ spread
            np.testing.assert_allclose(code["gravity"](q), weight, atol=1e-8)
            np.testing.assert_allclose(code["mass_matrix"](q), spread.T @ pin.crba(model, data, z) @ spread, atol=1e-9)


def test_two_link_matches_the_closed_form(tmp_path):
    code = in_python(controller_of(sysid.load_robot("two-link"), Loop.checked()), tmp_path)
    (m1, l1, m2, l2), q = (1.5, 0.4, 1.0, 0.3), (0.3, -1.1)
    last, cross = m2 * l2**2 / 3, m2 * l1 * l2 / 2 * np.cos(q[1])
    mass = [[m1 * l1**2 / 3 + m2 * l1**2 + last + 2 * cross, last + cross], [last + cross, last]]
    outer = 9.81 * m2 * l2 / 2 * np.cos(sum(q))
    np.testing.assert_allclose(code["mass_matrix"](q), mass)
    np.testing.assert_allclose(code["gravity"](q), [9.81 * (m1 / 2 + m2) * l1 * np.cos(q[0]) + outer, outer])


def test_every_drive_term_acts_through_the_coupling(tmp_path):
    arm = geared_arm(scale_error=0.03)
    true_scale = geared_arm()
    assert all(map(arm.joints[0].drive.has, TERMS.values()))
    code, rng = in_python(controller_of(arm, Loop.checked()), tmp_path), np.random.default_rng(1)
    for q, qd, qdd in rng.uniform(0.03, 1, (20, 3, 3)) * rng.choice([-1, 1], (20, 3, 1)):
        tau = inverse_dynamics(arm, q, qd, qdd)[0]
        np.testing.assert_allclose(code["inverse_dynamics"](q, qd, qdd), tau, atol=1e-9)
        pushed = inverse_dynamics(true_scale, q, 0, qdd) - inverse_dynamics(true_scale, q, 0, 0)
        np.testing.assert_allclose(code["mass_matrix"](q) @ qdd, pushed[0], atol=1e-9)


@pytest.mark.parametrize(("single", "gravity", "tolerance"), [(0, 1, 1e-9), (0, 0, 1e-9), (1, 1, 1e-3)])
def test_c_agrees_with_python(single, gravity, tolerance, tmp_path):
    controller = controller_of(geared_arm(), Loop.checked(), gravity=bool(gravity))
    python, c = in_python(controller, tmp_path), InC(write(controller, tmp_path / "arm.c", single), single=single)
    rng = np.random.default_rng(2)
    for q, qd, qdd, error in rng.normal(size=(40, 4, 3)) * 10 ** rng.uniform(-3, 0.3, (40, 4, 1)):
        calls = dict.fromkeys(LAWS, (q, qd, q + error, 0.9 * qd, qdd))
        calls |= {"inverse_dynamics": (q, qd, qdd), "compensate_gravity": (q,), "gravity": (q,), "mass_matrix": (q,)}
        for name, inputs in calls.items():
            np.testing.assert_allclose(c[name](*inputs), python[name](*inputs), rtol=0, atol=tolerance)


def test_an_output_may_be_an_input(tmp_path):
    c = InC(write(controller_of(geared_arm(), Loop.checked(), gravity=False), tmp_path / "arm.c"))
    for name, count in (("control", 5), ("feedforward", 5), ("inverse_dynamics", 3), ("compensate_gravity", 1)):
        for shared in range(count):
            inputs = list(np.random.default_rng(3).uniform(0.1, 0.11, (count, 3)))
            expected = c[name](*inputs)
            getattr(c.library, f"arm_{name}")(*(x.ctypes for x in (*inputs, inputs[shared])))
            np.testing.assert_array_equal(inputs[shared], expected)


def test_c_has_no_state_needs_only_libm_and_links_with_cpp(tmp_path):
    controller = controller_of(geared_arm(), Loop.checked())
    for name, single in (("left.c", False), ("right.c", True)):
        write(controller, tmp_path / name, single)
        subprocess.run(["cc", "-std=c99", "-fno-stack-protector", "-c", name], cwd=tmp_path, check=True)
    for name, suffix in (("left.o", ""), ("right.o", "f")):
        lines = subprocess.run(["nm", "-P", name], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        symbols = [line.split()[:2] for line in lines.splitlines()]
        assert not [symbol for symbol, kind in symbols if kind in "bBdDC"]
        needed = {symbol for symbol, kind in symbols if kind == "U"}
        assert needed and needed <= {name + suffix for name in ("sin", "cos", "exp", "sqrt", "fabs", "copysign")}
    (tmp_path / "main.cpp").write_text(
        '#include "left.h"\n#include "right.h"\nint main() { double a[LEFT_JOINTS] = {}; float b[RIGHT_JOINTS] = {};'
        "return left_compensate_gravity(a, a) + right_compensate_gravity(b, b) + !(a[1] > 1 && b[1] > 1); }"
    )
    subprocess.run(["c++", *STRICT, "main.cpp", "left.o", "right.o", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0


def test_c_refuses_flags_that_remove_its_guards(tmp_path):
    source = write(controller_of(sysid.load_robot("pendulum"), Loop.checked()), tmp_path / "arm.c")
    done = subprocess.run(["cc", "-ffast-math", "-fsyntax-only", source], capture_output=True, text=True)
    assert done.returncode and "-fno-finite-math-only" in done.stderr


def test_python_needs_only_the_standard_library(tmp_path):
    source = write(controller_of(geared_arm(), Loop.checked()), tmp_path / "arm.py")
    assert subprocess.run([sys.executable, "-I", "-S", "-W", "error", source]).returncode == 0


@pytest.mark.parametrize(
    ("stem", "prefix"), [("my arm-2.v1", "my_arm_2_v1"), ("7dof", "arm_7dof"), ("腕", "arm"), ("int", "int")]
)
def test_names_stay_text(stem, prefix, tmp_path):
    robot = sysid.load_robot("two-link")
    names = ('*/ oops /* """\nraise SystemExit\\', "??/\r\u202e $rigid \\N 肘")
    joints = tuple(replace(joint, name=name) for joint, name in zip(robot.joints, names, strict=True))
    controller = controller_of(replace(robot, name=names[0], joints=joints), Loop.checked(), origin=names)
    python, c = in_python(controller, tmp_path), InC(write(controller, tmp_path / f"{stem}.c"), prefix)
    assert python["JOINT_NAMES"] == names
    np.testing.assert_allclose(c["gravity"]([0, 0]), python["gravity"]([0, 0]))
