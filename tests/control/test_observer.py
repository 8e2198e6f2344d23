"""The generated observer, in Python and in C: on exact torque, and against a push in PyBullet."""

import ctypes
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import two_link_runs
from generated_code import InC, geared_arm, in_python, write

import sysid
from sysid.contacts.thresholds import Thresholds
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.control.observer import ObserverDesign
from sysid.simulation.reference import random_motion

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "observer_study.py"))
CONTACT, BAD_INPUT = 3, 2


class ObserverInC:
    """Like the Python class, on a struct of the header's layout."""

    def __init__(self, code, size):
        layout = [("torque", code.real, size), ("threshold", code.real, size), ("contact", ctypes.c_int, size)]
        self.code, self.struct = code, np.zeros(1, np.dtype([*layout, ("memory", code.real, 1000)], align=True))
        self.torque, self.threshold, self.contact = (self.struct[name][0] for name, *_ in layout)

    def update(self, *vectors):
        arrays = [np.array(vector, self.code.real) for vector in vectors]
        self.status = self.code.library.arm_observer_update(*(x.ctypes for x in (self.struct, *arrays)))
        return self.torque.copy()


@pytest.fixture(scope="module")
def geared(tmp_path_factory):
    """Makers of an observer of the awkward arm, by language."""
    folder, size = tmp_path_factory.mktemp("geared"), np.ones(3)
    thresholds = Thresholds(np.array([0.1, 0.2, 0.3]), 0.2 * size, np.array([0.6, 0.7, 0.8]), 0.03 * size)
    design = ObserverDesign(1000, 20, thresholds, 0.002)
    controller = replace(controller_of(geared_arm(), Loop.checked()), observer=design)
    double, single = (InC(write(controller, folder / "arm.c", single), single=single) for single in (False, True))
    return {
        "python": in_python(controller, folder)["Observer"],
        "c": lambda: ObserverInC(double, 3),
        "single": lambda: ObserverInC(single, 3),
        "thresholds": thresholds,
    }


@pytest.mark.parametrize("language", ["python", "c", "single"])
def test_the_estimate_is_the_push_on_an_arm_with_every_drive_term(geared, language):
    arm, t = geared_arm(), np.arange(600)[:, None] / 1000
    rates = np.array([1.5, 1.2, 0.9])
    q, qd, qdd = np.sin(rates * t), rates * np.cos(rates * t), -(rates**2) * np.sin(rates * t)
    push = np.array([0, 3, 0]) * (t >= 0.4)
    observer, tau = geared[language](), sysid.inverse_dynamics(arm, q, qd, qdd) - push
    seen = [(observer.update(*tick), list(observer.contact)) for tick in zip(q, qd, tau, strict=True)]
    torque, contact = map(np.array, zip(*seen, strict=True))
    np.testing.assert_allclose(torque[300:400], 0, atol=0.02)
    np.testing.assert_allclose(torque[500:], push[500:], atol=0.02)
    assert not contact[:400].any() and (contact[450:] == [0, 1, 0]).all()


@pytest.mark.parametrize("language", ["python", "c"])
def test_at_rest_the_threshold_is_the_fits_and_broken_input_changes_nothing(geared, language):
    arm, observer, q, rest = geared_arm(), geared[language](), np.array([0.3, 0.2, -0.4]), np.zeros(3)
    tau = sysid.inverse_dynamics(arm, q, rest, rest)[0]
    for _ in range(400):
        observer.update(q, rest, tau)
    expected = geared["thresholds"].at(rest[None], rest[None], arm.coupling)[0]
    np.testing.assert_allclose(observer.threshold, expected, rtol=1e-6)
    for _ in range(200):
        observer.update(q, rest, tau + 5)
    before = list(observer.torque)
    np.testing.assert_allclose(before, -5, atol=1e-6)
    assert language == "python" or observer.status == CONTACT
    for broken in (np.nan, np.inf, 1e10):
        assert list(observer.update(q, [0, broken, 0], tau)) == before
        assert language == "python" or observer.status == BAD_INPUT
    assert np.isfinite(observer.update(q, rest, tau)).all()


def test_a_coarse_encoder_raises_the_threshold_and_no_alarm(geared):
    rng, observer, q, rest = np.random.default_rng(0), geared["c"](), np.array([0.3, 0.2, -0.4]), np.zeros(3)
    readings, tau = q + 3e-3 * rng.normal(size=(4000, 3)), sysid.inverse_dynamics(geared_arm(), q, rest, rest)[0]
    ticks = zip(readings[1:], 1000 * np.diff(readings, axis=0), strict=True)
    torque, contact = zip(*((observer.update(q, qd, tau), observer.contact.any()) for q, qd in ticks), strict=True)
    assert np.abs(torque[300:]).max() > 3  # far past the fit's thresholds
    assert not any(contact)


def test_single_counts_after_a_quiet_start_are_no_contact(geared):
    observer, start, rest = geared["c"](), np.array([0.3, 0.2, -0.4]), np.zeros(3)
    counts = np.maximum(np.arange(1500) // 250 - 1, 0)[:, None] * [0, 1, 0]
    q = start + 2 * np.pi / 4096 * counts
    tau = sysid.inverse_dynamics(geared_arm(), q, rest, rest)
    ticks = zip(q[1:], 1000 * np.diff(q, axis=0), tau[1:], strict=True)
    torque, contact = zip(*((observer.update(*tick), observer.contact.any()) for tick in ticks), strict=True)
    assert np.abs(torque).max() > 3 and not any(contact)


def test_both_languages_feel_a_push_in_pybullet(tmp_path):
    fit, truth = two_link_runs.fit(), two_link_runs.run().truth
    written = sysid.write_controller(fit, tmp_path / "arm.py")
    sysid.write_controller(fit, tmp_path / "arm.c")
    module = runpy.run_path(str(tmp_path / "arm.py"))
    motion = STUDY["part"](random_motion(truth.robot, 10, 1000, 7), np.arange(2000))
    push = np.zeros(motion.q.shape)
    push[1800:, 1] = 3 * written.controller.observer.threshold_at_rest(fit.arm.coupling)[1]
    signals = STUDY["sensed"](truth, module, motion, push, 0)
    in_c = STUDY["contacts"](ObserverInC(InC(tmp_path / "arm.c"), 2), signals)
    np.testing.assert_array_equal(in_c, STUDY["contacts"](module["Observer"](), signals))
    assert not in_c[:1800].any() and in_c[1840:, 1].all()
