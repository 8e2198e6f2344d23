"""What a model file adds to any kind of arm: limits, drive values, and how logged signals become the joints'."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import value_kinds
from sysid.drives.table import TERMS
from sysid.drives.term import ShapeParameter
from sysid.errors import SysidError
from sysid.notices import Notice
from sysid.robot.limit_rules import MAGNITUDES, POSITIONS
from sysid.robot.robot import Joint, Kind, Limits, Mechanism, Robot, Transmission
from sysid.toml import Table
from sysid.wording import listed

LIMIT_KEYS = (*POSITIONS, *MAGNITUDES)
SIGNAL_KEYS = ("gear", "motor_side", "torque_constant", "position_sign", "torque_sign", "zero")


def with_drives(robot: Robot, model: Table) -> Robot:
    """The robot with the file's [limits], [drives] and [terms] tables applied."""
    limits = model.table("limits").only(LIMIT_KEYS)
    drives = model.table("drives").only((*SIGNAL_KEYS, "coupling", *value_kinds()))
    terms = model.table("terms").only(TERMS)
    names = robot.joint_names
    robot = _with_limits(robot, limits)
    joints = [_with_values(joint, drives, terms, names) for joint in robot.joints]
    coupling = _coupling(drives, names) if "coupling" in drives else robot.coupling
    transmission = _transmission(drives, robot, coupling) if any(key in drives for key in SIGNAL_KEYS) else None
    notices = (*robot.notices, *_negative_values(joints))
    return replace(robot, joints=tuple(joints), coupling=coupling, transmission=transmission, notices=notices)


def _negative_values(joints: list[Joint]) -> list[str]:
    unsigned = [own.name for term in TERMS.values() for own in term.coefficients if not own.signed]
    negative = [f"{term} of {joint.name}" for joint in joints for term in unsigned if getattr(joint.drive, term) < 0]
    if not negative:
        return []
    return [
        Notice(
            "negative-drive",
            f"Negative, as an estimate near zero can be and a real drive cannot: {listed(negative, 6)}.",
        )
    ]


def _position(table: Table, name: str, kind: Kind, default: float) -> float:
    return table.angle(name, default) if kind == "revolute" else table.number(name, default)


def _with_limits(robot: Robot, table: Table) -> Robot:
    """One value or a list is for the robot's own joints. A table by name may also have mimic and locked joints."""
    mechanism = robot.mechanism
    every_name = [body.joint for body in (mechanism or robot).bodies]
    given = {
        key: table.per_joint(key, every_name if isinstance(table.values[key], Mapping) else robot.joint_names)
        for key in table
    }

    def limited(name: str, kind: Kind, limits: Limits) -> Limits:
        values: dict[str, Any] = {}
        for key, column in given.items():
            if name in column and key in POSITIONS:
                values[key] = _position(column, name, kind, 0.0)
            elif name in column:
                values[key] = column.number(name, positive=True)
        limits = replace(limits, **values)
        for what, low, high in (("", limits.lower, limits.upper), ("soft ", limits.soft_lower, limits.soft_upper)):
            if low >= high:
                raise SysidError(f"{table.where}: the {what}lower limit of {name!r} must be below the upper one.")
        return limits

    def parts(arm: Robot | Mechanism) -> Mechanism:
        driven = {joint.name for joint in arm.joints}
        joints = (replace(joint, limits=limited(joint.name, joint.kind, joint.limits)) for joint in arm.joints)
        bodies = (b if b.joint in driven else replace(b, limits=limited(b.joint, b.kind, b.limits)) for b in arm.bodies)
        return Mechanism(tuple(joints), tuple(bodies))

    own = parts(robot)
    return replace(robot, joints=own.joints, bodies=own.bodies, mechanism=mechanism and parts(mechanism))


def _with_values(joint: Joint, drives: Table, terms: Table, names: tuple[str, ...]) -> Joint:
    """Any sign is taken, since a fit can give any: an estimate near zero often falls below it."""
    values = {}
    for key, kind in value_kinds().items():
        given = drives.per_joint(key, names)
        if joint.name in given:
            values[key] = given.number(joint.name, positive=isinstance(kind, ShapeParameter))
    choices = {key: terms.per_joint(key, names).flag(joint.name, None) for key in TERMS}
    fixed = {key: choice for key, choice in choices.items() if choice is not None}
    constant = drives.per_joint("torque_constant", names).number(joint.name, None)
    geared = abs(drives.per_joint("gear", names).number(joint.name, 1.0)) != 1
    drive = joint.drive.changed(**values)
    return replace(joint, drive=drive, terms=fixed, torque_constant=constant, geared=geared)


def _coupling(drives: Table, names: tuple[str, ...]) -> Array:
    """A whole matrix, or by name the entries that differ from the identity: {motor's joint: {joint: share}}."""
    size = len(names)
    if isinstance(drives.values.get("coupling"), list):
        coupling = drives.array("coupling", (size, size))
    else:
        motors = drives.table("coupling").only(names, "joint")
        rows = {motor: motors.table(motor).only(names, "joint") for motor in names}
        coupling = np.array([[rows[motor].number(name, float(name == motor)) for name in names] for motor in names])
    if np.linalg.matrix_rank(coupling, tol=1e-9 * max(1.0, np.abs(coupling).max())) < size:
        raise SysidError(f"{drives.where}: 'coupling' is singular: some motion of the joints turns no motor. Check it.")
    return coupling


def _factors(drives: Table, key: str, names: tuple[str, ...]) -> Array:
    table = drives.per_joint(key, names)
    for name in names:
        size = abs(table.number(name, 1.0))
        if size < 1e-9 or (key.endswith("_sign") and size != 1):
            raise table.wrong(name, "1 or -1" if key.endswith("_sign") else "a number other than zero")
    return np.array([table.number(name, 1.0) for name in names])


def _motor_side(drives: Table) -> tuple[bool, bool]:
    """Whether the logged position, and the logged torque, are the motor's."""
    side = drives.values.get("motor_side", None if "gear" in drives else False)
    if not isinstance(side, bool) and side not in ("position", "torque"):
        expected = 'true if the log has the motors\' angle and torque, "position" or "torque" for one of them, or false'
        raise drives.wrong("motor_side", expected)
    return side in (True, "position"), side in (True, "torque")


def _transmission(drives: Table, robot: Robot, coupling: Array) -> Transmission:
    """With R = diag(gear)·coupling, motor angles are R·(q − zero), and joint torques are Rᵀ times the motors'."""
    names = robot.joint_names
    gear, constant, position_sign, torque_sign = (
        _factors(drives, key, names) for key in ("gear", "torque_constant", "position_sign", "torque_sign")
    )
    motor_position, motor_torque = _motor_side(drives)
    position = np.linalg.inv(coupling) / gear if motor_position else np.eye(robot.size)
    torque = coupling.T * gear if motor_torque else np.eye(robot.size)
    zeros = drives.per_joint("zero", names)
    zero = np.array([_position(zeros, joint.name, joint.kind, 0.0) for joint in robot.joints])
    return Transmission(position * position_sign + 0.0, zero, torque * constant * torque_sign + 0.0)
