"""Exports are loaded in Pinocchio, MuJoCo and PyBullet."""

import difflib
import shutil
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pinocchio as pin
import pybullet
import pybullet_data
import pytest
from descriptions import pinocchio_torque, random_states, random_urdf
from exact_fits import as_built, with_drives
from pybullet_utils.bullet_client import BulletClient

from sysid import SysidError, load_robot
from sysid.dynamics.torque import inverse_dynamics
from sysid.export import render as rendering
from sysid.export.render import render
from sysid.export.written import Written
from sysid.robot.formats.urdf.reader import read_tree
from sysid.robot.inertial import Inertial

BUNDLED = Path(pybullet_data.getDataPath())
FRICTION = {"viscous": 0.3, "coulomb": 0.2}
OWN = """<?xml version='1.0' encoding='UTF-8'?>
<!-- <link name="commented"/> -->
<robot name="a &amp; b">
\t<link name="base"/>
\t<joint name='swing'   type="continuous">
\t\t<parent link="base"/><child link="arm"/><axis xyz="0 1 1"/><origin rpy="1.57 0 0"/>
\t\t<dynamics K="7000"
\t\t\tdamping="0.003"/>
\t</joint>
\t<link name="arm">
\t\t<inertial><!-- weighed in März -->
\t\t\t<origin xyz="0.1 0 0" rpy="0.5 0 0"/>
\t\t\t<mass value="2"/>
\t\t\t<inertia
\t\t\t\tixx="0.01" ixy="0" ixz="0"
\t\t\t\tiyy="0.02" iyz="0" izz="0.025" />
\t\t</inertial>
\t\t<visual><geometry><mesh filename="meshes/absent.dae"/></geometry></visual>
\t</link>
\t<joint name="flange" type="fixed"><parent link="arm"/><child link="tool"/><origin xyz="0.2 0 0"/></joint>
\t<link name="tool"/>
\t<gazebo note="a > b"><![CDATA[ <link name="hidden"> ]]><sensor:camera/></gazebo>
</robot>
""".replace("\n", "\r\n")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """MuJoCo writes its warnings to a file in the working folder."""
    monkeypatch.chdir(tmp_path)


def export(robot, path):
    result = render(robot, path, random_states(robot.size, 100))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(result.text.encode())
    return result


def mujoco_torque(path, names, states):
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data, places, rows = mujoco.MjData(model), [model.joint(name).dofadr[0] for name in names], []
    for q, qd, qdd in zip(*states, strict=True):
        data.qpos[places], data.qvel[places], data.qacc[places] = q, qd, qdd
        mujoco.mj_inverse(model, data)
        torque = data.qfrc_inverse + model.dof_frictionloss * np.sign(data.qvel)
        for tendon in range(model.ntendon):
            wraps = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
            friction = model.tendon_frictionloss[tendon] * np.sign(data.ten_velocity[tendon])
            torque[model.jnt_dofadr[model.wrap_objid[wraps]]] += friction * model.wrap_prm[wraps]
        rows.append(torque[places])
    return np.array(rows)


@pytest.fixture(params=["planar", "dh", "tree", "locked", "light", "panda"])
def arm(request, tmp_path):
    """An identified arm: it differs from its description, and has friction."""
    if request.param in ("planar", "dh"):
        return with_drives(load_robot("double-pendulum" if request.param == "planar" else "three-joint"), **FRICTION)
    if request.param == "panda":
        robot = load_robot(BUNDLED / "franka_panda/panda.urdf", joints=["panda_joint2", "panda_joint7"])
    else:
        kinds = ["revolute", "fixed", "prismatic", "continuous", "fixed"]
        path = random_urdf(tmp_path / "tree.urdf", 3, kinds, [0, 1, 2, 1, 4])
        robot = load_robot(path, joints=["j4", "j1"] if request.param == "locked" else None)
    if request.param == "light":  # lighter than the links that are fixed to it
        robot = replace(robot, bodies=tuple(replace(b, inertial=Inertial(b.inertial.vector / 9)) for b in robot.bodies))
    return with_drives(as_built(robot), **FRICTION)


