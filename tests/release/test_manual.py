"""The public names are those of docs/python.md."""

import inspect
import re
from pathlib import Path

import pytest

import sysid
from sysid import plots

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = (DOCS / "python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", sysid.__all__)
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(sysid, name)
    assert re.search(rf"`{name}[`(]", PAGE)


def test_documented_arguments_are_the_real_ones():
    calls = [call for call in re.findall(r"^\| `(\w+)\((.*?)\)`", PAGE, re.MULTILINE) if call[0] in sysid.__all__]
    assert len(calls) > 10
    for name, arguments in calls:
        documented = re.findall(r"(?:^|, )(\w+)", arguments)
        assert documented == list(inspect.signature(getattr(sysid, name)).parameters)[: len(documented)]


def test_the_plots_are_those_of_the_manual():
    table = (DOCS / "validation.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `(plot_\w+)`", table, re.MULTILINE)) == plots.__all__
