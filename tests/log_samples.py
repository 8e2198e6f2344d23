"""One small recording, and the ways in which loggers save it."""

import json
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import scipy.io
import yaml

import sysid

EPOCH_NS = 1_700_000_000_123_456_789
NAMES = ["shoulder_joint", "elbow_joint", "wrist_joint"]


def chain(folder, names=NAMES, *, prismatic=(), tail=""):
    """A serial arm with these joints. `tail` is the rest of its model file."""
    links = "".join(f'<link name="link{i}"/>' for i in range(len(names) + 1))
    joints = "".join(
        f'<joint name="{name}" type="{"prismatic" if name in prismatic else "continuous"}">'
        f'<parent link="link{i}"/><child link="link{i + 1}"/><limit lower="-1" upper="1"/></joint>'
        for i, name in enumerate(names)
    )
    Path(folder, "arm.urdf").write_text(f'<robot name="arm">{links}{joints}</robot>', encoding="utf-8")
    Path(folder, "arm.toml").write_text(f'version = 1\nurdf = "arm.urdf"\n{tail}', encoding="utf-8")
    return sysid.load_robot(Path(folder, "arm.toml"))


@dataclass
class Run:
    t: np.ndarray
    q: np.ndarray
    qd: np.ndarray
    tau: np.ndarray

    @property
    def stamps(self):
        return [EPOCH_NS + round(s * 1e9) for s in self.t]

    def check(self, log, rows=slice(None), atol=1e-9):
        np.testing.assert_allclose(log.t - log.t[0], self.t[rows] - self.t[rows][0], rtol=0, atol=atol)
        np.testing.assert_allclose(log.q, self.q[rows], rtol=1e-12)
        np.testing.assert_allclose(log.tau, self.tau[rows], rtol=1e-12)

    def check_servo(self, log):
        np.testing.assert_allclose(log.t - log.t[0], self.t, rtol=0, atol=1e-9)
        np.testing.assert_allclose(log.q, self.q, rtol=1e-12)
        np.testing.assert_allclose(log.command, self.qd, rtol=1e-12)
        assert log.tau is None


def recording(joints=3, samples=60):
    return Run(np.arange(samples) * 0.002, *np.random.default_rng(0).normal(size=(3, samples, joints)))


def labels(*patterns, keys=(1, 2, 3)):
    return [pattern.format(key) for pattern in patterns for key in keys]


def rows(*parts):
    return np.column_stack(parts).tolist()


def text(header, body, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in ([header] if header else []) + list(body))


def plain(run):
    return text(["time", *labels("q{}", "tau{}", keys=range(1, run.q.shape[1] + 1))], rows(run.t, run.q, run.tau))


def messages(run):
    """Stamp, names, position, velocity and effort: shuffled anew each time, with a gripper's messages between."""
    random = np.random.default_rng(1)
    for k, stamp in enumerate(run.stamps):
        if k % 4 == 0:
            yield stamp - 1000, ["finger_joint"], [0.01], [], []
        order = random.permutation(len(NAMES))
        yield stamp, [NAMES[i] for i in order], *(x[k, order].tolist() for x in (run.q, run.qd, run.tau))


def rostopic(run):
    header = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id"]
    body = ([s + 1000 * (k % 7), k, s, "", *n, *q, *qd, *tau] for k, (s, n, q, qd, tau) in enumerate(messages(run)))
    return text([*header, "field.name0", "field.position0"], body)


def ros2_echo(run):
    body = [[*divmod(s, 10**9), "", *n, *q, *(qd or [""]), *(tau or [""])] for s, n, q, qd, tau in messages(run)]
    lost = "A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---\n"
    return text(None, body[:9]) + lost + text(None, body[9:])


def documents(run, keys=("sec", "nanosec")):
    for stamp, *arrays in messages(run):
        header = {"stamp": dict(zip(keys, divmod(stamp, 10**9), strict=True)), "frame_id": ""}
        yield {"header": header} | dict(zip(("name", "position", "velocity", "effort"), arrays, strict=True))


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def yaml_echo(records, flow=False):
    return "".join(yaml.safe_dump(record, sort_keys=False, default_flow_style=flow) + "---\n" for record in records)


