"""Check what the user asks of an identification, before any work is done."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sysid.consistency.given import check_given
from sysid.consistency.link_values import TOTAL, physical_values
from sysid.diagnostics.stopping import checked_kinds
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.table import EVERY_TERM
from sysid.errors import SysidError, unknown
from sysid.estimation.records import METHODS, OBJECTIVES, Settings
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
    objective: str | None = None,
) -> Settings:
    if objective is not None and objective not in OBJECTIVES:
        raise unknown("objective", objective, OBJECTIVES)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if cutoff is not None and not (_is_number(cutoff) and cutoff > 0):
        raise SysidError(f"The cutoff must be a positive number of Hz, and not {cutoff!r}.")
    drives = {
        own.name: own
        for motor in range(robot.size)
        for term in EVERY_TERM.values()
        for own in parameters_of(term, motor)
    }
    choices = _choices(_by_name(terms, "terms", '{"stribeck": False}'), drives)
    values = _values(robot, _for_each_joint(_by_name(known, "known", '{"m1": 1.7}'), drives), drives, assume)
    for name, value in values.items():
        if name in drives and drives[name].law == "kp" and not value:
            raise SysidError(f"The known {name} must be above zero. A joint without a motor is given to --passive.")
        if value and name in drives and choices.get(drives[name].term_name) is False:
            raise SysidError(f"{name} is both known to be {value} and left out of the model. Keep one of the two.")
    return Settings(
        method, values, assume, choices, None if cutoff is None else float(cutoff), checked_kinds(ignore), objective
    )


def _for_each_joint(known: Mapping[str, Any], drives: Mapping[str, DriveParameter]) -> dict[str, Any]:
    """A drive's value without a number, as kp, is every joint's. One with a number overrides it."""
    spread = {name: known[own.coefficient.name] for name, own in drives.items() if own.coefficient.name in known}
    kinds = {own.coefficient.name for own in drives.values()}
    return spread | {name: value for name, value in known.items() if name not in kinds}


def _by_name(given: Any, option: str, example: str) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise SysidError(f"`{option}` must be a dictionary such as {example}, and not {given!r:.60}.")
    return given or {}


def _choices(terms: Mapping[str, Any], drives: Mapping[str, DriveParameter]) -> dict[str, bool]:
    """`drives` has every drive parameter, by its name."""
    names = [*EVERY_TERM, *dict.fromkeys(parameter.term_name for parameter in drives.values())]
    for name, kept in terms.items():
        if name not in names:
            raise unknown("drive term", name, names)
        if not kept and name.rstrip("0123456789") == "kp":
            raise SysidError("A servo cannot be without kp. To fit the torque alone, pass --objective torque.")
        if not isinstance(kept, bool | np.bool_):
            raise SysidError(f"The choice for {name} must be True or False, and not {kept!r:.60}.")
    return {name: bool(kept) for name, kept in terms.items()}


def _values(
    robot: Robot, known: Mapping[str, Any], drives: Mapping[str, DriveParameter], assume: str | None
) -> dict[str, float | tuple[float, float]]:
    names = [TOTAL, *physical_values(robot), *drives]
    for name, value in known.items():
        if name not in names:
            raise unknown("parameter", name, names, "Known values")
        if name in drives and not (_is_number(value) and (value >= 0 or drives[name].coefficient.signed)):
            kind = "a number" if drives[name].coefficient.signed else "a number that is not negative"
            raise SysidError(f"The known {name} must be {kind}, and not {value!r:.60}.")
    check_given(robot, {name: value for name, value in known.items() if name not in drives}, assume)
    return {name: float(v) if isinstance(v, Real) else (float(v[0]), float(v[1])) for name, v in known.items()}


def _is_number(value: Any) -> bool:
    numeric = isinstance(value, Real) and not isinstance(value, bool)
    return numeric and bool(abs(value) <= LARGEST)
