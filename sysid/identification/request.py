"""What the user asks of an identification, settled before any work is done: the robot, its joints and the options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any

from sysid.errors import SysidError
from sysid.estimation.constants_record import TorqueConstants
from sysid.estimation.records import Settings
from sysid.files import PathLike
from sysid.identification.batch import Batch
from sysid.identification.fit import Fit, load_fit
from sysid.identification.options import settings_of, updated_settings
from sysid.logs.episodes import log_names
from sysid.logs.joint_choice import choose_joints, lock_as_logged
from sysid.logs.log import Log
from sysid.notices import Notice
from sysid.robot.load import load_robot
from sysid.robot.locking import select_joints
from sysid.robot.mount import Mount, mount_of
from sysid.robot.passive import with_passive
from sysid.robot.robot import Robot
from sysid.robot.torque_constants import with_torque_constants
from sysid.toml import LARGEST
from sysid.wording import listed

Logs = Log | PathLike | Iterable[Log] | Iterable[PathLike]


@dataclass(frozen=True, eq=False)
class WeighedLoad:
    """A load of known mass, and the logs in which the arm carries it."""

    logs: Batch | tuple[Log, ...]
    mass: float  # kg
    mount: Mount


@dataclass(frozen=True, eq=False)
class Request:
    robot: Robot  # with the joints that are to be fitted
    logs: Batch | Iterable[Log]  # files, or logs that are taken one at a time
    settings: Settings
    prior: Fit | None
    notices: tuple[str, ...]  # what was chosen for the user
    load: WeighedLoad | None = None
    constants: TorqueConstants | None = None  # that a weighed load gave, now or for the prior. `robot` has them.


def request_of(
    robot: Robot | PathLike,
    logs: Logs,
    choices: Mapping[str, Any],
    *,
    prior: Fit | PathLike | None = None,
    prior_name: str = "the earlier fit",
    joints: Sequence[str] | None = None,
    passive: Sequence[str] | None = None,
    columns: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_bad: bool = False,
    loaded: Logs | None = None,
    load_mass: float | None = None,
    load_link: str | None = None,
) -> Request:
    """The arguments are those of `identify`, with the options that `settings_of` takes in `choices`."""
    if not isinstance(robot, Robot | str | os.PathLike):
        raise SysidError(f"identify needs a robot, as load_robot gives it, or its name or path, and not {robot!r:.60}.")
    if isinstance(prior, str | os.PathLike):
        prior_name = os.fspath(prior)
        prior = load_fit(prior)
    if not isinstance(prior, Fit | None):
        raise SysidError(f"The prior must be a fit, as identify or load_fit gives it, and not {prior!r:.60}.")

    _check_load(loaded, load_mass, load_link)

    robot = _with_passive(robot, joints, passive, prior)
    paths, in_memory = _paths_or_logs(logs)
    source: Batch | Iterable[Log]
    if paths:
        source = Batch(tuple(log_names(paths, columns=columns)), columns, jobs, scheduler, skip_bad)
        robot, notices = _robot_for_files(robot, source, joints, prior, prior_name)
    elif columns or jobs or scheduler or skip_bad:
        raise SysidError("`columns`, `jobs`, `scheduler` and `skip_bad` are for reading files. Give the logs' paths.")
    else:
        source = in_memory
        robot, notices = _described(robot, joints), []

    constants = None
    if prior and prior.robot.joint_names == robot.joint_names:
        settings, kept = updated_settings(robot, choices, prior.settings, prior_name)
        notices += kept
        if constants := prior.posterior.torque_constants:
            of_torque = [joint.torque_constant is None for joint in prior.robot.joints]
            robot = with_torque_constants(robot, constants.values, of_torque)
            notices.append(Notice("prior-constants", f"Took the torque constants that {prior_name} found."))
    else:  # a prior of another arm is refused where it is used
        settings = settings_of(robot, **choices)
    load = None
    if loaded is not None and load_mass is not None:
        load = WeighedLoad(_loaded_logs(loaded, source), float(load_mass), mount_of(robot, load_link, "--load-link"))
    return Request(robot, source, settings, prior, tuple(notices), load, constants)


def _check_load(loaded: Logs | None, mass: Any, link: str | None) -> None:
    if loaded is None:
        if mass is not None or link is not None:
            raise SysidError("A load needs a log in which the arm carries it. Give that with --loaded (loaded=).")
    elif mass is None:
        raise SysidError("A loaded log needs the load's mass. Weigh it, and give it in kg: --load-mass (load_mass=).")
    elif not isinstance(mass, Real) or isinstance(mass, bool) or not 0 < float(mass) <= LARGEST:
        raise SysidError(f"The load's mass must be a positive number of kg, and not {mass!r:.60}.")


def _loaded_logs(loaded: Logs, bare: Batch | Iterable[Log]) -> Batch | tuple[Log, ...]:
    """Files are read as the `bare` arm's are."""
    paths, in_memory = _paths_or_logs(loaded, "log in `loaded`")
    if not paths:
        return tuple(in_memory)
    if not isinstance(bare, Batch):
        return Batch(tuple(log_names(paths, columns=None)))
    paths = tuple(log_names(paths, columns=bare.columns))
    places = set(map(os.path.realpath, bare.paths))
    if both := [path for path in paths if os.path.realpath(path) in places]:
        raise SysidError(
            f"{both[0]}: this log is given both as bare and as loaded. Name it only as the one that it is."
        )
    return replace(bare, paths=paths)


