"""Many log files: each is read and reduced where a worker is, and only its summary travels."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from sysid.errors import Finding, SysidError, without_path
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.records import Settings
from sysid.identification.fit import Fit
from sysid.identification.stages import Summary, combine, summarise
from sysid.logs.log import Log
from sysid.logs.read import read_log
from sysid.notices import reworded
from sysid.parallel import cores, ordered_map
from sysid.robot.robot import Robot

# Rough costs, which only decide how many workers to start.
_START_SECONDS = 1.0  # to start workers
_JOINT_SECONDS = 0.05  # to reduce or to fit a short log, for each joint
_BYTES_A_SECOND = 100e6  # of a log's file
_WORKER_BYTES = 200e6  # of memory, before any log
_BYTES_A_BYTE = 4  # of memory, for each of a log's file
_LEAST_SAVING = 2 * _START_SECONDS  # two workers save half of what can run beside the longest task
_MEMORY_SHARE = 0.5  # of the machine's, which leaves room for its other programs
_ASSUMED_MEMORY = 8e9  # bytes, where the system does not say


@dataclass(frozen=True)
class Batch:
    """Log files, and how to read them."""

    paths: tuple[str, ...]
    columns: Mapping[str, Any] | None = None  # as for `read_log`
    jobs: int | None = None  # by default, as many as save time and fit in memory
    scheduler: str | None = None  # the address of a Dask cluster
    skip_bad: bool = False

    def __post_init__(self) -> None:
        _check_distinct(self.paths)


@dataclass(frozen=True)
class LogFit:
    """What one log says on its own."""

    name: str
    parameters: Mapping[str, ParameterEstimate]
    error: float  # held out, as a share of the torque
    findings: tuple[Finding, ...]


class UnusableLogs(SysidError):
    """Some logs of a batch cannot be used. `errors` has each one's own, by its path."""

    def __init__(self, message: str, errors: Mapping[str, SysidError] | None = None) -> None:
        self.errors = dict(errors or {})
        super().__init__(message, [finding for error in self.errors.values() for finding in error.findings])


def summarise_all(
    robot: Robot, logs: Batch | Iterable[Log], settings: Settings
) -> tuple[list[Summary], dict[str, str]]:
    """A summary of each log, and by its path why any was skipped."""
    if isinstance(logs, Batch):
        return summarise_files(robot, logs, settings)
    return [summarise(robot, log, settings) for log in logs], {}


def summarise_files(robot: Robot, batch: Batch, settings: Settings) -> tuple[list[Summary], dict[str, str]]:
    """The summaries in the order of the paths, and by its path why any log was skipped.

    Every log is tried before any is complained of, so that one error names all the bad ones.
    """
    sizes = [_size(Path(path)) for path in batch.paths]
    seconds = [_JOINT_SECONDS * robot.size + size / _BYTES_A_SECOND for size in sizes]
    jobs = _jobs(batch, seconds, memory_each=_WORKER_BYTES + _BYTES_A_BYTE * max(sizes))

    work = partial(_summarise_file, robot, settings, batch.columns)
    tasks = [(path, os.path.abspath(path)) for path in batch.paths]
    results = ordered_map(work, tasks, jobs=jobs, scheduler=batch.scheduler, label="reading logs")

    summaries = [result for result in results if isinstance(result, Summary)]
    errors = {path: result for path, result in zip(batch.paths, results, strict=True) if isinstance(result, SysidError)}
    if errors and not (batch.skip_bad and summaries):
        raise UnusableLogs(_refusal(batch, errors), errors)
    return summaries, {path: str(error) for path, error in errors.items()}


def fit_each(
    robot: Robot, batch: Batch, summaries: Sequence[Summary], settings: Settings, earlier: Fit | None = None
) -> list[LogFit]:
    """Fit each log apart. A planar arm's masses and lengths are among the parameters, as in a fit's own table."""
    seconds = [_JOINT_SECONDS * robot.size] * len(summaries)
    jobs = _jobs(batch, seconds, memory_each=_WORKER_BYTES)
    work = partial(_fit_one, robot, settings, earlier)
    return ordered_map(work, summaries, jobs=jobs, scheduler=batch.scheduler, label="fitting logs")


