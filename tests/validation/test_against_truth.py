from dataclasses import replace

import numpy as np
import pytest
import two_link_runs
from exact_fits import changed

import sysid
from sysid.validation.checked import check_log
from sysid.validation.recovery import recovery_of
from sysid.validation.validate import Validation


def failures(fit):
    return Validation(fit, (), None, None, recovery_of(fit, two_link_runs.run().truth), None, ()).failures


def moved(fit, name, by):
    return changed(fit, mean=fit.posterior.mean + by * (np.array(fit.posterior.model.names) == name))


def test_true_values_are_the_scenarios():
    found = recovery_of(two_link_runs.fit(), two_link_runs.run().truth)
    truths = {name: found.parameters[name].truth for name in ("l1", "a2", "coulomb2")}
    assert truths == pytest.approx({"l1": 0.46, "a2": 0.015 + 1.25 * 0.19**2, "coulomb2": 0.2})
    assert found.errors[-1] < 0.01 < 0.1 < found.description[-1]


def test_a_rotor_that_hides_in_a_link_counts_towards_it_and_one_that_does_not_is_missed():
    fit, truth = two_link_runs.fit(), two_link_runs.run().truth
    joints = tuple(replace(joint, drive=joint.drive.changed(rotor=0.07)) for joint in truth.robot.joints)
    geared = recovery_of(fit, replace(truth, robot=replace(truth.robot, joints=joints)))
    assert geared.parameters["a1"].truth - recovery_of(fit, truth).parameters["a1"].truth == pytest.approx(0.07)
    assert geared.left_out == {"rotor2": 0.07}


def test_an_interval_that_misses_is_no_failure_but_a_gross_error_is():
    fit = two_link_runs.fit()
    nudged = moved(fit, "coulomb2", 6 * fit.posterior.estimates["coulomb2"].std)
    assert recovery_of(nudged, two_link_runs.run().truth).parameters["coulomb2"].held is False
    assert failures(nudged) == []
    assert "coulomb2" in failures(moved(fit, "coulomb2", 0.1))[0]
    assert "The torque is" in failures(moved(fit, "a4", 0.4))[0]


def test_the_truth_of_another_arm_is_refused():
    with pytest.raises(sysid.SysidError, match="truth of the simulation"):
        recovery_of(two_link_runs.fit(), replace(two_link_runs.run().truth, robot=sysid.load_robot("pendulum")))


def test_the_band_holds_most_of_a_new_log_and_little_of_a_noisier_one():
    log = two_link_runs.run(1).log
    noisier = replace(log, tau=log.tau + np.random.default_rng(0).normal(0, 2, log.tau.shape))
    usual, noisy = (np.divide(*check_log(two_link_runs.fit(), each).inside) for each in (log, noisier))
    assert usual.min() > 0.9 and noisy.max() < 0.4
