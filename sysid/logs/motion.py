"""A motion for an arm to follow."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.files import PathLike
from sysid.logs.column_table import ColumnTable, gather
from sysid.logs.csv_writer import column_label
from sysid.logs.formats import open_table
from sysid.logs.labels import words
from sysid.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class Motion:
    t: Array  # (samples,), s, increasing
    q: Array  # (samples, joints), rad or m
    qd: Array  # (samples, joints), per s
    qdd: Array  # (samples, joints), per s²


class Commands(Motion):
    """Goals for position servos. Each row of `q` is held until the next, and its rates are differences."""

    @staticmethod
    def at(t: Array, goals: Array) -> "Commands":
        speed = np.gradient(goals, t, axis=0)
        return Commands(t, goals, speed, np.gradient(speed, t, axis=0))

    @property
    def command(self) -> Array:
        return self.q


def read_motion(path: PathLike, robot: Robot, *, servos: bool = False) -> Motion:
    """Read our CSV. A velocity or acceleration that it lacks comes from a spline through what it has.

    It gives `Commands` if the file has those and no positions, or has both and is read for `servos`.
    """
    table = open_table(path)
    goals = [column_label(joint, "command") for joint in robot.joint_names]
    has_positions = any(_places(table, column_label(joint, "position")) for joint in robot.joint_names)
    if any(_places(table, label) for label in goals) and (servos or not has_positions):
        rows = gather(table, [_column(table, label) for label in ("time", *goals)], clocks=1).values
        _check(table, rows)
        return Commands.at(rows[:, 0], rows[:, 1:])
    labels = {"time": ["time"]}
    for quantity in ("position", "velocity", "acceleration"):
        wanted = [column_label(joint, quantity) for joint in robot.joint_names]
        if quantity == "position" or any(_places(table, label) for label in wanted):
            labels[quantity] = wanted
    samples = gather(table, [_column(table, label) for group in labels.values() for label in group], clocks=1)
    _check(table, samples.values)
    t = samples.values[:, 0]
    given = dict(zip(list(labels)[1:], np.hsplit(samples.values[:, 1:], len(labels) - 1), strict=True))
    q = given["position"]
    qd = given["velocity"] if "velocity" in given else _derivative(t, q)
    return Motion(t, q, qd, given["acceleration"] if "acceleration" in given else _derivative(t, qd))


def _places(table: ColumnTable, label: str) -> list[int]:
    """Of the label as it is, or else with other capitals and separators."""
    exact = [place for place, own in enumerate(table.labels) if own == label]
    return exact or [place for place, own in enumerate(table.labels) if words(own) == words(label)]


def _column(table: ColumnTable, label: str) -> int:
    places = _places(table, label)
    if len(places) != 1:
        raise SysidError(
            f"{table.name}: a motion needs one column {label!r}. It has: {table.listing()}. "
            "Name the columns time and <joint>_position or <joint>_command, as `sysid excite` does."
        )
    return places[0]


def _check(table: ColumnTable, values: Array) -> None:
    if table.notices:
        raise SysidError(f"{table.name}: a motion must be whole, but: {table.notices[0]} Mend the file.")
    if len(values) < 2:
        raise SysidError(f"{table.name}: a motion needs at least 2 samples. Check that this is the right file.")
    faults = {
        "has a value that is not a finite number": ~np.isfinite(values).all(axis=1),
        "is not later than the one before": np.r_[False, ~(values[1:, 0] > values[:-1, 0])],
    }
    for fault, rows in faults.items():
        if rows.any():
            raise SysidError(f"{table.name}: sample {rows.argmax() + 1} {fault}. Mend or remove it.")


def _derivative(t: Array, values: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return CubicSpline(t, values)(t, 1)
