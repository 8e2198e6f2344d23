"""Real gears, and an arm that is not mounted or zeroed as described."""

from dataclasses import replace

import numpy as np
import pytest
from exact_fits import with_drives
from numpy.testing import assert_allclose

import sysid
from sysid.dynamics.torque import torque_of
from sysid.logs.motion import Motion
from sysid.simulation.plant import Plant
from sysid.simulation.scenario import load_scenario


def driven(torques, rate=1000, **terms):
    """The positions of a pendulum without gravity, whose inertia is 1/12 kg·m²."""
    robot = with_drives(replace(sysid.load_robot("pendulum"), gravity=np.zeros(3)), **terms)
    with Plant(robot, rate=rate) as plant:
        return np.array([plant.step([torque]) or plant.state()[0][0] for torque in torques])


def simulated(tmp_path, text, **options):
    (tmp_path / "s.toml").write_text(f'robot = "two-link"\nduration = 3\n{text}')
    return sysid.simulate(tmp_path / "s.toml", **options)


def test_below_breakaway_the_bristles_give_as_dahl_says():
    share = np.linspace(0, 0.8, 4000)
    q = driven(share, coulomb=1.0, presliding=1.0, presliding_distance=0.002, viscous=2.0)
    assert_allclose(q[2000:], -0.002 * np.log(1 - share[2000:]), rtol=0.02)


@pytest.mark.parametrize(("presliding", "distance"), [(1.0, 1e-6), (3.0, 0.002)], ids=["stiff", "more than the level"])
def test_bristles_do_not_buzz(presliding, distance):
    kick = np.r_[np.full(50, 3.0), np.zeros(1450)]
    q = driven(kick, rate=500, coulomb=1.0, presliding=presliding, presliding_distance=distance, viscous=0.5)
    assert np.ptp(q[-250:]) < 2e-5 < q[-1]


def test_the_plant_and_the_model_agree_on_the_geared_arm():
    scenario = load_scenario("three-joint-geared")
    truth = scenario.truth.with_drives(joint.drive.changed(scale_error=0.06) for joint in scenario.truth.joints)
    run = sysid.simulate(replace(scenario, truth=truth, duration=4))
    motion = run.states
    error = torque_of(truth).along(motion.q, motion.qd, motion.qdd, motion.t) - run.torque
    sliding = np.abs(motion.qd) > 0.02
    sliding[motion.t < 1] = False  # by then the memory of the start is gone
    assert np.quantile(np.abs(error[sliding]), 0.99) < 0.02  # the smallest term is 0.08 N·m


def test_a_tilted_base_and_joint_zeros_change_the_weight(tmp_path):
    still = Motion(np.arange(100) / 500, np.full((100, 2), 0.3), *np.zeros((2, 100, 2)))
    body = sysid.load_robot("two-link").bodies[0]
    axis = body.rotation @ body.axis
    run = simulated(tmp_path, f"truth.tilt = {(0.1 * axis).tolist()}\ntruth.zeros = [0.05, -0.2]", motion=still)
    first, second = 0.3 + 0.1 + 0.05, 0.6 + 0.1 + 0.05 - 0.2
    outer = 9.81 * 1.0 * 0.15 * np.cos(second)
    assert_allclose(run.log.q, 0.3, atol=1e-6)
    assert_allclose(run.log.tau[-1], [9.81 * (1.5 * 0.2 + 1.0 * 0.4) * np.cos(first) + outer, outer], rtol=1e-5)
    run.save(tmp_path / "run.csv")
    stored = sysid.load_truth(tmp_path / "run.truth.json").robot
    assert_allclose(sysid.inverse_dynamics(stored, [0.3, 0.3], 0, 0)[0], run.log.tau[-1], rtol=1e-5)


def test_a_filter_on_the_positions_is_three_decibels_down_and_a_quarter_period_late_at_its_cutoff(tmp_path):
    t, omega = np.arange(1500) / 500, 2 * np.pi * 2
    wave = 0.05 * np.exp(1j * omega * t)[:, None] * np.ones(2)
    motion = Motion(t, *((wave * (1j * omega) ** order).real for order in range(3)))
    run = simulated(tmp_path, "sensors.position_cutoff = 2", motion=motion)
    assert_allclose(run.log.q[1000:], wave.imag[1000:] / np.sqrt(2), atol=2e-4)
    assert_allclose(run.states.q, wave.real, atol=2e-4)
