"""ROS 1 and ROS 2 bags, read without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sysid.errors import SysidError, require, unknown
from sysid.logs.column_map import ColumnMap
from sysid.logs.joint_states import JointState, JointStateTable
from sysid.logs.table import Table, parsing

_TYPE = "sensor_msgs/msg/JointState"


def open_bag(path: Path, options: ColumnMap) -> Table:
    path = path.parent if path.suffix == ".yaml" else path
    with _reader(path) as reader:
        counts: dict[str, int] = {}
        for connection in reader.connections:
            if connection.msgtype == _TYPE and connection.msgcount:
                counts[connection.topic] = counts.get(connection.topic, 0) + connection.msgcount
        others = ", ".join(sorted(reader.topics)[:40]) or "none"
    if not counts:
        raise SysidError(f"{path}: it has no JointState messages. Its topics are: {others}. Record /joint_states.")
    topic = _topic(path, list(counts), options.topic)
    return JointStateTable(f"{path}, topic {topic}", partial(_messages, path, topic), counts[topic])


def _topic(path: Path, topics: list[str], wanted: str) -> str:
    if wanted:
        found = [topic for topic in topics if topic.lstrip("/") == wanted.lstrip("/")]
        if not found:
            raise unknown("JointState topic", wanted, topics, str(path))
        return found[0]
    wishes = ("command", "cmd", "desired", "target", "goal", "setpoint", "reference")
    measured = [topic for topic in topics if not any(word in topic.lower() for word in wishes)]
    if len(measured) != 1:
        raise SysidError(f"{path}: the measurements could be in {' or '.join(topics)}. Choose with --topic.")
    return measured[0]


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    highlevel = require("rosbags.highlevel", "ros", f"{path}: reading a ROS bag")
    types = require("rosbags.typesys", "ros", f"{path}: reading a ROS bag")
    with parsing(str(path), "a ROS bag"):
        # Bags from before ROS 2 Iron do not carry their message definitions.
        fallback = types.get_typestore(types.Stores.ROS2_HUMBLE)
        with highlevel.AnyReader([path], default_typestore=fallback) as reader:
            yield reader


def _messages(path: Path, topic: str, notices: list[str]) -> Iterator[JointState]:
    with _reader(path) as reader:
        connections = [c for c in reader.connections if c.topic == topic and c.msgtype == _TYPE]
        for _, received, data in reader.messages(connections=connections):
            message = reader.deserialize(data, _TYPE)
            stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            yield JointState(stamp, received, tuple(message.name), message.position.tolist(), message.effort.tolist())
