"""The evidence finds the drive terms that an arm has and no others, unless the user has chosen."""

from dataclasses import replace

import loaded_arms
import numpy as np
import planted_logs as planted
import pytest
import reference_arms
from planted_logs import FRICTION, ROBOT, TRUTH

import sysid

PLANTED = {  # the value, and the torque for a unit of it
    "offset1": (0.3, lambda q, qd, qdd: np.ones_like(q)),
    "rotor2": (0.02, lambda q, qd, qdd: qdd),
    "load1": (0.05, lambda q, qd, qdd: np.abs(planted.rigid(q, qd, qdd)) * np.sign(qd)),
    "stribeck2": (0.08, lambda q, qd, qdd: np.exp(-np.abs(qd) / 0.3) * np.sign(qd)),
    "spring2": (-0.1, lambda q, qd, qdd: q),
}


def log_with(*names):
    def extra(*states):
        return sum(PLANTED[name][0] * PLANTED[name][1](*states) * np.eye(2)[int(name[-1]) - 1] for name in names)

    return planted.log(1, extra)


def optional(fit):
    chosen = (term for term in fit.posterior.model.drives if term not in fit.posterior.hidden_rotors)
    return {term.name for term in chosen if term.law not in ("viscous", "coulomb")}


def choice(fit, name):
    return next(choice for choice in fit.posterior.comparison if choice.name == name)


def described(folder, tables):
    (folder / "arm.toml").write_text(f"{ROBOT.source.text}\n{tables}\n")
    return sysid.load_robot(folder / "arm.toml")


@pytest.mark.parametrize("names", [*([name] for name in PLANTED), list(PLANTED)], ids=[*PLANTED, "all"])
def test_planted_terms_are_found(names):
    fit = sysid.identify(ROBOT, log_with(*names))
    assert optional(fit) == set(names)
    assert np.abs(planted.errors(fit, TRUTH | {name: PLANTED[name][0] for name in names})).max() < 4
    assert all(choice(fit, name).evidence > 3 and choice(fit, name).reason == "evidence" for name in names)
    assert [term.shape[0] for term in fit.posterior.model.drives if term.law == "stribeck"] == [0.3] * (
        "stribeck2" in names
    )


def test_nothing_is_found_where_there_is_nothing():
    assert [optional(planted.fit(seed)) for seed in range(4)] == [set()] * 4


def test_a_rotor_that_the_first_link_imitates_is_counted_in_it():
    fit = sysid.identify(ROBOT, planted.log(1, lambda q, qd, qdd: [0.1, 0] * qdd))
    assert choice(fit, "rotor1")[2:] == (False, "aliased")
    assert np.abs(planted.errors(fit, TRUTH | {"a1": TRUTH["a1"] + 0.1})).max() < 4


def test_a_known_rotor_is_taken_out_of_the_first_link():
    fit = sysid.identify(ROBOT, planted.log(1, lambda q, qd, qdd: [0.1, 0] * qdd), known={"rotor1": 0.1})
    assert np.abs(planted.errors(fit)).max() < 4


def test_the_users_terms_are_obeyed_and_a_joints_own_come_first():
    terms = {"offset": False, "spring": True, "spring1": False, "viscous2": False}
    fit = sysid.identify(ROBOT, log_with("offset1"), terms=terms)
    assert "spring2" in fit.posterior.model.names
    assert not {"offset1", "offset2", "spring1", "viscous2"} & set(fit.posterior.model.names)
    assert {choice(fit, name).reason for name in ("offset1", "spring2", "viscous2")} == {"given"}


def test_the_model_files_terms_are_obeyed_unless_the_call_says_otherwise(tmp_path):
    robot, log = described(tmp_path, "[terms]\noffset = false\nspring = { joint2 = true }"), log_with("offset1")
    found = optional(sysid.identify(robot, log))
    assert "spring2" in found and "offset1" not in found
    assert optional(sysid.identify(robot, log, terms={"offset1": True, "spring": False})) == {"offset1"}


