"""Many log files: each is read and reduced where a worker is, and only its summary travels."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sysid.errors import Finding, SysidError
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.records import Settings
from sysid.files import PathLike
from sysid.identification.fit import Fit
from sysid.identification.stages import Summary, combine, summarise
from sysid.logs.log import Log
from sysid.logs.read import read_log
from sysid.parallel import cores, ordered_map
from sysid.robot.robot import Robot

# Rough costs, which only decide how many workers to start.
_START_SECONDS = 1.0  # to start workers
_JOINT_SECONDS = 0.05  # to reduce or to fit a short log, for each joint
_BYTES_A_SECOND = 100e6
_WORKER_BYTES = 200e6  # of memory, before any log
_BYTES_A_BYTE = 4  # of memory, for each of a log's file


class Skipped(NamedTuple):
    """A log that could not be used. The error's message begins with its path."""

    path: str
    error: SysidError


@dataclass(frozen=True)
class LogFit:
    """What one log says on its own."""

    name: str
    parameters: Mapping[str, ParameterEstimate]
    error: float  # held out, as a share of the torque
    findings: tuple[Finding, ...]


def summarise_files(
    robot: Robot,
    paths: Iterable[PathLike],
    settings: Settings,
    *,
    columns: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_unreadable: bool = False,
) -> tuple[list[Summary], list[Skipped]]:
    """The summaries in the order of `paths`, and the logs that were left out.

    Every log is tried before any is complained of, so that one error names all the bad ones. By default, workers
    are started only where they save time, and no more than memory holds.
    """
    names = [os.fspath(path) for path in paths]
    _check_distinct(names)
    if jobs is None and scheduler is None:
        sizes = [_size(Path(name)) for name in names]
        seconds = [_JOINT_SECONDS * robot.size + size / _BYTES_A_SECOND for size in sizes]
        jobs = _workers(seconds, _WORKER_BYTES + _BYTES_A_BYTE * max(sizes))
    work = partial(_summarise_file, robot, settings, columns)
    tasks = [(name, os.path.abspath(name)) for name in names]
    results = ordered_map(work, tasks, jobs=jobs, scheduler=scheduler, label="reading logs")
    summaries = [result for result in results if not isinstance(result, Skipped)]
    skipped = [result for result in results if isinstance(result, Skipped)]
    if skipped and not (skip_unreadable and summaries):
        raise _refusal(skipped, len(names), scheduler)
    return summaries, skipped


def fit_each(
    robot: Robot,
    summaries: Sequence[Summary],
    settings: Settings,
    earlier: Fit | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[LogFit]:
    """Fit each log apart. A planar arm's masses and lengths are among the parameters, as in a fit's own table."""
    if jobs is None and scheduler is None:
        jobs = _workers([_JOINT_SECONDS * robot.size] * len(summaries), _WORKER_BYTES)
    work = partial(_fit_one, robot, settings, earlier)
    return ordered_map(work, summaries, jobs=jobs, scheduler=scheduler, label="fitting logs")


def _summarise_file(
    robot: Robot, settings: Settings, columns: Mapping[str, Any] | None, task: tuple[str, str]
) -> Summary | Skipped:
    """A worker may be in another folder, so it opens the absolute path, and speaks of the name that the user gave."""
    name, absolute = task
    path = name if os.path.abspath(name) == absolute else absolute
    try:
        return summarise(robot, _renamed(read_log(path, robot, columns=columns), path, name), settings)
    except SysidError as error:
        return Skipped(name, _named(error, name, lambda message: message.replace(path, name)))


def _renamed(log: Log, path: str, name: str) -> Log:
    notices = tuple(notice.replace(path, name) for notice in log.notices)
    return replace(log, name=log.name.replace(path, name), notices=notices)


def _fit_one(robot: Robot, settings: Settings, earlier: Fit | None, summary: Summary) -> LogFit:
    try:
        fit = combine(robot, [summary], settings, earlier)
        parameters = dict(fit.parameters if robot.lengths else fit.posterior.estimates)
    except SysidError as error:
        raise _named(error, summary.record.name) from error
    return LogFit(summary.record.name, parameters, float(fit.scores.held_out[-1]), fit.findings)


def _named(error: SysidError, name: str, reword: Callable[[str], str] = str) -> SysidError:
    message = reword(str(error))
    findings = [finding._replace(message=reword(finding.message)) for finding in error.findings]
    return SysidError(message if message.startswith(name) else f"{name}: {message}", findings)


def _refusal(skipped: Sequence[Skipped], count: int, scheduler: str | None) -> SysidError:
    """Logs with the same fault are listed together."""
    if count == 1 and scheduler is None:
        return skipped[0].error
    faults: dict[str, list[str]] = {}
    for path, error in skipped:
        faults.setdefault(str(error).removeprefix(path), []).append(path)
    lines = [f"{len(skipped)} of {count} logs cannot be used."]
    lines += [f"{', '.join(paths)}{fault}" for fault, paths in faults.items()]
    if len(skipped) < count:
        lines.append("Mend them, or add --skip-bad to go on without them.")
    if scheduler is not None:
        lines.append("A cluster's workers must find the logs at the same paths as this machine does.")
    return SysidError("\n".join(lines), [finding for _, error in skipped for finding in error.findings])


def _check_distinct(names: Sequence[str]) -> None:
    if not names:
        raise SysidError("Name at least one log.")
    seen: dict[str, str] = {}
    for name in names:
        if (place := os.path.realpath(name)) in seen:
            also = "" if seen[place] == name else f" (also as {seen[place]})"
            raise SysidError(f"{name}: this log is named twice{also}, which would narrow the intervals. Name it once.")
        seen[place] = name


def _size(path: Path) -> int:
    """In bytes. A ROS 2 bag is a folder. What is wrong with a path is left for its reader to say."""
    try:
        return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    except OSError:
        return 0


def _workers(seconds: Sequence[float], memory_each: float) -> int:
    """How many to start for tasks of these lengths: 1 unless they save more than they cost."""
    if sum(seconds) - max(seconds, default=0) < 2 * _START_SECONDS:
        return 1
    return max(1, min(cores(), int(_memory() / 2 / memory_each)))


def _memory() -> float:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):  # Windows does not say
        return 8e9
