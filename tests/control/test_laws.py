"""The generated laws, in both languages: their feedback, their limits and what they do with broken input."""

from dataclasses import replace

import numpy as np
import pytest
from generated_code import LAWS, InC, geared_arm, in_python, write

from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.dynamics.torque import inverse_dynamics

ARM, OMEGA = geared_arm(), 2 * np.pi * 4
Q, QD, QDD, REST = np.array([[0.2, 0.5, -0.4], [0.3, -0.6, 0.9], [1.0, -2.0, 0.5], [0, 0, 0]])
LIMITS = np.array([joint.limits.effort for joint in ARM.joints])


@pytest.fixture(scope="module", params=["python", "c"])
def both(request, tmp_path_factory):
    """With gravity, and without."""
    whole = controller_of(ARM, Loop.checked(500, 4))

    def built(controller):
        folder = tmp_path_factory.mktemp("laws")
        return InC(write(controller, folder / "arm.c")) if request.param == "c" else in_python(controller, folder)

    return built(whole), built(replace(whole, gravity=False))


@pytest.fixture
def code(both):
    return both[0]


def status(code, expected):
    return getattr(code, "status", expected) == expected  # only C has one


@pytest.mark.parametrize("law", LAWS)
def test_on_the_reference_a_law_is_the_inverse_dynamics(code, law):
    np.testing.assert_allclose(code[law](Q, QD, Q, QD, QDD), inverse_dynamics(ARM, Q, QD, QDD)[0])
    assert status(code, 0)


def test_computed_torque_is_critically_damped_at_the_bandwidth(code):
    error, speed = np.array([[0.01, -0.02, 0.01], [1e-5, 2e-5, -1e-5]])
    tau = np.subtract(code["control"](Q, speed, Q - error, REST, REST), code["compensate_gravity"](Q))
    np.testing.assert_allclose(np.linalg.solve(code["mass_matrix"](Q), tau), -2 * OMEGA * speed - OMEGA**2 * error)


def test_feedforward_feeds_each_joint_back_alone(code):
    nudge, held = np.array([0, 0.01, 0]), np.array(code["compensate_gravity"](Q))
    spring = code["feedforward"](Q - nudge, REST, Q, REST, REST) - held
    damper = code["feedforward"](Q, -nudge, Q, REST, REST) - held
    assert spring[1] > 0 and not spring[[0, 2]].any()
    np.testing.assert_allclose(damper, spring * 2 / OMEGA)


def test_noisy_speed_at_rest_draws_no_friction(code):
    for speed in np.random.default_rng(0).normal(0, 0.002, (20, 3)):
        expected = inverse_dynamics(ARM, Q, 0, -2 * OMEGA * speed)[0]
        np.testing.assert_allclose(code["control"](Q, speed, Q, REST, REST), expected, atol=1e-4)


def test_friction_sets_in_smoothly_and_is_whole_by_two_hundredths(code):
    speeds = np.linspace(-0.02, 0.02, 201)[:, None] * [1, 0, 0]
    tau = np.array([code["control"](Q, qd, Q, qd, REST)[0] for qd in speeds])
    np.testing.assert_allclose(tau[[0, -1]], inverse_dynamics(ARM, Q, speeds[[0, -1]], 0)[:, 0])
    assert np.abs(np.diff(tau, 2)).max() < 0.001 * np.ptp(tau)


@pytest.mark.parametrize("law", LAWS)
def test_torque_is_clamped(both, law):
    for sign in (-1, 1):
        whole, ours = (np.array(code[law](Q, QD, Q + 1e3 * sign, QD, QDD)) for code in both)
        np.testing.assert_array_equal(np.abs(whole), LIMITS)
        assert (np.abs([ours, ours + both[0]["gravity"](Q)]) <= LIMITS + 1e-12).all()
        assert status(both[1], 1)


def test_the_switch_takes_out_gravity_and_nothing_else(both):
    for law, inputs in {**dict.fromkeys(LAWS, (Q, QD, Q + 0.001, QD, QDD)), "compensate_gravity": (Q,)}.items():
        np.testing.assert_allclose(np.subtract(*(code[law](*inputs) for code in both)), both[0]["gravity"](Q))


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
def test_a_broken_input_falls_back_on_the_others(code, law, bad):
    holding, braking = (inverse_dynamics(ARM, Q, 0, qdd)[0] for qdd in (REST, -2 * OMEGA * QD))
    for broken, expected in enumerate([REST, holding, braking, braking, braking]):
        inputs = np.array([Q, QD, Q, QD, QDD])
        inputs[broken, 1] = bad
        np.testing.assert_allclose(code[law](*inputs), expected)
        assert status(code, 2)
    np.testing.assert_array_equal(code["compensate_gravity"]([0, bad, 0]), REST)


def test_the_dynamics_pass_nan_on(code):
    assert np.isnan(code["inverse_dynamics"]([0, np.inf, 0], QD, QDD)).all()


def test_python_takes_any_sequence_of_the_right_length(tmp_path):
    code = in_python(controller_of(ARM, Loop.checked()), tmp_path)
    assert code["gravity"](range(3)) == code["gravity"]((0.0, 1.0, 2.0)) == code["gravity"](np.arange(3, dtype="f4"))
    with pytest.raises(ValueError, match="joint1, joint2, joint3"):
        code["control"](Q, QD, Q, QD, QDD[:2])
