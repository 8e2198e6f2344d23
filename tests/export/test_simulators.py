"""Exports load and behave in the programs that they are for."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from descriptions import pinocchio_torque, random_states
from exact_fits import as_built, with_drives
from lxml import etree
from scipy.spatial.transform import Rotation

from sysid import inverse_dynamics, load_robot
from sysid.export.render import render

MOMENTS = '<mass value="2"/><inertia ixx="0.01" ixy="0" ixz="0" iyy="0.02" iyz="0" izz="0.025"/>'
INERTIAL = f"<inertial>{MOMENTS}</inertial>"
SQUARE = np.array([[0, 0, 0], [0.2, 0, 0], [0.2, 0.2, 0], [0, 0.2, 0]])
FACES = [(0, 1, 2), (0, 2, 3)]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """MuJoCo writes its warnings to a file in the working folder."""
    monkeypatch.chdir(tmp_path)


def export(robot, path):
    result = render(robot, path, random_states(robot.size, 20))
    path.write_text(result.text)
    return result


def fixed(parent, child):
    return f'<joint name="to_{child}" type="fixed"><parent link="{parent}"/><child link="{child}"/></joint>'


def pendulum(folder, base='<link name="base"/>', rod=INERTIAL):
    (folder / "own.urdf").write_text(
        f'<robot name="arm" version="1.1">{base}<link name="rod">{rod}</link>'
        '<joint name="swing" type="continuous"><parent link="base"/><child link="rod"/></joint></robot>'
    )
    return load_robot(folder / "own.urdf")


@pytest.mark.parametrize("first_link", ["link1", "world"])
@pytest.mark.parametrize("name", ["two-link", "three-joint"])
def test_a_plain_urdf_stands_on_the_world(name, first_link, tmp_path):
    robot = load_robot(name)
    robot = replace(robot, bodies=(replace(robot.bodies[0], link=first_link), *robot.bodies[1:]))
    export(robot, tmp_path / "arm.urdf")
    xml = etree.parse(tmp_path / "arm.urdf")
    assert xml.xpath("link[not(@name = ../joint/child/@link)]/@name") == ["world"]
    assert xml.xpath("link[not(inertial/mass/@value > 0)]/@name") == ["world"]


@pytest.mark.parametrize(
    ("base", "dropped"),
    [
        ('<link name="base"/>', True),
        (f'<link name="base">{INERTIAL}</link>', False),
        (f'<link name="base"/><link name="foot">{INERTIAL}</link>' + fixed("base", "foot"), False),
        ('<link name="world"/><link name="base"/>' + fixed("world", "base"), True),
        (f'<link name="world"/><link name="base">{INERTIAL}</link>' + fixed("world", "base"), False),
    ],
)
def test_a_base_that_gazebo_would_drop_is_named(base, dropped, tmp_path):
    """The verdicts are those of sdformat 16's `gz sdf -p`."""
    notices = export(pendulum(tmp_path, base), tmp_path / "arm.urdf").notices
    assert ["<inertial> to base." in notice for notice in notices] == ([True] if dropped else [])


def test_an_inertial_is_not_left_with_two_rotations(tmp_path):
    rod = f'<inertial><origin\n quat_xyzw="0.5 0.5 0.5 0.5" xyz="0 0.1 0"/>{MOMENTS}</inertial>'
    arm, states = as_built(pendulum(tmp_path, rod=rod)), random_states(1)
    assert "quat_xyzw" not in export(arm, tmp_path / "arm.urdf").text
    assert pinocchio_torque(tmp_path / "arm.urdf", ["swing"], states) == pytest.approx(inverse_dynamics(arm, *states))


def test_a_faulty_mass_of_the_base_does_not_stop_an_export(tmp_path):
    base = '<link name="base"><inertial><mass value="1,5"/></inertial></link>'
    assert "<inertial> to base." in export(pendulum(tmp_path, base), tmp_path / "arm.urdf").notices[0]


def test_a_plain_urdf_keeps_the_limits_of_acceleration_and_jerk(tmp_path):
    (tmp_path / "arm.toml").write_text('plane = "vertical"\nlink = [{}]\n[limits]\nacceleration = 4\njerk = 30')
    robot, states = load_robot(tmp_path / "arm.toml"), random_states(1)
    export(robot, tmp_path / "arm.urdf")
    assert load_robot(tmp_path / "arm.urdf").joints[0].limits == robot.joints[0].limits
    torque = pinocchio_torque(tmp_path / "arm.urdf", robot.joint_names, states)
    assert torque == pytest.approx(inverse_dynamics(robot, *states))


