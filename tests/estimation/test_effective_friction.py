"""Friction laws that a log cannot tell apart make each coefficient vague, but not their sum."""

import numpy as np
import pytest

import sysid
from sysid.dynamics.torque import inverse_dynamics
from sysid.identification.steady_friction import steady_friction


@pytest.fixture(scope="module")
def fit():
    robot, t = sysid.load_robot("two-link"), np.arange(0, 20, 0.005)
    rates = np.array([0.6, 0.9])
    phase = np.outer(t, rates)
    q = np.sin(phase) + 0.1 * np.sin(3.3 * phase)
    qd = rates * (np.cos(phase) + 0.33 * np.cos(3.3 * phase))
    qdd = -(rates**2) * (np.sin(phase) + 1.089 * np.sin(3.3 * phase))
    tau = inverse_dynamics(robot, q, qd, qdd) + 0.5 * np.sign(qd) + 0.3 * qd
    log = sysid.Log(t, q, tau + np.random.default_rng(0).normal(0, 0.1, q.shape))
    return sysid.identify(robot, log, terms={"stribeck": True})


def predicted_std(fit, speed):
    """Of the torque in steady motion, which has the doubt of gravity too."""
    return fit.predict([0.3, 0.3], [speed, 0], [0, 0]).std[0, 0]


def test_friction_is_known_as_well_as_the_torque_that_it_is_part_of(fit):
    point, _, typical = steady_friction(fit.posterior, 0)
    assert typical.value == pytest.approx(0.5 + 0.3 * point.speed, abs=3 * typical.std)
    assert typical.std < 1.5 * predicted_std(fit, point.speed)


def test_sampled_arms_scatter_no_more_than_that(fit):
    speed = steady_friction(fit.posterior, 0).point.speed
    both_ways = [inverse_dynamics(arm, [0.3, 0.3], [[speed, 0], [-speed, 0]], 0)[:, 0] for arm in fit.sample(30)]
    assert np.std(np.diff(both_ways) / 2) < 1.5 * predicted_std(fit, speed)
