"""Amperes never pass for newton metres, the user has the last word, and advice works when it is followed."""

import json
import shlex
from pathlib import Path

import mujoco
import numpy as np
import pytest
import spoilt_logs

import sysid
from sysid.cli.main import main

PLANAR = 'plane = "vertical"\nlink = [{}, {}]\n[drives]\n'
RUN = spoilt_logs.run(12.0, 100.0)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Gives the exit status, and all that was said on one line."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        return status, " ".join(" ".join(capsys.readouterr()).split())

    return run


def write(name, effort, word="effort", run=RUN):
    header = f"t,q1,q2,{word.replace('#', '1')},{word.replace('#', '2')}" if "#" in word else f"t,q1,q2,{word}1,{word}2"
    np.savetxt(name, np.c_[run.t, run.q, effort], delimiter=",", header=header, comments="")


def test_a_known_current_is_refused_until_it_is_ignored(command):
    write("run.csv", RUN.tau / 2, "current")  # too near the description for any finding
    assert "torque_constant" in command("identify two-link run.csv -o fit.json")[1].partition("Next:")[2]
    lines = ("controller fit.json -o arm.py", "export fit.json -o arm.xml", "payload fit.json run.csv")
    for line in lines:
        status, said = command(line)
        assert status == 2 and "torque_constant" in said and "--ignore current" in said
    assert sorted(path.name for path in Path().iterdir()) == ["fit.json", "run.csv"]
    for line in lines:
        status, said = command(f"{line} --ignore current")
        assert status == 0 and "Ignored at the user's request" in said
    assert all("WARNING: The effort is motor current" in Path(name).read_text() for name in ("arm.py", "arm.xml"))
    assert mujoco.MjModel.from_xml_path("arm.xml").nv == 2


def test_a_version_1_fit_of_current_is_known_by_its_notice(tmp_path):
    record = json.loads((Path(__file__).parents[1] / "stored" / "v1" / "fit.json").read_text(encoding="utf-8"))
    record["logs"][0]["notices"].append("The effort (i1, i2) is motor current, not torque, so masses and inertias ...")
    (tmp_path / "fit.json").write_text(json.dumps(record))
    with pytest.raises(sysid.SysidError, match="motor current"):
        sysid.identify_payload(sysid.load_fit(tmp_path / "fit.json"), RUN.log())


def test_a_suspected_current_warns_and_its_remedy_works(command):
    write("run.csv", RUN.tau / 11)
    assert "Save it as arm.toml" in command("identify two-link run.csv -o fit.json")[1]
    status, said = command("export fit.json -o arm.urdf")
    assert status == 0 and "may be motor current" in said and "may be motor current" in Path("arm.urdf").read_text()
    Path("arm.toml").write_text(PLANAR + "torque_constant = 11")
    assert command("identify arm.toml run.csv -o fit.json")[0] == 0
    assert not sysid.load_fit("fit.json").findings


@pytest.mark.parametrize(
    ("word", "factor"),
    [
        ("effort", 10),
        ("current", 10),
        ("torque# [A]", 10),
        ("torque", 1),
        ("effort# [Nm]", 1),
        ("current_as_torque", 1),
    ],
)
def test_a_torque_constant_multiplies_all_but_a_torque(command, word, factor):
    Path("arm.toml").write_text(PLANAR + "torque_constant = 10\ntorque_sign = -1")
    write("run.csv", RUN.tau, word)
    log = sysid.read_log("run.csv", sysid.load_robot("arm.toml"))
    assert log.tau == pytest.approx(-factor * RUN.tau) and not log.caveats
    assert any("not applied" in notice for notice in log.notices) == (factor == 1)


def test_a_gear_alone_does_not_make_a_torque_of_a_current(command):
    Path("arm.toml").write_text(PLANAR + 'gear = 50\nmotor_side = "torque"')
    write("run.csv", RUN.tau, "current")
    assert sysid.read_log("run.csv", sysid.load_robot("arm.toml")).caveats == ("current",)


def test_a_refused_fit_gets_its_report_and_can_be_overruled(command):
    write("run.csv", RUN.tau * [1, -1])
    status, said = command("identify two-link run.csv -o fit.json --report fit.html")
    page = Path("fit.html").read_text(encoding="utf-8")
    assert status == 2 and "wrong sign" in page and "data:image/png" in page and not Path("fit.json").exists()
    assert command("identify two-link run.csv --ignore zero")[0] == 2
    option = said.partition("go on with ")[2].partition(".")[0]
    status, said = command(f"identify two-link run.csv -o fit.json {option}")
    assert status == 0 and "Ignored at the user's request, so the values may be wrong: sign" in said
    fit = sysid.load_fit("fit.json")
    assert fit.settings.ignore == ("sign",) and [finding.kind for finding in fit.findings] == ["sign"]
    assert command("controller fit.json -o arm.c")[0] == 0 and "may be wrong: sign" in Path("arm.c").read_text()
    status, said = command("identify two-link run.csv --ignore sing")
    assert status == 2 and "Did you mean 'sign'" in said and "poor-fit" in said


def test_validate_advises_payload_only_where_that_works(command):
    other = spoilt_logs.run(12.0, 100.0, seed=1)
    sysid.identify(sysid.load_robot("two-link"), RUN.log()).save("fit.json")
    write("flipped.csv", other.tau * [1, -1], run=other)
    status, said = command("validate fit.json flipped.csv")
    assert status == 1 and "wrong sign" in said and "sysid payload" not in said

    Path("load.toml").write_text(
        'plane = "vertical"\nlink = [{ mass = 1e-6, length = 0.45 }, { mass = 1.0, length = 0.3 }]'
    )
    load = sysid.inverse_dynamics(sysid.load_robot("load.toml"), *spoilt_logs.states(other.t))
    write("loaded.csv", other.tau + load, run=other)
    advice = command("validate fit.json loaded.csv")[1].partition("weigh it: sysid ")[2].partition(" If not")[0]
    assert advice and command(advice)[0] == 0


def test_the_hint_for_a_headerless_file_guesses_no_effort_among_spare_columns(command):
    np.savetxt("run.csv", np.c_[RUN.t, RUN.q, RUN.tau, RUN.tau], delimiter=",")
    status, said = command("identify two-link run.csv")
    assert status == 2 and "--effort COLUMNS" in said and "not a commanded" in said
