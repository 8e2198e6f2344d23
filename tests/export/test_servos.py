"""A servo fit's export, and its randomised arms, moving in MuJoCo."""

import csv
import json
from pathlib import Path

import mujoco
import numpy as np
import pytest
from exact_fits import changed, exact_fit, with_drives
from mjcf_models import states_of
from servo_arms import counted, described, follow, sines

import sysid
from sysid.cli.main import main
from sysid.estimation.records import Activity
from sysid.export.exported_arms import ExportedArms
from sysid.export.render import MJCF, render
from sysid.export.servo_refit import without_unheld
from sysid.notices import kinds_of

MASSES = (0.4,)
T = np.arange(0, 12, 0.02)


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    """Of a servo with a dead band, which MJCF lacks."""
    folder, command = tmp_path_factory.mktemp("servo"), sines(T, 1)
    q, _ = follow(MASSES, T, command, deadband=0.02, substeps=20)
    log = sysid.Log(T, counted(q), command=command)
    sysid.identify(described(folder, MASSES), log, known={"kp": 10}, terms={"deadband": True}).save(folder / "fit.json")
    return sysid.load_fit(folder / "fit.json")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def replayed(model, command):
    data, q = mujoco.MjData(model), np.empty(command.shape)
    for k, goal in enumerate(command):
        q[k], data.ctrl = data.qpos, goal
        mujoco.mj_step(model, data, 10)
    return q


def test_the_stated_cost_is_what_mujoco_shows_and_the_refit_lowers_it(fit):
    export, command = sysid.write_model(fit, "out.xml"), sines(T, 1)
    assert "the servo's dead band" in export.folded
    model, target = mujoco.MjModel.from_xml_path("out.xml"), fit.simulate(T, [0], command=command).mean
    assert model.actuator_gainprm[0, 0] == 10
    error = np.abs(replayed(model, command) - target).mean()
    assert error == pytest.approx(export.motion[0].error, abs=1e-3)

    drive = without_unheld(fit.arm, fit.posterior, ExportedArms(fit, MJCF.holds).states).joints[0].drive
    model.dof_damping[:], model.dof_frictionloss[:], model.actuator_biasprm[0, 2] = (
        drive.viscous,
        drive.coulomb,
        -drive.kd,
    )
    assert error < 0.5 * np.abs(replayed(model, command) - target).mean()


def test_a_urdfs_servos_become_position_actuators(fit):
    assert "servos-dropped" in kinds_of(sysid.write_model(fit, "out.urdf").notices)
    arm = with_drives(sysid.load_robot("out.urdf"), kp=8.0, kd=0.3, delay=0.011, torque_limit=2.0)
    model = mujoco.MjModel.from_xml_string(render(arm, Path("plain.xml"), states_of(1)).text)
    assert model.actuator("joint1").biasprm[:3] == pytest.approx([0, -8, -0.3])
    model.opt.gravity[:], model.dof_armature[:] = 0, 1e9
    data, forces = mujoco.MjData(model), []
    data.ctrl = 0.1
    for _ in range(8):
        mujoco.mj_step(model, data)
        forces.append(data.actuator_force[0])
    assert forces == pytest.approx([0, 0, 0, 0, 0, 0.4, 0.8, 0.8], abs=1e-6)


def test_randomised_arms_enclose_another_motion_of_the_real_one(fit):
    command = sines(T[:300], 1, seed=1)
    real, _ = follow(MASSES, T[:300], command, deadband=0.02, substeps=20)
    paths = sysid.write_model(fit, "arm.xml", samples=19, randomise=True).paths
    runs = np.array([replayed(mujoco.MjModel.from_xml_path(str(path)), command) for path in paths])
    assert np.mean((runs.min(axis=0) <= real) & (real <= runs.max(axis=0))) > 0.8
    assert np.ptp(runs, axis=0).mean() / 2 < 6 * np.abs(runs.mean(axis=0) - real).mean()


def test_the_table_has_the_arms_of_the_files(fit, capsys):
    fit.save("fit.json")
    assert main(["export", "fit.json", "-o", "arms.csv", "--samples", "3", "--seed", "2", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["files"] == ["arms.csv", "arms_ranges.csv"] and all(result["warning_kinds"])
    rows, ranges = (list(csv.DictReader(Path(name).read_text().splitlines())) for name in result["files"])
    assert [own["parameter"] for own in ranges] == list(rows[0])
    for row, path in zip(rows, sysid.write_model(fit, "arm.xml", samples=3, seed=2, randomise=True).paths, strict=True):
        model = mujoco.MjModel.from_xml_path(str(path))
        values = [float(row[name]) for name in ("link1_mass", "link1_com_z", "joint1_frictionloss", "joint1_kp")]
        assert values == pytest.approx(
            [model.body_mass[1], model.body_ipos[1, 2], *model.dof_frictionloss, model.actuator_gainprm[0, 0]]
        )


def test_a_log_is_not_written_over_by_a_table(fit):
    Path("run.csv").write_text("time,q\n0,1\n")
    with pytest.raises(sysid.SysidError, match="would be lost"):
        sysid.write_model(fit, "run.csv")


def test_the_torque_of_randomised_arms_varies_by_the_discrepancy():
    robot, discrepancy = sysid.load_robot("two-link"), np.array([0.2, 0.05])
    exact = exact_fit(robot, with_drives(robot, viscous=0.3, coulomb=0.6), noise=1e-3)
    activity = Activity(np.array([5.0, 1.0]), np.ones(2), np.full(2, 2.0))
    arms = ExportedArms(changed(exact, discrepancy=discrepancy, activity=activity, friction_spread=0.0), MJCF.holds)
    states = np.random.default_rng(0).normal(size=(3, 50, 2)) * np.array([2, 1, 2])[:, None, None]
    drawn = arms.for_training(200, 0)
    assert all(body.inertial.possible for arm in drawn for body in arm.bodies)
    variance = np.var([sysid.inverse_dynamics(arm, *states) for arm in drawn], axis=0)
    assert np.sqrt(variance.mean(axis=0)) == pytest.approx(discrepancy, rel=0.2)


def test_without_a_known_gain_the_export_keeps_the_reported_scale_and_samples_keep_the_ratios(tmp_path):
    masses, command = (0.3, 0.2), sines(T[:400], 2)
    q, _ = follow(masses, T[:400], command, deadband=0.01, substeps=10)
    fit = sysid.identify(described(tmp_path, masses), sysid.Log(T[:400], counted(q), command=command))
    assert fit.arm.joints[0].drive.kp == pytest.approx(fit.parameters["kp1"].value, rel=0.005)
    drives = [arm.joints[0].drive for arm in ExportedArms(fit, MJCF.holds).for_training(12, 0)]
    gains, lags = np.array([(drive.kp, (drive.kd + drive.viscous) / drive.kp) for drive in drives]).T
    assert np.std(np.log(lags)) < 0.6 * np.std(np.log(gains))
