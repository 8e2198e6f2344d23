from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.logs.motion import Motion
from sysid.robot.load import load_robot
from sysid.robot.robot import Limits
from sysid.simulation.reference import random_motion
from sysid.simulation.run import simulate
from sysid.simulation.scenario import Push, load_scenario
from sysid.simulation.sensors import Encoders, Sensors, measure_torque, sample_times


def short(name="two-link-ideal", **changes):
    return replace(load_scenario(name), **{"duration": 1.5, "rate": 500, **changes})


def with_limits(robot, limits):
    return replace(robot, joints=tuple(replace(joint, limits=limits) for joint in robot.joints))


def sine(t):
    angle = 3 * (t - t[0])[:, None] + [0, 1]
    return Motion(t, np.sin(angle), 3 * np.cos(angle), -9 * np.sin(angle))


@pytest.fixture(scope="module")
def ideal():
    return simulate(short())


@pytest.mark.parametrize(
    "limits", [Limits(), Limits(0.2, 0.5, 0.1), Limits(lower=5.0), Limits(-1e16, 1e16, 1e3), Limits(0.3, 0.3)]
)
@pytest.mark.parametrize("duration", [2, 20])
def test_a_random_motion_is_smooth_within_the_limits_and_at_rest_at_both_ends(limits, duration):
    motion = random_motion(with_limits(load_robot("two-link"), limits), duration, 500, seed=duration)
    assert limits.lower <= motion.q.min() <= motion.q.max() <= limits.upper
    assert np.abs(motion.qd).max() <= min(limits.speed, 5)
    assert_allclose([motion.qd[[0, -1]], motion.qdd[[0, -1]]], 0, atol=1e-9)
    assert_allclose(np.gradient(motion.q, motion.t, axis=0), motion.qd, atol=1e-3)
    assert_allclose(np.gradient(motion.qd, motion.t, axis=0), motion.qdd, atol=1e-2)


def test_a_random_motion_is_gentler_for_weak_motors():
    robot = replace(load_robot("two-link"), gravity=np.zeros(3))
    free, weak = (random_motion(with_limits(robot, Limits(effort=effort)), 10, 50, 0) for effort in (np.inf, 3.0))
    peaks = [np.abs(inverse_dynamics(robot, motion.q, motion.qd, motion.qdd)).max() for motion in (free, weak)]
    assert peaks[0] > 3 > peaks[1] > 1


def test_central_differences_of_an_ideal_log_give_its_torque(ideal):
    q = ideal.log.q
    torque = inverse_dynamics(ideal.truth.robot, q[1:-1], (q[2:] - q[:-2]) * 250, np.diff(q, 2, axis=0) * 500**2)
    assert_allclose(torque, ideal.log.tau[1:-1], atol=1e-3)
    assert np.ptp(ideal.log.tau) > 5


def test_the_six_joint_arm_tracks_within_its_limits():
    run = simulate(short("six-joint", duration=3))
    assert run.notices == ()
    assert 0 < run.tracking_error.max() < 0.02


