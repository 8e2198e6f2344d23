"""Reading a URDF: its tree of links, their inertials, and the joints' limits and friction."""

import math
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from sysid.errors import SysidError, unknown
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.locking import weld
from sysid.robot.robot import GRAVITY, Body, Drive, Joint, Kind, Limits, Robot, Source
from sysid.robot.rotations import cleaned, exact_angle, from_rpy, rounding_notice
from sysid.robot.xml import Element, attribute, number, numbers, parse_xml, place

LINK_LIMIT = 2000
FIXED = -1
KINDS: dict[str, Kind] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "revolute",
}
MOMENTS = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
OPTIONAL = {
    "joint/origin[1] | link/inertial[1]/origin[1]": ("xyz", "rpy"),
    "joint/axis[1]": ("xyz",),
    "joint/mimic[1]": ("joint", "multiplier", "offset"),
}


@dataclass(frozen=True)
class Tree:
    """A URDF as it is written: a body for every link but the root, with the coordinate `FIXED` if it is fixed."""

    xml: Element
    root: str
    joints: tuple[Joint, ...]
    bodies: tuple[Body, ...]
    notices: tuple[str, ...]


def read_urdf(source: Source, where: str, *, exact: bool = True) -> Robot:
    """The arm with all its moving joints, from the base outwards, branch by branch."""
    tree = read_tree(source.urdf, where, exact=exact)
    size = len(tree.joints)
    if not size:
        raise SysidError(f"{where}: no joint moves. An arm needs a revolute, continuous or prismatic one.")
    bodies, _ = weld(tree.bodies, {index: index for index in range(size)})
    name = tree.xml.get("name", "").strip() or Path(source.urdf_path).stem
    return Robot(name, tree.joints, bodies, np.array(GRAVITY), np.eye(size), source=source, notices=tree.notices)


def read_tree(text: str, where: str, *, exact: bool = True) -> Tree:
    """With `exact` off, rounded right angles stay as they are written, which is how other programs read them."""
    xml = parse_xml(text, where)
    if xml.tag != "robot":
        raise SysidError(f"{place(xml, where)}: a URDF starts with <robot>, not <{xml.tag}>. Convert it to URDF.")
    for loop in xml.iterchildren("loop_joint", "constraint"):
        raise SysidError(f"{place(loop, where)}: <{loop.tag}> closes a loop. Only open chains and trees are supported.")
    links, joints = _named(xml, "link", where), _named(xml, "joint", where)
    _check_spelling(xml, where)
    root, ordered = _outwards(links, joints, where)
    free = [e for e in ordered if e.get("type", "").strip() != "fixed" and e.find("mimic") is None]
    coordinates = {attribute(element, "name", where): index for index, element in enumerate(free)}
    indices = {root: -1} | {_end(element, "child", where): index for index, element in enumerate(ordered)}
    bodies = []
    for element in ordered:
        body = _body(element, links, indices, where, exact)
        leader, multiplier, offset = _leader(element, joints, where)
        bodies.append(replace(body, coordinate=coordinates.get(leader, FIXED), multiplier=multiplier, offset=offset))
    angles = [float(a) for element in ordered for a in numbers(element.find("origin"), "rpy", np.zeros(3), where)]
    notices = (*rounding_notice(angles), *_repeats(xml))
    return Tree(xml, root, tuple(_joint(element, where) for element in free), tuple(bodies), notices)


def _check_spelling(xml: Element, where: str) -> None:
    """Refuse a near miss of an attribute that may be left out, since its default would be taken in silence."""
    for path, names in OPTIONAL.items():
        for element in xml.xpath(path):
            for name in sorted(set(element.attrib) - set(names))[:8]:
                if get_close_matches(name.lower(), set(names) - set(element.attrib)):
                    raise unknown(f"attribute of <{element.tag}>", name, names, place(element, where))


def _repeats(xml: Element) -> list[str]:
    """Of a tag that is given twice, ROS and the simulators read the first, and so do we."""
    single = "origin", "axis", "parent", "child", "limit", "dynamics", "mimic", "inertial", "mass", "inertia"
    repeats = [
        f"<{tag}> on line {found[1].sourceline}"
        for element in xml.xpath("joint | link | link/inertial[1]")
        for tag in single
        if len(found := element.findall(tag)) > 1
    ]
    return [f"Repeated tags are ignored in favour of the first: {', '.join(repeats[:4])}."] if repeats else []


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