def test_urdf_in_pinocchio_and_mjcf_in_mujoco(arm, tmp_path):
    states = random_states(arm.size)
    expected = pytest.approx(inverse_dynamics(arm, *states), abs=1e-7)
    assert export(arm, tmp_path / "out/arm.urdf").losses == export(arm, tmp_path / "out/arm.xml").losses == ()
    assert pinocchio_torque(tmp_path / "out/arm.urdf", arm.joint_names, states, friction=True) == expected
    assert mujoco_torque(tmp_path / "out/arm.xml", arm.joint_names, states) == expected


def test_pybullet_finds_the_meshes_and_keeps_the_inertias(arm, tmp_path):
    text = export(arm, tmp_path / "out/arm.urdf").text
    if "package://" in text:
        shutil.copytree(Path(arm.source.urdf_path).with_name("meshes"), tmp_path / "out/meshes")
    written = {body.link: body.inertial for body in read_tree(text, "").bodies}
    client = BulletClient(pybullet.DIRECT)
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_IGNORE_VISUAL_SHAPES
    model = client.loadURDF(str(tmp_path / "out/arm.urdf"), useFixedBase=True, flags=flags)
    assert client.getNumJoints(model) == len(written)
    for index in range(len(written)):
        inertial = written[client.getJointInfo(model, index)[12].decode()]
        mass, _, moments, centre, orientation = client.getDynamicsInfo(model, index)[:5]
        axes = pin.Quaternion(np.array(orientation)).matrix()
        assert inertial.possible or not inertial.mass
        assert (mass, *centre) == pytest.approx((inertial.mass, *(inertial.centre if mass else centre)))
        if mass:
            assert axes * moments @ axes.T == pytest.approx(inertial.inertia, abs=1e-5 * max(moments))
    client.disconnect()


def test_only_inertials_and_dynamics_change(tmp_path):
    (tmp_path / "own.urdf").write_bytes(OWN.encode())
    result = export(with_drives(as_built(load_robot(tmp_path / "own.urdf")), **FRICTION), tmp_path / "out/arm.urdf")
    changes = difflib.ndiff(OWN.splitlines(keepends=True), result.text.splitlines(keepends=True))
    gone = [line[2:].split()[0] for line in changes if line.startswith("- ")]
    assert gone == ['damping="0.003"/>', "<origin", "<mass", 'ixx="0.01"', 'iyy="0.02"', "<link"]
    assert result.text.count("\n") == result.text.count("\r\n")
    states = random_states(1, 100)
    assert pinocchio_torque(tmp_path / "out/arm.urdf", ["swing"], states, friction=True) == pytest.approx(result.torque)
    assert ["rounded" in loss.what for loss in result.losses] == [True]
    assert "1 shape" in export(load_robot(tmp_path / "own.urdf"), tmp_path / "arm.xml").notices[0]


def test_an_undeclared_world_link_is_declared(tmp_path):
    path = random_urdf(tmp_path / "in.urdf", 0, ["revolute"])
    path.write_text(path.read_text().replace('<link name="l0"/>', "").replace('"l0"', '"world"'))
    robot, states = load_robot(path), random_states(1)
    export(robot, tmp_path / "arm.urdf")
    assert pinocchio_torque(tmp_path / "arm.urdf", ["j1"], states) == pytest.approx(inverse_dynamics(robot, *states))


def test_an_attached_link_keeps_its_values_where_it_can(tmp_path):
    path = random_urdf(tmp_path / "in.urdf", 0, ["revolute", "fixed"])
    robot = load_robot(path)
    heavier = replace(robot.bodies[0], inertial=Inertial(1.2 * robot.bodies[0].inertial.vector))
    text = export(replace(robot, bodies=(heavier,)), tmp_path / "out.urdf").text
    assert text.partition('<link name="l2">')[2] == path.read_text().partition('<link name="l2">')[2]
    lighter = replace(robot.bodies[0], inertial=Inertial(0.2 * robot.bodies[0].inertial.vector))
    assert "l2" in export(replace(robot, bodies=(lighter,)), tmp_path / "out.urdf").notices[0]


