"""From a file to a Log. `columns` is a column map (see `ColumnMap`), which overrides the model file's key by key."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.files import PathLike, with_name
from sysid.logs import lerobot
from sysid.logs.column_map import ColumnMap, checked_map
from sysid.logs.conversion import convert_effort, convert_position
from sysid.logs.effort import EffortConversion
from sysid.logs.episodes import log_names
from sysid.logs.formats import forget_last_table, is_bag_folder
from sysid.logs.locked import Standing, disagreements, locked_columns, standings, with_every_joint
from sysid.logs.log import Log
from sysid.logs.logged_values import EmptyColumn, LoggedValues, read_commands, read_part, read_rows
from sysid.logs.matching import span
from sysid.logs.parts import find_parts
from sysid.logs.sage import with_sage_layout
from sysid.logs.selection import Selection, Signal, driven_joints, require_joints, select, stray_columns, whole_joints
from sysid.notices import Notice
from sysid.robot.robot import Robot

Columns = Mapping[str, Any] | None
# An arm of this many joints has one that turns against friction alone, and so takes torque of both signs.
_JOINTS_FOR_BOTH_SIGNS = 3


def read_log(path: PathLike, robot: Robot, *, columns: Columns = None) -> Log:
    """Time, position, and effort or command of the robot's joints: in SI on the joint side, and otherwise as recorded.

    Stamps that are dates count from the start of the log. docs/logs.md lists the formats and the keys of `columns`.
    """
    _check_arguments("read_log", path, robot)
    options, layout = column_options(path, robot, columns)
    selection = select(Path(path), robot, options)
    forget_last_table()
    require_joints(selection, robot, list(robot.joint_names))
    with np.errstate(all="ignore"):  # absurd values are passed on as they are
        selection, rows = _rows(selection, robot, options)
        notices = [*layout, *rows.notices]
        command = _command(selection, rows, robot, options, notices)
        notices += _to_joints(rows.q, selection.position, robot, options)
        tau, conversion, remarks = _torque(selection, rows, robot)
    if strays := stray_columns(selection.position, robot):
        notices.append(
            Notice(
                "stray-columns", f"The robot has no joint for {span(strays)}. Check that the description is this log's."
            )
        )
    if robot.locked:
        notices += disagreements(robot, _locked_standings(selection, robot, options, columns or {}))
    if command is None:
        selection = replace(selection, command=None)
    said = dict.fromkeys([_taken(selection, rows.clock, robot, options), *notices, *remarks])
    log = Log(rows.t, rows.q, tau, command=command, name=with_name(path), notices=tuple(said), conversion=conversion)
    return _in_chosen_times(log, columns or {})


def read_logs(path: PathLike, robot: Robot, *, columns: Columns = None) -> list[Log]:
    """A log for each episode of a LeRobot data set. Any other path gives its one log."""
    _check_arguments("read_logs", path, robot)
    return list(as_logs([path], robot, columns, "read_logs"))


def as_log(log: Log | PathLike, robot: Robot, columns: Columns, caller: str) -> Log:
    """The log itself, or the one in this file."""
    if isinstance(log, str | os.PathLike):
        return read_log(log, robot, columns=columns)
    if not isinstance(log, Log):
        raise SysidError(f"{caller} needs one log, as read_log or Log gives it, or its path, and not {log!r:.60}.")
    if columns:
        raise SysidError(f"{log.name}: `columns` is for reading files. Give the log's path, or leave it out.")
    return log


def as_logs(logs: Iterable[Log | PathLike], robot: Robot, columns: Columns, caller: str) -> Iterator[Log]:
    """The same for several, one at a time. A data set gives each of its episodes."""
    for given in logs:
        singles = log_names([given], columns=columns) if isinstance(given, str | os.PathLike) else [given]
        for single in singles:
            yield as_log(single, robot, columns, caller)


def column_options(path: PathLike, robot: Robot, columns: Columns) -> tuple[ColumnMap, list[str]]:
    """What the user says of a log, with what its layout adds; and notices."""
    return with_sage_layout(Path(path), robot, checked_map(robot, columns))


def _check_arguments(function: str, path: object, robot: object) -> None:
    if not (isinstance(path, str | os.PathLike) and isinstance(robot, Robot)):
        raise SysidError(
            f"{function} takes a path and then a robot, as load_robot gives it, and not {path!r:.60} and {robot!r:.60}."
        )


def _rows(selection: Selection, robot: Robot, options: ColumnMap) -> tuple[Selection, LoggedValues]:
    """Servos often report an effort that is none. Where there are commands, such a log is read without it."""
    commands, effort = selection.command, selection.effort
    if effort is None or commands is None or not commands.columns.keys() >= set(driven_joints(robot)):
        return selection, read_rows(selection, robot, options)
    try:
        rows = read_rows(selection, robot, options)
    except EmptyColumn as error:
        if error.column not in effort.columns.values():
            raise
        fault = "has no numbers"
    else:
        if not rows.effort.any():
            fault = "is always zero"
        elif rows.effort.shape[1] >= _JOINTS_FOR_BOTH_SIGNS and not (rows.effort < 0).any():
            fault = "is never negative, like a current without its sign"
        else:
            return selection, rows
    selection = replace(selection, effort=None)
    rows = read_rows(selection, robot, options)
    columns = span(list(effort.columns.values()))
    notice = Notice("effort-unused", f"The effort ({columns}) {fault}, so it is no torque, and was left out.")
    return selection, rows._replace(notices=[*rows.notices, notice])


def _command(
    selection: Selection, rows: LoggedValues, robot: Robot, options: ColumnMap, notices: list[str]
) -> Array | None:
    """In SI. One that was not asked for never stops a log of torque from being read.

    Beside a torque, a desired position is most often the reference of a controller that is no position servo. It is
    taken only if its label calls it a command.
    """
    if selection.command is None:
        return None
    optional = selection.effort is not None and not (options.command or options.command_file)
    in_own_topic = selection.command.table is not selection.position.table
    if optional and (in_own_topic or not all(column.label.sent for column in selection.command.columns.values())):
        return None
    try:
        command, remarks = read_commands(selection.command, rows, robot, options)
        remarks += _to_joints(command, selection.command, robot, options)
    except SysidError as error:
        if not optional:
            raise
        notices.append(Notice("commands-unused", f"Left out the commands. {error}"))
        return None
    if (late := np.isnan(command)).any():
        q = rows.q.copy()
        _to_joints(q, selection.position, robot, options)
        start = q[np.isfinite(q).argmax(axis=0), np.arange(robot.size)]
        command = np.where(late, start, command)
        remarks.append(Notice("late-commands", "Until its first command, a joint is taken to hold its first position."))
    notices += remarks
    return command


def _to_joints(values: Array, signal: Signal, robot: Robot, options: ColumnMap) -> list[str]:
    return convert_position(signal.table, values, signal.columns, robot, options.angle_unit)


def _torque(
    selection: Selection, rows: LoggedValues, robot: Robot
) -> tuple[Array | None, EffortConversion | None, list[str]]:
    """In SI, with notices. A passive joint's is zero."""
    if selection.effort is None:
        return None, None, []
    tau = rows.effort
    if tau.shape != rows.q.shape:
        tau = np.zeros(rows.q.shape)
        tau[:, [not joint.passive for joint in robot.joints]] = rows.effort
    return tau, *convert_effort(selection.effort.table.name, tau, selection.effort.columns, robot)


