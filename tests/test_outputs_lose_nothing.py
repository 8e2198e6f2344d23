"""No output loses a file of another kind, from Python either."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import two_link_runs

import sysid
from sysid.cli.main import main

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


RECORDING = "time,joint1_position,joint1_effort\n0,0.1,2\n"


def test_a_save_keeps_a_copy_of_a_recording_but_not_of_its_own_kind(caplog):
    run, fit = two_link_runs.run(), two_link_runs.fit()
    motion = sysid.design_motion(fit.robot, duration=4, rate=100, iterations=2)
    backups = ["real.csv.bak", "real.csv.2.bak", "real.csv.3.bak"]
    for result, backup in zip((fit, motion, run), backups, strict=True):
        Path("real.csv").write_text(RECORDING + backup)
        result.save("real.csv")
        result.save("real.csv")
        assert backup in caplog.text
    assert {path.name: path.read_text() for path in Path().glob("*.bak")} == {b: RECORDING + b for b in backups}


def test_simulate_goes_on_over_a_recording_and_says_where_it_is():
    Path("run.csv").write_text(RECORDING)
    words = [sys.executable, "-m", "sysid", "simulate", "two-link", "-o", "run.csv"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "kept as run.csv.bak" in done.stderr
    assert Path("run.csv.bak").read_text() == RECORDING
    assert Path("run.csv").read_text() != RECORDING


def test_designed_commands_replace_earlier_ones():
    words = ["excite", "servo-arm", "--servos", "--duration", "20", "--iterations", "2", "-o", "commands.csv"]
    assert main(words) == 0
    first = Path("commands.csv").read_bytes()
    assert main([*words, "--seed", "1"]) == 0
    assert Path("commands.csv").read_bytes() != first
    assert not list(Path().glob("*.bak"))


def test_a_report_does_not_replace_the_urdf_that_a_model_file_names():
    sysid.write_model(two_link_runs.fit(), "arm.urdf")
    Path("arm.toml").write_text('urdf = "arm.urdf"\n')
    log = two_link_runs.run().log
    fit = sysid.identify(sysid.load_robot("arm.toml"), log)
    with pytest.raises(sysid.SysidError, match="is an input"):
        sysid.write_report("arm.urdf", fit, log)
    with pytest.raises(sysid.SysidError, match="takes a path, and then a fit"):
        sysid.write_report(fit, "fit.html")


def test_a_fit_may_be_given_by_its_path_and_is_then_an_input():
    two_link_runs.fit().save("fit.json")
    shutil.copy("fit.json", "fit.urdf")
    assert sysid.write_controller("fit.json", "arm.py").controller.loop.rate == 1000
    with pytest.raises(sysid.SysidError, match="is an input"):
        sysid.write_model("fit.urdf", "fit.urdf")


def test_an_arm_with_a_passive_joint_is_not_sent_to_the_controller(capsys):
    assert main(["export", str(STORED / "v2/passive/fit.json"), "-o", "arm.urdf"]) == 0
    assert "sysid controller" not in capsys.readouterr().out
