"""The numbers of the chosen columns, from however many files, on one set of rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.clock import Stamps, advances, seconds
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable, gather
from sysid.logs.common_stamps import held, interpolated, is_staggered
from sysid.logs.matching import Column, span
from sysid.logs.selection import Selection, Signal, driven_joints
from sysid.notices import Notice, reworded
from sysid.robot.robot import Robot


class EmptyColumn(SysidError):
    column: Column


class Part(NamedTuple):
    """What one file gave."""

    name: str
    values: Array  # (samples, columns)
    stamps: Stamps | None
    clock: str  # in words


class LoggedValues(NamedTuple):
    """As they were logged, but for the time."""

    t: Array  # (samples,), s
    q: Array  # (samples, joints)
    effort: Array  # (samples, joints that are not passive), or with no columns where the log has none
    origin: float | None  # s: what was taken off the stamps. None where there are none, but a rate.
    clock: str  # in words
    notices: list[str]


def read_rows(selection: Selection, robot: Robot, options: ColumnMap) -> LoggedValues:
    position = [selection.position.columns[joint] for joint in robot.joint_names]
    signals = [(selection.time, []), (selection.position, position)]
    if selection.effort:
        signals.append((selection.effort, [selection.effort.columns[joint] for joint in driven_joints(robot)]))
    parts = {}
    notices: list[str] = []
    for signal, _ in signals:
        if signal.table not in parts:
            wanted = [column for other, columns in signals if other.table is signal.table for column in columns]
            parts[signal.table] = read_part(signal, wanted, options.time_unit)
    for table in parts:
        notices += _named_notices(table) if len(parts) > 1 else table.notices
    main = parts[selection.time.table]
    t = main.stamps.t if main.stamps else np.arange(len(main.values)) / options.rate
    rows = {table: _on_rows_of(main, part, notices) for table, part in parts.items()}
    q = rows[selection.position.table][:, : robot.size]
    effort = rows[selection.effort.table][:, -len(driven_joints(robot)) :] if selection.effort else q[:, :0]
    if is_staggered(q, effort):
        stamps, t = t, t[~np.isnan(q[:, 0])]
        q, effort = interpolated(t, stamps, q), interpolated(t, stamps, effort)
        notices.append(
            Notice(
                "staggered",
                f"The signals have rows of their own, and were interpolated at those of {position[0].title}.",
            )
        )
    origin = main.stamps.origin if main.stamps else None
    return LoggedValues(t, q, effort, origin, main.clock or f"a rate of {options.rate:g} Hz", notices)


def read_commands(signal: Signal, rows: LoggedValues, robot: Robot, options: ColumnMap) -> tuple[Array, list[str]]:
    """The latest command at each of the rows, (samples, joints), and notices.

    It is NaN before a joint's first, and zero for a passive joint. Commands are read apart from the other signals, so
    that their rows and their faults change nothing of those.
    """
    part = read_part(signal, [signal.columns[joint] for joint in driven_joints(robot)], options.time_unit)
    notices = _named_notices(signal.table) if options.command_file else []
    if part.stamps and rows.origin is not None:
        stamps = part.stamps.t + (part.stamps.origin - rows.origin)
    elif len(part.values) == len(rows.t):
        stamps = rows.t
    else:
        raise _unpaired(part.name, len(part.values), "the positions' file", len(rows.t))
    values = held(rows.t, stamps, part.values)
    if np.isnan(values).all(axis=0).any() or np.nanmax(stamps) < np.nanmin(rows.t):
        raise SysidError(f"{part.name}: the commands' times do not overlap the positions'. Log both by one clock.")
    if not np.isin(stamps[np.isfinite(stamps)], rows.t).all():
        notices.append(
            Notice(
                "own-clock", "The commands have stamps of their own. Each counts from the next stamp of the positions."
            )
        )
    command = np.zeros(rows.q.shape)
    command[:, [not joint.passive for joint in robot.joints]] = values
    return command, notices


def read_part(signal: Signal, columns: Sequence[Column], time_unit: str) -> Part:
    table = signal.table
    for clock in signal.clocks or [()]:
        samples = gather(table, [column.place for column in (*clock, *columns)], clocks=len(clock))
        if not clock or advances(samples, clock):
            break
    else:
        raise SysidError(
            f"{table.name}: the time in {span(clock)} never advances. Choose another column with --time, or give the "
            "rate of evenly spaced samples with --sample-rate."
        )
    values = samples.values[:, len(clock) :]
    for column, logged in zip(columns, values.T, strict=True):
        if np.isnan(logged[0]) and np.isnan(logged).all():
            error = EmptyColumn(
                f"{table.name}: {column.title!r} has no numbers: it is NaN or blank throughout. Choose other "
                "columns with --position, --effort or --command, or leave its joint out with --joints."
            )
            error.column = column
            raise error
    if not clock:
        return Part(table.name, values, None, "")
    stamps = seconds(table, clock, samples, time_unit)
    unit = f" in {stamps.unit}" if stamps.unit not in ("s", clock[0].label.unit) else ""
    return Part(table.name, values, stamps, span(clock) + unit)


def _named_notices(table: ColumnTable) -> list[str]:
    return [reworded(notice, f"{Path(table.name).name}: {notice}") for notice in table.notices]


def _on_rows_of(main: Part, part: Part, notices: list[str]) -> Array:
    """A file's values at the main file's samples: by their stamps if both have them, or else row by row."""
    if part is main:
        return part.values
    if main.stamps and part.stamps:
        stamps = part.stamps.t + (part.stamps.origin - main.stamps.origin)
        if np.array_equal(stamps, main.stamps.t, equal_nan=True):
            return part.values
        values = interpolated(main.stamps.t, stamps, part.values)
        if np.isnan(values).all():
            raise SysidError(f"{part.name}: its times do not overlap those of {main.name}. Name the files of one run.")
        notices.append(
            Notice(
                "own-clock",
                f"{Path(part.name).name} has stamps of its own, and was interpolated at those of the others.",
            )
        )
        return values
    if len(part.values) != len(main.values):
        raise _unpaired(part.name, len(part.values), main.name, len(main.values))
    return part.values


def _unpaired(name: str, samples: int, other: str, others: int) -> SysidError:
    return SysidError(
        f"{name}: it has {samples} samples and {other} has {others}, with no stamps to pair them by. Cut them to the "
        "same samples; for one value a line, give --lines-per-sample."
    )
