"""What is wrong with the user's input, and how it is put to them."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import Flag, auto
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class ModelKeys(Flag):
    """Where in a model file the keys stand that a remedy asks for."""

    NONE = 0
    TOP = auto()
    DRIVES = auto()


class Message(str):
    """The string "source: statement", which keeps its parts so that no code has to read them out of it."""

    source: str  # the name of the log that it is about, or words such as "The 3 logs"
    statement: str
    asks_for: ModelKeys

    def __new__(cls, source: str, statement: str, asks_for: ModelKeys = ModelKeys.NONE) -> "Message":
        message = super().__new__(cls, f"{source}: {statement}")
        message.source, message.statement, message.asks_for = source, statement, asks_for
        return message

    def __getnewargs__(self) -> tuple[str, str, ModelKeys]:  # type: ignore[override]
        """For pickling and copying."""
        return self.source, self.statement, self.asks_for


class Finding(NamedTuple):
    """One thing that is wrong with a log or a fit. The message gives the evidence and the remedy."""

    kind: str
    joints: tuple[str, ...]
    message: str

    def followed_by(self, words: str) -> "Finding":
        old = self.message
        if isinstance(old, Message):
            return self._replace(message=Message(old.source, f"{old.statement} {words}", old.asks_for))
        return self._replace(message=f"{old} {words}")

    def renamed(self, source: str, name: str) -> "Finding":
        """With `name` at its head, if it is about `source`."""
        old = self.message
        if isinstance(old, Message) and old.source == source:
            return self._replace(message=Message(name, old.statement, old.asks_for))
        return self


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
    """An error about a file begins with its path and a colon. This is the rest, for a listing that names the file."""
    return message.removeprefix(f"{path}: ")


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that comes with one of our extras, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise SysidError(f"{purpose} needs the {extra!r} extra. In the robot-sysid clone, run: {command}") from error
