"""What the user says about a log: the model file's [log] table, or the same keys from the command line."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from sysid.errors import SysidError, unknown
from sysid.logs.units import ANGLE, TIME, unit_key
from sysid.robot.robot import Robot

Choice = tuple[str | int, ...]  # names, patterns with *, numbers from 1, and ranges such as "2-8"
NONE: Choice = ("none",)  # for an effort or a command that is to be left out
NORMALISED = "normalised"  # LeRobot's unit of angle
TIME_KEYS = ("start", "end", "exclude")  # they belong to one recording, so a model file cannot hold them


@dataclass(frozen=True)
class ColumnMap:
    """Whatever is left empty is found from the file."""

    time: Choice = ()
    position: Choice = ()
    effort: Choice = ()
    command: Choice = ()
    time_file: str = ""
    position_file: str = ""
    effort_file: str = ""
    command_file: str = ""
    lines_per_sample: int = 1
    rate: float = 0.0  # Hz
    time_unit: str = ""
    angle_unit: str = ""
    topic: str = ""
    sheet: str = ""
    calibration: str = ""  # the path of a LeRobot arm's file


def checked_map(robot: Robot, columns: Mapping[str, Any] | None) -> ColumnMap:
    """The robot's table, overridden key by key."""
    table = _checked(robot.columns, f"{robot.source.path or robot.name}: [log]")
    if "calibration" in table:
        table["calibration"] = os.path.join(
            os.path.dirname(robot.source.path), os.path.expanduser(table["calibration"])
        )
    if isinstance(columns, Mapping):
        columns = {key: value for key, value in columns.items() if key not in TIME_KEYS}
    given = _checked({} if columns is None else columns, "the log options")
    if "rate" in given:
        table.pop("time", None)
        table.pop("time_file", None)
    if given.keys() & {"time", "time_file"}:
        table.pop("rate", None)
    return ColumnMap(**table | given)


def _checked(entries: object, where: str) -> dict[str, Any]:
    if not isinstance(entries, Mapping):
        raise SysidError(f'{where}: this must be a table of keys, such as position = "q*".')
    keys = [field.name for field in fields(ColumnMap)]
    for key in entries:
        if key not in keys:
            raise unknown("key", key, keys, where)
    if "rate" in entries and entries.keys() & {"time", "time_file"}:
        raise SysidError(f"{where}: both a sample rate and a time column are given. Keep one of them.")
    return {key: _value(key, value, where) for key, value in entries.items()}


def _value(key: str, value: Any, where: str) -> Any:
    def need(sound: bool, expected: str) -> None:
        if not sound:
            raise SysidError(f"{where}: {key} must be {expected}, not {repr(value)[:80]}.")

    if key in ("time", "position", "effort", "command"):
        value = value.split(",") if isinstance(value, str) and "," in value else value
        items = tuple(value) if isinstance(value, list | tuple) else (value,)
        sound = all((isinstance(item, str) and item.strip()) or (type(item) is int and item > 0) for item in items)
        need(bool(items) and sound, "a column's name, a pattern with *, a number from 1, or a list of these")
        return items
    if key == "rate":
        need(type(value) is not bool and isinstance(value, int | float) and 1e-6 < value < 1e9, "a rate in Hz")
        return float(value)
    if key == "lines_per_sample":
        need(type(value) is int and 0 < value <= 1000, "a whole number from 1 to 1000")
        return value
    need(isinstance(value, str) and bool(value) and "\0" not in value, "text")
    if key == "angle_unit" and unit_key(value) in (NORMALISED, "normalized"):
        return NORMALISED
    if key.endswith("_unit"):
        units, usual = (TIME, "s ms us ns") if key == "time_unit" else (ANGLE, f"rad deg rev {NORMALISED}")
        if unit_key(value) not in units:
            raise unknown(key.replace("_", " "), value, usual.split(), where)
        return unit_key(value)
    return value
