import json
from argparse import ArgumentParser

import numpy as np
import pytest

import sysid
from sysid.cli.batch_options import add_batch_options
from sysid.cli.main import main
from sysid.errors import Finding, SysidError
from sysid.identification import batch
from sysid.identification.batch import Batch, fit_each, summarise_files
from sysid.identification.options import settings_of
from sysid.logs.csv_writer import write_csv
from sysid.validation.fleet import compare

ROBOT = sysid.load_robot("two-link")
SETTINGS = settings_of(ROBOT)
NAMES = ["a.csv", "b.csv", "worn.csv"]


def record(path, seed, coulomb):
    rng, t = np.random.default_rng(seed), np.arange(0, 12, 0.005)
    rates = np.array([0.9, 2.1, 3.7])
    waves, weights = np.exp(1j * np.outer(t, rates)), 0.5 * np.exp(2j * np.pi * rng.random((3, 2)))
    q, qd, qdd = ((waves * (1j * rates) ** order @ weights).real for order in range(3))
    dynamics = sysid.derive(ROBOT)
    torque = dynamics.regressor(q, qd, qdd) @ (1.1 * dynamics.nominal) + 0.1 * qd + np.sign(qd) * coulomb
    write_csv(path, ROBOT.joint_names, t, position=q, effort=torque + rng.normal(0, 0.03, q.shape))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for seed, name in enumerate(NAMES):
        record(folder / name, seed, [0.2, 0.2 if name == "worn.csv" else 0.1])
    (folder / "empty.csv").touch()
    (folder / "short.csv").write_text("".join((folder / "a.csv").read_text().splitlines(keepends=True)[:4]))
    return folder


@pytest.fixture(params=["here", "cores", "cluster"])
def place(request, folder, monkeypatch):
    """The workers start in another folder than the one that the paths are relative to."""
    if request.param == "cores":
        batch.ordered_map(abs, [1, 2], jobs=2)
    found = {"jobs": 1 if request.param == "here" else 2}
    found = {"scheduler": request.getfixturevalue("cluster")} if request.param == "cluster" else found
    monkeypatch.chdir(folder)
    return found


def test_the_fit_is_that_of_one_process(place):
    fit = sysid.identify(ROBOT, NAMES, **place)
    plain = sysid.identify(ROBOT, [sysid.read_log(n, ROBOT) for n in NAMES])
    assert not fit.skipped
    assert fit.logs == plain.logs
    assert [log.notices[0].kind for log in fit.logs] == ["columns"] * 3
    np.testing.assert_array_equal(fit.posterior.mean, plain.posterior.mean)
    np.testing.assert_array_equal(fit.posterior.covariance, plain.posterior.covariance)


def test_every_bad_log_is_named_and_the_user_chooses(place, folder):
    names = ["missing.csv", "a.csv", "empty.csv", "short.csv"]
    with pytest.raises(SysidError, match=r"(?s)3 of 4 logs.*missing.csv.*empty.csv.*short.csv.*--skip-bad") as caught:
        sysid.identify(ROBOT, names, **place)
    assert str(folder) not in str(caught.value)
    fit = sysid.identify(ROBOT, names, skip_bad=True, **place)
    assert [log.name for log in fit.logs] == ["a.csv"]
    assert list(fit.skipped) == ["missing.csv", "empty.csv", "short.csv"]
    assert all(reason.startswith(path) and reason in repr(fit) for path, reason in fit.skipped.items())


def test_fitting_each_finds_the_worn_joint(place):
    files = Batch(tuple(NAMES), **place)
    fits = fit_each(ROBOT, files, summarise_files(ROBOT, files, SETTINGS)[0], SETTINGS)
    assert [fit.name for fit in fits] == NAMES
    assert [fit.parameters["coulomb2"].value for fit in fits] == pytest.approx([0.1, 0.1, 0.2], abs=0.02)
    assert [fit.parameters["l1"].value for fit in fits] == pytest.approx([0.4] * 3, abs=0.02)
    marks = {name: list(spread.differing) for name, spread in compare(fits).items() if spread.differing}
    assert marks == {"coulomb2": [2]}


def test_the_command_compares_a_fleet_on_a_cluster(cluster, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    words = ["identify", "two-link", "empty.csv", *NAMES, "--each", "--scheduler", cluster, "--json"]
    assert main(words) == 2
    assert "empty.csv" in capsys.readouterr().err
    assert main([*words, "--skip-bad"]) == 0
    printed = capsys.readouterr()
    assert "empty.csv" in printed.err
    assert json.loads(printed.out)["parameters"]["coulomb2"]["differing"] == ["worn.csv"]


def test_findings_reach_the_caller(folder, monkeypatch):
    def refuse(robot, log, settings):
        raise SysidError("The arm never moved.", [Finding("still", ("joint1",), log.name)])

    monkeypatch.setattr(batch, "summarise", refuse)
    monkeypatch.chdir(folder)
    with pytest.raises(SysidError, match=r"a\.csv, b\.csv: The arm never moved") as caught:
        sysid.identify(ROBOT, NAMES[:2], skip_bad=True)
    assert [finding.message for finding in caught.value.findings] == NAMES[:2]
    assert "--skip-bad" not in str(caught.value)


def test_one_bad_log_gets_the_readers_own_message(folder):
    with pytest.raises(SysidError) as direct:
        sysid.read_log(folder / "empty.csv", ROBOT)
    with pytest.raises(SysidError) as caught:
        sysid.identify(ROBOT, folder / "empty.csv")
    assert str(caught.value) == str(direct.value)


def test_a_log_does_not_count_twice(folder):
    with pytest.raises(SysidError, match="named twice"):
        sysid.identify(ROBOT, [folder / "a.csv", f"{folder}/./a.csv"])


@pytest.mark.parametrize(
    ("sizes", "workers"),
    [([1e6] * 3, 1), ([2e9, 1e6], 1), ([1e6] * 200, 16), ([3e8] * 2, 11), ([3e9] * 8, 1)],
    ids=["few", "one-large", "many", "two-large", "too-large"],
)
def test_workers_start_where_they_pay_and_fit_in_memory(sizes, workers, monkeypatch):
    asked = []
    monkeypatch.setattr(batch, "cores", lambda: 16)
    monkeypatch.setattr(batch, "_memory", lambda: 32e9)
    monkeypatch.setattr(batch, "_size", lambda path: sizes[int(path.name)])
    monkeypatch.setattr(batch, "ordered_map", lambda _, tasks, jobs, **__: asked.append(jobs) or [None] * len(tasks))
    summarise_files(ROBOT, Batch(tuple(map(str, range(len(sizes))))), SETTINGS)
    assert asked == [workers]


@pytest.mark.parametrize("words", ["--jobs 0", "--jobs many", "--jobs 2 --scheduler tcp://127.0.0.1:0"])
def test_senseless_options_are_refused(words):
    parser = ArgumentParser()
    add_batch_options(parser)
    with pytest.raises(SystemExit, match="2"):
        parser.parse_args(words.split())
