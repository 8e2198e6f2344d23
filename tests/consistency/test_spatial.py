from dataclasses import replace
from pathlib import Path

import numpy as np
import pinocchio as pin
import pybullet_data
import pytest
from exact_fits import as_built, changed, exact_fit, with_drives
from scipy.optimize import minimize

from sysid import SysidError, load_robot
from sysid.consistency.divergence import Divergence
from sysid.consistency.interior_point import follow_path
from sysid.consistency.link_values import physical_values
from sysid.drives.drive import DriveParameter
from sysid.estimation.likelihood import Likelihood
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.rotations import turn

IIWA = Path(pybullet_data.getDataPath()) / "kuka_iiwa" / "model.urdf"


@pytest.fixture(scope="module")
def robot():
    return load_robot(IIWA)


@pytest.fixture(scope="module")
def truth(robot):
    return with_drives(as_built(robot), viscous=0.1, coulomb=0.2)


def with_inertials(robot, inertials):
    pairs = zip(robot.bodies, inertials, strict=True)
    return replace(robot, bodies=tuple(replace(body, inertial=inertial) for body, inertial in pairs))


def is_possible(arm):
    return all(np.linalg.eigvalsh(body.inertial.pseudo)[0] > 0 for body in arm.bodies)


def distance(fit, arm):
    return np.sum((fit.posterior.likelihood.factor @ (fit.posterior.model.values(arm) - fit.posterior.mean)) ** 2)


def pinocchio_torque(values):
    model, rng = pin.buildModelFromUrdf(str(IIWA)), np.random.default_rng(0)
    for i in range(1, 8):
        inertia = [[values[f"I{''.join(sorted(a + b))}{i}"] for a in "xyz"] for b in "xyz"]
        centre = [values[f"c{axis}{i}"] for axis in "xyz"]
        model.inertias[i] = pin.Inertia(values[f"m{i}"], np.array(centre), np.array(inertia))
    return np.array([pin.rnea(model, model.createData(), *state) for state in rng.uniform(-2, 2, (30, 3, 7))])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda inertial: inertial,
        lambda inertial: MASSLESS,
        lambda inertial: Inertial.about_centre(inertial.mass, inertial.centre, np.diag([1.0, 0.1, 0.1])),
        lambda inertial: Inertial(inertial.vector / 100),
    ],
    ids=["described", "absent", "impossible", "far too light"],
)
def test_the_named_values_give_the_true_torque_in_pinocchio(robot, truth, spoil):
    fit = exact_fit(with_inertials(robot, [spoil(body.inertial) for body in robot.bodies]), truth, noise=1e-4)
    found = pinocchio_torque({name: estimate.value for name, estimate in fit.physical.estimates.items()})
    true = pinocchio_torque(physical_values(truth))
    assert ((found - true).std(axis=0) < 1e-3 * true.std(axis=0)).all()
    assert is_possible(fit.arm)
    assert not fit.physical.cost.large


def test_a_description_that_is_right_is_returned(robot):
    robot = with_inertials(robot, [Inertial.about_centre(2.0, [0, 0.02, 0.05], np.diag([0.02, 0.02, 0.01]))] * 7)
    found = physical_values(exact_fit(robot, robot, noise=1e-8).arm)
    assert found == pytest.approx(physical_values(robot), abs=1e-5)


def test_the_solver_agrees_with_a_general_one_where_the_cone_binds():
    basis = np.stack([Inertial(unit).pseudo for unit in np.eye(10)], axis=-1)[None]
    guess = Inertial.about_centre(1.0, np.zeros(3), np.eye(3)).vector
    cone, rows = Divergence.around(basis, guess, np.ones(1)), 3 * np.random.default_rng(0).normal(size=(7, 10))
    target = rows @ Inertial.about_centre(1.0, np.ones(3), np.diag([2.0, -0.5, 1.0])).vector

    def cost(x):
        return np.sum((rows @ x - target) ** 2) / 2 + cone.penalty(x)

    def from_cholesky(entries):
        root = np.zeros((4, 4))
        root[np.tril_indices(4)] = entries
        return Inertial.from_pseudo(root @ root.T - cone.offset[0]).vector

    ours = follow_path(lambda level: lambda x: level / 100 * (x @ rows.T - target), 100.0, [cone], guess)
    theirs = minimize(lambda entries: cost(from_cholesky(entries)), np.eye(4)[np.tril_indices(4)])
    assert ours == pytest.approx(from_cholesky(theirs.x), abs=1e-3)


def test_turning_a_link_frame_turns_its_answer(robot, truth):
    rotation, zero = turn(np.array([0.6, 0.0, 0.8]), 1.0), np.zeros(3)

    def turned(arm):
        last = arm.bodies[-1]
        inertial = last.inertial.moved(rotation.T, zero)
        last = replace(last, rotation=last.rotation @ rotation, axis=rotation.T @ last.axis, inertial=inertial)
        return replace(arm, bodies=(*arm.bodies[:-1], last))

    plain, other = exact_fit(robot, truth, noise=1e-6), exact_fit(turned(robot), turned(truth), noise=1e-6)
    assert physical_values(other.arm) == pytest.approx(physical_values(turned(plain.arm)), rel=1e-3, abs=1e-6)


