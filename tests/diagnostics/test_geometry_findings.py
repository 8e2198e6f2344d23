"""Arms that are not mounted or built as described. The torque is Pinocchio's."""

import re

import numpy as np
import pinocchio as pin
import pytest
from reference_arms import ELBOW, planar_arm, random_states, skew_poses, standard_regressor, write_urdf

import sysid
from sysid.diagnostics.link_lengths import OriginOffset, offset_columns
from sysid.dynamics.torque import inverse_dynamics

T = np.arange(1000) / 50
NAMES = ["j0", "j1", "j2", "j3"]
LEVEL = np.array([0, 0, -9.81])


def motion(size=4, seed=0):
    rng, omega = np.random.default_rng(seed), 2 * np.pi / 10 * np.arange(1, 6)
    weights, waves = rng.normal(size=(5, size)) + 1j * rng.normal(size=(5, size)), np.exp(1j * np.outer(T, omega))
    weights *= 1.3 / np.abs((waves @ weights).real).max(axis=0)
    return np.array([((waves * (1j * omega) ** order) @ weights).real for order in range(3)])


def logged(urdf, states, gravity=LEVEL, load=0.0, roughness=0.0):
    """`load` is in kg, on the last link. Rough friction depends on load and angle, and turns slowly at a reversal."""
    q, qd, _ = states
    regressor, parameters = standard_regressor(urdf, NAMES[: q.shape[1]], states, gravity)
    parameters[-10:] += pin.Inertia(load, np.array([0.02, 0, 0.05]), 0.002 * load * np.eye(3)).toDynamicParameters()
    rigid = regressor @ parameters
    spread = rigid.std(axis=0)
    friction = 0.05 * spread * (qd + np.tanh(20 * qd))
    friction += roughness * np.tanh(4 * qd) * (np.abs(rigid) + spread * np.sin(3 * q + 1))
    noise = 0.02 * spread * np.random.default_rng(1).normal(size=q.shape)
    return sysid.Log(T, q, rigid + friction + noise)


def findings(robot, log):
    try:
        return sysid.identify(robot, log).findings
    except sysid.SysidError as error:
        return error.findings


def tilted(degrees, axis=(0.6, 0.8, 0)):
    return pin.exp3(np.radians(degrees) * np.array(axis, float)) @ LEVEL


def advised_gravity(finding):
    return re.search(r"`(gravity = \[(.*?)\])`", finding.message)[1]


def vector_in(finding):
    return np.array(re.search(r"gravity = \[(.*?)\]", finding.message)[1].split(","), float)


def with_origin(folder, joint, xyz):
    poses = ELBOW[:4]
    poses[joint] = (xyz, *poses[joint][1:])
    return write_urdf(folder / "built.urdf", poses)


@pytest.fixture(scope="module")
def urdf(tmp_path_factory):
    return write_urdf(tmp_path_factory.mktemp("elbow") / "elbow.urdf", ELBOW[:4])


@pytest.mark.parametrize("degrees", [8, 22, 30, 45, 90, 135, 180])
def test_a_mount_at_any_angle_is_measured(urdf, degrees):
    (finding,) = findings(sysid.load_robot(urdf), logged(urdf, motion(), tilted(degrees)))
    assert finding.kind == "gravity"
    assert vector_in(finding) == pytest.approx(tilted(degrees), abs=0.1)


def test_the_advice_for_a_wall_gives_a_good_fit(urdf, tmp_path):
    log = logged(urdf, motion(), tilted(90))
    with pytest.raises(sysid.SysidError) as stop:
        sysid.identify(sysid.load_robot(urdf), log)
    (tmp_path / "arm.toml").write_text(f"urdf = '{urdf}'\n{advised_gravity(stop.value.findings[0])}")
    fit = sysid.identify(sysid.load_robot(tmp_path / "arm.toml"), log)
    assert not fit.findings and max(fit.scores.training) < 0.02


def test_a_wall_and_a_wrong_sign_are_both_named(urdf):
    log = logged(urdf, motion(), tilted(90))
    sign, gravity = findings(sysid.load_robot(urdf), sysid.Log(T, log.q, log.tau * [1, 1, -1, 1]))
    assert "any line for gravity, `[drives]` and what else" in gravity.message
    assert (sign.kind, sign.joints, gravity.kind) == ("sign", ("j2",), "gravity")
    assert vector_in(gravity) == pytest.approx(tilted(90), abs=0.1)


def test_a_tilt_and_a_zero_are_told_apart_if_the_first_joint_moves(urdf):
    robot, states = sysid.load_robot(urdf), motion()
    (tilt,) = findings(robot, logged(urdf, states, tilted(40, (0, 1, 0))))
    level = logged(urdf, states)
    (zero,) = findings(robot, sysid.Log(T, level.q + np.radians([0, 40, 0, 0]), level.tau))
    assert (tilt.kind, zero.kind) == ("gravity", "zero")
    assert "zero = " not in tilt.message and "gravity = " not in zero.message

    states[:, :, 0] = 0
    (either,) = (own for own in findings(robot, logged(urdf, states, tilted(40, (0, 1, 0)))) if own.kind != "still")
    assert float(re.search(r'"j1" = "(\S+) deg"', either.message)[1]) == pytest.approx(-40, abs=1.5)
    assert vector_in(either) == pytest.approx(tilted(40, (0, 1, 0)), abs=0.25)


