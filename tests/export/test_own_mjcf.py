"""An MJCF comes back as the user's own file, and MuJoCo finds the identified arm in it."""

import difflib
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from exact_fits import as_built, exact_fit, with_drives
from mjcf_models import CRANE, chain, mujoco_torque, saved, states_of

from sysid import inverse_dynamics, load_robot, write_model
from sysid.export.render import render
from sysid.notices import kinds_of
from sysid.robot.inertial import Inertial

DRIVE = {"viscous": 0.3, "coulomb": 0.2, "rotor": 0.05}
SERVO = {"kp": 12.0, "kd": 0.4, "delay": 0.005, "torque_limit": 2.0}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """MuJoCo writes its warnings to a file in the working folder."""
    monkeypatch.chdir(tmp_path)


def exported(arm, path):
    result = render(arm, path, states_of(arm.size))
    path.parent.mkdir(exist_ok=True)
    for file, text in {path: result.text, **result.companions}.items():
        file.write_text(text)
    return mujoco.MjModel.from_xml_path(str(path)), kinds_of(result.notices)


def assert_same_torque(model, arm):
    states = states_of(arm.size)
    model.actuator_gainprm[:] = model.actuator_biasprm[:] = 0
    assert mujoco_torque(model, arm.joint_names, states) == pytest.approx(inverse_dynamics(arm, *states), abs=1e-4)


@pytest.mark.parametrize("output", ["out.xml", "other/out.xml"])
def test_a_fit_of_a_model_with_includes_classes_frames_and_shapes(tmp_path, output):
    robot = load_robot(saved(tmp_path, CRANE))
    heavier = tuple(replace(body, inertial=Inertial(1.2 * body.inertial.vector)) for body in robot.bodies)
    fit = exact_fit(robot, replace(robot, bodies=heavier))
    export = write_model(fit, tmp_path / output)
    assert "plain-model" not in kinds_of(export.notices) and all(kinds_of(export.notices))
    model, before = (mujoco.MjModel.from_xml_path(str(tmp_path / name)) for name in (output, "crane.xml"))
    assert (model.names, model.ngeom, model.nmesh) == (before.names, before.ngeom, before.nmesh)
    assert model.body("load").mass == pytest.approx(before.body("load").mass)
    assert_same_torque(model, fit.arm)
    assert all((tmp_path / name).read_text() == text for name, text in CRANE.items())

    new = (tmp_path / output).read_text()
    gone = [
        line[2:].split()[0]
        for line in difflib.ndiff(CRANE["crane.xml"].splitlines(), new.splitlines())
        if line[0] == "-"
    ]
    moved = ["<compiler", "<include"] if "/" in output else []
    assert gone == [*moved, "<joint", "<joint", "<include"]
    assert "<!-- slides out -->" in (tmp_path / output).with_name("out.parts.jib.xml").read_text()


@pytest.mark.parametrize(
    "text",
    [
        chain(rest='<compiler settotalmass="9"/>'),
        chain(rest='<compiler inertiafromgeom="true"/>'),
        chain(body='gravcomp="0.5"'),
        chain(rest='<actuator><motor joint="a" gear="10" armature="0.0001" damping="0.1"/></actuator>'),
        chain('stiffness="2" springref="20"').replace("radian", "degree"),
        chain().replace('name="b"', "").replace('name="second"', ""),
    ],
    ids=["total mass", "from shapes", "gravcomp", "on the actuator", "degrees", "unnamed"],
)
def test_what_would_overrule_the_identified_values(tmp_path, text):
    robot = load_robot(saved(tmp_path, {"in.xml": text}))
    arm = with_drives(as_built(robot), **DRIVE, **SERVO, spring=1.5, offset=0.2)
    model, kinds = exported(arm, tmp_path / "out.xml")
    assert "plain-model" not in kinds and model.nu == 3
    assert_same_torque(model, arm)


def test_locked_joints_stay_free_and_as_described(tmp_path):
    robot = load_robot(saved(tmp_path, {"in.xml": chain(b='damping="7"')}), joints=["c", "a"])
    arm = with_drives(as_built(robot, factor=1.1), **DRIVE)
    model, kinds = exported(arm, tmp_path / "out.xml")
    assert "plain-model" not in kinds and model.joint("b").damping == 7
    assert_same_torque(model, arm)


