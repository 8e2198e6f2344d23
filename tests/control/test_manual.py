"""The control loops of docs/control.md run, and end on their reference."""

import re
import subprocess
from pathlib import Path

import numpy as np
import two_link_runs

from sysid.control.write import write_controller

PAGE = (Path(__file__).parents[2] / "docs" / "control.md").read_text(encoding="utf-8")


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_python_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_controller(two_link_runs.fit(), "arm.py")
    names = {}
    exec(example("python"), names)
    np.testing.assert_allclose(names["q"], 0.5 * np.cos(1), atol=1e-3)


def test_the_c_loop(tmp_path):
    write_controller(two_link_runs.fit(), tmp_path / "arm.c")
    (tmp_path / "loop.c").write_text(example("c"))
    subprocess.run(re.search("^cc .*", PAGE, re.MULTILINE)[0].split(), cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "loop"], capture_output=True, text=True, check=True).stdout
    assert float(printed.split()[0]) < 1e-3
