"""Having MuJoCo compile a model, less all that does not bear on the arm's dynamics.

That leaves out every file that need not be there, and everything that would run a plugin.
"""

import copy
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from types import ModuleType
from typing import Any, NamedTuple

from lxml import etree

from sysid.errors import SysidError, require
from sysid.robot.formats.mjcf.document import Document
from sysid.robot.xml import Element
from sysid.wording import listed

Model = Any  # mujoco.MjModel
Spec = Any  # mujoco.MjSpec, or an element of one
BODY_LIMIT = 2000

_NO_DYNAMICS = (
    "sensor | keyframe | contact | custom | visual | statistic | size | extension | .//skin | asset/texture"
    " | asset/material | default//material | worldbody//camera | worldbody//light"
)
_PLUGINS = "actuator/plugin | actuator/*[@plugin] | worldbody//plugin | asset/mesh[plugin]"
_SOFT = "deformable/flex | worldbody//flexcomp | worldbody//composite | equality/*[starts-with(name(), 'flex')]"
# These change how MuJoCo stores a model, and would lose bodies' names or frames.
_REARRANGING = ("fusestatic", "discardvisual", "alignfree", "strippath")


class Compiled(NamedTuple):
    model: Model
    notices: tuple[str, ...]


def mujoco() -> ModuleType:
    return require("mujoco", "mjcf", "Reading MJCF")


def compile_model(document: Document, *, masses: bool = True) -> Compiled:
    """With free joints held fixed. Without `masses` only the geometry is right, and no mesh is ever needed."""
    notices: list[str] = []
    keys = {key: f"attached{number}.xml" for number, key in enumerate(document.attached)}
    attached = {keys[key]: _text(document, root, keys, notices)[0].encode() for key, root in document.attached.items()}
    text, lines = _text(document, document.root, keys, notices)
    try:
        with _warnings() as warned:
            spec = mujoco().MjSpec.from_string(text, include=attached)
            if len(spec.bodies) > BODY_LIMIT:
                raise SysidError(f"{document.where}: more than {BODY_LIMIT} bodies. Keep only those of the arm.")
            notices += _hold_free_bodies(spec)
            _drop_needless_files(spec, document.where, masses)
            model = spec.compile()
    except SysidError:
        raise
    except (ValueError, mujoco().FatalError) as error:
        raise _refusal(str(error), document, lines) from error
    notices += [f"MuJoCo warns: {warning.rstrip('.')}." for warning in warned]
    return Compiled(model, tuple(dict.fromkeys(notices)))


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """MuJoCo's warnings, which it would print, and write to a file in the working folder."""
    found: list[str] = []
    usual = mujoco().get_mju_user_warning()
    mujoco().set_mju_user_warning(found.append)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield found
        found += [str(warning.message) for warning in caught]
    finally:
        mujoco().set_mju_user_warning(usual)


def _text(document: Document, root: Element, keys: dict[str, str], notices: list[str]) -> tuple[str, list[Element]]:
    """The XML for MuJoCo, with one tag a line, and for each line the element of `root` that it belongs to."""
    _check_copies(document, root)
    pruned = copy.deepcopy(root)
    originals = dict(zip(pruned.iter(), root.iter(), strict=True))
    for path, what in ((_PLUGINS, "Plugins are never run"), (_SOFT, "Soft bodies cannot be modelled")):
        if found := pruned.xpath(path):
            places = (document.place(originals[element]) for element in found)
            notices.append(f"{what}, so these are left out: {listed(places, 3)}.")
    for element in pruned.xpath(f"{_NO_DYNAMICS} | {_PLUGINS} | {_SOFT}"):
        element.getparent().remove(element)
    etree.strip_attributes(pruned, "material", *_REARRANGING)
    for mesh in pruned.iterfind("asset/mesh[@file]"):
        mesh.set("file", os.path.abspath(document.asset_path(originals[mesh])))
    for model in pruned.iterfind("asset/model"):
        model.set("file", keys[model.get("file")])
    events = etree.iterwalk(pruned, events=("start", "end"))
    lines = [originals[element] for event, element in events if event == "start" or len(element)]
    return etree.tostring(pruned, encoding="unicode", pretty_print=True), lines


