"""The generated controller on the true arm in PyBullet."""

from dataclasses import astuple, replace

import numpy as np
import pytest
import two_link_runs
from exact_fits import with_drives

import sysid
from sysid.control import python
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.control.robustness import instability, tracking_errors, trial_motion
from sysid.control.write import write_controller
from sysid.drives.drive import Drive
from sysid.dynamics.model import Model
from sysid.logs.motion import Motion
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Limits
from sysid.simulation.plant import Plant
from sysid.simulation.sensors import Encoders, Sensors
from sysid.validation.closed_loop import follow, track


@pytest.fixture
def written(tmp_path):
    fit = two_link_runs.fit()
    return write_controller(fit, tmp_path / "arm.py", rate=500, bandwidth=4, gravity=False).paths[0]


def test_the_identified_controller_is_nearly_as_good_as_the_truths_and_beats_the_others(written):
    result = track(*two_link_runs.fit_and_truth(), controller=written, seconds=3)
    errors = {name: trial.overall for name, trial in result.trials.items()}
    assert result.ratio < 1.5 and 20 * errors["identified"] < errors["description"] < errors["PD"]
    assert (result.loop.rate, result.loop.bandwidth) == pytest.approx((500, 4))
    assert result.trials["PD"].effort.shape == (len(result.time), 2)


def test_it_is_the_given_file_that_runs(written):
    written.write_text(written.read_text() + "\ncontrol = lambda *_: [1e9, 0.0]\n")
    result = track(*two_link_runs.fit_and_truth(), controller=written, seconds=0.1)
    assert result.trials["identified"].diverged and result.ratio == np.inf and not result.trials["true"].diverged


def test_the_torque_is_a_tick_late_and_the_encoders_are_noisy():
    truth, seen = two_link_runs.run().truth, []

    def law(q, *_):
        seen.append(q)
        return [len(seen), 0.0]

    with Plant(truth.robot, rate=1000) as plant:
        still = Motion(np.arange(200) / 1000, *np.zeros((3, 200, 2)))
        trial = follow(plant, law, still, Encoders(Sensors(encoder_noise=0.01)))
    np.testing.assert_array_equal(trial.effort[1:, 0], np.arange(1, 200))
    assert np.std(seen - trial.error) == pytest.approx(0.01, rel=0.15)


def test_the_error_to_expect_is_the_error_in_pybullet():
    fit, truth = two_link_runs.fit_and_truth()
    drive = vars(fit.arm.joints[1].drive)
    guess, true = with_drives(fit.arm, **drive), with_drives(truth.robot, **drive | {"coulomb": 1.2 * drive["coulomb"]})
    loop, motion = Loop.checked(200, 3), trial_motion(guess)
    own, drawn = fit.posterior.model.values(guess), fit.posterior.model.values(true)[None]
    expected = tracking_errors(fit.posterior.model, own, drawn, loop, motion, np.zeros(2))[0]
    with Plant(true, rate=200) as plant:
        law = python.module(controller_of(guess, loop))["control"]
        trial = follow(plant, law, Motion(np.arange(2000) / 200, *motion), Encoders(Sensors()))
    np.testing.assert_allclose(trial.error_rms, expected, rtol=0.3)


@pytest.mark.parametrize(
    ("law", "bandwidth", "scale", "verdict"),
    [
        ("control", 16, 0.65, (0, 0)),
        ("control", 16, 0.35, (1, 0)),
        ("feedforward", 1.0, 1, (0, 0)),
        ("feedforward", 0.3, 1, (1, 1)),
    ],
)
def test_an_arm_is_called_unstable_when_it_is_so_in_pybullet(law, bandwidth, scale, verdict):
    """Upright, a pendulum of this length falls at about 0.8 Hz."""
    arm = sysid.load_robot("pendulum")
    body, bob = arm.bodies[0], Inertial.about_centre(1.0, [0.4, 0, 0], np.zeros((3, 3)))
    arm = replace(arm, joints=(replace(arm.joints[0], limits=Limits(), drive=Drive()),))
    arm, true = (replace(arm, bodies=(replace(body, inertial=Inertial(k * bob.vector)),)) for k in (1, scale))
    controller, model = controller_of(arm, Loop.checked(500, bandwidth)), Model(sysid.derive(arm), ())
    assert astuple(instability(model, controller, model.values(true)[None])[law]) == verdict
    upright = Motion(np.arange(2000) / 500, np.full((2000, 1), np.pi), *np.zeros((2, 2000, 1)))
    with Plant(true, rate=500) as plant:
        trial = follow(plant, python.module(controller)[law], upright, Encoders(Sensors(encoder_noise=1e-5)))
    assert (trial.overall > 1e-4) == verdict[0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "raise SystemExit", "was not run"),
        (lambda text: text[:300], "is damaged"),
        (lambda text: text[: text.index("def _gravity")], "is damaged"),
        (lambda text: text.replace("'joint2'", "'elbow'"), "other joints"),
    ],
)
def test_another_file_is_refused(written, damage, message):
    written.write_text(damage(written.read_text()))
    with pytest.raises(sysid.SysidError, match=message):
        track(*two_link_runs.fit_and_truth(), controller=written)


def test_another_arms_truth_or_no_time_is_refused():
    fit, truth = two_link_runs.fit_and_truth()
    with pytest.raises(sysid.SysidError, match="Give the truth of"):
        track(fit, replace(truth, robot=sysid.load_robot("three-joint")))
    for seconds in (0, np.nan, 1e9):
        with pytest.raises(sysid.SysidError, match="A trial lasts"):
            track(fit, truth, seconds=seconds)
