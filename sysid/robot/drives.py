"""What a model file adds to any kind of arm: limits, drive values, and how logged signals become the joints'."""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.robot.robot import DRIVE_TERMS, Joint, Robot, Transmission
from sysid.toml import Table

LIMIT_KEYS = ("lower", "upper", "speed", "effort")
VALUE_KEYS = (*DRIVE_TERMS, "stribeck_speed")
SIGNAL_KEYS = ("gear", "motor_side", "torque_constant", "position_sign", "torque_sign", "zero")
SIGNED = ("offset", "spring")


def with_drives(robot: Robot, model: Table) -> Robot:
    """The robot with the file's [limits], [drives] and [terms] tables applied."""
    limits = model.table("limits").only(LIMIT_KEYS)
    drives = model.table("drives").only((*SIGNAL_KEYS, "coupling", *VALUE_KEYS))
    terms = model.table("terms").only(DRIVE_TERMS)
    names = robot.joint_names
    joints = [_with_limits(joint, limits, names) for joint in robot.joints]
    joints = [_with_values(joint, drives, terms, names) for joint in joints]
    coupling = _coupling(drives, names)
    transmission = _transmission(drives, robot, coupling) if any(key in drives for key in SIGNAL_KEYS) else None
    return replace(robot, joints=tuple(joints), coupling=coupling, transmission=transmission)


def _position(table: Table, joint: Joint, default: float) -> float:
    return table.angle(joint.name, default) if joint.kind == "revolute" else table.number(joint.name, default)


def _with_limits(joint: Joint, table: Table, names: tuple[str, ...]) -> Joint:
    old = vars(joint.limits)
    new = {key: _position(table.per_joint(key, names), joint, old[key]) for key in ("lower", "upper")}
    new |= {key: table.per_joint(key, names).number(joint.name, old[key], positive=True) for key in ("speed", "effort")}
    if new["lower"] >= new["upper"]:
        raise SysidError(f"{table.where}: the lower limit of {joint.name!r} must be below the upper one.")
    return replace(joint, limits=replace(joint.limits, **new))


def _with_values(joint: Joint, drives: Table, terms: Table, names: tuple[str, ...]) -> Joint:
    values = {}
    for key in VALUE_KEYS:
        given, low = drives.per_joint(key, names), -np.inf if key in SIGNED else 0
        values[key] = given.number(joint.name, getattr(joint.drive, key), low=low, positive=key == "stribeck_speed")
    choices = {key: terms.per_joint(key, names).flag(joint.name, None) for key in DRIVE_TERMS}
    fixed = {key: choice for key, choice in choices.items() if choice is not None}
    constant = drives.per_joint("torque_constant", names).number(joint.name, None)
    return replace(joint, drive=replace(joint.drive, **values), terms=fixed, torque_constant=constant)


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
    zero = np.array([_position(drives.per_joint("zero", names), joint, 0.0) for joint in robot.joints])
    return Transmission(position * position_sign + 0.0, zero, torque * constant * torque_sign + 0.0)
