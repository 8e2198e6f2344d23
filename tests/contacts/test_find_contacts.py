"""Pushes are planted in torque from Pinocchio or a closed form, or applied in PyBullet, and must be found alone."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pinocchio as pin
import planted_logs as planted
import pytest
import spoilt_logs
import two_link_runs
from loaded_arms import built, waves
from reference_arms import ELBOW, write_urdf

import sysid
from sysid.cli.main import main
from sysid.logs.csv_writer import write_csv
from sysid.notices import Notice, kinds_of
from sysid.robot.kinematics import point_jacobian
from sysid.simulation.scenario import Push, load_scenario

COULOMB = np.array([0.3, 0.1])


def pushed(log, *pushes):
    """A stiff arm's motors take the whole push."""
    tau = log.tau.copy()
    for push in pushes:
        tau[:, push.joint] -= push.at(log.t - log.t[0])
    return replace(log, tau=tau)


@cache
def untouched():
    return planted.log(1)


def standing(held, seconds=8.0):
    """Friction holds this share of its limit."""
    t, rng = np.arange(0, seconds, 0.005), np.random.default_rng(0)
    q = np.tile([0.4, 0.9], (len(t), 1))
    tau = planted.rigid(q, 0 * q, 0 * q) + held * COULOMB
    return sysid.Log(t, q + rng.normal(0, 3e-5, q.shape), tau + rng.normal(0, [0.08, 0.02], q.shape))


def test_events_have_their_times_joints_and_signed_sizes():
    log = pushed(replace(untouched(), t=untouched().t + 1.7e9), Push(0, 4.0, 0.4, 2.0), Push(1, 11.0, 0.08, -1.0))
    found = sysid.find_contacts(planted.fit(), log)
    first, second = found.events
    assert (first.joints, second.joints) == (("joint1",), ("joint2",))
    assert (first.start - 1.7e9, first.end - 1.7e9, *second.elapsed) == pytest.approx((4, 4.4, 11, 11.08), abs=0.06)
    assert (first.torque[0], second.torque[1]) == pytest.approx((2.0, -1.0), rel=0.15)
    assert first.force is None  # it may as well have been on the first link
    error = found.torque - (untouched().tau - log.tau)
    assert np.all(np.sqrt(np.mean(error**2, axis=0)) < [0.08, 0.03])


@pytest.mark.parametrize("warmth", [0.7, 1.0, 1.5])
def test_changed_friction_and_a_lag_are_no_contact(warmth):
    log = planted.log(2, lambda *x: (warmth - 1) * (spoilt_logs.torque(*x) - planted.rigid(*x)), lag=0.015)
    found = sysid.find_contacts(planted.fit(), log)
    assert not found.events
    assert ("friction-drift" in kinds_of(found.notices)) == (warmth != 1)


@pytest.mark.parametrize("seconds", [3, 14])
def test_a_steady_push_is_one_event(seconds):
    log = untouched()
    log = replace(log, tau=log.tau - [0.9, 0] * ((log.t > 3) & (log.t < 3 + seconds))[:, None])
    found = sysid.find_contacts(planted.fit(), log)
    (event,) = found.events
    assert event.elapsed == pytest.approx((3, 3 + seconds), abs=0.15)
    assert ("lasting-contact" in kinds_of(found.notices)) == (seconds > 10)


@pytest.mark.parametrize("held", [-1.0, 0.0, 1.0])
def test_an_arm_that_never_moves_feels_what_it_says(held):
    calm = sysid.find_contacts(planted.fit(), standing(held))
    moving, at_rest = calm.sensitivity
    assert not calm.events
    assert np.all((at_rest > 2 * COULOMB) & (at_rest < 5 * COULOMB) & (moving < at_rest))
    log = pushed(standing(held), Push(0, 2.0, 0.6, at_rest[0]), Push(1, 5.0, 0.6, -at_rest[1]))
    assert [event.joints for event in sysid.find_contacts(planted.fit(), log).events] == [("joint1",), ("joint2",)]


def test_a_moving_arm_feels_what_it_says_and_not_half():
    felt = sysid.find_contacts(planted.fit(), untouched()).sensitivity.moving
    fastest = untouched().t[400 + np.abs(planted.states(untouched().t, 1)[1][400:-400]).min(axis=1).argmax()]
    for share, count in ((0.4, 0), (1.7, 1)):
        log = pushed(untouched(), Push(0, fastest - 0.25, 0.5, share * felt[0]))
        assert len(sysid.find_contacts(planted.fit(), log).events) == count


def test_pushes_that_move_the_arm_in_pybullet():
    pushes = (Push(0, 1.5, 0.3, 2.0), Push(1, 4.0, 0.1, -1.0))
    run = sysid.simulate(replace(load_scenario("two-link"), duration=6.0, pushes=pushes), seed=7)
    events = sysid.find_contacts(two_link_runs.fit(), run.log).events
    assert [event.torque[k] for k, event in enumerate(events)] == pytest.approx([2.0, -1.0], rel=0.2)


