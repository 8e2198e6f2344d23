import json
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import two_link_runs
from exact_fits import changed
from log_samples import chain

import sysid
from sysid.cli.demo import _make_room
from sysid.cli.main import COMMANDS, main
from sysid.drives.table import TERMS
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import Finding
from sysid.logs.csv_writer import write_csv
from sysid.robot.load import built_in
from sysid.simulation.as_logged import write_log
from sysid.simulation.reference import random_motion
from sysid.simulation.truth import save_truth


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that has run.csv, its truth, its fit.json and other.csv."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("run.csv", "other.csv")):
        write_log(Path(name), two_link_runs.run(seed).log, two_link_runs.fit().robot)
    save_truth(two_link_runs.run().truth, "run.truth.json")
    two_link_runs.fit().save("fit.json")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_identify_leads_with_the_verdict_and_its_next_command_passes(command):
    status, out, err = command("identify two-link run.csv -o new.json")
    assert status == 0 and out.startswith("Good fit") and "weigh both links" in out
    assert "joint1_position" in err and "joint1_position" not in out
    status, out, _ = command(out.splitlines()[-1].removeprefix("Next: sysid ") + " --json")
    found = json.loads(out)
    assert status == 0 and found["passed"] and found["closed_loop"]["ratio"] < 1.5
    assert found["parameters"]["l1"]["truth"] == 0.46 == pytest.approx(found["parameters"]["l1"]["value"], rel=0.01)


def test_options_reach_the_fit(command):
    options = "--method ridge --known m1=1.9,m2=1.25 --known l2=0.3: --with offset --without stribeck,load1 --cutoff 5"
    found = json.loads(command(f"identify two-link run.csv {options} --json")[1])
    assert found["settings"] == {
        "objective": None,
        "method": "ridge",
        "known": {"m1": 1.9, "m2": 1.25, "l2": [0.3, None]},
        "assume": None,
        "terms": {"offset": True, "stribeck": False, "load1": False},
        "cutoff": 5,
        "ignore": [],
    }
    assert found["parameters"]["lg2"]["value"] == pytest.approx(0.19, rel=0.02) and "offset2" in found["parameters"]


def test_details_show_the_model_comparison(command):
    out = command("identify two-link run.csv --details")[1]
    assert "aliased" in out[out.index("Model comparison") :] and "ZZ1" in out


