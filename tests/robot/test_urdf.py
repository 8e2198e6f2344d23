import math
from pathlib import Path

import numpy as np
import pinocchio as pin
import pybullet_data
import pytest
from descriptions import pinocchio_torque, random_states, random_urdf

from sysid import SysidError, load_robot
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.formats.urdf.writer import plain_urdf
from sysid.robot.frames import link_frames
from sysid.robot.kinematics import poses
from sysid.robot.record import to_record
from sysid.robot.robot import Limits
from sysid.robot.rotations import exact_angle, from_rpy, to_rpy

KINDS = ["revolute", "fixed", "prismatic", "continuous", "revolute", "fixed"]
TREE = [0, 1, 2, 1, 4, 5]
ARM = """<?xml version="1.0"?>
<robot name="arm">
  <link name="base"/>
  <joint name="shoulder" type="revolute">
    <parent link="base"/><child link="upper"/>
    <origin xyz="0 0 0.1" rpy="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="2" effort="30" velocity="4"/>
    <dynamics damping="0.2" friction="0.3"/>
  </joint>
  <link name="upper"><!-- Größe -->
    <inertial><mass value="2.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>
  </link>
</robot>
"""


def load(tmp_path, text, name="arm.urdf", encoding="utf-8", **options):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return load_robot(tmp_path / name, **options)


def numbers(robot):
    return {**to_record(robot), "source": None}


@pytest.mark.parametrize("joints", [None, ["j5", "j1"], ["j3", "j4"]])
def test_torque_is_pinocchios(tmp_path, joints):
    path = random_urdf(tmp_path / "tree.urdf", 0, KINDS, TREE)
    robot = load_robot(path, joints=joints)
    assert list(robot.joint_names) == (joints or ["j1", "j3", "j4", "j5"])
    states = random_states(robot.size)
    expected = pinocchio_torque(path, robot.joint_names, states)
    assert inverse_dynamics(robot, *states) == pytest.approx(expected, abs=1e-9)
    (tmp_path / "plain.urdf").write_text(plain_urdf(robot))
    assert pinocchio_torque(tmp_path / "plain.urdf", robot.joint_names, states) == pytest.approx(expected, abs=1e-8)


def test_every_links_pose_is_pinocchios(tmp_path):
    path = random_urdf(tmp_path / "tree.urdf", 1, KINDS, TREE)
    robot, model = load_robot(path, joints=["j5", "j3", "j1"]), pin.buildModelFromUrdf(str(path))
    data, full = model.createData(), np.zeros(model.nv)
    full[[model.joints[model.getJointId(name)].idx_v for name in robot.joint_names]] = q = [0.4, -0.2, 1.1]
    pin.framesForwardKinematics(model, data, pin.integrate(model, pin.neutral(model), full))
    rotations, positions = (x[0] for x in poses(robot, np.array([q])))
    frames = link_frames(robot)
    assert sorted(frames) == [f"l{n}" for n in range(7)]
    for link, (body, rotation, translation) in frames.items():
        carrier = pin.SE3(rotations[body], positions[body]) if body >= 0 else pin.SE3.Identity()
        assert (carrier * pin.SE3(rotation, translation)).isApprox(data.oMf[model.getFrameId(link)], 1e-10)


def test_mimics_follow_through_a_chain_and_lock_at_their_offset(tmp_path):
    extra = {
        2: '<mimic joint="j3" multiplier="2" offset="0.1"/>',
        3: '<mimic joint="j4" multiplier="-1" offset="0.2"/>',
    }
    path = random_urdf(tmp_path / "mimic.urdf", 2, ["revolute", "prismatic", "revolute", "revolute"], extra=extra)
    spread, states = np.array([[1, 0, 0, 0], [0, -2, -1, 1]]), random_states(2)
    for joints, moving in ((None, states), (["j1"], states * [1, 0])):
        full = moving @ spread
        full[0] += [0, 0.5, 0.2, 0]
        robot, expected = load_robot(path, joints=joints), pinocchio_torque(path, ["j1", "j2", "j3", "j4"], full)
        torque = inverse_dynamics(robot, *moving[:, :, : robot.size])
        assert torque == pytest.approx((expected @ spread.T)[:, : robot.size], abs=1e-9)
    with pytest.raises(SysidError, match="'j2' mimics 'j4'"):
        load_robot(path, joints=["j2"])


