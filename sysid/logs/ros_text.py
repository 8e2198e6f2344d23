"""Joint and controller states as text: from `rostopic echo -p`, `ros2 topic echo --csv`, or under a header."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path

from sysid.errors import SysidError
from sysid.logs.cell_grid import CUT_OFF, RAGGED, TEXT, LeftOut, Row, is_comment, thinned
from sysid.logs.cells import NumberNotation, find_notation, is_value
from sysid.logs.column_table import ColumnTable
from sysid.logs.joint_states import JointState, as_record, joint_state_table
from sysid.logs.lines import chunks, is_cut_off, split
from sysid.logs.record_table import NotANumber, Records, Value

Parser = Callable[[Row, NumberNotation], JointState | None]  # None for a row of the wrong shape
_FIELD = re.compile(r"(?:.*[./_])?(name|position|velocity|effort)[\[._/]?(\d{1,4})\]?")
_ROS1 = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id"]


def open_echo(path: Path, head: Sequence[Row], separator: str) -> ColumnTable | None:
    """The messages, if rows like these name their joints."""
    head = [[cell.strip() for cell in row] for row in head]
    sample = thinned(head)
    start = next((i + 1 for i, row in enumerate(head[:100]) if "name" in _fields(row[:1000])), 0)
    controller = next((i + 1 for i, row in enumerate(head[:100]) if _is_controller_header(row)), 0)
    parser: Parser
    if controller:
        start, parser = (
            controller,
            partial(_ros1_controller, {cell.lower(): k for k, cell in enumerate(head[controller - 1])}),
        )
    elif start:
        header = list(head[start - 1])
        fields = _fields(header)
        parser = partial(_ros1, fields) if header[:4] == _ROS1 else partial(_labelled, header, fields)
    elif 2 * sum(_looks_ros2(row) for row in sample) > sum(any(map(is_value, row[:1])) for row in sample):
        if any("position" in cell.lower() for row in head[:10] if not _looks_ros2(row) for cell in row[2:]):
            return None
        parser = _ros2
    else:
        return None
    notation = find_notation(cell for row in sample for cell in row)
    return _table(path, separator, start, parser, notation)


def _is_controller_header(row: Row) -> bool:
    return {"field.joint_names0", "field.actual.positions0"} <= {cell.lower() for cell in row[:1000]}


def _fields(header: Row) -> dict[str, list[int]]:
    """The columns of each of the message's arrays, in the order of their indices."""
    found: dict[str, list[tuple[int, int]]] = {}
    for column, cell in enumerate(header):
        if match := _FIELD.fullmatch(cell.strip()[-100:]):
            found.setdefault(match[1], []).append((int(match[2]), column))
    return {field: [column for _, column in sorted(pairs)] for field, pairs in found.items()}


def _looks_ros2(row: Row) -> bool:
    names = _names(row[3:])
    return bool(names) and row[0].isdigit() and row[1].isdigit() and len(row) >= 5 + 2 * len(names)


def _table(path: Path, separator: str, start: int, parser: Parser, notation: NumberNotation) -> ColumnTable:
    records, left_out, line = Records(str(path)), LeftOut(), 0
    rows: list[list[str]] = []
    for chunk in chunks(path):
        before, rows = rows[-50:], [_cells(text, separator) for text in chunk.splitlines()]
        for row in rows:
            line += 1
            if line <= start or not any(map(str.strip, row)) or is_comment(row):
                continue
            unfinished = not chunk.endswith((b"\n", b"\r"))
            try:
                message = parser(row, notation) if any(map(is_value, row[:3])) else None
            except ValueError as error:
                if not unfinished:
                    raise SysidError(f"{path}, line {line}: {error}. Correct it, or remove that row.") from None
                message = None
            if unfinished and (message is None or not is_value(row[-1] or "0") or is_cut_off(row, before)):
                left_out.add(CUT_OFF, line)
            elif message is None:
                left_out.add(RAGGED if is_value(row[0]) else TEXT, line)
            else:
                records.add(as_record(message, line))
    return joint_state_table(records, left_out.notices())


def _cells(line: bytes, separator: str) -> list[str]:
    return [cell.strip() for cell in split(line.decode(), separator)]


def _names(cells: Row) -> tuple[str, ...]:
    """The words that come before the first number or blank."""
    return tuple(takewhile(_is_name, cells))


@lru_cache(maxsize=1024)
def _is_name(cell: str) -> bool:
    return NumberNotation().number(cell) is None and not is_value(cell)


