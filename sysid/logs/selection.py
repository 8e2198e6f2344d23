"""Which files and columns a log is read from, settled from the headers alone."""

import re
from dataclasses import dataclass
from pathlib import Path

from sysid.errors import SysidError
from sysid.logs.clock import Clock, find_clocks
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable
from sysid.logs.formats import open_table
from sysid.logs.matching import Column, Matcher, UnnamedColumns, labelled, span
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
    time: Signal  # with no columns
    position: Signal
    effort: Signal


def select(path: Path, robot: Robot, options: ColumnMap) -> Selection:
    parts = find_parts(path, options)
    tables = {part: open_table(part, options) for part in dict.fromkeys(parts.values())}
    if options.lines_per_sample > 1:
        folded = {parts["position"], parts["effort"]}
        tables |= {part: FoldedTable(tables[part], options.lines_per_sample) for part in folded}
    main = tables[parts["time"]]
    if not any(main.labels) and len(tables) == 1 and not (options.position and options.effort):
        raise _headerless(main, robot)
    time = Signal(main, [] if options.rate else _main_clocks(main, options), {})
    signals, unnamed = [], {}
    for quantity, choice in (("position", options.position), ("effort", options.effort)):
        table = tables[parts[quantity]]
        clocks = time.clocks if table is main else _own_clocks(table, options)
        taken = [column.place for clock in clocks for column in clock]
        matcher, own_file = Matcher(table, robot, quantity), parts["position"] != parts["effort"]
        try:
            signals.append(Signal(table, clocks, matcher.match(choice, own_file=own_file, clock=taken)))
        except UnnamedColumns as found:
            unnamed[quantity] = (table, found.columns)
    if unnamed:
        raise _unnamed(unnamed, robot, timed=bool(time.clocks or options.rate))
    selection = Selection(time, *signals)
    _check(selection, options)
    return selection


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
    time, position, effort = selection.time, selection.position, selection.effort
    if not time.clocks and not options.rate:
        raise SysidError(
            f"{time.table.name}: no column holds the time. It has: {time.table.listing()}. Choose it with --time, "
            "or give the rate of evenly spaced samples with --sample-rate."
        )
    taken = [(time.table, column) for clock in time.clocks[:1] for column in clock]
    taken += [(signal.table, column) for signal in (position, effort) for column in signal.columns.values()]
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
    position, effort = selection.position.columns, selection.effort.columns
    whole = tuple(joint for joint in robot.joint_names if joint in position and joint in effort)
    partial = [joint for joint in robot.joint_names if (joint in position) != (joint in effort)]
    lines = _lines_to_base(robot)
    felt = [
        joint
        for joint in partial
        if not is_gripper(joint) and any(joint in lines[other] or other in lines[joint] for other in whole)
    ]
    if felt or not whole:
        require_joints(selection, felt or list(robot.joint_names))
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


def require_joints(selection: Selection, joints: list[str]) -> None:
    for quantity, signal in (("position", selection.position), ("effort", selection.effort)):
        if lacking := [joint for joint in joints if joint not in signal.columns]:
            raise SysidError(
                f"{signal.table.name}: no column holds the {quantity} of {', '.join(lacking)}; it has "
                f"{span(list(signal.columns.values()))}. Choose the columns with --{quantity}, or name the joints "
                "to fit with --joints, which locks the others."
            )
