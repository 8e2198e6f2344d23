"""The inverse model of servos: its law, its generated code, and what it gains in PyBullet."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from generated_code import InC, in_python, write

import sysid
from sysid.control.inverse_servo import InverseServo
from sysid.drives.servo import servo_torque
from sysid.report.validation_summary import validation_data, validation_text
from sysid.simulation.scenario import load_scenario
from sysid.validation.recovery import recovery_of
from sysid.validation.servo_tracking import track_servos
from sysid.validation.validate import Validation

RATE = 50.0


@pytest.fixture(scope="module")
def inverse():
    arm = load_scenario("servo-arm").truth
    return InverseServo(arm.with_drives(joint.drive.changed(deadband=0.002) for joint in arm.joints), RATE)


@pytest.fixture(scope="module")
def messy():
    run = sysid.simulate(replace(load_scenario("servo-arm-messy"), duration=8.0))
    return sysid.identify(sysid.load_robot("servo-arm"), run.log), run.truth


def test_the_servo_gives_the_torque_that_the_reference_needs(inverse, tmp_path):
    arm, command = inverse.arm, in_python(inverse, tmp_path)["command"]
    servo = {
        name: np.array([getattr(joint.drive, name) for joint in arm.joints]) for name in arm.joints[0].drive.values
    }
    lead = servo["delay"] + 0.5 / RATE
    for q, qd, qdd in np.random.default_rng(0).uniform([[0.4], [0.3], [-2]], [[0.9], [1], [2]], (10, 3, 3)):
        qd *= np.sign(qdd[::-1])
        later, speed = q + lead * qd + lead**2 / 2 * qdd, qd + lead * qdd
        given = servo_torque(servo, np.array(command(q, qd, qdd)), later, speed, np)
        left = given - servo["servo_friction"] * np.abs(given) * np.sign(speed)
        assert left == pytest.approx(sysid.inverse_dynamics(arm, later, speed, qdd)[0], abs=3e-3)


@pytest.mark.parametrize("single", [False, True])
def test_c_agrees_with_python_and_neither_sends_an_unsafe_goal(inverse, tmp_path, single):
    command = in_python(inverse, tmp_path)["command"]
    code = InC(write(inverse, tmp_path / "arm.c", single), single=single)
    state, still = ([0.3, 0.8, -0.4], [0.5, -0.7, 0.004], [1, 2, -3]), [0, 0, 0]
    assert code["command"](*state) == pytest.approx(command(*state), abs=1e-6 if single else 1e-12)
    assert code.status == 0
    assert command([9, -9, 0], still, still)[:2] == pytest.approx(np.radians([100, 0]))
    assert code["command"]([9, -9, 0], still, still)[:2] == pytest.approx(np.radians([100, 0]), abs=1e-6)
    assert code.status == 1
    assert command([0, np.nan, 0], still, still) is None
    assert np.isnan(code["command"](still, [np.inf, 0, 0], still)).all() and code.status == 2  # left as it was


def test_it_tracks_three_times_better_on_servos_that_disobey_the_model(messy):
    fit, truth = messy
    tracking = track_servos(fit, truth, seconds=2.0)
    assert (tracking.trials["reference"].error_rms > 3 * tracking.trials["identified"].error_rms).all()
    validation = Validation(fit, (), None, None, recovery_of(fit, truth), tracking, ())
    data = validation_data(validation)
    assert data["passed"] and data["parameters"]["delay2"]["truth"] == 0.024
    assert "times better than sending the reference" in validation_text(validation)


def test_a_servo_fit_gives_commands_at_the_rate_of_its_logs(messy, tmp_path):
    fit, _ = messy
    written = sysid.write_controller(fit, tmp_path / "arm.py")
    assert runpy.run_path(str(tmp_path / "arm.py"))["RATE"] == 50 and not written.warnings
    with pytest.raises(sysid.SysidError, match="Leave out --bandwidth"):
        sysid.write_controller(fit, tmp_path / "arm.py", bandwidth=3)
    with pytest.raises(sysid.SysidError, match="known gain or mass"):
        sysid.write_controller(fit, tmp_path / "arm.py", torque=True)
