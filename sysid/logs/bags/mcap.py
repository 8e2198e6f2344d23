"""MCAP, by the specification at mcap.dev: records of an opcode and a length, most of them inside chunks."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sysid.logs.bags.scan import BagMessage, CutOff, Scan, Topic, skip, take

MARK = b"\x89MCAP"
_MAGIC_SIZE = 8
_UNWRITTEN, _FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 0, 2, 3, 4, 5, 6, 15
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, time of logging, time of publishing
_CHUNK_HEAD = struct.Struct("<QQQII")  # first and last time, unpacked size, CRC, length of the codec's name


def messages(path: Path, scan: Scan) -> Iterator[BagMessage]:
    with open(path, "rb") as file:
        file.seek(_MAGIC_SIZE)
        yield from _records(file, path.stat().st_size, scan, {}, in_chunk=False)


def _records(stream: IO[bytes], end: int, scan: Scan, types: dict[int, str], *, in_chunk: bool) -> Iterator[BagMessage]:
    while not in_chunk or stream.tell() < end:
        opcode, size = _RECORD.unpack(take(stream, _RECORD.size, end))
        scan.count_record()
        if opcode == _UNWRITTEN:
            raise CutOff
        if opcode in (_DATA_END, _FOOTER):
            return
        if opcode == _MESSAGE and size >= _MESSAGE_HEAD.size:
            channel, _, received, _ = _MESSAGE_HEAD.unpack(take(stream, _MESSAGE_HEAD.size, end))
            if topic := scan.wanted(channel):
                yield BagMessage(topic, received, take(stream, size - _MESSAGE_HEAD.size, end))
            else:
                skip(stream, size - _MESSAGE_HEAD.size, end)
        elif opcode == _CHUNK and not in_chunk:
            yield from _chunk(stream, size, end, scan, types)
        elif opcode == _SCHEMA:
            record = io.BytesIO(take(stream, size, end))
            number = _number(record, 2)
            types[number] = _text(record)
        elif opcode == _CHANNEL:
            record = io.BytesIO(take(stream, size, end))
            number, schema = _number(record, 2), _number(record, 2)
            name, encoding = _text(record), _text(record)
            scan.topics[number] = Topic(name, types.get(schema, ""), encoding)
        else:
            skip(stream, size, end)


def _chunk(stream: IO[bytes], size: int, end: int, scan: Scan, types: dict[int, str]) -> Iterator[BagMessage]:
    """A chunk that is cut off still gives the messages before the cut."""
    start = stream.tell()
    _, _, unpacked_size, checksum, name_length = _CHUNK_HEAD.unpack(take(stream, _CHUNK_HEAD.size, end))
    codec = take(stream, name_length, end).decode()
    stored_size = int.from_bytes(take(stream, 8, end), "little")
    data = stream.read(min(stored_size, end - stream.tell()))
    is_whole = len(data) == stored_size
    if codec:
        data, _ = scan.unpacked(data, codec)
    if is_whole and (len(data) != unpacked_size or (checksum and checksum != zlib.crc32(data))):
        raise ValueError(f"the chunk at byte {start} is damaged")
    yield from _records(io.BytesIO(data), len(data), scan, types, in_chunk=True)
    if stream.tell() - start > size:
        raise ValueError(f"the chunk at byte {start} is damaged")
    skip(stream, start + size - stream.tell(), end)


def _number(record: IO[bytes], size: int) -> int:
    return int.from_bytes(record.read(size), "little")


def _text(record: IO[bytes]) -> str:
    return record.read(_number(record, 4)).decode(errors="replace")
