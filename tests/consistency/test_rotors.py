from dataclasses import replace

import numpy as np
import pytest
from exact_fits import changed, exact_fit

from sysid import load_robot
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.control.robustness import robustness_of
from sysid.drives.drive import Drive, DriveParameter
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.estimation.likelihood import Likelihood


def fit_with_hidden_rotor(inertia):
    """Joint 2's rotor is in the truth and in the likelihood, but not among the fit's terms."""
    robot, rotor = load_robot("six-joint"), DriveParameter("rotor", 1)
    geared = replace(robot.joints[1], drive=Drive(rotor=inertia))
    truth = replace(
        robot, joints=tuple(geared if k == 1 else replace(j, drive=Drive()) for k, j in enumerate(robot.joints))
    )
    hiding = exact_fit(robot, truth, terms=()).posterior.model.names.index("ZZ2R")
    fit = exact_fit(robot, truth, terms=(), noise=0.002, change=inertia * np.eye(36)[hiding])
    factor = fit.posterior.likelihood.factor
    return changed(
        fit, likelihood=Likelihood((rotor,), np.c_[factor, factor[:, hiding]], fit.posterior.likelihood.target)
    ), truth


def test_a_rotor_that_no_link_could_hold_goes_to_the_drive():
    fit, truth = fit_with_hidden_rotor(3.0)
    states = typical_states(truth, 50)
    assert not fit.physical.cost.large
    assert fit.arm.joints[1].drive.rotor == pytest.approx(3.0, rel=0.1)
    assert inverse_dynamics(fit.arm, *states) == pytest.approx(inverse_dynamics(truth, *states), abs=0.05)


def test_a_rotor_that_the_link_can_hold_counts_as_zero():
    fit, _ = fit_with_hidden_rotor(1e-4)
    assert fit.arm.joints[1].drive.rotor == 0


def test_the_controllers_outlook_counts_a_hidden_rotor_in_its_arm_and_in_the_samples(monkeypatch):
    monkeypatch.setattr("sysid.control.robustness.ARMS", 3)
    fit, _ = fit_with_hidden_rotor(3.0)
    fit = changed(fit, discrepancy=np.zeros(6), noise=np.zeros((6, 2)))
    found = robustness_of(fit, controller_of(fit.arm, Loop.checked(1000, 5)))
    states = typical_states(fit.arm, 100)
    predicted = fit.predict(*states).mean
    gap = inverse_dynamics(fit.arm, *states) - predicted
    assert found.departure == pytest.approx(np.linalg.norm(gap) / np.linalg.norm(predicted), rel=1e-3)
    assert found.departure < 0.01
    assert found.unstable["control"].share == 0
