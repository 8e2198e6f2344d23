"""ROS 2's SQLite storage: a table of topics, and one of messages."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sysid.logs.bags.scan import BagMessage, CutOff, Scan, Topic

MARK = b"SQLite format 3"
_JOURNALS = ("-wal", "-journal")


def messages(path: Path, scan: Scan) -> Iterator[BagMessage]:
    """A killed recorder leaves its last messages in a journal. SQLite takes those in by writing, so it gets a copy."""
    journals = [journal for suffix in _JOURNALS if (journal := Path(f"{path}{suffix}")).is_file()]
    torn = path.stat().st_size % _page_size(path)  # bytes of a last page, which SQLite would fill up with zeros
    with ExitStack() as stack:
        address = f"{path.resolve().as_uri()}?immutable=1"
        if torn or any(journal.stat().st_size for journal in journals):
            folder = Path(stack.enter_context(TemporaryDirectory()))
            for file in (path, *journals):
                shutil.copyfile(file, folder / file.name)
            os.truncate(folder / path.name, path.stat().st_size - torn)
            address = (folder / path.name).as_uri()
        yield from _rows(stack.enter_context(closing(sqlite3.connect(address, uri=True))), scan)


def _page_size(path: Path) -> int:
    with open(path, "rb") as file:
        stated = int.from_bytes(file.read(18)[16:], "big")
    return stated if stated > 1 else 2**16


def _rows(database: sqlite3.Connection, scan: Scan) -> Iterator[BagMessage]:
    database.execute("PRAGMA writable_schema = ON")  # or a file that is shorter than it says is not opened at all
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if not {"topics", "messages"} <= tables:
        raise ValueError("this database has no tables of topics and messages")
    for number, *fields in database.execute("SELECT id, name, type, serialization_format FROM topics"):
        scan.topics[number] = Topic(*fields)
    numbers = [number for number in scan.topics if scan.wanted(number)]
    query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({', '.join('?' * len(numbers))})"
    try:
        for number, received, data in database.execute(query, numbers):
            yield BagMessage(scan.topics[number], received, data)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
            raise
        raise CutOff from error
