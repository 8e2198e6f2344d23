"""Findings on masses far from the description's, and on given drive values that the logs contradict."""

import re
import shutil

import pytest
from geared_arms import URDF, geared_log
from known_arms import make_log

from sysid import Log, identify, identify_payload, load_robot


@pytest.fixture(scope="module")
def own_urdf(tmp_path_factory):
    """The built-in arm as a user's description, whose masses are meant."""
    return load_robot(shutil.copy(URDF, tmp_path_factory.mktemp("arm")))


def kinds(fit):
    return [finding.kind for finding in fit.findings]


def test_a_heavy_link_is_named_and_the_advice_can_be_followed(own_urdf):
    log = geared_log(heavier={4: 4.0})
    (finding,) = identify(own_urdf, log).findings
    assert finding.kind == "mass" and own_urdf.joint_names[3] in finding.joints
    assert f"{own_urdf.bodies[3].link} comes out at" in finding.message and "A tool or load" in finding.message
    held = re.search(r"--known (\S+);", finding.message)[1]
    known = {name: float(value) for name, value in (pair.split("=") for pair in held.split(","))}
    assert known["m4"] == 1.6
    assert identify(own_urdf, log, known=known).parameters["m4"].source == "given"


def test_an_arm_near_its_description_is_not_even_solved_for(own_urdf, monkeypatch):
    monkeypatch.delattr("sysid.consistency.physical.consistent_arm")
    assert kinds(identify(own_urdf, geared_log(heavier={2: 1.25, 3: 0.8, 6: 1.25}))) == []


def test_a_built_in_model_has_no_masses_to_be_far_from():
    assert kinds(identify(load_robot("six-joint"), geared_log(heavier={4: 4.0}))) == []


def test_a_known_mass_is_the_users_own_business(own_urdf):
    assert kinds(identify(own_urdf, geared_log(heavier={4: 4.0}), known={"m4": 6.4})) == []


def test_a_wrong_scale_of_the_torque_is_suggested(own_urdf):
    log = geared_log()
    (finding,) = identify(own_urdf, Log(log.t, log.q, 2.8 * log.tau)).findings
    assert finding.kind == "mass" and "torque's scale" in finding.message


def test_rotors_that_were_ruled_out_are_suggested(own_urdf):
    (finding,) = identify(own_urdf, geared_log(), terms={"rotor1": False, "rotor2": False}).findings
    assert "rotor1" in finding.message and "rotor2" in finding.message and "to the fit" in finding.message


@pytest.mark.parametrize(("link", "found"), [("", []), (", centre = 0.19, inertia = 0.004", ["mass"])])
def test_a_planar_link_counts_once_it_is_more_than_a_guessed_rod(tmp_path, link, found):
    links = f"{{ mass = 1.9, length = 0.46 }}, {{ mass = 0.35, length = 0.3{link} }}"
    (tmp_path / "arm.toml").write_text(f'plane = "vertical"\nlink = [{links}]')
    assert kinds(identify(load_robot(tmp_path / "arm.toml"), make_log())) == found


def test_a_payload_is_no_finding_of_its_own_log(own_urdf):
    fit = identify(own_urdf, geared_log())
    payload = identify_payload(fit, geared_log(heavier={6: 6.0}))
    assert payload.mass.value == pytest.approx(3.0, rel=0.02) and not payload.findings


@pytest.mark.parametrize(("name", "value"), [("rotor2", 50.0), ("rotor2", 0.5), ("viscous1", 3.0), ("offset1", 20.0)])
def test_a_known_drive_value_that_spoils_the_fit_is_named(name, value):
    fit = identify(load_robot("two-link"), make_log(), known={name: value, "coulomb1": 0.4})
    (finding,) = fit.findings
    assert (finding.kind, finding.joints) == ("known", (f"joint{name[-1]}",))
    assert f"the known {name} = {value:g}" in finding.message and "coulomb" not in finding.message


def test_a_known_drive_value_that_is_a_little_off_passes():
    assert kinds(identify(load_robot("two-link"), make_log(), known={"viscous1": 0.36, "rotor2": 0.001})) == []


def test_a_hidden_rotor_that_is_more_than_its_joints_inertia_is_named():
    (finding,) = identify(load_robot("six-joint"), geared_log(), known={"rotor1": 2.0, "rotor2": 50.0}).findings
    assert finding.kind == "known" and "the given rotor2 = 50 kg·m²:" in finding.message
    planar = identify(load_robot("two-link"), make_log(), known={"rotor1": 50.0})
    assert "the given rotor1 = 50 kg·m²:" in planar.physical.advice[0] and not planar.findings