def test_many_logs_may_be_skipped_or_compared(command):
    Path("bad.csv").write_text("nothing\n")
    status, out, err = command("identify two-link bad.csv run.csv other.csv --skip-bad --each --json")
    found = json.loads(out)
    assert status == 0 and "bad.csv: Skipped" in err
    assert [log["name"] for log in found["logs"]] == ["run.csv", "other.csv"] and list(found["skipped"]) == ["bad.csv"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("identify two-link absent.csv", "absent.csv"),
        ("identify two-link run.csv -o run.csv", "is an input"),
        ("identify two-link -o run.csv other.csv", "ends in .json"),
        ("identify two-link run.csv --prior fit.json -o fit.json", "is an input"),
        ("identify two-link run.csv -o new.json --report run.csv/x.html", "cannot write"),
        ("identify two-link run.csv --known m1=1,7", "cannot read '7'"),
        ("identify two-link run.csv --known m1=1.7kg", "without the unit"),
        ("identify two-link run.csv --known m1=1 --known m1=2", "twice"),
        ("identify two-link run.csv --known m3=1", "unknown parameter 'm3'"),
        ("identify two-link run.csv --with rotor --without rotor", "both"),
        ("identify two-link run.csv --with stribek", "Did you mean 'stribeck'"),
        ("identify two-link run.csv --joints joint1,joint9", "joint9"),
        ("identify two-link run.csv --each -o new.json", "--each"),
        ("validate fit.json", "nothing to validate"),
        ("validate run.csv other.csv", "not a fit"),
        ("validate fit.json --truth fit.json", "not a simulation's truth"),
        ("validate fit.json other.csv --report other.csv", "is an input"),
        ("identify run.csv two-link", "as in: sysid identify two-link run.csv"),
        ("export arm.urdf -o x.urdf", "takes a fit"),
        ("controller two-link -o x.py", "takes a fit"),
        ("demo -o run.csv", "Name a folder"),
    ],
)
def test_bad_input_gets_a_message_and_changes_no_file(command, line, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = command(line)
    assert (status, out) == (2, "") and words in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_validate_owns_up_to_a_fitted_log_and_fails_on_another_arm(command):
    status, out, _ = command("validate fit.json run.csv other.csv")
    assert status == 0 and out.startswith("Passed") and "run.csv was fitted" in out
    log = two_link_runs.run(1).log
    write_log(Path("heavy.csv"), replace(log, tau=1.4 * log.tau), two_link_runs.fit().robot)
    status, out, _ = command("validate fit.json other.csv heavy.csv")
    assert status == 1 and out.startswith("Failed") and "29% off on heavy.csv" in out
    assert "sysid payload" not in out and "--report" in out  # no load scales every torque


def test_a_dead_joint_is_neither_scored_nor_replayed(command):
    log = two_link_runs.run(1).log
    write_log(Path("dead.csv"), replace(log, tau=log.tau * [1, 0]), two_link_runs.fit().robot)
    found = json.loads(command("validate fit.json dead.csv --json")[1])
    assert found["errors"][0] < 0.01 and found["errors"][1] is None
    assert "replay" not in found and "live torque" in found["cautions"][0]


def test_a_large_arm_fits_a_screen_locks_what_is_not_logged_and_imports_nothing_heavy(tmp_path):
    robot = sysid.load_robot("six-joint", joints=sysid.load_robot("six-joint").joint_names[:5])
    motion = random_motion(robot, 12.0, 100.0, 0)
    tau = inverse_dynamics(robot, motion.q, motion.qd, motion.qdd) + 0.3 * np.sign(motion.qd)
    tau += np.random.default_rng(0).normal(0, 0.02, tau.shape)
    write_csv(tmp_path / "run.csv", robot.joint_names, motion.t, position=motion.q, effort=tau)
    heavy = "{'matplotlib', 'scipy', 'sympy', 'pybullet'}"
    code = f"import sys, sysid.cli.main as m; m.main(sys.argv[1:]); assert not (x := {heavy} & set(sys.modules)), x"
    words = [sys.executable, "-c", code, "identify", "six-joint", "run.csv", "-o", "fit.json"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert (
        f"lacks their position, or their effort or command: {sysid.load_robot('six-joint').joint_names[5]}"
        in done.stderr
    )
    lines = done.stdout.splitlines()
    assert len(lines) <= 32 and max(map(len, lines)) <= 100  # a row for each link, and one for each joint


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    assert f"example:\n  sysid {name}" in capsys.readouterr().out


def test_help_lists_the_robots_and_the_terms_and_loads_nothing_heavy():
    code = "import sys; sys.modules['numpy'] = None; import sysid.cli.main as m; m.main(sys.argv[1:])"
    for words, names in ((["--help"], built_in()), (["identify", "--help"], [*built_in(), *TERMS])):
        out = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True).stdout
        assert all(name.encode() in b"".join(out.split()) for name in names)


@pytest.mark.parametrize("line", ["two-link run.csv --known m1=1.9 m2=1.25", "two-link --known m1=1.9 m2=1.25 run.csv"])
def test_spaces_in_a_list_are_explained(line, capsys):
    with pytest.raises(SystemExit):
        main(["identify", *line.split()])
    assert "--known m1=1.9,m2=1.25" in capsys.readouterr().err


def test_a_prior_s_choices_carry_over_unless_given_again(command):
    command("identify two-link run.csv --known m1=1.9,m2=1.2,l2=0.3: --with offset2 --without spring -o first.json")
    _, out, err = command("identify two-link other.csv --prior first.json --known m2=1.25 --without offset --json")
    settings = json.loads(out)["settings"]
    assert settings["known"] == {"m1": 1.9, "m2": 1.25, "l2": [0.3, None]}
    assert settings["terms"] == {"spring": False, "offset": False}
    assert "Kept from first.json: --known m1=1.9,l2=0.3: --without spring" in err


def test_unnamed_columns_get_one_error_whose_options_work_and_are_passed_on(command):
    log, header = two_link_runs.run().log, "Time,Shoulder angle,Elbow angle,Shoulder torque,Elbow torque"
    np.savetxt("own.csv", np.column_stack([log.t, log.q, log.tau]), delimiter=",", header=header, comments="")
    options = command("identify two-link own.csv")[2].rpartition(": ")[2].strip()
    assert options == "--position 2,3 --effort 4,5"
    assert command(f"identify two-link own.csv {options} -o new.json")[1].endswith(f"ANOTHER_LOG {options}\n")
    robot = sysid.load_robot("two-link")
    assert sysid.read_log("own.csv", robot, columns={"position": "3,2", "effort": "4,5"}).q[5, 0] == log.q[5, 1]
    with pytest.raises(sysid.SysidError, match="a path and then a robot"):
        sysid.read_log(robot, "own.csv")


def test_milliamperes_are_announced(tmp_path):
    robot = chain(tmp_path, ["a"], tail="[drives]\ntorque_constant = 2.0")
    (tmp_path / "run.csv").write_text("time,q1,current1 (mA)\n0,0,500\n1,1,250\n")
    log = sysid.read_log(tmp_path / "run.csv", robot)
    assert log.tau[:, 0].tolist() == [1.0, 0.5] and "from mA to A" in log.notices[1]


def test_controller_and_export_both_warn_of_a_costly_physical_arm(command, monkeypatch):
    monkeypatch.setattr("sysid.control.robustness.ARMS", 3)  # samples of a contradicted fit are slow to draw
    command("identify two-link run.csv --known m1=0.42,m2=0.28 -o light.json")
    cost = sysid.load_fit("light.json").physical.cost
    assert cost.large
    assert all(
        cost.message in command(line)[2] for line in ("controller light.json -o a.py", "export light.json -o a.urdf")
    )


def test_a_small_error_keeps_its_digits_and_a_finding_is_put_in_words(command):
    fit = two_link_runs.fit()
    finding = Finding("still", ("joint2",), "joint2 never moved.")
    replace(changed(fit, scores=fit.scores._replace(held_out=(0.00046,) * 3)), findings=(finding,)).save("odd.json")
    command("controller odd.json -o arm.c")
    assert "0.046% held-out" in Path("arm.h").read_text(encoding="utf-8")
    assert "1 finding. joint2 never moved." in command("validate odd.json other.csv")[1]


def test_the_demo_goes_the_whole_way(command):
    status, out, _ = command("demo -o shown")
    _make_room(list(Path("shown").iterdir()), Path("shown/report.html"))
    assert not list(Path("shown").glob("*.bak"))  # it knows its own files
    l1 = next(line.split() for line in out.splitlines() if line.startswith("l1 "))
    assert (
        status == 0
        and out.startswith("This demo")
        and "\nPassed" in out
        and float(l1[2]) == pytest.approx(0.46, rel=0.005)
    )
    assert all(f"\n{method} " in out for method in ("bayes", "ridge", "ls"))
    assert sysid.load_fit("shown/fit.json").settings.known == {"m1": 1.9, "m2": 1.25} and "filtering" in out
    assert len(list(Path("shown").glob("*.png"))) == 3 and Path("shown/arm.py").is_file()
    assert Path("shown/report.html").read_text(encoding="utf-8").count("<img") == 10
