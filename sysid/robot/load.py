"""From a built-in name or a file to a Robot."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sysid.errors import SysidError, unknown
from sysid.files import PathLike, shipped
from sysid.notices import Notice
from sysid.robot.formats.table import load_description
from sysid.robot.locking import select_joints
from sysid.robot.model_file import load_model_file
from sysid.robot.passive import with_passive
from sysid.robot.robot import Robot
from sysid.toml import LARGEST
from sysid.wording import listed


def built_in() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(_shipped())


def load_robot(
    name_or_path: PathLike, *, joints: Sequence[str] | None = None, passive: Sequence[str] | None = None
) -> Robot:
    """A built-in model, or a URDF, xacro, MJCF or TOML model file.

    With `joints`, the robot has those, in that order, and the others are locked at zero. `passive` names joints that
    have no motor, besides those that a model file names.
    """
    path = _locate(name_or_path)
    robot = load_model_file(path) if path.suffix.lower() == ".toml" else load_description(path)
    robot = with_passive(robot, () if passive is None else passive)
    robot = select_joints(robot, robot.joint_names if joints is None else joints)
    for body in robot.bodies:
        if max(map(abs, [*body.inertial.vector, *body.translation, body.multiplier, body.offset])) > LARGEST:
            raise SysidError(f"{path}: link {body.link!r} is absurdly large or heavy. Give its values in m and kg.")
    return replace(robot, notices=(*robot.notices, *_inertia_notices(robot)))


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in shipped("models").iterdir() if path.suffix in (".toml", ".urdf")}


def _locate(name_or_path: PathLike) -> Path:
    if not isinstance(name_or_path, str | os.PathLike):
        raise SysidError(
            f"load_robot takes a built-in name or a path, and not a {type(name_or_path).__name__}. "
            "A fit's description is fit.robot, and its identified arm is fit.arm."
        )
    name = os.fspath(name_or_path)
    if isinstance(name_or_path, str) and name in _shipped():
        return _shipped()[name]
    if "\0" in name or not (os.path.exists(name) or Path(name).suffix or os.path.dirname(name)):
        raise SysidError(f"{unknown('robot', name, built_in())} Or give the path of a URDF, MJCF or model file.")
    return Path(name)


def _inertia_notices(robot: Robot) -> list[str]:
    missing = [body.link for body in robot.bodies if not body.inertial.vector.any()]
    if robot.source.mjcf:  # MuJoCo has refused any but those between the joints of one body
        missing = []
    impossible = [body.link for body in robot.bodies if body.inertial.vector.any() and not body.inertial.possible]
    notices: list[str] = []
    for links, fault in ((missing, "no inertia"), (impossible, "a physically inconsistent inertia")):
        if links:
            notices.append(Notice("inertia", f"The description gives {fault} for {listed(links, 8)}."))
    return notices
