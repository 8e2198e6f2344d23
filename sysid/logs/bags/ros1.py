"""ROS 1's bag format 2.0: records of a header with named fields and then data, most of them inside chunks."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sysid.logs.bags.scan import BagMessage, CutOff, Scan, Topic, skip, take

MARK = b"#ROSBAG"
_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"


def messages(path: Path, scan: Scan) -> Iterator[BagMessage]:
    with open(path, "rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("only version 2.0 of ROS 1's format can be read, to which `rosbag fix` converts")
        yield from _records(file, path.stat().st_size, scan, in_chunk=False)


def _records(stream: IO[bytes], end: int, scan: Scan, *, in_chunk: bool) -> Iterator[BagMessage]:
    is_closed = True
    while stream.tell() < end:
        header = _fields(take(stream, _length(stream, end), end))
        size = _length(stream, end)
        scan.count_record()
        kind = header.get(b"op")
        if kind is None:
            raise CutOff
        if kind == _MESSAGE and (topic := scan.wanted(_integer(header[b"conn"]))):
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield BagMessage(topic, seconds * 10**9 + nanoseconds, take(stream, size, end))
        elif kind == _CONNECTION:
            type_name = _fields(take(stream, size, end)).get(b"type", b"").decode(errors="replace")
            scan.topics[_integer(header[b"conn"])] = Topic(header[b"topic"].decode(errors="replace"), type_name, "ros1")
        elif kind == _CHUNK and not in_chunk:
            yield from _chunk(stream, header[b"compression"].decode(), size, end, scan)
        else:
            skip(stream, size, end)
        if kind == _BAG_HEADER:
            is_closed = 0 < _integer(header[b"index_pos"]) <= end
    if not is_closed:
        raise CutOff


def _chunk(stream: IO[bytes], codec: str, size: int, end: int, scan: Scan) -> Iterator[BagMessage]:
    """The recorder writes a chunk's size last, so the one that it left open has none, and runs to the end."""
    if codec == "none":
        return  # its records follow, and are read as the file's own
    start = stream.tell()
    is_cut = not size or start + size > end
    data, is_whole = scan.unpacked(stream.read(end - start if is_cut else size), codec)
    if not is_whole and not is_cut:
        raise ValueError(f"the chunk at byte {start} is damaged")
    yield from _records(io.BytesIO(data), len(data), scan, in_chunk=True)
    if is_cut:
        raise CutOff


def _length(stream: IO[bytes], end: int) -> int:
    return _integer(take(stream, 4, end))


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _fields(header: bytes) -> dict[bytes, bytes]:
    """Each is a length, and then name=value."""
    fields, start = {}, 0
    while size := _integer(header[start : start + 4]):
        name, _, value = header[start + 4 : start + 4 + size].partition(b"=")
        fields[name] = value
        start += 4 + size
    return fields