def test_a_model_files_coupling_and_gravity_are_added(tmp_path):
    robot = load_robot(saved(tmp_path, {"in.xml": chain(c='damping="7"')}))
    coupling = np.array([[1, 0, 0], [0, 1, 0], [0, -0.7, 1]])
    arm = replace(
        with_drives(robot, viscous=0.3, rotor=0.05, **SERVO), coupling=coupling, gravity=np.array([9.0, 0, 1])
    )
    model, kinds = exported(arm, tmp_path / "out.xml")
    assert "plain-model" not in kinds and model.actuator("c").trntype == mujoco.mjtTrn.mjTRN_TENDON
    assert_same_torque(model, arm)


def test_copies_that_have_no_element_of_their_own_get_a_plain_model(tmp_path):
    finger = '<body name="finger"><joint name="bend" axis="0 1 0"/><geom size="0.05" pos="0.1 0 0"/></body>'
    text = f'<mujoco><worldbody><replicate count="2" offset="0 1 0">{finger}</replicate></worldbody></mujoco>'
    arm = with_drives(as_built(load_robot(saved(tmp_path, {"in.xml": text}))), **DRIVE)
    model, kinds = exported(arm, tmp_path / "out.xml")
    assert kinds == ["plain-model"]
    assert_same_torque(model, arm)


@pytest.mark.parametrize("offset", [0.0, 0.02])
@pytest.mark.parametrize(
    ("actuator", "goal_per_control"),
    [
        ('<motor name="drive" joint="b" gear="-30" ctrlrange="-0.1 0.1" armature="1e-6"></motor>', 1),
        ('<position name="drive" joint="b" class="old"/>', 1),
        (
            '<position name="drive" joint="b" gear="2" kp="9" dampratio="1" timeconst="0.1" delay="0.1" nsample="3"/>',
            0.5,
        ),
        ('<general name="drive" joint="b" gainprm="0.5" biastype="affine" biasprm="1 -5 -1"/>', 0.1),
        ('<position name="drive" joint="b" kp="9"/><velocity name="brake" joint="b" kv="3"/>', 1),
        ('<intvelocity name="drive" joint="b" kp="9" actrange="-1 1"/>', 1),
    ],
)
def test_an_actuator_keeps_its_name_and_place_and_obeys_the_servos_law(tmp_path, actuator, goal_per_control, offset):
    classes = '<default><default class="old"><position kp="90" dampratio="1" forcerange="-1 1"/></default></default>'
    rest = f'{classes}<actuator><motor name="other" joint="c"/>{actuator}</actuator>'
    robot = load_robot(saved(tmp_path, {"in.xml": chain(b='actuatorfrcrange="-1 1"', rest=rest)}), joints=["b"])
    model, kinds = exported(with_drives(robot, **DRIVE, **SERVO, command_offset=offset), tmp_path / "out.xml")
    assert "plain-model" not in kinds and [model.actuator(k).name for k in range(2)] == ["other", "drive"]
    assert model.actuator_delay[1] == SERVO["delay"]
    model.actuator_delay[:] = model.actuator_history[:] = 0
    data = mujoco.MjData(model)
    for goal in (0.35, 0.9):
        data.qpos[1], data.qvel[1], data.ctrl[1] = 0.3, -0.5, goal / goal_per_control
        mujoco.mj_forward(model, data)
        assert data.qfrc_actuator[1] == pytest.approx(min(12 * (goal + offset - 0.3) + 0.4 * 0.5, 2))


def test_a_position_actuator_is_read_as_a_servo(tmp_path):
    actuator = '<position joint="a" gear="2" kp="9" kv="0.5" forcerange="-3 3" delay="0.01" nsample="5"/>'
    robot = load_robot(saved(tmp_path, {"in.xml": chain(rest=f"<actuator>{actuator}</actuator>")}))
    assert robot.joints[0].drive.stated == {"kp": 36, "kd": 2, "delay": 0.01, "torque_limit": 6}
    assert not robot.joints[1].drive.stated
