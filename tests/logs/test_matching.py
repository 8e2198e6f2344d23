import argparse

import numpy as np
import pytest
from log_samples import NAMES, chain, labels, plain, recording, rows, text

import sysid
from sysid import SysidError
from sysid.cli.log_options import add_log_options, column_map
from sysid.logs.read import logged_joints

SPELLINGS = [
    ("t", "q_{}", "u{}"),
    ("timestamp", "pos{}", "torque{}"),
    ("Time", "theta{}", "Tau{}"),
    ("time_s", "Joint {} Angle", "Joint {} Torque"),
    ("elapsed", "J{}_pos", "J{}_trq"),
    ("Zeit [s]", "Winkel {} [rad]", "Drehmoment {} [N·m]"),
    ("t/s", "θ{}/rad", "τ{}/Nm"),
    ("stamp", "jointPosition[{}]", "jointEffort[{}]"),
    ("sim_time", "qpos({})", "tau({})"),
    ("TIME", "ur5_Q{}", "ur5_TAU{}"),
    ("seconds", "Axis {} (rad)", "Axis {} (N m)"),
    ("time", "position.{}", "effort.{}"),
    ("time", "qmeas{}", "taumeas{}"),
    ("time", "current_position_{}", "current_torque_{}"),
    ("time", "motor{}_pos", "motor{}_torque"),
    ("time", "q{}_a", "tau{}_s"),
    ("time", "q{}_run2", "tau{}_run2"),
]
DECOYS = labels(
    *["qd{}", "dq{}", "q{}_dot", "qdot{}", "q_d{}", "q{}_ref", "qdes{}", "pos_cmd{}", "target_q_{}", "pos_err{}"],
    *["theta{} [rad/s]", "omega{}", "tau_ext{}", "tau_ff{}", "tau_des{}", "tau_fric{}", "dtau{}", "temp{}"],
)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(("time", "position", "effort"), SPELLINGS)
def test_home_made_names_among_decoys_in_any_order(time, position, effort, first, read, run):
    header = [time, *labels(position, effort, keys=range(first, first + 3)), *DECOYS, "dt"]
    body = np.column_stack([run.t, run.q, run.tau, np.ones((60, len(DECOYS) + 1))])[:6]
    order = np.random.default_rng(first).permutation(len(header))
    run.check(read(text([header[i] for i in order], body[:, order].tolist())), slice(6))


@pytest.mark.parametrize("patterns", [("{}_position", "{}_effort"), ("pos.{}", "tau.{}"), ("q[{}]", "torque ({})")])
@pytest.mark.parametrize("names", [NAMES, ["Shoulder", "Elbow", "Wrist"]])
def test_names_come_before_order(patterns, names, read, run):
    run.check(read(text(["t", *labels(*patterns, keys=names[::-1])], rows(run.t, run.q[:, ::-1], run.tau[:, ::-1]))))


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("tau_meas{}", "tau{}"),
        ("tau{}", "tau_cmd{}"),
        ("tau{}", "u{}"),
        ("tau{}", "tau_fb{}"),
        ("tau{}", "current{}"),
        ("torque_raw{}", "torque_filt{}"),
        ("motor_torque{}", "tau_cmd{}"),
        ("actual_current_as_torque_{}", "actual_current_{}"),
    ],
)
def test_the_measured_effort_is_preferred(better, worse, read, run):
    log = read(text(["t", *labels("q{}", worse, better)], rows(run.t, run.q, run.qd, run.tau)))
    run.check(log)
    assert log.notices == (
        f"Took time from t; position from q1 … q3; effort from {better.format(1)} … {better.format(3)}.",
    )


@pytest.mark.parametrize("rivals", [("motor_pos{}", "load_pos{}"), ("q{}", "theta{}")])
def test_a_doubt_names_the_candidates_and_an_option_that_works(rivals, read, run):
    content = text(["t", *labels(*rivals, "tau{}")], rows(run.t, run.qd, run.q, run.tau))
    with pytest.raises(SysidError, match="--position") as caught:
        read(content)
    assert all(rival.format(1) in str(caught.value) for rival in rivals)
    for choice in (rivals[1].format("*"), labels(rivals[1]), "5-7", [5, 6, 7]):
        run.check(read(content, position=choice))


def test_stand_ins_for_torque_are_announced_or_refused(read, run):
    def content(effort):
        return text(["t", *labels("q{}", effort)], rows(run.t, run.q, run.tau))

    assert "command" in read(content("tau_cmd{}")).notices[1]
    assert "current" in read(content("motor {} [A]")).notices[1]
    with pytest.raises(SysidError, match=r"desired.*--effort 'target_moment_\*'"):
        read(content("target_moment_{}"))
    run.check(read(content("target_moment_{}"), effort="target_moment_*"))


def test_a_log_that_counts_joints_from_zero(tmp_path, read, run):
    robot = chain(tmp_path, labels("joint{}"))
    run.check(
        read(text(["t", *labels("joint{}_pos", "joint{}_tau", keys=range(3))], rows(run.t, run.q, run.tau)), robot)
    )


