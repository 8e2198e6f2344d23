"""Where PyBullet has no wheel it is not installed, and each command either works or says how to get it."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from sysid.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
INSTALL = 'pip install ".[sim]"'


@pytest.fixture(autouse=True)
def without_pybullet(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/stored/v1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "pybullet", None)


@pytest.mark.parametrize(
    ("other", "installed"),
    [
        ({}, True),
        ({"python_version": "3.12"}, False),
        ({"sys_platform": "darwin"}, False),
        ({"sys_platform": "win32", "platform_machine": "AMD64"}, False),
        ({"platform_machine": "aarch64"}, False),
        ({"implementation_name": "pypy"}, False),
    ],
)
def test_it_is_a_base_dependency_only_where_it_has_a_wheel(other, installed):
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (pybullet,) = (Requirement(line) for line in dependencies if line.startswith("pybullet"))
    machine = {"python_version": "3.11", "sys_platform": "linux", "platform_machine": "x86_64"}
    assert pybullet.marker.evaluate(machine | {"implementation_name": "cpython"} | other) == installed


def test_the_commands_for_a_real_arm_do_not_need_it():
    """In a new process, since this one has imported our modules with PyBullet at hand."""
    lines = [
        "identify model.toml run.csv -o new.json --report fit.html",
        "export new.json -o arm.urdf",
        "export new.json -o arm.xml",
        "controller new.json -o arm.c",
        "payload new.json run.csv",
    ]
    script = (
        "import sys; sys.modules['pybullet'] = None; from sysid.cli.main import main;"
        f"sys.exit(any(main(line.split()) for line in {lines}))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "PyBullet" not in done.stdout + done.stderr
    assert all(Path(name).exists() for name in ("fit.html", "arm.urdf", "arm.xml", "arm.c"))


@pytest.mark.parametrize("line", ["simulate two-link -o out.csv", "demo -o out", "excite six-joint -o out.csv"])
def test_a_command_that_needs_it_says_how_to_install_it(line, capsys):
    assert main(line.split()) == 2
    assert INSTALL in " ".join(capsys.readouterr().err.split())
    assert not list(Path().glob("out*"))


def test_validate_leaves_out_its_simulations(capsys):
    assert main(["validate", "fit.json", "run.csv", "--truth", "run.truth.json", "--report", "check.html"]) == 0
    said = " ".join("".join(capsys.readouterr()).split())
    assert "The replay was left out" in said and "The closed loop was left out" in said and INSTALL in said
    assert "The closed loop was left out" in Path("check.html").read_text(encoding="utf-8")
