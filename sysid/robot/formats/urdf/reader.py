"""Reading a URDF: its tree of links, their inertials, and the joints' limits and friction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import Drive
from sysid.drives.table import URDF_ATTRIBUTES
from sysid.errors import SysidError, unknown
from sysid.robot.formats.urdf.origin import check_spelling, read_origin
from sysid.robot.formats.urdf.stated_limits import control_interfaces, read_limits
from sysid.robot.formats.urdf.unused import urdf_notices
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.locking import weld
from sysid.robot.robot import FIXED, GRAVITY, Body, Joint, Kind, Limits, Robot, Source
from sysid.robot.rotations import X, cleaned
from sysid.robot.xml import Element, attribute, number, numbers, parse_xml, place

LINK_LIMIT = 2000
KINDS: dict[str, Kind] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "revolute",
}
MOMENTS = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
LONGEST_MIMIC_CHAIN = 16  # a longer one is taken for a circle
Value = TypeVar("Value")


@dataclass(frozen=True)
class UrdfTree:
    """A URDF as it is written: a body for every link but the root, with the coordinate `FIXED` if it is fixed."""

    xml: Element
    root: str
    joints: tuple[Joint, ...]
    bodies: tuple[Body, ...]
    notices: tuple[str, ...]


class _Entry(NamedTuple):
    """One <joint> as it was read."""

    joint: Joint
    body: Body
    leader: str  # the joint that it follows: itself, unless it is a mimic
    fixed: bool
    fault: str
    misplaced: bool  # whether the fault is in its origin


def read_urdf(source: Source, where: str, *, exact: bool = True) -> Robot:
    """The arm with all its moving joints, from the base outwards, branch by branch.

    A joint that cannot be read has a `fault`, which `select_joints` raises if that joint is chosen.
    """
    tree = read_tree(source.urdf, where, exact=exact)
    size = len(tree.joints)
    if not size:
        raise SysidError(f"{where}: no joint moves. An arm needs a revolute, continuous or prismatic one.")
    bodies, _ = weld(tree.bodies, {index: index for index in range(size)})
    name = tree.xml.get("name", "").strip() or Path(source.urdf_path).stem
    return Robot(name, tree.joints, bodies, np.array(GRAVITY), np.eye(size), source=source, notices=tree.notices)


def read_tree(text: str, where: str, *, exact: bool = True) -> UrdfTree:
    """With `exact` off, rounded right angles stay as they are written, which is how other programs read them."""
    xml = parse_xml(text, where)
    if xml.tag != "robot":
        advice = "In a model file, point to it with mjcf =" if xml.tag == "mujoco" else "Convert it to URDF"
        raise SysidError(f"{place(xml, where)}: a URDF starts with <robot>, not <{xml.tag}>. {advice}.")
    for loop in xml.iterchildren("loop_joint", "constraint"):
        raise SysidError(f"{place(loop, where)}: <{loop.tag}> closes a loop. Only open chains and trees are supported.")
    links, joints = _named(xml, "link", where), _named(xml, "joint", where)
    root, ordered = _outwards(links, joints, where)
    indices = {root: -1} | {_end(element, "child", where): index for index, element in enumerate(ordered)}
    interfaces = control_interfaces(xml)
    entries = [_entry(element, links, joints, indices, interfaces, where, exact) for element in ordered]
    faults = _faults(entries)
    free = [entry for entry in entries if entry.leader == entry.body.joint and not entry.fixed]
    coordinates = {entry.leader: index for index, entry in enumerate(free)}
    bodies = tuple(replace(entry.body, coordinate=coordinates.get(entry.leader, FIXED)) for entry in entries)
    moving = tuple(replace(entry.joint, fault=faults.get(entry.leader, "")) for entry in free)
    return UrdfTree(xml, root, moving, bodies, urdf_notices(xml, where))


def _entry(
    element: Element,
    links: dict[str, Element],
    joints: dict[str, Element],
    indices: dict[str, int],
    interfaces: dict[str, list[Element]],
    where: str,
    exact: bool,
) -> _Entry:
    """One <joint> and its child link. What cannot be read gets a stand-in, and is noted as a fault."""
    name, link = attribute(element, "name", where), _end(element, "child", where)
    faults: list[str] = []

    def attempt(read: Callable[[], Value], stand_in: Value) -> Value:
        try:
            return read()
        except SysidError as error:
            faults.append(str(error))
            return stand_in

    rotation, translation = attempt(
        lambda: read_origin(element.find("origin"), where, exact=exact), (np.eye(3), np.zeros(3))
    )
    misplaced = bool(faults)
    kind: Kind = attempt(lambda: _kind(element, where), KINDS["fixed"])
    axis = attempt(lambda: _axis(element, where), X)
    inertial = attempt(lambda: _inertial(links[link].find("inertial"), where), MASSLESS)
    leader, multiplier, offset = attempt(lambda: _leader(element, joints, where), (name, 1.0, 0.0))
    joint, mimic_limits = Joint(name, kind), Limits()
    if not _is_fixed(element) and leader == name:
        limits = attempt(lambda: read_limits(element, interfaces.get(name, []), where), Limits())
        joint = Joint(name, kind, limits, attempt(lambda: _drive(element, where), Drive()))
    elif not _is_fixed(element):
        try:
            mimic_limits = read_limits(element, interfaces.get(name, []), where)
        except SysidError as error:  # only a motion needs them
            mimic_limits = Limits(fault=str(error))
    parent = indices[_end(element, "parent", where)]
    body = Body(
        link, name, kind, parent, rotation, translation, axis, inertial, FIXED, multiplier, offset, mimic_limits
    )
    return _Entry(joint, body, leader, _is_fixed(element), faults[0] if faults else "", misplaced)


def _faults(entries: list[_Entry]) -> dict[str, str]:
    """For each joint that cannot be chosen, the reason.

    A fault spoils the joint that moves its link. A faulty origin also spoils every joint beyond it. A fault in what is
    fixed to the base cannot be left out with a joint, and is raised.
    """
    fixed = {entry.body.joint for entry in entries if entry.fixed}
    movers: list[str] = []  # for each entry, the joint that moves its link
    inherited: list[str] = []  # and the fault of its origin, or of one before it
    faults: dict[str, str] = {}
    for entry in entries:
        parent = entry.body.parent
        mover, earlier = (movers[parent], inherited[parent]) if parent >= 0 else ("", "")
        movers.append(mover if entry.leader in fixed else entry.leader)
        inherited.append(earlier or (entry.fault if entry.misplaced else ""))
        if fault := entry.fault or earlier:
            if not movers[-1]:
                raise SysidError(fault)
            faults.setdefault(movers[-1], fault)
    return faults


def _named(xml: Element, tag: str, where: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in xml.iterchildren(tag):
        name = attribute(element, "name", where)
        if name in found:
            raise SysidError(f"{place(element, where)}: a second {tag} is named {name!r}. Rename or remove one.")
        if len(found) == LINK_LIMIT:
            raise SysidError(f"{where}: more than {LINK_LIMIT} {tag}s. Keep only those of the arm.")
        found[name] = element
    return found


def _end(joint: Element, tag: str, where: str) -> str:
    element = joint.find(tag)
    if element is None:
        raise SysidError(f'{place(joint, where)}: this joint has no {tag}. Add <{tag} link="…"/>.')
    return attribute(element, "link", where)


def _outwards(links: dict[str, Element], joints: dict[str, Element], where: str) -> tuple[str, list[Element]]:
    """The root link, and the joints depth first."""
    below: dict[str, list[Element]] = {}
    carried: set[str] = set()
    for joint in joints.values():
        parent, link = _end(joint, "parent", where), _end(joint, "child", where)
        for name in (link, parent) if parent != "world" else (link,):
            if name not in links:
                raise unknown("link", name, links, place(joint, where))
        if link in carried:
            advice = "Only open chains and trees are supported"
            raise SysidError(f"{place(joint, where)}: link {link!r} has two parents, which closes a loop. {advice}.")
        carried.add(link)
        below.setdefault(parent, []).append(joint)
    roots = [name for name in below if name not in carried]
    if len(roots) > 1:
        raise SysidError(f"{where}: links {roots[0]!r} and {roots[1]!r} both have no parent. Join them with a joint.")
    ordered, pending = [], below[roots[0]][::-1] if roots else []
    while pending:
        ordered.append(pending.pop())
        pending += below.get(_end(ordered[-1], "child", where), [])[::-1]
    if len(ordered) < len(joints):
        joint = next(joint for joint in joints.values() if joint not in ordered)
        raise SysidError(f"{place(joint, where)}: this joint is on a closed loop. Only chains and trees are supported.")
    return roots[0] if roots else "", ordered


def _is_fixed(element: Element) -> bool:
    return element.get("type", "").strip() == "fixed"


def _kind(element: Element, where: str) -> Kind:
    kind = attribute(element, "type", where)
    if kind in ("floating", "planar", "spherical"):
        advice = 'The base must stand still and each joint have one axis. If this one never moves, make it "fixed"'
        raise SysidError(f"{place(element, where)}: joint {element.get('name')!r} is {kind}. {advice}.")
    if kind not in KINDS:
        raise unknown("joint type", kind, KINDS, place(element, where))
    return KINDS[kind]


def _axis(element: Element, where: str) -> Array:
    if _is_fixed(element):
        return X
    check_spelling(element.find("axis"), where)
    axis = numbers(element.find("axis"), "xyz", X, where)
    if np.linalg.norm(axis) < 1e-9:
        raise SysidError(f"{place(element, where)}: this joint's axis is zero. Give its direction, such as 0 0 1.")
    return cleaned(axis / np.linalg.norm(axis))


def _inertial(element: Element | None, where: str) -> Inertial:
    if element is None:
        return MASSLESS
    origin, mass, moments = (element.find(tag) for tag in ("origin", "mass", "inertia"))
    if mass is not None:
        attribute(mass, "value", where)
    inertia = np.array([number(moments, name, 0.0, where) for name in MOMENTS]).reshape(3, 3)
    axes, centre = read_origin(origin, where)
    return Inertial.about_centre(number(mass, "value", 0.0, where), centre, axes @ inertia @ axes.T)


def _leader(element: Element, joints: dict[str, Element], where: str) -> tuple[str, float, float]:
    """The joint that this one follows in the end, with the multiplier and offset: itself, unless it is a mimic."""
    multiplier, offset, start = 1.0, 0.0, element
    for _ in range(LONGEST_MIMIC_CHAIN):
        mimic = element.find("mimic")
        if mimic is None or _is_fixed(element):
            return attribute(element, "name", where), multiplier, offset
        check_spelling(mimic, where)
        offset += multiplier * number(mimic, "offset", 0.0, where)
        multiplier *= number(mimic, "multiplier", 1.0, where)
        name = attribute(mimic, "joint", where)
        if name not in joints:
            raise unknown("joint to mimic", name, joints, place(mimic, where))
        element = joints[name]
    raise SysidError(f"{place(start, where)}: mimic joints follow each other without end. Name the driven joint.")


def _drive(element: Element, where: str) -> Drive:
    dynamics = element.find("dynamics")
    values = {name: number(dynamics, attribute, 0.0, where) for name, attribute in URDF_ATTRIBUTES.items()}
    return Drive(**{name: value for name, value in values.items() if value > 0})
