"""Whatever a URDF says is used or told of, and a broken joint stops only those who choose it."""

import json
import math

import numpy as np
import pytest
from descriptions import random_states
from scipy.spatial.transform import Rotation

from sysid import SysidError, load_robot
from sysid.dynamics.rigid import derive
from sysid.dynamics.torque import inverse_dynamics
from sysid.excitation.collision_shapes import arm_shapes
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Limits
from sysid.robot.rotations import from_quaternion, to_quaternion

LINK = """<link name="{0}"><inertial><origin xyz="0.1 0 0" {turn}/><mass value="1"/>
<inertia ixx="0.01" iyy="0.02" izz="0.025"/></inertial>
<collision><origin {turn}/><geometry><capsule radius="0.02" length="0.3"/></geometry></collision></link>"""
JOINT = """<joint name="{0}" type="revolute"><parent link="{1}"/><child link="{2}"/><origin xyz="0.3 0 0" {turn}/>
<axis xyz="0 1 0"/><limit lower="-1" upper="2" effort="30" velocity="4"/></joint>"""


def arm(tmp_path, turn="", version="1.2", first=("", ""), last=("", "")):
    parts = [
        f'<robot name="arm" version="{version}"><link name="base"/>',
        (JOINT.format("shoulder", "base", "upper", turn=turn) + LINK.format("upper", turn=turn)).replace(*first),
        (JOINT.format("jaw", "upper", "finger", turn=turn) + LINK.format("finger", turn=turn)).replace(*last),
        "</robot>",
    ]
    (tmp_path / "arm.urdf").write_text("\n".join(parts))
    return tmp_path / "arm.urdf"


@pytest.mark.parametrize("vector", [(0.3, -1, 2), (math.pi, 0, 0), (0, 0, 0), (0, 2.2, 2.2)])
def test_quaternions_are_scipys(vector):
    rotation = Rotation.from_rotvec(vector)
    quaternion = np.roll(rotation.as_quat(), 1)
    assert abs(to_quaternion(rotation.as_matrix()) @ quaternion) == pytest.approx(1)
    assert from_quaternion(3 * quaternion) == pytest.approx(rotation.as_matrix(), abs=1e-12)


def test_a_quaternion_turns_joints_inertials_and_shapes(tmp_path):
    quaternion = " ".join(map(str, Rotation.from_euler("xyz", [0.4, -0.9, 2.0]).as_quat()))
    spellings = ('rpy="0.4 -0.9 2"', f'quat_xyzw="{quaternion}"', f'rpy="0.4 -0.9 2" quat_xyzw="{quaternion}"')
    expected, *others = (load_robot(arm(tmp_path, turn)) for turn in spellings)
    states = random_states(2)
    for robot in others:
        assert inverse_dynamics(robot, *states) == pytest.approx(inverse_dynamics(expected, *states))
        assert arm_shapes(robot)[0][0].corners == pytest.approx(arm_shapes(expected)[0][0].corners)
        assert not robot.notices


def test_a_right_angle_as_a_quaternion_is_exact(tmp_path):
    written, exact = (load_robot(arm(tmp_path, x)) for x in ('quat_xyzw="0.7071068 0 0 0.7071067"', 'rpy="1.5708 0 0"'))
    assert np.array_equal(written.bodies[1].rotation, exact.bodies[1].rotation)
    assert len(derive(written).parameters) == len(derive(exact).parameters)


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        ('rpy="0 0 0" quat_xyzw="1 0 0 1"', "different"),
        ('quat_xyzw="0 0 0 0"', "zero"),
        ('quat="0 0 0 1"', "quat_xyzw"),
    ],
)
def test_a_doubtful_rotation_is_refused(tmp_path, turn, message):
    with pytest.raises(SysidError, match=message):
        load_robot(arm(tmp_path, turn))


def test_every_limit_is_read_and_stored(tmp_path):
    further = 'acceleration="5" deceleration="6" jerk="7"/><safety_controller soft_upper_limit="1" k_velocity="9"'
    for version, soft_lower in (("1.0", 0), ("1.2", -math.inf)):
        robot = load_robot(arm(tmp_path, version=version, first=('velocity="4"', f'velocity="4" {further}')))
        stored = from_record(json.loads(json.dumps(to_record(robot))), "fit.json")
        assert stored.joints[0].limits == Limits(-1, 2, 4, 30, 5, 6, 7, soft_lower, 1, math.inf, 9)


@pytest.mark.parametrize(
    ("old", "new", "notice"),
    [
        ("velocity=", "velocty=", "velocty of <limit>"),
        ("izz=", "Izz=", "Izz of <inertia>"),
        ("<limit", '<dynamics stiffness="3"/><limit', "stiffness of <dynamics>"),
        ("<limit", '<dynamics damping="-1"/><limit', "read as none: damping"),
        ("<limit", "<limits", "<limits> in <joint>"),
        ("<collision>", '<mass value="3"/><collision>', "<mass> in <link>"),
        ('lower="-1"', 'lower="3"', "lower ≥ upper"),
        ("revolute", "continuous", "continuous joint has no range"),
        ("<limit", "<safety_controller/><safety_controller/><limit", "Repeated"),
    ],
)
def test_what_is_not_used_is_told(tmp_path, old, new, notice):
    assert notice in load_robot(arm(tmp_path, first=(old, new))).notices[0]


def test_versions_are_told_and_calibration_is_harmless(tmp_path):
    assert "ROS ignores" in load_robot(arm(tmp_path, 'quat_xyzw="0 0 0 1"', "1.0")).notices[0]
    assert "newer than 1.2" in load_robot(arm(tmp_path, version="1.3")).notices[0]
    assert not load_robot(arm(tmp_path, first=("<limit", '<calibration rising="0.3"/><limit'))).notices


@pytest.mark.parametrize(
    "damage",
    [
        ('xyz="0 1 0"', 'xyz="0 0 0"'),
        ("<axis xyz", "<axis xzy"),
        ('effort="30"', 'effort="${strength}"'),
        ("<limit", '<mimic joint="gone"/><limit'),
        ("<limit", '<mimic joint="jaw"/><limit'),
        ("<limit", '<dynamics damping="0,1"/><limit'),
        ("revolute", "floating"),
        ('type="revolute"', ""),
    ],
)
def test_a_broken_joint_can_be_left_out(tmp_path, damage):
    states = random_states(1)
    expected = inverse_dynamics(load_robot(arm(tmp_path), joints=["shoulder"]), *states)
    path = arm(tmp_path, last=damage)
    (tmp_path / "all.toml").write_text('urdf = "arm.urdf"')
    (tmp_path / "some.toml").write_text('urdf = "arm.urdf"\njoints = ["shoulder"]')
    for name, joints in ((path, ["shoulder"]), (tmp_path / "all.toml", ["shoulder"]), (tmp_path / "some.toml", None)):
        robot = from_record(to_record(load_robot(name, joints=joints)), "fit.json")
        assert inverse_dynamics(robot, *states) == pytest.approx(expected)
        assert "Locked jaw at zero" in robot.notices[-1]
    for name in (path, tmp_path / "all.toml"):
        with pytest.raises(SysidError, match=r"line \d+.*leave 'jaw' out"):
            load_robot(name)


def test_a_broken_origin_spoils_the_joints_beyond_it(tmp_path):
    damage = ('xyz="0.3 0 0"', 'xyz="0.3 0"')
    assert load_robot(arm(tmp_path, last=damage), joints=["shoulder"]).size == 1
    with pytest.raises(SysidError, match="3 numbers"):
        load_robot(arm(tmp_path, first=damage), joints=["jaw"])
