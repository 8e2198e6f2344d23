"""ROS 1 and ROS 2 bags, read without ROS.

Only the messages are needed. The index, `metadata.yaml` and the definitions of other types may be missing or wrong.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sysid.errors import SysidError, require, unknown
from sysid.logs import controller_states
from sysid.logs.bags import mcap, ros1, sqlite
from sysid.logs.bags.scan import LONGEST_MESSAGE, ZSTD, BagMessage, CutOff, Scan, Topic
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable, parsing
from sysid.logs.formats import storage_files
from sysid.logs.joint_states import JointState, as_record, joint_state_table
from sysid.logs.packed import Allowance
from sysid.logs.record_table import Records
from sysid.notices import Notice
from sysid.wording import counted

_TYPE = "sensor_msgs/msg/JointState"
_TYPE_NAMES = (_TYPE, "sensor_msgs/JointState")
_COMMAND_WORDS = ("command", "cmd", "desired", "target", "goal", "setpoint", "reference")
_CONTROLLERS = "of the controllers' states"  # in place of a name: they are one table, since each has its own joints


def open_bag(path: Path, options: ColumnMap) -> ColumnTable:
    require("rosbags.typesys", "ros", f"{path}: reading a ROS bag")
    path = path.parent if path.suffix == ".yaml" else path
    bag = _Bag(path, options.topic)
    for file in _files(path, bag.notices):
        with parsing(str(file), "a ROS bag"):
            bag.read(file)
    topic = bag.chosen_topic()
    sent = bag.command_topic(topic)
    if damaged := sum(bag.damaged.get(name, 0) for name in (topic, sent)):
        bag.notices.append(
            Notice("damaged-messages", f"Left out {counted(damaged, 'message')} that could not be decoded.")
        )
    table = joint_state_table(bag.records[topic], bag.notices)
    if sent:
        with suppress(SysidError):  # it has no positions, as when speeds or efforts were commanded
            table.commands = joint_state_table(bag.records[sent], ())
    return table


def _files(path: Path, notices: list[str]) -> list[Path]:
    """The file itself, or the numbered files of the one recording in a folder."""
    if not path.is_dir():
        return [path]
    files = storage_files(path)
    if not files:
        raise SysidError(f"{path}: this bag has no .db3 or .mcap file. Copy the whole folder.")
    parts = [re.fullmatch(r"(.*?)(?:_(\d+))?\.(db3|mcap)(?:\.zstd)?", file.name, re.DOTALL) for file in files]
    if len({part[1] + part[3] for part in parts if part}) > 1:
        raise SysidError(
            f"{path}: it holds several recordings ({', '.join(file.name for file in files[:10])}). Name their files."
        )
    numbers = [int(part[2]) for part in parts if part and part[2]]
    if numbers and max(numbers) >= len(numbers):
        notices.append(
            Notice(
                "missing-files",
                f"The bag's files are numbered up to {max(numbers)}, but only {len(numbers)} are there.",
            )
        )
    return files


class _Bag:
    """The joint and controller states in a recording's files, by topic."""

    def __init__(self, path: Path, topic: str) -> None:
        self._path, self._topic = path, topic
        self._topics: set[Topic] = set()
        self.records: dict[str, Records] = {}
        self.damaged: dict[str, int] = {}
        self.notices: list[str] = []

    def read(self, file: Path) -> None:
        scan, allowance = Scan(file, self._is_wanted), Allowance(file)
        try:
            for message in _messages(file, scan):
                data = message.data
                if message.topic.encoding == "cdr" and data.startswith(ZSTD):  # each was compressed on its own
                    data, _ = scan.unpacked(data, "zstd", LONGEST_MESSAGE)
                allowance.spend(len(data))
                self._add(message.topic, message.received, data)
        except CutOff:
            self.notices.append(
                Notice("cut-off", f"{file.name} is cut off, as when a recorder is killed. Read it as far as it goes.")
            )
        self._topics.update(scan.topics.values())

    def _is_wanted(self, topic: Topic) -> bool:
        """The chosen topic, if there is one, and whatever may hold its commands."""
        if not _is_joint_state(topic) and not _is_controller_state(topic):
            return False
        return not self._topic or self._is_chosen(topic.name) or _is_controller_state(topic) or _is_sent(topic.name)

    def _is_chosen(self, name: str) -> bool:
        return self._topic.lstrip("/") == name.lstrip("/")

    def _add(self, topic: Topic, received: int, data: bytes) -> None:
        name, decode = topic.name, _decoded
        if _is_controller_state(topic):
            name, decode = name if self._is_chosen(name) else _CONTROLLERS, controller_states.decoded_state
        if name not in self.records:
            self.records[name] = Records(f"{self._path}, topic {name}")
        if len(data) <= LONGEST_MESSAGE and (state := decode(topic.encoding, received, data)):
            self.records[name].add(as_record(state))
        else:
            self.damaged[name] = self.damaged.get(name, 0) + 1

    def chosen_topic(self) -> str:
        """That of the measurements: joint states, or failing those the controllers'."""
        listed = sorted({t.name for t in self._topics if _is_joint_state(t) or _is_controller_state(t)})
        if self._topic and listed and not any(map(self._is_chosen, listed)):
            raise unknown("JointState topic", self._topic, listed, str(self._path))
        topics = sorted(name for name in self.records if not self._topic or self._is_chosen(name))
        if not topics:
            others = ", ".join(sorted({topic.name for topic in self._topics})[:40]) or "none"
            remarks = "".join(f" {notice}" for notice in self.notices)
            raise SysidError(
                f"{self._path}: it has no JointState messages{' on ' + self._topic if self._topic else ''}.{remarks} "
                f"Its topics are: {others}. Record /joint_states, or a trajectory controller's state."
            )
        states = [name for name in topics if name != _CONTROLLERS]
        measured = [name for name in states if self._topic or not _is_sent(name)]
        if not measured and _CONTROLLERS in topics:
            return _CONTROLLERS
        if len(measured) != 1:
            raise SysidError(f"{self._path}: the measurements could be in {' or '.join(states)}. Choose with --topic.")
        return measured[0]

    def command_topic(self, measured: str) -> str:
        """The other topic that holds the commands, if that is certain."""
        if measured == _CONTROLLERS or any(t.name == measured and _is_controller_state(t) for t in self._topics):
            return ""
        if _CONTROLLERS in self.records:
            return _CONTROLLERS
        sent = [name for name in self.records if name != measured and _is_sent(name)]
        return sent[0] if len(sent) == 1 else ""


