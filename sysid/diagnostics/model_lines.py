"""A remedy that needs a model file must say how to come by one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding, Message, ModelKeys
from sysid.files import shipped
from sysid.robot.load import load_robot
from sysid.robot.planar import DIRECTIONS, planar_values
from sysid.robot.robot import Robot
from sysid.robot.rotations import X, Z, turn
from sysid.wording import listed

_ROUNDING = 1e-9  # rad or m
_SAME = 0.03  # rad: a measured zero is no truer


def with_model_file(robot: Robot, findings: Sequence[Finding]) -> list[Finding]:
    """The last finding that asks for a model file also gives that file's other lines, if the user has none yet."""
    found = list(findings)
    asked = [own.message.asks_for if isinstance(own.message, Message) else ModelKeys.NONE for own in found]
    asking = [k for k, keys in enumerate(asked) if keys]
    if not asking or not (lines := _lines(robot)):
        return found

    parts = [f"`{line}`" for line in lines]
    at_the_top, under_drives = (any(place in keys for keys in asked) for place in (ModelKeys.TOP, ModelKeys.DRIVES))
    if at_the_top and under_drives:
        parts += ["any line for gravity", "`[drives]`", "what else is to be set"]
    elif under_drives:
        parts += ["`[drives]`", "what is to be set"]
    else:
        parts.append("what is to be set")
    name = Path(robot.source.path).stem if is_built_in(robot) else Path(robot.source.path).name
    words = f"Such a file is {listed(parts)}, a line each. Save it as arm.toml, and give that in place of {name}."
    found[asking[-1]] = found[asking[-1]].followed_by(words)
    return found


def zero_setting(robot: Robot, zeros: Array) -> str:
    """The line for these zeros, in rad or m."""
    entries = []
    for joint, zero in zip(robot.joints, zeros, strict=True):
        if abs(zero) > _ROUNDING:
            value = f'"{round(np.degrees(zero), 1):g} deg"' if joint.kind == "revolute" else f"{zero:g}"
            entries.append(f'"{joint.name}" = {value}')
    return f"`zero = {{ {', '.join(entries)} }}`"


def other_built_in(robot: Robot, zeros: Sequence[float]) -> str:
    """The name of a built-in arm that is this built-in one with these zeros, or nothing."""
    if not is_built_in(robot) or robot.lengths is None:
        return ""
    for path in sorted(path for path in shipped("models").iterdir() if path.suffix == ".toml"):
        other = load_robot(path)
        if other.lengths and other.size == robot.size and other.name != robot.name:
            pairs = zip(robot.bodies, zeros, other.bodies, strict=True)
            if all(np.allclose(own.rotation @ turn(Z, zero), its.rotation, atol=_SAME) for own, zero, its in pairs):
                return path.stem
    return ""


def is_built_in(robot: Robot) -> bool:
    return Path(robot.source.path).parent == Path(shipped("models")).absolute()


def _lines(robot: Robot) -> list[str]:
    if robot.source.urdf_path and robot.source.urdf_path == robot.source.path:
        return [f"urdf = '{robot.source.path}'"]
    if robot.source.mjcf_path and robot.source.mjcf_path == robot.source.path:
        return [f"mjcf = '{robot.source.path}'"]
    if not is_built_in(robot) or robot.lengths is None:
        return []
    along, _, axis = robot.bodies[0].rotation.T
    lines = ['plane = "horizontal"' if abs(axis @ Z) > 0.5 else 'plane = "vertical"']
    if along @ X < 0.5:
        lines += [f'zero = "{name}"' for name, angle in DIRECTIONS.items() if np.sin(angle) * (along @ Z) > 0.5]
    values = planar_values(robot)
    links = (f"{{ mass = {values[f'm{i}']:g}, length = {values[f'l{i}']:g} }}" for i in range(1, robot.size + 1))
    return [*lines, f"link = [{', '.join(links)}]"]
