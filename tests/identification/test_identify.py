"""Identification from end to end: against PyBullet and closed forms, and with bad arguments."""

from dataclasses import replace
from functools import cache

import numpy as np
import planted_logs as planted
import pytest
import spoilt_logs
from planted_logs import ROBOT

import sysid
from sysid import SysidError
from sysid.simulation.run import simulate
from sysid.simulation.scenario import Push, load_scenario

# Of the two-link scenario, from its m, l, lg and J.
BUILT = {
    "a1": 0.04 + 1.9 * 0.21**2 + 1.25 * 0.46**2,
    "a2": 0.015 + 1.25 * 0.19**2,
    "a3": 1.25 * 0.46 * 0.19,
    "a4": 1.9 * 0.21 + 1.25 * 0.46,
    "a5": 1.25 * 0.19,
}


def test_pushes_are_left_out_and_reported():
    pushes = (Push(0, 3.0, 0.3, 6.0), Push(1, 7.0, 0.2, -2.0))
    run = simulate(replace(load_scenario("two-link"), duration=10.0, pushes=pushes))
    fit = sysid.identify(ROBOT, run.log)
    assert np.abs(planted.errors(fit, BUILT)).max() < 3.5
    assert [fit.parameters[name].value for name in BUILT] == pytest.approx(list(BUILT.values()), rel=0.02)
    (notice,) = (notice for notice in fit.logs[0].notices if "push" in notice)
    times = [float(time) for time in notice.split("(at ")[1].removesuffix(" s).").split(",")]
    assert times == pytest.approx([3.0, 7.0], abs=0.6)
    assert not any("push" in notice for notice in planted.fit().logs[0].notices)


@cache
def with_noisy_encoders(seed=0):
    scenario = load_scenario("two-link")
    sensors = replace(scenario.sensors, encoder_noise=0.01)
    return simulate(replace(scenario, duration=10.0, seed=seed, sensors=sensors)).log


def test_encoder_noise_in_a_closed_loop_does_not_shrink_the_inertias():
    fit = sysid.identify(ROBOT, with_noisy_encoders())
    assert np.abs(planted.errors(fit, BUILT)).max() < 3.5
    assert [fit.parameters[name].value for name in BUILT] == pytest.approx(list(BUILT.values()), rel=0.03)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_band_in_which_noise_swamps_the_acceleration_is_narrowed(seed):
    fit = sysid.identify(ROBOT, with_noisy_encoders(seed), cutoff=12)
    assert np.abs(planted.errors(fit, BUILT)).max() < 3.5
    assert fit.parameters["a1"].value == pytest.approx(BUILT["a1"], rel=0.1)
    assert any("swamps the acceleration" in notice for notice in fit.logs[0].notices)


def test_a_three_joint_arm_has_the_base_parameters_of_its_truth():
    scenario = replace(load_scenario("three-joint"), duration=10.0)
    fit = sysid.identify(scenario.description, simulate(scenario).log)
    upper, fore = (body.inertial for body in scenario.truth.bodies[1:])
    true = upper.inertia_about_origin[0, 0] - upper.inertia_about_origin[1, 1] - 0.4**2 * fore.mass
    found = fit.parameters["XX2R"]
    assert found.source == "data"
    assert abs(found.value - true) < 3 * found.std < 0.15 * abs(true)
    truth = dict(zip(fit.posterior.model.names, fit.posterior.model.values(scenario.truth), strict=True))
    truth["ZZ1R"] += 0.15  # the first two rotors cannot be told from their links
    truth["ZZ2R"] += 0.2
    assert np.abs(planted.errors(fit, truth)).max() < 4


def poor_log(seed):
    """Both joints swing a little, in step, at one frequency."""
    rng, t = np.random.default_rng(seed), np.arange(0, 15, 0.005)
    size, w = rng.uniform(0.1, 0.25, 2), rng.uniform(1, 2)
    sine, cosine = np.outer(np.sin(w * t), size), np.outer(np.cos(w * t), size)
    states = rng.uniform(-1, 1, 2) + sine, w * cosine, -(w**2) * sine
    q_noise, tau_noise = rng.normal(size=(2, len(t), 2))
    return sysid.Log(t, states[0] + 3e-5 * q_noise, spoilt_logs.torque(*states) + [0.08, 0.02] * tau_noise)


