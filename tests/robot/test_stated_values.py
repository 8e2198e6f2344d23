"""A model file takes what a fit can give, and a value that it states counts even if it equals the default."""

import numpy as np
import planted_logs as planted
import pytest

import sysid
from sysid.simulation.scenario import default_scenario


def model(tmp_path, drives):
    (tmp_path / "arm.toml").write_text(f'plane = "vertical"\nlink = [{{}}, {{}}]\n[drives]\n{drives}')
    return sysid.load_robot(tmp_path / "arm.toml")


def log_of(robot):
    t = np.arange(0, 15, 0.01)
    states = planted.states(t)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(t), 2))
    return sysid.Log(t, states[0], sysid.inverse_dynamics(robot, *states) + noise)


def test_negative_values_are_taken_and_fitted(tmp_path):
    robot = model(tmp_path, "coulomb = 0.5\nstribeck = -0.3\nstribeck_speed = 1\nload = -0.02\nviscous = [0.1, -0.01]")
    assert "cannot: load of joint1, viscous of joint2 and load of joint2." in robot.notices[-1]
    assert sysid.identify(robot, log_of(robot)).parameters["stribeck1"].value == pytest.approx(-0.3, abs=0.05)


def test_a_stated_stribeck_speed_is_used_though_it_is_the_default(tmp_path):
    log = log_of(model(tmp_path, "coulomb = 0.5\nstribeck = 0.5\nstribeck_speed = 0.3"))
    for drives, speed in (("", 0.3), ("stribeck_speed = 0.1", 0.1)):
        fit = sysid.identify(model(tmp_path, drives), log, terms={"stribeck": True})
        assert {term.shape[0] for term in fit.posterior.model.drives if term.law == "stribeck"} == {speed}


def test_a_stated_zero_is_simulated(tmp_path):
    first, second = default_scenario(model(tmp_path, "coulomb.joint1 = 0")).truth.joints
    assert first.drive.coulomb == 0 and second.drive.coulomb > 0 and first.drive.viscous > 0
