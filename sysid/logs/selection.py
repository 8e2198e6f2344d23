"""Which files and columns a log is read from, settled from the headers alone."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from sysid.errors import SysidError
from sysid.logs.clock import Clock, find_clocks
from sysid.logs.column_map import NONE, Choice, ColumnMap
from sysid.logs.column_table import ColumnTable
from sysid.logs.formats import open_table
from sysid.logs.matching import Column, Matcher, NoColumns, UnnamedColumns, labelled, span
from sysid.logs.numbering import described_joints, is_gripper
from sysid.logs.parts import FoldedTable, find_parts
from sysid.robot.robot import Robot
from sysid.wording import counted


@dataclass(frozen=True)
class Signal:
    table: ColumnTable
    clocks: list[Clock]  # the table's own, best first
    columns: dict[str, Column]  # by joint


@dataclass(frozen=True)
class Selection:
    """A passive joint has no column of effort or command. Where every joint is passive, neither signal is there."""

    time: Signal  # with no columns
    position: Signal
    effort: Signal | None
    command: Signal | None

    @property
    def input(self) -> tuple[str, Signal] | None:
        """What drives the joints, and so what each must have: the effort if there is any, or else the command."""
        if self.effort:
            return "effort", self.effort
        return ("command", self.command) if self.command else None


def select(path: Path, robot: Robot, options: ColumnMap) -> Selection:
    files = _Files(path, robot, options)
    driven = driven_joints(robot)
    if not any(files.main.labels) and len(files.tables) == 1:
        has_input = options.effort or options.command or not driven
        if not (options.position and has_input):
            raise _headerless(files.main, robot)
    time = Signal(files.main, files.main_clocks, {})
    choices = {"position": options.position}
    if driven and options.effort != NONE:
        choices["effort"] = options.effort
    signals, unnamed, no_effort = {}, {}, None
    for quantity, choice in choices.items():
        try:
            signals[quantity] = files.signal(quantity, choice)
        except UnnamedColumns as found:
            unnamed[quantity] = (files.table(quantity), found.columns)
        except NoColumns as error:
            if quantity == "position" or options.effort_file:
                raise
            no_effort = error
    if unnamed:
        raise _unnamed(unnamed, robot, timed=bool(time.clocks or options.rate))
    selection = Selection(time, signals["position"], signals.get("effort"), None)
    if driven:
        selection = replace(selection, command=_command(files, selection, robot, options, no_effort))
    _check(selection, options)
    return selection


def driven_joints(robot: Robot) -> list[str]:
    return [joint.name for joint in robot.joints if not joint.passive]


class _Files:
    """The tables of a log, in which signals are looked for."""

    def __init__(self, path: Path, robot: Robot, options: ColumnMap) -> None:
        self._robot, self._options = robot, options
        self._parts = parts = find_parts(path, options)
        self.tables = {part: open_table(part, options) for part in dict.fromkeys(parts.values())}
        if options.lines_per_sample > 1:
            for part in {parts["position"], parts["effort"], parts["command"]}:
                self.tables[part] = FoldedTable(self.tables[part], options.lines_per_sample)
        self.main = self.tables[parts["time"]]

    @property
    def main_clocks(self) -> list[Clock]:
        return [] if self._options.rate else _main_clocks(self.main, self._options)

    def table(self, quantity: str) -> ColumnTable:
        table = self.tables[self._parts[quantity]]
        return table.commands if quantity == "command" and table.commands else table

    def signal(self, quantity: str, choice: Choice) -> Signal:
        table, robot = self.table(quantity), self._robot
        clocks = self.main_clocks if table is self.main else _own_clocks(table, self._options)
        clock = [column.place for own in clocks for column in own]
        other = "effort" if quantity == "position" else "position"
        own_file = table is not self.table(other)
        if quantity == "position":
            own_file = own_file or table is not self.table("command")
            return Signal(table, clocks, Matcher(table, robot, quantity).match(choice, own_file=own_file, clock=clock))
        driven = driven_joints(robot)
        try:
            found = Matcher(table, robot, quantity).match(choice, own_file=own_file, clock=clock)
        except (SysidError, UnnamedColumns):
            if len(driven) == robot.size:
                raise
            motors = replace(robot, joints=tuple(joint for joint in robot.joints if not joint.passive))
            found = Matcher(table, motors, quantity).match(choice, own_file=own_file, clock=clock)
        passive = set(robot.joint_names).difference(driven)
        return Signal(table, clocks, {joint: column for joint, column in found.items() if joint not in passive})


def _command(
    files: _Files, selection: Selection, robot: Robot, options: ColumnMap, no_effort: SysidError | None
) -> Signal | None:
    """Beside an effort, a command that was not asked for is taken only if it is certain for each joint."""
    optional = selection.effort is not None and not (options.command or options.command_file)
    if options.command == NONE and selection.effort is None:
        raise no_effort or SysidError(f"{files.main.name}: both its effort and its command are left out. Keep one.")
    if options.command == NONE:
        return None
    try:
        command = files.signal("command", options.command)
    except (SysidError, UnnamedColumns) as error:
        if optional:
            return None
        if isinstance(error, UnnamedColumns):
            raise _unnamed({"command": (files.table("command"), error.columns)}, robot, timed=True) from None
        if isinstance(error, NoColumns) and no_effort:
            others = (
                "For position servos, choose their goals with --command. Name joints without a motor with --passive."
            )
            raise SysidError(f"{no_effort} {others}") from None
        raise
    if selection.effort and optional:
        taken = {(s.table, c.place) for s in (selection.position, selection.effort) for c in s.columns.values()}
        own = command.columns.values()
        certain = all(c.label.quantity == "position" and (command.table, c.place) not in taken for c in own)
        if not certain or not command.columns.keys() >= selection.effort.columns.keys():
            return None
    return command


def _main_clocks(table: ColumnTable, options: ColumnMap) -> list[Clock]:
    alone = bool(options.time_file) and len(table.labels) == 1
    return find_clocks(table, options.time or ((1,) if alone else ()))


def _own_clocks(table: ColumnTable, options: ColumnMap) -> list[Clock]:
    """Another file's stamps, if it has any: under the same choice as the main file's, or else by their label."""
    if options.rate:
        return []
    named = bool(options.time) and all(item in table.labels for item in options.time)
    numbered = not options.time_file and not any(table.labels)
    return find_clocks(table, options.time if named or numbered else ())


def _headerless(table: ColumnTable, robot: Robot) -> SysidError:
    width, size = len(table.labels), robot.size
    if width == 1:
        way = "Name the log's files with --time-file, --position-file and --effort-file, and give --lines-per-sample"
    else:
        position, effort = (f"{start}-{start + size - 1}" if size > 1 else start for start in (2, 2 + size))
        way = f"Say which is which, counting from 1, as in --time 1 --position {position} --effort "
        if width == 1 + 2 * size:
            way += str(effort)
        else:  # any guess could be a speed, or a torque that was only asked for
            way += "COLUMNS. Give the columns of the measured torque or current, and not a commanded or target one"
    return SysidError(f"{table.name}: it has {counted(width, 'column')} and no header. {way}.")


def _unnamed(found: dict[str, tuple[ColumnTable, list[Column]]], robot: Robot, *, timed: bool) -> SysidError:
    """One error for both quantities, with every option that is needed."""
    names = " and ".join(dict.fromkeys(table.name for table, _ in found.values()))
    which = " and ".join(f"the {quantity} columns ({span(columns)})" for quantity, (_, columns) in found.items())
    options = [f"--{key} {','.join(str(c.place + 1) for c in columns)}" for key, (_, columns) in found.items()]
    whole = all(len(columns) == robot.size for _, columns in found.values())
    way = "If they are in that order, add" if whole else "List one for each joint, in that order, from"
    clock = "" if timed else " No column holds the time either: give --time or --sample-rate."
    return SysidError(
        f"{names}: {which} neither name nor number the joints {', '.join(robot.joint_names)}.{clock} "
        f"{way}: {' '.join(options)}"
    )


def _check(selection: Selection, options: ColumnMap) -> None:
    time = selection.time
    signals = [signal for signal in (selection.position, selection.effort, selection.command) if signal]
    if not time.clocks and not options.rate:
        raise SysidError(
            f"{time.table.name}: no column holds the time. It has: {time.table.listing()}. Choose it with --time, "
            "or give the rate of evenly spaced samples with --sample-rate."
        )
    taken = [(time.table, column) for clock in time.clocks[:1] for column in clock]
    taken += [(signal.table, column) for signal in signals for column in signal.columns.values()]
    places = [(table, column.place) for table, column in taken]
    for table, column in taken:
        if places.count((table, column.place)) > 1:
            raise SysidError(f"{table.name}: {column.title!r} is taken for two signals. Choose each column once.")


def stray_columns(signal: Signal, robot: Robot) -> list[Column]:
    """Those that continue a series of named joints past the description's, such as joint3 of a two-link arm."""
    series = {re.sub(r"\d+", "#", column.title) for column in signal.columns.values() if column.label.joint}
    taken = {column.place for column in signal.columns.values()}
    alike = {place for place, label in enumerate(signal.table.labels) if re.sub(r"\d+", "#", label) in series} - taken
    columns = labelled(signal.table, described_joints(robot)) if alike else []
    return [column for column in columns if column.place in alike and not column.label.joint]


