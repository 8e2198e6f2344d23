"""A run as NVIDIA's SAGE saves it: a folder with the commands, the states and a list of the joints."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.logs.clock import find_clocks
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import gather
from sysid.logs.formats import open_table
from sysid.logs.locked import with_every_joint
from sysid.logs.numbering import is_gripper
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.wording import listed

_COMMANDS, _STATES, _JOINTS = "control.csv", "state_motor.csv", "joint_list.txt"
_JAW = "Jaw"
_LIST_LIMIT = 2**16  # bytes


def with_sage_layout(path: Path, robot: Robot, options: ColumnMap) -> tuple[ColumnMap, list[str]]:
    """The column map, with what the user has not said filled in if `path` is such a folder; and notices."""
    folder = path.parent if path.name in (_COMMANDS, _STATES) else path
    if not all(os.path.isfile(folder / name) for name in (_COMMANDS, _STATES)):
        return options, []
    options = replace(
        options,
        position_file=options.position_file or _STATES,
        command_file=options.command_file or _COMMANDS,
        effort_file=options.effort_file or _STATES,
        time_unit=options.time_unit or _time_unit(folder / _STATES),
    )
    if options.position or not os.path.isfile(folder / _JOINTS):
        return options, []
    names = read_text(folder / _JOINTS, limit=_LIST_LIMIT, what="list of joints").split()
    notices = _on_jaw(names, robot)
    described = list((with_every_joint(robot) if robot.locked else robot).joint_names)
    if not set(names) & set(described):
        words = f"{_JOINTS} has other names, so its order is taken for the robot's: {listed(names, 12)}."
        notices.insert(0, Notice("joint-names", words))
        if len(names) != len(described):
            return options, notices
        names = described
    if lacking := [joint for joint in robot.joint_names if joint not in names]:
        raise SysidError(f"{folder / _JOINTS}: it lacks {listed(lacking, 6)}. Name the logged joints with --joints.")
    places = [names.index(joint) for joint in robot.joint_names]
    positions, torques = (tuple(f"{array}[{place}]" for place in places) for array in ("positions", "torques"))
    command, effort = options.command or positions, options.effort or torques
    return replace(options, position=positions, command=command, effort=effort), notices


def _on_jaw(names: list[str], robot: Robot) -> list[str]:
    if names[-1:] != [_JAW] or not any(map(is_gripper, robot.joint_names)) or robot.transmission is not None:
        return []
    words = (
        f"SAGE logs an SO-101's {_JAW} from 0, shut, to 1, open, which was read as rad. For that joint's true values, "
        "give its gear and zero under [drives] in a model file."
    )
    return [Notice("position-scale", words)]


def _time_unit(file: Path) -> str:
    """A simulation's stamps are in s, and a real robot's in µs. No servo is sampled less than once a second."""
    table = open_table(file)
    clocks = find_clocks(table, ())
    if not clocks:
        return ""
    steps = np.diff(gather(table, [clocks[0][0].place], clocks=0).values[:, 0])
    steps = steps[np.isfinite(steps)]
    return "us" if len(steps) and np.median(steps) > 1 else ""
