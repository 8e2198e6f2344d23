"""A simulated log as the robot's own logger would have written it, so that the same model file reads both."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sysid.backups import back_up
from sysid.errors import SysidError
from sysid.files import PathLike, check_output, replacing
from sysid.logs.csv_writer import write_csv
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.simulation.truth import FORMAT, Truth, truth_text
from sysid.versioned import is_of_format


def recording_paths(path: PathLike, inputs: Sequence[PathLike]) -> tuple[Path, Path]:
    """Those of a log and of its truth, once it is sure that neither is an input."""
    log = Path(path)
    check_output(log, inputs)
    if log.suffix.lower() != ".csv":
        raise SysidError(f"{path}: give the log a name that ends in .csv.")
    truth = log.with_suffix(".truth.json")
    check_output(truth, inputs)
    return log, truth


def write_recording(path: PathLike, log: Log, truth: Truth, inputs: Sequence[PathLike]) -> None:
    log_path, truth_path = recording_paths(path, inputs)
    if not is_of_format(truth_path, FORMAT):
        back_up(log_path, "was not a simulated log")
        back_up(truth_path, "was not a truth")
    with replacing(truth_path) as scratch:  # so that a full disk leaves no log beside another run's truth
        scratch.write_text(truth_text(truth), encoding="utf-8", newline="\n")
        write_log(log_path, log, truth.robot)


def write_log(path: Path, log: Log, robot: Robot) -> None:
    """Reading applies the model file's gears, signs and zeros, so they are undone here."""
    q, tau, command = log.q, log.tau, log.command
    if transmission := robot.transmission:
        q = np.linalg.solve(transmission.position, (q - transmission.zero).T).T
        if command is not None:
            command = np.linalg.solve(transmission.position, (command - transmission.zero).T).T
        if tau is not None:
            tau = np.linalg.solve(transmission.torque, tau.T).T
    write_csv(path, robot.joint_names, log.t, position=q, effort=tau, command=command)


def column_overrides(path: Path, robot: Robot) -> dict[str, str | int]:
    """What must be said to read that file past the model file's [log] table, which describes another layout."""
    ours: dict[str, str | int] = {
        "time": "time",
        "position": "*_position",
        "effort": "*_effort",
        "command": "*_command",
        "time_unit": "s",
        "angle_unit": "rad",
        "lines_per_sample": 1,
    }
    ours |= dict.fromkeys(("time_file", "position_file", "effort_file"), path.name)
    theirs = {"time" if key == "rate" else key: value for key, value in robot.columns.items()}
    return {key: value for key, value in ours.items() if theirs.get(key, value) != value}
