"""The recipe in docs/architecture.md: a made-up term is one class and one row, and then works everywhere."""

import runpy
from typing import ClassVar

import numpy as np
import pytest
from generated_code import InC

import sysid
from sysid.control import python
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.drives.table import EVERY_TERM, TERMS
from sysid.drives.term import TORQUE_UNITS, Coefficient, DriveTerm, ShapeParameter
from sysid.plots import plot_friction, plot_torque
from sysid.report.fit_summary import fit_text
from sysid.validation.closed_loop import law_of


class Creep(DriveTerm):
    """It calls every function that a term may call."""

    name = "creep"
    title = "warm creep"
    coefficients = (Coefficient("creep", TORQUE_UNITS, signed=True), Coefficient("cam", TORQUE_UNITS, signed=True))
    shape_parameters = (ShapeParameter("creep_time", ("s", "s"), 0.1),)
    channels: ClassVar = {"warmth": 1.0}
    threshold = 3.0
    has_memory = True

    def basis(self, motor, shape, f):
        softening = f.reciprocal(1 + f.sqrt(f.abs(motor.channels["warmth"])))
        return [motor.memory, softening * f.sin(3 * motor.position) * f.cos(motor.position)]

    def relaxation(self, motor, shape, seconds, f):
        return f.exp(-seconds / shape[0]), motor.channels["warmth"] * motor.speed

    def likely_memory(self, motor, shape, f):
        return motor.channels["warmth"] * motor.speed

    def prior_sizes(self, duty):
        return [0.3 * duty.torque] * 2

    def shapes(self, prismatic):
        return [(0.1,), (0.3,), (0.9,)]


RATE, CREEP, CAM, TIME = 200, 0.4, -0.6, 0.3
ROBOT = sysid.load_robot("two-link")


def motion(seed, seconds=20):
    """t, (q, q̇, q̈) and the channel."""
    t, rng = np.arange(seconds * RATE) / RATE, np.random.default_rng(seed)
    omega = rng.uniform(0.8, 5, (5, 1, 2))
    waves = 0.9 / omega * np.exp(1j * (omega * t[:, None] + rng.uniform(0, 7, (5, 1, 2))))
    states = [(waves * (1j * omega) ** order).real.sum(axis=0) for order in range(3)]
    return t, states, 1.2 + np.sin(0.9 * t[:, None] + [seed, 2])


def own_torque(q, qd, warmth, creep, cam):
    """Of the term at joint 2, along a motion, written without the product."""
    memory = warmth[:, 1] * qd[:, 1]
    for k in range(1, len(q)):
        memory[k] += np.exp(-1 / RATE / TIME) * (memory[k - 1] - memory[k])
    shape = np.sin(3 * q[:, 1]) * np.cos(q[:, 1]) / (1 + warmth[:, 1] ** 0.5)
    return np.outer(creep * memory + cam * shape, [0, 1])


def true_torque(states, warmth):
    q, qd, _ = states
    plain = sysid.inverse_dynamics(ROBOT, *states) + 0.2 * qd + 0.3 * np.sign(qd)
    return plain + own_torque(q, qd, warmth, CREEP, CAM)


