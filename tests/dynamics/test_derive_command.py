import io
import json
import re
import sys

import numpy as np
import pinocchio as pin
import pytest
from matplotlib.mathtext import MathTextParser
from reference_arms import ELBOW, miscalibrated, random_states, skew_poses, standard_regressor, write_urdf

import sysid
from sysid.cli.main import main


@pytest.fixture
def derive(capsys):
    def run(*words):
        assert main(["derive", *map(str, words)]) == 0
        return capsys.readouterr().out

    return run


def evaluated(formulas, data, q, qd, qdd):
    names = {"cos": np.cos, "sin": np.sin, "g": data["g"]} | {n: p["value"] for n, p in data["parameters"].items()}
    for stem, values in (("q", q), ("qd", qd), ("qdd", qdd)):
        names |= {f"{stem}{k}": value for k, value in enumerate(values, 1)}
    return np.vectorize(lambda text: float(eval(text, names)))(formulas)


def test_two_links_read_as_in_a_textbook(derive):
    text = derive("two-link")
    for line in (
        "J1 + m1·lg1² + m2·l1²",
        "m2·l1·lg2",
        "φ[2,a3] = θ̈1·cos θ2 + θ̇1²·sin θ2",
        "M[1,1] = a1 + a2 + 2·a3·cos θ2",
        "C[1,2] = -a3·(θ̇1 + θ̇2)·sin θ2",
        "g[1] = g·a4·cos θ1 + g·a5·cos(θ1 + θ2)",
    ):
        assert f"{line}\n" in text
    assert "g[2] = g·a5·sin(θ1 + θ2)" in derive("double-pendulum")


@pytest.mark.parametrize("skew", [False, True])
def test_m_c_and_g_are_pinocchios(skew, derive, tmp_path):
    poses = skew_poses(np.random.default_rng(0), 3) if skew else ELBOW[:3]
    urdf = write_urdf(tmp_path / "arm.urdf", poses, kinds=["revolute", "prismatic" if skew else "revolute", "revolute"])
    data, model = json.loads(derive(urdf, "--json")), pin.buildModelFromUrdf(str(urdf))
    q, qd, qdd = random_states(3, 1)[:, 0]
    for key, expected in (
        ("mass", pin.crba(model, model.createData(), q)),
        ("coriolis", pin.computeCoriolisMatrix(model, model.createData(), q, qd)),
        ("gravity", pin.computeGeneralizedGravity(model, model.createData(), q)),
    ):
        np.testing.assert_allclose(evaluated(data[key], data, q, qd, qdd), expected, atol=1e-8)


def test_a_mimic_joint_enters_with_its_multiplier_and_offset(derive, tmp_path):
    urdf = write_urdf(tmp_path / "arm.urdf", ELBOW[:3], mimics={2: (1, -2.3, 0.3)})
    data, states = json.loads(derive(urdf, "--json")), random_states(2, 1)
    standard, values = standard_regressor(urdf, data["joints"], states)
    psi = [parameter["value"] for parameter in data["parameters"].values()]
    np.testing.assert_allclose(evaluated(data["regressor"], data, *states[:, 0]) @ psi, standard[0] @ values, atol=1e-8)


def test_a_large_arm_gets_its_parameters_and_a_program_that_runs(derive, tmp_path):
    urdf = write_urdf(tmp_path / "arm.urdf", miscalibrated(ELBOW, 1e-4, 1e-4))
    text = derive(urdf)
    assert "6 joints, 36 base parameters" in text and "--program" in text
    assert len(text.splitlines()) < 55
    data = json.loads(derive(urdf, "--json"))
    assert data["mass"] is None
    assert data["parameters"]["ZZ2R"]["definition"].count("*") > 10  # the small shares too

    module, states = {}, random_states(6, 1)
    exec(derive(urdf, "--program"), module)
    standard, values = standard_regressor(urdf, data["joints"], states)
    torque = np.array(module["regressor"](*states[:, 0].tolist())) @ module["DESCRIBED"]
    np.testing.assert_allclose(torque, standard[0] @ values, atol=0.01)
    assert module["NAMES"] == list(data["parameters"])


def test_joints_can_be_chosen(derive):
    text = derive("six-joint", "--joints", "joint3", "joint2")
    assert "Joints: 1 joint3, 2 joint2" in text and "M[1,2] = " in text
    assert text.endswith("--joints joint3 joint2 -o motion.csv\n")


@pytest.mark.parametrize("robot", ["two-link", "three-joint"])
def test_latex_can_be_typeset(robot, derive):
    lines = [line for line in derive(robot, "--latex").splitlines() if line and not line.startswith("%")]
    assert lines[0] == r"\begin{align*}" and lines[-1] == r"\end{align*}"
    formulas = [re.sub(r"&|\\\\$|\\\[|\\\]", "", line) for line in lines if "{align*}" not in line]
    parser = MathTextParser("path")
    assert all(parser.parse(f"${formula}$").width > 0 for formula in formulas[:: 1 + len(formulas) // 12])


def test_names_from_the_description_stay_in_comments(derive, tmp_path):
    urdf = write_urdf(tmp_path / "arm.urdf", ELBOW[:2])
    urdf.write_text(urdf.read_text().replace('name="j0"', 'name="a_b&#10;marker $"'))
    for option, mark in (("--latex", "%"), ("--program", "#")):
        lines = [line for line in derive(urdf, option).splitlines() if "marker" in line]
        assert lines and all(line.startswith(mark) for line in lines)


def test_a_terminal_without_greek_gets_plain_letters(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["derive", "two-link"]) == 0
    text = sys.stdout.buffer.getvalue().decode("ascii")
    assert "phi[2,a3] = qdd1*cos(q2) + qd1**2*sin(q2)" in text and "?" not in text


def test_an_unknown_joint_gets_the_choices(capsys):
    assert main(["derive", "six-joint", "--joints", "joint9"]) == 2
    assert ", ".join(sysid.load_robot("six-joint").joint_names) in capsys.readouterr().err
