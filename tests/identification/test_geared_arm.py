"""From a log of the geared arm in PyBullet, to its reported friction, its export and its controller."""

import re
from dataclasses import replace

import numpy as np
import pytest
from exact_fits import with_drives

import sysid
from sysid.control import python
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.drives.table import TERMS
from sysid.dynamics.states import typical_states
from sysid.estimation.records import Activity
from sysid.export.losses import reduced
from sysid.logs.motion import Motion
from sysid.plots import plot_friction
from sysid.report.fit_summary import fit_data, fit_text
from sysid.simulation.plant import Plant
from sysid.simulation.reference import random_motion
from sysid.simulation.scenario import load_scenario
from sysid.simulation.sensors import Encoders
from sysid.validation.closed_loop import follow, law_of

ROBOT = sysid.load_robot("three-joint")
PLAIN = dict.fromkeys(("presliding", "sublinear", "angle", "ripple"), False)


@pytest.fixture(scope="module")
def run():
    return sysid.simulate(replace(load_scenario("three-joint-geared"), duration=20))


@pytest.fixture(scope="module")
def fit(run):
    return sysid.identify(ROBOT, run.log)


def true_friction(joint, speed, load):
    drive, phase = joint.drive, joint.drive.angle_order * np.linspace(joint.limits.lower, joint.limits.upper, 999)
    by_angle = np.mean(drive.angle_sin * np.sin(phase) + drive.angle_cos * np.cos(phase))
    return drive.coulomb + drive.viscous * speed + drive.sublinear * speed**0.5 + drive.load * load + by_angle


def test_friction_is_reported_as_torque_at_the_logs_speeds_and_loads(fit, run):
    motion, reported = run.states, fit_data(fit)["friction"]
    rigid = sysid.inverse_dynamics(with_drives(run.truth.robot), motion.q, motion.qd, motion.qdd)
    for k, joint in enumerate(run.truth.robot.joints):
        own = reported[joint.name]
        assert own["typical"]["speed"] == pytest.approx(np.sqrt(np.mean(motion.qd[:, k] ** 2)), rel=0.1)
        assert own["load"] == pytest.approx(np.sqrt(np.mean(rigid[:, k] ** 2)), abs=0.35 * run.torque[:, k].std())
        for found in (own["low"], own["typical"]):
            true = true_friction(joint, found["speed"], own["load"])
            assert found["value"] == pytest.approx(true, rel=0.03)
            assert found["interval"][0] < found["value"] < found["interval"][1]
    assert "at low speed" in fit_text(fit) and "coulomb, N·m" not in fit_text(fit)


def test_the_exported_dry_friction_is_near_that_at_low_speed(fit, tmp_path):
    export = sysid.write_model(fit, tmp_path / "arm.urdf")
    written = re.findall(r'damping="(.*?)" friction="(.*?)"', (tmp_path / "arm.urdf").read_text())
    for (damping, dry), own in zip(np.array(written, float), fit_data(fit)["friction"].values(), strict=True):
        assert dry == pytest.approx(own["low"]["value"], rel=0.1)
        assert dry + damping * own["typical"]["speed"] == pytest.approx(own["typical"]["value"], rel=0.05)
    assert {TERMS[name].title for name in ("sublinear", "presliding")} <= {loss.what for loss in export.losses}


@pytest.mark.parametrize("speed", [0.1, 1.0])
def test_a_negative_stribeck_term_is_folded_for_the_speeds_of_the_logs(speed):
    arm = with_drives(sysid.load_robot("pendulum"), coulomb=30.0, stribeck=-15.0, stribeck_speed=0.5, viscous=5.0)
    activity = Activity(np.array([60.0]), np.array([speed]), np.array([1.0]))
    held, _ = reduced(arm, ("viscous", "coulomb"), typical_states(arm, 50), activity)
    drive, low = held.joints[0].drive, speed / 10
    assert drive.coulomb + drive.viscous * low == pytest.approx(30 - 15 * np.exp(-low / 0.5) + 5 * low, rel=0.005)
    assert 15 < drive.coulomb < 17


def test_the_friction_plot_shows_a_reversal(fit, run):
    axes = plot_friction(sysid.check_log(fit, run.log)).axes[1]
    curves = {line.get_label(): line.get_xydata() for line in axes.lines}  # the last of each is for positive speeds
    steady, turning, medians = curves["fit"], curves["after a reversal"], curves["their medians"]
    assert turning[5, 1] < 0 < steady[5, 1] and turning[-1, 1] == pytest.approx(steady[-1, 1])
    np.testing.assert_allclose(medians[1:, 1], np.interp(medians[1:, 0], *steady.T), rtol=0.05)


def test_compensating_the_gears_tracks_better_and_does_not_chatter(fit, run):
    loop, truth = Loop.checked(500, 4), run.truth
    plain, geared = (
        python.module(controller_of(each.arm, loop)) for each in (sysid.identify(ROBOT, run.log, terms=PLAIN), fit)
    )
    motion = random_motion(truth.robot, 3, loop.rate, 5)
    with Plant(truth.robot, rate=loop.rate) as plant:
        laws = plain["control"], geared["control"], law_of(geared)
        without, stateless, with_state = (follow(plant, law, motion, Encoders(truth.sensors, 1)) for law in laws)
        still = Motion(motion.t[:300], np.full((300, 3), 0.4), *np.zeros((2, 300, 3)))
        held = [follow(plant, law, still, Encoders(truth.sensors, 1)) for law in (plain["control"], law_of(geared))]
    assert with_state.overall < stateless.overall < without.overall and 2 * with_state.overall < without.overall

    def roughness(trial):
        return np.diff(trial.effort, axis=0).std(axis=0)

    for before, after in ((without, stateless), (without, with_state), held):
        assert (roughness(after) < 1.2 * roughness(before)).all()  # both have the feedback's noise


def test_a_fit_with_these_terms_can_be_simulated(fit):
    again = sysid.simulate(fit, motion=random_motion(fit.arm, 5, 500, 3))
    assert sysid.check_log(fit, again.log).score.errors[-1] < 0.02