def test_intervals_hold_an_arm_that_is_three_times_off(robot):
    held = []
    for seed in range(4):
        truth = as_built(robot, seed, factor=3)
        estimates = exact_fit(robot, truth, seed=seed).physical.estimates
        held += [np.clip(value, *estimates[name].interval()) == value for name, value in physical_values(truth).items()]
    assert np.mean(held) > 0.93
    assert estimates["m1"].leaning > 0.9 > 0.3 > estimates["cx7"].leaning


def test_what_is_given_holds_in_the_arm_and_in_samples(robot, truth):
    true = physical_values(truth)
    total = sum(body.inertial.mass for body in truth.bodies)
    known = {"mass": total, "m7": true["m7"], "Ixx2": true["Ixx2"], "cz1": (0.0, 0.05), "m1": (4.2, np.inf)}
    fit = exact_fit(robot, truth, known=known)
    for arm in (fit.arm, *fit.sample(3)):
        values = physical_values(arm)
        assert sum(body.inertial.mass for body in arm.bodies) == pytest.approx(total)
        assert (values["m7"], values["Ixx2"]) == pytest.approx((true["m7"], true["Ixx2"]))
        assert 0 < values["cz1"] < 0.05
        assert values["m1"] > 4.2
    determined = {name for name, estimate in fit.physical.estimates.items() if estimate.source == "data"}
    assert determined == {"cx7", "cy7", "Izz7", "Ixy7"}
    assert not fit.physical.cost.large


def test_a_wrong_total_mass_is_blamed(robot, truth):
    fit = exact_fit(robot, truth, known={"mass": 2.0, "cz1": (0.0, 0.2)})
    assert "The logs contradict the known mass:" in fit.physical.advice[0]
    assert is_possible(fit.arm)


def test_values_that_no_body_has_together_are_refused():
    robot = load_robot("three-joint")
    known = {"Ixx1": 1.0, "Iyy1": 1.0, "Izz1": 1.9, "Ixz1": 0.45}
    with pytest.raises(SysidError, match="No physically consistent arm has the known values of Ixx1"):
        _ = exact_fit(robot, robot, known=known).arm


def test_samples_scatter_as_the_fit_says(robot, truth):
    fit = exact_fit(robot, truth, noise=1e-3)
    arms = fit.sample(12)
    assert all(map(is_possible, arms))
    assert np.mean([distance(fit, arm) for arm in arms]) == pytest.approx(len(fit.posterior.mean), rel=0.2)


def test_drives_keep_their_bounds_and_lose_what_the_fit_lacks(robot, truth):
    truth = with_drives(truth, viscous=-1e-4, coulomb=0.2, stribeck=-0.2001, stribeck_speed=0.3, offset=-0.1)
    fit = exact_fit(with_drives(robot, spring=5.0), truth)
    for arm in (fit.arm, *fit.sample(2)):
        for drive in (joint.drive for joint in arm.joints):
            assert drive.viscous >= 0
            assert drive.coulomb + drive.stribeck >= 0
            assert (drive.spring, drive.stribeck_speed) == (0, 0.3)
    assert fit.arm.joints[6].drive.offset == pytest.approx(-0.1, rel=0.05)


def test_a_given_drive_is_held_and_an_unseen_one_stays_at_the_fit(robot, truth):
    terms = [DriveParameter("viscous", 0), DriveParameter("coulomb", 0), DriveParameter("offset", 0)]
    fit = exact_fit(robot, truth, terms=terms)
    factor, mean, covariance = (
        fit.posterior.likelihood.factor.copy(),
        fit.posterior.mean.copy(),
        fit.posterior.covariance.copy(),
    )
    target = fit.posterior.likelihood.target - factor[:, -1] * mean[-1]
    factor[:, -1], mean[-1] = 0, 0.7
    covariance[-2:], covariance[:, -2:] = 0, 0
    covariance[-1, -1] = 0.01
    fit = changed(
        fit, mean=mean, covariance=covariance, likelihood=Likelihood(fit.posterior.model.drives, factor, target)
    )
    drives = [arm.joints[0].drive for arm in fit.sample(12)]
    assert {drive.coulomb for drive in drives} == {mean[-2]}
    assert fit.arm.joints[0].drive.offset == pytest.approx(0.7, abs=1e-3)
    assert 0.05 < np.std([drive.offset for drive in drives]) < 0.2


def test_a_likelihood_that_lacks_rank(robot, truth):
    fit = exact_fit(robot, truth)
    few = Likelihood(
        fit.posterior.model.drives, fit.posterior.likelihood.factor[:20], fit.posterior.likelihood.target[:20]
    )
    assert distance(fit, changed(fit, likelihood=few).arm) < 10