@pytest.mark.parametrize(
    ("written", "eighths"), [(1.57, 2), (1.5708, 2), (-1.5707, -2), (3.1415, 4), (3.14, 4), (0.785, 1), (1.57079637, 2)]
)
def test_rounded_right_angles_are_exact(written, eighths):
    assert exact_angle(written) == eighths * math.pi / 4


@pytest.mark.parametrize("angle", [1.6, 1.5, 1.58, 1.572, 1.5712, 3.1, 0.001, 0.8])
def test_other_angles_are_untouched(angle):
    assert exact_angle(angle) == angle


def test_rounding_is_told(tmp_path):
    robot = load(tmp_path, ARM.replace('rpy="0 0 0"', 'rpy="1.57 0 0"'))
    assert robot.bodies[0].rotation.tolist() == [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    assert robot.notices == ("Rounded angles are read as exact: 1.57 as 90°.",)


@pytest.mark.parametrize("pitch", [0.3, 2.0, math.pi / 2, -math.pi / 2, math.pi / 2 - 1e-7])
def test_rpy_round_trip(pitch):
    rotation = from_rpy(0.7, pitch, -2.1)
    assert rotation == pytest.approx(pin.rpy.rpyToMatrix(0.7, pitch, -2.1), abs=1e-12)
    assert from_rpy(*to_rpy(rotation)) == pytest.approx(rotation, abs=1e-9)


def test_limits_and_friction(tmp_path):
    (joint,) = load(tmp_path, ARM).joints
    assert (joint.limits, joint.drive.viscous, joint.drive.coulomb) == (Limits(-1, 2, 4, 30), 0.2, 0.3)
    for unknown in ('lower="0" upper="0" effort="0" velocity="0"', 'lower="-inf" upper="1e16" effort="inf"'):
        text = ARM.replace('lower="-1" upper="2" effort="30" velocity="4"', unknown)
        assert load(tmp_path, text).joints[0].limits == Limits()
    assert load(tmp_path, ARM.replace("revolute", "continuous")).joints[0].limits == Limits(speed=4, effort=30)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ARM, "utf-8-sig"),
        (ARM, "utf-16"),
        (ARM, "cp1252"),
        (ARM.replace("\n", "\r\n"), "utf-8"),
        (ARM.replace('"1.0"', '"1.0" encoding="utf-16"'), "utf-8"),
        ("\n  <!-- licence -->\n" + ARM, "utf-8"),
        ("xacro: in-order processing is the default\n" + ARM, "utf-8"),
        (ARM.replace("<robot ", '<robot xmlns="http://www.ros.org" '), "utf-8"),
        (ARM.replace("</robot>", '<transmission><joint name="shoulder"/></transmission></robot>'), "utf-8"),
        (ARM.replace("</robot>", "<gazebo><sensor:camera/></gazebo></robot>"), "utf-8"),
        (ARM.replace("</robot>", "<!-- <xacro:include/> <!ENTITY --></robot>"), "utf-8"),
        (ARM.replace('xyz="0 1 0"', 'xyz=" 0\t+2E0\n.0 "'), "utf-8"),
        (ARM.replace('<link name="base"/>', "").replace('"base"', '"world"'), "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    assert numbers(load(tmp_path, text, encoding=encoding)) == numbers(load(tmp_path, ARM))


LOOP = '<joint name="back" type="fixed"><parent link="upper"/><child link="{}"/></joint></robot>'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "2,5", r"line 11: cannot read value='2,5'"),
        ("2.5", "${mass}", "line 11.*xacro"),
        ("2.5", "nan", "line 11"),
        ("<mass ", '<origin xyz="1e11 0 0"/><mass ', "absurdly large"),
        ("0 0 0.1", "0 0", "line 6.*3 numbers"),
        ("0 1 0", "0 0 0", "line 4.*axis is zero"),
        ("<origin xyz", "<origin xzy", "line 6: unknown attribute of <origin> 'xzy'"),
        ("revolute", "floating", "line 4.*'shoulder' is floating"),
        ("revolute", "planar", "is planar"),
        ("revolute", "revolut", "Did you mean 'revolute'"),
        ("revolute", "fixed", "no joint moves"),
        ('<child link="upper"/>', '<child link="uper"/>', "Did you mean 'upper'"),
        ('<child link="upper"/>', "", "has no child"),
        ('name="base"', 'name="upper"', "line 10: a second link"),
        ("</robot>", LOOP.format("base"), "closed loop"),
        ("</robot>", LOOP.format("upper"), "two parents"),
        ("<dynamics", '<mimic joint="shoulder"/><dynamics', "without end"),
        ("</robot>", "", "not well-formed"),
        ("</robot>", "<a>" * 5000 + "</a>" * 5000 + "</robot>", "not well-formed"),
        ("</robot>", "<xacro:wheel/></robot>", "this is xacro"),
        ("<robot ", '<!DOCTYPE robot [<!ENTITY m "2.5">]><robot ', "entities are not expanded"),
        ("robot", "sdf", "not <sdf>"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(tmp_path, old, new, message):
    with pytest.raises(SysidError, match=r"arm\.urdf.*" + message):
        load(tmp_path, ARM.replace(old, new))


@pytest.mark.parametrize("joints", [[], ["elbow"], ["shoulder", "shoulder"], "shoulder"])
def test_bad_choices_of_joints(tmp_path, joints):
    with pytest.raises(SysidError, match="shoulder"):
        load(tmp_path, ARM, joints=joints)


def test_poor_inertias_load_with_a_notice(tmp_path):
    assert (
        "physically inconsistent inertia for upper" in load(tmp_path, ARM.replace('izz="0.01"', 'izz="0.5"')).notices[0]
    )
    assert "no inertia for upper" in load(tmp_path, ARM.replace("inertial>", "gazebo>")).notices[0]
    assert "link2 and link3" in load_robot(Path(pybullet_data.getDataPath(), "xarm/xarm6_robot.urdf")).notices[-1]


def test_the_first_of_a_repeated_tag_counts(tmp_path):
    robot = load(tmp_path, ARM.replace("<axis", '<origin xyz="0 0 9"/><axis'))
    assert robot.bodies[0].translation[2] == 0.1
    assert "<origin> on line 6" in robot.notices[0]


def test_xacro_with_an_include_and_an_argument(tmp_path):
    pytest.importorskip("xacrodoc")
    opening = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    (tmp_path / "part.xacro").write_text(opening + '<xacro:property name="half" value="1.25"/></robot>')
    header = opening + '<xacro:include filename="part.xacro"/><xacro:arg name="z" default="0.1"/>'
    text = ARM.replace('<robot name="arm">', header).replace("2.5", "${2 * half}").replace("0 0 0.1", "0 0 $(arg z)")
    assert numbers(load(tmp_path, text, "arm.urdf.xacro")) == numbers(load(tmp_path, ARM))
    robot = load(tmp_path, 'urdf = "arm.urdf.xacro"\nxacro = { z = "0.7" }', "arm.toml")
    assert robot.bodies[0].translation[2] == 0.7
    with pytest.raises(SysidError, match=r"xacro cannot expand.*whole"):
        load(tmp_path, text.replace("2 * half", "whole"), "arm.xacro")


@pytest.mark.parametrize(
    ("name", "joints"),
    [
        ("tx40/tx40_mdh_modified.urdf", None),
        ("lwr4/kuka_lwr4.urdf", None),
        ("panda/panda.urdf", [f"panda_joint{n}" for n in range(1, 8)]),
        ("tiago/tiago_48_schunk.urdf", [f"arm_{n}_joint" for n in range(1, 8)]),
    ],
)
def test_real_descriptions(real_data, name, joints):
    robot = load_robot(real_data / name, joints=joints)
    states = random_states(robot.size)
    expected = pinocchio_torque(real_data / name, robot.joint_names, states, friction=True)
    assert inverse_dynamics(robot, *states) == pytest.approx(expected, abs=1e-3)
