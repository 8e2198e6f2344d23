import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from descriptions import random_urdf

import sysid
from sysid.cli.main import main
from sysid.dynamics.torque import inverse_dynamics
from sysid.logs.csv_writer import write_csv
from sysid.logs.joint_choice import lock_as_logged
from sysid.robot.inertial import Inertial
from sysid.simulation.reference import random_motion

ARM = ["j1", "j2", "j3"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line beside hand.urdf, an arm of three joints with the fingers j4 and j5."""
    monkeypatch.chdir(tmp_path)
    path = random_urdf(Path("hand.urdf"), 1, ["revolute"] * 3 + ["prismatic"] * 2, parents=[0, 1, 2, 3, 3])
    lines = path.read_text().splitlines()
    for k, line in enumerate(lines):
        if "prismatic" in line:
            lines[k] = line[: line.index("<origin")] + '<origin xyz="0 0 0.02"/>'
    path.write_text("\n".join(lines))
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def record(name, seed=0, *, load=0.0, grip=0.0):
    arm = sysid.load_robot("hand.urdf", joints=ARM)
    last = replace(arm.bodies[2], inertial=arm.bodies[2].inertial + Inertial(load * np.eye(10)[0]))
    motion, rng = random_motion(arm, 8.0, 100.0, seed), np.random.default_rng(seed)
    tau = inverse_dynamics(replace(arm, bodies=(*arm.bodies[:2], last)), motion.q, motion.qd, motion.qdd)
    tau += 0.5 * motion.qd
    q, tau = (np.pad(x, [(0, 0), (0, 2)]) for x in (motion.q, tau + rng.normal(0, 0.02, tau.shape)))
    tau[400:, 3] = grip
    write_csv(name, [*ARM, "j4", "j5"], motion.t, position=q, effort=tau)


def test_idle_fingers_are_locked_and_a_prior_keeps_its_joints(command):
    record("idle.csv")
    record("grip.csv", 1, grip=2.0)
    _, out, err = command("identify hand.urdf idle.csv -o fit.json --json")
    assert json.loads(out)["joints"] == ARM and not json.loads(out)["findings"] and "no effort: j4 and j5" in err
    _, out, err = command("identify hand.urdf grip.csv --prior fit.json --json")
    assert json.loads(out)["joints"] == ARM and "Took the joints of fit.json" in err


def test_a_finger_stays_if_any_log_gives_it_an_effort(command):
    record("idle.csv")
    record("grip.csv", 1, grip=2.0)
    assert json.loads(command("identify hand.urdf idle.csv grip.csv --json")[1])["joints"] == [*ARM, "j4"]


def test_a_finger_that_was_asked_for_stays_and_does_not_spoil_a_weighing(command):
    record("idle.csv")
    record("load.csv", 1, load=1.0)
    assert (
        "j4" in json.loads(command("identify hand.urdf idle.csv --joints j1,j2,j3,j4 -o fit.json --json")[1])["joints"]
    )
    assert command("payload fit.json load.csv --link l3")[1].endswith("to the arm's controller.\n")


def test_excite_leaves_the_fingers_out(command):
    status, out, err = command("excite hand.urdf -o m.csv --duration 4 --rate 50 --iterations 3")
    assert status == 0 and "Left out the gripper" in err and out.endswith("--joints j1 j2 j3\n")
    assert "j4" not in Path("m.csv").read_text()


def record_with_wrist(name, angle, *, swing=0.0, seed=0):
    """Of j1 to j3, with j3 at `angle`. Returns the states and the torque of the first two."""
    arm = sysid.load_robot("hand.urdf", joints=ARM)
    motion = random_motion(arm, 8.0, 100.0, seed)
    states = np.array([motion.q, motion.qd, motion.qdd]) * [1, 1, swing]
    states[0, :, 2] += angle
    tau = inverse_dynamics(arm, *states)
    noise = np.random.default_rng(seed).normal(0, 0.02, tau.shape)
    write_csv(name, ARM, motion.t, position=states[0], effort=tau + noise)
    return states[:, :, :2], tau[:, :2]


def test_a_joint_that_stands_still_is_locked_where_it_stands(command):
    states, tau = record_with_wrist("bent.csv", 1.1)
    status, _, err = command("identify hand.urdf bent.csv --joints j1,j2 -o fit.json")
    assert status == 0 and "j3 at 1.1 rad" in err and "but in this log" not in err
    assert inverse_dynamics(sysid.load_fit("fit.json").robot, *states) == pytest.approx(tau)

    record_with_wrist("again.csv", 1.1, seed=1)
    status, _, err = command("identify hand.urdf again.csv --prior fit.json")
    assert status == 0 and "but in this log" not in err

    record_with_wrist("straight.csv", 0.0, seed=2)
    assert "j3 is locked at 1.1 rad, but in this log it stands at 0 rad" in command("validate fit.json straight.csv")[2]


@pytest.mark.parametrize("columns", [None, {"position": "j1_position,j2_position"}])
def test_a_locked_joint_that_moves_gets_a_notice(command, columns):
    record_with_wrist("run.csv", 0.0, swing=0.5)
    log = sysid.read_log("run.csv", sysid.load_robot("hand.urdf", joints=ARM[:2]), columns=columns)
    assert any(notice.startswith("j3 is locked at 0 rad, but in this log it moves") for notice in log.notices)


def test_a_locked_joint_is_read_through_the_model_files_drives(command):
    record_with_wrist("run.csv", 1.1)
    Path("hand.toml").write_text('urdf = "hand.urdf"\n[drives]\nposition_sign.j3 = -1\nzero.j3 = 0.5')
    robot, _ = lock_as_logged(sysid.load_robot("hand.toml", joints=ARM[:2]), ["run.csv"])
    assert robot.locked["j3"] == pytest.approx(-0.6)
