"""ROS joint and controller states as a table. Each message names its own joints, whose order and number may vary."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from sysid.errors import SysidError
from sysid.logs.column_table import ColumnTable
from sysid.logs.csv_writer import column_label
from sysid.logs.record_table import Record, Records, RecordTable, Value

_CLOCKS = ("header.stamp [ns]", "receive time [ns]")


class JointState(NamedTuple):
    stamp: int  # ns, by the publisher
    received: int  # ns, by the recorder
    names: tuple[str, ...]
    position: Sequence[Value]  # empty where the publisher left it out
    effort: Sequence[Value]
    command: Sequence[Value] = ()  # a controller's state has it


def as_record(message: JointState, line: int = 0) -> Record:
    labels, pick = _layout(message.names, len(message.position), len(message.effort), len(message.command))
    values = [message.stamp, message.received, *message.position, *message.effort, *message.command]
    return Record(line, labels, pick(values))


def joint_state_table(records: Records, left_out: Sequence[str]) -> ColumnTable:
    """A joint whose effort is always NaN has no such column. If that is so of all, they stay, to be refused as NaN."""
    records.flush()
    filled = {label for label, has_numbers in records.has_numbers.items() if has_numbers}
    if filled <= set(_CLOCKS):
        raise SysidError(f"{records.name}: no message has joint names with positions. Check what the driver publishes.")
    efforts = [label for label in records.has_numbers if label.endswith(column_label("", "effort"))]
    return RecordTable(records, left_out, kept=efforts if filled.isdisjoint(efforts) else ())


@lru_cache(maxsize=1024)
def _layout(
    names: tuple[str, ...], positions: int, efforts: int, commands: int
) -> tuple[tuple[str, ...], Callable[[list[Value]], Sequence[Value]]]:
    """A message's labels, sorted so that shuffled messages are alike, and what picks their values in that order.

    An array that is not as long as the names is left out, since nothing says whose values it lacks.
    """
    labels, places = list(_CLOCKS), list(range(len(_CLOCKS)))
    order = sorted(range(len(names)), key=names.__getitem__)
    arrays = (("position", positions, 0), ("effort", efforts, positions), ("command", commands, positions + efforts))
    for quantity, size, offset in arrays:
        if size == len(names):
            labels += [column_label(names[index], quantity) for index in order]
            places += [len(_CLOCKS) + offset + index for index in order]
    return tuple(labels), itemgetter(*places)
