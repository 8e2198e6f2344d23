"""Where a log shows the joints that the robot has locked."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs.column_map import ColumnMap, checked_map
from sysid.logs.column_table import ColumnTable
from sysid.logs.conversion import position_to_si
from sysid.logs.matching import Column, Matcher, UnnamedColumns
from sysid.logs.selection import Selection
from sysid.notices import Notice
from sysid.robot.load import load_robot
from sysid.robot.locking import unlocked
from sysid.robot.robot import Joint, Robot

LEAST_TRAVEL = {"revolute": 0.01, "prismatic": 0.001}  # rad, m: less is what a joint that is held still may do
_GLITCHES = 0.005  # the share of the readings at either extreme that says nothing of the travel


class Standing(NamedTuple):
    """A locked joint in a log, in rad or m."""

    joint: Joint
    position: float  # the median
    travel: float

    @property
    def moves(self) -> bool:
        return self.travel > LEAST_TRAVEL[self.joint.kind]

    def is_at(self, position: float) -> bool:
        return abs(self.position - position) <= LEAST_TRAVEL[self.joint.kind]


def with_every_joint(robot: Robot) -> Robot:
    """The robot before any joint was locked. Only its model file says how a locked joint's readings are converted."""
    if robot.transmission is None and not robot.columns:
        return unlocked(robot)
    whole = load_robot(robot.source.path)
    if whole.source.text != robot.source.text:
        raise SysidError(f"{robot.source.path}: it has changed since the robot was loaded.")
    return whole


def locked_columns(selection: Selection, robot: Robot, whole: Robot, options: ColumnMap) -> dict[str, Column]:
    """The position columns of locked joints, where matching every joint gives the free ones the columns they have."""
    signal = selection.position
    clock = [column.place for columns in signal.clocks for column in columns]
    own_file = any(other and other.table is not signal.table for other in (selection.effort, selection.command))
    for choice in dict.fromkeys([options.position, checked_map(whole, None).position, ()]):
        with suppress(SysidError, UnnamedColumns):
            found = Matcher(signal.table, whole, "position").match(choice, own_file=own_file, clock=clock)
            agrees = all(name in found and found[name].place == own.place for name, own in signal.columns.items())
            locked = {name: column for name, column in found.items() if name in robot.locked}
            if agrees and locked:
                return locked
    return {}


def standings(
    table: ColumnTable, values: Array, columns: Mapping[str, Column], whole: Robot, angle_unit: str
) -> list[Standing]:
    """From the readings in `columns`, (samples, columns), as they were logged."""
    places = [whole.joint_names.index(name) for name in columns]
    joints = [whole.joints[place] for place in places]
    q = values.copy()
    for readings, joint, column in zip(q.T, joints, columns.values(), strict=True):
        position_to_si(table, readings, column, joint, angle_unit, converted=True)
    if whole.transmission:
        q = q @ whole.transmission.position[np.ix_(places, places)].T + whole.transmission.zero[places]
    found = []
    for joint, readings in zip(joints, q.T, strict=True):
        readings = readings[np.isfinite(readings)]
        if readings.size and not joint.fault:
            if joint.kind == "revolute":
                readings = np.unwrap(readings)
            low, median, high = np.quantile(readings, [_GLITCHES, 0.5, 1 - _GLITCHES])
            found.append(Standing(joint, float(median), float(high - low)))
    return found


def disagreements(robot: Robot, found: list[Standing]) -> list[str]:
    """A notice for each locked joint that the log shows moving, or standing elsewhere."""
    notices: list[str] = []
    for standing in found:
        name, unit = standing.joint.name, standing.joint.position_unit
        if standing.moves:
            seen = f"it moves by {standing.travel:.3g} {unit}"
        elif not standing.is_at(robot.locked[name]):
            seen = f"it stands at {standing.position:.4g} {unit}"
        else:
            continue
        notices.append(
            Notice(
                "locked-joint",
                f"{name} is locked at {robot.locked[name]:.4g} {unit}, but in this log {seen}. What it carries is then "
                f"not where the model has it. Identify the arm with it among the --joints, or keep it in one place.",
            )
        )
    return notices