def write_bag(path, run, *, storage="SQLITE3", topics=("/joint_states",), stamped=True, prepare=lambda writer: None):
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    kind, types = "sensor_msgs/msg/JointState", store.types
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    plugin = rosbag2.StoragePlugin[storage]
    writer = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    prepare(writer)
    with writer:
        for index, topic in enumerate(topics):
            connection = writer.add_connection(topic, kind, typestore=store)
            for k, (stamp, names, *arrays) in enumerate(messages(run)):
                time = types["builtin_interfaces/msg/Time"](*divmod(stamp * stamped, 10**9))
                header = types["std_msgs/msg/Header"](*[k][:ros1], time, "")
                message = types[kind](header, names, *(np.array(x, dtype=float) + index for x in arrays))
                writer.write(connection, stamp + 100 * (k % 7) * stamped, serialize(message, kind))
    return path


HEADER = ["time", *labels("q{}", "tau{}")]


def npz(path, run):
    np.savez(path, times=run.stamps, target_positions=run.qd, positions=run.q, torques=run.tau, gain=3.0)


def named_npz(path, run):
    np.savez_compressed(path, t=run.t, q=run.q.T[::-1], tau=run.tau.T[::-1], joint_names=NAMES[::-1])


def matrix_npz(path, run):
    np.savez(path, data=rows(run.t, run.q, run.tau), columns=HEADER)


def records(path, run):
    np.save(path, np.rec.fromarrays([run.t, run.q, run.tau], dtype=[("t", "f8"), ("q", ">f8", 3), ("tau", "f8", 3)]))


def structure(path, run):
    names = np.array(NAMES[::-1], dtype=object)
    scipy.io.savemat(
        path, {"log": {"t": run.t, "q": run.q[:, ::-1], "tau": run.tau[:, ::-1], "names": names}, "a": "b"}
    )


def matlab_4(path, run):
    scipy.io.savemat(path, {"t": run.t, "q": run.q, "tau": run.tau}, format="4")


def matlab_73(path, run):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update(t=run.t[None], q=run.q.T, tau=run.tau.T)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def hdf5(path, run):
    with h5py.File(path, "w") as file:
        file.update({"arm/time": run.t, "arm/position": np.degrees(run.q[:, ::-1]), "arm/effort": run.tau[:, ::-1]})
        file["arm/position"].attrs["units"] = "deg"
        file["arm"].attrs["joint_names"] = NAMES[::-1]
        file["elsewhere"] = h5py.ExternalLink("absent.h5", "/")


def parquet(path, run):
    pyarrow.parquet.write_table(pyarrow.table([run.stamps, *run.q.T, *run.tau.T], names=HEADER), path)


def parquet_lists(path, run):
    columns = {"stamp": pyarrow.array(run.stamps, pyarrow.timestamp("ns")), "name": [NAMES[::-1]] * len(run.t)}
    columns |= {"position": run.q[:, ::-1].tolist(), "effort": run.tau[:, ::-1].tolist()}
    pyarrow.parquet.write_table(pyarrow.table(columns), path)


def xlsx(path, run, sheets=("Data",), cell=lambda value: value):
    book = openpyxl.Workbook()
    book.active.append(["mass", 2.5])
    for title in sheets:
        sheet = book.create_sheet(title)
        body = [list(map(cell, row)) for row in rows(run.t, np.degrees(run.q), run.tau)]
        for row in (["Run 3"], [], HEADER, ["s", *labels("deg", "Nm")], *body):
            sheet.append([None, *row])
    book.save(path)


def typed_xlsx(path, run):
    xlsx(path, run, cell=lambda value: str(value).replace(".", ",") if value > 0.01 else value)


def list_cells(path, run):
    """As Python prints a list, and an array."""
    body = [
        [t, f'"{q.tolist()}"', f"[{' '.join(map(str, tau))}]"] for t, q, tau in zip(run.t, run.q, run.tau, strict=True)
    ]
    path.write_text(text(["time", "positions", "torques"], body), encoding="utf-8")


