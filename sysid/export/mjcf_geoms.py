"""The geoms and sites of an MJCF model. They give it a look and let it touch things, and carry no mass."""

from pathlib import Path

import numpy as np
from lxml import etree

from sysid.errors import SysidError
from sysid.export.mesh_paths import find_mesh
from sysid.export.mjcf_meshes import mesh_attributes
from sysid.robot.formats.urdf.origin import read_origin
from sysid.robot.frames import link_frames
from sysid.robot.mount import link_end
from sysid.robot.robot import Robot
from sysid.robot.rotations import to_quaternion
from sysid.robot.xml import Element, number, numbers, parse_xml, spelled

# Collision geoms touch what the user adds to the scene and not each other: neighbouring links overlap.
ROLES = {
    "visual": {"contype": "0", "conaffinity": "0", "group": "2"},
    "collision": {"contype": "1", "conaffinity": "0", "group": "3"},
}


def add_shapes(robot: Robot, bodies: dict[int, Element], assets: Element, folder: Path) -> int:
    """Add to `bodies`, by index and with −1 for the world. Returns how many shapes MuJoCo cannot be given."""
    left_out = _add_described(robot, bodies, assets, folder) if robot.source.urdf else 0
    for index, element in bodies.items():
        if index >= 0 and element.find("geom[@group='2']") is None:
            _add_sticks(robot, index, element)
    return left_out


def _add_described(robot: Robot, bodies: dict[int, Element], assets: Element, folder: Path) -> int:
    frames, left_out = link_frames(robot), 0
    for link in parse_xml(robot.source.urdf, robot.source.urdf_path).iterchildren("link"):
        name = link.get("name").strip()
        if name not in frames:
            continue
        index, rotation, translation = frames[name]
        if index >= 0 and name != robot.bodies[index].link:
            etree.SubElement(
                bodies[index], "site", name=name, pos=spelled(translation), quat=spelled(to_quaternion(rotation))
            )
        for shape in link.iterchildren(*ROLES):
            try:
                axes, xyz = read_origin(shape.find("origin"), "")
                geom = _geom(shape.find("geometry/*"), assets, Path(robot.source.urdf_path).parent, folder)
            except (SysidError, OSError):  # a flaw in a shape must not stop the dynamics from being written
                geom = None
            if geom is None:
                left_out += 1
                continue
            pose = {"pos": translation + rotation @ xyz, "quat": to_quaternion(rotation @ axes)}
            etree.SubElement(bodies[index], "geom", geom | {k: spelled(v) for k, v in pose.items()} | ROLES[shape.tag])
    return left_out


def _geom(shape: Element | None, assets: Element, origin: Path, folder: Path) -> dict[str, str] | None:
    if shape is None:
        return None
    if shape.tag == "mesh":
        mesh, scale = find_mesh(shape.get("filename", ""), origin), numbers(shape, "scale", np.ones(3), "")
        collides = shape.getparent().getparent().tag == "collision"
        wanted = mesh_attributes(mesh, scale, folder, collides=collides) if mesh else None
        if wanted is None:
            return None
        asset = next((known for known in assets if wanted.items() <= dict(known.attrib).items()), None)
        if asset is None:
            asset = etree.SubElement(assets, "mesh", {"name": f"mesh{len(assets) + 1}", **wanted, "inertia": "shell"})
        return {"type": "mesh", "mesh": asset.get("name")}
    radius, half = number(shape, "radius", 0.0, ""), number(shape, "length", 0.0, "") / 2
    box = numbers(shape, "size", np.zeros(3), "") / 2
    size = {"box": list(box), "sphere": [radius], "cylinder": [radius, half], "capsule": [radius, half]}.get(shape.tag)
    return {"type": shape.tag, "size": spelled(size)} if size and min(size) > 0 else None


def _add_sticks(robot: Robot, index: int, element: Element) -> None:
    """A capsule to each following joint, or through the centre of mass of a last link."""
    ends = [body.translation for body in robot.bodies if body.parent == index]
    for end in ends or [link_end(robot, index)]:
        if (length := np.linalg.norm(end)) > 1e-4:
            stick = {"type": "capsule", "fromto": spelled([0, 0, 0, *end]), "size": f"{length / 15:.2g}"}
            etree.SubElement(element, "geom", stick | ROLES["visual"])
