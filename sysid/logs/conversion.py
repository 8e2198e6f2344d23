"""From what the logger wrote to SI units on the joint side."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs import units
from sysid.logs.column_map import NORMALISED
from sysid.logs.column_table import ColumnTable
from sysid.logs.effort import Caveat, EffortConversion
from sysid.logs.labels import Role
from sysid.logs.log import Log
from sysid.logs.matching import Column, span
from sysid.notices import Notice, kind_of
from sysid.robot.robot import Joint, Robot

_BLOCK = 1 << 15  # rows
_ROUNDING = 1e-3  # of a value near 100 that was saved in single precision, generously
_WAY_OUT = "Give the factor under [drives] in a model file"


def convert_position(
    table: ColumnTable, q: Array, columns: Mapping[str, Column], robot: Robot, angle_unit: str
) -> list[str]:
    """In place, with notices. `q` is (samples, joints), of positions or commands, and `columns` is by joint."""
    converted = robot.transmission is not None and not _is_sign(robot.transmission.position)
    notices = []
    for values, joint in zip(q.T, robot.joints, strict=True):
        if joint.name in columns:
            notices += position_to_si(table, values, columns[joint.name], joint, angle_unit, converted=converted)
    if robot.transmission is not None:
        _transform(q, robot.transmission.position)
        q += robot.transmission.zero
    return notices


def position_to_si(
    table: ColumnTable, values: Array, column: Column, joint: Joint, angle_unit: str, *, converted: bool
) -> list[str]:
    """One column, in place, with notices. If it is `converted` by a transmission, its unit may be any."""
    turns = joint.kind == "revolute"
    scale = table.position_scale(column.place, joint)
    if scale is None and turns and angle_unit == NORMALISED:
        raise SysidError(f"{table.name}: only a LeRobot data set has {NORMALISED} angles. Give another --angle-unit.")
    if scale is None:
        unit = angle_unit if angle_unit and turns else column.label.unit
        fitting = units.ANGLE | {"m": 1.0} if turns else units.LENGTH  # q_m may be "measured"
        _scale(table.name, values, column, unit, fitting, converted)
        return []
    if not column.label.goal and (np.abs(values) > scale.most + _ROUNDING).any():
        raise SysidError(
            f"{table.name}: {column.title!r} goes beyond ±{scale.most:g}, so it is not {angle_unit}. "
            "Check --angle-unit."
        )
    values *= scale.factor
    values += scale.offset
    return [Notice("position-scale", scale.notice)]


def convert_effort(
    name: str, tau: Array, columns: Mapping[str, Column], robot: Robot
) -> tuple[EffortConversion, list[str]]:
    """In place. Gives what was done, and notices, as where it is not a measured torque. `tau` is (samples, joints)."""
    converted = robot.transmission is not None and not _is_sign(robot.transmission.torque)
    converted |= all(joint.torque_constant for joint in robot.joints)
    constants = np.ones(robot.size)  # those in the transmission that do not apply to these columns
    logged = {index: columns[joint.name] for index, joint in enumerate(robot.joints) if joint.name in columns}
    for index, column in logged.items():
        joint = robot.joints[index]
        fitting = units.TORQUE | {"m": 1.0} if joint.kind == "revolute" else units.FORCE | {"nm": 1.0}
        _scale(name, tau[:, index], column, column.label.unit, fitting | units.CURRENT, converted)
        if column.label.torque and joint.torque_constant:
            constants[index] = joint.torque_constant
    matrix = np.eye(robot.size) if robot.transmission is None else robot.transmission.torque / constants
    _transform(tau, matrix)
    of_torque = tuple(index in logged and bool(logged[index].label.torque) for index in range(robot.size))
    notices = []
    if torques := [column for index, column in logged.items() if constants[index] != 1]:
        notices.append(
            Notice(
                "constant-unused",
                f"The effort ({span(torques)}) is torque by its name, so torque_constant was not applied to it. "
                "If it is not, put 'current' or 'effort' in its name instead.",
            )
        )
    if converted and (small := [column for column in logged.values() if column.label.unit == "ma"]):
        notices.append(
            Notice("milliamperes", f"Converted {span(small)} from mA to A, so torque_constant must be per ampere.")
        )
    return EffortConversion(matrix, of_torque), [*notices, *_caveats(logged, robot)]


def reconverted(log: Log, robot: Robot) -> Log:
    """As if its effort had been read with this robot's torque constants, whatever its columns' names.

    A log that `read_log` did not give holds the effort as it was logged.
    """
    if log.tau is None or log.tau.shape[1] != robot.size or robot.transmission is None:
        return log
    tau, matrix = log.tau.copy(), robot.transmission.torque
    with np.errstate(all="ignore"):  # absurd values are passed on as they are
        if log.conversion:
            _transform(tau, np.linalg.inv(log.conversion.matrix))
        _transform(tau, matrix)
    outdated = (Caveat.CURRENT, Caveat.PERHAPS_CURRENT, "constant-unused")
    notices = tuple(notice for notice in log.notices if kind_of(notice) not in outdated)
    return replace(log, tau=tau, notices=notices, conversion=log.conversion and log.conversion._replace(matrix=matrix))


def _caveats(columns: Mapping[int, Column], robot: Robot) -> list[str]:
    """`columns` is by the index of the joint."""
    found = {}
    unconverted = [column for index, column in columns.items() if not robot.joints[index].torque_constant]
    if currents := [column for column in unconverted if column.label.current]:
        found[Caveat.CURRENT] = (
            f"The effort ({span(currents)}) is motor current, not torque, so masses and inertias will not be in SI "
            "units. Give each joint's torque_constant under [drives] in a model file."
        )
    elif any(column.title.endswith("wrist_3_joint_effort") for column in unconverted):
        found[Caveat.PERHAPS_CURRENT] = (
            "Universal Robots drivers may publish motor current as effort. If this one does, give each joint's "
            "torque_constant under [drives] in a model file."
        )
    if commands := [c for c in columns.values() if c.label.commanded or c.label.role == Role.DESIRED]:
        found[Caveat.COMMAND] = (
            f"The effort ({span(commands)}) is a command, which may differ from what the joints delivered."
        )
    return [Notice(caveat.value, words) for caveat, words in found.items()]


def _is_sign(matrix: Array) -> bool:
    return np.array_equal(np.abs(matrix), np.eye(len(matrix)))


def _scale(name: str, values: Array, column: Column, unit: str, fitting: dict[str, float], converted: bool) -> None:
    if unit and unit not in fitting and not converted:
        raise SysidError(
            f"{name}: {column.title!r} is in {unit!r}, which cannot be converted to this joint's SI unit. {_WAY_OUT}, "
            "or choose other columns."
        )
    factor = units.FACTORS.get(unit, 1.0)
    if factor != 1:
        values *= factor


def _transform(values: Array, matrix: Array) -> None:
    """values ← values @ matrixᵀ, such that a NaN spoils only the joints that depend on it."""
    if np.array_equal(matrix, np.eye(len(matrix))):
        return
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        logged = block.copy(order="F")
        for joint, row in enumerate(matrix):
            block[:, joint] = sum(row[source] * logged[:, source] for source in np.flatnonzero(row))
