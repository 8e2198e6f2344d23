"""Choosing times of a log, and its named channels."""

import hashlib
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import two_link_runs

import sysid
from sysid import Log, SysidError
from sysid.cli.main import main
from sysid.logs.csv_writer import write_csv
from sysid.signals.prepare import prepare

RATE = 200
SECONDS = np.arange(12 * RATE) / RATE
ROBOT = sysid.load_robot("two-link")


def swinging(t=SECONDS):
    """Its channel "row" tells which rows are left."""
    q = np.sin(np.outer(SECONDS, [2.0, 3.0]))
    noise = np.random.default_rng(0).normal(0, [[[1e-5]], [[1e-2]]], (2, *q.shape))
    return Log(t, q + noise[0], 3 * q + noise[1], channels={"row": np.indices(q.shape)[0]})


def rows(log):
    return log.channels["row"][:, 0].tolist()


@pytest.mark.parametrize("origin", [0.0, -3.3, 1.7e9 + 0.1])
def test_times_count_from_the_first_stamp_of_the_whole_recording(origin):
    log = swinging(origin + SECONDS)
    expected = [*range(200, 1000), *range(1200, 2200)]
    for chosen in (log.between(1, 11).without(5, 6), log.without(5, 6).between(0.5, None).between(1, 11)):
        assert rows(chosen) == expected
        assert np.array_equal(chosen.t, log.t[expected])
        assert np.array_equal(chosen.tau, log.tau[expected])
        assert rows(pickle.loads(pickle.dumps(chosen)).between(7, 8)) == [*range(1400, 1600)]


def test_missing_and_wild_stamps_do_not_move_the_times():
    t = 1.7e9 + SECONDS
    t[[0, 1, 500, 700]] = 0, np.nan, np.inf, 5e9
    assert rows(swinging(t).between(1, 4)) == [row for row in range(202, 802) if row not in (500, 700)]


def test_a_clock_that_was_set_back_goes_on_as_the_notices_count_it():
    log = swinging(SECONDS % 6)
    assert rows(log.between(1, 2)) == [*range(200, 400)]
    later = prepare(ROBOT, log).segments[1]
    (chosen,) = prepare(ROBOT, log.between(8, 11)).segments
    assert 8 <= chosen.t[0] < chosen.t[-1] <= 11
    assert chosen.q[:, 0] == pytest.approx(np.interp(chosen.t, later.t, later.q[:, 0]), abs=5e-3)


def test_rows_without_values_at_the_start_still_count_as_time():
    log = swinging()
    log.q[:400] = np.nan
    (segment,) = prepare(ROBOT, log).segments
    assert segment.q[:, 0] == pytest.approx(np.sin(2 * segment.t), abs=1e-3)


@pytest.mark.parametrize("end", [5.002, 5.006, 5.02, 5.1, 7.0])
def test_an_excluded_stretch_is_neither_bridged_nor_called_a_loss(end):
    signals = prepare(ROBOT, swinging().between(1, 11).without(5.001, end))
    before, after = signals.segments
    assert before.t[-1] < 5.001 and after.t[0] > end
    assert after.q[:, 0] == pytest.approx(np.sin(2 * after.t), abs=1e-3)
    assert signals.notices == (f"Used only 1 to 5.001 s and {end:g} to 11 s of the log's 11.995 s, as asked.",)


@pytest.mark.parametrize(
    "t",
    [
        1.7e9 + SECONDS + np.random.default_rng(0).normal(0, 5e-4, len(SECONDS)),
        np.arange(len(SECONDS)) // 4 * 4 / RATE,
        np.arange(len(SECONDS)) // 4 * 4 / RATE + np.arange(len(SECONDS)) % 4 * 1e-5,
    ],
    ids=["jitter", "coarse", "bursts"],
)
@pytest.mark.parametrize("end", [5.03, 7.0])
def test_a_cut_is_clean_on_a_poor_clock(t, end):
    log = swinging(t)
    log.tau[(t - t[0] >= 5.01) & (t - t[0] < end - 1e-6)] = 100
    signals = prepare(ROBOT, log.without(5.01, end))
    assert len(signals.segments) == 2
    assert signals.joined("tau") == pytest.approx(3 * signals.joined("q"), abs=0.05)
    assert signals.joined("qdd") == pytest.approx(-signals.joined("q") * [4, 9], abs=2)
    assert set(signals.notices[1:]) <= set(prepare(ROBOT, swinging(t)).notices)


@pytest.mark.parametrize(
    ("choose", "words"),
    [
        (lambda log: log.between(5, 5), "empty"),
        (lambda log: log.without(6, 5), "must end after"),
        (lambda log: log.between(-1, 5), "not -1"),
        (lambda log: log.between(np.nan, 5), "not nan"),
        (lambda log: log.between("1", 5), "not '1'"),
        (lambda log: log.between(1.7e9, None), "lasts 11.995 s"),
        (lambda log: log.without(20, 21), "nothing to exclude"),
        (lambda log: log.between(1, 2).without(0, 3), "no samples are left"),
        (lambda log: replace(log, t=log.t * np.nan).between(1, 2), "no usable stamps"),
        (lambda log: prepare(ROBOT, log.between(1, 1.1)), "Keep more"),
        (lambda log: replace(log, channels={"heat": log.q[:5]}), "'heat' must be"),
        (lambda log: replace(log, channels={"heat": "warm"}), "array of numbers"),
        (lambda log: replace(log, channels=[log.q]), "dictionary"),
    ],
)
def test_refusals(choose, words):
    with pytest.raises(SysidError, match=words):
        choose(swinging())


def test_channels_count_in_the_digest_only_if_there_are_any():
    log = swinging()
    plain = hashlib.sha256(np.vstack([log.t, log.q.T, log.tau.T]).astype("<f8").tobytes()).hexdigest()
    assert replace(log, channels={}).sha256 == plain
    assert len({plain, log.sha256, replace(log, channels={"other": log.channels["row"]}).sha256}) == 3


def test_the_commands_leave_out_what_they_are_told_to(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    log = two_link_runs.run().log
    spoilt = (log.t < 1) | ((log.t > 4) & (log.t < 6)) | (log.t > 9.5)
    write_csv("run.csv", ROBOT.joint_names, log.t, position=log.q, effort=log.tau + 3 * spoilt[:, None])
    times = ["--start", "1", "--exclude", "4:6", "--exclude", "9.5:"]
    assert main(["identify", "two-link", "run.csv", "-o", "fit.json", *times]) == 0
    fit = sysid.load_fit("fit.json")
    assert fit.logs[0].sha256 == log.between(1, 9.5).without(4, 6).sha256
    assert any("1 to 4 s and 6 to 9.5 s" in notice for notice in fit.logs[0].notices)
    assert main(["validate", "fit.json", "run.csv", *times]) == 0
    capsys.readouterr()
    assert main(["payload", "fit.json", "run.csv", "--json", *times]) == 0
    assert abs(json.loads(capsys.readouterr().out)["mass"]["value"]) < 0.01
    assert main(["validate", "fit.json", "run.csv", "--start", "3", "--end", "2"]) == 2
    assert "is empty" in capsys.readouterr().err