def log_of(seed):
    t, states, warmth = motion(seed)
    noise = np.random.default_rng(seed).normal(0, 0.02, warmth.shape)
    return sysid.Log(t, states[0], true_torque(states, warmth) + noise, channels={"warmth": warmth})


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    """As it is read back from its file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(TERMS, Creep.name, Creep())
        patch.setitem(EVERY_TERM, Creep.name, TERMS[Creep.name])  # which a row in the file would reach by itself
        path = tmp_path_factory.mktemp("creep") / "fit.json"
        sysid.identify(ROBOT, log_of(0), terms={"creep2": True}).save(path)
        yield sysid.load_fit(path)


def test_it_is_fitted_and_printed(fit):
    assert fit.parameters["creep2"].value == pytest.approx(CREEP, rel=0.03)
    assert fit.parameters["cam2"].value == pytest.approx(CAM, rel=0.03)
    assert fit.arm.joints[1].drive.creep_time == TIME and not fit.findings
    assert "creep2" in repr(fit) and "cam2" in repr(fit)
    assert "creep_time 0.3 s" in fit_text(fit, details=True)


def test_a_log_without_its_channel_is_refused(fit):
    log = log_of(0)
    with pytest.raises(sysid.SysidError, match="warmth"):
        sysid.identify(ROBOT, sysid.Log(log.t, log.q, log.tau), terms={"creep2": True})


def test_it_is_predicted_along_a_motion(fit):
    t, states, warmth = motion(1)
    true = true_torque(states, warmth)
    assert np.abs(fit.predict(*states, t=t, channels={"warmth": warmth}).mean - true).max() < 0.05
    assert np.abs(fit.predict(*states, channels={"warmth": warmth}).mean - true).max() > 0.3


def test_it_is_validated_and_plotted_with_its_memory_and_channel(fit):
    checked = sysid.check_log(fit, log_of(2))
    inside, tried = checked.inside
    assert checked.score.errors.max() < 0.01 and (inside / tried > 0.9).all()
    differences = plot_torque(checked).axes[3].lines[0].get_ydata()
    assert np.std(differences) < 0.04
    assert np.ptp(plot_friction(checked).axes[1].get_ylim()) < 3


def test_an_export_states_its_loss(fit, tmp_path):
    losses = {loss.what: loss for loss in sysid.write_model(fit, tmp_path / "arm.urdf").losses}
    assert losses["warm creep"].joint == "joint2" and losses["warm creep"].error > 0.1


def test_a_trial_of_its_controller_assumes_the_channel(fit):
    code, state = python.module(controller_of(fit.arm, Loop.checked())), ([0.3, 0.5], [1.0, -1.0], [0.0, 2.0])
    np.testing.assert_allclose(law_of(code)(*state[:2], *state), sysid.inverse_dynamics(fit.arm, *state)[0])


def test_the_simulation_refuses_it(fit):
    with pytest.raises(sysid.SysidError, match="'joint2' has warm creep, which the simulation lacks"):
        sysid.simulate(fit)


@pytest.mark.parametrize(("name", "single"), [("arm.py", False), ("arm.c", False), ("arm.c", True)])
def test_generated_code_computes_it(fit, tmp_path, name, single):
    path = sysid.write_controller(fit, tmp_path / name, rate=RATE, single=single).paths[0]
    code = runpy.run_path(str(path)) if name == "arm.py" else InC(path, single=single)
    state = code["DriveState"]() if name == "arm.py" else code.state()
    _, states, warmth = motion(3, seconds=2)
    drive = fit.arm.joints[1].drive
    without = fit.arm.with_drives(joint.drive.without([TERMS["creep"]]) for joint in fit.arm.joints)
    rest = sysid.inverse_dynamics(without, *states)
    expected = rest + own_torque(*states[:2], warmth, drive.creep, drive.cam)
    close = {"rtol": 0, "atol": 1e-4 if single else 1e-10}

    # Before its first tick a state knows no more than the functions that take none.
    first = [x[0] for x in states]
    assumed = rest[0] + own_torque(*(x[:1] for x in states[:2]), np.ones((1, 2)), drive.creep, drive.cam)[0]
    np.testing.assert_allclose(code["inverse_dynamics"](*first), assumed, **close)
    np.testing.assert_allclose(state.inverse_dynamics(*first), assumed, **close)

    for q, qd, qdd, channel, tau in zip(*states, warmth, expected, strict=True):
        state.advance(q, qd, qdd, channel)
        state.advance(q, qd, qdd, [1.0, np.nan])  # leaves it as it was
        if np.abs(qd).min() > 0.01:  # where the sign of the speed is not smoothed
            np.testing.assert_allclose(state.inverse_dynamics(q, qd, qdd), tau, **close)
            np.testing.assert_allclose(state.control(q, qd, q, qd, qdd), tau, **close)
            np.testing.assert_allclose(state.feedforward(q, qd, q, qd, qdd), tau, **close)
