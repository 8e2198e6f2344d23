"""A Fit as one versioned JSON file."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, Term
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.errors import Finding, SysidError
from sysid.files import PathLike, write_text
from sysid.identification.fit import Fit
from sysid.identification.records import Activity, Choice, Likelihood, LogRecord, Scores
from sysid.identification.settings import settings_of
from sysid.logs.effort import Caveat
from sysid.plain import plain
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Robot
from sysid.toml import LARGEST, Table
from sysid.version import __version__
from sysid.versioned import read_versioned

FORMAT, VERSION = "robot-sysid fit", 2

# Version 1 has a log's caveats only as notices. These words are in those that its one release wrote.
_VERSION_1_CAVEATS = {
    Caveat.CURRENT: ") is motor current, not torque",
    Caveat.PERHAPS_CURRENT: "drivers may publish motor current as effort",
    Caveat.COMMAND: ") is a command, which",
}


def save_fit(fit: Fit, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "settings": vars(fit.settings),
        "logs": fit.logs,
        "findings": fit.findings,
        "scores": fit.scores,
        "names": fit.model.names,
        "units": fit.model.units,
        **{name: getattr(fit, name) for name in _shapes(fit.model)},
        "dof": fit.dof,
        "activity": fit.activity,
        "comparison": fit.comparison,
        "likelihood": vars(fit.likelihood),
        "robot": to_record(fit.robot),
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(plain(value), allow_nan=False)}" for key, value in record.items())
    protected = [*inputs, fit.robot.source.path, fit.robot.source.urdf_path, *(log.name for log in fit.logs)]
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n", inputs=protected)


def load_fit(path: PathLike) -> Fit:
    """Read what `Fit.save` wrote."""
    advice = "Give the file that `sysid identify -o` wrote."
    record = read_versioned(path, FORMAT, VERSION, what="fit", advice=advice).values
    robot = from_record(record.get("robot"), str(path))
    try:
        return _fit(robot, Table(record, "fit"))
    except SysidError as error:
        way_out = "Restore it, or make it again with `sysid identify`."
        raise SysidError(f"{path}: the file is damaged. {error} {way_out}") from error


def _shapes(model: Model) -> dict[str, tuple[int, ...]]:
    """The Fit's plain arrays."""
    weights, joints = len(model.names), model.robot.size
    return {
        "mean": (weights,),
        "covariance": (weights, weights),
        "leaning": (weights,),
        "prior_scales": (len(model.robot.bodies),),
        "inadequacy": (joints,),
        "noise": (joints, 2),
        "noise_density": (joints,),
    }


def _fit(robot: Robot, record: Table) -> Fit:
    if robot.lengths and min(robot.lengths) <= 0:
        raise record.table("robot").wrong("lengths", "positive")
    comparison = tuple(
        Choice(_term(robot, row.table("term")), row.number("evidence"), row.flag("kept"), row.text("reason"))
        for row in record.tables("comparison")
    )
    model = Model(derive(robot), tuple(choice.term for choice in comparison if choice.kept))
    if tuple(record.texts("names")) != model.names or len(set(model.names)) < len(model.names):
        raise record.wrong("names", "the parameters of its robot and its chosen terms")
    arrays = {name: record.array(name, shape) for name, shape in _shapes(model).items()}
    _check_spreads(record, arrays)
    logs = tuple(map(_log, record.tables("logs")))
    if not logs:
        raise record.wrong("logs", "a list of at least one log")
    settings = record.table("settings")
    return Fit(
        model=model,
        **arrays,
        dof=record.number("dof", low=1),
        likelihood=_likelihood(model, record.table("likelihood")),
        activity=_activity(robot, record.table("activity")),
        scores=Scores(*(_errors(robot, record.table("scores"), name) for name in Scores._fields)),
        comparison=comparison,
        findings=tuple(
            Finding(f.text("kind"), tuple(f.texts("joints")), f.text("message")) for f in record.tables("findings")
        ),
        settings=settings_of(
            robot,
            method=settings.text("method"),
            known={name: _known(value) for name, value in settings.table("known").values.items()},
            assume=settings.text("assume", None),
            terms=settings.table("terms").values,
            cutoff=settings.number("cutoff", None),
            ignore=settings.texts("ignore", []),
        ),
        logs=logs,
    )


def _check_spreads(record: Table, arrays: dict[str, Array]) -> None:
    for name, values in arrays.items():
        if name != "mean" and (np.diag(values) if name == "covariance" else values).min() < 0:
            raise record.wrong(name, "without negative spreads")
    sizes = np.sqrt(np.diag(arrays["covariance"])) + 1e-100
    correlation = arrays["covariance"] / sizes / sizes[:, None]
    if np.abs(correlation - correlation.T).max() > 1e-6 or np.linalg.eigvalsh(correlation)[0] < -1e-6:
        raise record.wrong("covariance", "symmetric and positive semi-definite")


def _known(value: Any) -> Any:
    """A bound that is open is stored as null."""
    if isinstance(value, list) and len(value) == 2:
        return tuple(far if end is None else end for end, far in zip(value, (-math.inf, math.inf), strict=True))
    return value


def _term(robot: Robot, row: Table) -> Term:
    law = row.text("law", choices=LAWS)
    return Term(law, row.integer("motor", low=0, high=robot.size - 1), row.number("scale", positive=law == "stribeck"))


def _likelihood(model: Model, record: Table) -> Likelihood:
    terms, target = tuple(_term(model.robot, row) for row in record.tables("terms")), record.values.get("target")
    if not set(model.terms) <= set(terms):
        raise record.wrong("terms", "a list that holds the chosen terms")
    rows = max(1, len(target)) if isinstance(target, list) else 1
    factor = record.array("factor", (rows, model.rigid + len(terms)))
    return Likelihood(terms, factor, record.array("target", (rows,)), record.number("dispersion", low=1))


def _activity(robot: Robot, record: Table) -> Activity:
    activity = Activity(*(record.array(name, (robot.size,)) for name in Activity._fields))
    if activity.torque.min() <= 0:
        raise record.wrong("torque", "positive")
    return activity


def _errors(robot: Robot, record: Table, name: str) -> tuple[float, ...]:
    """The error of a joint whose torque was not used is stored as null."""
    values = record.values.get(name)
    if not isinstance(values, list) or len(values) != robot.size + 1:
        raise record.wrong(name, f"a list of {robot.size + 1} numbers")
    return tuple(Table({name: value}, record.where).number(name, math.nan, low=0) for value in values)


def _log(row: Table) -> LogRecord:
    return LogRecord(
        name=row.text("name"),
        sha256=row.text("sha256"),
        samples=row.integer("samples", low=1, high=LARGEST),
        seconds=row.number("seconds", positive=True),
        rate=row.number("rate", positive=True),
        cutoff=row.number("cutoff", positive=True),
        lag=row.number("lag"),
        lag_std=row.number("lag_std", low=0),
        notices=tuple(row.texts("notices")),
        caveats=_caveats(row),
    )


def _caveats(log: Table) -> tuple[Caveat, ...]:
    if "caveats" not in log:
        notices = " ".join(log.texts("notices"))
        return tuple(caveat for caveat, words in _VERSION_1_CAVEATS.items() if words in notices)
    if not set(log.texts("caveats")) <= set(Caveat):
        raise log.wrong("caveats", f"among {', '.join(Caveat)}")
    return tuple(map(Caveat, log.texts("caveats")))
