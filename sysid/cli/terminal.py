"""Results go to stdout; warnings and progress go to stderr."""

import io
import json
import os
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TextIO

from sysid.errors import SysidError
from sysid.plain import plain
from sysid.tables import printable


def prepare_streams() -> None:
    """Let both streams take any text, even if the shell has closed them or their encoding lacks a character."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            nowhere = open(os.devnull, "w")  # noqa: SIM115
            os.set_inheritable(nowhere.fileno(), True)  # it takes the closed stream's number, and workers need it too
            setattr(sys, name, nowhere)
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def write_result(text: str) -> None:
    """To stdout. A reader that has left, as `head` does, is no error and does not change the exit status."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise SysidError(
                f"Cannot print the result: {error.strerror}. Any file that was asked for is whole."
            ) from error


def write_message(text: str) -> None:
    """To stderr. The work goes on if nobody can be told of it."""
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """From now on, so that Python's own flush at exit does not fail again."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _lines(text: str) -> str:
    return "".join(f"{printable(line)}\n" for line in text.split("\n"))


def warn(message: str) -> None:
    write_message(_lines(message))


def command(*words: object) -> str:
    """A `sysid` command that can be pasted into a shell."""
    return shlex.join(["sysid", *map(str, words)])


def show(text: str, data: Mapping[str, Any], *, as_json: bool, then: str) -> None:
    """Print a result, as text that ends with what to do next, or as JSON alone."""
    if as_json:
        write_result(json.dumps(plain(data), indent=2) + "\n")
    else:
        write_result(_lines(f"{text}\n\nNext: {then}" if then else text))


class ProgressLine:
    """One line that is redrawn in place, once the work has taken long enough to need it."""

    def __init__(self, patience: float = 1.5) -> None:
        self._due = time.monotonic() + patience
        self._shown = False

    def __call__(self, task: str, share: float) -> None:
        if share >= 1:
            self.clear()
        elif time.monotonic() >= self._due:
            bar = ("#" * round(20 * share)).ljust(20, ".")
            write_message(f"\r\033[K[{bar}] {share:4.0%} {printable(task)[:50]}")
            self._due, self._shown = time.monotonic() + 0.1, True

    def clear(self) -> None:
        if self._shown:
            write_message("\r\033[K")
            self._shown = False
