"""What is wrong with the user's input, and how it is put to them."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Finding(NamedTuple):
    """One thing that is wrong with a log or a fit. The message gives the evidence and the remedy."""

    kind: str
    joints: tuple[str, ...]
    message: str


class SysidError(Exception):
    """The root of our errors. The message names the file, the place and the way out."""

    def __init__(self, message: str, findings: Iterable[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


def unknown(what: str, name: object, valid: Iterable[str], where: str = "") -> SysidError:
    """The error for a name that is not among the valid ones, with the nearest of them."""
    valid = list(valid)
    near = get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    choices = ", ".join(valid[:40]) + (", ..." if len(valid) > 40 else "")
    return SysidError(f"{where + ': ' if where else ''}unknown {what} {name!r}.{hint} The choices are: {choices}.")


def without_path(message: str, path: str) -> str:
    """A message about a file begins with its path and a colon. This is the rest, for a listing that names the file."""
    return message.removeprefix(f"{path}: ")


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that comes with one of our extras, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise SysidError(f"{purpose} needs the {extra!r} extra. In the robot-sysid clone, run: {command}") from error
