"""The commands of position servos, in tables, bags and their users' own formats."""

import json

import numpy as np
import pytest
from log_samples import NAMES, SERVO_WRITERS, chain, controller_messages, labels, list_cells, messages, rows, text

import sysid
from sysid import SysidError
from sysid.logs import bam
from sysid.logs.csv_writer import write_csv
from sysid.notices import kinds_of


@pytest.mark.parametrize("command", ["cmd{}", "goal_position_{}", "q_des{}", "action[{}]", "target angle {}"])
def test_without_an_effort_any_desired_position_is_the_command(command, read, run):
    run.check_servo(read(text(["time", *labels(command, "q{}")], rows(run.t, run.qd, run.q))))


def test_our_own_file_keeps_both(tmp_path, robot, run):
    write_csv(tmp_path / "run.csv", robot.joint_names, run.t, position=run.q, effort=run.tau, command=run.qd)
    log = sysid.read_log(tmp_path / "run.csv", robot)
    run.check(log)
    np.testing.assert_array_equal(log.command, run.qd)
    run.check_servo(sysid.read_log(tmp_path / "run.csv", robot, columns={"effort": "none"}))
    assert sysid.read_log(tmp_path / "run.csv", robot, columns={"command": "none"}).command is None


def test_beside_a_torque_a_reference_is_no_command_unless_chosen(read, run):
    content = text(["time", *labels("q{}", "tau{}", "q_des{}")], rows(run.t, run.q, run.tau, run.qd))
    assert read(content).command is None
    np.testing.assert_array_equal(read(content, command="q_des*").command, run.qd)
    np.testing.assert_array_equal(read(content.replace("q_des", "q_cmd")).command, run.qd)
    assert read(content.replace("q_des", "tau_cmd")).command is None


@pytest.mark.parametrize("spoil", [np.abs, np.zeros_like, lambda tau: tau * np.nan])
def test_an_effort_that_is_no_torque_is_left_out(spoil, read, run):
    log = read(text(["time", *labels("q{}", "effort{}", "q_des{}")], rows(run.t, run.q, spoil(run.tau), run.qd)))
    run.check_servo(log)
    assert "effort-unused" in kinds_of(log.notices)


def test_a_command_has_the_units_and_drives_of_its_position(tmp_path, read, run):
    robot = chain(tmp_path, tail="[drives]\nposition_sign = -1\nzero = 0.5")
    logged = rows(run.t, np.degrees(0.5 - run.q), np.degrees(0.5 - run.qd))
    run.check_servo(read(text(["time", *labels("q{}", "cmd{}")], logged), robot, angle_unit="deg"))


def test_commands_with_their_own_stamps_are_held(tmp_path, robot, run):
    (tmp_path / "state.csv").write_text(text(["time", *labels("q{}")], rows(run.t, run.q)))
    (tmp_path / "sent.csv").write_text(text(["time", *labels("q{}")], rows(run.t[4::10] - 1e-4, run.qd[4::10])))
    log = sysid.read_log(tmp_path / "state.csv", robot, columns={"command_file": "sent.csv"})
    expected = np.vstack([run.q[[0] * 4], np.repeat(run.qd[4::10], 10, axis=0)])[: len(run.t)]
    np.testing.assert_array_equal(log.command, expected)
    (tmp_path / "sent.csv").write_text(text(["time", *labels("q{}")], rows(run.t + 50, run.qd)))
    with pytest.raises(SysidError, match="do not overlap"):
        sysid.read_log(tmp_path / "state.csv", robot, columns={"command_file": "sent.csv"})


def test_what_is_missing_is_named(read, run):
    with pytest.raises(SysidError, match=r"--effort.*--command.*--passive"):
        read(text(["time", *labels("q{}")], rows(run.t, run.q)))
    header = ["time", *labels("{}_position", keys=NAMES), *labels("{}_command", keys=NAMES[:2])]
    with pytest.raises(SysidError, match="no column holds the command of wrist_joint"):
        read(text(header, rows(run.t, run.q, run.qd[:, :2])))
    with pytest.raises(SysidError, match="only a LeRobot data set"):
        read(text(["time", *labels("q{}", "cmd{}")], rows(run.t, run.q, run.qd)), angle_unit="normalised")


def test_a_passive_joint_needs_no_effort(tmp_path, read, run):
    chain(tmp_path)
    robot = sysid.load_robot(tmp_path / "arm.urdf", passive=[NAMES[0]])
    header = ["time", *labels("{}_position", keys=NAMES), *labels("{}_effort", keys=NAMES[1:])]
    np.testing.assert_array_equal(
        read(text(header, rows(run.t, run.q, run.tau[:, 1:])), robot).tau, run.tau * [0, 1, 1]
    )


@pytest.mark.parametrize(("suffix", "write"), [(key, write) for key in SERVO_WRITERS for write in SERVO_WRITERS[key]])
def test_each_format(suffix, write, tmp_path, robot, run):
    write(tmp_path / f"run.{suffix}", run)
    run.check_servo(sysid.read_log(tmp_path / f"run.{suffix}", robot))


def test_lists_in_cells(tmp_path, robot, run):
    path = tmp_path / "run.csv"
    list_cells(path, run)
    run.check(sysid.read_log(path, robot))
    path.write_bytes(path.read_bytes()[:-9])
    run.check(sysid.read_log(path, robot), rows=slice(-1))


