"""What the stored files hold that only internal attributes show. tests/release/test_stored.py has the rest."""

from pathlib import Path

import numpy as np
import planted_logs as planted
import pytest

import sysid
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.planar import planar_values
from sysid.simulation.scenario import Push, load_scenario
from sysid.simulation.truth import load_truth

V1 = Path(__file__).parent / "stored" / "v1"
DESCRIBED = {"m1": 1.5, "l1": 0.4, "lg1": 0.2, "J1": 0.02, "m2": 1.0, "l2": 0.3, "lg2": 0.16, "J2": 0.01}
BUILT = {"m1": 1.9, "l1": 0.46, "lg1": 0.21, "J1": 0.04, "m2": 1.25, "l2": 0.3, "lg2": 0.19, "J2": 0.015}


def assert_described(robot):
    assert planar_values(robot) == pytest.approx(DESCRIBED)
    assert [(joint.drive.viscous, joint.limits.effort) for joint in robot.joints] == [(0.3, 40), (0.1, 15)]
    assert [(joint.limits.upper, joint.terms) for joint in robot.joints] == [(np.pi, {"spring": False})] * 2


def assert_built(robot, sensors):
    assert planar_values(robot) == pytest.approx(BUILT)
    level = inverse_dynamics(robot, np.zeros((1, 2)), np.array([[1.0, -1.0]]), np.zeros((1, 2)))[0]
    weight = 9.81 * np.array([1.9 * 0.21 + 1.25 * (0.46 + 0.19), 1.25 * 0.19])
    assert level - weight == pytest.approx([0.35 + 0.5 + 0.3, -0.15 - 0.2])
    assert (sensors.torque_noise, sensors.encoder_noise, sensors.lag) == ((0.1, 0.04), (2e-5, 2e-5), 0.004)


def test_the_model_file():
    assert_described(sysid.load_robot(V1 / "model.toml"))


def test_the_scenario():
    scenario = load_scenario(V1 / "scenario.toml")
    assert_described(scenario.description)
    assert_built(scenario.truth, scenario.sensors)
    assert (scenario.rate, scenario.duration, scenario.seed, scenario.pushes) == (50, 12, 4, (Push(0, 5, 0.3, 6),))


def test_the_scenario_of_version_2():
    scenario = load_scenario(V1.with_name("v2") / "scenario.toml")
    described, true = scenario.description, scenario.truth
    assert np.linalg.norm(true.gravity) == pytest.approx(9.81) and [body.offset for body in true.bodies] == [0, -0.02]
    assert np.arccos(true.gravity @ described.gravity / 9.81**2) == pytest.approx(0.03)
    drive = true.joints[0].drive
    assert (drive.presliding, drive.presliding_distance, drive.ripple_sin, drive.ripple_order) == (0.4, 0.01, 0.05, 80)
    assert scenario.sensors.position_cutoff == 8


def test_the_truth():
    truth = load_truth(V1 / "run.truth.json")
    assert_built(truth.robot, truth.sensors)
    assert (truth.rate, truth.seed) == (50, 4)


def test_the_fit():
    fit = sysid.load_fit(V1 / "fit.json")
    assert_described(fit.robot)
    assert (fit.settings.known, fit.settings.terms) == ({"m2": 1.25, "m1": (1, np.inf)}, {"load": False})
    assert np.abs(planted.errors(fit, {name: BUILT[name] for name in ("l1", "lg2", "J2")})).max() < 4
