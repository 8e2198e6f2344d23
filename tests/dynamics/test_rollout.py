import mujoco
import numpy as np
import pytest
import servo_arms

import sysid
from sysid.drives.drive import parameters_of
from sysid.drives.table import EVERY_TERM
from sysid.dynamics.model import Model
from sysid.dynamics.rollout import Rollout
from sysid.dynamics.schedule import Inputs, schedule_of

MASSES = [0.3, 0.2]
USUAL = {"kp": 10.0, "viscous": 0.5, "coulomb": 0.1, "rotor": 0.02, "delay": 0.023}
LAWS = (*USUAL, "kd", "deadband", "torque_limit", "speed_limit")
T = np.arange(0, 3, 0.02)

TREE = """<mujoco><option integrator="RK4" timestep="0.001"/><worldbody>
<body euler="10 20 0"><joint axis="0 1 0"/><inertial pos=".1 .02 -.1" mass="1" fullinertia=".02 .03 .04 .001 .002 0"/>
<body pos=".2 0 -.1" euler="0 30 40"><joint type="slide" axis="1 0 0"/>
<inertial pos="0 .05 0" mass=".5" diaginertia=".01 .01 .005"/></body>
<body pos="0 .1 -.2"><joint axis="1 1 0"/><inertial pos="0 .03 -.1" mass=".4" diaginertia=".004 .005 .002"/></body>
</body></worldbody></mujoco>"""


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    """(samples, joints, arms), for one dictionary of drive values an arm."""
    dynamics = sysid.derive(servo_arms.described(tmp_path_factory.mktemp("rig"), MASSES))
    drives = tuple(parameters_of(EVERY_TERM[law], motor)[0] for motor in range(2) for law in LAWS)
    rollout = Rollout(Model(dynamics, drives), [True, True])

    def run(command, *arms, start=None):
        values = [[*dynamics.nominal, *((USUAL | arm).get(own.law, 0.0) for own in drives), 0.0] for arm in arms]
        starts = np.tile(np.r_[command[0] if start is None else start, 0, 0][:, None], len(arms))
        return rollout(schedule_of(T, Inputs(T, command, [True, True]), 0.005), np.array(values).T, starts)

    return run


@pytest.mark.parametrize("commands", [servo_arms.sines, servo_arms.steps])
@pytest.mark.parametrize("feature", [{"kd": 0.4}, {"deadband": 0.02}, {"torque_limit": 0.8}, {"speed_limit": 1.0}])
def test_a_servo_moves_as_in_mujoco(simulate, commands, feature):
    command = commands(T, 2)
    true, _ = servo_arms.follow(MASSES, T, command, **USUAL, **feature)
    ours, without = np.abs(simulate(command, feature, {}) - true[:, :, None]).mean(axis=(0, 1))
    assert ours < servo_arms.COUNT
    assert without > 5 * ours


def test_friction_holds_a_small_error_for_ever(simulate):
    """It takes coulomb/kp = 10 mrad to move, less a little weight."""
    held, moved = (simulate(np.tile([goal, 0.0], (len(T), 1)), {}, start=[0, 0])[:, 0, 0] for goal in (0.009, 0.02))
    assert np.abs(held).max() < 1e-9
    assert moved[-1] > 0.008


def test_each_lane_is_an_arm_of_its_own(simulate):
    command, arms = servo_arms.sines(T, 2), [{"kp": 5.0 + k, "delay": 0.01 * k} for k in range(11)]
    together = simulate(command, *arms)
    for k in (0, 7, 10):
        assert np.array_equal(together[:, :, k], simulate(command, arms[k])[:, :, 0])


@pytest.mark.parametrize("drive", [{"viscous": -1e-18}, {"viscous": 1e3}, {"kp": 1e4, "rotor": 0.0}])
def test_stiff_drives_are_stable(simulate, drive):
    assert np.abs(simulate(servo_arms.sines(T, 2), drive)).max() < 1.5


def test_a_tree_with_a_slide_falls_as_in_mujoco(tmp_path):
    (tmp_path / "tree.xml").write_text(TREE)
    dynamics, t, torque = sysid.derive(sysid.load_robot(tmp_path / "tree.xml")), T[:30], np.array([0.5, -1.0, 0.05])
    schedule = schedule_of(t, Inputs(t, np.tile(torque, (len(t), 1)), [False] * 3), 0.0025)
    start = np.array([0.3, 0.1, -0.5, 1.0, 0.0, 2.0])
    ours = Rollout(Model(dynamics, ()), [False] * 3)(schedule, np.r_[dynamics.nominal, 0][:, None], start[:, None])
    model = mujoco.MjModel.from_xml_string(TREE)
    data = mujoco.MjData(model)
    data.qpos[:], data.qvel[:], data.qfrc_applied[:] = start[:3], start[3:], torque
    mujoco.mj_step(model, data, 20 * (len(t) - 1))
    assert ours[-1, :, 0] == pytest.approx(data.qpos, abs=1e-3)