def _check_copies(document: Document, root: Element) -> None:
    """MuJoCo makes the copies as it parses, which for a huge count would take hours."""
    for element in root.iter("replicate"):
        counts = [outer.get("count", "").strip() for outer in (element, *element.iterancestors("replicate"))]
        if math.prod(int(count[:12]) for count in counts if count.isdecimal()) > BODY_LIMIT:
            raise SysidError(f"{document.place(element)}: this makes over {BODY_LIMIT} copies. Keep only the arm.")


def _hold_free_bodies(spec: Spec) -> list[str]:
    bases: list[str] = []
    objects: list[str] = []
    for joint in list(spec.joints):
        if joint.type == mujoco().mjtJoint.mjJNT_FREE:
            body = joint.parent
            (bases if len(body.find_all("joint")) > 1 else objects).append(body.name)
            for actuator in list(spec.actuators):
                if joint.name and actuator.target == joint.name:
                    spec.delete(actuator)
            spec.delete(joint)
    notices = []
    if bases:
        notices.append(
            f"The free base ({listed(bases, 4)}) is held fixed, as the file places it. It must have stood still in "
            "the log, and be that way up."
        )
    if objects:
        notices.append(f"Loose objects are no part of the arm, and are left out: {listed(objects, 6)}.")
    return notices


def _drop_needless_files(spec: Spec, where: str, masses: bool) -> None:
    """Keep only the meshes from which a moving body takes its inertia."""
    needed: dict[str, str] = {}  # by mesh, a body that needs it
    for geom in list(spec.geoms):
        if geom.meshname and masses and _gives_inertia(spec, geom):
            needed[geom.meshname] = geom.parent.name
        elif geom.meshname or geom.hfieldname or geom.type == mujoco().mjtGeom.mjGEOM_SDF:
            spec.delete(geom)
    for field in list(spec.hfields):
        spec.delete(field)
    for mesh in list(spec.meshes):
        name = mesh.name or PurePath(mesh.file).stem
        if name not in needed:
            spec.delete(mesh)
        elif mesh.file and not os.path.isfile(mesh.file):
            raise SysidError(
                f"{where}: body {needed[name]!r} takes its inertia from {mesh.file}, which is not there. "
                "Put the mesh there, or give the body an <inertial>."
            )
    if not masses:
        for body in spec.bodies:
            body.compiler.boundmass = body.compiler.boundinertia = 1.0


def _gives_inertia(spec: Spec, geom: Spec) -> bool:
    body, choices = geom.parent, mujoco().mjtInertiaFromGeom
    setting = body.compiler.inertiafromgeom
    if setting == choices.mjINERTIAFROMGEOM_FALSE:
        return False
    if setting == choices.mjINERTIAFROMGEOM_AUTO and body.explicitinertial:
        return False
    first, last = body.compiler.inertiagrouprange
    weightless = geom.density == 0 if math.isnan(geom.mass) else geom.mass == 0
    if weightless or not first <= geom.group <= last or body.name == "world":
        return False
    while body.name != "world" and not body.joints:
        body = body.parent
    return body.name != "world" or spec.compiler.settotalmass > 0


def _refusal(message: str, document: Document, lines: list[Element]) -> SysidError:
    """MuJoCo's own words, at the place in the user's files."""
    where = document.where
    line = re.search(r",? line (\d+)", message)
    if line and 1 <= int(line[1]) <= len(lines) and not document.attached:
        where = document.place(lines[int(line[1]) - 1])
        message = message.replace(line[0], "")
    parts = (part.strip(" .") for part in message.removeprefix("XML ").removeprefix("Error: ").splitlines())
    words = "; ".join(filter(None, parts))
    return SysidError(f"{where}: MuJoCo cannot compile this ({words[:400]}). Mend it so that MuJoCo loads it.")