@pytest.mark.parametrize("method", ["bayes", "ridge", "ls"])
def test_known_drive_values_are_kept_and_sharpen_the_rest(method):
    log, known = log_with("offset1"), {"viscous1": 0.2, "offset1": 0.3}
    fit = sysid.identify(ROBOT, log, known=known, method=method)
    for name, value in known.items():
        assert (fit.parameters[name].value, fit.parameters[name].std, fit.parameters[name].source) == (
            value,
            0,
            "given",
        )
    assert np.abs(planted.errors(fit, {name: TRUTH[name] for name in TRUTH if name not in known})).max() < 4
    assert fit.parameters["coulomb1"].std < 0.7 * planted.fit(1).parameters["coulomb1"].std


def test_friction_of_coupled_motors_is_found_at_the_motors():
    coupling = np.array([[1.0, 0.0], [1.0, 1.0]])

    def at_the_motors(q, qd, qdd):
        def friction(speed):
            return [0.2, 0.08] * speed + [0.3, 0.1] * np.sign(speed)

        return friction(qd @ coupling.T) @ coupling - friction(qd)

    fit = sysid.identify(replace(ROBOT, coupling=coupling), planted.log(1, at_the_motors))
    assert not optional(fit) and not fit.inadequacy.any()
    assert np.abs(planted.errors(fit)).max() < 4


@pytest.mark.parametrize(
    "shape",
    [{"kinds": ["revolute", "prismatic", "revolute"]}, {"mimics": {2: (1, -0.7, 0.2)}}],
    ids=["prismatic", "mimic"],
)
def test_other_joints_are_fitted_to_pinocchios_torque(shape, tmp_path):
    rng, t = np.random.default_rng(0), np.arange(0, 20, 0.01)
    poses = reference_arms.skew_poses(rng, 3)
    robot = sysid.load_robot(reference_arms.write_urdf(tmp_path / "described.urdf", poses, **shape))
    built = reference_arms.write_urdf(tmp_path / "built.urdf", poses, seed=1, **shape)
    reach = [0.3 if joint.kind == "prismatic" else 1.0 for joint in robot.joints]

    def torque(states):
        regressor, values = reference_arms.standard_regressor(built, robot.joint_names, states)
        return regressor @ values + 0.4 * states[1] + 0.3 * np.sign(states[1])

    states, others = (np.multiply(loaded_arms.waves(robot.size, times, rng), reach) for times in (t, t[::10]))
    q_noise, tau_noise = rng.normal(size=(2, *states[0].shape))
    fit = sysid.identify(robot, sysid.Log(t, states[0] + 1e-5 * q_noise, torque(states) + 0.05 * tau_noise))
    prediction, true = fit.predict(*others), torque(others)
    assert not optional(fit)
    assert np.mean(np.abs(prediction.mean - true) < 3 * prediction.std) > 0.93
    assert (np.std(prediction.mean - true, axis=0) < 0.025).all()
    assert fit.parameters["coulomb2"].unit == ("N" if "kinds" in shape else "N·m")


@pytest.mark.parametrize("method", ["bayes", "ridge", "ls"])
def test_no_friction_drives_and_no_rotor_is_negative(method):
    log = planted.log(1, lambda q, qd, qdd: [-0.21, 0] * qd + [0, -0.102] * np.sign(qd) + [0, -0.001] * qdd)
    fit = sysid.identify(ROBOT, log, method=method, terms={"rotor2": True})
    assert min(fit.parameters[name].interval()[0] for name in (*FRICTION, "rotor2")) >= 0
    assert all(0 <= fit.parameters[name].value < 1e-3 for name in ("viscous1", "coulomb2", "rotor2"))
    assert fit.parameters["a4"].value == pytest.approx(TRUTH["a4"], rel=0.005)
