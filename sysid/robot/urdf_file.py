"""A URDF on disk, or the xacro file that expands to one."""

import io
import re
from collections.abc import Mapping
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from sysid.errors import SysidError, require
from sysid.files import read_text
from sysid.robot.robot import Robot, Source
from sysid.robot.urdf import read_urdf
from sysid.robot.xml import from_first_tag, parse_xml, place

SIZE_LIMIT = 16 * 2**20


def load_urdf(path: Path, arguments: Mapping[str, str]) -> Robot:
    """Only a file named .xacro is expanded, since xacro evaluates expressions. `arguments` are xacro's."""
    text = urdf = read_text(path, limit=SIZE_LIMIT, what="description")
    if path.suffix.lower() == ".xacro":
        urdf = _expanded(text, path, arguments)
    elif arguments:
        raise SysidError(f"{path}: only a .xacro file takes arguments. Remove the [xacro] table.")
    elif "<xacro:" in text:
        for element in parse_xml(text, str(path)).iter("{*}*"):
            if element.prefix == "xacro" or element.tag.startswith("xacro:"):
                raise SysidError(f"{place(element, str(path))}: this is xacro. Name the file .xacro to expand it.")
    where = str(path.absolute())
    return read_urdf(Source(where, text, where, urdf), str(path) if urdf is text else f"{path}, as xacro expands it")


def _expanded(text: str, path: Path, arguments: Mapping[str, str]) -> str:
    xacrodoc = require("xacrodoc", "xacro", f"{path}: reading xacro")
    parse_xml(text, str(path))
    try:
        xacrodoc.packages.walk_up_from(path.absolute())
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), chdir(path.parent):  # for includes
            document = xacrodoc.XacroDoc.from_string(from_first_tag(text), dict(arguments), resolve_packages=False)
            urdf: str = document.dom.toprettyxml(indent="  ")
    except Exception as error:  # an expression in the file can raise anything
        reason = re.sub(r"\s+", " ", str(error))[:300] or type(error).__name__
        raise SysidError(f"{path}: xacro cannot expand this: {reason}. Mend it, or expand it with ROS.") from error
    if len(urdf) > SIZE_LIMIT:
        raise SysidError(f"{path}: this expands to more than {SIZE_LIMIT >> 20} MB. Keep only the arm.")
    return urdf
