"""Results go to stdout; warnings and progress go to stderr."""

import json
import shlex
import sys
import time
from collections.abc import Mapping
from typing import Any

from sysid.plain import plain
from sysid.tables import printable


def warn(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def command(*words: object) -> str:
    """A `sysid` command that can be pasted into a shell."""
    return shlex.join(["sysid", *map(str, words)])


def show(text: str, data: Mapping[str, Any], *, as_json: bool, then: str) -> None:
    """Print a result, as text that ends with what to do next, or as JSON alone."""
    if as_json:
        print(json.dumps(plain(data), indent=2))
    else:
        print("\n".join(map(printable, f"{text}\n\nNext: {then}".split("\n"))))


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
            print(f"\r\033[K[{bar}] {share:4.0%} {printable(task)[:50]}", end="", file=sys.stderr, flush=True)
            self._due, self._shown = time.monotonic() + 0.1, True

    def clear(self) -> None:
        if self._shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
            self._shown = False