@pytest.mark.parametrize("packaged", [False, True])
def test_mesh_paths_follow_the_file(tmp_path, packaged):
    (tmp_path / "kit/meshes").mkdir(parents=True)
    (tmp_path / "kit/meshes/part.obj").write_bytes((BUNDLED / "cube.obj").read_bytes())
    (tmp_path / "kit" / ("package.xml" if packaged else "notes.txt")).touch()
    name = "package://kit/meshes/part.obj" if packaged else "meshes/part.obj"
    (tmp_path / "kit/own.urdf").write_bytes(OWN.replace("meshes/absent.dae", name).encode())
    robot = load_robot(tmp_path / "kit/own.urdf")
    assert f'"{name}"' in export(robot, tmp_path / "kit/beside.urdf").text
    moved = export(robot, tmp_path / "out/arm.urdf")
    assert f'"{name if packaged else "../kit/" + name}"' in moved.text
    assert any(f"is now ../kit/{name}" in notice for notice in moved.notices) != packaged
    export(robot, tmp_path / "out/arm.xml")
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "out/arm.xml")).nmesh == 1


def test_a_package_path_stays_even_outside_a_package(tmp_path):
    (tmp_path / "kit/meshes").mkdir(parents=True)
    (tmp_path / "kit/meshes/part.obj").touch()
    (tmp_path / "kit/own.urdf").write_bytes(OWN.replace("meshes/absent.dae", "package://meshes/part.obj").encode())
    moved = export(load_robot(tmp_path / "kit/own.urdf"), tmp_path / "out/arm.urdf")
    assert '"package://meshes/part.obj"' in moved.text and "Copy them along" in moved.notices[0]


def test_mjcf_holds_rotors_springs_gravity_and_coupling(tmp_path):
    robot = with_drives(load_robot("three-joint"), rotor=0.4, spring=-0.7, **FRICTION)
    robot = replace(robot, coupling=np.array([[1, 0, 0], [0, 1, 0], [0, -0.7, 1]]), gravity=np.array([3.0, 0, 9]))
    states, result = random_states(3), export(robot, tmp_path / "arm.xml")
    assert result.losses == result.notices == ()
    assert mujoco_torque(tmp_path / "arm.xml", robot.joint_names, states) == pytest.approx(
        inverse_dynamics(robot, *states)
    )
    result = export(robot, tmp_path / "arm.urdf")
    assert [loss.what for loss in result.losses] == ["rotor inertia", "springs", "coupled motors"]
    assert "Set it to 3 0 9" in result.notices[0]


@pytest.mark.parametrize("term", ["rotor", "offset", "load", "stribeck"])
def test_a_stated_loss_is_what_another_program_sees(tmp_path, term):
    robot, states = with_drives(load_robot("two-link"), **FRICTION, **{term: 0.1}), random_states(2, 100)
    (loss,) = export(robot, tmp_path / "arm.urdf").losses
    true = inverse_dynamics(robot, *states)
    seen = pinocchio_torque(tmp_path / "arm.urdf", robot.joint_names, states, friction=True)
    assert loss.error == pytest.approx((np.linalg.norm(seen - true, axis=0) / np.linalg.norm(true, axis=0)).max())
    if term in ("load", "stribeck"):
        dropped = inverse_dynamics(with_drives(robot, **FRICTION), *states)
        assert np.linalg.norm(seen - true) < np.linalg.norm(dropped - true)


def test_a_mimic_joint_follows_in_mujoco(tmp_path):
    mimic = '<mimic joint="j1" multiplier="-0.5" offset="0.2"/><dynamics damping="9"/>'
    robot = load_robot(random_urdf(tmp_path / "in.urdf", 0, ["revolute"] * 2, extra={2: mimic}))
    assert 'damping="9"' not in export(robot, tmp_path / "arm.urdf").text
    model = mujoco.MjModel.from_xml_string(export(with_drives(robot, viscous=2.0), tmp_path / "arm.xml").text)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 1000)
    assert abs(data.qpos[0]) > 0.1
    assert data.qpos[1] == pytest.approx(0.2 - 0.5 * data.qpos[0], abs=0.01)


def test_an_impossible_arm_is_refused(tmp_path):
    with pytest.raises(SysidError, match="'link2' has no physically consistent inertia"):
        export(load_robot(BUNDLED / "xarm/xarm6_robot.urdf"), tmp_path / "arm.urdf")


def test_a_wrong_text_is_caught_by_reading_it_back(tmp_path, monkeypatch):
    robot = load_robot("two-link")
    text = export(robot, tmp_path / "arm.xml").text.replace('mass="1.5"', 'mass="1.51"')
    monkeypatch.setitem(rendering.FORMATS, ".xml", replace(rendering.MJCF, write=lambda *_: Written(text)))
    with pytest.raises(SysidError, match="read back"):
        export(robot, tmp_path / "arm.xml")
