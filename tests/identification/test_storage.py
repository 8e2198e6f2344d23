"""A fit in its file."""

import json
import runpy
from dataclasses import fields, replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import planted_logs as planted
import pytest
from planted_logs import ROBOT

import sysid
from sysid import SysidError, versioned

STATES = planted.states(np.linspace(0, 30, 50))


@pytest.fixture
def saved(tmp_path):
    planted.fit().save(tmp_path / "fit.json")
    return tmp_path / "fit.json"


def plain():
    return planted.fit()


def with_every_setting():
    known = {"m1": (1.0, np.inf), "m2": np.float32(1), "offset2": 0}
    terms = {"stribeck1": np.True_, "load2": True, "spring": False}
    log = replace(planted.log(), name='é "<1>\\\n', notices=("Took θ.",))
    return sysid.identify(ROBOT, log, method="ridge", known=known, terms=terms, cutoff=np.float32(4))


def of_logs_that_disagree():
    logs = planted.log(0), planted.log(1, lambda q, qd, qdd: 0.1 * np.sin(3 * q) + 0.1 * qd)
    return sysid.identify(ROBOT, logs, method="ls", assume="rods")


def with_a_dead_joint():
    log = planted.log()
    return sysid.identify(ROBOT, replace(log, tau=log.tau * [1, 0]))


@pytest.mark.parametrize("make", [plain, with_every_setting, of_logs_that_disagree, with_a_dead_joint])
def test_a_fit_survives_bit_for_bit(make, tmp_path):
    fit = make()
    fit.save(tmp_path / "first.json")
    again = sysid.load_fit(tmp_path / "first.json")
    for name in {field.name for field in fields(fit)} - {"posterior"}:
        np.testing.assert_equal(getattr(again, name), getattr(fit, name), err_msg=name)
    parts = ("likelihood", "local_discrepancy")
    for name in {field.name for field in fields(fit.posterior)} - {"model", "conflicts", *parts}:
        np.testing.assert_equal(getattr(again.posterior, name), getattr(fit.posterior, name), err_msg=name)
    for name in parts:
        np.testing.assert_equal(vars(getattr(again.posterior, name)), vars(getattr(fit.posterior, name)))
    np.testing.assert_equal(vars(again.predict(*STATES)), vars(fit.predict(*STATES)))
    again.save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_bytes() == (tmp_path / "first.json").read_bytes()


def test_a_fit_needs_no_other_file_and_overwrites_none_of_its_inputs(tmp_path):
    model, log = tmp_path / "arm.toml", tmp_path / "run.csv"
    model.write_text(ROBOT.source.text)
    log.write_text("samples")
    fit = sysid.identify(sysid.load_robot(model), replace(planted.log(), name=str(log)))
    fit.save(tmp_path / "fit.json")
    for path in (model, log):
        with pytest.raises(SysidError, match="is an input"):
            fit.save(path)
        path.unlink()
    assert repr(sysid.load_fit(tmp_path / "fit.json")) == repr(fit)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_fit_that_an_editor_has_saved_reads_the_same(saved, encoding):
    text = json.dumps(json.loads(saved.read_text()) | {"remark": "mine"}, indent=4, sort_keys=True, ensure_ascii=False)
    saved.write_text(text, encoding=encoding, newline="\r\n")
    assert np.array_equal(sysid.load_fit(saved).predict(*STATES).std, planted.fit().predict(*STATES).std)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 3, "Upgrade"),
        (["format"], "robot-sysid truth", "not a fit"),
        (["mean"], [1.0], "'mean' must be a list of 9 numbers"),
        (["mean", 0], float("nan"), "'mean'"),
        (["covariance", 0, 0], -1.0, "'covariance'"),
        (["covariance", 0, 1], 1.0, "symmetric"),
        (["names", 0], "b1", "'names'"),
        (["comparison", 0, "kept"], False, "'names'"),
        (["comparison", 0, "term", "motor"], 2, "'motor'"),
        (["likelihood", "terms"], [], "'terms'"),
        (["likelihood", "dispersion"], 0, "'dispersion'"),
        (["settings", "method"], "magic", "unknown method"),
        (["settings", "known"], {"m1": [2, 1]}, "bounds on m1"),
        (["activity", "torque", 0], 0, "'torque'"),
        (["logs"], [], "at least one log"),
        (["dof"], 0, "'dof'"),
        (["robot"], None, "damaged"),
        (["robot", "lengths", 1], -0.3, "lengths"),
    ],
)
def test_a_damaged_or_newer_fit_is_refused(saved, place, value, message):
    record = json.loads(saved.read_text())
    reduce(getitem, place[:-1], record)[place[-1]] = value
    saved.write_text(json.dumps(record))
    with pytest.raises(SysidError, match=rf"fit\.json: .*{message}"):
        sysid.load_fit(saved)


def test_a_truncated_fit_is_refused(saved):
    whole = saved.read_bytes()
    for size in np.linspace(0, len(whole) - 2, 20, dtype=int):
        saved.write_bytes(whole[:size])
        with pytest.raises(SysidError, match=r"fit\.json: .*damaged"):
            sysid.load_fit(saved)


@pytest.mark.parametrize(
    "content",
    [b"[]", b"{}", b"t,q1\n0,1\n", b"\x80\x04\x95\xff", b"[" * 10**5, b"9" * 10**4],
    ids=lambda b: b[:4].hex(),
)
def test_a_foreign_file_is_refused(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(SysidError, match=r"other: this is not a fit.*sysid identify"):
        sysid.load_fit(tmp_path / "other")


def test_a_missing_or_huge_file_is_refused(saved, monkeypatch):
    monkeypatch.setattr(versioned, "SIZE_LIMIT", 1000)
    for path, message in (
        (saved.with_name("no.json"), "cannot read"),
        (saved.parent, "cannot read"),
        (saved, "at most"),
    ):
        with pytest.raises(SysidError, match=message):
            sysid.load_fit(path)


def test_mutated_files_are_usable_or_refused(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "fuzz_fits.py"))
    assert set(script["fuzz"](80, 0, tmp_path, spatial=False)) == {"loaded", "refused"}
