"""The options of an identification: checking them, and carrying an earlier fit's over to its update."""

import math
import string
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
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.toml import LARGEST

KnownValue = float | tuple[float, float]  # a value, or its lower and upper bound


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
    """The options of `identify`, checked against this robot."""
    if objective is not None and objective not in OBJECTIVES:
        raise unknown("objective", objective, OBJECTIVES)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if cutoff is not None and not (_is_number(cutoff) and cutoff > 0):
        raise SysidError(f"The cutoff must be a positive number of Hz, and not {cutoff!r}.")
    drives = _drive_parameters(robot)
    choices = _checked_terms(_dictionary(terms, "terms", '{"stribeck": False}'), drives)
    known = _for_each_joint(_dictionary(known, "known", '{"m1": 1.7}'), drives)
    values = _checked_known(robot, known, drives, assume)
    for name, value in values.items():
        if name in drives and drives[name].law == "kp" and not value:
            raise SysidError(f"The known {name} must be above zero. A joint without a motor is given to --passive.")
        left_out = name in drives and choices.get(drives[name].term_name) is False
        if value and left_out:
            raise SysidError(f"{name} is both known to be {value} and left out of the model. Keep one of the two.")
    return Settings(
        method=method,
        known=values,
        assume=assume,
        terms=choices,
        cutoff=None if cutoff is None else float(cutoff),
        ignore=checked_kinds(ignore),
        objective=objective,
    )


def updated_settings(
    robot: Robot, choices: Mapping[str, Any], earlier: Settings, earlier_name: str
) -> tuple[Settings, list[str]]:
    """`choices`, as `settings_of` takes them, with what carries over from an earlier fit; and a notice of that.

    What the user says now comes first. If the earlier options cannot hold beside it, none of them is kept.
    """
    own = settings_of(robot, **choices)
    carried = _carried_over(earlier, own, choices)
    words = _as_flags(carried)
    if not words:
        return own, []
    merged = {
        "known": {**carried.known, **own.known},
        "assume": own.assume or carried.assume,
        "terms": {**carried.terms, **own.terms},
        "ignore": (*carried.ignore, *own.ignore),
    }
    try:
        settings = settings_of(robot, **{**choices, **merged})
    except SysidError as error:
        return own, [Notice("not-inherited", f"Did not keep {words} from {earlier_name}. {error}")]
    return settings, [Notice("inherited", f"Kept from {earlier_name}: {words}")]


def _carried_over(earlier: Settings, own: Settings, choices: Mapping[str, Any]) -> Settings:
    """The earlier options on which `own` is silent. An option that was given empty takes none."""
    mentioned = {*own.known, *own.terms}

    def is_open(option: str) -> bool:
        return choices.get(option) is None or bool(getattr(own, option))

    def is_kept(option: str, name: str) -> bool:
        at_every_joint = name.rstrip(string.digits)
        return is_open(option) and name not in mentioned and at_every_joint not in mentioned

    return Settings(
        known={name: value for name, value in earlier.known.items() if is_kept("known", name)},
        assume=None if own.assume else earlier.assume,
        terms={name: kept for name, kept in earlier.terms.items() if is_kept("terms", name)},
        ignore=tuple(kind for kind in earlier.ignore if is_open("ignore") and kind not in own.ignore),
    )


def _as_flags(settings: Settings) -> str:
    """As `sysid identify` takes them."""
    flags = {
        "--known": [f"{name}={_spelt(value)}" for name, value in settings.known.items()],
        "--assume": [settings.assume] if settings.assume else [],
        "--with": [name for name, kept in settings.terms.items() if kept],
        "--without": [name for name, kept in settings.terms.items() if not kept],
        "--ignore": list(settings.ignore),
    }
    return " ".join(f"{flag} {','.join(items)}" for flag, items in flags.items() if items)


def _spelt(value: KnownValue) -> str:
    ends = value if isinstance(value, tuple) else (value,)
    return ":".join(f"{end:g}" if math.isfinite(end) else "" for end in ends)


def _drive_parameters(robot: Robot) -> dict[str, DriveParameter]:
    """Every one that the robot could have, by name."""
    parameters: list[DriveParameter] = []
    for motor in range(robot.size):
        for term in EVERY_TERM.values():
            parameters += parameters_of(term, motor)
    return {parameter.name: parameter for parameter in parameters}


def _for_each_joint(known: Mapping[str, Any], drives: Mapping[str, DriveParameter]) -> dict[str, Any]:
    """A drive's value without a number, as kp, is every joint's. One with a number overrides it."""
    spread = {name: known[own.coefficient.name] for name, own in drives.items() if own.coefficient.name in known}
    kinds = {own.coefficient.name for own in drives.values()}
    return spread | {name: value for name, value in known.items() if name not in kinds}


def _dictionary(given: Any, option: str, example: str) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise SysidError(f"`{option}` must be a dictionary such as {example}, and not {given!r:.60}.")
    return given or {}


def _checked_terms(terms: Mapping[str, Any], drives: Mapping[str, DriveParameter]) -> dict[str, bool]:
    """A name is a term's, for every joint, or that with a joint's number."""
    at_one_joint = dict.fromkeys(parameter.term_name for parameter in drives.values())
    names = [*EVERY_TERM, *at_one_joint]
    for name, kept in terms.items():
        if name not in names:
            raise unknown("drive term", name, names)
        if not isinstance(kept, bool | np.bool_):
            raise SysidError(f"The choice for {name} must be True or False, and not {kept!r:.60}.")
        if not kept and name.rstrip(string.digits) == "kp":
            raise SysidError("A servo cannot be without kp. To fit the torque alone, pass --objective torque.")
    return {name: bool(kept) for name, kept in terms.items()}


def _checked_known(
    robot: Robot, known: Mapping[str, Any], drives: Mapping[str, DriveParameter], assume: str | None
) -> dict[str, KnownValue]:
    """A link's value may be given as bounds, and a drive's only as a number."""
    names = [TOTAL, *physical_values(robot), *drives]
    for name, value in known.items():
        if name not in names:
            raise unknown("parameter", name, names, "Known values")
        if name in drives:
            _check_drive_value(drives[name], value)
    of_links = {name: value for name, value in known.items() if name not in drives}
    check_given(robot, of_links, assume)
    return {name: _as_floats(value) for name, value in known.items()}


def _check_drive_value(parameter: DriveParameter, value: Any) -> None:
    signed = parameter.coefficient.signed
    if _is_number(value) and (signed or value >= 0):
        return
    expected = "a number" if signed else "a number that is not negative"
    raise SysidError(f"The known {parameter.name} must be {expected}, and not {value!r:.60}.")


def _as_floats(value: Any) -> KnownValue:
    if isinstance(value, Real):
        return float(value)
    return float(value[0]), float(value[1])


def _is_number(value: Any) -> bool:
    numeric = isinstance(value, Real) and not isinstance(value, bool)
    return numeric and bool(abs(value) <= LARGEST)