def test_the_seed_decides_the_run():
    scenario = short("two-link-messy", duration=0.2)
    one, same, other = (simulate(scenario, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(one.log.tau, same.log.tau)
    assert not np.allclose(one.log.q[:50], other.log.q[:50])
    assert (other.truth.seed, other.truth.robot) == (2, one.truth.robot)


def test_a_given_motion_is_followed_at_another_rate_and_from_another_start():
    run = simulate(short(rate=100), motion=sine(7 + np.arange(31) / 20))
    assert_allclose(run.log.t, np.arange(151) / 100)
    assert_allclose(run.log.q, sine(run.log.t).q, atol=0.02)


def test_passed_limits_are_reported():
    scenario = short()
    scenario = replace(scenario, truth=with_limits(scenario.truth, Limits(-2, 0.9, 10, 8)))
    notices = simulate(scenario, motion=sine(np.arange(31) / 50)).notices
    assert [(notice.split()[0], notice.split(" its ")[1].split()[0]) for notice in notices] == [
        ("joint1", "upper"),
        ("joint1", "effort"),
        ("joint2", "upper"),
    ]


def test_the_controller_sees_the_encoders_noise(ideal):
    run = simulate(short(sensors=Sensors(encoder_noise=1e-4)))
    error = run.log.q - run.states.q
    assert error.std() == pytest.approx(1e-4, rel=0.1)
    assert np.corrcoef(error[:, 0], (run.torque - ideal.torque)[:, 0])[0, 1] < -0.5


def test_lag_delays_the_logged_torque(ideal):
    run = simulate(short(sensors=Sensors(lag=0.006)))
    assert_allclose(run.log.tau[3:], ideal.log.tau[:-3])
    assert_allclose(run.log.q, ideal.log.q)


def test_uneven_samples_carry_the_times_at_which_they_were_taken(ideal):
    log = simulate(short(sensors=Sensors(jitter=0.8, lost=0.1))).log
    assert np.diff(log.t).min() < 0.001 < 0.004 < np.diff(log.t).max()
    assert_allclose(log.q[:, 0], np.interp(log.t, ideal.log.t, ideal.log.q[:, 0]), atol=2e-5)


def test_a_push_moves_the_arm_and_is_not_logged():
    run = simulate(short(duration=0.6, pushes=(Push(joint=1, time=0.2, duration=0.2, torque=2.0),)))
    unexplained = inverse_dynamics(run.truth.robot, run.states.q, run.states.qd, run.states.qdd) - run.log.tau
    assert_allclose(unexplained[[50, 150, 250]], [[0, 0], [0, 2], [0, 0]], atol=5e-3)


@pytest.mark.parametrize("changes", [{"duration": 1e9}, {"duration": 1e-4}, {"seed": -1}])
def test_impossible_runs_are_refused(changes):
    with pytest.raises(SysidError, match=r"a run can last|seed"):
        simulate(short(**changes))


def test_absurd_motions_and_sensors_get_a_message():
    motion = sine(np.arange(10) / 10)
    with pytest.raises(SysidError, match="faster than any arm"):
        simulate(short(), motion=replace(motion, qd=1e300 * motion.qd))
    with pytest.raises(SysidError, match=r"ran away after .* encoder noise"):
        simulate(short(sensors=Sensors(encoder_noise=1e4)))


def test_torque_noise_has_its_stated_size_and_memory():
    t, torque = np.arange(30_000) / 1000, np.tile([0.0, 8.0], (30_000, 1))
    sensors = Sensors(torque_noise=0.3, load_noise=0.05, memory=0.005)
    noise = measure_torque(sensors, t, torque, np.random.default_rng(0)) - torque
    assert_allclose(noise.std(axis=0), [0.3, 0.5], rtol=0.03)
    assert np.corrcoef(noise[5:, 0], noise[:-5, 0])[0, 1] == pytest.approx(np.exp(-1), abs=0.03)


def test_spikes_and_lost_samples_have_their_stated_shares():
    rng = np.random.default_rng(0)
    _, t = sample_times(Sensors(lost=0.2, jitter=1), 50_000, 100, rng)
    assert len(t) == pytest.approx(40_000, rel=0.01)
    assert np.diff(t).min() > 0
    assert np.mean(measure_torque(Sensors(spikes=0.05), t, np.ones((len(t), 1)), rng) != 1) == pytest.approx(
        0.05, rel=0.1
    )


def test_encoders_read_the_same_tick_by_tick():
    sensors, q = Sensors(encoder_noise=(0.01, 0), encoder_step=(0.02, 0)), np.random.default_rng(0).normal(size=(50, 2))
    ticking, whole = Encoders(sensors, 3), Encoders(sensors, 3).read(q)
    assert_array_equal([ticking.read(row) for row in q], whole)
    assert_allclose(whole[:, 0] / 0.02, np.rint(whole[:, 0] / 0.02))
    assert_allclose(whole[:, 1], q[:, 1], rtol=1e-15)
