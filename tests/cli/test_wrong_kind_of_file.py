"""A fit where a robot is wanted, and a robot where a fit is."""

import shlex
import shutil
from pathlib import Path

import pytest

import sysid
from sysid.cli.main import main

STORED = Path(__file__).resolve().parents[1] / "stored" / "v1"


@pytest.fixture(autouse=True)
def among_stored_files(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("line", ["derive fit.json", "excite fit.json -o m.csv", "identify fit.json run.csv"])
def test_a_fit_for_a_robot(line, capsys):
    assert main(line.split()) == 2
    assert "fit.json: this is a fit" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line", ["export {} -o a.urdf", "controller {} -o a.c", "payload {} run.csv", "validate {} run.csv"]
)
@pytest.mark.parametrize("robot", ["model.toml", "two-link"])
def test_a_robot_for_a_fit(line, robot, capsys):
    assert main(line.format(robot).split()) == 2
    assert f"{robot}: this is a robot" in capsys.readouterr().err


def test_the_advice_gives_a_robot():
    with pytest.raises(sysid.SysidError, match="this is a fit") as refusal:
        sysid.load_robot("fit.json")
    words = shlex.split(str(refusal.value).rpartition(": sysid ")[2])
    assert main(words) == 0
    assert sysid.load_robot(words[-1]).joint_names == sysid.load_fit("fit.json").robot.joint_names


def test_the_loaders_name_what_they_were_given():
    for load, given, cause in [
        (sysid.load_robot, "run.truth.json", "truth"),
        (sysid.load_robot, sysid.load_fit("fit.json"), r"fit\.arm"),
        (sysid.load_fit, "model.toml", "robot's description"),
        (sysid.load_fit, sysid.load_robot("two-link"), "Robot"),
    ]:
        with pytest.raises(sysid.SysidError, match=cause):
            load(given)
