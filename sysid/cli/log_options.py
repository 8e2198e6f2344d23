"""The options of every command that reads logs. Each is a key of the column map."""

import argparse
from typing import Any

# Key: option, type, placeholder, help.
_OPTIONS: dict[str, tuple[str, type, str, str]] = {
    "time": ("--time", str, "COLUMN", "the column of time, by its name or its number from 1"),
    "position": ("--position", str, "COLUMNS", "a pattern such as 'q_meas*', or a list such as a,b or 2-8"),
    "effort": ("--effort", str, "COLUMNS", "the same for torque, force or current"),
    "time_unit": ("--time-unit", str, "UNIT", "s, ms, us or ns"),
    "angle_unit": ("--angle-unit", str, "UNIT", "rad, deg or rev"),
    "rate": ("--sample-rate", float, "HZ", "for evenly spaced samples with no time column"),
    "topic": ("--topic", str, "NAME", "a bag's JointState topic"),
    "sheet": ("--sheet", str, "NAME", "a workbook's sheet"),
    "time_file": ("--time-file", str, "FILE", "for a log that is split over files, the one with the time"),
    "position_file": ("--position-file", str, "FILE", "the one with the positions, relative to the log's folder"),
    "effort_file": ("--effort-file", str, "FILE", "the one with the efforts"),
    "lines_per_sample": ("--lines-per-sample", int, "N", "for files of one value a line, a joint after another"),
}


def add_log_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading logs (only where the log does not say; or [log] in a model file)")
    for key, (option, kind, placeholder, text) in _OPTIONS.items():
        group.add_argument(option, dest=f"log_{key}", type=kind, metavar=placeholder, help=text)


def column_map(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as the `columns` of `read_log`."""
    return {key: value for key in _OPTIONS if (value := getattr(arguments, f"log_{key}")) is not None}


def log_words(arguments: argparse.Namespace) -> list[str]:
    """The same as words, for the next command."""
    return [word for key, value in column_map(arguments).items() for word in (_OPTIONS[key][0], str(value))]
