"""Logs in several files, made up and real."""

import numpy as np
import pytest
from log_samples import labels, rows, text

import sysid
from sysid import SysidError
from sysid.logs.read import log_files, logged_joints

FILES = {"position_file": "*_q.csv", "effort_file": "*_tau.csv"}


def save(folder, name, run, later=0.0):
    (folder / f"{name}_q.csv").write_text(text(["t", *labels("J{}")], rows(run.t + 1.7e9, run.q)))
    (folder / f"{name}_tau.csv").write_text(text(["t", *labels("J{}")], rows(run.t + 1.7e9 + later, run.tau)))


def test_one_map_serves_many_runs(tmp_path, robot, run):
    save(tmp_path, "a", run)
    run.check(sysid.read_log(tmp_path, robot, columns=FILES), atol=1e-6)
    run.tau += 1
    save(tmp_path, "b", run)
    run.check(sysid.read_log(tmp_path / "b_tau.csv", robot, columns=FILES), atol=1e-6)
    assert log_files(tmp_path / "b_q.csv", robot, columns=FILES) == (tmp_path / "b_q.csv", tmp_path / "b_tau.csv")
    with pytest.raises(SysidError, match=r"several runs fit \(a, b\)"):
        sysid.read_log(tmp_path, robot, columns=FILES)
    with pytest.raises(SysidError, match="none of them"):
        sysid.read_log(tmp_path / "b_q.csv", robot, columns={"position_file": "a_q.csv", "effort_file": "a_tau.csv"})


def test_files_are_paired_by_their_stamps(tmp_path, robot, run):
    run.t *= 1000
    save(tmp_path, "a", run, later=1.0)
    log = sysid.read_log(tmp_path, robot, columns=FILES)
    np.testing.assert_allclose(log.tau[1:], (run.tau[1:] + run.tau[:-1]) / 2)
    assert np.isnan(log.tau[0]).all()
    save(tmp_path, "a", run, later=1000.0)
    with pytest.raises(SysidError, match="do not overlap"):
        sysid.read_log(tmp_path, robot, columns=FILES)


def test_one_value_a_line(tmp_path, robot, run):
    for name, values in (("t", run.t), ("q", run.q), ("tau", run.tau)):
        np.savetxt(tmp_path / f"a_{name}.csv", values.ravel(), footer="end")
    columns = FILES | {"time_file": "*_t.csv", "lines_per_sample": 3}
    run.check(sysid.read_log(tmp_path, robot, columns=columns))
    np.savetxt(tmp_path / "a_tau.csv", run.tau.ravel()[3:])
    with pytest.raises(SysidError, match="59 samples"):
        sysid.read_log(tmp_path, robot, columns=columns)
    np.savetxt(tmp_path / "a_tau.csv", run.tau.ravel()[1:])
    with pytest.raises(SysidError, match="whole samples"):
        sysid.read_log(tmp_path, robot, columns=columns)


def read_rig(description, path, **columns):
    joints = logged_joints(path, sysid.load_robot(description), columns=columns)
    return joints, sysid.read_log(path, sysid.load_robot(description, joints=joints), columns=columns)


def test_panda(real_data):
    folder, files = real_data / "panda", {"position_file": "*_positions.txt", "effort_file": "*_torques.txt"}
    joints, log = read_rig(folder / "panda.urdf", folder, time_file="*_time.txt", lines_per_sample=7, **files)
    assert list(joints) == labels("panda_joint{}", keys=range(1, 8))
    np.testing.assert_array_equal(log.t, np.loadtxt(folder / "exciting_traj_time.txt"))
    np.testing.assert_array_equal(log.tau, np.loadtxt(folder / "exciting_traj_torques.txt").reshape(-1, 7))


def test_tx40(real_data):
    folder = real_data / "tx40"
    _, log = read_rig(
        folder / "tx40_mdh_modified.urdf", folder / "pos_read_data.csv", effort_file="curr_data.csv", rate=5000
    )
    np.testing.assert_array_equal(log.tau, np.loadtxt(folder / "curr_data.csv", delimiter=",", skiprows=1))
    assert log.t[5000] == 1


def test_tiago(real_data):
    folder = real_data / "tiago"
    joints, log = read_rig(
        folder / "tiago_48_schunk.urdf", folder / "tiago_position.csv", effort_file="tiago_effort.csv"
    )
    assert list(joints) == ["torso_lift_joint", *labels("arm_{}_joint", keys=range(1, 8))]
    np.testing.assert_array_equal(log.tau, np.loadtxt(folder / "tiago_effort.csv", delimiter=",", skiprows=1)[:, 1:])


def test_rigs_that_need_no_map(real_data):
    _, log = read_rig(real_data / "lwr4/kuka_lwr4.urdf", real_data / "lwr4/measurements_1.npz")
    np.testing.assert_array_equal(log.q, np.load(real_data / "lwr4/measurements_1.npz")["positions"])
    _, log = read_rig("pendulum", real_data / "pendulum/ddp.csv")
    assert log.notices == ("Took time from time; position from position; effort from torque.",)
    _, log = read_rig("two-link", real_data / "double-pendulum/measured/trajectory_11.csv")
    assert log.notices == (
        "Took time from time; position from pos_meas1, pos_meas2; effort from tau_meas1, tau_meas2.",
    )
