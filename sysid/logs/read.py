"""From a file to a Log. `columns` is a column map (see `ColumnMap`), which overrides the model file's key by key."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.files import PathLike
from sysid.logs.alignment import interpolated, is_staggered
from sysid.logs.clock import Stamps, advances, seconds
from sysid.logs.column_map import ColumnMap, checked_map
from sysid.logs.column_table import gather
from sysid.logs.conversion import convert_effort, convert_position
from sysid.logs.formats import forget_last_table, is_bag_folder
from sysid.logs.locked import Standing, disagreements, locked_columns, standings, with_every_joint
from sysid.logs.log import Log
from sysid.logs.matching import Column, span
from sysid.logs.parts import find_parts
from sysid.logs.selection import Selection, Signal, require_joints, select, stray_columns, whole_joints
from sysid.notices import Notice, reworded
from sysid.robot.robot import Robot


def read_log(path: PathLike, robot: Robot, *, columns: Mapping[str, Any] | None = None) -> Log:
    """Time, position and effort of the robot's joints, in SI units on the joint side, and otherwise as recorded.

    Stamps that are dates count from the start of the log. docs/logs.md lists the formats and the keys of `columns`.
    """
    if not (isinstance(path, str | os.PathLike) and isinstance(robot, Robot)):
        raise SysidError(
            f"read_log takes a path and then a robot, as load_robot gives it, and not {path!r:.60} and {robot!r:.60}."
        )
    options = checked_map(robot, columns)
    selection = select(Path(path), robot, options)
    forget_last_table()
    require_joints(selection, list(robot.joint_names))
    position, effort = ([s.columns[j] for j in robot.joint_names] for s in (selection.position, selection.effort))
    with np.errstate(all="ignore"):  # absurd values are passed on as they are
        t, q, tau, clock, notices = _read(selection, position, effort, options)
        convert_position(selection.position.table.name, q, position, robot, options.angle_unit)
        remarks = convert_effort(selection.effort.table.name, tau, effort, robot)
    if strays := stray_columns(selection.position, robot):
        notices.append(
            Notice(
                "stray-columns", f"The robot has no joint for {span(strays)}. Check that the description is this log's."
            )
        )
    if robot.locked:
        notices += disagreements(robot, _locked_standings(selection, robot, options, columns or {}))
    angles = f" in {options.angle_unit}" if options.angle_unit else ""
    taken = Notice(
        "columns", f"Took time from {clock}; position from {span(position)}{angles}; effort from {span(effort)}."
    )
    log = Log(t, q, tau, name=str(path), notices=(taken, *notices, *remarks))
    return _in_chosen_times(log, columns or {})


def as_log(log: Log | PathLike, robot: Robot, columns: Mapping[str, Any] | None, caller: str) -> Log:
    """The log itself, or the one in this file."""
    if isinstance(log, str | os.PathLike):
        return read_log(log, robot, columns=columns)
    if not isinstance(log, Log):
        raise SysidError(f"{caller} needs one log, as read_log or Log gives it, or its path, and not {log!r:.60}.")
    if columns:
        raise SysidError(f"{log.name}: `columns` is for reading files. Give the log's path, or leave it out.")
    return log


def _in_chosen_times(log: Log, options: Mapping[str, Any]) -> Log:
    """As --start, --end and --exclude say."""
    if "start" in options or "end" in options:
        log = log.between(options.get("start"), options.get("end"))
    for start, end in options.get("exclude", ()):
        log = log.without(start, end)
    return log


def logged_joints(path: PathLike, robot: Robot, *, columns: Mapping[str, Any] | None = None) -> tuple[str, ...]:
    """The robot's joints for which the log has position and effort."""
    return whole_joints(select(Path(path), robot, checked_map(robot, columns)), robot)


