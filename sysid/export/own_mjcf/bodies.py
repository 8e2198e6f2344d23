"""The identified inertials, joint zeros and tilt, in the user's bodies."""

import math

import numpy as np
from lxml import etree

from sysid.consistency.link_values import INERTIA_ENTRIES
from sysid.export.links import LinkSharing, lighter_notices
from sysid.export.mjcf import inertial_attributes
from sysid.export.own_mjcf.editor import Editor
from sysid.export.placement import tilt_of, zero_of
from sysid.robot.formats.mjcf import unmodelled
from sysid.robot.formats.mjcf.tree import body_name, link_inertials, reference
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot
from sysid.robot.rotations import from_quaternion, to_quaternion
from sysid.robot.xml import spelled

_ORIENTATIONS = ("euler", "axisangle", "xyaxes", "zaxis")  # the other ways to write a quat
_ROUNDING = 1e-9  # of a body's mass and inertia
_ROUND_ENOUGH = 1e-4  # of the largest principal moment: how far the other two must exceed it for MuJoCo's own axes


def set_inertials(editor: Editor, robot: Robot) -> list[str]:
    """A body that took its inertia from its shapes gets an <inertial>, and keeps the shapes."""
    nominal = link_inertials(editor.model)
    identified = LinkSharing(robot, nominal).inertials(robot)
    changed = {name: own for name, own in identified.items() if not _is_alike(own, nominal[name])}
    if _release_compiler(editor, list(changed.values())):
        changed = {name: own for name, own in nominal.items() if own.mass} | changed
    for name, inertial in changed.items():
        body = editor.named("body", name)
        element, attributes = body.find("inertial"), inertial_attributes(inertial)
        if element is None:
            editor.add(body, etree.Element("inertial", attributes))
            continue
        smallest, middle, largest = np.linalg.eigvalsh(inertial.inertia)
        if "fullinertia" in element.attrib and smallest + middle - largest > _ROUND_ENOUGH * largest:
            del attributes["quat"], attributes["diaginertia"]
            attributes["fullinertia"] = spelled(inertial.inertia[INERTIA_ENTRIES])
        editor.unset(element, "fullinertia", *_ORIENTATIONS)
        editor.set(element, attributes)
    return lighter_notices(robot, nominal, identified)


def set_placement(editor: Editor, robot: Robot, nominal: Robot) -> None:
    """A zero is a change of the joint's `ref`. A tilt turns the bodies that stand on the world and carry the arm."""
    model = editor.model
    for body, drawn in zip(robot.bodies, nominal.bodies, strict=True):
        if zero := zero_of(body, drawn):
            ref = reference(model, model.joint(body.joint).id) - zero
            in_degrees = editor.in_degrees and body.kind == "revolute"
            editor.set(editor.named("joint", body.joint), {"ref": spelled(math.degrees(ref) if in_degrees else ref)})

    gravity = nominal.gravity
    if (tilt := tilt_of(robot, nominal)) is not None:
        roots = {int(model.body_rootid[model.joint(name).bodyid[0]]) for name in robot.joint_names}
        bases = {root: editor.named("body", body_name(model, root)) for root in roots}
        if any(base.getparent().tag == "frame" for base in bases.values()):  # their orientation is not all their own
            bases, gravity = {}, robot.gravity
        for root, base in bases.items():
            editor.unset(base, *_ORIENTATIONS)
            editor.set(base, {"quat": spelled(to_quaternion(tilt @ from_quaternion(model.body_quat[root])))})
    if not any(np.array_equal(gravity, stated) for stated in (model.opt.gravity, unmodelled.gravity(model)[0])):
        editor.configure("option", "gravity", spelled(gravity))


def _is_alike(one: Inertial, other: Inertial) -> bool:
    return np.allclose(one.vector, other.vector, rtol=_ROUNDING, atol=_ROUNDING * np.abs(other.vector[4:]).max())


def _release_compiler(editor: Editor, inertials: list[Inertial]) -> bool:
    """Turn off the settings that would overrule these. If there were any, every body needs an <inertial> now."""
    overruling = {
        "inertiafromgeom": editor.setting("compiler", "inertiafromgeom") == "true",
        "settotalmass": _number(editor, "settotalmass") > 0,
        "boundmass": any(own.mass < _number(editor, "boundmass") for own in inertials),
        "boundinertia": any(np.linalg.eigvalsh(own.inertia)[0] < _number(editor, "boundinertia") for own in inertials),
    }
    names = [name for name, overrules in overruling.items() if overrules]
    for compiler in editor.root.iterchildren("compiler"):
        editor.unset(compiler, *names)
    return bool(names)


def _number(editor: Editor, name: str) -> float:
    return float(editor.setting("compiler", name) or 0)
