"""What the readers of a bag's files share."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow

from sysid.logs.packed import MB, Allowance

ZSTD = b"\x28\xb5\x2f\xfd"  # how such a stream begins
LONGEST_MESSAGE = MB  # of those that are read: a JointState of 10,000 joints is shorter
_FLOOR = 1024 * MB  # generous, since other topics may hold blank maps and images, and are never kept
_RECORD_COST = 1000  # bytes that take as long to unpack as one record takes to look at
_PIECE = 1 << 14  # bytes that are unpacked at a time, and so the most that is lost before a cut


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str  # "cdr" or "ros1", if it can be read


class BagMessage(NamedTuple):
    topic: Topic
    received: int  # ns
    data: bytes


class CutOff(Exception):
    """The file ends before its writer had finished."""


class Scan:
    """One pass over a file. It notes every topic, and gives the messages of those that are wanted."""

    def __init__(self, path: Path, is_wanted: Callable[[Topic], bool]) -> None:
        self.is_wanted = is_wanted
        self.topics: dict[int, Topic] = {}  # by the file's own numbers
        self.allowance = Allowance(path, _FLOOR)

    def wanted(self, number: int) -> Topic | None:
        topic = self.topics.get(number)
        return topic if topic and self.is_wanted(topic) else None

    def count_record(self) -> None:
        self.allowance.spend(_RECORD_COST)

    def unpack(self, source: IO[bytes], codec: str, target: IO[bytes], limit: float = float("inf")) -> bool:
        """Write as much as can be unpacked, and say whether the stream was whole."""
        stream = pyarrow.CompressedInputStream(source, codec)
        try:
            while piece := stream.read(_PIECE):
                self.allowance.spend(len(piece))
                target.write(piece)
                if target.tell() > limit:
                    raise ValueError(f"a chunk or message may unpack to at most {int(limit) // MB} MB")
        except OSError as error:
            if error.errno:  # the disk's fault, not the stream's
                raise
            return False
        return True

    def unpacked(self, data: bytes, codec: str, limit: int = 256 * MB) -> tuple[bytes, bool]:
        target = io.BytesIO()
        whole = self.unpack(io.BytesIO(data), codec, target, limit)
        return target.getvalue(), whole


def take(stream: IO[bytes], size: int, end: int) -> bytes:
    """The next bytes, which must lie before `end`."""
    if stream.tell() + size > end:
        raise CutOff
    return stream.read(size)


def skip(stream: IO[bytes], size: int, end: int) -> None:
    if stream.tell() + size > end:
        raise CutOff
    stream.seek(size, io.SEEK_CUR)
