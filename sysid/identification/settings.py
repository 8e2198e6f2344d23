"""Check what the user asks of an identification, before any work is done."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from sysid.dynamics.drives import LAWS, Term
from sysid.errors import SysidError, unknown
from sysid.identification.physical.given import TOTAL, check_given, physical_values
from sysid.identification.records import METHODS, Settings
from sysid.robot.robot import Robot


def settings_of(
    robot: Robot,
    *,
    method: str = "bayes",
    known: Mapping[str, Any] | None = None,
    assume: str | None = None,
    terms: Mapping[str, bool] | None = None,
    cutoff: float | None = None,
) -> Settings:
    known, terms = dict(known or {}), dict(terms or {})
    drives = {Term(law, motor).name: law for motor in range(robot.size) for law in LAWS}
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if cutoff is not None and not (_is_number(cutoff) and cutoff > 0):
        raise SysidError(f"The cutoff must be a positive number of Hz, and not {cutoff!r}.")
    for name, kept in terms.items():
        if name not in LAWS and name not in drives:
            raise unknown("drive term", name, [*LAWS, *drives])
        if kept not in (True, False):
            raise SysidError(f"The choice for {name} must be True or False, and not {kept!r}.")
    names = [TOTAL, *physical_values(robot), *drives]
    for name, value in known.items():
        if name not in names:
            raise unknown("parameter", name, names, "Known values")
        if name in drives and not (_is_number(value) and (value >= 0 or not LAWS[drives[name]].never_negative)):
            kind = "a number that is not negative" if LAWS[drives[name]].never_negative else "a number"
            raise SysidError(f"The known {name} must be {kind}, and not {value!r}.")
    check_given(robot, {name: value for name, value in known.items() if name not in drives}, assume)
    values = {n: float(v) if isinstance(v, Real) else (float(v[0]), float(v[1])) for n, v in known.items()}
    return Settings(method, values, assume, {name: bool(kept) for name, kept in terms.items()}, cutoff)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