def test_numbers_follow_the_joints_names_in_any_order_or_choice(tmp_path, read):
    chain(tmp_path, labels("a{}", keys=range(1, 13)))
    run = recording(12)
    for chosen in ([9, 1], list(range(12))[::-1]):
        log = read(plain(run), sysid.load_robot(tmp_path / "arm.urdf", joints=[f"a{i + 1}" for i in chosen]))
        np.testing.assert_array_equal(log.q, run.q[:, chosen])


def test_joints_that_the_robot_lacks_are_mentioned(tmp_path, read, run):
    content = text(["t", *labels("joint{}_pos", "joint{}_tau")], rows(run.t, run.q, run.tau))
    assert "no joint for joint3_pos" in read(content, chain(tmp_path, ["joint1", "joint2"])).notices[1]
    chain(tmp_path, labels("joint{}"))
    _, notice = read(content, sysid.load_robot(tmp_path / "arm.urdf", joints=["joint1", "joint2"])).notices
    assert notice.startswith("joint3 is locked")


def test_each_joint_has_its_own_unit(tmp_path, read, run):
    robot = chain(tmp_path, prismatic=NAMES[2:])
    header = ["t_us", "q1_deg", "q2 [rev]", "q3 (mm)", "tau1 (N-cm)", "tau2_mNm", "force3 [kN]"]
    body = rows(run.t * 1e6, run.q * [180 / np.pi, 0.5 / np.pi, 1e3], run.tau * [100, 1e3, 1e-3])
    run.check(read(text(header, body), robot))
    body = rows(run.t, run.q * [180 / np.pi, 180 / np.pi, 1], run.tau)
    run.check(read(text(["t", *labels("q{}", "tau{}")], body), robot, angle_unit="deg"))


@pytest.mark.parametrize("label", ["q1 [counts]", "q1_ticks", "q1 [furlong]", "q1 [mm]"])
def test_a_unit_that_cannot_be_converted(label, read, run):
    with pytest.raises(SysidError, match="cannot be converted"):
        read(plain(run).replace("q1", label))


def test_the_transmission_follows_the_units_and_keeps_a_nan_to_its_joint(tmp_path, read, run):
    drives = "[drives]\nmotor_side = true\ngear = [10, -20, 30]\ntorque_constant = 0.5\nzero = [0, 1.0, 0]"
    run.q[4, 0], gear = np.nan, np.array([10, -20, 30])
    body = rows(run.t, np.degrees((run.q - [0, 1, 0]) * gear), run.tau / gear * 2e3)
    log = read(text(["t", *labels("q{} [deg]", "i{} [mA]")], body), chain(tmp_path, tail=drives))
    run.check(log)
    assert len(log.notices) == 2 and "from mA to A" in log.notices[1]


def test_logged_joints(tmp_path, run):
    def logged(names, header):
        (tmp_path / "run.csv").write_text(text(["t", *header], rows(run.t, np.ones((60, len(header))))))
        return logged_joints(tmp_path / "run.csv", chain(tmp_path, names))

    arm, fingers, numbered = labels("arm{}"), labels("finger{}"), labels("q{}", "tau{}")
    assert logged([*arm, *fingers], numbered) == logged(["lift", *arm], numbered) == tuple(arm)
    assert logged([*NAMES, "gripper"], numbered) == tuple(NAMES)
    assert logged([*arm, "gripper"], [*labels("arm{}_pos", "arm{}_tau"), "gripper_pos"]) == tuple(arm)
    with pytest.raises(SysidError, match=r"arm1, arm2, arm3 or leg1, leg2, leg3.*--joints"):
        logged([*arm, *labels("leg{}")], numbered)
    with pytest.raises(SysidError, match="2 effort columns"):
        logged(arm, numbered[:-1])
    with pytest.raises(SysidError, match="effort of arm3"):
        logged(arm, labels("arm{}_pos", "arm{}_tau")[:-1])


def test_a_locked_arms_columns_are_not_given_to_the_other(tmp_path, read, run):
    chain(tmp_path, labels("left{}", "right{}"))
    content = text(["t", *labels("left{}_pos", "left{}_tau")], rows(run.t, run.q, run.tau))
    with pytest.raises(SysidError, match="locked joints"):
        read(content, sysid.load_robot(tmp_path / "arm.urdf", joints=labels("right{}")))


def test_options_override_the_model_file_key_by_key(tmp_path, read, run):
    robot = chain(tmp_path, tail='[log]\nrate = 1\nposition = "2-4"\neffort = "2-4"')
    parser = argparse.ArgumentParser()
    add_log_options(parser)
    options = column_map(parser.parse_args(["--time", "1", "--effort", "7,6,5"]))
    run.check(read(text(None, rows(run.t, run.q, run.tau[:, ::-1])), robot, **options))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"postion": "q*"}, "Did you mean 'position'"),
        ({"position": ["q1", "q2", "q4"]}, "unknown column 'q4'"),
        ({"position": [0, 1, 2]}, "a number from 1"),
        ({"position": "6-8"}, "no column 6-8"),
        ({"position": ["q1", "q1", "q2"]}, "twice"),
        ({"position": "tau*"}, "two signals"),
        ({"rate": float("nan")}, "rate in Hz"),
        ({"rate": 100, "time": 1}, "Keep one"),
        ({"angle_unit": "dge"}, "unknown angle unit"),
    ],
)
def test_a_wrong_column_map(columns, message, read, run):
    with pytest.raises(SysidError, match=message):
        read(plain(run), **columns)
