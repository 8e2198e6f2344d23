"""Fits to motion, scored on logs that MuJoCo made."""

from dataclasses import replace

import numpy as np
import pytest
import servo_arms

import sysid
from sysid.report.fit_summary import fit_text
from sysid.report.validation_summary import validation_data, validation_text

MASSES = (0.3, 0.2)
T = np.arange(0, 10, 0.02)


def recorded(seed, **servos):
    command = servo_arms.sines(T, 2, seed)
    q, _ = servo_arms.follow(MASSES, T, command, substeps=10, **servos)
    return sysid.Log(T, servo_arms.counted(q), command=command, name=f"run{seed}")


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    return sysid.identify(servo_arms.described(tmp_path_factory.mktemp("rig"), MASSES), recorded(0), known={"kp": 10})


def test_the_score_is_that_of_simulating_the_log(fit):
    log = recorded(1)
    validation = sysid.validate(fit, log)
    data = validation_data(validation)
    simulated = fit.simulate(T, log.q[0], command=log.command).mean
    assert data["errors"][:2] == pytest.approx(np.abs(simulated - log.q).mean(axis=0), rel=0.1)
    assert data["command"][-1] == pytest.approx(np.abs(log.command - log.q).mean())
    assert data["passed"] and data["inside"][-1] > 0.85 and not data["cautions"]
    assert "mrad error on the motion of run1" in validation_text(validation, details=True)


def test_another_arm_fails_and_a_fitted_log_is_named(fit):
    (failure,) = sysid.validate(fit, recorded(1, delay=0.06)).failures
    assert "where the fit expects" in failure
    assert "was fitted" in validation_data(sysid.validate(fit, recorded(0)))["cautions"][0]


def test_a_grasp_counts_in_the_error_but_not_in_the_verdict(fit):
    validation = sysid.validate(fit, recorded(1, outside=lambda t, q, qd: np.array([0, 2.0 * (4 < t < 6)])))
    (score,) = validation.motions
    assert not validation.failures
    assert score.contact_seconds == pytest.approx(2, abs=0.6)
    assert score.errors[1] > 10 * score.untouched[1]


def test_contacts_cannot_be_sought_without_torque(fit):
    with pytest.raises(sysid.SysidError, match="positions and commands alone"):
        sysid.find_contacts(fit, recorded(1))


def test_a_log_that_cannot_drive_the_fit_is_refused(fit):
    log = recorded(1)
    with pytest.raises(sysid.SysidError, match="no commands"):
        sysid.validate(fit, replace(log, channels={}))
    with pytest.raises(sysid.SysidError, match="degrees"):
        sysid.validate(fit, sysid.Log(T, log.q, command=np.degrees(log.command)))


def test_the_report_shows_the_motion_and_no_torque(fit, tmp_path):
    sysid.write_report(tmp_path / "fit.html", fit, [recorded(0)])
    page = (tmp_path / "fit.html").read_text()
    assert 'id="motion"' in page and 'id="torque"' not in page
    assert "mrad error on held-out motion" in page
    delay, lag = (float(word) for word in fit_text(fit).split("N·m/rad")[1].split()[:4:3])
    assert (delay, lag) == pytest.approx((20, 50), abs=3)  # viscous/kp is 0.05 s


def test_a_free_swing_is_scored_in_short_segments(tmp_path):
    t = np.arange(0, 4, 0.01)

    def swing(start, masses=MASSES):
        held = np.tile(start, (len(t), 1))
        q, _ = servo_arms.follow(masses, t, held, kp=0, viscous=0.002, coulomb=0, rotor=0, substeps=50)
        return sysid.Log(t, q + np.random.default_rng(0).normal(0, 2e-4, q.shape))

    fit = sysid.identify(servo_arms.described(tmp_path, MASSES, passive=["joint1", "joint2"]), swing([1.2, 0.5]))
    validation = sysid.validate(fit, swing([-0.9, 0.8]))
    (score,) = validation.motions
    assert not validation.failures
    assert score.errors[-1] < 0.002 < score.description[-1]
    assert sysid.validate(fit, swing([-0.9, 0.8], (0.1, 0.6))).failures
