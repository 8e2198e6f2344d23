"""Joints that a log holds but that took no part in it, such as an idle gripper's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sysid.files import PathLike
from sysid.logs import units
from sysid.logs.read import column_options
from sysid.logs.selection import Signal, select
from sysid.robot.robot import Robot


def idle_joints(
    path: PathLike, robot: Robot, travel: Mapping[str, float], *, columns: Mapping[str, Any] | None = None
) -> dict[str, float]:
    """Where each joint stands, in rad or m, that has no effort and moves less than its `travel`.

    Only those joints' columns are read, and only until each has shown an effort.
    """
    selection = select(Path(path), robot, column_options(path, robot, columns)[0])
    position, effort = selection.position, selection.effort
    if effort is None:
        return {}
    joints = [joint for joint in travel if joint in position.columns and joint in effort.columns]
    signals = [effort, position]
    low, high = np.zeros((2, len(joints))), np.zeros((2, len(joints)))  # of each signal
    low[1], high[1] = np.inf, -np.inf
    for table in dict.fromkeys(signal.table for signal in signals) if joints else ():
        own = [k for k, signal in enumerate(signals) if signal.table is table]
        for block in table.blocks([signals[k].columns[joint].place for k in own for joint in joints], 0):
            values = np.array(block, float).reshape(len(own), len(joints), len(block[0]))
            low[own] = np.fmin(low[own], np.fmin.reduce(values, axis=2, initial=np.inf))
            high[own] = np.fmax(high[own], np.fmax.reduce(values, axis=2, initial=-np.inf))
            if (low[0] < high[0]).all():
                return {}
    scale = np.array([_factor(position, joint) for joint in joints])
    idle = (low[0] == high[0]) & ((high[1] - low[1]) * scale < [travel[joint] for joint in joints])
    return {joints[k]: float(high[1, k] * scale[k]) for k in np.flatnonzero(idle)}


def reads_alike(path: PathLike, whole: Robot, part: Robot, *, columns: Mapping[str, Any] | None = None) -> bool:
    """Whether the joints of `part` keep their columns. Those that go by number or order may not."""

    def places(robot: Robot) -> list[int | None]:
        found = select(Path(path), robot, column_options(path, robot, columns)[0])
        signals = [signal.columns for signal in (found.position, found.effort) if signal]
        return [signal[joint].place if joint in signal else None for signal in signals for joint in part.joint_names]

    return places(whole) == places(part)


def _factor(signal: Signal, joint: str) -> float:
    return units.FACTORS.get(signal.columns[joint].label.unit, 1.0)
