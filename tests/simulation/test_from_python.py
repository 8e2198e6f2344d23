"""`sysid.simulate` and `sysid.write_model` do what their commands do."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import sysid
from sysid.cli.main import main
from sysid.logs.motion import Motion, read_motion

STORED = Path(__file__).resolve().parents[1] / "stored" / "v1"


@pytest.fixture
def fit(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    fit = sysid.load_fit("fit.json")
    t = np.arange(101) / 50
    header = ",".join(["time", *(f"{name}_position" for name in fit.robot.joint_names)])
    q = np.outer(0.1 * t**2 + 0.3 * t, np.ones(len(fit.robot.joint_names)))
    np.savetxt("motion.csv", np.c_[t, q], delimiter=",", header=header, comments="")
    return fit


def test_a_fit_is_simulated_as_it_was_identified(fit):
    run = sysid.simulate(fit, motion="motion.csv", seed=1)
    assert run.truth.robot is fit.arm
    assert run.truth.rate == pytest.approx(fit.logs[0].rate, abs=0.5)
    low, high = fit.predict(run.states.q, run.states.qd, run.states.qdd).interval(0.68, noise=True)
    assert 0.55 < np.mean((low < run.log.tau) & (run.log.tau < high)) < 0.8


def test_the_commands_write_the_same_files(fit):
    sysid.simulate(fit, motion="motion.csv", seed=1).save("ours.csv")
    assert main(["simulate", "fit.json", "--motion", "motion.csv", "--seed", "1", "-o", "theirs.csv"]) == 0
    assert sysid.write_model(fit, "ours.xml").paths == (Path("ours.xml"),)
    assert main(["export", "fit.json", "-o", "theirs.xml"]) == 0
    for suffix in (".csv", ".truth.json", ".xml"):
        assert Path("ours" + suffix).read_text() == Path("theirs" + suffix).read_text()
    assert sysid.load_truth("ours.truth.json").robot.lengths == fit.arm.lengths


def test_a_robot_is_simulated_as_its_file_is(fit):
    robot = sysid.load_robot("model.toml")
    joints = robot.joint_names[:1]
    designed = read_motion("motion.csv", sysid.load_robot("model.toml", joints=joints))
    from_objects = sysid.simulate(robot, motion=designed, joints=joints)
    from_files = sysid.simulate("model.toml", motion="motion.csv", joints=joints)
    assert from_objects.log.tau.shape[1] == 1 and np.array_equal(from_objects.log.tau, from_files.log.tau)
    with pytest.raises(sysid.SysidError, match="is an input"):
        from_files.save("motion.csv")
    with pytest.raises(sysid.SysidError, match=r"ends in \.csv"):
        from_files.save("fit.json")


@dataclass(frozen=True)
class Named(Motion):
    joint_names: tuple


def test_a_motion_is_matched_by_its_joints_names():
    t, still = np.array([0, 0.1]), np.zeros((2, 2))
    backwards = Named(t, still + np.array([0.7, 0.2]), still, still, ("joint2", "joint1"))
    assert sysid.simulate("two-link", motion=backwards).log.q[0] == pytest.approx([0.2, 0.7], abs=1e-3)
    with pytest.raises(sysid.SysidError, match=r"does not move 'joint3'.*joints=\['joint2', 'joint1'\]"):
        sysid.simulate("three-joint", motion=backwards)


def test_a_scenario_can_be_like_a_fit(fit):
    Path("short.toml").write_text('like = "fit.json"\nduration = 0.1\nrate = 200')
    run = sysid.simulate("short.toml")
    assert len(run.log.t) == 21 and run.truth.robot.lengths == fit.arm.lengths


def test_a_fit_of_current_is_not_simulated_as_torque(fit, capsys):
    Path("amps.csv").write_text(Path("run.csv").read_text().replace("_effort", "_current"))
    main(["identify", "model.toml", "amps.csv", "-o", "amps.json"])
    words = ["simulate", "amps.json", "--motion", "motion.csv", "-o", "out.csv"]
    assert main(words) == 2 and not Path("out.csv").exists()
    capsys.readouterr()
    assert main([*words, "--ignore", "current"]) == 0
    assert "motor current" in capsys.readouterr().err


def test_the_wrong_kind_of_argument_is_named(fit):
    with pytest.raises(sysid.SysidError, match="list cannot be simulated"):
        sysid.simulate([fit])
    with pytest.raises(sysid.SysidError, match="ndarray is no motion"):
        sysid.simulate(fit, motion=np.zeros((9, 2)))
    with pytest.raises(sysid.SysidError, match=r"needs a fit, .* and not Robot"):
        sysid.write_model(fit.arm, "arm.urdf")
