"""Loads are weighed from Pinocchio's torque, though friction and offsets have changed since the fit."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pinocchio as pin
import pybullet_data
import pytest
from exact_fits import changed
from loaded_arms import built, planar
from reference_arms import ELBOW, write_urdf

import sysid
from sysid.cli.main import main
from sysid.logs.csv_writer import write_csv
from sysid.payload.load_estimates import INERTIAS
from sysid.robot.mount import mount_of

MASS, CENTRE = 1.5, np.array([0.03, -0.02, 0.1])
INERTIA = np.array([[0.05, 0.01, 0.0], [0.01, 0.04, -0.005], [0.0, -0.005, 0.03]])
TOOL = pin.SE3(pin.rpy.rpyToMatrix(0.3, -0.5, 1.0), np.array([0.0, 0.02, 0.07]))


@pytest.fixture(scope="module")
def urdf(tmp_path_factory):
    path = write_urdf(tmp_path_factory.mktemp("arm") / "arm.urdf", ELBOW)
    tool = (
        '<link name="tool"/><joint name="flange" type="fixed"><parent link="l6"/><child link="tool"/>'
        '<origin xyz="0 0.02 0.07" rpy="0.3 -0.5 1.0"/></joint></robot>'
    )
    path.write_text(path.read_text().replace("</robot>", tool))
    return path


@pytest.fixture(scope="module")
def bare(urdf):
    return built(urdf)


@pytest.fixture(scope="module")
def loaded(bare):
    return bare.loaded(MASS, CENTRE, INERTIA)


@pytest.fixture(scope="module")
def fit(urdf, bare):
    return sysid.identify(sysid.load_robot(urdf), bare.moving(20, 0))


@pytest.fixture(scope="module")
def planar_fit():
    return sysid.identify(sysid.load_robot("two-link"), planar().moving(20, 0))


def assert_near(estimates, truths, widest):
    for estimate, truth in zip(estimates, truths, strict=True):
        assert abs(estimate.value - truth) < 4 * estimate.std < 4 * widest


def kinds(payload):
    return [finding.kind for finding in payload.findings]


def rows_of(log, chosen):
    return sysid.Log(t=log.t[chosen], q=log.q[chosen], tau=log.tau[chosen])


@pytest.mark.parametrize(("link", "frame"), [(None, pin.SE3.Identity()), ("tool", TOOL)])
def test_motion_gives_all_ten_values_in_the_links_frame(fit, loaded, link, frame):
    payload = sysid.identify_payload(fit, loaded.moving(5, 1), link=link)
    truth = frame.actInv(pin.Inertia(MASS, CENTRE, INERTIA))
    assert payload.link == (link or "l6")
    assert not payload.findings
    assert_near([payload.mass], [MASS], 0.01 * MASS)
    assert_near(payload.centre, truth.lever, 0.003)
    assert_near(payload.moment, MASS * truth.lever, 0.005)
    assert_near(payload.inertia.values(), [truth.inertia[place] for place in INERTIAS.values()], 0.005)


def test_changed_friction_does_not_pass_for_mass(fit, bare):
    payload = sysid.identify_payload(fit, bare.loaded(0.0, CENTRE, wear=3.0).moving(5, 2))
    assert_near([payload.mass], [0], 0.02)
    assert all(estimate.source == "undetermined" for estimate in (*payload.centre, *payload.inertia.values()))


def test_the_same_log_again_weighs_nothing(fit, bare):
    assert kinds(sysid.identify_payload(fit, bare.moving(20, 0))) == ["no-load"]


def test_the_fits_own_uncertainty_counts(fit, loaded):
    log, rough = loaded.moving(5, 1), changed(fit, covariance=100 * fit.posterior.covariance)
    assert sysid.identify_payload(rough, log).mass.std > 2 * sysid.identify_payload(fit, log).mass.std


def test_a_tool_that_was_taken_off_is_negative(urdf, bare, loaded):
    payload = sysid.identify_payload(sysid.identify(sysid.load_robot(urdf), loaded.moving(10, 3)), bare.moving(5, 4))
    assert kinds(payload) == ["lighter"]
    assert_near([payload.mass, *payload.centre], [-MASS, *CENTRE], 0.02)


def test_a_load_on_another_link_is_a_mismatch_until_that_is_named(fit, bare):
    log = bare.loaded(3.0, CENTRE, joint=3).moving(5, 5)
    assert kinds(sysid.identify_payload(fit, log))[-1] == "mismatch"
    payload = sysid.identify_payload(fit, log, link="l3")
    assert "mismatch" not in kinds(payload)


def test_still_poses_give_mass_and_centre_with_true_intervals(fit, loaded):
    payloads = [sysid.identify_payload(fit, loaded.posing(12, seed, hold=0.4)) for seed in range(20)]
    scores = [
        [(e.value - x) / e.std for e, x in zip((p.mass, *p.centre), (MASS, *CENTRE), strict=True)] for p in payloads
    ]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.3
    for payload in payloads:
        assert payload.mass.std < 0.05 * MASS
        assert {estimate.source for estimate in payload.inertia.values()} == {"undetermined"}
        assert "12 still poses" in repr(payload)
        assert "inertia is undetermined" in repr(payload)


def test_friction_that_follows_the_approach_is_taken_out(fit, loaded):
    told, untold = (sysid.identify_payload(fit, loaded.posing(12, 0, approach=way)).mass for way in (True, False))
    assert_near([told], [MASS], untold.std / 2)


def test_friction_that_bears_the_load_does_not_average_away(fit, bare, loaded):
    payload = sysid.identify_payload(fit, loaded.posing(60, 0, approach=True, borne=bare, hold=0.4))
    assert_near([payload.mass, *payload.centre], [MASS, *CENTRE], 0.02)


@pytest.mark.parametrize("kept", [1, 4, 250])
def test_poses_may_have_few_samples_and_need_no_gaps(fit, loaded, kept):
    log = rows_of(loaded.posing(12, 1), np.arange(3000) % 250 < kept)
    if kept == 250:
        log = replace(log, t=np.arange(3000) / 263)
    payload = sysid.identify_payload(fit, log)
    assert "Weighed from 12 still poses." in payload.notices
    assert_near([payload.mass], [MASS], 0.05 * MASS)


def test_the_moves_between_poses_are_used_too(fit, loaded):
    payload = sysid.identify_payload(fit, loaded.posing(5, 2, move=1.5))
    assert "s of motion and 5 still poses" in repr(payload)
    assert_near([payload.mass, payload.inertia["izz"]], [MASS, INERTIA[2, 2]], 0.01)


def test_one_pose_gives_a_wide_interval(fit, loaded):
    mass = sysid.identify_payload(fit, loaded.posing(1, 3)).mass
    low, high = mass.interval(0.999)
    assert low < MASS < high
    assert mass.std > 0.05


def test_a_planar_arm_uses_the_length_that_the_fit_found(planar_fit):
    payload = sysid.identify_payload(planar_fit, planar().loaded(0.5, [0.3, 0, 0], 0.004 * np.eye(3)).moving(8, 1))
    assert_near([payload.mass, payload.centre[0], payload.inertia["izz"]], [0.5, 0.3, 0.004], 0.005)
    assert payload.mass.source == "data"
    assert {payload.centre[1].source, payload.inertia["ixx"].source} == {"undetermined"}


def test_a_length_that_was_not_found_makes_the_mass_lean_on_the_description(tmp_path):
    (tmp_path / "flat.toml").write_text(
        'version = 1\nplane = "horizontal"\n' + "[[link]]\nmass = 1\nlength = 0.4\n" * 2
    )
    arm = planar(axis=(0.0, 0.0, 1.0))
    fit = sysid.identify(sysid.load_robot(tmp_path / "flat.toml"), arm.moving(20, 0))
    payload = sysid.identify_payload(fit, arm.loaded(0.5, [0.3, 0, 0]).moving(8, 1))
    assert payload.mass.source == "prior"
    assert payload.mass.interval()[0] < 0.5 < payload.mass.interval()[1]


def test_one_joint_feels_the_moment_and_not_the_mass(tmp_path):
    (tmp_path / "one.toml").write_text('version = 1\nplane = "vertical"\n[[link]]\nmass = 1\nlength = 0.4\n')
    arm = planar(links=1)
    fit = sysid.identify(sysid.load_robot(tmp_path / "one.toml"), arm.moving(20, 0))
    payload = sysid.identify_payload(fit, arm.loaded(0.5, [0.3, 0, 0]).moving(8, 1))
    assert payload.mass.source == payload.centre[0].source == "undetermined"
    assert_near(payload.moment[:1], [0.15], 0.01)
    assert "moment x" in repr(payload)


def test_a_load_goes_on_the_wrist_and_not_on_a_finger():
    panda = sysid.load_robot(Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf")
    assert mount_of(panda).link == "panda_link7"
    assert mount_of(panda, "panda_hand").body == mount_of(panda).body


def test_two_arms_need_the_link_named(tmp_path):
    robot = sysid.load_robot(write_urdf(tmp_path / "tree.urdf", ELBOW[:5], parents=[0, 1, 2, 1, 4]))
    with pytest.raises(sysid.SysidError, match=r"several ends: l3, l5.*--link"):
        mount_of(robot)
    assert robot.bodies[mount_of(robot, "l3").body].link == "l3"


def test_bad_input_is_named(fit, planar_fit, loaded):
    log = loaded.moving(2, 0)
    for arguments, link, words in [
        ((fit, log), "tol", "Did you mean 'tool'"),
        ((fit, log), "l0", "does not move"),
        ((planar_fit, log), None, "6 joints, but the fit has 2"),
        ((fit.robot, log), None, "needs a fit"),
        ((fit, [log]), None, "needs one log"),
        ((fit, rows_of(log, slice(20))), None, "too few samples"),
        ((fit, rows_of(log, slice(0))), None, "too few samples"),
    ]:
        with pytest.raises(sysid.SysidError, match=words):
            sysid.identify_payload(*arguments, link=link)


def test_the_command_prints_a_table_or_json(fit, loaded, tmp_path, capsys):
    log, words = loaded.posing(8, 0, hold=0.4), ["payload", str(tmp_path / "fit.json"), str(tmp_path / "poses.csv")]
    fit.save(words[1])
    write_csv(words[2], fit.robot.joint_names, log.t, position=log.q, effort=log.tau)
    assert main([*words, "--link", "tool"]) == 0
    assert "The load on tool" in capsys.readouterr().out
    assert main([*words, "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert data["mass"]["value"] == pytest.approx(sysid.identify_payload(fit, log).mass.value, rel=1e-4)
    assert data["inertia"]["ixx"]["value"] is None
    assert main([*words, "--link", "hand"]) == 2
