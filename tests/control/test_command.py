"""`sysid controller`, from a simulated log's fit."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import two_link_runs
from generated_code import InC

from sysid.cli.main import main
from sysid.robot.robot import Limits


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = two_link_runs.fit()
    fit.save("fit.json")
    return fit


def test_both_files_give_the_fits_torque_and_name_their_fit(fit, tmp_path, capsys):
    assert main(["controller", "fit.json", "-o", "arm.py"]) == main(["controller", "fit.json", "-o", "arm.c"]) == 0
    assert "Next: call arm_control" in capsys.readouterr().out
    rng = np.random.default_rng(0)
    states = rng.uniform(0.02, 2, (3, 20, 2)) * rng.choice([-1, 1], (3, 20, 2))
    predicted = fit.predict(*states)
    for code in (runpy.run_path("arm.py"), InC(tmp_path / "arm.c")):
        tau = [code["inverse_dynamics"](*state) for state in zip(*states, strict=True)]
        assert (np.abs(tau - predicted.mean) < 0.2 * predicted.std).all()
    for name in ("arm.py", "arm.c", "arm.h"):
        assert all(word in (tmp_path / name).read_text() for word in ("fit.json", fit.logs[0].sha256[:16], "joint2"))


def test_the_options_reach_the_file_and_the_json(fit, capsys):
    assert main(["controller", "fit.json", "-o", "arm.py", "--rate", "100", "--no-gravity", "--json"]) == 0
    result, code = json.loads(capsys.readouterr().out), runpy.run_path("arm.py")
    assert (result["rate"], result["bandwidth"], result["unstable"]["control"]["share"]) == (100, 2, 0)
    assert code["STIFFNESS"] == pytest.approx((4 * np.pi) ** 2) and code["KP"] == result["kp"]
    assert np.abs(code["compensate_gravity"]([0, 0])).max() < 0.1 < min(code["gravity"]([0, 0]))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "arm.rs"], "must end in .py or .c"),
        (["-o", "math.c"], "hide the math library"),
        (["-o", 'a"b.c'], "cannot include"),
        (["-o", "fit.json"], "is an input"),
        (["-o", "arm.py", "--single"], "no single precision"),
        (["-o", "arm.c", "--rate", "100", "--bandwidth", "20"], "cannot hold"),
        (["-o", "arm.c", "--rate", "nan"], "must be between"),
        (["-o", "taken.c"], "is a folder"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(fit, tmp_path, capsys, words, message):
    (tmp_path / "taken.h").mkdir()
    assert main(["controller", "fit.json", *words]) == 2
    assert message in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"fit.json", "taken.h"}


def test_a_soft_law_and_a_missing_limit_are_warned_of(fit, capsys, monkeypatch):
    free = tuple(replace(joint, limits=Limits()) for joint in fit.arm.joints)
    monkeypatch.setattr(type(fit), "arm", replace(fit.arm, joints=free))
    assert main(["controller", "fit.json", "-o", "arm.c", "--bandwidth", "0.5"]) == 0
    warnings = capsys.readouterr().err
    assert "feedforward is unstable on 100%" in warnings and "raise --bandwidth" in warnings
    assert "no effort limit for joint1, joint2" in warnings and "control is unstable" not in warnings
    assert InC(Path("arm.c").resolve())["control"]([0, 0], [0, 0], [1e3, 0], [0, 0], [0, 0])[0] > 1e3


def test_the_header_is_not_written_over_the_fit(fit, tmp_path):
    fit.save("arm.h")
    before = (tmp_path / "arm.h").read_bytes()
    assert main(["controller", "arm.h", "-o", "arm.c"]) == 2
    assert (tmp_path / "arm.h").read_bytes() == before and not (tmp_path / "arm.c").exists()