def _kind(element: Element, where: str) -> Kind:
    kind = attribute(element, "type", where)
    if kind in ("floating", "planar", "spherical"):
        advice = 'The base must stand still and each joint have one axis. If this one never moves, make it "fixed"'
        raise SysidError(f"{place(element, where)}: joint {element.get('name')!r} is {kind}. {advice}.")
    if kind not in KINDS:
        raise unknown("joint type", kind, KINDS, place(element, where))
    return KINDS[kind]


def _body(element: Element, links: dict[str, Element], indices: dict[str, int], where: str, exact: bool) -> Body:
    kind, link, origin = _kind(element, where), _end(element, "child", where), element.find("origin")
    axis = np.array([1.0, 0.0, 0.0])
    if element.get("type").strip() != "fixed":
        axis = numbers(element.find("axis"), "xyz", axis, where)
    if np.linalg.norm(axis) < 1e-9:
        raise SysidError(f"{place(element, where)}: this joint's axis is zero. Give its direction, such as 0 0 1.")
    rpy = numbers(origin, "rpy", np.zeros(3), where)
    return Body(
        link=link,
        joint=attribute(element, "name", where),
        kind=kind,
        parent=indices[_end(element, "parent", where)],
        rotation=from_rpy(*(map(exact_angle, rpy) if exact else rpy)),
        translation=numbers(origin, "xyz", np.zeros(3), where),
        axis=cleaned(axis / np.linalg.norm(axis)),
        inertial=_inertial(links[link].find("inertial"), where),
        coordinate=FIXED,
    )


def _inertial(element: Element | None, where: str) -> Inertial:
    if element is None:
        return MASSLESS
    origin, mass, moments = (element.find(tag) for tag in ("origin", "mass", "inertia"))
    if mass is not None:
        attribute(mass, "value", where)
    inertia = np.array([number(moments, name, 0.0, where) for name in MOMENTS]).reshape(3, 3)
    axes, centre = from_rpy(*numbers(origin, "rpy", np.zeros(3), where)), numbers(origin, "xyz", np.zeros(3), where)
    return Inertial.about_centre(number(mass, "value", 0.0, where), centre, axes @ inertia @ axes.T)


def _leader(element: Element, joints: dict[str, Element], where: str) -> tuple[str, float, float]:
    """The joint that this one follows in the end, with the multiplier and offset: itself, unless it is a mimic."""
    multiplier, offset, start = 1.0, 0.0, element
    for _ in range(16):
        mimic = element.find("mimic")
        if mimic is None or element.get("type", "").strip() == "fixed":
            return attribute(element, "name", where), multiplier, offset
        offset += multiplier * number(mimic, "offset", 0.0, where)
        multiplier *= number(mimic, "multiplier", 1.0, where)
        name = attribute(mimic, "joint", where)
        if name not in joints:
            raise unknown("joint to mimic", name, joints, place(mimic, where))
        element = joints[name]
    raise SysidError(f"{place(start, where)}: mimic joints follow each other without end. Name the driven joint.")


def _joint(element: Element, where: str) -> Joint:
    """Limits of zero, which exporters write when they know none, are read as none."""
    limit, dynamics = element.find("limit"), element.find("dynamics")
    lower, upper, speed, effort = (_bound(limit, name, where) for name in ("lower", "upper", "velocity", "effort"))
    if lower >= upper or element.get("type").strip() == "continuous":
        lower, upper = -math.inf, math.inf
    limits = Limits(lower, upper, speed if speed > 0 else math.inf, effort if effort > 0 else math.inf)
    viscous, coulomb = (max(number(dynamics, name, 0.0, where), 0.0) for name in ("damping", "friction"))
    return Joint(attribute(element, "name", where), _kind(element, where), limits, Drive(viscous, coulomb))


def _bound(limit: Element | None, name: str, where: str) -> float:
    """A limit, where "inf" and huge numbers mean that there is none."""
    try:
        value = float(limit.get(name, "0")) if limit is not None else 0.0
    except ValueError:
        value = 0.0
    return math.copysign(math.inf, value) if abs(value) >= 1e9 else number(limit, name, 0.0, where)
