"""The model file: a planar arm, a DH table or a pointer to a URDF or MJCF, with what those cannot say."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.files import read_text
from sysid.robot.formats.table import FORMATS
from sysid.robot.locking import select_joints
from sysid.robot.model_tables import with_drives
from sysid.robot.passive import with_passive
from sysid.robot.robot import JOINT_LIMIT, Robot
from sysid.toml import SIZE_LIMIT, Table, parse_toml

VERSION = 2
COMMON_KEYS = ("version", "name", "joints", "passive", "gravity", "limits", "drives", "terms", "log")


def load_model_file(path: Path) -> Robot:
    text = read_text(path, limit=SIZE_LIMIT, what="model file")
    model = parse_toml(text, str(path))
    model.version(VERSION)
    robot = _arm(model, path)
    robot = replace(robot, source=replace(robot.source, path=str(path.absolute()), text=text))
    robot = with_passive(robot, model.texts("passive", []))
    if "joints" in model or robot.size > JOINT_LIMIT:  # else the caller chooses, and may leave out a faulty joint
        robot = select_joints(robot, model.texts("joints", robot.joint_names))
    return replace(with_drives(robot, model), gravity=_gravity(model, robot.gravity), columns=_columns(model))


def _arm(model: Table, path: Path) -> Robot:
    model.only(dict.fromkeys([*COMMON_KEYS, *(key for name, form in FORMATS.items() for key in (name, *form.keys))]))
    chosen = [name for name in FORMATS if name in model]
    if len(chosen) != 1:
        *first, last = (form.example for form in FORMATS.values())
        choices = f"{', '.join(first)} or {last}"
        raise SysidError(f"{path}: a model file says what the arm is with exactly one line such as {choices}.")
    form = FORMATS[chosen[0]]
    model.only((*COMMON_KEYS, *chosen, *form.keys))
    return form.read(model, path)


def _gravity(model: Table, described: Array) -> Array:
    """A vector in the base frame, or a size along −z."""
    if "gravity" not in model:
        return described
    if isinstance(model.values["gravity"], list):
        return model.array("gravity", (3,))
    return np.array([0.0, 0.0, 0.0 - model.number("gravity", low=0)])


def _columns(model: Table) -> dict[str, object]:
    """The [log] table, which the log reader checks. It must only be fit to store with a fit."""
    table = model.table("log")
    try:
        json.dumps(table.values, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise SysidError(f"{table.where}: only names, finite numbers and lists of them belong here.") from error
    return dict(table.values)
