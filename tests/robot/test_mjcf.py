"""An MJCF means what MuJoCo takes it to mean, and what we cannot model is refused or noticed."""

import json
import shutil

import mujoco
import numpy as np
import pytest
from mjcf_models import CRANE, TETRAHEDRON, chain, mujoco_torque, saved, states_of

from sysid import SysidError, inverse_dynamics, load_robot
from sysid.robot.frames import link_frames
from sysid.robot.kinematics import poses
from sysid.robot.record import from_record, to_record

TENDON = '<tendon><fixed name="belt" {}><joint joint="b" coef="1"/><joint joint="c" coef="-2"/></fixed></tendon>'


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: load_robot(saved(tmp_path, {"arm.xml": text}), **options)


def assert_same_torque(robot, model):
    states = states_of(robot.size)
    expected = mujoco_torque(model, robot.joint_names, states)
    np.testing.assert_allclose(inverse_dynamics(robot, *states), expected, atol=1e-9)


@pytest.mark.parametrize("joints", [None, ["roll", "luff"]])
def test_classes_includes_frames_shapes_and_several_joints_in_a_body(tmp_path, joints):
    path = saved(tmp_path, CRANE)
    robot = load_robot(path, joints=joints)
    assert_same_torque(robot, mujoco.MjModel.from_xml_path(str(path)))
    assert not robot.notices


def test_limits_come_from_ranges_and_actuators(tmp_path):
    slew, luff, reach, _ = (joint.limits for joint in load_robot(saved(tmp_path, CRANE)).joints)
    assert (slew.lower, slew.upper) == pytest.approx(np.radians([-100, 120]))
    assert (slew.effort, luff.effort, reach.effort) == (40, 15, np.inf)


def test_a_stored_robot_needs_none_of_its_files(tmp_path):
    path = saved(tmp_path / "model", CRANE)
    model = mujoco.MjModel.from_xml_path(str(path))
    record = json.dumps(to_record(load_robot(path)))
    shutil.rmtree(tmp_path / "model")
    robot = from_record(json.loads(record), "fit")
    assert_same_torque(robot, model)
    data = mujoco.MjData(model)
    data.qpos[:] = q = states_of(4)[0, 0]
    mujoco.mj_kinematics(model, data)
    (rotations,), (positions,) = poses(robot, q)
    frames = link_frames(robot)
    for name in ("boom", "jib", "hook", "load"):
        body, rotation, translation = frames[name]
        np.testing.assert_allclose(positions[body] + rotations[body] @ translation, data.body(name).xpos, atol=1e-12)
        np.testing.assert_allclose((rotations[body] @ rotation).ravel(), data.body(name).xmat, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        chain(rest=TENDON.format('damping="0.4" armature="0.03" stiffness="2" springlength="0.2"')),
        chain('damping="1"', 'stiffness="2"', rest='<option><flag damper="disable" gravity="disable"/></option>'),
        chain(body='gravcomp="0.75"'),
        chain(*['actuatorgravcomp="true"'] * 3, body='gravcomp="1"'),
        chain(rest='<compiler boundmass="3" fusestatic="true"/>'),
        chain(rest='<actuator><motor joint="b" gear="4" damping="0.01" armature="0.001"/></actuator>'),
    ],
)
def test_other_forces(load, text):
    assert_same_torque(load(text), mujoco.MjModel.from_xml_string(text))


def test_a_joint_equality_is_a_mimic_whose_drive_counts_for_its_leader(load):
    equality = '<equality><joint joint1="c" joint2="b" polycoef="0.1 -2 0 0 0"/></equality>'
    text = chain(b='ref="0.3"', c='ref="0.2" damping="0.3" frictionloss="0.1" stiffness="2"', rest=equality)
    robot, states = load(text), states_of(2)
    tied = np.array([[1, 0, 0], [0, 1, -2]])
    whole = states @ tied
    whole[0, :, 2] += 0.2 + 0.1 + 2 * 0.3
    expected = mujoco_torque(mujoco.MjModel.from_xml_string(text), "abc", whole) @ tied.T
    np.testing.assert_allclose(inverse_dynamics(robot, *states), expected, atol=1e-9)