def _paths_or_logs(logs: Logs, what: str = "log") -> tuple[tuple[str, ...], Iterable[Log]]:
    """One of the two is empty. Logs are not gathered, so that a generator of long ones holds one at a time."""
    several = isinstance(logs, Iterable) and not isinstance(logs, str)
    remaining = iter(logs if several else [logs])  # type: ignore[arg-type]
    try:
        first = next(remaining)
    except StopIteration:
        raise SysidError(f"identify needs at least one {what}.") from None
    given = chain(iter([first]), remaining)
    if isinstance(first, Log):
        return (), (_checked(log, Log) for log in given)
    return tuple(os.fspath(_checked(path, str | os.PathLike)) for path in given), ()


def _checked(log: Any, expected: Any) -> Any:
    if not isinstance(log, expected):
        raise SysidError(
            f"identify needs logs, either all as read_log or Log gives them or all as paths, and not {log!r:.60}."
        )
    return log


def _with_passive(
    description: Robot | PathLike, joints: Sequence[str] | None, passive: Sequence[str] | None, prior: Fit | None
) -> Robot | PathLike:
    """Where the caller is silent, the joints that are passive in the prior stay so."""
    if passive is None and prior:
        passive = [joint.name for joint in prior.robot.joints if joint.passive]
    return with_passive(_described(description, joints), passive) if passive else description


def _described(robot: Robot | PathLike, joints: Sequence[str] | None) -> Robot:
    if not isinstance(robot, Robot):
        return load_robot(robot, joints=joints)
    return robot if joints is None else select_joints(robot, joints)


def _robot_for_files(
    description: Robot | PathLike, batch: Batch, joints: Sequence[str] | None, prior: Fit | None, prior_name: str
) -> tuple[Robot, list[str]]:
    """With the `joints`, or else the prior's, or else those that the logs have; and notices.

    The others are locked where the prior has them, or else where the logs show them.
    """
    robot = _described(description, joints)
    notices: list[str] = []
    if prior:
        earlier = prior.robot.joint_names
        if joints is None and earlier != robot.joint_names and set(earlier) <= set(robot.joint_names):
            robot = _described(description, earlier)
            notices.append(Notice("prior-joints", f"Took the joints of {prior_name}: {listed(earlier, 8)}."))
        if earlier == robot.joint_names:
            positions = {name: position for name, position in prior.robot.locked.items() if name in robot.locked}
            return select_joints(robot, earlier, positions), notices
    if joints is None and prior is None:
        return choose_joints(robot, batch.paths, columns=batch.columns)
    return lock_as_logged(robot, batch.paths, columns=batch.columns)
