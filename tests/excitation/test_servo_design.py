"""Commands for servos keep their limits on the true arm, and tell its values."""

from dataclasses import replace

import numpy as np
import pytest

import sysid
from sysid.cli.main import main
from sysid.logs.motion import read_motion
from sysid.simulation.scenario import load_scenario

QUICK = {"duration": 10, "iterations": 0}


@pytest.fixture(scope="module")
def robot():
    return sysid.load_robot("servo-arm")


def test_the_true_arm_keeps_its_limits_and_shows_its_servos(robot):
    design = sysid.design_commands(robot, **QUICK)
    scenario = load_scenario("servo-arm")
    slewing = scenario.truth.with_drives(joint.drive.changed(speed_limit=2.0) for joint in scenario.truth.joints)
    run = sysid.simulate(replace(scenario, truth=slewing), motion=design)
    assert not run.notices and np.array_equal(run.log.command, design.command)
    found = sysid.identify(robot, run.log, known={"kp1": 15.0}).parameters
    for k, joint in enumerate(run.truth.robot.joints, 1):
        assert found[f"delay{k}"].value == pytest.approx(joint.drive.delay, abs=0.002)
        assert found[f"speed_limit{k}"].value == pytest.approx(2.0, rel=0.03)
        for name, true in (("coulomb", joint.drive.coulomb), ("kd", joint.drive.kd + joint.drive.viscous)):
            value = found[f"{name}{k}"].value + (found[f"viscous{k}"].value if name == "kd" else 0)
            assert value / found[f"kp{k}"].value == pytest.approx(true / joint.drive.kp, rel=0.15)


@pytest.mark.parametrize("slow", [1, 2.5])
def test_the_written_commands_keep_every_stated_limit(robot, tmp_path, slow):
    limits = {"max_speed": 1.5, "max_acceleration": 8.0, "max_jerk": 150.0}
    sysid.design_commands(robot, upper=[0.5, 1.5, 0.4], slow=slow, **limits, **QUICK).save(tmp_path / "goals.csv")
    assert (tmp_path / "goals.csv").read_text().startswith("time,joint1_command,joint2_command,joint3_command\n")
    command = read_motion(tmp_path / "goals.csv", robot).command
    assert len(command) == 500 * slow + 1 and command[0] == pytest.approx(command[-1])
    assert (command.max(axis=0) < [0.5, 1.5, 0.4]).all()
    for order, limit in enumerate(limits.values(), 1):
        peak = np.abs(np.diff(command, order, axis=0)).max() * 50**order
        assert 0.3 * limit < peak * slow**order and peak <= 0.95 * limit


def test_options_that_do_not_apply_are_refused(robot, tmp_path, capsys):
    assert main(["excite", "servo-arm", "--servos", "--payload", "1", "-o", str(tmp_path / "goals.csv")])
    assert "--payload" in capsys.readouterr().err
    with pytest.raises(sysid.SysidError, match="from 10 to"):
        sysid.design_commands(robot, duration=3)