def test_a_bam_bench_is_read_while_it_is_driven(tmp_path, run, monkeypatch):
    entries = [
        {"position": q, "speed": 0.0, "load": 9.0, "timestamp": t, "goal_position": goal, "torque_enable": k < 40}
        for k, (t, q, goal) in enumerate(rows(run.t, run.q[:, 0], run.qd[:, 0]))
    ]
    path, robot = tmp_path / "bench.json", sysid.load_robot("pendulum")
    path.write_text(json.dumps({"mass": 1, "length": 0.15, "kp": 16, "entries": entries}, indent=2))
    log = sysid.read_log(path, robot)
    np.testing.assert_array_equal(np.hstack([log.q, log.command]), np.column_stack([run.q[:40, 0], run.qd[:40, 0]]))
    assert "mass = 1, length = 0.15, kp = 16" in " ".join(log.notices)
    path.write_text(path.read_text()[:-20])
    with pytest.raises(SysidError, match=r"bench\.json: cannot read it as JSON"):
        sysid.read_log(path, robot)
    monkeypatch.setattr(bam, "SIZE_LIMIT", 1000)
    with pytest.raises(SysidError, match="BAM log"):
        sysid.read_log(path, robot)


def controller_bag(path, run, *, with_joint_states=False):
    """Serialised by rosbags, from the message's definition."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    kind, points = "control_msgs/msg/JointTrajectoryControllerState", ("reference", "feedback", "error")
    fields = "".join(f"trajectory_msgs/JointTrajectoryPoint {point}\n" for point in points)
    store.register(get_types_from_msg(f"std_msgs/Header header\nstring[] joint_names\n{fields}", kind))
    types, serialize = store.types, store.serialize_ros1 if ros1 else store.serialize_cdr

    def header(stamp):
        return types["std_msgs/msg/Header"](
            *[0][:ros1], types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "a"
        )

    def point(fields):
        arrays = (np.array(values, dtype=float) for values in list(fields.values())[:4])
        return types["trajectory_msgs/msg/JointTrajectoryPoint"](
            *arrays, types["builtin_interfaces/msg/Duration"](0, 0)
        )

    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as writer:
        connection = writer.add_connection("/arm_controller/controller_state", kind, typestore=store)
        for stamp, state in zip(run.stamps, controller_messages(run), strict=True):
            message = types[kind](header(stamp), state["joint_names"], *(point(state[key]) for key in points))
            writer.write(connection, stamp, serialize(message, kind))
        if with_joint_states:
            kind = "sensor_msgs/msg/JointState"
            connection = writer.add_connection("/joint_states", kind, typestore=store)
            for stamp, names, *arrays in messages(run):
                message = types[kind](header(stamp), names, *(np.array(x, dtype=float) for x in arrays))
                writer.write(connection, stamp, serialize(message, kind))
    return path


@pytest.mark.parametrize("name", ["run.bag", "run"])
def test_a_bag_of_controller_states(name, tmp_path, robot, run):
    run.check_servo(sysid.read_log(controller_bag(tmp_path / name, run), robot))


def test_controller_states_beside_joint_states(tmp_path, robot, run):
    path = controller_bag(tmp_path / "torque", run, with_joint_states=True)
    log = sysid.read_log(path, robot)
    run.check(log)
    assert log.command is None
    np.testing.assert_array_equal(sysid.read_log(path, robot, columns={"command": "*_command"}).command, run.qd)
    run.check_servo(sysid.read_log(path, robot, columns={"topic": "/arm_controller/controller_state"}))
    run.tau[:] = np.nan
    run.check_servo(sysid.read_log(controller_bag(tmp_path / "servos", run, with_joint_states=True), robot))


@pytest.mark.parametrize("separator", ",;")
def test_a_sage_run_goes_by_its_list_of_joints(separator, tmp_path, robot, run):
    def cells(*signals):
        return [["X", t * 1e6, *(f'"{x[k, ::-1].tolist()}"' for x in signals)] for k, t in enumerate(run.t)]

    (tmp_path / "control.csv").write_text(text(["type", "timestamp", "positions"], cells(run.qd), separator))
    (tmp_path / "state_motor.csv").write_text(
        text(["type", "timestamp", "positions", "torques"], cells(run.q, run.tau), separator)
    )
    (tmp_path / "joint_list.txt").write_text("\n".join(NAMES[::-1]))
    log = sysid.read_log(tmp_path, robot)
    run.check(log)
    np.testing.assert_array_equal(log.command, run.qd)


def test_the_real_so101_untouched(real_data, tmp_path):
    folder, description = real_data / "so101/wave_motion", real_data / "so101/so101_new_calib.xml"
    state, control = (
        np.array([json.loads(line.split('"')[1]) for line in (folder / name).read_text().splitlines()[1:]])
        for name in ("state_motor.csv", "control.csv")
    )
    log = sysid.read_log(folder, sysid.load_robot(description))
    np.testing.assert_array_equal([log.q, log.command], [state, control])
    assert log.tau is None
    assert np.median(np.diff(log.t)) == pytest.approx(0.02, rel=0.02)
    part = sysid.read_log(folder, sysid.load_robot(description, joints=["shoulder_lift", "elbow_flex"]))
    np.testing.assert_array_equal(part.command, control[:, 1:3])
    drives = '[drives]\nmotor_side = "position"\ngear.gripper = 0.521\nzero.gripper = "-10 deg"'
    (tmp_path / "so101.toml").write_text(f'version = 1\nmjcf = "{description}"\n{drives}')
    jaw = sysid.read_log(folder, sysid.load_robot(tmp_path / "so101.toml")).command[:, 5]
    np.testing.assert_allclose(jaw, np.radians(110 * control[:, 5] - 10), atol=1e-3)


def test_the_real_go2_untouched(real_data):
    log = sysid.read_log(real_data / "go2/traj_0.npz", sysid.load_robot(real_data / "go2/go2.xml"))
    arrays = np.load(real_data / "go2/traj_0.npz")
    np.testing.assert_array_equal([log.q, log.command], [arrays["dof_pos"], arrays["des_dof_pos"]])
