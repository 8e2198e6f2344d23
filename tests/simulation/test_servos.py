"""The plant's servos against MuJoCo and closed forms, and the runs that they give."""

from dataclasses import replace

import numpy as np
import pytest
import servo_arms

import sysid
from sysid.notices import kind_of
from sysid.simulation.servos import Firmware, follow_commands

MASSES = (0.3, 0.2)
VALUES = {"kp": 10.0, "kd": 0.2, "viscous": 0.3, "coulomb": 0.1, "rotor": 0.02, "delay": 0.0233}


def rig(folder, masses=MASSES, **values):
    robot = servo_arms.described(folder, masses)
    return robot.with_drives(joint.drive.changed(**VALUES | values) for joint in robot.joints)


@pytest.mark.parametrize("more", [{}, {"deadband": 0.01, "torque_limit": 1.2, "speed_limit": 3.0}])
def test_they_move_as_in_mujoco(tmp_path, more):
    t = np.arange(0, 1.5, 0.02)
    command = np.where(t[:, None] < 0.5, 0.0, [0.7, -0.5])
    states, _ = follow_commands(rig(tmp_path, **more), Firmware(), t, command)
    expected, _ = servo_arms.follow(MASSES, t, command, substeps=100, **VALUES, **more)
    assert np.abs(states.q[np.searchsorted(states.t, t - 1e-9)] - expected).max() < 2e-3


@pytest.mark.parametrize(
    ("values", "firmware", "trail"),
    [
        ({}, Firmware(), 0.06),  # (coulomb + (kd + viscous)·speed)/kp
        ({"servo_friction": 0.2}, Firmware(), 0.07),  # the motor gives 0.4/0.8 and not 0.4
        ({"command_offset": 0.01}, Firmware(), 0.05),
        ({}, Firmware(smoothing=0.03), 0.089),  # less half a step
        ({}, Firmware(integral_time=0.15), 0.0),
    ],
)
def test_a_weightless_servo_trails_a_ramp_by_the_closed_form(tmp_path, values, firmware, trail):
    t = np.arange(0, 1.0, 0.002)
    states, _ = follow_commands(replace(rig(tmp_path, (0.1,), **values), gravity=np.zeros(3)), firmware, t, t[:, None])
    assert t[-1] - states.q[len(t) - 1, 0] == pytest.approx(trail + VALUES["delay"] + 0.001, abs=3e-4)


def test_a_run_is_saved_with_commands_and_its_firmware(tmp_path):
    (tmp_path / "short.toml").write_text('version = 2\nlike = "servo-arm-messy"\nduration = 0.6\n')
    run = sysid.simulate(tmp_path / "short.toml")
    run.save(tmp_path / "run.csv")
    log, truth = sysid.read_log(tmp_path / "run.csv", run.truth.robot), sysid.load_truth(tmp_path / "run.truth.json")
    assert log.tau is None and np.array_equal(log.command, run.log.command)
    assert truth.firmware.integral_time == 5 and truth.robot.joints[1].drive.kp == 16


def test_a_file_of_commands_gives_any_arm_servos_and_its_notices_a_kind(tmp_path):
    rows = "".join(f"{k / 40},0,{1.5 * (k > 3)},0\n" for k in range(30))
    (tmp_path / "step.csv").write_text("time,joint1_command,joint2_command,joint3_command\n" + rows)
    run = sysid.simulate(sysid.load_robot("servo-arm"), motion=tmp_path / "step.csv")
    assert run.truth.rate == 40 and run.log.tau is None
    assert run.log.q[-1, 1] == pytest.approx(1.5, abs=0.05)
    assert "past-speed-limit" in map(kind_of, run.notices)


def test_a_passive_joint_cannot_follow_a_motion():
    with pytest.raises(sysid.SysidError, match="no motor drives joint2"):
        sysid.simulate(sysid.load_robot("two-link", passive=["joint2"]))
