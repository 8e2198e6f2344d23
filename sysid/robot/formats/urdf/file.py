"""A URDF on disk, or the xacro file that expands to one."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sysid.errors import SysidError
from sysid.robot.formats.urdf.reader import read_urdf
from sysid.robot.formats.urdf.xacro import expand_xacro
from sysid.robot.robot import Robot, Source
from sysid.robot.xml import SIZE_LIMIT, parse_xml, place


def load_urdf(path: Path, text: str, arguments: Mapping[str, str]) -> Robot:
    """Only a file named .xacro is expanded, since xacro evaluates expressions. `arguments` are xacro's."""
    _refuse_our_json(text, path)
    where = str(path.absolute())
    if path.suffix.lower() == ".xacro":
        urdf, notices = expand_xacro(text, path, arguments)
        if len(urdf) > SIZE_LIMIT:
            raise SysidError(f"{path}: this expands to more than {SIZE_LIMIT >> 20} MB. Keep only the arm.")
        robot = read_urdf(Source(where, text, where, urdf), f"{path}, as xacro expands it")
        return replace(robot, notices=(*notices, *robot.notices))
    if arguments:
        raise SysidError(f"{path}: only a .xacro file takes arguments. Remove the [xacro] table.")
    if "<xacro:" in text:
        for element in parse_xml(text, str(path)).iter("{*}*"):
            if element.prefix == "xacro" or element.tag.startswith("xacro:"):
                raise SysidError(f"{place(element, str(path))}: this is xacro. Name the file .xacro to expand it.")
    return read_urdf(Source(where, text, where, text), str(path))


def _refuse_our_json(text: str, path: Path) -> None:
    """A fit or a truth quotes its description, and so would pass for a URDF with faulty XML."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return
    stated = record.get("format") if isinstance(record, dict) else None
    if stated == "robot-sysid fit":
        name = shlex.quote(str(path))
        raise SysidError(
            f"{path}: this is a fit, and a robot is wanted here. Give the description that it was fitted to; "
            f"`identify` and `excite` then build on the fit with --prior {name}. "
            f"Or write the identified arm as a description: sysid export {name} -o identified.urdf"
        )
    if stated == "robot-sysid truth":
        raise SysidError(
            f"{path}: this is a simulation's truth, and a robot is wanted here. Give the arm's description."
        )
