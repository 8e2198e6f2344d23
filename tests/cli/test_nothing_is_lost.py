"""Closed pipes, full disks and signals, and the files that a command must not write over."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import two_link_runs
from exact_fits import exact_fit

import sysid
from sysid.cli.main import main
from sysid.export.write_model import write_model
from sysid.files import shipped, write_texts
from sysid.simulation.as_logged import write_log

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX pipes and signals")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_link_runs.fit().save("fit.json")
    write_log(Path("run.csv"), two_link_runs.run().log, two_link_runs.fit().robot)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "w")


@posix
def test_a_closed_pipe_loses_no_fit_and_hides_no_failure(monkeypatch):
    log = two_link_runs.run().log
    write_log(Path("off.csv"), replace(log, tau=3 * log.tau), two_link_runs.fit().robot)
    for line, status in {
        "identify two-link run.csv -o new.json": 0,
        "validate new.json off.csv": 1,
        "validate new.json absent.csv": 2,
        "derive two-link": 0,
    }.items():
        with closed_pipe() as out, closed_pipe() as err, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            assert main(line.split()) == status


@posix
@pytest.mark.parametrize("line", ["--help", "derive two-link", "export fit.json -o arm.urdf --json"])
def test_a_result_that_cannot_be_printed_is_an_error(line, capsys, monkeypatch):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert main(line.split()) == 2
    assert "No space left" in capsys.readouterr().err


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGINT", 130)])
def test_a_signal_while_writing_leaves_nothing_behind(name, status, monkeypatch):
    before, number = contents(), getattr(signal, name)
    handler = signal.getsignal(number)
    if handler == signal.SIG_IGN:
        pytest.skip(f"the tests were started with {name} ignored")
    monkeypatch.setattr(os, "replace", lambda *paths: signal.raise_signal(number))
    assert main(["controller", "fit.json", "-o", "new/deep/arm.c"]) == status
    assert contents() == before
    assert signal.getsignal(number) == handler


def test_files_that_belong_together_are_written_all_or_none(monkeypatch):
    def filling(path, text, **options):
        path.write_bytes(text.encode())
        if text == "second":
            raise OSError(errno.ENOSPC, "No space left on device")

    before = contents()
    monkeypatch.setattr(Path, "write_text", filling)
    with pytest.raises(sysid.SysidError, match=r"b\.txt: cannot write: No space"):
        write_texts({Path("fit.json"): "first", Path("new/b.txt"): "second"})
    assert contents() == before


def test_the_users_own_header_is_not_written_over(capsys):
    Path("mine.h").write_text("int mine;\n")
    before = contents()
    assert main(["controller", "fit.json", "-o", "mine.c"]) == 2
    assert "mine.h: this file" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "mine"),
    [
        ("simulate two-link -o new.csv", "new.truth.json"),
        ("excite two-link -o real.yaml --duration 4 --iterations 1 --rate 50", "real.yaml"),
        ("identify two-link -o real.json run.csv", "real.json"),
        ("demo -o shown", "shown/run.csv"),
        ("demo -o shown", "shown/torque.png"),
    ],
)
def test_the_users_own_file_gets_one_backup(line, mine):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("mine")
    assert main(line.split()) == 0
    assert {path: path.read_text() for path in Path().rglob("*.bak")} == {Path(f"{mine}.bak"): "mine"}


@pytest.mark.parametrize(
    "line",
    [
        "identify two-link run.csv -o fit.json",
        "controller fit.json -o arm.c",
        "export fit.json -o arm.urdf",
        "excite two-link -o motion.csv --duration 4 --iterations 1 --rate 50",
        "excite two-link -o motion.yaml --duration 4 --iterations 1 --rate 50",
        "simulate short.toml -o new.csv",
    ],
)
def test_a_command_replaces_what_it_wrote_before(line, monkeypatch):
    monkeypatch.setattr("sysid.control.robustness.ARMS", 2)
    Path("short.toml").write_text('like = "two-link"\nduration = 2\n')
    assert main(line.split()) == main(line.split()) == 0


@pytest.mark.parametrize(("carry", "edit"), [(shutil.copytree, ""), (shutil.move, ""), (shutil.move, "<!-- new -->")])
def test_the_description_is_known_again_in_another_folder(carry, edit):
    Path("old").mkdir()
    robot = sysid.load_robot(shutil.copy(shipped("models") / "six-joint.urdf", "old/arm.urdf"))
    fit = exact_fit(robot, robot, change=0.001)
    carry("old", "new")
    with open("new/arm.urdf", "a") as file:
        file.write(edit)
    before = contents()
    with pytest.raises(sysid.SysidError, match="the description that the fit was made from"):
        write_model(fit, "new/arm.urdf")
    assert contents() == before


@posix
def test_workers_start_although_the_shell_has_closed_stderr():
    Path("other.csv").write_text("".join(Path("run.csv").read_text().splitlines(keepends=True)[:-500]))
    words = [sys.executable, "-m", "sysid", "identify", "two-link", "run.csv", "other.csv", "--jobs", "2"]
    line = shlex.join([*words, "--exclude", "2:3", "-o", "both.json"]) + " 2>&- >&-"
    assert subprocess.run(line, shell=True).returncode == 0
    for record in sysid.load_fit("both.json").logs:
        assert any("0 to 2 s and 3 to" in notice for notice in record.notices)
