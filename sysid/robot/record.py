"""A Robot as plain JSON values, for the files that embed one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sysid.drives.drive import Drive, value_kinds
from sysid.drives.table import TERMS
from sysid.drives.term import ShapeParameter
from sysid.errors import SysidError
from sysid.notices import kinds_of, with_kinds
from sysid.plain import plain
from sysid.robot.formats.urdf.reader import LINK_LIMIT, read_urdf
from sysid.robot.inertial import Inertial
from sysid.robot.limit_rules import MAGNITUDES
from sysid.robot.locking import select_joints
from sysid.robot.robot import JOINT_LIMIT, Body, Joint, Kind, Limits, Mechanism, Robot, Source, Transmission
from sysid.toml import Table


def to_record(robot: Robot) -> dict[str, Any]:
    """All of the robot. An infinite limit is null, and a description that is the source's own text is stored once."""
    source, mechanism = robot.source, robot.mechanism
    return {
        **plain(robot),
        **_parts(robot),
        "notice_kinds": kinds_of(robot.notices),
        "mechanism": mechanism and _parts(mechanism),
        "source": _source_record(source),
    }


def _source_record(source: Source) -> dict[str, Any]:
    record: dict[str, Any] = {"path": source.path, "text": source.text, "urdf_path": source.urdf_path}
    record |= {"urdf": None if source.urdf and source.urdf == source.text else source.urdf}
    if source.mjcf:
        mjcf = None if source.mjcf == source.text else source.mjcf
        return {**record, "mjcf_path": source.mjcf_path, "mjcf": mjcf, "includes": dict(source.includes)}
    return record


def _parts(arm: Robot | Mechanism) -> dict[str, Any]:
    joints = [{**vars(joint), "drive": joint.drive.values, "stated": list(joint.drive.stated)} for joint in arm.joints]
    bodies = [{**vars(body), "inertial": body.inertial.vector} for body in arm.bodies]
    return plain({"joints": joints, "bodies": bodies})


def from_record(record: Any, where: str) -> Robot:
    """The inverse of `to_record`. `where` names the file in errors."""
    try:
        return _robot(Table(record, "robot"))
    except SysidError as error:
        raise SysidError(f"{where}: the file is damaged. {error} Restore it, or make it again.") from error


def _robot(table: Table) -> Robot:
    size, rows = len(table.tables("joints")), table.tables("bodies")
    if not 1 <= size <= JOINT_LIMIT or len(rows) > LINK_LIMIT:
        raise SysidError(f"A robot has 1 to {JOINT_LIMIT} joints and at most {LINK_LIMIT} bodies.")
    robot = Robot(
        name=table.text("name"),
        joints=tuple(map(_joint, table.tables("joints"))),
        bodies=tuple(_body(row, index, size) for index, row in enumerate(rows)),
        gravity=table.array("gravity", (3,)),
        coupling=table.array("coupling", (size, size)),
        lengths=tuple(table.array("lengths", (size,)).tolist()) if "lengths" in table else None,
        transmission=_transmission(table.table("transmission"), size) if "transmission" in table else None,
        columns=dict(table.table("columns").values),
        source=_source(table.table("source")),
        notices=with_kinds(table.texts("notices"), table.texts("notice_kinds", [])),
        locked={name: table.table("locked").number(name) for name in table.table("locked")},
        mechanism=_mechanism(table.table("mechanism")) if "mechanism" in table else None,
    )
    _check_whole(robot)
    if "locked" not in table and robot.source.urdf:
        robot = _with_locks_of_urdf(robot)
    _check_locks(robot)
    if "torque_constant" not in table.tables("joints")[0].values:
        return _with_folded_constants(robot)
    return robot


def _with_folded_constants(robot: Robot) -> Robot:
    """Version 1 has torque constants only within the transmission, which then converts every effort as it did."""
    if robot.transmission is None or np.array_equal(np.abs(robot.transmission.torque), np.eye(robot.size)):
        return robot
    return replace(robot, joints=tuple(replace(joint, torque_constant=1.0) for joint in robot.joints))


def _mechanism(table: Table) -> Mechanism:
    joints, bodies = table.tables("joints"), table.tables("bodies")
    if max(len(joints), len(bodies)) > LINK_LIMIT:
        raise SysidError(f"A robot has at most {LINK_LIMIT} bodies.")
    return Mechanism(
        tuple(map(_joint, joints)), tuple(_body(row, index, len(joints)) for index, row in enumerate(bodies))
    )


def _as_described(robot: Robot) -> Robot:
    """Its URDF, with its joints. A fault that an earlier reader overlooked must not stop the file from opening."""
    described = read_urdf(robot.source, "Its URDF")
    joints = tuple(replace(j, fault="") if j.name in robot.joint_names else j for j in described.joints)
    return select_joints(replace(described, joints=joints), robot.joint_names)


def _with_locks_of_urdf(robot: Robot) -> Robot:
    """Version 1 did not record which joints were locked. They are the URDF's others, at zero."""
    described = _as_described(robot)
    return replace(robot, locked=described.locked, mechanism=described.mechanism)