def locked_standings(path: PathLike, robot: Robot, *, columns: Mapping[str, Any] | None = None) -> list[Standing]:
    """Where the log shows each joint that the robot has locked, if it has that joint's position."""
    options = checked_map(robot, columns)
    return _locked_standings(select(Path(path), robot, options), robot, options, columns or {})


def _locked_standings(
    selection: Selection, robot: Robot, options: ColumnMap, times: Mapping[str, Any]
) -> list[Standing]:
    """The log does not depend on those columns, so one that cannot be read is no error."""
    with suppress(SysidError), np.errstate(all="ignore"):
        whole = with_every_joint(robot)
        if found := locked_columns(selection, robot, whole, options):
            part = _read_part(selection.position, list(found.values()), options.time_unit)
            values = part.values
            if part.stamps or options.rate:
                t = part.stamps.t if part.stamps else np.arange(len(values)) / options.rate
                values = _in_chosen_times(Log(t, values, values), times).q
            return standings(values, found, whole, options.angle_unit)
    return []


def log_files(path: PathLike, robot: Robot, *, columns: Mapping[str, Any] | None = None) -> tuple[Path, ...]:
    """Every file that the log is read from."""
    files: list[Path] = []
    for part in dict.fromkeys(find_parts(Path(path), checked_map(robot, columns)).values()):
        files += sorted(filter(Path.is_file, part.iterdir())) if is_bag_folder(part) else [part]
    return tuple(files)


class _Part(NamedTuple):
    """What one file gave."""

    name: str
    values: Array  # (samples, columns)
    stamps: Stamps | None
    clock: str  # in words


def _read(
    selection: Selection, position: list[Column], effort: list[Column], options: ColumnMap
) -> tuple[Array, Array, Array, str, list[str]]:
    """Time, position and effort on the same rows, the clock in words, and notices."""
    signals = [(selection.position, position), (selection.effort, effort)]
    parts = {}
    notices: list[str] = []
    for signal in (selection.time, selection.position, selection.effort):
        if signal.table not in parts:
            wanted = [column for other, columns in signals if other.table is signal.table for column in columns]
            parts[signal.table] = _read_part(signal, wanted, options.time_unit)
    for table in parts:
        prefix = f"{Path(table.name).name}: " if len(parts) > 1 else ""
        notices += [reworded(notice, prefix + notice) for notice in table.notices]
    main, size = parts[selection.time.table], len(position)
    t = main.stamps.t if main.stamps else np.arange(len(main.values)) / options.rate
    rows = {table: _on_rows_of(main, part, notices) for table, part in parts.items()}
    q, tau = rows[selection.position.table][:, :size], rows[selection.effort.table][:, -size:]
    if is_staggered(q, tau):
        stamps, t = t, t[~np.isnan(q[:, 0])]
        q, tau = interpolated(t, stamps, q), interpolated(t, stamps, tau)
        notices.append(
            Notice(
                "staggered",
                f"The signals have rows of their own, and were interpolated at those of {position[0].title}.",
            )
        )
    return t, q, tau, main.clock or f"a rate of {options.rate:g} Hz", notices


def _read_part(signal: Signal, columns: Sequence[Column], time_unit: str) -> _Part:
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
            raise SysidError(
                f"{table.name}: {column.title!r} has no numbers: it is NaN or blank throughout. Choose other "
                "columns with --position and --effort, or leave its joint out with --joints."
            )
    if not clock:
        return _Part(table.name, values, None, "")
    stamps = seconds(table, clock, samples, time_unit)
    unit = f" in {stamps.unit}" if stamps.unit not in ("s", clock[0].label.unit) else ""
    return _Part(table.name, values, stamps, span(clock) + unit)


def _on_rows_of(main: _Part, part: _Part, notices: list[str]) -> Array:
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
        raise SysidError(
            f"{part.name}: it has {len(part.values)} samples and {main.name} has {len(main.values)}, with no stamps "
            "to pair them by. Cut them to the same samples; for one value a line, give --lines-per-sample."
        )
    return part.values
