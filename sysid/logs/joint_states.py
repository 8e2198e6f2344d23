"""ROS JointState messages as a table. Each message names its own joints, so their order and number may vary."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from sysid.errors import SysidError
from sysid.logs.table import Block, Table
from sysid.logs.write import column_label

_HEAD = 2000  # messages that are searched for joint names
_CLOCKS = ("header.stamp [ns]", "receive time [ns]")


class JointState(NamedTuple):
    stamp: int  # ns, by the publisher
    received: int  # ns, by the recorder
    names: tuple[str, ...]
    position: Sequence[float]  # empty where the publisher left it out
    effort: Sequence[float]


class JointStateTable(Table):
    """`messages` starts from the first message each time, and adds to the list that it is given what it left out."""

    def __init__(self, name: str, messages: Callable[[list[str]], Iterator[JointState]], count: int) -> None:
        self._messages = messages
        found: dict[tuple[str, str], None] = {}
        for message in islice(messages([]), _HEAD):
            for quantity, values in (("position", message.position), ("effort", message.effort)):
                if len(values) == len(message.names):
                    pairs = zip(message.names, values, strict=True)
                    found |= {(joint, quantity): None for joint, value in pairs if not math.isnan(value)}
        if not found:
            raise SysidError(f"{name}: no message has joint names with positions. Check what the driver publishes.")
        self._signals = list(found)
        super().__init__(name, [*_CLOCKS, *(column_label(*signal) for signal in found)], count)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        if any((column < len(_CLOCKS)) != (index < clocks) for index, column in enumerate(columns)):
            raise SysidError(f"{self.name}: time is in {' or '.join(_CLOCKS)}, and in no other. Choose other columns.")
        wanted = [self._signals[column - len(_CLOCKS)] for column in columns[clocks:]]
        places: dict[tuple[tuple[str, ...], int, int], list[int]] = {}
        messages = self._messages(self.notices)
        while batch := list(islice(messages, 10_000)):
            stamps, rows = [], []
            for message in batch:
                shape = (message.names, len(message.position), len(message.effort))
                if shape not in places:
                    places[shape] = [_place(message, *signal) for signal in wanted]
                if max(places[shape], default=0) >= 0:
                    values = [*message.position, *message.effort, math.nan]
                    stamps.append([message[column] for column in columns[:clocks]])
                    rows.append([values[place] for place in places[shape]])
            if rows:
                yield [*np.array(stamps, dtype=np.int64).T, *np.array(rows, dtype=float).T]


def _place(message: JointState, joint: str, quantity: str) -> int:
    """Where a value stands among the message's positions and efforts, or −1."""
    values, offset = (message.position, 0) if quantity == "position" else (message.effort, len(message.position))
    whole = len(values) == len(message.names) and message.names.count(joint) == 1
    return offset + message.names.index(joint) if whole else -1
