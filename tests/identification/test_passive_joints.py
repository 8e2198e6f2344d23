import json
from functools import cache

import mujoco
import numpy as np
import pytest

import sysid
from sysid.cli.main import main

TRUE = {"m1": 1.7, "l1": 0.42, "lg1": 0.19, "J1": 0.031, "m2": 0.9, "lg2": 0.16, "J2": 0.012}
MASSES = {"m1": 1.7, "m2": 0.9}
ARM = """<mujoco><option integrator="RK4" timestep="0.0025" gravity="0 -9.81 0"/><worldbody>
<body><joint damping="0.01"/><inertial pos="{lg1} 0 0" mass="{m1}" diaginertia="{J1} {J1} {J1}"/>
<body pos="{l1} 0 0"><joint damping="0.005"/><inertial pos="{lg2} 0 0" mass="{m2}" diaginertia="{J2} {J2} {J2}"/>
</body></body></worldbody></mujoco>""".format(**TRUE)
T = np.arange(0, 6, 0.005)


@cache
def swing(strengths, start=(-1.2, 0.3)):
    """14-bit angles, and the torques."""
    model = mujoco.MjModel.from_xml_string(ARM)
    data, q = mujoco.MjData(model), np.empty((len(T), 2))
    data.qpos[:] = start

    def torque(t):
        return np.multiply.outer(0.15 * np.sin(4.1 * t) + 0.15 * np.sin(7.3 * t) + 0.3 * np.sin(1.7 * t), strengths)

    for k in range(2 * len(T)):
        if k % 2 == 0:
            q[k // 2] = data.qpos
        data.qfrc_applied[:] = torque(data.time + model.opt.timestep / 2)
        mujoco.mj_step(model, data)
    count = 2 * np.pi / 2**14
    return np.round(q / count) * count, torque(T)


def assert_recovers(fit, names):
    for name in names:
        assert fit.parameters[name].value == pytest.approx(TRUE[name], rel=0.03), name
        assert fit.parameters[name].source == "data"


@pytest.mark.parametrize(("passive", "strengths"), [("joint1", (0, 1)), ("joint2", (4, 0))])
def test_one_motor_tells_both_links(passive, strengths):
    q, tau = swing(strengths)
    garbage = np.where(strengths, tau, 7.0)
    fit = sysid.identify("two-link", sysid.Log(T, q, garbage), passive=[passive], known=MASSES, terms={"rotor": False})
    assert_recovers(fit, ["l1", "lg1", "lg2", "J2"])
    assert not fit.findings
    assert np.abs(fit.simulate(T[:200], q[0], tau=garbage[:200]).mean - q[:200]).max() < 0.005


def test_a_chaotic_swing_tells_a_length_but_no_mass():
    q, _ = swing((0, 0), (1.0, 0.5))
    wrapped = (q + np.pi) % (2 * np.pi) - np.pi
    fit = sysid.identify("two-link", sysid.Log(T, wrapped), passive=["joint1", "joint2"])
    assert_recovers(fit, ["l1"])
    assert fit.parameters["m2"].source == "prior"
    assert [finding.kind for finding in fit.findings] == ["scale"]


def test_a_torque_log_can_be_fitted_by_its_motion():
    log = sysid.Log(T, *swing((4, 1)))
    fit = sysid.identify("two-link", log, objective="motion", known=MASSES, terms={"rotor": False})
    assert fit.posterior.motion
    assert_recovers(fit, ["l1", "lg1", "lg2", "J2"])


def test_the_dead_finding_leads_to_the_option_and_a_prior_keeps_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    header = "time,joint1_position,joint2_position,joint1_effort,joint2_effort"
    np.savetxt("run.csv", np.column_stack([T, *swing((0, 1))]), delimiter=",", header=header, comments="")
    assert main(["identify", "two-link", "run.csv", "--end", "4"]) == 0
    assert "--passive" in capsys.readouterr().out
    assert main(["identify", "two-link", "run.csv", "--end", "4", "--passive", "joint1", "-o", "fit.json"]) == 0
    capsys.readouterr()
    assert main(["identify", "two-link", "run.csv", "--start", "4.1", "--prior", "fit.json", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert not result["findings"]
    assert result["parameters"]["l1"]["value"] == pytest.approx(TRUE["l1"], rel=0.05)