def test_an_attached_model_is_read_and_stored(tmp_path):
    main = """<mujoco><asset><model name="arm" file="arms/arm.xml"/></asset>
    <worldbody><body euler="0 30 0"><attach model="arm" body="first" prefix="left_"/></body></worldbody></mujoco>"""
    path = saved(tmp_path, {"main.xml": main, "arms/arm.xml": chain('damping="1"')})
    robot = load_robot(path)
    assert_same_torque(robot, mujoco.MjModel.from_xml_path(str(path)))
    assert list(robot.source.includes) == ["arms/arm.xml"]


def test_a_mesh_is_needed_only_for_an_inertia(tmp_path):
    path = saved(tmp_path, {name: text for name, text in CRANE.items() if text != TETRAHEDRON})
    with pytest.raises(SysidError, match=r"'load' takes its inertia from .*wedge.obj"):
        load_robot(path)
    inertial = '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/><geom type'
    saved(tmp_path, {"parts/hook.xml": CRANE["parts/hook.xml"].replace("<geom type", inertial)})
    assert load_robot(path).bodies[-1].inertial.mass == pytest.approx(1.6)


def test_a_free_base_is_held_and_loose_objects_are_left_out(load):
    free = '<worldbody><body name="ball"><freejoint/><geom size="1"/></body><body name="trunk" euler="1 0 0">'
    text = chain().replace("<worldbody>", f'{free}<freejoint/><geom size="1"/>').replace("</body>\n", "</body></body>")
    robot = load(text)
    assert_same_torque(robot, mujoco.MjModel.from_xml_string(text.replace("<freejoint/>", "")))
    assert "(trunk) is held fixed" in robot.notices[0]
    assert "ball" in robot.notices[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (chain(c='type="ball"'), "'c' is a ball joint"),
        (chain(rest='<equality><connect body1="third" body2="first" anchor="0 0 0"/></equality>'), "closed loop"),
        (chain(rest='<equality><joint joint1="c" joint2="b" polycoef="0 1 1 0 0"/></equality>'), "closed loop"),
    ],
)
def test_a_joint_that_cannot_be_modelled_can_only_be_left_out(load, text, words):
    with pytest.raises(SysidError, match=words):
        load(text)
    assert words in load(text, joints=["a"]).notices[-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (chain(rest='<option viscosity="0.1"/>'), "drag"),
        (chain('stiffness="1 2"'), "nonlinear"),
        (chain(b='damping="1"', c='damping="1"', rest=TENDON.format('damping="1"')), "tendon belt"),
        (chain(rest=TENDON.format('range="-1 1"')), "ranges of tendons"),
        (chain().replace('name="third"', 'name="third" gravcomp="1"'), "gravcomp of third"),
        (chain(rest='<actuator><motor joint="a"/></actuator>'), "No actuator drives b"),
        (
            chain(rest='<extension><plugin plugin="x.y"/></extension><actuator><plugin plugin="x.y"/></actuator>'),
            "Plugins are never run",
        ),
    ],
)
def test_nothing_is_left_out_in_silence(load, text, words):
    (notice,) = load(text).notices
    assert words in notice


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('axis="1 0 0"', 'axis="1 0 x"', r"hook.xml, line 3: .*axis"),
        ('axis="1 0 0"', 'axis="0 0 0"', r"hook.xml, line 3: .*axis"),
        ('axis="1 0 0"', 'damping="nan"', "dof_damping comes out as NaN"),
        ("<mujoco>", '<mujoco><include file="gone.xml"/>', r"hook.xml, line 1: there is no file 'gone.xml'"),
        ("<mujoco>", '<mujoco><include file="hook.xml"/>', "included twice"),
        ("<mujoco>", '<mujoco><replicate count="999999999"/>', "copies"),
        ("</mujoco>", "", "not well-formed"),
    ],
)
def test_an_error_names_the_included_file_and_line(tmp_path, old, new, words):
    with pytest.raises(SysidError, match=words):
        load_robot(saved(tmp_path, CRANE | {"parts/hook.xml": CRANE["parts/hook.xml"].replace(old, new)}))


def test_a_model_file_keeps_the_gravity_and_coupling_that_it_does_not_state(tmp_path):
    text = chain(rest=TENDON.format('damping="0.4"') + '<option gravity="1 2 3"/>')
    robot = load_robot(saved(tmp_path, {"arm.toml": 'mjcf = "arm.xml"\npassive = ["a"]', "arm.xml": text}))
    assert_same_torque(robot, mujoco.MjModel.from_xml_string(text))
    assert robot.joints[0].passive
    assert robot.source.files == (str(tmp_path / "arm.toml"), str(tmp_path / "arm.xml"))
