"""The public names are those of docs/python.md."""

import inspect
import re
from pathlib import Path

import pytest

import sysid
from sysid import plots

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", sysid.__all__)
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(sysid, name)
    assert re.search(rf"`{name}[`(]", PAGE)


def test_documented_arguments_are_the_real_ones():
    # Other tables have methods, such as a fit's `simulate`, which may share a function's name.
    tables = "".join(re.findall(r"^\| Name \| Gives \|\n(?:\|.*\n)+", PAGE, re.MULTILINE))
    calls = re.findall(r"^\| `(\w+)\((.*?)\)`", tables, re.MULTILINE)
    assert len(calls) > 10
    for name, arguments in calls:
        documented = re.findall(r"(?:^|, )(\w+)", arguments)
        assert documented == list(inspect.signature(getattr(sysid, name)).parameters)[: len(documented)]


def test_the_plots_are_those_of_the_manual():
    assert sorted(re.findall(r"^\| `(plot_\w+)`", PAGE, re.MULTILINE)) == plots.__all__
