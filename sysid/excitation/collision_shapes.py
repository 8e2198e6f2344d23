"""The room that an arm takes up: its description's collision shapes, or capsules where there are none."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.estimation.body_prior import arm_length
from sysid.excitation.hull import enclosing
from sysid.robot.formats.urdf.origin import read_origin
from sysid.robot.frames import link_frames
from sysid.robot.meshes import locate, read_vertices
from sysid.robot.mount import link_end
from sysid.robot.robot import Robot
from sysid.robot.rotations import Z
from sysid.robot.xml import Element, number, numbers, parse_xml
from sysid.wording import listed

BASE = -1
SIDES = 24  # of the prism around a cylinder
THINNEST, THICKEST = 0.08, 0.2  # a guessed capsule's radius, as a share of the longest link's length
SHAPE_LIMIT = 300
LISTED = 12  # names in one sentence


@dataclass(frozen=True, eq=False)
class Shape:
    """All that lies within `radius` of the convex hull of `corners`, (corners, 3) in the frame of `body`."""

    name: str
    body: int
    corners: Array
    radius: float = 0.0
    guessed: bool = False
    obstacle: bool = False  # one that the user placed, and no part of the arm


def box(low: Array, high: Array) -> Array:
    """The corners, (8, 3)."""
    return np.array(list(product(*zip(low, high, strict=True))))


def arm_shapes(robot: Robot) -> tuple[list[Shape], list[str]]:
    """The shapes, and sentences that say where they came from."""
    described, faults = _described(robot) if robot.source.urdf else ([], {})
    if len(described) > SHAPE_LIMIT:
        raise SysidError(f"{robot.name} has over {SHAPE_LIMIT} collision shapes. Replace them with fewer, larger ones.")
    covered = {shape.body for shape in described} - set(faults)
    guessed = [s for body in range(BASE, len(robot.bodies)) if body not in covered for s in _capsules(robot, body)]
    notes = []
    if described:
        notes.append(f"The description's collision shapes are used for {_named(described)}.")
    if guessed:
        radii = " to ".join(dict.fromkeys(f"{100 * f(s.radius for s in guessed):.1f}" for f in (min, max)))
        reason = next(iter(faults.values()), "the description has no collision shape for them")
        notes.append(
            f"Capsules of radius {radii} cm stand in for {_named(guessed)}: {reason.rstrip('.')}. "
            "Their size is a guess, so check it in an animation."
        )
    parents = {body.parent for body in robot.bodies}
    if stubs := [shape for shape in guessed if shape.body not in parents and not shape.corners.any()]:
        notes.append(f"Nothing tells how far {_named(stubs)} reaches, so only a ball at its joint is checked.")
    return described + guessed, notes


def _named(shapes: Iterable[Shape]) -> str:
    """For a sentence. A link with several shapes is named once."""
    return listed(dict.fromkeys(shape.name for shape in shapes), LISTED)


def _described(robot: Robot) -> tuple[list[Shape], dict[int, str]]:
    """The shapes that can be read, and for each body that lacks some, the reason."""
    frames, where = link_frames(robot), robot.source.urdf_path
    shapes, faults = [], dict[int, str]()
    for link in parse_xml(robot.source.urdf, where).iterchildren("link"):
        name = link.get("name").strip()
        for element in link.iterchildren("collision") if name in frames else ():
            body, rotation, translation = frames[name]
            try:
                axes, xyz = read_origin(element.find("origin"), where)
                corners, radius = _geometry(element.find("geometry/*"), where)
            except SysidError as error:
                faults.setdefault(body, str(error))
                continue
            if radius or np.ptp(corners, axis=0).any():
                shapes.append(Shape(name, body, (corners @ axes.T + xyz) @ rotation.T + translation, radius))
    return shapes, faults


def _geometry(element: Element | None, where: str) -> tuple[Array, float]:
    if element is None:
        raise SysidError("a <collision> has no geometry")
    if element.tag == "mesh":
        filename = element.get("filename", "").strip()
        path = locate(filename, Path(where).parent)
        if path is None:
            raise SysidError(f"{filename} was not found")
        return enclosing(read_vertices(path) * numbers(element, "scale", np.ones(3), where)), 0.0
    if element.tag == "box":
        half = numbers(element, "size", np.zeros(3), where) / 2
        return box(-half, half), 0.0
    radius = abs(number(element, "radius", 0.0, where))
    ends = np.outer([-0.5, 0.5], number(element, "length", 0.0, where) * Z)
    if element.tag in ("sphere", "capsule"):
        return ends, radius
    if element.tag == "cylinder":
        angles = 2 * np.pi * np.arange(SIDES) / SIDES
        ring = radius / np.cos(np.pi / SIDES) * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        return (ends[:, None] + ring).reshape(-1, 3), 0.0
    raise SysidError(f"<{element.tag}> is not a shape")


def _capsules(robot: Robot, index: int) -> list[Shape]:
    """From a body's joint to each joint and link on it."""
    length = arm_length(robot)
    links = {name: place for name, (body, _, place) in link_frames(robot).items() if body == index}
    joints = [body.translation for body in robot.bodies if body.parent == index]
    if index == BASE:  # from the nearest link, since the root may be a far-off "world"
        places = {"the base": np.zeros(3), **links}
        nearest = [(min(reversed(places), key=lambda n: np.linalg.norm(places[n] - end)), end) for end in joints]
        sticks = [(name, np.array([places[name], end])) for name, end in nearest]
        return [Shape(name, BASE, ends, THICKEST * length, True) for name, ends in sticks if np.ptp(ends, axis=0).any()]
    body = robot.bodies[index]
    ends = [end for end in (*(joints or [link_end(robot, index)]), *links.values()) if np.linalg.norm(end) > 1e-6]
    radius = THINNEST * length
    if body.inertial.possible and not robot.lengths:  # a solid cylinder with the same least moment of inertia
        least = max(np.linalg.eigvalsh(body.inertial.inertia)[0], 0)
        radius = float(np.clip(np.sqrt(2 * least / body.inertial.mass), radius, THICKEST * length))
    return [Shape(body.link, index, np.array([np.zeros(3), end]), radius, True) for end in ends or [np.zeros(3)]]
