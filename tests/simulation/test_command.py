import argparse
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sysid
from sysid.cli.log_options import add_log_options, column_map
from sysid.cli.main import main
from sysid.logs.csv_writer import write_csv
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario
from sysid.simulation.truth import load_truth

GEARED = """plane = "vertical"
[[link]]
[[link]]
[drives]
gear = [50, -80]
motor_side = true
coupling = [[1, 0], [1, 1]]
torque_constant = 0.1
position_sign = [1, -1]
zero = [0.3, -0.2]
[log]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("short.toml").write_text('like = "two-link"\nduration = 0.3')


def write_motion(names):
    t = np.arange(31) / 100
    write_csv("motion.csv", names, t, position=np.tile(0.5 + t[:, None] ** 2, len(names)))


def test_the_log_and_its_truth_are_written(capfd):
    assert main(["simulate", "short.toml", "-o", "out/run.csv", "--seed", "3", "--json"]) == 0
    printed = capfd.readouterr()
    assert (json.loads(printed.out)["samples"], printed.err) == (151, "")
    truth, expected = load_truth("out/run.truth.json"), simulate(load_scenario("short.toml"), seed=3)
    assert (truth.seed, truth.robot.lengths) == (3, expected.truth.robot.lengths)
    assert_allclose(sysid.read_log("out/run.csv", truth.robot).tau, expected.log.tau)


@pytest.mark.parametrize(
    "columns",
    [
        "",
        'time = 3\ntime_unit = "ms"\nposition = "q*"\neffort = [5, 6]\nangle_unit = "deg"\ntopic = "/js"\nsheet = "a"',
        'rate = 100\nposition_file = "q.txt"\neffort_file = "i.txt"\nlines_per_sample = 2',
        'time_file = "t.txt"\nposition_file = "q.txt"\neffort_file = "i.txt"',
    ],
)
def test_the_suggested_command_reads_the_log_back_through_the_model_file(capsys, columns):
    Path("arm.toml").write_text(GEARED + columns)
    Path("short.toml").write_text('like = "arm.toml"\nduration = 0.3')
    assert main(["simulate", "short.toml", "-o", "run.csv"]) == 0
    parser = argparse.ArgumentParser()
    add_log_options(parser)
    options, words = parser.parse_known_args(shlex.split(capsys.readouterr().out.split("Next: ")[1]))
    assert words[:4] == ["sysid", "identify", "arm.toml", "run.csv"]
    log = sysid.read_log("run.csv", sysid.load_robot("arm.toml"), columns=column_map(options))
    expected = simulate(load_scenario("short.toml")).log
    assert_allclose(np.c_[log.t, log.q, log.tau], np.c_[expected.t, expected.q, expected.tau], atol=1e-9)


def test_a_motion_of_some_joints_is_rehearsed(capsys):
    write_motion(["joint3", "joint2"])
    assert (
        main(["simulate", "three-joint", "--motion", "motion.csv", "-o", "run.csv", "--joints", "joint3", "joint2"])
        == 0
    )
    assert "Next: sysid identify three-joint run.csv" in capsys.readouterr().out
    truth = load_truth("run.truth.json")
    log = sysid.read_log("run.csv", truth.robot)
    assert truth.sensors.torque_noise == load_scenario("three-joint").sensors.torque_noise[:0:-1]
    assert_allclose(log.q.T, [0.5 + log.t**2] * 2, atol=0.01)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("two-lnik -o run.csv", "Did you mean 'two-link'"),
        ("short.toml -o short.toml", "is an input"),
        ("short.toml -o motion.csv --motion motion.csv", "is an input"),
        ("short.toml -o run.npz", "ends in .csv"),
        ("short.toml -o run.csv --motion motion.csv", "joint2_position"),
        ("short.toml -o run.csv --seed -1", "seed"),
        ("short.toml -o run.csv --joints elbow", "unknown moving joint"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(capsys, words, message):
    write_motion(["joint1"])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["simulate", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_without_noise_and_coulomb_friction_identification_returns_the_truth():
    assert main(["simulate", "two-link-ideal", "-o", "run.csv"]) == 0
    robot, truth = sysid.load_robot("two-link"), load_truth("run.truth.json").robot
    fit = sysid.identify(robot, sysid.read_log("run.csv", robot))
    base = sysid.derive(truth).nominal
    assert_allclose(fit.posterior.mean[: len(base)], base, rtol=1e-3)
    found = [fit.parameters[name].value for name in ("l1", "viscous1", "viscous2")]
    assert_allclose(found, [truth.lengths[0], *(joint.drive.viscous for joint in truth.joints)], rtol=1e-3)
