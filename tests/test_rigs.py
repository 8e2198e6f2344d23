"""The real rigs, from their untouched files."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import sysid
from sysid.cli.main import main

rigs = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "rigs.py")))


@pytest.mark.parametrize(
    ("name", "most"),
    [("pendulum", 0.2), ("double-pendulum", 0.3), ("tx40", 0.07), ("panda", 0.015), ("lwr4", 0.04), ("tiago", 0.06)],
)
def test_a_fit_beats_the_description_on_other_data(real_data, tmp_path, name, most):
    description, with_friction, ours = rigs.held_out_errors(rigs.Bench(name, real_data, tmp_path))
    assert ours < min(most, description / 2, with_friction / 2)


@pytest.mark.parametrize(("name", "most"), [("tx40", 0.07), ("panda", 0.012)])
def test_error_on_training_data(real_data, tmp_path, name, most):
    """A regression pin."""
    assert rigs.training_error(rigs.Bench(name, real_data, tmp_path), *rigs.TRAINING[name]) < most


@pytest.mark.parametrize("name", ["tx40", "panda", "tiago"])
def test_the_parts_of_a_log_make_the_whole(real_data, tmp_path, name):
    bench = rigs.Bench(name, real_data, tmp_path)
    whole, *parts = bench.read([".", *bench.rig.train, *bench.rig.test])
    np.testing.assert_array_equal(np.concatenate([part.q for part in parts]), whole.q)
    np.testing.assert_array_equal(np.concatenate([part.tau for part in parts]), whole.tau)


def test_the_tiagos_wrist_is_reported_dead(real_data, tmp_path):
    fit = rigs.Bench("tiago", real_data, tmp_path).identify(["."])
    dead = {joint for finding in fit.findings if finding.kind == "dead" for joint in finding.joints}
    assert dead == {"arm_5_joint", "arm_6_joint", "arm_7_joint"}


def test_the_double_pendulums_first_link(real_data, tmp_path):
    logs = sorted(map(str, (real_data / "double-pendulum" / "measured").glob("*.csv")))
    assert main(["identify", "double-pendulum", *logs, "-o", str(tmp_path / "fit.json")]) == 0
    length = sysid.load_fit(tmp_path / "fit.json").parameters["l1"]
    low, high = length.interval(0.95)
    assert length.source == "data"
    assert length.value == pytest.approx(0.3, rel=0.05)
    assert low < 0.3 < high


def test_a_missing_rig_is_named(tmp_path):
    with pytest.raises(sysid.SysidError, match="panda is missing"):
        rigs.Bench("panda", tmp_path, tmp_path)