def _is_joint_state(topic: Topic) -> bool:
    return topic.type in _TYPE_NAMES and topic.encoding in ("cdr", "ros1")


def _is_controller_state(topic: Topic) -> bool:
    return topic.type in controller_states.TYPE_NAMES and topic.encoding in ("cdr", "ros1")


def _is_sent(name: str) -> bool:
    """Whether a JointState topic's name says that it holds commands."""
    return any(word in name.lower() for word in _COMMAND_WORDS)


def _messages(file: Path, scan: Scan, *, may_be_packed: bool = True) -> Iterator[BagMessage]:
    with open(file, "rb") as stream:
        start = stream.read(16)
    for storage in (mcap, ros1, sqlite):
        if start.startswith(storage.MARK):
            yield from storage.messages(file, scan)
            return
    if not start.strip(b"\0"):
        raise CutOff
    if not (may_be_packed and start.startswith(ZSTD)):
        raise ValueError("it is neither MCAP, SQLite nor a ROS 1 bag")
    with TemporaryDirectory() as folder:
        plain = Path(folder, "storage")
        with open(file, "rb") as source, open(plain, "wb") as target:
            is_whole = scan.unpack(source, "zstd", target)
        yield from _messages(plain, scan, may_be_packed=False)
    if not is_whole:
        raise CutOff


@cache
def _deserializer(encoding: str) -> Any:
    """JointState is the same in every release of ROS 1, and in every release of ROS 2."""
    from rosbags.typesys import Stores, get_typestore

    if encoding == "ros1":
        return get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
    return get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr


def _decoded(encoding: str, received: int, data: bytes) -> JointState | None:
    deserialize = _deserializer(encoding)
    try:
        message = deserialize(data, _TYPE)
    except Exception:  # a damaged message may raise anything
        return None
    stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    return JointState(stamp, received, tuple(message.name), message.position.tolist(), message.effort.tolist())
