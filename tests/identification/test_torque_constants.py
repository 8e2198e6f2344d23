"""Torque constants from a weighed load. The torque is Pinocchio's, and the constants are planted."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pinocchio as pin
import pytest
from loaded_arms import arm_of, planar, rigid_torque, waves

import sysid
from sysid.cli.main import main

CONSTANTS = np.array([8.0, -0.02])
MASS = 0.6
ARM = planar()
LOADED = ARM.loaded(MASS, [0.3, 0, 0])  # with 30% more friction, and offsets

# A turret, a shoulder, and a roll about the forearm's own line.
WRIST = """<robot name="wrist"><link name="l0"/>{}</robot>""".format(
    "".join(
        f'<link name="l{k}"><inertial><origin xyz="{centre} 0 0"/><mass value="{mass}"/>'
        '<inertia ixx="0.004" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        f'<joint name="j{k}" type="revolute"><parent link="l{k - 1}"/><child link="l{k}"/><origin xyz="{reach} 0 0"/>'
        f'<axis xyz="{axis}"/><limit lower="-3" upper="3" effort="99" velocity="9"/></joint>'
        for k, mass, centre, reach, axis in [
            (1, 3, 0, 0, "0 0 1"),
            (2, 2, 0.2, 0.5, "0 1 0"),
            (3, 1, 0.05, 0.4, "1 0 0"),
        ]
    )
)


def currents(arm, seed, constants=CONSTANTS, name="log"):
    log = arm.moving(12, seed)
    return sysid.Log(log.t[::2], log.q[::2], log.tau[::2] / constants, name=name)


def saved(path, log, effort="current"):
    joints = [f"joint{k + 1}" for k in range(log.q.shape[1])]
    header = ["time", *(f"{joint}_position" for joint in joints), *(f"{joint}_{effort}" for joint in joints)]
    np.savetxt(path, np.column_stack([log.t, log.q, log.tau]), delimiter=",", header=",".join(header), comments="")
    return str(path)


def found(fit):
    return [fit.parameters[f"torque_constant{k + 1}"] for k in range(fit.robot.size)]


def holds(estimate, truth):
    low, high = estimate.interval(0.99)
    return low <= truth <= high


def assert_found(fit, constants, within):
    assert all(map(holds, found(fit), constants))
    np.testing.assert_allclose([own.value for own in found(fit)], constants, rtol=within)


@cache
def calibrated():
    return sysid.identify("two-link", currents(ARM, 0), loaded=currents(LOADED, 1), load_mass=MASS)


def test_constants_of_any_size_and_sign_are_found_though_friction_has_changed():
    fit = calibrated()
    assert_found(fit, CONSTANTS, 0.04)
    assert [own.source for own in found(fit)] == ["data", "data"]


def test_their_doubt_reaches_parameters_predictions_and_payloads():
    fit = calibrated()
    doubt = min(own.std / abs(own.value) for own in found(fit))
    states = waves(2, np.arange(0, 10, 0.1), np.random.default_rng(5))
    predicted = fit.predict(*states)
    true = rigid_torque(ARM.model, states) + ARM.friction * (states[1] + np.sign(states[1]))
    low, high = predicted.interval()
    assert np.mean((low < true) & (true < high)) > 0.9
    assert np.median(predicted.std / np.abs(predicted.mean)) > 0.8 * doubt

    values = np.array([own.value for own in found(fit)])
    load = sysid.identify_payload(fit, currents(ARM.loaded(1.0, [0.2, 0, 0]), 2, CONSTANTS / values))
    assert holds(load.mass, 1.0) and load.mass.std > doubt


def test_a_stored_fit_reads_currents_and_an_update_keeps_the_doubt(tmp_path):
    calibrated().save(tmp_path / "fit.json")
    fit = sysid.load_fit(tmp_path / "fit.json")
    assert found(fit) == found(calibrated())
    raw = currents(ARM, 3)
    path = saved(tmp_path / "new.csv", raw)
    log = sysid.read_log(path, fit.robot)
    np.testing.assert_allclose(log.tau, raw.tau * [own.value for own in found(fit)])
    assert not log.caveats

    updated = sysid.identify("two-link", path, prior=fit)
    assert [own.value for own in found(updated)] == [own.value for own in found(fit)]
    assert "changed" not in [finding.kind for finding in updated.findings]
    weight = updated.parameters["a4"]
    assert weight.std / weight.value > 0.8 * min(own.std / abs(own.value) for own in found(fit))


@pytest.mark.parametrize("effort", ["current", "torque"])
def test_stated_constants_are_replaced_whatever_the_columns_are_called(tmp_path, effort):
    model = tmp_path / "arm.toml"
    links = "link = [{ mass = 1.7, length = 0.4 }, { mass = 0.9, length = 0.3 }]"
    model.write_text(f'plane = "vertical"\n{links}\n[drives]\ntorque_constant = [5.0, -0.03]\n')
    robot = sysid.load_robot(model)
    paths = [saved(tmp_path / f"{k}.csv", currents(arm, k), effort) for k, arm in enumerate((ARM, LOADED))]
    bare, loaded = (sysid.read_log(path, robot) for path in paths)
    fit = sysid.identify(robot, bare, loaded=loaded, load_mass=MASS)
    assert_found(fit, CONSTANTS, 0.04)
    np.testing.assert_allclose(sysid.read_log(paths[0], fit.robot).tau, currents(ARM, 0).tau * CONSTANTS, rtol=0.04)


def test_the_command_prints_lines_that_a_model_file_takes(tmp_path, capsys):
    arms = (ARM, LOADED, LOADED)
    bare, *loaded = (saved(tmp_path / f"{k}.csv", currents(arm, k)) for k, arm in enumerate(arms))
    assert main(["identify", "two-link", bare, "--loaded", *loaded, "--load-mass", str(MASS), "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert len(data["logs"]) == 3 and "torque_constant2" in data["parameters"]
    model = tmp_path / "arm.toml"
    links = "link = [{ mass = 1.7, length = 0.4 }, { mass = 0.9, length = 0.3 }]"
    model.write_text(f'plane = "vertical"\n{links}\n{data["model_lines"]}\n')
    np.testing.assert_allclose([joint.torque_constant for joint in sysid.load_robot(model).joints], CONSTANTS, 0.04)


def test_coupled_motors_have_a_constant_each(tmp_path):
    model = tmp_path / "arm.toml"
    links = "link = [{ mass = 1.7, length = 0.4 }, { mass = 0.9, length = 0.3 }]"
    drives = 'coupling = [[1, 0], [1, 1]]\ngear = 10\nmotor_side = "torque"'
    model.write_text(f'plane = "vertical"\n{links}\n[drives]\n{drives}\n')
    coupling, constants, logs = np.array([[1.0, 0], [1, 1]]), np.array([0.3, 0.1]), []
    for seed, arm in enumerate((ARM, LOADED)):
        t, rng = np.arange(0, 12, 0.008), np.random.default_rng(seed)
        states = waves(2, t, rng)
        speeds = states[1] @ coupling.T
        motors = np.linalg.solve(coupling.T, rigid_torque(arm.model, states).T).T + 0.1 * (speeds + np.sign(speeds))
        logs.append(sysid.Log(t, states[0], (motors + rng.normal(0, 0.03, motors.shape)) / 10 / constants))
    assert_found(sysid.identify(model, logs[0], loaded=logs[1], load_mass=MASS), constants, 0.04)


def test_a_load_beside_a_planar_link_is_no_wrong_zero():
    fit = sysid.identify("two-link", currents(ARM, 0), loaded=currents(ARM.loaded(2, [0.1, 0, 0.2]), 1), load_mass=2)
    assert_found(fit, CONSTANTS, 0.05)
    assert not fit.findings


def test_a_joint_with_the_load_on_its_axis_is_named_and_has_a_wide_interval(tmp_path):
    urdf, constants = tmp_path / "wrist.urdf", np.array([9.0, 12.0, 4.0])
    urdf.write_text(WRIST)
    arm = arm_of(pin.buildModelFromUrdf(str(urdf)))
    arm = replace(arm, level=np.maximum(arm.level, 0.5))
    bare, loaded = currents(arm, 0, constants), currents(arm.loaded(1.5, [0.1, 0, 0]), 1, constants)
    fit = sysid.identify(urdf, bare, loaded=loaded, load_mass=1.5)
    assert all(map(holds, found(fit), constants))
    assert [finding.joints for finding in fit.findings if finding.kind == "constants"] == [("j3",)]
    assert found(fit)[1].std < 0.03 * 12 and found(fit)[2].std > 0.2 * found(fit)[2].value


def test_a_level_arm_of_unknown_length_says_that_nothing_is_determined(tmp_path):
    model = tmp_path / "arm.toml"
    model.write_text('plane = "horizontal"\nlink = [{ mass = 1.7, length = 0.4 }, { mass = 0.9, length = 0.3 }]\n')
    arm = planar(axis=(0.0, 0.0, 1.0))
    logs = {"logs": currents(arm, 0), "loaded": currents(arm.loaded(MASS, [0.3, 0, 0]), 1), "load_mass": MASS}
    fit = sysid.identify(model, **logs)
    assert [own.source for own in found(fit)] == ["prior", "prior"] and all(map(holds, found(fit), CONSTANTS))
    assert "constants" in [finding.kind for finding in fit.findings]
    assert_found(sysid.identify(model, **logs, known={"l1": 0.46}), CONSTANTS, 0.1)


@pytest.mark.parametrize(
    ("bare", "loaded", "mass", "kind"),
    [(LOADED, ARM, MASS, "lighter"), (ARM, ARM, MASS, "no-load"), (ARM, LOADED, 1000 * MASS, "no-load")],
)
def test_swapped_logs_no_load_and_grams_are_refused(bare, loaded, mass, kind):
    with pytest.raises(sysid.SysidError, match=r"heavy\.csv") as refusal:
        sysid.identify("two-link", currents(bare, 0), loaded=currents(loaded, 1, name="heavy.csv"), load_mass=mass)
    assert [finding.kind for finding in refusal.value.findings] == [kind]


def test_a_wrong_sign_is_not_put_down_to_the_constants():
    bare, loaded = (replace(log, q=log.q * [1, -1]) for log in (currents(ARM, 0), currents(LOADED, 1)))
    with pytest.raises(sysid.SysidError, match="position_sign") as refusal:
        sysid.identify("two-link", bare, loaded=loaded, load_mass=MASS)
    assert [finding.kind for finding in refusal.value.findings] == ["sign"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loaded": None}, "needs a log"),
        ({"load_mass": None}, "needs the load's mass"),
        *(({"load_mass": mass}, "positive number") for mass in (0, -1, np.nan, np.inf, "2", True)),
        ({"loaded": []}, "at least one"),
        ({"loaded": 3}, "needs logs"),
        ({"load_link": "hand"}, "hand"),
        ({"loaded": currents(ARM, 0)}, "same samples"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(sysid.SysidError, match=words):
        sysid.identify("two-link", currents(ARM, 0), **{"loaded": currents(LOADED, 1), "load_mass": MASS} | options)
