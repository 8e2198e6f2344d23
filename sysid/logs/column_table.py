"""What every format is turned into: labelled columns of numbers, read block by block."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.robot.robot import Joint

MAX_COLUMNS = 10_000
MAX_VALUES = 2**30  # that are read from one file: 8 GB

Block = Sequence[Array]  # one (rows,) array a column


class Scale(NamedTuple):
    """A position in SI is factor·logged + offset."""

    factor: float
    offset: float = 0.0
    notice: str = ""
    most: float = math.inf  # the largest size that a value in this unit can have


class ColumnTable(ABC):
    """Opening a table reads its labels and little else, unless it `is_in_memory`."""

    is_in_memory = False
    commands: "ColumnTable | None" = None  # where the file keeps the commands apart, with stamps of their own

    def __init__(self, name: str, labels: Sequence[str], rows: int = 0) -> None:
        if len(labels) > MAX_COLUMNS:
            raise SysidError(f"{name}: a log may have at most {MAX_COLUMNS} columns. Save one row a sample.")
        self.name = name  # for messages
        self.labels = tuple(labels)  # empty strings where the file has no header
        self.rows = rows  # an estimate
        self.notices: list[str] = []  # what the last reading left out

    @abstractmethod
    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        """The `columns`, of which the first `clocks` hold time. Whole-number stamps should stay integers.

        With a clock, a row that has none of the other columns is left out. Without, rows are told apart by their
        place alone, so a damaged one stays, as NaN.
        """

    def position_scale(self, column: int, joint: Joint) -> Scale | None:
        """For a format whose positions are in a unit that no label can state."""
        return None

    def title(self, column: int) -> str:
        return self.labels[column] or f"column {column + 1}"

    def listing(self) -> str:
        shown = ", ".join(self.title(column)[:60] for column in range(min(len(self.labels), 40)))
        return shown + (f", ... ({len(self.labels)} in all)" if len(self.labels) > 40 else "")


class Samples(NamedTuple):
    values: Array  # (rows, columns), in Fortran order
    origin: int  # taken off the first clock, which would otherwise lose digits as a float


def gather(table: ColumnTable, columns: Sequence[int], *, clocks: int) -> Samples:
    """Stream the blocks into one array, which is never copied as a whole."""
    table.notices = []
    task, origin = f"reading {table.name}", 0
    store = _Store(len(columns), min(table.rows, MAX_VALUES // len(columns)))
    try:
        for block in table.blocks(columns, clocks):
            check_size(table.name, (store.rows + len(block[0])) * len(columns))
            if clocks:
                origin = origin if store.rows else _origin(block[0])
                block = [_since(block[0], origin), *block[1:]]
            store.append(block)
            progress.report(task, min(0.99, store.rows / max(table.rows, 1)))
    finally:
        progress.report(task, 1.0)
    if not store.rows:
        raise SysidError(f"{table.name}: there are no samples in it. Check that the logger was running.")
    return Samples(store.finish(), origin)


def check_size(name: str, values: int) -> None:
    if values > MAX_VALUES:
        raise SysidError(f"{name}: a log may hold at most {MAX_VALUES:,} values. Split it into several logs.")


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Around another library's parser, which may answer a damaged file with any exception."""
    try:
        yield
    except SysidError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        raise SysidError(
            f"{name}: cannot read it as {kind}: {reason.rstrip('.')}. Check that the file is whole, or save it again."
        ) from error


def _origin(stamps: Array) -> int:
    """The first plausible stamp, if stamps are large enough to count from a distant date."""
    stamps = stamps[:1000][np.isfinite(stamps[:1000])]
    typical = np.sort(stamps)[len(stamps) // 2] if len(stamps) else 0
    if not 1e8 < typical < 2**62:
        return 0
    return int(stamps[(stamps > 0.99 * typical) & (stamps < 1.01 * typical)][0])


def _since(stamps: Array, origin: int) -> Array:
    return stamps.astype(np.int64 if stamps.dtype.kind in "iu" else float, copy=False) - origin


class _Store:
    """Columns one after another in one buffer, which grows and shrinks in place."""

    def __init__(self, width: int, room: int) -> None:
        self.rows, self._width, self._room = 0, width, room
        self._buffer = np.empty(width * room)

    def append(self, block: Block) -> None:
        end = self.rows + len(block[0])
        if end > self._room:
            room = max(end, self._room + self._room // 4)
            self._buffer.resize(self._width * room, refcheck=False)
            self._move(room, range(self._width - 1, 0, -1))
        for index, column in enumerate(block):
            self._buffer[index * self._room + self.rows : index * self._room + end] = column
        self.rows = end

    def finish(self) -> Array:
        self._move(self.rows, range(1, self._width))
        self._buffer.resize(self._width * self.rows, refcheck=False)
        return self._buffer.reshape(self._width, self.rows).T

    def _move(self, room: int, order: range) -> None:
        for index in order:
            self._buffer[index * room :][: self.rows] = self._buffer[index * self._room :][: self.rows]
        self._room = room
