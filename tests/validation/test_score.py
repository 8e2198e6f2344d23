"""Scores against closed forms: a pendulum-like torque that the test writes down itself."""

import numpy as np
import pytest

import sysid
from sysid.validation.position_noise import position_noise
from sysid.validation.score import pooled_errors, score

ROBOT = sysid.load_robot("two-link")
T = np.arange(0, 20, 0.004)
RATES = np.array([2.1, 3.3])


def torque(q, qd, qdd):
    return 0.3 * qdd + 4 * np.sin(q) + 0.2 * qd + 0.5 * np.sign(qd)


def states(t):
    phase = t[:, None] * RATES
    return np.sin(phase), RATES * np.cos(phase), -(RATES**2) * np.sin(phase)


def log(lag=0.0, extra=0.0):
    return sysid.Log(T, states(T)[0], torque(*states(T - lag)) + extra)


def test_the_true_model_scores_next_to_nothing_though_friction_jumps():
    assert score(ROBOT, log(), torque).errors.max() < 0.006


def test_a_model_that_is_a_tenth_too_large_on_one_joint_scores_a_tenth_there():
    errors = score(ROBOT, log(), lambda *x: torque(*x) * [1.1, 1], lag=0).errors
    assert errors[0] == pytest.approx(0.1, rel=0.02)
    assert errors[1] < 0.006 < errors[2] < errors[0]


@pytest.mark.parametrize("lag", [-0.02, 0.008, 0.06])
def test_the_lag_is_found_and_taken_out(lag):
    found = score(ROBOT, log(lag), torque)
    assert found.lag == pytest.approx(lag, abs=1e-3)
    assert found.errors[-1] < 0.006 < score(ROBOT, log(lag), torque, lag=0).errors[-1]


def test_the_cutoff_decides_whether_a_vibration_counts():
    shaken = log(extra=0.5 * np.sin(2 * np.pi * 9 * T)[:, None])
    share = 0.5 / np.sqrt(2) / np.sqrt(np.mean(shaken.tau**2))
    assert score(ROBOT, shaken, torque, cutoff=3).errors[-1] < 0.1 * share
    assert score(ROBOT, shaken, torque, cutoff=20).errors[-1] == pytest.approx(share, rel=0.05)


def test_rest_is_left_out():
    still = 4.5 * np.pi / RATES[0] < T  # from a reversal of the first joint on
    q, qd, qdd = states(T)
    q[still, 0], qd[still, 0], qdd[still, 0] = 1, 0, 0
    found = score(ROBOT, sysid.Log(T, q, torque(q, qd, qdd) + np.outer(still, [0.45, 0])), torque)
    assert found.errors[0] < 0.02
    assert found.usable.mean(axis=0) == pytest.approx([1 - still.mean(), 1], abs=0.04)


def test_a_dead_joint_has_no_score_and_spoils_no_other():
    sound = log()
    errors = score(ROBOT, sysid.Log(T, sound.q, sound.tau * [1, 0]), torque).errors
    assert np.isnan(errors[1]) and errors[0] == errors[2] < 0.006


def test_errors_pool_by_their_squares():
    errors = pooled_errors([np.array([[1.0, 0], [50, 100]]), np.array([[3.0, 0], [50, 200]])])
    assert errors == pytest.approx([0.2, 0, 0.1])


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (torque, {"cutoff": -1}, "cutoff"),
        (lambda q, *_: q[:, 0], {}, "shape"),
        (lambda q, *_: q * np.nan, {}, "finite"),
    ],
)
def test_bad_arguments_are_named(model, options, words):
    with pytest.raises(sysid.SysidError, match=words):
        score(ROBOT, log(), model, **options)


def test_a_torque_that_drops_out_for_a_part_of_the_log_is_dead_as_it_is_to_a_fit():
    spoilt = log(extra=np.random.default_rng(0).normal(0, 0.01, (len(T), 2)))
    spoilt.tau[-len(T) // 3 :, 1] = 0
    fit = sysid.identify(sysid.load_robot("double-pendulum"), spoilt)
    assert [f.joints for f in fit.findings if f.kind == "dead"] == [("joint2",)]
    found = score(ROBOT, spoilt, torque)
    assert np.isnan(found.errors[1])
    assert found.errors[-1] < 0.01
    assert found.notices == ("Left out joint2, whose torque is dead.",)


def test_an_error_is_blamed_on_the_positions_only_if_the_torque_does_not_share_it():
    vibration = np.sin(2 * np.pi * 10 * T)[:, None]
    noisy = sysid.Log(T, states(T)[0] + 0.002 * vibration, torque(*states(T)))
    blamed = position_noise(score(ROBOT, noisy, torque, cutoff=12, lag=0))
    assert blamed.frequency == pytest.approx(6, rel=0.1) and blamed.error < 0.05
    assert position_noise(score(ROBOT, log(extra=1.5 * vibration), torque, cutoff=12, lag=0)) is None
    assert position_noise(score(ROBOT, log(extra=1.5), torque, cutoff=12, lag=0)) is None
