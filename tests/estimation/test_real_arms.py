"""Intervals and bands on arms that do not obey the model. `scripts/discrepancy_study.py` is the long version."""

from dataclasses import replace
from functools import cache

import discrepancy_study as study
import numpy as np
import planted_logs as planted
import pytest
from planted_logs import ROBOT
from scipy.signal import butter, lfilter

import sysid

FRICTION = np.array([0.3, 0.1])
NEW_TIMES = np.arange(0, 15, 0.01)
NEW = planted.states(NEW_TIMES, seed=9)


def share_held(prediction, true, where=...):
    low, high = prediction.interval(0.95)
    return np.mean(((low <= true) & (true <= high))[where])


def test_the_band_holds_on_gears_with_other_laws():
    held, z, error = np.mean([study.study(study.Task("two-link", "mild gears", seed)) for seed in range(3)], axis=0)
    assert held > 0.88 and 0.4 < z < 0.95 and error < 0.45


def cable(size):
    return lambda q, qd, qdd: size * np.sin(3 * q + 2 * q[:, ::-1]) * [1, 0.3]


def test_the_discrepancy_rises_with_the_error_from_nothing():
    sizes = [0.0, 0.05, 0.1, 0.3]
    fits = [sysid.identify(ROBOT, planted.log(0, cable(size))) for size in sizes]
    found = np.array([fit.inadequacy[0] for fit in fits])
    assert found[0] == 0 and found[1:] == pytest.approx(np.divide(sizes[1:], np.sqrt(2)), rel=0.5)
    for size, fit in zip(sizes[1:], fits[1:], strict=True):
        true = planted.spoilt_logs.torque(*NEW) + cable(size)(*NEW)
        assert share_held(fit.predict(*NEW, t=NEW_TIMES), true) > 0.85


def test_at_rest_the_band_spans_the_friction():
    q = NEW[0][::100]
    low, high = planted.fit().predict(q, 0, 0).interval(0.95)
    gravity = planted.rigid(q, 0 * q, 0 * q)
    assert low == pytest.approx(gravity - FRICTION, abs=0.03) and high == pytest.approx(gravity + FRICTION, abs=0.03)
    moving = planted.fit().predict(q, 1, 0)
    assert (moving.std < 0.1 * FRICTION).all()


def test_a_ripple_is_found_at_its_frequency_and_predicted():
    def ripple(q, qd, qdd):
        return [0.1, 0] * np.sin(57 * q + 1)

    fit = sysid.identify(ROBOT, planted.log(0, ripple))
    assert fit.arm.joints[0].drive.ripple_order == pytest.approx(57, abs=0.2) and "ripple_sin2" not in fit.parameters
    error = fit.predict(*NEW).mean - planted.spoilt_logs.torque(*NEW) - ripple(*NEW)
    assert error[:, 0].std() < 0.015


@cache
def misbuilt(seed):
    """The base leans by 1°, and the elbow's zero is 0.7° off."""
    log = planted.log(seed)
    return sysid.identify(ROBOT, replace(log, q=log.q - np.radians([1.0, 0.7])))


def test_a_misaligned_arm_keeps_true_intervals():
    errors = np.array([planted.errors(misbuilt(seed)) for seed in range(3)])
    assert np.mean(np.abs(errors) < 2) > 0.85
    assert misbuilt(0).parameters["l1"].value == pytest.approx(planted.spoilt_logs.L1, rel=0.01)


def test_a_misaligned_arm_predicts_at_the_logged_angles(tmp_path):
    q, qd, qdd = NEW
    misbuilt(0).save(tmp_path / "fit.json")
    fit = sysid.load_fit(tmp_path / "fit.json")
    logged, true = q - np.radians([1.0, 0.7]), planted.spoilt_logs.torque(*NEW)
    assert np.abs(fit.predict(logged, qd, qdd).mean - true).max() < 0.03
    assert np.abs(sysid.inverse_dynamics(fit.arm, logged, qd, qdd) - true).max() < 0.03


def test_positions_that_the_drive_low_passed_keep_a_true_band():
    held = []
    for seed in range(3):
        log = planted.log(seed, seconds=22)
        late = replace(log, q=lfilter(*butter(2, 5, fs=200), log.q - log.q[0], axis=0) + log.q[0]).between(2, 22)
        prediction = sysid.identify(ROBOT, late).predict(*NEW)
        held.append(share_held(prediction, planted.spoilt_logs.torque(*NEW), np.abs(NEW[1]) > 0.05))
    assert np.mean(held) > 0.85