def bam(path, run):
    """A bench of several servos. Here and below, the recording's `qd` stands for the commands."""
    entries = [
        {"timestamp": t} | {f"r{j + 1}": {"position": q[j], "load": 0.1, "goal_position": goal[j]} for j in range(3)}
        for t, q, goal in zip(run.t, run.q, run.qd, strict=True)
    ]
    path.write_text(
        json.dumps({"mass": 0.5, "length": [0.2, 0.2, 0.2], "kp": 32, "entries": entries}), encoding="utf-8"
    )


def controller_messages(run, points=("reference", "feedback")):
    """JointTrajectoryControllerState, with the joints in another order than the robot's."""
    for stamp, q, goal in zip(run.stamps, run.q, run.qd, strict=True):
        message = {
            "header": {"stamp": dict(zip(("sec", "nanosec"), divmod(stamp, 10**9), strict=True)), "frame_id": ""}
        }
        message["joint_names"] = NAMES[::-1]
        for key, values in zip((*points, "error"), (goal, q, goal - q), strict=True):
            arrays = {"positions": values[::-1].tolist(), "velocities": [0.5] * 3, "accelerations": [], "effort": []}
            message[key] = arrays | {"time_from_start": {"sec": 0, "nanosec": 0}}
        yield message


def controller_yaml(path, run):
    path.write_text(yaml_echo(controller_messages(run)), encoding="utf-8")


def old_controller_yaml(path, run):
    path.write_text(yaml_echo(controller_messages(run, ("desired", "actual")), flow=None), encoding="utf-8")


def controller_csv(path, run):
    """`ros2 topic echo --csv`: an empty array is one empty cell."""
    body = []
    for message in controller_messages(run):
        row = [*message["header"]["stamp"].values(), "", *message["joint_names"]]
        for key in ("reference", "feedback", "error"):
            row += [*message[key]["positions"], *message[key]["velocities"], "", "", 0, 0]
        body.append(row)
    path.write_text(text(None, body), encoding="utf-8")


def controller_rostopic(path, run):
    header = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id"]
    header += labels("field.joint_names{}", keys=range(3))
    for point in ("desired", "actual"):
        header += [*labels(f"field.{point}.positions{{}}", keys=range(3)), f"field.{point}.time_from_start"]
    body = [[s, k, s, "", *NAMES[::-1], *run.qd[k, ::-1], 0, *run.q[k, ::-1], 0] for k, s in enumerate(run.stamps)]
    path.write_text(text(header, body), encoding="utf-8")


def lerobot(folder, episodes, *, version=3, names=None, robot_type="so101_follower", dtype="float32"):
    """Each episode is time, position and command, as they are to be saved."""
    names = names or [f"{name}.pos" for name in NAMES]
    for part in ("meta", "data/chunk-000"):
        (folder / part).mkdir(parents=True)
    tables = []
    for number, (t, q, command) in enumerate(episodes):
        columns = {"action": list(command.astype(dtype)), "observation.state": list(q.astype(dtype))}
        tables.append(pyarrow.table(columns | {"timestamp": t.astype(dtype), "episode_index": [number] * len(t)}))
    files = {f"episode_{number:06}": table for number, table in enumerate(tables)}
    if version == 3:  # files are filled by size
        whole = pyarrow.concat_tables(tables)
        files = {"file-000": whole[: len(tables[0]) + 5], "file-001": whole[len(tables[0]) + 5 :]}
    for name, table in files.items():
        pyarrow.parquet.write_table(table, folder / f"data/chunk-000/{name}.parquet")
    features = {key: {"dtype": dtype, "shape": [q.shape[1]], "names": names} for key in ("action", "observation.state")}
    features["observation.images.top"] = {
        "dtype": "video",
        "shape": [480, 640, 3],
        "names": ["height", "width", "channels"],
    }
    info = {"codebase_version": f"v{version}.0", "robot_type": robot_type, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info), encoding="utf-8")
    return folder


# Logs of position servos, which have commands and no torque.
SERVO_WRITERS = {
    "json": (bam,),
    "yml": (controller_yaml, old_controller_yaml),
    "csv": (controller_csv, controller_rostopic),
}

WRITERS = {
    "npz": (npz, named_npz, matrix_npz),
    "npy": (records,),
    "mat": (structure, matlab_4, matlab_73),
    "h5": (hdf5,),
    "parquet": (parquet, parquet_lists),
    "xlsx": (xlsx, typed_xlsx),
}
