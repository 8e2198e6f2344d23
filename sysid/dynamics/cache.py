"""Derivations kept on disk, by content and version. Whatever goes wrong with the cache, we derive afresh."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from sysid.dynamics.base import BaseParameter, Derivation, Share
from sysid.dynamics.geometry import Geometry
from sysid.dynamics.program import Program, Step, Sum
from sysid.errors import SysidError
from sysid.files import read_bytes, write_text
from sysid.version import __version__

_LAYOUT = 2  # raise it with any change to what a derivation holds


def derivation_of(geometry: Geometry) -> Derivation:
    key = _digest(repr((__version__, _LAYOUT, geometry)))
    with suppress(SysidError, ValueError, TypeError, RuntimeError):
        checksum, text = read_bytes(_folder() / key, limit=2**26, what="derivation").decode().split("\n")
        if checksum == _digest(key + text):
            return _parsed(text)
    from sysid.dynamics.derivation import derive_afresh

    found = derive_afresh(geometry)
    text = json.dumps([found.program.inputs, found.program.steps, found.program.outputs, found.parameters])
    with suppress(SysidError, OSError, RuntimeError):
        write_text(_folder() / key, f"{_digest(key + text)}\n{text}")
    return found


def _folder() -> Path:
    if chosen := os.environ.get("SYSID_CACHE"):
        return Path(chosen)
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual) / "robot-sysid"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _parsed(text: str) -> Derivation:
    """Everything that reaches the kernel's text is made a number here."""

    def total(products: list) -> Sum:
        return tuple((float(coefficient), tuple(map(int, values))) for coefficient, values in products)

    inputs, steps, outputs, parameters = json.loads(text)
    program = Program(int(inputs), tuple(Step(f, total(x)) for f, x in steps), tuple(map(total, outputs)))
    base = (
        BaseParameter(name, tuple(Share(c, k, tuple(powers)) for c, k, powers in shares), minor)
        for name, shares, minor in parameters
    )
    return Derivation(program, tuple(base))