def _numbers(cells: Row, notation: NumberNotation) -> list[Value]:
    """Text stays, marked so that it passes for a number in no notation. It is a fault only if its joint is chosen."""
    numbers = map(notation.number, cells)
    return [NotANumber(cell) if number is None else number for cell, number in zip(cells, numbers, strict=True)]


def _nanoseconds(cell: str, notation: NumberNotation, scale: int = 1) -> int:
    value = notation.stamp(cell)
    if value is None or not (math.isnan(value) or abs(value * scale) < 2**62):
        raise ValueError(f"{cell[:40]!r} is not a time stamp")
    return 0 if math.isnan(value) else round(value * scale)


def _ros1(fields: dict[str, list[int]], row: Row, notation: NumberNotation) -> JointState | None:
    """The header describes the first message only, and an empty array leaves no trace."""
    usual = len(row) == 4 + sum(map(len, fields.values()))
    names = _names(row[4:]) or (tuple(row[4 : 4 + len(fields["name"])]) if usual else ())
    cells, size = list(row[4 + len(names) :]), len(names)
    while cells and not cells[-1] and not usual:
        cells.pop()
    if not names or len(cells) not in (size, 2 * size, 3 * size):
        return None
    has_effort = len(cells) == 3 * size or (len(cells) == 2 * size and "effort" in fields and "velocity" not in fields)
    position, effort = _numbers(cells[:size], notation), _numbers(cells[-size:] if has_effort else [], notation)
    return JointState(_nanoseconds(row[2], notation), _nanoseconds(row[0], notation), names, position, effort)


def _ros2(row: Row, notation: NumberNotation) -> JointState | None:
    """An empty array is one empty cell."""
    names = _names(row[3:])
    arrays, end = [], 3 + len(names)
    for _ in ("position", "velocity", "effort"):
        size = len(names) if end < len(row) and row[end] else 0
        arrays.append(row[end : end + size])
        end += size or 1
    if not names or end > len(row):
        return None
    if any(row[end:]):
        return _ros2_controller(row, names, notation)
    stamp = _nanoseconds(row[0], notation, 10**9) + _nanoseconds(row[1], notation)
    return JointState(stamp, stamp, names, _numbers(arrays[0], notation), _numbers(arrays[2], notation))


def _ros1_controller(header: dict[str, int], row: Row, notation: NumberNotation) -> JointState | None:
    """`header` has each label's column. It describes the first message, so a row of another length has other arrays."""
    if len(row) != len(header):
        return None

    def array(field: str) -> list[str]:
        labels = takewhile(header.__contains__, (f"field.{field}{index}" for index in count()))
        return [row[header[label]] for label in labels]

    stamp, received = (
        _nanoseconds(row[header[label]], notation) if label in header else 0
        for label in ("field.header.stamp", "%time")
    )
    position, command = (_numbers(array(f"{point}.positions"), notation) for point in ("actual", "desired"))
    return JointState(stamp, received, tuple(array("joint_names")), position, (), command)


def _ros2_controller(row: Row, names: tuple[str, ...], notation: NumberNotation) -> JointState | None:
    """The reference, the feedback and the error come first. Each is four arrays and the two cells of a duration."""
    points, end = [], 3 + len(names)
    for _ in ("reference", "feedback", "error"):
        for array in ("positions", "velocities", "accelerations", "effort"):
            size = len(names) if end < len(row) and row[end] else 0
            if array == "positions":
                points.append(_numbers(row[end : end + size], notation))
            end += size or 1
        duration, end = row[end : end + 2], end + 2
        if len(duration) < 2 or not all(cell.lstrip("-").isdigit() for cell in duration):
            return None
    stamp = _nanoseconds(row[0], notation, 10**9) + _nanoseconds(row[1], notation)
    return JointState(stamp, stamp, names, points[1], (), points[0])


def _labelled(header: list[str], fields: dict[str, list[int]], row: Row, notation: NumberNotation) -> JointState | None:
    """Every array keeps its columns, and the first column is the time: in seconds, or in nanoseconds since 1970."""
    if len(row) != len(header):
        return None
    names = tuple(row[column].strip() for column in fields["name"])
    position, effort = (_numbers([row[c] for c in fields.get(x, [])], notation) for x in ("position", "effort"))
    stamp = _nanoseconds(row[0], notation, 1 if row[0].isdigit() and len(row[0]) > 17 else 10**9)
    return JointState(stamp, stamp, names, position, effort)
