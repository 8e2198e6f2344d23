"""Friction left to the robot, a limit on the torque's rate, and gains for a dead band."""

import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
import two_link_runs
from exact_fits import with_drives
from generated_code import LAWS, InC, geared_arm, in_python, write

import sysid
from sysid.cli.main import main
from sysid.control import python, robustness
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.drives.table import TERMS
from sysid.simulation.plant import Plant

STICKY = with_drives(sysid.load_robot("three-joint"), coulomb=0.5)


def final_error(arm, law, rate=1000):
    """After a step of the goal in PyBullet, with a tick of delay and the speed from differences."""
    goal, rest = np.array([0.2, 0.5, 0.4]), np.zeros(3)
    with Plant(arm, rate=rate) as plant:
        before = goal + np.array([0.05, -0.05, 0.1])
        plant.reset(before, rest)
        pending = plant.holding_torque()
        for _ in range(rate // 2):
            q = plant.state()[0]
            plant.step(pending)
            pending, before = law(q, (q - before) * rate, goal, rest, rest), q
    return np.abs(q - goal)


def test_without_friction_the_laws_are_those_of_a_frictionless_arm(tmp_path):
    arm, friction = geared_arm(), [term for term in TERMS.values() if term.friction]
    smooth = arm.with_drives(joint.drive.without(friction) for joint in arm.joints)
    bare = replace(controller_of(arm, Loop.checked()), friction=False)
    expected, code = python.module(controller_of(smooth, Loop.checked())), in_python(bare, tmp_path)
    state, c = code["DriveState"](), InC(write(bare, tmp_path / "arm.c"))
    inputs = 0.5 + 0.01 * np.random.default_rng(0).normal(size=(5, 3))
    state.advance(*inputs[2:])
    for name in LAWS:
        for law in (code[name], c[name], getattr(state, name)):
            np.testing.assert_allclose(law(*inputs), expected[name](*inputs), atol=1e-9)
    whole = np.subtract(code["inverse_dynamics"](*inputs[:3]), expected["inverse_dynamics"](*inputs[:3]))
    assert whole.min() > 0.3


def test_the_rate_is_limited_in_both_languages(tmp_path):
    controller = replace(controller_of(STICKY, Loop.checked(500)), max_torque_rate=1000, deadband=0.005)
    code, c = in_python(controller, tmp_path), InC(write(controller, tmp_path / "arm.c"))
    for limit_rate in (code["limit_rate"], c["limit_rate"]):
        assert list(limit_rate([9, -9, 1.5], [1, 1, 1])) == [3, -1, 1.5]
        assert list(limit_rate([np.nan, 0, 0], [1, 2, 3])) == [1, 2, 3]
        assert list(limit_rate([1, 2, 3], [np.inf, 0, 0])) == [0, 0, 0]
    inputs = 0.01 * np.random.default_rng(0).normal(size=(5, 3))
    np.testing.assert_allclose(c["control"](*inputs), code["control"](*inputs))


@pytest.mark.parametrize("name", LAWS)
def test_a_joint_stops_within_its_dead_band_in_pybullet(name):
    soft = controller_of(STICKY, Loop.checked())
    stiff = replace(soft, deadband=0.005)
    before, after = (final_error(STICKY, python.module(controller)[name]) for controller in (soft, stiff))
    room = 1.05 if name == "feedforward" else 1  # which does not cancel the slope of gravity
    assert before.max() > 0.005 and (before <= room * soft.holding[name].deadband).all()
    assert after.max() / room <= stiff.holding[name].deadband.max() <= 0.005


def test_only_the_joints_that_need_it_are_raised():
    soft = controller_of(STICKY, Loop.checked())
    *_, second, widest = sorted(soft.holding["feedforward"].deadband)
    raised = replace(soft, deadband=(second + widest) / 2)
    assert np.count_nonzero(np.subtract(raised.kp, soft.kp)) == 1
    assert python.source(replace(soft, deadband=10.0)).count("ADDED_KP") == 0


def test_gains_stop_at_what_the_rate_holds_on_a_lighter_arm():
    controller = replace(controller_of(STICKY, Loop.checked(500)), deadband=1e-6)
    resting, loop, added = controller.resting, controller.loop, controller.added["control"]
    gains = loop.stiffness * resting.masses + np.diag(added.kp), loop.damping * resting.masses + np.diag(added.kd)
    assert loop.fastest_growth(0.7 * resting.masses, *gains)[0].max() < 1
    assert loop.fastest_growth(0.4 * resting.masses, *gains)[0].max() > 1
    slippery = with_drives(STICKY, coulomb=0.0)
    assert final_error(slippery, python.module(replace(controller, friction=False))["control"], 500).max() < 1e-3


def test_a_sampled_loops_growth_agrees_with_its_gain_margin():
    loop, unit = Loop.checked(500, 10), np.ones((1, 1, 1))
    for share, grows in ((0.99, False), (1.01, True)):
        growth, _ = loop.fastest_growth(unit / (share * loop.gain_margin), loop.stiffness * unit, loop.damping * unit)
        assert (growth[0] > 1) == grows


def test_the_command_warns_of_a_wide_dead_band_and_its_advice_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(robustness, "ARMS", 3)
    two_link_runs.fit().save("fit.json")

    def run(*options):
        assert main(["controller", "fit.json", "-o", "arm.py", "--bandwidth", "2", "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    assert any("--deadband 0.02 " in warning for warning in run()["warnings"])
    mended = run("--deadband", "0.02", "--no-friction", "--max-torque-rate", "500")
    assert not any("friction can hold" in warning for warning in mended["warnings"])
    assert max(mended["deadband"]) == pytest.approx(0.02, rel=0.01)
    assert not mended["friction"] and runpy.run_path("arm.py")["TORQUE_STEPS"] == [0.5, 0.5]
    assert any("raise --rate" in warning for warning in run("--deadband", "1e-6")["warnings"])


@pytest.mark.parametrize("option", ["deadband", "max_torque_rate"])
@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, "0.1", [0.1, 0.1]])
def test_a_bad_option_gets_a_message(tmp_path, option, value):
    with pytest.raises(sysid.SysidError, match="must be a number"):
        sysid.write_controller(two_link_runs.fit(), tmp_path / "arm.py", **{option: value})
    assert not list(tmp_path.iterdir())