@pytest.mark.parametrize("method", ["bayes", "ridge"])
@pytest.mark.parametrize("seed", range(3))
def test_a_poor_log_predicts_other_motions_no_worse_than_the_description(method, seed):
    fit, states = sysid.identify(ROBOT, poor_log(seed), method=method), planted.states(np.linspace(0, 60, 500))
    true, prediction, dynamics = spoilt_logs.torque(*states), fit.predict(*states), sysid.derive(ROBOT)
    described = dynamics.regressor(*states) @ dynamics.nominal
    assert (np.linalg.norm(prediction.mean - true, axis=0) < np.linalg.norm(described - true, axis=0)).all()
    assert np.mean(np.abs(prediction.mean - true) < 3 * prediction.std) > 0.9
    assert fit.parameters["a1"].std > 5 * planted.fit().parameters["a1"].std


def test_the_scores_are_the_errors_that_they_claim_to_be():
    fit, log, dynamics = planted.fit(), planted.log(), sysid.derive(ROBOT)
    states = planted.states(log.t)
    true = spoilt_logs.torque(*states)
    error = dynamics.regressor(*states) @ dynamics.nominal - true
    expected = [
        *np.linalg.norm(error, axis=0) / np.linalg.norm(true, axis=0),
        np.linalg.norm(error) / np.linalg.norm(true),
    ]
    assert fit.scores.description == pytest.approx(expected, rel=0.05)
    in_band = np.hypot(0.08, 0.02) * np.sqrt(2 * fit.logs[0].cutoff / 200 * len(true)) / np.linalg.norm(true)
    assert 0.7 * in_band < fit.scores.training[-1] < fit.scores.held_out[-1] < 1.6 * in_band


def test_a_chosen_cutoff_is_used():
    fit = sysid.identify(ROBOT, planted.log(), cutoff=np.float32(5))
    assert fit.logs[0].cutoff == pytest.approx(5, rel=0.1)
    assert np.abs(planted.errors(fit)).max() < 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "baies"}, "Did you mean 'bayes'"),
        ({"method": None}, "unknown method"),
        ({"terms": {"striebeck": True}}, "Did you mean 'stribeck'"),
        ({"terms": {"rotor3": True}}, "unknown drive term 'rotor3'"),
        ({"terms": {"rotor": "no"}}, "True or False"),
        ({"terms": {"rotor": np.ones(2)}}, "True or False"),
        ({"terms": ["rotor"]}, "must be a dictionary"),
        ({"known": "m1=2"}, "must be a dictionary"),
        ({"known": {"m3": 1.0}}, "unknown parameter 'm3'"),
        ({"known": {"m1": -1.0}}, "above zero"),
        ({"known": {"viscous1": -0.1}}, "not negative"),
        ({"known": {"offset1": (0, 1)}}, "must be a number"),
        ({"known": {"offset1": 10**400}}, "must be a number"),
        ({"known": {"offset1": 0.2}, "terms": {"offset1": False}}, "Keep one of the two"),
        ({"assume": "rod"}, "Did you mean 'rods'"),
        *(({"cutoff": cutoff}, "positive number of Hz") for cutoff in (0, -1, np.nan, np.inf, "5", True)),
        ({"prior": ROBOT}, "load_fit"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(SysidError, match=message):
        sysid.identify(ROBOT, planted.log(), **options)


@pytest.mark.parametrize(
    ("robot", "logs", "message"),
    [
        (2, [], "load_robot"),
        (ROBOT, [], "at least one"),
        (ROBOT, 2, "read_log"),
        (ROBOT, None, "logs"),
    ],
)
def test_what_is_not_a_robot_or_a_log_is_refused(robot, logs, message):
    with pytest.raises(SysidError, match=message):
        sysid.identify(robot, logs)


@pytest.mark.parametrize("count", [0, 1, 2, 5, 20])
def test_too_few_samples_are_refused(count):
    log = planted.log()
    with pytest.raises(SysidError, match=r"short\.csv"):
        sysid.identify(ROBOT, sysid.Log(log.t[:count], log.q[:count], log.tau[:count], name="short.csv"))


@pytest.mark.parametrize("columns", [[0], [0, 1, 1]])
def test_a_log_with_other_joints_is_refused(columns):
    log = planted.log()
    with pytest.raises(SysidError, match=f"{len(columns)} joint"):
        sysid.identify(ROBOT, sysid.Log(log.t, log.q[:, columns], log.tau[:, columns]))


def test_bad_questions_to_a_fit_are_refused():
    fit = planted.fit()
    with pytest.raises(SysidError, match="Did you mean 'viscous1'"):
        fit.parameters["viscus1"]
    with pytest.raises(SysidError, match=r"\(samples, 2\)"):
        fit.predict(*np.zeros((3, 5, 3)))
    with pytest.raises(SysidError, match="between 0 and 1"):
        fit.parameters["a1"].interval(95)
    assert "spring1" not in fit.parameters
