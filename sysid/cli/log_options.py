"""The options of every command that reads logs. Each is a key of the `columns` of `read_log`."""

import argparse
import math
from contextlib import suppress
from typing import Any

from sysid.errors import SysidError

# Key: option, type, placeholder, help.
_OPTIONS: dict[str, tuple[str, type, str, str]] = {
    "time": ("--time", str, "COLUMN", "the column of time, by its name or its number from 1"),
    "position": ("--position", str, "COLUMNS", "a pattern such as 'q_meas*', or a list such as a,b or 2-8"),
    "effort": ("--effort", str, "COLUMNS", "the same for torque, force or current; or none, to leave it out"),
    "command": ("--command", str, "COLUMNS", "the same for the goals of position servos"),
    "time_unit": ("--time-unit", str, "UNIT", "s, ms, us or ns"),
    "angle_unit": ("--angle-unit", str, "UNIT", "rad, deg or rev; or normalised, for a LeRobot data set"),
    "calibration": ("--calibration", str, "FILE", "a LeRobot arm's, which gives each joint's travel"),
    "rate": ("--sample-rate", float, "HZ", "for evenly spaced samples with no time column"),
    "topic": ("--topic", str, "NAME", "a bag's topic of joint or controller states"),
    "sheet": ("--sheet", str, "NAME", "a workbook's sheet"),
    "time_file": ("--time-file", str, "FILE", "for a log that is split over files, the one with the time"),
    "position_file": ("--position-file", str, "FILE", "the one with the positions, relative to the log's folder"),
    "effort_file": ("--effort-file", str, "FILE", "the one with the efforts"),
    "command_file": ("--command-file", str, "FILE", "the one with the commands"),
    "lines_per_sample": ("--lines-per-sample", int, "N", "for files of one value a line, a joint after another"),
}


def add_log_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading logs (only where the log does not say; or [log] in a model file)")
    for key, (option, kind, placeholder, text) in _OPTIONS.items():
        group.add_argument(option, dest=f"log_{key}", type=kind, metavar=placeholder, help=text)
    add = parser.add_argument_group("which part of each log to use, in seconds from its first stamp").add_argument
    add("--start", dest="log_start", type=_seconds, metavar="S", help="leave out what comes before this")
    add("--end", dest="log_end", type=_seconds, metavar="S", help="leave out what comes from then on")
    add("--exclude", dest="log_exclude", type=_range, action="append", metavar="A:B", help="and this; may be repeated")


def column_map(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as the `columns` of `read_log`."""
    keys = (*_OPTIONS, "start", "end", "exclude")
    given = {key: value for key in keys if (value := getattr(arguments, f"log_{key}")) is not None}
    start, end = given.get("start", 0.0), given.get("end", math.inf)
    if start >= end:
        raise SysidError(f"The range from {start:g} to {end:g} s is empty. Give an --end that is after the --start.")
    return given


def log_words(arguments: argparse.Namespace, *, same_log: bool = False) -> list[str]:
    """The same as words, for the next command. The chosen times mean something only for the `same_log`."""
    given = column_map(arguments)
    options = [(_OPTIONS[key][0], str(value)) for key, value in given.items() if key in _OPTIONS]
    if same_log:
        options += [(f"--{key}", f"{given[key]:.15g}") for key in ("start", "end") if key in given]
        options += [("--exclude", f"{start:.15g}:{end:.15g}") for start, end in given.get("exclude", ())]
    return [word for option in options for word in option]


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"give the seconds from the log's first stamp, as in 2.5, and not {text!r}")


def _range(text: str) -> tuple[float, float]:
    """An end that is left out is the log's own."""
    if text.count(":") != 1:
        raise argparse.ArgumentTypeError(f"give one range of seconds for each --exclude, as in 5:6.5, and not {text!r}")
    first, last = text.split(":")
    start, end = _seconds(first or "0"), _seconds(last or "inf")
    if start >= end:
        raise argparse.ArgumentTypeError(f"the range {text} is empty: it must end after it starts")
    return start, end
