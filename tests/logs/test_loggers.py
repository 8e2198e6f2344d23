"""The layouts of particular loggers."""

import numpy as np
import pytest
from log_samples import NAMES, chain, labels, messages, ros2_echo, rostopic, rows, text, write_bag

import sysid
from sysid import SysidError
from sysid.logs.read import log_files, logged_joints

ZERO = range(3)


@pytest.mark.parametrize("layout", [rostopic, ros2_echo])
def test_echoed_messages_are_matched_by_name_in_every_row(layout, tmp_path, read, run):
    run.check(read(layout(run)), atol=1e-15)
    assert logged_joints(tmp_path / "run.csv", chain(tmp_path, [*NAMES, "finger_joint"])) == tuple(NAMES)
    for lost in (9, 30, 62, 130):
        run.check(read(layout(run)[:-lost]), slice(-1))
    with pytest.raises(SysidError, match=r"line \d+: 'oops'"):
        read(layout(run).replace(str(run.tau[20, 1]), "oops"))


def test_velocity_is_not_taken_for_an_absent_effort(read, run):
    body = [[*divmod(s, 10**9), "base", *n, *q, *(qd or [""]), ""] for s, n, q, qd, _ in messages(run)]
    with pytest.raises(SysidError, match="no column holds the joints' effort"):
        read(text(None, body))


def test_columns_of_names_say_whose_the_numbers_are(read, run):
    header = ["__time", *labels("/js/name[{}]", "/js/position[{}]", "/js/effort[{}]", keys=ZERO)]
    body = [[s / 1e9, *n, *q, *tau] for s, n, q, _, tau in messages(run) if tau]
    run.check(read(text(header, body)), atol=1e-6)


def test_plotjuggler_with_another_topics_rows(read, run):
    signals = labels("/joint_states/{}/position", "/joint_states/{}/effort", keys=NAMES)
    header = ["__time", "/imu/header/stamp", "/joint_states/header/stamp/sec", "/joint_states/header/stamp/nanosec"]
    body = []
    for k, (stamp, row) in enumerate(zip(run.stamps, rows(run.q, run.tau), strict=True)):
        body += [[stamp / 1e9 + k % 3 * 1e-4, "", *divmod(stamp, 10**9), *row], [stamp / 1e9 + 1e-3, 5, *[""] * 8]]
    run.check(read(text([*header, *signals], body)))


def test_signals_on_rows_of_their_own_are_interpolated(read, run):
    body = []
    for t, q in zip(run.t, run.q, strict=True):
        body += [[t, *q, "", "", ""], [t + 5e-4, "", "", "", *(t + 5e-4) * np.arange(1, 4)]]
    log = read(text(["time", *labels("q{}", "tau{}")], body))
    np.testing.assert_array_equal(log.q, run.q)
    np.testing.assert_allclose(log.tau[1:], run.t[1:, None] * np.arange(1, 4))
    assert "interpolated" in log.notices[1]


def test_universal_robots(read, run):
    others = ["target_q_{}", "target_current_{}", "target_moment_{}", "actual_qd_{}", "actual_TCP_force_{}"]
    others += ["joint_control_output_{}", "actual_current_window_{}", "elbow_position_{}"]
    header = ["timestamp", *labels(*others, "actual_q_{}", "actual_current_{}", keys=ZERO), "actual_robot_current"]
    log = read(text(header, rows(run.t + 5000, *[run.qd] * len(others), run.q, run.tau, run.t), " "))
    run.check(log)
    assert "motor current" in log.notices[1]


@pytest.mark.parametrize(
    ("start", "prefix"), [(["time", "success_rate"], "state."), (["duration", "success rate"], "")]
)
def test_libfranka(start, prefix, read, run):
    signals = [prefix + name + "[{}]" for name in ("q_d", "dq", "tau_ext_hat_filtered", "tau_J_d", "q", "tau_J")]
    body = [[round(row[0]), *row[1:]] for row in rows(run.t * 1e3, run.t, *[run.qd] * 4, run.q, run.tau)]
    run.check(read(text([*start, *labels(*signals, keys=ZERO)], body)))


@pytest.mark.parametrize("stamped", [True, False])
def test_kuka_fri_by_the_controllers_clock_if_it_runs(stamped, read, run):
    header = ["index", "time", "record_time_nsec", "tsec", "tnsec", *labels("mp{}", "ip{}", "mt{}", "et{}"), "dt"]
    run.t[30:] += 0.9 * stamped
    signals = zip(run.stamps, rows(run.q, run.qd, run.tau, run.qd), strict=True)
    body = [[k, k * 0.002, s + k % 3 * 999, *divmod(s * stamped, 10**9), *x, 0.002] for k, (s, x) in enumerate(signals)]
    run.check(read(text(header, body)))


@pytest.mark.parametrize(("name", "storage"), [("run.bag", "SQLITE3"), ("run", "SQLITE3"), ("run", "MCAP")])
def test_bags_by_their_folder_or_any_of_their_files(name, storage, tmp_path, robot, run):
    path = write_bag(tmp_path / name, run, storage=storage)
    files = log_files(path, robot)
    assert set(files) == {file for file in tmp_path.rglob("*") if file.is_file()}
    for named in {path, *files}:
        run.check(sysid.read_log(named, robot), atol=1e-15)


def test_a_bag_without_stamps_has_the_recorders(tmp_path, robot, run):
    log = sysid.read_log(write_bag(tmp_path / "run.bag", run, stamped=False), robot)
    run.check(log)
    assert "receive time" in log.notices[0]


def test_the_choice_of_topic(tmp_path, robot, run):
    run.check(sysid.read_log(write_bag(tmp_path / "a.bag", run, topics=["/arm", "/arm_command"]), robot))
    path = write_bag(tmp_path / "b.bag", run, topics=["/left", "/right"])
    with pytest.raises(SysidError, match=r"/left or /right.*--topic"):
        sysid.read_log(path, robot)
    np.testing.assert_allclose(sysid.read_log(path, robot, columns={"topic": "right"}).q, run.q + 1)
