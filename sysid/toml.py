"""TOML files, and typed access to their tables with errors that name the file and the place."""

from __future__ import annotations

import math
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.files import PathLike, read_text

SIZE_LIMIT = 2**20
DOTS_LIMIT = 120  # on one line; the parser's time and memory grow with the square of a dotted key's length
LARGEST = 1e12  # no robot has a larger figure in SI, and products of a few such numbers stay finite
REQUIRED: Any = object()
_DEGREES = re.compile(r" *([+-]?[0-9]{1,9}(?:\.[0-9]*)?) *(?:deg|°) *")


def read_toml(path: PathLike, what: str) -> Table:
    """The top table of a file. `what` names the file in errors, as in "scenario"."""
    return parse_toml(read_text(path, limit=SIZE_LIMIT, what=what), str(path))


def parse_toml(text: str, where: str) -> Table:
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > DOTS_LIMIT and any(part.count(".") > DOTS_LIMIT for part in line.split(",")):
            raise SysidError(f"{where}, line {number}: more than {DOTS_LIMIT} dots in a row of keys. Shorten it.")
    try:
        return Table(tomllib.loads(text), where)
    except RecursionError as error:
        raise SysidError(f"{where}: brackets are nested too deeply. Check that this is the right file.") from error
    except ValueError as error:
        advice = 'Write text in straight quotes ("…"), paths with /, and numbers as 0.5'
        raise SysidError(f"{where}: this is not valid TOML: {error}. {advice}.") from error


class Table:
    """One table of a TOML or JSON file. A reader's `default` is returned as it is; without one the key is required."""

    def __init__(self, values: Any, where: str) -> None:
        if not isinstance(values, Mapping):
            raise SysidError(f"{where}: this must be a table of keys and values, not {_brief(values)}.")
        self.values: Mapping[str, Any] = values
        self.where = where

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def only(self, keys: Collection[str], what: str = "key") -> Table:
        """Refuse any other key, since a misspelt one would be ignored in silence."""
        valid = set(keys)
        for key in self.values:
            if key not in valid:
                raise unknown(what, key, keys, self.where)
        return self

    def wrong(self, key: str, expected: str) -> SysidError:
        """The error for a key whose value is missing or is not `expected`, as in "a number"."""
        if key not in self:
            return SysidError(f"{self.where}: {key!r} is missing. It must be {expected}.")
        return SysidError(f"{self.where}: {key!r} must be {expected}, not {_brief(self.values[key])}.")

    def version(self, newest: int = 1) -> int:
        """The format's version, which may be left out for 1."""
        version = self.integer("version", 1, low=1)
        if version > newest:
            raise SysidError(f"{self.where}: version {version} is newer than this program. Upgrade robot-sysid.")
        return version

    def number(
        self,
        key: str,
        default: Any = REQUIRED,
        *,
        low: float = -math.inf,
        high: float = math.inf,
        positive: bool = False,
    ) -> float:
        """A finite number from `low` to `high`."""
        value = self.values.get(key)
        if value is None and default is not REQUIRED:
            return default
        if value is None or not _is_number(value) or not low <= value <= high or (positive and value <= 0):
            raise self.wrong(key, ("a positive number" if positive else "a number") + _range(low, high))
        return float(value)

    def angle(self, key: str, default: Any = REQUIRED) -> float:
        """In rad, from a number of radians or from text such as "90 deg"."""
        value = self.values.get(key)
        if value is None and default is not REQUIRED:
            return default
        if isinstance(value, str) and (degrees := _DEGREES.fullmatch(value)):
            return math.radians(float(degrees[1]))
        if value is None or not _is_number(value) or abs(value) > 8 * math.pi:
            raise self.wrong(key, 'an angle of at most four turns in radians, or in degrees as in "90 deg"')
        return float(value)

    def integer(self, key: str, default: Any = REQUIRED, *, low: float = -math.inf, high: float = math.inf) -> int:
        value = self.values.get(key)
        if value is None and default is not REQUIRED:
            return default
        if type(value) is not int or not low <= value <= high:
            raise self.wrong(key, "a whole number" + _range(low, high))
        return value

    def flag(self, key: str, default: Any = REQUIRED) -> bool:
        return self._typed(key, default, bool, "true or false")

    def text(self, key: str, default: Any = REQUIRED, *, choices: Collection[str] = ()) -> str:
        value = self._typed(key, default, str, " or ".join(f'"{c}"' for c in choices) or "text in quotes")
        if choices and key in self and value not in choices:
            raise unknown(key, value, choices, self.where)
        return value

    def texts(self, key: str, default: Any = REQUIRED) -> list[str]:
        expected = "a list of names in quotes"
        values = self._typed(key, default, list, expected)
        if key in self and not all(isinstance(value, str) for value in values):
            raise self.wrong(key, expected)
        return values

    def array(self, key: str, shape: tuple[int, ...], default: Any = REQUIRED) -> Array:
        """Nested lists of finite numbers, of this shape."""
        if key not in self and default is not REQUIRED:
            return default
        if not _has_shape(self.values.get(key), shape):
            raise self.wrong(key, "a list of " + " lists of ".join(map(str, shape)) + " numbers")
        return np.array(self.values[key], float).reshape(shape)

    def table(self, key: str) -> Table:
        """A table within this one, empty if it is left out."""
        return Table(self.values[key] if key in self else {}, f"{self.where}, [{key}]")

    def tables(self, key: str) -> list[Table]:
        """The tables written as [[key]], counted from 1 in errors."""
        rows = self._typed(key, [], list, f"a list of tables, each under a line [[{key}]]")
        return [Table(row, f"{self.where}, {key} {number}") for number, row in enumerate(rows, 1)]

    def per_joint(self, key: str, names: Collection[str]) -> Table:
        """A table by joint name, from one value for all, a list in the order of `names`, or such a table."""
        value, where = self.values.get(key), f"{self.where}, {key}"
        if isinstance(value, list):
            if len(value) != len(names):
                raise self.wrong(key, f"one value, or a list of {len(names)} for {', '.join(names)}")
            return Table(dict(zip(names, value, strict=True)), where)
        return Table(value if isinstance(value, Mapping) else dict.fromkeys(names, value), where).only(names, "joint")

    def _typed(self, key: str, default: Any, kind: type, expected: str) -> Any:
        if key not in self and default is not REQUIRED:
            return default
        if not isinstance(self.values.get(key), kind):
            raise self.wrong(key, expected)
        return self.values[key]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= LARGEST


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if not shape:
        return _is_number(value)
    return isinstance(value, list) and len(value) == shape[0] and all(_has_shape(item, shape[1:]) for item in value)


def _range(low: float, high: float) -> str:
    if math.isfinite(low):
        return f" from {low:g} to {high:g}" if math.isfinite(high) else f" of at least {low:g}"
    return f" of at most {high:g}" if math.isfinite(high) else ""


def _brief(value: Any) -> str:
    if isinstance(value, Mapping):
        return "a table"
    if isinstance(value, int) and abs(value) > 10**40:
        return "a huge number"
    if isinstance(value, list):
        return f"[{', '.join('[…]' if isinstance(item, list) else _brief(item) for item in value[:16])}]"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:60] + "…"
