"""Files of version 2 must go on meaning the same. Never remake them: a new format gets a new folder."""

import json
from pathlib import Path

import mujoco
import pytest
from stored_files import fit_results, robot_results, run
from stored_results import READ, SOLVED, SOLVED_PARTS, assert_holds
from stored_scenarios import CASES, CONSTANTS, generated_results, later_results, log_results

import sysid

V2 = Path(__file__).parents[1] / "stored" / "v2"

each_case = pytest.mark.parametrize("case", CASES)


def expected(case):
    return json.loads((V2 / case / "expected.json").read_text())


@each_case
def test_a_fit_opens_whole_and_can_be_saved_again(case, tmp_path):
    sysid.load_fit(V2 / case / "fit.json").save(tmp_path / "again.json")
    for path in V2 / case / "fit.json", tmp_path / "again.json":
        fit = sysid.load_fit(path)
        found = fit_results(fit) | later_results(fit)
        for part, wanted in expected(case)["fit"].items():
            assert_holds(found[part], wanted, SOLVED if part in SOLVED_PARTS else READ, part)


@pytest.mark.parametrize("case", ["gears", "constants", "servos"])
def test_a_fit_gives_the_same_code_and_an_export(case, tmp_path):
    assert_holds(generated_results(V2 / case / "fit.json", tmp_path), expected(case)["generated"], SOLVED)
    run("export", V2 / case / "fit.json", "-o", tmp_path / "arm.xml")
    masses = [mass for mass, *_ in expected(case)["fit"]["arm"]["bodies"].values()]
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml")).body_mass[-2:] == pytest.approx(
        masses[-2:], rel=0.01
    )


@each_case
def test_a_model_file_a_truth_and_a_scenario_describe_the_same_arms(case):
    assert_holds(robot_results(sysid.load_robot(V2 / case / "model.toml")), expected(case)["robot"], READ)
    simulated = sysid.simulate(V2 / case / "scenario.toml")
    for truth in sysid.load_truth(V2 / case / "run.truth.json"), simulated.truth:
        assert_holds(robot_results(truth.robot), expected(case)["truth"], READ)


def test_a_log_of_commands_opens():
    log = sysid.read_log(V2 / "servos" / "run.csv", sysid.load_robot(V2 / "servos" / "model.toml"))
    assert_holds(log_results(log), expected("servos")["log"], READ)


def test_stored_torque_constants_convert_a_log_of_currents(tmp_path):
    rows = "".join(f"{k / 100},{k / 50},{k / 70},1,1\n" for k in range(200))
    (tmp_path / "run.csv").write_text(f"time,q1,q2,current1,current2\n{rows}")
    log = sysid.read_log(tmp_path / "run.csv", sysid.load_fit(V2 / "constants" / "fit.json").robot)
    assert log.tau[0] == pytest.approx(CONSTANTS, rel=0.01)