def _summarise_file(
    robot: Robot, settings: Settings, columns: Mapping[str, Any] | None, task: tuple[str, str]
) -> Summary | SysidError:
    """A worker may be in another folder, so it opens the absolute path, and speaks of the name that the user gave."""
    name, absolute = task
    path = name if os.path.abspath(name) == absolute else absolute
    try:
        # No variable holds the log, so that its samples can go early.
        return summarise(robot, _renamed_log(read_log(path, robot, columns=columns), path, name), settings)
    except SysidError as error:
        return _renamed_error(error, path, name)


def _fit_one(robot: Robot, settings: Settings, earlier: Fit | None, summary: Summary) -> LogFit:
    name = summary.record.name
    try:
        fit = combine(robot, [summary], settings, earlier)
        parameters = dict(fit.parameters if robot.lengths else fit.posterior.estimates)
    except SysidError as error:
        raise _renamed_error(error, name, name) from error
    return LogFit(name, parameters, float(fit.scores.held_out[-1]), fit.findings)


def _renamed_log(log: Log, path: str, name: str) -> Log:
    notices = tuple(reworded(notice, notice.replace(path, name)) for notice in log.notices)
    return replace(log, name=name, notices=notices)


def _renamed_error(error: SysidError, path: str, name: str) -> SysidError:
    """With `name` in place of `path`, and at the head of the message."""
    message = str(error).replace(path, name)
    if without_path(message, name) == message:
        message = f"{name}: {message}"
    findings = [finding._replace(message=finding.message.replace(path, name)) for finding in error.findings]
    return SysidError(message, findings)


def _refusal(batch: Batch, errors: Mapping[str, SysidError]) -> str:
    """Logs with the same fault are listed together."""
    if len(batch.paths) == 1 and batch.scheduler is None:
        return str(errors[batch.paths[0]])
    paths_by_fault: dict[str, list[str]] = {}
    for path, error in errors.items():
        paths_by_fault.setdefault(without_path(str(error), path), []).append(path)

    lines = [f"{len(errors)} of {len(batch.paths)} logs cannot be used."]
    lines += [f"{', '.join(paths)}: {fault}" for fault, paths in paths_by_fault.items()]
    if len(errors) < len(batch.paths):
        lines.append("Mend them, or add --skip-bad to go on without them.")
    if batch.scheduler is not None:
        lines.append("A cluster's workers must find the logs at the same paths as this machine does.")
    return "\n".join(lines)


def _check_distinct(paths: Sequence[str]) -> None:
    if not paths:
        raise SysidError("Name at least one log.")
    seen: dict[str, str] = {}
    for path in paths:
        place = os.path.realpath(path)
        if place in seen:
            also = "" if seen[place] == path else f" (also as {seen[place]})"
            raise SysidError(f"{path}: this log is named twice{also}, which would narrow the intervals. Name it once.")
        seen[place] = path


def _jobs(batch: Batch, seconds: Sequence[float], memory_each: float) -> int | None:
    """How many workers to start for tasks of these lengths: the user's choice, or 1 unless more save time."""
    if batch.jobs is not None or batch.scheduler is not None:
        return batch.jobs
    beside_the_longest = sum(seconds) - max(seconds, default=0)
    if beside_the_longest < _LEAST_SAVING:
        return 1
    within_memory = int(_MEMORY_SHARE * _memory() / memory_each)
    return max(1, min(cores(), within_memory))


def _size(path: Path) -> int:
    """In bytes. A ROS 2 bag is a folder. What is wrong with a path is left for its reader to say."""
    try:
        files = path.iterdir() if path.is_dir() else [path]
        return sum(file.stat().st_size for file in files)
    except OSError:
        return 0


def _memory() -> float:
    """The machine's, in bytes."""
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):  # Windows does not say
        return _ASSUMED_MEMORY