def whole_joints(selection: Selection, robot: Robot) -> tuple[str, ...]:
    """The joints with both signals. One with a single signal may be left out only if the others cannot feel it."""
    position = selection.position.columns
    inputs = {joint.name for joint in robot.joints if joint.passive and joint.name in position}
    if selection.input:
        inputs.update(selection.input[1].columns)
    whole = tuple(joint for joint in robot.joint_names if joint in position and joint in inputs)
    partial = [joint for joint in robot.joint_names if (joint in position) != (joint in inputs)]
    lines = _lines_to_base(robot)
    felt = [
        joint
        for joint in partial
        if not is_gripper(joint) and any(joint in lines[other] or other in lines[joint] for other in whole)
    ]
    if felt or not whole:
        require_joints(selection, robot, felt or list(robot.joint_names))
    return whole


def _lines_to_base(robot: Robot) -> dict[str, set[str]]:
    """For each joint, those that carry it."""
    carriers: list[set[str]] = []
    lines: dict[str, set[str]] = {joint: set() for joint in robot.joint_names}
    for body in robot.bodies:
        joint = robot.joint_names[body.coordinate]
        carriers.append({joint} | (carriers[body.parent] if body.parent >= 0 else set()))
        lines[joint] |= carriers[-1]
    return lines


def require_joints(selection: Selection, robot: Robot, joints: list[str]) -> None:
    driven = [joint for joint in joints if joint in driven_joints(robot)]
    wanted = [("position", selection.position, joints)]
    if selection.input:
        wanted.append((*selection.input, driven))
    if selection.effort and selection.command:
        wanted.append(("command", selection.command, [joint for joint in driven if joint in selection.effort.columns]))
    for quantity, signal, needed in wanted:
        if lacking := [joint for joint in needed if joint not in signal.columns]:
            passive = "" if quantity == "position" else " Name a joint that has no motor with --passive."
            raise SysidError(
                f"{signal.table.name}: no column holds the {quantity} of {', '.join(lacking)}; it has "
                f"{span(list(signal.columns.values()))}. Choose the columns with --{quantity}, or name the joints "
                f"to fit with --joints, which locks the others.{passive}"
            )
