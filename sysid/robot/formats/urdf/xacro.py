"""Expanding a xacro file to URDF without ROS. One expansion leaves nothing behind for the next."""

import io
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from threading import Lock
from types import ModuleType

from sysid.errors import SysidError, require
from sysid.notices import Notice
from sysid.robot.packages import likely_roots, package_folders, package_name
from sysid.robot.xml import Element, from_first_tag, parse_xml
from sysid.wording import listed

_LIBRARY_LOCK = Lock()  # the library keeps an expansion's state in its modules


class _MissingPackage(LookupError):
    """Its argument is the package's name."""


class _Arguments(dict[str, str]):
    """The values of `$(arg …)`, with a record of those that were asked for. xacro adds the file's defaults."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.given = dict(given)
        self.asked: list[str] = []

    def __getitem__(self, name: str) -> str:
        if name not in self.asked:
            self.asked.append(name)
        return super().__getitem__(name)


def expand_xacro(text: str, path: Path, given: Mapping[str, str]) -> tuple[str, list[str]]:
    """The URDF that the `text` of the file at `path` stands for, and notices. `given` are xacro's arguments."""
    xacrodoc = require("xacrodoc", "xacro", f"{path}: reading xacro")
    xml = parse_xml(text, str(path))
    arguments = _Arguments(given)
    whole_path = Path(os.path.abspath(path))
    try:
        with _isolated(xacrodoc, whole_path, lambda name: _find_package(name, whole_path, text)):
            document = xacrodoc.XacroDoc.from_string(from_first_tag(text), arguments, resolve_packages=False)
    except Exception as error:  # an expression in the file can raise anything
        raise SysidError(f"{path}: {_cause(error, path, xml, arguments)}") from error
    if xml.find(".//{*}macro") is not None and not document.dom.getElementsByTagName("link"):
        raise SysidError(f"{path}: this only defines macros. Give the xacro file that includes it and calls them.")
    return document.dom.toprettyxml(indent="  "), _unused_notices(arguments)


@contextmanager
def _isolated(xacrodoc: ModuleType, path: Path, find: Callable[[str], str]) -> Iterator[None]:
    """Use `find` in place of the library's finder, which remembers each package for as long as the process lives.

    The library's stack of open files is reset too: after a failure, it would misdirect the next file's includes.
    """
    xacro = import_module("xacrodoc.xacrodoc").xacro  # some versions bring a copy of their own
    with _LIBRARY_LOCK, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), chdir(path.parent):
        own_finder = xacrodoc.packages.get_path
        xacrodoc.packages.get_path = find
        xacro.init_stacks(str(path))
        try:
            yield
        finally:
            xacrodoc.packages.get_path = own_finder
            xacro.init_stacks(None)
            xacro.all_includes.clear()


def _find_package(name: str, path: Path, text: str) -> str:
    """The folder of `$(find name)`: one whose manifest gives that name, or else one that has no manifest."""
    unnamed = []
    for folder in (*package_folders(name, path.parent), *package_folders(name, path.resolve().parent)):
        if (stated := package_name(folder)) == name:
            return folder.as_posix()
        if stated is None:
            unnamed.append(folder)
    # A renamed copy with no manifest is known by holding every file that the description wants from it.
    wanted = re.findall(rf"\$\(find {re.escape(name)}\)/([^\"'$<]+)", text)
    for root in likely_roots(path.parent):
        if wanted and package_name(root) is None and all(os.path.exists(root / file) for file in wanted):
            unnamed.append(root)
    if not unnamed:
        raise _MissingPackage(name)
    return unnamed[0].as_posix()


def _cause(error: BaseException, path: Path, xml: Element, arguments: _Arguments) -> str:
    """Why the expansion failed, and the way out."""
    innermost = error
    while (inner := getattr(innermost, "exc", None)) is not None:  # xacro wraps an exception at each level
        innermost = inner
    if isinstance(innermost, _MissingPackage):
        name = innermost.args[0]
        return (
            f"this needs the ROS package {name!r}, which was not found. Put it at {_place_for(name, path)}, "
            "or add the folder that holds it to ROS_PACKAGE_PATH, or source its workspace."
        )
    if missing := [name for name in arguments.asked if name not in arguments]:
        declared = {element.get("name") for element in xml.iter("{*}arg")}
        used = re.findall(r"\$\(arg +([^\s()$]+) *\)", " ".join(xml.xpath("//@*")))
        missing += [name for name in used if name not in arguments and name not in declared]
        missing = list(dict.fromkeys(missing))
        return f"this needs a value for {listed([*map(repr, missing)], 8)}. {_advice(path, arguments, missing)}"
    reason = " ".join(str(error).split())[:300] or type(error).__name__
    # Vendors often give an argument a default that names no file, to make the user choose.
    defaults = [name for name in arguments.asked if name not in arguments.given]
    if defaults:
        values = listed([f"{name} = {arguments[name][:40]!r}" for name in defaults], 8)
        advice = _advice(path, arguments, defaults[:1])
        return f"xacro cannot expand this: {reason}. It took the defaults {values}, which may not suit. {advice}"
    return f"xacro cannot expand this: {reason}. Mend it, or expand it with ROS."


def _place_for(package: str, path: Path) -> Path:
    """Beside the package that holds `path`, or else beside the file."""
    folders = Path(os.path.abspath(path)).parents
    return next((folder.parent for folder in folders if package_name(folder)), folders[0]) / package


def _advice(path: Path, arguments: _Arguments, names: list[str]) -> str:
    """A whole model file, in which only the values of `names` are left to fill in."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = [f"urdf = {quoted(path.name)}", "[xacro]"]
    for name, value in (arguments.given | dict.fromkeys(names, "VALUE")).items():
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else quoted(name)
        lines.append(f"{key} = {quoted(value)}")
    return "\n    ".join(["Arguments go in a model file. Put a .toml file like this beside it, and load that:", *lines])


def _unused_notices(arguments: _Arguments) -> list[str]:
    """A misspelt argument leaves the true one at its default, which may be another arm."""
    others = [name for name in arguments if name not in arguments.given]
    notices: list[str] = []
    for name in arguments.given:
        if name not in arguments.asked:
            near = get_close_matches(name, others, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            notices.append(
                Notice("unused-argument", f"The xacro argument {name!r} is unused: the file never asks for it.{hint}")
            )
    return notices