def test_the_force_at_the_tool_is_pinocchios(tmp_path):
    urdf = write_urdf(tmp_path / "arm.urdf", ELBOW)
    tool = '<link name="tool"/><joint name="flange" type="fixed"><parent link="l6"/><child link="tool"/>'
    urdf.write_text(urdf.read_text().replace("</robot>", f'{tool}<origin xyz="0.1 0.05 0.2"/></joint></robot>'))
    arm, robot = built(urdf), sysid.load_robot(urdf)
    fit, log = sysid.identify(robot, arm.moving(15, 0)), arm.moving(10, 1)
    frame, data, force = arm.model.getFrameId("tool"), arm.model.createData(), np.array([20.0, -30.0, 25.0])
    tau, q = log.tau.copy(), waves(6, log.t, np.random.default_rng(1))[0]
    for k in np.flatnonzero(np.abs(log.t - 3) < 0.3):
        jacobian = pin.computeFrameJacobian(arm.model, data, q[k], frame, pin.LOCAL_WORLD_ALIGNED)[:3]
        tau[k] -= jacobian.T @ force
    np.testing.assert_allclose(point_jacobian(robot, q[k], 5, np.array([0.1, 0.05, 0.2]))[0], jacobian, atol=1e-9)

    found = sysid.find_contacts(fit, pushed(replace(log, tau=tau), Push(1, 7.0, 0.4, 15.0)))
    at_the_tool, elsewhere = found.events
    assert found.tool == "tool"
    assert np.all(np.abs(at_the_tool.force - force) < np.minimum(3 * at_the_tool.force_std, 4))
    assert elsewhere.force is None


def test_gaps_and_dead_sensors_are_not_judged():
    log = pushed(untouched(), Push(0, 12.0, 0.3, 2.0))
    log.tau[1000:1400], log.tau[:, 1] = np.nan, 0.0
    found = sysid.find_contacts(planted.fit(), log.without(1, 2))
    assert [round(event.start) for event in found.events] == [12]
    assert np.isnan(found.torque[:, 1]).all() and "dead" in kinds_of(found.notices)
    assert np.array_equal(np.isnan(found.torque[:, 0]), np.isnan(log.without(1, 2).tau[:, 0]))


def test_a_clipped_torque_is_no_contact():
    log = replace(untouched(), tau=np.minimum(untouched().tau, np.quantile(untouched().tau, 0.85, axis=0)))
    assert not sysid.find_contacts(planted.fit(), log).events


def test_a_fit_of_current_works_in_its_own_units():
    def of_current(log):
        return replace(log, tau=log.tau / 2, notices=(Notice("current", "The effort is current."),))

    fit = sysid.identify(planted.ROBOT, of_current(planted.log()), ignore=["current"])
    log = of_current(pushed(untouched(), Push(1, 4.0, 0.4, 2.0)))
    (event,) = sysid.find_contacts(fit, log).events
    assert event.force is None and event.torque[1] == pytest.approx(1.0, rel=0.1)
    with pytest.raises(sysid.SysidError, match="motor current"):
        sysid.find_contacts(planted.fit(), log)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda log: replace(log, tau=None), "needs the joints' torque"),
        (lambda log: replace(standing(0), tau=0 * standing(0).tau), "every joint is dead"),
        (lambda log: log.between(0, 1), "give 1.5 s or more"),
        (lambda log: replace(log, q=np.degrees(log.q)), "degrees"),
        (lambda log: sysid.Log(log.t, log.q[:, 0], log.tau[:, 0]), "has 1 joints"),
    ],
)
def test_a_log_that_cannot_be_used_gets_a_message(spoil, words):
    with pytest.raises(sysid.SysidError, match=words):
        sysid.find_contacts(planted.fit(), spoil(untouched()))


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    planted.fit().save("fit.json")
    log = pushed(untouched(), Push(1, 4.0, 0.4, 1.0))
    for name in ("log.csv", "other.csv"):
        write_csv(name, planted.ROBOT.joint_names, log.t, position=log.q, effort=log.tau)
    assert main(["contacts", "fit.json", "log.csv", "--json", "-o", "external.csv", "--start", "2"]) == 0
    (event,) = json.loads(capsys.readouterr().out)["events"]
    assert event["joints"] == ["joint2"] and event["start"] == pytest.approx(4, abs=0.05)
    written = np.genfromtxt("external.csv", delimiter=",", names=True)
    assert written["time"][written["joint2_external"].argmax()] == pytest.approx(4.2, abs=0.05)
    assert main(["contacts", "fit.json", "log.csv", "-o", "other.csv"]) == 2
    assert "not an external torque" in capsys.readouterr().err


def test_validate_gives_the_times_only_when_contacts_are_to_blame():
    pushes = Push(0, 4.0, 0.5, 12.0), Push(0, 11.0, 0.5, -12.0)
    (failure,) = sysid.validate(planted.fit(), pushed(untouched(), *pushes)).failures
    assert "touched the arm, from 3.8 to 4.7 and 10.8 to 11.7 s" in failure
    (failure,) = sysid.validate(planted.fit(), replace(untouched(), tau=1.3 * untouched().tau)).failures
    assert "touched" not in failure


def test_identify_leaves_out_a_push_and_not_a_gear_that_starts_from_rest():
    scenario = replace(load_scenario("three-joint-geared"), duration=10.0)
    log = sysid.simulate(scenario, seed=0).log
    assert "outliers" not in kinds_of(sysid.identify(scenario.description, log).logs[0].notices)
    (record,) = sysid.identify(scenario.description, pushed(log, Push(1, 6.0, 0.4, 8.0))).logs
    assert kinds_of(record.notices).count("outliers") == 1
