"""The first stage of an identification with a weighed load, which finds the torque constants as it goes.

A log's lag, outliers and noise are found in N·m, and the constants from logs so reduced. So the two alternate.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from sysid.arrays import Array
from sysid.consistency.given import known_of_links
from sysid.diagnostics.model_lines import with_model_file
from sysid.diagnostics.raw import screen_raw
from sysid.diagnostics.screen import screen
from sysid.diagnostics.stopping import IGNORABLE, stop_at
from sysid.diagnostics.weighed_load import check_load_shows
from sysid.dynamics.rigid import derive
from sysid.errors import SysidError
from sysid.estimation.constants.first_guess import first_guess
from sysid.estimation.constants.joint_fit import JointFit, LoadedLogs
from sysid.estimation.constants_record import TorqueConstants
from sysid.estimation.load_effect import PlanarLengths
from sysid.estimation.motion.carried import carried
from sysid.estimation.records import Settings
from sysid.identification.batch import Batch, summarise_all
from sysid.identification.objective import torque_varies
from sysid.identification.planar_lengths import planar_lengths
from sysid.identification.request import Request, WeighedLoad
from sysid.identification.stages import Summary, check_new_logs, combine
from sysid.logs.conversion import reconverted
from sysid.logs.log import Log
from sysid.logs.read import read_log
from sysid.robot.robot import Robot
from sysid.robot.torque_constants import stated_constants, unit_transmission, with_torque_constants
from sysid.signals.prepare import Signals, prepare

_PASSES = 5  # most logs need two. What the last would still change is counted in the intervals.
_SETTLED = 0.4  # standard errors: a smaller change of a constant is not worth another pass
_LINEAR_TURN = 0.15  # rad: beyond this, a planar link with its load is measured from its new first moment
_FIRST_LOGS = 2  # of each kind, for the first guess

Source = Batch | Sequence[Log]


def calibrate(request: Request, load: WeighedLoad) -> tuple[Request, list[Summary], dict[str, str]]:
    """The request with its constants, the summaries as those of bare logs in N·m, and why any log was skipped."""
    if request.prior:
        raise SysidError(
            "An earlier fit has its scale already, so it cannot be updated with a weighed load. Give its logs and the "
            "loaded ones together, without --prior."
        )
    described, settings = request.robot, request.settings
    if _lacks_torque(described, load.logs):
        return request, *_of_motion(request, load)
    bare = request.logs if isinstance(request.logs, Batch) else tuple(request.logs)
    constants, of_torque = _first_constants(described, bare, load, settings)
    turn = 0.0
    for count in range(1, _PASSES + 1):
        robot = with_torque_constants(described, constants, of_torque)
        without, skipped = _summaries(robot, bare, settings, ["current"])
        carrying, also_skipped = _loaded_summaries(robot, load.logs, settings, turn)
        check_new_logs([summary.record for summary in (*without, *carrying)], ())
        logs = LoadedLogs(
            robot=robot,
            settings=settings,
            bare=[summary.reduced for summary in without if summary.reduced],
            loaded=[summary.reduced for summary in carrying if summary.reduced],
            mount=load.mount,
            lengths=_lengths(robot, without, settings, load),
            constants=constants,
            stated=stated_constants(described),
        )
        if not logs.bare:
            raise SysidError("Torque constants are found from the logs' effort. Leave out --objective motion.")
        if count == 1:
            weighed = logs.fitted(None)
            check_load_shows(carrying[0].record.name, load.mass, float(weighed.body[0]), weighed.mass_std)
        fit = logs.fitted(load.mass)
        if _is_settled(fit) or count == _PASSES:
            break
        constants = constants * fit.factors
        if abs(fit.turn) > _LINEAR_TURN:
            turn += fit.turn

    found = TorqueConstants(constants, fit.root, fit.base_root, fit.prior_share, load.mass, load.mount.link)
    unloaded = [summary._replace(reduced=own) for summary, own in zip(carrying, logs.unloaded(fit), strict=True)]
    return replace(request, robot=robot, constants=found), [*without, *unloaded], skipped | also_skipped


def _lacks_torque(robot: Robot, source: Source) -> bool:
    """Whether the first log is of servos or of a free swing. One that cannot be read is reported later."""
    if all(joint.passive for joint in robot.joints):
        return True
    try:
        log = read_log(source.paths[0], robot, columns=source.columns) if isinstance(source, Batch) else source[0]
    except SysidError:
        return False
    return log.command is not None and not torque_varies(log)


def _of_motion(request: Request, load: WeighedLoad) -> tuple[list[Summary], dict[str, str]]:
    """There are no constants to find. The loaded logs are marked, and set the scale in the second stage."""
    robot, settings = request.robot, request.settings
    effect = carried(derive(robot), load.mount, load.mass, settings.known)
    without, skipped = summarise_all(robot, request.logs, settings)
    carrying, also_skipped = summarise_all(robot, load.logs, settings)
    marked = [own._replace(recording=own.recording and replace(own.recording, load=effect)) for own in carrying]
    return [*without, *marked], skipped | also_skipped


def _is_settled(fit: JointFit) -> bool:
    small = np.abs(fit.factors - 1) < _SETTLED * np.minimum(fit.stds, 1)
    return bool(small.all()) and abs(fit.turn) <= _LINEAR_TURN


def _loaded_summaries(
    robot: Robot, source: Source, settings: Settings, turn: float
) -> tuple[list[Summary], dict[str, str]]:
    """A load beside a planar link's line is like a wrong zero. `turn` is added to the last angle, to undo that."""
    shift = turn * np.eye(robot.size)[-1]
    if not isinstance(source, Batch):
        source = [replace(log, q=log.q + shift) for log in source] if turn else source
    elif robot.transmission:
        robot = replace(robot, transmission=replace(robot.transmission, zero=robot.transmission.zero + shift))
    expected = ["current"] if robot.lengths is None else ["current", "zero", "absolute", "sign", "gravity"]
    summaries, skipped = _summaries(robot, source, replace(settings, objective="torque"), expected)
    return [_turned_back(summary, turn) for summary in summaries], skipped


