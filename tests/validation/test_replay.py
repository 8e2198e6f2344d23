"""Short simulations from a log's own states and torque."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import two_link_runs
from exact_fits import with_drives

import sysid
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.inertial import Inertial
from sysid.validation.replay import replay


def exact_log(arm, lag=0.0, seconds=3.0):
    t, pace = np.arange(0, seconds, 0.002), np.array([3.0, 4.7])[: arm.size]

    def states(t):
        angle = np.outer(t, pace)
        return np.sin(angle), pace * np.cos(angle), -(pace**2) * np.sin(angle)

    return sysid.Log(t, states(t)[0], inverse_dynamics(arm, *states(t - lag)))


def as_fit(arm, description, lag=0.0):
    return SimpleNamespace(arm=arm, robot=description, logs=[SimpleNamespace(lag=lag, seconds=1.0)])


def test_a_fit_drifts_far_less_than_its_description():
    fit, truth = two_link_runs.fit_and_truth()
    result = replay(fit, exact_log(truth.robot))
    assert result.share() < 0.02 and result.share("description") > 0.3
    assert result.horizon == 0.2 and result.starts > 20


def test_a_torque_error_drifts_as_half_a_t_squared():
    arm = replace(with_drives(sysid.load_robot("pendulum")), gravity=np.zeros(3))
    result = replay(as_fit(arm, with_drives(arm, offset=0.01)), exact_log(arm))
    expected = 0.01 / arm.bodies[0].inertial.vector[9] * 0.2**2 / 2
    assert result.drift["description"][-1, 0] == pytest.approx(expected, rel=0.03)
    assert result.drift["identified"][-1, 0] < 0.01 * expected


def test_the_fits_lag_is_allowed_for():
    arm = with_drives(sysid.load_robot("pendulum"), viscous=0.1)
    knowing, ignoring = (replay(as_fit(arm, arm, lag), exact_log(arm, 0.01, 1.5)).share() for lag in (0.01, 0.0))
    assert knowing < 0.02 * ignoring


def test_a_description_that_cannot_be_simulated_is_left_out():
    arm = sysid.load_robot("pendulum")
    impossible = replace(arm, bodies=(replace(arm.bodies[0], inertial=Inertial(-arm.bodies[0].inertial.vector)),))
    assert list(replay(as_fit(arm, impossible), exact_log(arm, seconds=1)).drift) == ["identified"]


def test_a_log_with_no_stretch_to_replay_is_refused(monkeypatch):
    arm = sysid.load_robot("pendulum")
    monkeypatch.setattr("sysid.validation.replay.HORIZON", 5.0)
    with pytest.raises(sysid.SysidError, match="has no 5 s of motion"):
        replay(as_fit(arm, arm), exact_log(arm))
