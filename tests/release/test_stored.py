"""Files that earlier versions wrote must go on meaning the same. Never remake them: a new format gets a new folder."""

import json
import re
from pathlib import Path

import numpy as np
import pinocchio
import pytest
from known_arms import make_log
from stored_files import CASES, controller_results, fit_results, log_file, robot_results, run
from stored_results import READ, SOLVED, SOLVED_PARTS, assert_holds

import sysid

V1 = Path(__file__).parents[1] / "stored" / "v1"

each_case = pytest.mark.parametrize("case", CASES)
each_simulation = pytest.mark.parametrize("case", [case for case in CASES if "scenario.toml" in CASES[case].files])


def expected(case):
    return json.loads((V1 / case / "expected.json").read_text())


def take_sampled_intervals(wanted, found):
    """The first release's intervals on a planar link's `prior` values were first-order, and missed too often."""
    for name, (*_, source) in wanted.items():
        if source == "prior" and name.rstrip("0123456789") in ("m", "l", "lg", "J"):
            wanted[name][2:4] = found[name][2:4]


def assert_same_fit(fit, case):
    found = fit_results(fit)
    for part, wanted in expected(case)["fit"].items():
        if part == "parameters" and fit.robot.lengths:
            take_sampled_intervals(wanted, found[part])
        assert_holds(found[part], wanted, SOLVED if part in SOLVED_PARTS else READ, part)


@each_case
def test_a_fit_opens_whole_and_can_be_saved_again(case, tmp_path):
    fit = sysid.load_fit(V1 / case / "fit.json")
    assert_same_fit(fit, case)
    fit.save(tmp_path / "again.json")
    assert_same_fit(sysid.load_fit(tmp_path / "again.json"), case)


@each_case
def test_a_fit_prints_with_its_warnings(case):
    fit = sysid.load_fit(V1 / case / "fit.json")
    for text in str(fit), fit._repr_html_():
        assert "coulomb2" in text
        assert ("motor current" in text) == (case == "currents")
        assert ("clipped" in text) == (case == "findings")


def overruling(case):
    """A controller or an export of motor currents was a wrong result, and now has to be asked for."""
    return ["--ignore", "current"] if case == "currents" else []


@each_case
def test_a_fit_gives_the_same_controller(case, tmp_path):
    assert_holds(
        controller_results(V1 / case / "fit.json", tmp_path, *overruling(case)), expected(case)["controller"], SOLVED
    )


@each_case
def test_a_fit_can_be_exported(case, tmp_path):
    for name in "arm.urdf", "arm.xml":
        run("export", V1 / case / "fit.json", "-o", tmp_path / name, *overruling(case))
    model = pinocchio.buildModelFromUrdf(str(tmp_path / "arm.urdf"))
    masses = [mass for link, (mass, *_) in expected(case)["fit"]["arm"]["bodies"].items() if link != "base"]
    assert pinocchio.computeTotalMass(model) == pytest.approx(sum(masses), rel=SOLVED)
    assert "<mujoco" in (tmp_path / "arm.xml").read_text(encoding="utf-8")


@each_case
def test_a_fit_can_be_updated_with_its_choices(case, tmp_path):
    folder, log = V1 / case, log_file(case, V1 / case, tmp_path, seed=5)
    run("identify", folder / "model.toml", log, "--prior", folder / "fit.json", "-o", tmp_path / "new.json")
    updated, earlier = sysid.load_fit(tmp_path / "new.json"), expected(case)["fit"]
    value, std, *_ = earlier["parameters"]["viscous2"]
    assert len(updated.logs) == len(earlier["logs"]) + 1
    assert updated.parameters["viscous2"].value == pytest.approx(value, abs=4 * std)
    assert updated.parameters["viscous2"].std < std
    for name, (value, std, *_, source) in earlier["parameters"].items():
        if source == "given":
            assert updated.parameters[name].source == "given"
            assert updated.parameters[name].value == pytest.approx(value, abs=std + 1e-6)  # bounds leave a spread


@each_case
def test_a_model_file_describes_the_same_robot(case):
    assert_holds(robot_results(sysid.load_robot(V1 / case / "model.toml")), expected(case)["fit"]["robot"], READ)


@each_simulation
def test_a_truth_and_its_log_open(case):
    assert_holds(robot_results(sysid.load_truth(V1 / case / "run.truth.json").robot), expected(case)["truth"], READ)
    for robot in sysid.load_robot(V1 / case / "model.toml"), sysid.load_fit(V1 / case / "fit.json").robot:
        log = sysid.read_log(V1 / case / "run.csv", robot)
        assert_holds(np.column_stack([log.t, log.q, log.tau])[::50], expected(case)["log"], READ)


@each_simulation
def test_a_scenario_builds_the_same_arm(case, tmp_path):
    run("simulate", V1 / case / "scenario.toml", "-o", tmp_path / "run.csv")
    assert_holds(robot_results(sysid.load_truth(tmp_path / "run.truth.json").robot), expected(case)["truth"], READ)


def test_the_plain_log():
    log = sysid.read_log(V1 / "run.csv", sysid.load_robot(V1 / "model.toml"))
    cells = np.loadtxt(V1 / "run.csv", delimiter=",", skiprows=1)
    assert np.array_equal(np.column_stack([log.t, log.q, log.tau]), cells)


def test_the_plain_fit():
    fit, wanted = sysid.load_fit(V1 / "fit.json"), expected(".")
    for name, values in wanted["parameters"].items():
        assert [fit.parameters[name].value, *fit.parameters[name].interval()] == pytest.approx(values)
    prediction = fit.predict(*wanted["state"])
    assert np.vstack([prediction.mean, *prediction.interval(noise=True)]) == pytest.approx(np.array(wanted["torque"]))


def test_the_plain_fit_can_be_updated_and_knows_its_log():
    earlier, robot = sysid.load_fit(V1 / "fit.json"), sysid.load_robot(V1 / "model.toml")
    drives = {"viscous": np.array([0.35, 0.15]), "coulomb": np.array([0.5, 0.2]), "offset": np.array([0.3, 0.0])}
    updated = sysid.identify(robot, make_log(drives=drives), prior=earlier)
    assert updated.parameters["a2"].std < earlier.parameters["a2"].std and not updated.findings
    with pytest.raises(sysid.SysidError, match="earlier fit has used"):
        sysid.identify(robot, sysid.read_log(V1 / "run.csv", robot), prior=earlier)


def test_no_stored_file_names_a_folder():
    files = V1.parent.rglob("*.*")
    assert [path for path in files if re.search(r'"(/\w|[A-Z]:\\)', path.read_text(encoding="utf-8"))] == []
