import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import sysid
from sysid.dynamics import cache, derivation
from sysid.dynamics.cache import derivation_of
from sysid.dynamics.geometry import geometry_of

GEOMETRY = geometry_of(sysid.load_robot("three-joint"))


@pytest.fixture(scope="module")
def right():
    return derivation.derive_afresh(GEOMETRY)


@pytest.fixture
def derived(tmp_path, monkeypatch, right):
    """The geometries that were derived afresh, with an empty cache in `tmp_path`."""
    calls = []
    monkeypatch.setenv("SYSID_CACHE", str(tmp_path))
    monkeypatch.setattr(derivation, "derive_afresh", lambda geometry: calls.append(geometry) or right)
    return calls


def test_a_derivation_comes_back_exactly(derived, right):
    assert derivation_of(GEOMETRY) == derivation_of(GEOMETRY) == right
    assert len(derived) == 1


def test_another_shape_or_version_is_derived_again(derived, monkeypatch):
    derivation_of(GEOMETRY)
    derivation_of(replace(GEOMETRY, gravity=(0.0, 0.0, -9.8100001)))
    monkeypatch.setattr(cache, "__version__", "99")
    derivation_of(GEOMETRY)
    assert len(derived) == 3


DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "one digit": lambda data: data.replace(b"9.81", b"9.91"),
    "zeros": lambda data: bytes(len(data)),
    "not text": lambda data: b"\xff\xfe" + data,
    "twice": lambda data: data + data,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(damage, derived, right, tmp_path):
    derivation_of(GEOMETRY)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert derivation_of(GEOMETRY) == derivation_of(GEOMETRY) == right
    assert len(derived) == 2


def test_another_arms_entry_is_not_taken_for_ours(derived, tmp_path):
    derivation_of(GEOMETRY)
    derivation_of(replace(GEOMETRY, gravity=(0.0, 0.0, 0.0)))
    first, second = tmp_path.iterdir()
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    derivation_of(GEOMETRY)
    assert len(derived) == 3


@pytest.mark.parametrize("obstacle", ["read-only", "a file", "a folder"])
def test_a_cache_that_cannot_be_written_is_done_without(obstacle, derived, right, tmp_path, monkeypatch):
    derivation_of(GEOMETRY)
    (entry,) = tmp_path.iterdir()
    if obstacle == "a file":
        monkeypatch.setenv("SYSID_CACHE", str(entry))
    else:
        entry.unlink()
        entry.mkdir() if obstacle == "a folder" else tmp_path.chmod(0o500)
    assert derivation_of(GEOMETRY) == right
    tmp_path.chmod(0o700)
    assert set(tmp_path.iterdir()) <= {entry}


def test_readers_and_writers_at_once_see_only_whole_entries(derived, right, tmp_path):
    def work(turn):
        if turn % 3 == 0:
            for entry in tmp_path.glob("[0-9a-f]*"):
                entry.unlink(missing_ok=True)
        return derivation_of(GEOMETRY)

    with ThreadPoolExecutor(6) as pool:
        assert all(found == right for found in pool.map(work, range(90)))
    assert len(list(tmp_path.iterdir())) == 1


def test_two_processes_agree_and_a_third_needs_no_sympy(tmp_path):
    code = (
        "import sys, sysid; found = sysid.derive(sysid.load_robot('three-joint'));"
        "print('sympy' in sys.modules); print(found.program, found.parameters)"
    )

    def start(seed):
        environment = {**os.environ, "SYSID_CACHE": str(tmp_path), "PYTHONHASHSEED": str(seed)}
        return subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, text=True)

    outputs = [process.communicate()[0].splitlines() for process in [start(1), start(2)]]
    outputs.append(start(3).communicate()[0].splitlines())
    assert outputs[0][1] == outputs[1][1] == outputs[2][1]
    assert outputs[2][0] == "False"


def test_the_default_folder_is_the_users(monkeypatch, tmp_path, derived):
    monkeypatch.delenv("SYSID_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    derivation_of(GEOMETRY)
    assert len(list((tmp_path / "robot-sysid").iterdir())) == 1