def _taken(selection: Selection, clock: str, robot: Robot, options: ColumnMap) -> str:
    parts = [f"time from {clock}"]
    signals = {"position": selection.position, "effort": selection.effort, "command": selection.command}
    for quantity, signal in signals.items():
        if signal:
            columns = [signal.columns[joint] for joint in robot.joint_names if joint in signal.columns]
            unit = f" in {options.angle_unit}" if options.angle_unit and quantity == "position" else ""
            file = f" of {Path(signal.table.name).name}" if options.command_file and quantity == "command" else ""
            parts.append(f"{quantity} from {span(columns)}{file}{unit}")
    return Notice("columns", f"Took {'; '.join(parts)}.")


def _in_chosen_times(log: Log, options: Mapping[str, Any]) -> Log:
    """As --start, --end and --exclude say."""
    if "start" in options or "end" in options:
        log = log.between(options.get("start"), options.get("end"))
    for start, end in options.get("exclude", ()):
        log = log.without(start, end)
    return log


def logged_joints(path: PathLike, robot: Robot, *, columns: Columns = None) -> tuple[str, ...]:
    """The robot's joints for which the log has position, and effort or command."""
    options, _ = column_options(path, robot, columns)
    return whole_joints(select(Path(path), robot, options), robot)


def locked_standings(path: PathLike, robot: Robot, *, columns: Columns = None) -> list[Standing]:
    """Where the log shows each joint that the robot has locked, if it has that joint's position."""
    options, _ = column_options(path, robot, columns)
    return _locked_standings(select(Path(path), robot, options), robot, options, columns or {})


def _locked_standings(
    selection: Selection, robot: Robot, options: ColumnMap, times: Mapping[str, Any]
) -> list[Standing]:
    """The log does not depend on those columns, so one that cannot be read is no error."""
    with suppress(SysidError), np.errstate(all="ignore"):
        whole = with_every_joint(robot)
        if found := locked_columns(selection, robot, whole, options):
            part = read_part(selection.position, list(found.values()), options.time_unit)
            values = part.values
            if part.stamps or options.rate:
                t = part.stamps.t if part.stamps else np.arange(len(values)) / options.rate
                values = _in_chosen_times(Log(t, values), times).q
            return standings(selection.position.table, values, found, whole, options.angle_unit)
    return []


def log_files(path: PathLike, robot: Robot, *, columns: Columns = None) -> tuple[Path, ...]:
    """Every file that the log is read from."""
    options, _ = column_options(path, robot, columns)
    files = [Path(options.calibration)] if options.calibration else []
    for part in dict.fromkeys(find_parts(Path(path), options).values()):
        if lerobot.is_data_set(part):
            files += [part / lerobot.INFO, *lerobot.data_files(part)]
        elif lerobot.is_episode(part):
            files += [part.parent / lerobot.INFO, *lerobot.files_of(part)]
        elif is_bag_folder(part):
            files += sorted(filter(Path.is_file, part.iterdir()))
        else:
            files.append(part)
    return tuple(files)
