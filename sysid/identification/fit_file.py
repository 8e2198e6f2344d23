"""A Fit as one versioned JSON file."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast, get_args

import numpy as np

from sysid.arrays import Array
from sysid.backups import back_up
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.table import EVERY_TERM
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics, derive
from sysid.errors import Finding, Message, SysidError
from sysid.estimation.constants_record import TorqueConstants
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.local_discrepancy import LocalDiscrepancy
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Activity, OwnZero, Reason, Scores, Settings, TermChoice
from sysid.files import PathLike, check_output, write_text
from sysid.identification.log_records import read_log_record
from sysid.identification.motion_file import read_motion_record
from sysid.identification.options import settings_of
from sysid.notices import kinds_of, with_kinds
from sysid.plain import plain
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Robot
from sysid.toml import Table
from sysid.version import __version__
from sysid.versioned import is_of_format, read_versioned

FORMAT, VERSION = "robot-sysid fit", 2


# The Posterior's plain arrays, by their keys in the file.
_ARRAYS = {
    "mean": "mean",
    "covariance": "covariance",
    "leaning": "prior_share",
    "prior_scales": "prior_scales",
    "inadequacy": "discrepancy",
    "noise": "noise",
    "noise_density": "noise_density",
}


def write_fit_file(
    path: PathLike,
    posterior: Posterior,
    findings: Sequence[Finding],
    notices: Sequence[str],
    skipped: Mapping[str, str],
    inputs: Iterable[PathLike] = (),
) -> None:
    """None of `inputs`, nor the fit's own description and logs, is ever written over."""
    likelihood, source = posterior.likelihood, posterior.robot.source
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "settings": vars(posterior.settings),
        "logs": [{**log._asdict(), "notice_kinds": kinds_of(log.notices)} for log in posterior.logs],
        "findings": [_finding_record(finding) for finding in findings],
        "notices": notices,
        "notice_kinds": kinds_of(notices),
        "skipped": [{"name": name, "reason": reason} for name, reason in skipped.items()],
        "scores": posterior.scores,
        "scored_torque": posterior.scored_torque,
        "names": posterior.model.names,
        "units": posterior.model.units,
        **{key: getattr(posterior, name) for key, name in _ARRAYS.items()},
        "dof": posterior.dof,
        "activity": posterior.activity,
        "comparison": [
            {"term": choice.parameters[0], "evidence": choice.evidence, "kept": choice.kept, "reason": choice.reason}
            for choice in posterior.comparison
        ],
        "likelihood": {
            "terms": likelihood.drives,
            "factor": likelihood.factor,
            "target": likelihood.target,
            "dispersion": likelihood.dispersion,
            "alignment": likelihood.alignment,
            "nuisance": likelihood.nuisance,
        },
        "alignment": posterior.model.dynamics.alignment,
        "own_zeros": posterior.own_zeros,
        "local_discrepancy": posterior.local_discrepancy,
        "friction_spread": posterior.friction_spread,
        "motion": posterior.motion,
        "torque_constants": posterior.torque_constants,
        "robot": to_record(posterior.robot),
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(plain(value), allow_nan=False)}" for key, value in record.items())
    protected = [*inputs, *source.files, *(log.name for log in posterior.logs)]
    check_output(path, protected)
    if not is_of_format(path, FORMAT):
        back_up(path, "was not a fit")
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n", inputs=protected)


def read_fit_file(path: PathLike) -> tuple[Posterior, tuple[Finding, ...], tuple[str, ...], dict[str, str]]:
    """What `write_fit_file` wrote, in any release."""
    advice = "Give the file that `sysid identify -o` wrote."
    values = read_versioned(path, FORMAT, VERSION, what="fit", advice=advice).values
    robot = from_record(values.get("robot"), str(path))
    record = Table(values, "fit")
    try:
        posterior = _posterior(robot, record)
        findings = tuple(map(_finding, record.tables("findings")))
        notices = with_kinds(record.texts("notices", []), record.texts("notice_kinds", []))
        skipped = record.tables("skipped") if "skipped" in record else []
        return posterior, findings, notices, {row.text("name"): row.text("reason") for row in skipped}
    except SysidError as error:
        way_out = "Restore it, or make it again with `sysid identify`."
        raise SysidError(f"{path}: the file is damaged. {error} {way_out}") from error


def _posterior(robot: Robot, record: Table) -> Posterior:
    if robot.lengths and min(robot.lengths) <= 0:
        raise record.table("robot").wrong("lengths", "positive")
    comparison = tuple(_choice(robot, row) for row in record.tables("comparison"))
    dynamics = derive(robot)
    dynamics = Dynamics(robot, record.array("alignment", dynamics.alignment.shape, dynamics.alignment))
    model = Model(dynamics, tuple(own for choice in comparison if choice.kept for own in choice.parameters))
    if tuple(record.texts("names")) != model.names or len(set(model.names)) < len(model.names):
        raise record.wrong("names", "the parameters of its robot and its chosen terms")
    logs = tuple(map(read_log_record, record.tables("logs")))
    if not logs:
        raise record.wrong("logs", "a list of at least one log")
    return Posterior(
        model=model,
        **_arrays(model, record),
        dof=record.number("dof", low=1),
        likelihood=_likelihood(model, record.table("likelihood")),
        comparison=comparison,
        activity=_activity(robot, record.table("activity")),
        scores=Scores(*(_errors(robot, record.table("scores"), name) for name in Scores._fields)),
        settings=_settings(robot, record.table("settings")),
        logs=logs,
        local_discrepancy=_local_discrepancy(model, record),
        torque_constants=_torque_constants(model, record),
        friction_spread=record.number("friction_spread", 0.0, low=0),
        own_zeros=tuple(_own_zero(robot, row) for row in record.tables("own_zeros")) if "own_zeros" in record else (),
        motion=read_motion_record(record, robot.size),
        scored_torque=np.abs(record.array("scored_torque", (robot.size,))) if "scored_torque" in record else None,
    )


