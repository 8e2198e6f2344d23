import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from sysid import parallel, progress
from sysid.errors import Finding, SysidError
from sysid.parallel import ordered_map


@pytest.fixture(params=["here", "cores", "cluster"])
def place(request):
    if request.param == "cluster":
        return {"scheduler": request.getfixturevalue("cluster")}
    return {"jobs": 1 if request.param == "here" else 2}


def test_results_keep_their_order_and_every_bit(place):
    def work(seed):
        time.sleep(0.05 * (seed == 0))  # so that the first ends last
        return np.linalg.qr(np.random.default_rng(seed).normal(size=(200, 30)), mode="r")

    for found, seed in zip(ordered_map(work, iter(range(7)), **place), range(7), strict=True):
        np.testing.assert_array_equal(found, work(seed))


def test_work_leaves_this_process_only_when_asked(place):
    processes = ordered_map(lambda _: os.getpid(), range(4), **place)
    assert (os.getpid() in processes) == (place == {"jobs": 1})


def test_equal_tasks_are_each_run_and_none_is_no_fault(place):
    assert len(set(ordered_map(os.urandom, [16] * 4, **place))) == 4
    assert ordered_map(abs, [], **place) == []


def test_one_task_starts_no_worker():
    assert ordered_map(lambda _: os.getpid(), [0], jobs=8) == [os.getpid()]


def test_an_error_comes_back_with_its_findings(place):
    finding = Finding("sign", ("elbow",), "The torque is reversed.")

    def work(task):
        if task == 2:
            raise SysidError("two is bad", [finding])

    with pytest.raises(SysidError, match="two is bad") as caught:
        ordered_map(work, range(4), **place)
    assert caught.value.findings == (finding,)


def test_progress_climbs_to_one(place, monkeypatch):
    heard = []
    monkeypatch.setattr(progress, "_listener", lambda *news: heard.append(news))
    ordered_map(abs, range(4), label="counting", **place)
    assert {0.25, 0.5, 0.75} <= {share for _, share in heard}
    assert heard[-1] == ("counting (4 of 4)", 1)


@pytest.mark.parametrize("jobs", [0, -1, 1.5])
def test_a_senseless_number_of_jobs_is_refused(jobs):
    with pytest.raises(SysidError, match="at least 1"):
        ordered_map(abs, [1, 2], jobs=jobs)


def test_a_dead_worker_gets_a_message():
    with pytest.raises(SysidError, match="--jobs"):
        ordered_map(os._exit, [1, 1], jobs=2)


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SysidError, match=r"\[cluster\]"):
        ordered_map(abs, [1, 2], scheduler="tcp://127.0.0.1:0")


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_PATIENCE", 0.2)
    with socket.socket() as ours:  # bound and never listening, so that nothing else can answer there
        ours.bind(("127.0.0.1", 0))
        port = ours.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"http://127.0.0.1:{port}", "tcp://127.0.0.1:port", ""):
            with pytest.raises(SysidError, match="dask scheduler"):
                ordered_map(abs, [1, 2], scheduler=address)


def test_a_scheduler_without_workers_is_not_waited_for(monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    monkeypatch.setattr(parallel, "_PATIENCE", 1.0)
    with distributed.LocalCluster(n_workers=0, **options) as empty, pytest.raises(SysidError, match="no workers"):
        ordered_map(abs, [1, 2], scheduler=empty.scheduler_address)


def test_workers_of_another_version_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(parallel, "__version__", "99")
    with pytest.raises(SysidError, match="Install version 99"):
        ordered_map(abs, [1, 2], scheduler=cluster)


INTERRUPTED = """
import os, pathlib, sys, time
from sysid.parallel import ordered_map

def work(folder):
    pathlib.Path(folder, str(os.getpid())).touch()
    time.sleep(120)

try:
    ordered_map(work, [sys.argv[1]] * 6, jobs=2)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_ctrl_c_stops_the_workers_without_a_word(tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED, str(tmp_path)],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(workers := list(tmp_path.iterdir())) < 2 and process.poll() is None:
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(int(worker.name), 0)