@pytest.mark.parametrize("turned", [0.0, 2.5])
def test_a_level_planar_model_of_a_vertical_arm(tmp_path, turned):
    links, states = [(1.7, 0.42, 0.19, 0.03), (0.9, 0.35, 0.16, 0.012)], motion(2)
    tau = sysid.inverse_dynamics(planar_arm(tmp_path, links), *states) + 0.1 * states[1]
    tau += 0.02 * tau.std(axis=0) * np.random.default_rng(0).normal(size=tau.shape)
    log, model = sysid.Log(T, states[0] + [turned, 0], tau), tmp_path / "arm.toml"
    model.write_text('plane = "horizontal"\nlink = [{}, {}]\n')
    (finding,) = findings(sysid.load_robot(model), log)
    model.write_text(model.read_text() + advised_gravity(finding))
    fit = sysid.identify(sysid.load_robot(model), log)
    assert finding.kind == "gravity" and not fit.findings
    assert fit.parameters["l1"].value == pytest.approx(0.42, rel=0.03)


def test_an_offsets_column_is_the_derivative_of_pinocchios_torque(tmp_path):
    poses, states = skew_poses(np.random.default_rng(3), 4), random_states(4, 10)
    shape = {"kinds": ["revolute", "prismatic", "revolute", "revolute"], "parents": [0, 1, 2, 2]}

    def torque(joint, change):
        moved = [(xyz + change * (k == joint), rpy, axis) for k, (xyz, rpy, axis) in enumerate(poses)]
        regressor, parameters = standard_regressor(write_urdf(tmp_path / "a.urdf", moved, **shape), NAMES, states)
        return regressor @ parameters

    robot = sysid.load_robot(write_urdf(tmp_path / "arm.urdf", poses, **shape), joints=NAMES)
    moments = np.array([body.inertial.vector[:4] for body in robot.bodies])
    direction = np.array([0.36, -0.48, 0.8])
    for joint in (1, 2, 3):
        expected = (torque(joint, 0.01 * direction) - torque(joint, -0.01 * direction)) / 0.02
        column = offset_columns(robot, states, moments, [OriginOffset(joint, direction, False)])[:, 0].T
        np.testing.assert_allclose(column, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("joint", "xyz", "words", "true"),
    [
        (2, 1.25 * np.array(ELBOW[2][0]), "l2 is not as long", 0.546),
        (3, (0, 0, 0.29), "l3 is not as long", 0.29),
        (1, (0.1, 0.13, 0), "x axis", 0.1),
    ],
)
def test_an_origin_that_is_off_is_measured(urdf, tmp_path, joint, xyz, words, true):
    (finding,) = findings(sysid.load_robot(urdf), logged(with_origin(tmp_path, joint, xyz), motion()))
    assert (finding.kind, finding.joints) == ("length", (NAMES[joint],)) and words in finding.message
    measured, reach = map(float, re.search(r"shows (\S+) ± (\S+) m", finding.message).groups())
    assert abs(measured - true) <= reach < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_rough_gears_are_not_taken_for_geometry(urdf, seed):
    found = findings(sysid.load_robot(urdf), logged(urdf, motion(seed=seed), roughness=0.1))
    assert not {finding.kind for finding in found} & {"length", "gravity", "zero"}


def test_a_payload_names_a_wrong_length_or_says_that_it_trusts_them(urdf, tmp_path):
    def weighed(built):
        fit = sysid.identify(sysid.load_robot(urdf), logged(built, motion()))
        return sysid.identify_payload(fit, logged(built, motion(seed=1), load=1.0))

    assert [finding.kind for finding in weighed(with_origin(tmp_path, 3, (0, 0, 0.49))).findings].count("length") == 1
    sound = weighed(urdf)
    assert not sound.findings and any("assumes the nominal link lengths" in notice for notice in sound.notices)


def test_an_encoder_that_is_zeroed_anew_in_each_log_gets_one_finding():
    robot, logs = sysid.load_robot("two-link"), []
    for name, degrees, rates in (("a.csv", 4, [1.3, 2.9]), ("b.csv", -6, [2.1, 1.7])):
        phase = np.outer(T, rates)
        q, qd, qdd = np.sin(phase) + np.array([0.2, 0]), rates * np.cos(phase), -np.square(rates) * np.sin(phase)
        tau = inverse_dynamics(robot, q + np.radians([0, degrees]), qd, qdd) + 0.1 * np.sign(qd)
        logs.append(sysid.Log(T, q, tau + np.random.default_rng(0).normal(0, 0.02, q.shape), name=name))
    (zero,) = (finding for finding in sysid.identify(robot, logs).findings if finding.kind == "zero")
    angles = re.search(r"zero of joint2 is off by (.*)° in a.csv and (.*)° in b.csv", zero.message).groups()
    assert sorted(abs(float(angle)) for angle in angles) == pytest.approx([4, 6], abs=0.5)