def _arrays(model: Model, record: Table) -> dict[str, Any]:
    """By their names in a Posterior."""
    count, joints = len(model.names), model.robot.size
    shapes = {
        "mean": (count,),
        "covariance": (count, count),
        "leaning": (count,),
        "prior_scales": (len(model.robot.bodies),),
        "inadequacy": (joints,),
        "noise": (joints, 2),
        "noise_density": (joints,),
    }
    arrays = {key: record.array(key, shape) for key, shape in shapes.items()}
    _check_spreads(record, arrays)
    return {name: arrays[key] for key, name in _ARRAYS.items()}


def _finding(row: Table) -> Finding:
    message = Message(row.text("source"), row.text("message")) if "source" in row else row.text("message")
    return Finding(row.text("kind"), tuple(row.texts("joints")), message)


def _finding_record(finding: Finding) -> dict[str, object]:
    if isinstance(finding.message, Message):
        return {**finding._asdict(), "source": finding.message.source, "message": finding.message.statement}
    return finding._asdict()


def _settings(robot: Robot, table: Table) -> Settings:
    return settings_of(
        robot,
        method=table.text("method"),
        known={name: _known(value) for name, value in table.table("known").values.items()},
        assume=table.text("assume", None),
        terms=table.table("terms").values,
        cutoff=table.number("cutoff", None),
        ignore=table.texts("ignore", []),
        objective=table.text("objective", None),
    )


def _choice(robot: Robot, row: Table) -> TermChoice:
    first = _drive_parameter(robot, row.table("term"))
    reason = cast(Reason, row.text("reason", choices=get_args(Reason)))
    parameters = parameters_of(first.term, first.motor, first.shape)
    return TermChoice(parameters, row.number("evidence"), row.flag("kept"), reason)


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


def _drive_parameter(robot: Robot, row: Table) -> DriveParameter:
    """In version 1 a term has one coefficient, and at most one shape parameter, which is its `scale`."""
    term = EVERY_TERM[row.text("law", choices=EVERY_TERM)]
    count = len(term.shape_parameters)
    shape = tuple(row.array("shape", (count,)).tolist()) if "shape" in row else (row.number("scale"),) * count
    if any(value <= 0 for value in shape):
        raise row.wrong("shape" if "shape" in row else "scale", "positive")
    motor = row.integer("motor", low=0, high=robot.size - 1)
    return DriveParameter(term.name, motor, shape, row.integer("place", 0, low=0, high=len(term.coefficients) - 1))


def _likelihood(model: Model, record: Table) -> Likelihood:
    drives = tuple(_drive_parameter(model.robot, row) for row in record.tables("terms"))
    if not set(model.drives) <= set(drives):
        raise record.wrong("terms", "a list that holds the chosen terms")
    target = record.values.get("target")
    rows = max(1, len(target)) if isinstance(target, list) else 1
    factor = record.array("factor", (rows, model.rigid + len(drives)))
    alignment = record.array("alignment", (rows, len(model.dynamics.misalignments))) if "alignment" in record else None
    nuisance = record.array("nuisance", (rows, _width(record, "nuisance"))) if "nuisance" in record else None
    dispersion = record.number("dispersion", low=1)
    return Likelihood(drives, factor, record.array("target", (rows,)), dispersion, alignment, nuisance)


def _width(record: Table, key: str) -> int:
    """Of a matrix's first row."""
    rows = record.values[key]
    return len(rows[0]) if isinstance(rows, list) and rows and isinstance(rows[0], list) else 0


def _local_discrepancy(model: Model, fit: Table) -> LocalDiscrepancy | None:
    """Version 1 has none."""
    if "local_discrepancy" not in fit:
        return None
    record = fit.table("local_discrepancy")
    omitted = tuple(_drive_parameter(model.robot, row) for row in record.tables("omitted"))
    places = record.values.get("misalignments")
    every = range(len(model.dynamics.misalignments))
    if not isinstance(places, list) or not all(type(place) is int and place in every for place in places):
        raise record.wrong("misalignments", f"a list of whole numbers below {len(every)}")
    count = len(omitted) + len(places)
    shape = (count, len(model.names) + count)
    covariance = record.array("covariance", shape) if count else np.zeros(shape)
    return LocalDiscrepancy(omitted, tuple(places), covariance, record.array("reversal", (model.robot.size, 2, 2)))


def _torque_constants(model: Model, fit: Table) -> TorqueConstants | None:
    if "torque_constants" not in fit:
        return None
    record, joints = fit.table("torque_constants"), model.robot.size
    values = record.array("values", (joints,))
    if not values.all():
        raise record.wrong("values", "numbers other than zero")
    width = _width(record, "root") if "root" in record else 0
    return TorqueConstants(
        values=values,
        root=record.array("root", (joints, width)),
        base_root=record.array("base_root", (model.rigid, width)),
        prior_share=record.array("prior_share", (joints,)),
        load_mass=record.number("load_mass", positive=True),
        load_link=record.text("load_link"),
    )


def _own_zero(robot: Robot, row: Table) -> OwnZero:
    return OwnZero(row.text("log"), row.integer("joint", low=0, high=robot.size - 1), row.number("angle"))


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
