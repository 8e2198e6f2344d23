"""Rotors that no log can tell from the links. The torque of the true arms is Pinocchio's."""

from dataclasses import replace

import numpy as np
import pytest
from geared_arms import HEAVY_ROTORS, geared_fit, geared_log
from known_arms import MODELS, make_log

from sysid import identify, load_fit, load_robot
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.control.robustness import robustness_of
from sysid.dynamics.model import Model
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.estimation.posterior import identifiable_sums


def masses(arm):
    return np.array([body.inertial.mass for body in arm.bodies])


def holds(estimate, truth):
    low, high = estimate.interval()
    return low <= truth <= high


def as_in_version_1(fit):
    """With the hidden rotors left in the base parameters."""
    posterior, hidden = fit.posterior, fit.posterior.hidden_rotors
    drives = tuple(own for own in posterior.model.drives if own not in hidden)
    kept = [True] * posterior.model.rigid + [own not in hidden for own in posterior.model.drives]
    sums = identifiable_sums(posterior.model, hidden)[kept]
    old = replace(
        posterior,
        model=Model(posterior.model.dynamics, drives),
        mean=sums @ posterior.mean,
        covariance=sums @ posterior.covariance @ sums.T,
        local_discrepancy=None,
        prior_share=posterior.prior_share[kept],
        comparison=tuple(own._replace(kept=own.kept and own.reason != "aliased") for own in posterior.comparison),
    )
    return replace(fit, posterior=old)


@pytest.mark.parametrize("method", ["bayes", "ridge", "ls"])
def test_heavy_rotors_do_not_become_link_mass(method):
    fit = geared_fit(method=method)
    assert masses(fit.arm) == pytest.approx(masses(fit.robot), rel=0.1)
    assert [joint.drive.rotor for joint in fit.arm.joints] == pytest.approx(HEAVY_ROTORS, rel=0.1)
    assert not fit.physical.cost.large and not fit.findings


def test_the_intervals_hold_the_rotors_and_the_masses():
    fit = geared_fit()
    for number in (1, 2):
        rotor = fit.parameters[f"rotor{number}"]
        assert rotor.source == "prior" and holds(rotor, HEAVY_ROTORS[number - 1])
    assert all(holds(fit.parameters[f"m{number}"], mass) for number, mass in enumerate(masses(fit.robot), 1))


@pytest.mark.parametrize("method", ["bayes", "ls"])
def test_a_base_parameter_is_still_what_the_logs_determine(method):
    fit = geared_fit(method=method)
    nominal = dict(zip(fit.posterior.model.names, fit.posterior.model.dynamics.nominal, strict=False))
    estimate = fit.parameters["ZZ2R"]
    assert estimate.source == "data" and "includes joint 2's rotor" in estimate.remark
    assert estimate.value == pytest.approx(nominal["ZZ2R"] + HEAVY_ROTORS[1], abs=4 * estimate.std)
    assert estimate.std < 0.01 * estimate.value


def test_a_slow_log_leaves_room_for_a_rotor_as_large_as_its_joints_inertia():
    """Joint 1 bears no weight, so its torque is next to nothing."""
    robot = load_robot("six-joint")
    rotor = inverse_dynamics(robot, [0, 1, 0, 0, 0, 0], 0, np.eye(6)[0])[0, 0]
    fit = identify(robot, geared_log(pace=0.02, friction=0.05, rotors=rotor * np.eye(6)[0]))
    assert fit.posterior.activity.torque[0] < 0.2 * rotor
    assert holds(fit.parameters["rotor1"], rotor)


def test_a_rotor_that_is_known_or_ruled_out_is_no_unknown():
    fit = identify(load_robot("six-joint"), geared_log(), known={"rotor2": HEAVY_ROTORS[1]}, terms={"rotor1": False})
    assert [joint.drive.rotor for joint in fit.arm.joints[:2]] == [0, HEAVY_ROTORS[1]]
    assert "rotor1" not in fit.parameters and fit.parameters["rotor2"].source == "given"
    assert not any("rotor" in estimate.remark for estimate in fit.parameters.values())


@pytest.mark.parametrize(
    ("drives", "rotor", "source"),
    [
        ("", None, "data"),
        ("gear = [1, 50]\nmotor_side = false", None, "data"),
        ("gear = 50\nmotor_side = false", "prior", "prior"),
        ("gear = 50\nmotor_side = false\nrotor.joint1 = 0.01", "given", "data"),
        ("gear = 50\nmotor_side = false\nrotor.joint1 = 0", None, "data"),
    ],
)
def test_a_planar_arm_has_a_hidden_rotor_only_behind_a_gear(tmp_path, drives, rotor, source):
    (tmp_path / "arm.toml").write_text(f"{(MODELS / 'two-link.toml').read_text()}[drives]\n{drives}")
    fit = identify(load_robot(tmp_path / "arm.toml"), make_log(), known={"m1": 1.9, "m2": 1.25})
    fit.save(tmp_path / "fit.json")
    stored = load_fit(tmp_path / "fit.json")
    assert stored.robot.joints == fit.robot.joints
    assert stored.parameters["J1"].source == source
    assert (stored.parameters["rotor1"].source if "rotor1" in stored.parameters else None) == rotor


def test_an_older_fit_gives_the_drive_a_rotor_that_no_link_could_hold(monkeypatch):
    monkeypatch.setattr("sysid.control.robustness.ARMS", 3)
    fit = as_in_version_1(geared_fit())
    assert not fit.physical.cost.large
    assert fit.arm.joints[0].drive.rotor == 0
    states = typical_states(fit.arm, 100)
    predicted = fit.predict(*states).mean
    departure = np.linalg.norm(inverse_dynamics(fit.arm, *states) - predicted) / np.linalg.norm(predicted)
    found = robustness_of(fit, controller_of(fit.arm, Loop.checked(1000, 5)))
    assert found.departure == pytest.approx(departure, rel=1e-3) and departure < 0.01
    assert found.unstable["control"].share == 0
