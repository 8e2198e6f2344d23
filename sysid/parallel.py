"""One ordered map over independent tasks: in this process, on this machine's cores, or on a Dask cluster."""

import os
import pkgutil
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

from sysid import progress
from sysid.errors import SysidError, require
from sysid.version import __version__

Task = TypeVar("Task")
Result = TypeVar("Result")
_Finished = Generator[tuple[int, Any], None, None]  # each task's index and result, in any order
_THREADS = min(8, os.cpu_count() or 1)
_PATIENCE = 10.0  # s, for a scheduler to answer and then for its first worker


def ordered_map(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    label: str = "working",
) -> list[Result]:
    """`[function(task) for task in tasks]`, spread over `jobs` processes (default: one a core) or a cluster.

    The function and the tasks must be picklable, and a task must carry its own seed. Linear algebra runs on one
    thread a task wherever the task runs, so that its rounding does not depend on the place. The first exception
    stops the rest, as Ctrl-C does. Progress is reported under `label`.
    """
    tasks = list(tasks)
    if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
        raise SysidError(f"The number of jobs must be a whole number of at least 1, and not {jobs!r}.")
    if not tasks or (len(tasks) == 1 and scheduler is None):
        return [_numbered(function, 0, task)[1] for task in tasks]
    call = partial(_numbered, function)
    if scheduler is not None:
        finished = _on_cluster(call, tasks, scheduler)
    elif jobs == 1 or (workers := min(jobs or cores(), len(tasks))) == 1:
        finished = _here(call, tasks)
    else:
        finished = _on_cores(call, tasks, workers)
    results: dict[int, Result] = {}

    def report() -> None:
        progress.report(f"{label} ({len(results)} of {len(tasks)})", len(results) / len(tasks))

    with closing(finished), _repeating(report):
        for index, result in finished:
            results[index] = result
            report()
    return [results[index] for index in range(len(tasks))]


def threaded(function: Callable[[Task], Result], tasks: Sequence[Task], *, worth: bool = True) -> Iterator[Result]:
    """`map` on this process's cores, for NumPy work on large arrays. It runs only a few tasks ahead."""
    if len(tasks) < 2 or not worth:
        yield from map(function, tasks)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        pending = deque(pool.submit(function, task) for task in tasks[:_THREADS])
        for task in tasks[_THREADS:]:
            pending.append(pool.submit(function, task))
            yield pending.popleft().result()
        yield from (future.result() for future in pending)


@contextmanager
def single_threaded() -> Iterator[None]:
    """For linear algebra on small matrices, where its own threads cost more than they save, most of all under load."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


def cores() -> int:
    """How many this process may use, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def _repeating(report: Callable[[], None]) -> Iterator[None]:
    """Report every second, since the first of a few long tasks may be far off."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(1.0):
            report()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _numbered(function: Callable[[Any], Any], index: int, task: Any) -> tuple[int, Any]:
    with single_threaded():
        return index, function(task)


def _here(call: Callable, tasks: list) -> _Finished:
    for index, task in enumerate(tasks):
        yield call(index, task)


def _on_cores(call: Callable, tasks: list, workers: int) -> _Finished:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(workers, return_as="generator_unordered", max_nbytes=None)
    try:
        with _deaf_children():
            finished = pool(delayed(call)(*numbered) for numbered in enumerate(tasks))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # it remarks on the tasks that Ctrl-C cancels
            yield from finished
    except BrokenExecutor as error:
        raise SysidError(
            f"One of {workers} worker processes died, most likely for lack of memory. Try fewer, with --jobs."
        ) from error


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Processes that start meanwhile ignore Ctrl-C for good. This one stops them, without a traceback from each."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _on_cluster(call: Callable, tasks: list, address: str) -> _Finished:
    distributed = require("distributed", "cluster", "A Dask scheduler")
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SysidError(
            f"{address}: cannot reach a Dask scheduler there ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    try:
        _check_workers(client, address)
        for future in distributed.as_completed(
            client.map(call, range(len(tasks)), tasks, pure=False), loop=client.loop
        ):
            yield future.result()
    except distributed.KilledWorker as error:
        raise SysidError(
            f"{address}: a task killed every worker that tried it, most likely for lack of memory. "
            "Raise the workers' --memory-limit."
        ) from error
    except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise SysidError(f"{address}: the scheduler stopped or dropped the work. Check it, and run again.") from error
    finally:
        client.close()  # which cancels the tasks that are left


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError as error:
        raise SysidError(f"{address}: the scheduler has no workers. Start some with: dask worker {address}") from error
    for worker, version in client.run(pkgutil.resolve_name, "sysid.version:__version__", on_error="return").items():
        if version != __version__:
            has = f"robot-sysid {version}" if isinstance(version, str) else "no robot-sysid"
            raise SysidError(f"{address}: the worker {worker} has {has}. Install version {__version__} there, as here.")