def _check_locks(robot: Robot) -> None:
    """The mechanism must be the robot with its locked joints."""
    mechanism = robot.mechanism or Mechanism(robot.joints, robot.bodies)
    names = [joint.name for joint in mechanism.joints]
    if sorted(names) != sorted([*robot.joint_names, *robot.locked]) or len(set(names)) < len(names):
        raise SysidError("The moving and the locked joints are not those of its mechanism.")
    moving = [body.link for body in mechanism.bodies if names[body.coordinate] not in robot.locked]
    if moving != [body.link for body in robot.bodies]:
        raise SysidError("The bodies are not those of its mechanism.")


def _kind(table: Table) -> Kind:
    return "revolute" if table.text("kind", choices=("revolute", "prismatic")) == "revolute" else "prismatic"


def _limits(table: Table) -> Limits:
    """What is null, or was not yet recorded in version 1, is no limit."""
    values = {}
    for low, high in (("lower", "upper"), ("soft_lower", "soft_upper")):
        values[low] = table.number(low, -math.inf)
        values[high] = table.number(high, math.inf, low=values[low])
    sizes = {key: table.number(key, math.inf, positive=True) for key in MAGNITUDES}
    return Limits(**values, **sizes, fault=table.text("fault", ""))


def _joint(table: Table) -> Joint:
    terms = table.table("terms").only(TERMS)
    return Joint(
        name=table.text("name"),
        kind=_kind(table),
        limits=_limits(table.table("limits")),
        drive=_drive(table),
        terms={key: terms.flag(key) for key in terms},
        torque_constant=table.number("torque_constant", None),
        geared=table.flag("geared", False),
        fault=table.text("fault", ""),
        passive=table.flag("passive", False),
    )


def _drive(joint: Table) -> Drive:
    """Version 1 lacks the terms that came later, and does not say which values were stated although they are usual."""
    kinds, unstated = value_kinds(), Drive().values
    table = joint.table("drive").only(kinds, "drive value")
    values = {name: table.number(name, positive=isinstance(kinds[name], ShapeParameter)) for name in table}
    stated = joint.texts("stated", [])
    return Drive(**{name: value for name, value in values.items() if name in stated or value != unstated[name]})


def _body(table: Table, index: int, size: int) -> Body:
    rotation, axis = table.array("rotation", (3, 3)), table.array("axis", (3,))
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-6) or np.linalg.det(rotation) < 0:
        raise table.wrong("rotation", "a rotation matrix")
    if abs(np.linalg.norm(axis) - 1) > 1e-6:
        raise table.wrong("axis", "of unit length")
    return Body(
        link=table.text("link"),
        joint=table.text("joint"),
        kind=_kind(table),
        parent=table.integer("parent", low=-1, high=index - 1),
        rotation=rotation,
        translation=table.array("translation", (3,)),
        axis=axis,
        inertial=Inertial(table.array("inertial", (10,))),
        coordinate=table.integer("coordinate", low=0, high=size - 1),
        multiplier=table.number("multiplier"),
        offset=table.number("offset"),
        limits=_limits(table.table("limits")),
    )


def _transmission(table: Table, size: int) -> Transmission:
    square = (size, size)
    return Transmission(table.array("position", square), table.array("zero", (size,)), table.array("torque", square))


def _source(table: Table) -> Source:
    text = table.text("text")
    source = Source(table.text("path"), text, table.text("urdf_path"), table.text("urdf", text))
    if "mjcf_path" not in table:
        return source
    includes = {name: table.table("includes").text(name) for name in table.table("includes")}
    return replace(source, mjcf_path=table.text("mjcf_path"), mjcf=table.text("mjcf", text), includes=includes)


def _check_whole(robot: Robot) -> None:
    """What the parts must agree on."""
    bodies = robot.bodies
    if any(len(set(names)) < len(names) for names in (robot.joint_names, [body.link for body in bodies])):
        raise SysidError("Two joints or links have one name.")
    owned = {(body.coordinate, body.joint, body.kind) for body in bodies}
    for index, joint in enumerate(robot.joints):
        if (index, joint.name, joint.kind) not in owned:
            raise SysidError(f"Joint {joint.name!r} moves no body.")
    if np.linalg.matrix_rank(robot.coupling) < robot.size:
        raise SysidError("The coupling matrix is singular.")
    if robot.source.urdf:
        described = _as_described(robot).bodies
        if [(b.link, b.joint, b.parent) for b in described] != [(b.link, b.joint, b.parent) for b in bodies]:
            raise SysidError("The bodies are not those of its URDF.")
    if robot.lengths is not None:
        chain = [(body.parent + 1, body.coordinate, body.kind, *body.axis, *body.translation) for body in bodies]
        planar = [(i, i, "revolute", 0, 0, 1, x, 0, 0) for i, x in enumerate((0.0, *robot.lengths[:-1]))]
        if [row[:3] for row in chain] != [row[:3] for row in planar] or not np.allclose(
            [row[3:] for row in chain], [row[3:] for row in planar]
        ):
            raise SysidError("The bodies are not those of a planar arm with these lengths.")
