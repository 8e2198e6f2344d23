"""Check what the user asks of an identification, before any work is done."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sysid.dynamics.drives import LAWS, Term
from sysid.errors import SysidError, unknown
from sysid.identification.findings.stopping import checked_kinds
from sysid.identification.physical.given import TOTAL, check_given, physical_values
from sysid.identification.records import METHODS, Settings
from sysid.robot.robot import Robot
from sysid.toml import LARGEST


def settings_of(
    robot: Robot,
    *,
    method: str = "bayes",
    known: Mapping[str, Any] | None = None,
    assume: str | None = None,
    terms: Mapping[str, bool] | None = None,
    cutoff: float | None = None,
    ignore: Iterable[str] | None = None,
) -> Settings:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if cutoff is not None and not (_is_number(cutoff) and cutoff > 0):
        raise SysidError(f"The cutoff must be a positive number of Hz, and not {cutoff!r}.")
    drives = {Term(law, motor).name: law for motor in range(robot.size) for law in LAWS}
    choices = _choices(_by_name(terms, "terms", '{"stribeck": False}'), drives)
    values = _values(robot, _by_name(known, "known", '{"m1": 1.7}'), drives, assume)
    for name, value in values.items():
        if value and choices.get(name) is False:
            raise SysidError(f"{name} is both known to be {value} and left out of the model. Keep one of the two.")
    return Settings(method, values, assume, choices, None if cutoff is None else float(cutoff), checked_kinds(ignore))


def _by_name(given: Any, option: str, example: str) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise SysidError(f"`{option}` must be a dictionary such as {example}, and not {given!r:.60}.")
    return given or {}


def _choices(terms: Mapping[str, Any], drives: Mapping[str, str]) -> dict[str, bool]:
    """`drives` has the law of each drive term, by its name."""
    for name, kept in terms.items():
        if name not in LAWS and name not in drives:
            raise unknown("drive term", name, [*LAWS, *drives])
        if not isinstance(kept, bool | np.bool_):
            raise SysidError(f"The choice for {name} must be True or False, and not {kept!r:.60}.")
    return {name: bool(kept) for name, kept in terms.items()}


def _values(
    robot: Robot, known: Mapping[str, Any], drives: Mapping[str, str], assume: str | None
) -> dict[str, float | tuple[float, float]]:
    names = [TOTAL, *physical_values(robot), *drives]
    for name, value in known.items():
        if name not in names:
            raise unknown("parameter", name, names, "Known values")
        if name in drives and not (_is_number(value) and (value >= 0 or not LAWS[drives[name]].never_negative)):
            kind = "a number that is not negative" if LAWS[drives[name]].never_negative else "a number"
            raise SysidError(f"The known {name} must be {kind}, and not {value!r:.60}.")
    check_given(robot, {name: value for name, value in known.items() if name not in drives}, assume)
    return {name: float(v) if isinstance(v, Real) else (float(v[0]), float(v[1])) for name, v in known.items()}


def _is_number(value: Any) -> bool:
    numeric = isinstance(value, Real) and not isinstance(value, bool)
    return numeric and bool(abs(value) <= LARGEST)