def _turned_back(summary: Summary, turn: float) -> Summary:
    """A gear's ripple stays where it is, whatever the load."""
    assert summary.reduced
    *others, last = summary.reduced.errors_by_position
    last = replace(last, bins=last.bins - round(turn / last.width))
    return summary._replace(reduced=replace(summary.reduced, errors_by_position=(*others, last)))


def _summaries(
    robot: Robot, source: Source, settings: Settings, expected: list[str]
) -> tuple[list[Summary], dict[str, str]]:
    """With this robot's constants, and without the `expected` kinds of finding."""
    logs = source if isinstance(source, Batch) else (reconverted(log, robot) for log in source)
    try:
        summaries, skipped = summarise_all(robot, logs, replace(settings, ignore=(*settings.ignore, *expected)))
    except SysidError as error:
        if any(finding.kind in expected for finding in error.findings):  # beside a mistake, which alone is named
            mistakes = [own for own in error.findings if own.kind in IGNORABLE and own.kind not in expected]
            stop_at(with_model_file(robot, mistakes), settings.ignore)
        raise
    kept = [tuple(finding for finding in own.findings if finding.kind not in expected) for own in summaries]
    return [own._replace(findings=findings) for own, findings in zip(summaries, kept, strict=True)], skipped


def _lengths(robot: Robot, bare: Sequence[Summary], settings: Settings, load: WeighedLoad) -> PlanarLengths | None:
    """A known mass would make them depend on the constants, so of the links' values only lengths count as known."""
    of_torque = [summary._replace(recording=None) for summary in bare if summary.reduced]
    if robot.lengths is None or not of_torque:
        return None
    scaled = set(known_of_links(robot, settings.known)) - {f"l{k + 1}" for k in range(robot.size)}
    known = {name: value for name, value in settings.known.items() if name not in scaled}
    return planar_lengths(combine(robot, of_torque, replace(settings, known=known)), load.mount)


def _first_constants(robot: Robot, bare: Source, load: WeighedLoad, settings: Settings) -> tuple[Array, Sequence[bool]]:
    """With whether each joint's column is named as a torque."""
    unit = with_torque_constants(robot, np.ones(robot.size), [False] * robot.size)
    without, carrying = (_first_logs(unit, source, settings) for source in (bare, load.logs))
    names = {log.conversion.of_torque: log.name for log, _ in (*without, *carrying) if log.conversion}
    if len(names) > 1:
        first, second, *_ = names.values()
        raise SysidError(
            f"{first} and {second}: by their columns' names, one has torque where the other has not. "
            "Choose the same signal of both with --effort."
        )
    of_bare, of_loaded = ([signals for _, signals in logs] for logs in (without, carrying))
    guess = first_guess(derive(robot), unit_transmission(robot), of_bare, of_loaded, load.mount)
    return guess, next(iter(names), [False] * robot.size)


def _first_logs(robot: Robot, source: Source, settings: Settings) -> list[tuple[Log, Signals]]:
    """The first few that can be used. If bad ones may be skipped, only all of them being bad is an error."""
    errors: list[SysidError] = []

    def usable() -> Iterable[tuple[Log, Signals]]:
        for given in source.paths if isinstance(source, Batch) else source:
            try:
                if isinstance(given, Log):
                    yield _prepared(robot, reconverted(given, robot), settings)
                elif isinstance(source, Batch):
                    yield _prepared(robot, read_log(given, robot, columns=source.columns), settings)
            except SysidError as error:
                if not (isinstance(source, Batch) and source.skip_bad):
                    raise
                errors.append(error)

    if found := list(islice(usable(), _FIRST_LOGS)):
        return found
    raise errors[0]


def _prepared(robot: Robot, log: Log, settings: Settings) -> tuple[Log, Signals]:
    if log.tau is None or any(joint.passive for joint in robot.joints):
        raise SysidError(
            f"{log.name}: torque constants are found from the effort of every joint, which this log lacks. Choose its "
            "columns with --effort, or leave out --loaded."
        )
    screen_raw(robot, log, settings.ignore)
    signals = prepare(robot, log, cutoff=settings.cutoff)
    screen(robot, log, signals, settings.ignore)
    return log, signals
