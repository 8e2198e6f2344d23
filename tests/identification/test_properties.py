"""What must not change a fit, and what a fit may cost."""

import tracemalloc
from dataclasses import replace

import loaded_arms
import numpy as np
import planted_logs as planted
import pytest
import reference_arms
from planted_logs import ROBOT

import sysid
from sysid.robot.inertial import Inertial

STATES = planted.states(np.linspace(500, 560, 100))


def assert_alike(prediction, expected, *, scale=1.0, order=slice(None), within=0.02):
    """To within a share of the uncertainty."""
    assert np.abs((prediction.mean[:, order] / scale - expected.mean) / expected.std).max() < within
    assert prediction.std[:, order] / scale == pytest.approx(expected.std, rel=within)


def test_the_same_log_gives_the_same_fit_and_is_left_as_it_was():
    log = planted.log()
    assert np.array_equal(sysid.identify(ROBOT, log).posterior.covariance, planted.fit().posterior.covariance)
    assert all(np.array_equal(getattr(log, name), getattr(planted.log(), name)) for name in ("t", "q", "tau"))


def test_the_order_of_the_joints_does_not_matter(tmp_path):
    urdf = reference_arms.write_urdf(tmp_path / "arm.urdf", reference_arms.ELBOW[:3])
    log, order = loaded_arms.built(urdf).moving(12, seed=0), [2, 0, 1]
    states = np.array(loaded_arms.waves(3, np.arange(0, 10, 0.1), np.random.default_rng(1)))
    terms = {"scale_error": False}  # it counts from whichever joint is first
    expected = sysid.identify(sysid.load_robot(urdf), log, terms=terms).predict(*states)
    robot = sysid.load_robot(urdf, joints=[f"j{joint}" for joint in order])
    fit = sysid.identify(robot, sysid.Log(log.t, log.q[:, order], log.tau[:, order]), terms=terms)
    assert_alike(fit.predict(*states[:, :, order]), expected, order=np.argsort(order))


def test_the_order_of_the_logs_does_not_matter():
    logs = [planted.log(0), planted.log(1, seconds=10, lag=0.005), planted.log(2, memory=0.03)]
    assert_alike(sysid.identify(ROBOT, logs[::-1]).predict(*STATES), sysid.identify(ROBOT, logs).predict(*STATES))


@pytest.mark.parametrize("origin", [-7.3, 86400.0, 1.7e9])
def test_the_origin_of_time_does_not_matter(origin):
    log = planted.log()
    fit = sysid.identify(ROBOT, replace(log, t=log.t + origin))
    assert_alike(fit.predict(*STATES), planted.fit().predict(*STATES))


def test_the_logs_units_do_not_matter(tmp_path):
    log, path = planted.log(), tmp_path / "run.csv"
    table = np.column_stack([1000 * log.t, np.degrees(log.q), log.tau])
    np.savetxt(path, table, delimiter=",", header="t,q1,q2,tau1,tau2", comments="")
    fit = sysid.identify(ROBOT, sysid.read_log(path, ROBOT, columns={"time_unit": "ms", "angle_unit": "deg"}))
    assert_alike(fit.predict(*STATES), planted.fit().predict(*STATES))


@pytest.mark.parametrize("scale", [1e-5, 1e-2, 1e4])
def test_the_scale_of_mass_does_not_matter(scale, tmp_path):
    bodies = tuple(replace(body, inertial=Inertial(scale * body.inertial.vector)) for body in ROBOT.bodies)
    joints = tuple(replace(j, limits=replace(j.limits, effort=scale * j.limits.effort)) for j in ROBOT.joints)
    log = planted.log()
    sysid.identify(replace(ROBOT, bodies=bodies, joints=joints), replace(log, tau=scale * log.tau)).save(tmp_path / "f")
    fit = sysid.load_fit(tmp_path / "f")
    assert_alike(fit.predict(*STATES), planted.fit().predict(*STATES), scale=scale)
    assert not fit.findings


def test_a_million_predictions_need_little_more_memory_than_their_result():
    fit, states = planted.fit(), np.tile(STATES, (1, 10_000, 1))
    tracemalloc.start()
    try:
        prediction = fit.predict(*states)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * (prediction.mean.nbytes + prediction.std.nbytes)
    assert np.allclose(prediction.mean.reshape(-1, 100, 2), fit.predict(*STATES).mean, rtol=0, atol=1e-10)
