"""Open one of our own JSON files, each of which states its format and its version."""

import json
import os

from sysid.errors import SysidError
from sysid.files import PathLike, opening, read_text
from sysid.toml import Table

SIZE_LIMIT = 64 * 2**20  # bytes


def is_of_format(path: PathLike, name: str) -> bool:
    """Whether the file begins as one of this format does. It is not read whole."""
    return f'"{name}"'.encode() in opening(path)


def read_versioned(path: PathLike, format_name: str, newest: int, *, what: str, advice: str) -> Table:
    """The top table. In errors, `what` names the file, as in "fit", and `advice` is the way out."""
    if not isinstance(path, str | os.PathLike):
        raise SysidError(f"A {what} is loaded from a path, and not from a {type(path).__name__}. {advice}")
    try:
        record = json.loads(read_text(path, limit=SIZE_LIMIT, what=what))
    except (ValueError, RecursionError) as error:
        if os.fspath(path).lower().endswith((".urdf", ".xacro", ".xml", ".mjcf", ".toml")):
            raise SysidError(f"{path}: this is not a {what}, but a robot's description. {advice}") from error
        raise SysidError(f"{path}: this is not a {what}, or it is damaged ({error}). {advice}") from error
    if not isinstance(record, dict) or record.get("format") != format_name:
        raise SysidError(f"{path}: this is not a {what}. {advice}")
    table = Table(record, str(path))
    table.version(newest)
    return table
