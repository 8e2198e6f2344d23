"""The model file: a planar arm, a DH table or a pointer to a URDF, with what those cannot say."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.files import read_text
from sysid.robot.dh import read_dh
from sysid.robot.locking import select_joints
from sysid.robot.model_tables import with_drives
from sysid.robot.passive import with_passive
from sysid.robot.planar import read_planar
from sysid.robot.robot import GRAVITY, JOINT_LIMIT, Robot
from sysid.robot.urdf_file import load_urdf
from sysid.toml import SIZE_LIMIT, Table, parse_toml

VERSION = 2
COMMON_KEYS = ("version", "name", "joints", "passive", "gravity", "limits", "drives", "terms", "log")
KIND_KEYS = {"urdf": ("urdf", "xacro"), "plane": ("plane", "zero", "link"), "dh": ("dh", "link")}


def load_model_file(path: Path) -> Robot:
    text = read_text(path, limit=SIZE_LIMIT, what="model file")
    model = parse_toml(text, str(path))
    model.version(VERSION)
    robot = _arm(model, path)
    robot = replace(robot, source=replace(robot.source, path=str(path.absolute()), text=text))
    robot = with_passive(robot, model.texts("passive", []))
    if "joints" in model or robot.size > JOINT_LIMIT:  # else the caller chooses, and may leave out a faulty joint
        robot = select_joints(robot, model.texts("joints", robot.joint_names))
    return replace(with_drives(robot, model), gravity=_gravity(model), columns=_columns(model))


def _arm(model: Table, path: Path) -> Robot:
    model.only(dict.fromkeys([*COMMON_KEYS, *(key for keys in KIND_KEYS.values() for key in keys)]))
    kinds = [kind for kind in KIND_KEYS if kind in model]
    if len(kinds) != 1:
        choices = 'urdf = "arm.urdf", plane = "vertical" or dh = "standard"'
        raise SysidError(f"{path}: a model file says what the arm is with exactly one line such as {choices}.")
    model.only((*COMMON_KEYS, *KIND_KEYS[kinds[0]]))
    if "urdf" in model:
        arguments = model.table("xacro")
        target = path.parent / Path(model.text("urdf").replace("\\", "/").replace("\0", ""))
        robot = load_urdf(target, {name: arguments.text(name) for name in arguments})
        return replace(robot, name=model.text("name", robot.name))
    if not 1 <= len(model.tables("link")) <= JOINT_LIMIT:
        raise SysidError(f"{path}: an arm has 1 to {JOINT_LIMIT} links. Give each under a line [[link]].")
    robot = (read_planar if "plane" in model else read_dh)(model, model.text("name", path.stem))
    for what, names in (("link", [body.link for body in robot.bodies]), ("joint", list(robot.joint_names))):
        for index, name in enumerate(names):
            if name in names[:index] or not name or name != name.strip() or not name.isprintable():
                raise SysidError(f"{path}, link {index + 1}: {name!r} cannot name this {what}. Give it its own name.")
    return robot


def _gravity(model: Table) -> Array:
    """A vector in the base frame, or a size along −z."""
    if isinstance(model.values.get("gravity"), list):
        return model.array("gravity", (3,))
    return np.array([0.0, 0.0, 0.0 - model.number("gravity", -GRAVITY[2], low=0)])


def _columns(model: Table) -> dict[str, object]:
    """The [log] table, which the log reader checks. It must only be fit to store with a fit."""
    table = model.table("log")
    try:
        json.dumps(table.values, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise SysidError(f"{table.where}: only names, finite numbers and lists of them belong here.") from error
    return dict(table.values)
