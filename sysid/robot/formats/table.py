"""Every format of description, by the key with which a model file chooses it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.robot.formats.dh import read_dh
from sysid.robot.formats.mjcf.document import without_comments
from sysid.robot.formats.mjcf.reader import load_mjcf
from sysid.robot.formats.planar_model import read_planar
from sysid.robot.formats.urdf.file import load_urdf
from sysid.robot.robot import JOINT_LIMIT, Robot
from sysid.robot.xml import SIZE_LIMIT
from sysid.toml import Table

Reader = Callable[[Table, Path], Robot]  # from a model file's top table, and its path


class Format(NamedTuple):
    example: str  # the line that chooses it
    keys: tuple[str, ...]  # the other keys that it reads
    read: Reader


def load_description(path: Path) -> Robot:
    """A URDF or an MJCF. Either may be named .xml, so its first tag decides."""
    text = _text(path)
    first_tag = re.search(r"<([A-Za-z_][\w.:-]*)", without_comments(text))
    if first_tag and first_tag[1].startswith("mujoco") and not text.lstrip().startswith("{"):
        return load_mjcf(path, text)
    return load_urdf(path, text, {})


def _text(path: Path) -> str:
    return read_text(path, limit=SIZE_LIMIT, what="description")


def _target(model: Table, key: str, path: Path) -> Path:
    return path.parent / Path(model.text(key).replace("\\", "/").replace("\0", ""))


def _urdf(model: Table, path: Path) -> Robot:
    arguments, target = model.table("xacro"), _target(model, "urdf", path)
    robot = load_urdf(target, _text(target), {name: arguments.text(name) for name in arguments})
    return replace(robot, name=model.text("name", robot.name))


def _mjcf(model: Table, path: Path) -> Robot:
    target = _target(model, "mjcf", path)
    robot = load_mjcf(target, _text(target))
    return replace(robot, name=model.text("name", robot.name))


def _of_links(read: Callable[[Table, str], Robot]) -> Reader:
    """For a format whose links are written in the model file itself."""

    def checked(model: Table, path: Path) -> Robot:
        if not 1 <= len(model.tables("link")) <= JOINT_LIMIT:
            raise SysidError(f"{path}: an arm has 1 to {JOINT_LIMIT} links. Give each under a line [[link]].")
        robot = read(model, model.text("name", path.stem))
        _check_names("link", [body.link for body in robot.bodies], path)
        _check_names("joint", list(robot.joint_names), path)
        return robot

    return checked


def _check_names(what: str, names: list[str], path: Path) -> None:
    for index, name in enumerate(names):
        if name in names[:index] or not name or name != name.strip() or not name.isprintable():
            raise SysidError(f"{path}, link {index + 1}: {name!r} cannot name this {what}. Give it its own name.")


FORMATS = {
    "urdf": Format('urdf = "arm.urdf"', ("xacro",), _urdf),
    "mjcf": Format('mjcf = "arm.xml"', (), _mjcf),
    "plane": Format('plane = "vertical"', ("zero", "link"), _of_links(read_planar)),
    "dh": Format('dh = "standard"', ("link",), _of_links(read_dh)),
}