def test_a_capsule_and_a_mimic_joints_range_reach_mujoco(tmp_path):
    turn = Rotation.from_rotvec([0.3, 0.5, 0.7])
    origin = '<origin quat_xyzw="{} {} {} {}"/>'.format(*turn.as_quat())
    capsule = f'<collision>{origin}<geometry><capsule radius="0.02" length="0.3"/></geometry></collision>'
    twin = (
        f'<link name="twin">{INERTIAL}</link><joint name="follow" type="revolute"><parent link="rod"/>'
        '<child link="twin"/><limit lower="-0.4" upper="0.6" effort="1" velocity="1"/><mimic joint="swing"/></joint>'
    )
    robot = pendulum(tmp_path, f'<link name="base">{capsule}</link>{twin}')
    model = mujoco.MjModel.from_xml_string(export(robot, tmp_path / "arm.xml").text)
    assert model.geom_type[0] == mujoco.mjtGeom.mjGEOM_CAPSULE and model.geom_size[0, :2] == pytest.approx([0.02, 0.15])
    assert np.roll(model.geom_quat[0], -1) == pytest.approx(turn.as_quat())
    assert model.joint("follow").range == pytest.approx([-0.4, 0.6])


def with_mesh(folder, suffix, vertices, faces):
    """The MuJoCo model of a pendulum whose base has this mesh, to look at and to touch."""
    if suffix == "obj":
        lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a + 1} {b + 1} {c + 1}" for a, b, c in faces]
        data = "\n".join(lines).encode()
    else:
        triangles = (bytes(12) + vertices[list(face)].astype("<f4").tobytes() + bytes(2) for face in faces)
        data = bytes(80) + len(faces).to_bytes(4, "little") + b"".join(triangles)
    (folder / f"part.{suffix}").write_bytes(data)
    geometry = f'<geometry><mesh filename="part.{suffix}"/></geometry>'
    base = f'<link name="base"><visual>{geometry}</visual><collision>{geometry}</collision></link>'
    result = export(pendulum(folder, base), folder / "arm.xml")
    return mujoco.MjSpec.from_file(str(folder / "arm.xml")), result.notices


@pytest.mark.parametrize("suffix", ["obj", "stl"])
@pytest.mark.parametrize(("corners", "faces"), [(4, FACES * 2), (3, FACES[:1])])
@pytest.mark.parametrize("tilt", [0, 0.5])
def test_a_flat_collision_mesh_is_touched_where_it_lies(suffix, corners, faces, tilt, tmp_path):
    turn = Rotation.from_rotvec([tilt, tilt, 0]).as_matrix()
    spec, _ = with_mesh(tmp_path, suffix, SQUARE[:corners] @ turn.T, faces)
    ball = spec.worldbody.add_body(pos=turn @ [0.15, 0.05, 0.009], mass=1, inertia=[1, 1, 1], explicitinertial=True)
    ball.add_freejoint()
    ball.add_geom(size=[0.01, 0, 0])
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert data.contact.dist.min() == pytest.approx(-0.0015, abs=1e-5)


def test_a_mesh_with_no_area_is_left_out(tmp_path):
    spec, notices = with_mesh(tmp_path, "obj", np.outer(range(4), [1, 2, 3]), FACES)
    assert spec.compile().nmesh == 0 and "2 shapes are left out" in notices[0]


@pytest.mark.parametrize("coupling", [np.eye(2), np.array([[1, 0], [0.7, 1]])])
def test_dry_friction_holds_and_then_slides_in_mujoco(coupling, tmp_path):
    robot = replace(with_drives(load_robot("two-link"), coulomb=1.0), gravity=np.zeros(3), coupling=coupling)
    model = mujoco.MjModel.from_xml_string(export(robot, tmp_path / "arm.xml").text)
    data = mujoco.MjData(model)
    data.ctrl = coupling.T @ [0.9, -0.9]
    mujoco.mj_step(model, data, round(10 / model.opt.timestep))
    assert np.abs(data.qpos).max() < 1e-3
    data.ctrl = coupling.T @ [1.5, -1.5]
    mujoco.mj_step(model, data, 50)
    mujoco.mj_forward(model, data)
    assert inverse_dynamics(robot, data.qpos, data.qvel, data.qacc)[0] == pytest.approx(data.ctrl, rel=1e-6)
