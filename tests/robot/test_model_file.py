import math
from dataclasses import astuple

import numpy as np
import pinocchio as pin
import pytest
from descriptions import random_states, random_urdf

from sysid import SysidError, load_robot
from sysid.drives.drive import Drive
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.kinematics import poses
from sysid.robot.load import built_in
from sysid.robot.planar import planar_values, with_planar_values
from sysid.robot.robot import Limits

TWO = 'plane = "vertical"\nlink = [{ mass = 2, length = 0.5 }, { mass = 1, length = 0.4 }]\n'
GEARED = """urdf = "arm.urdf"
[drives]
motor_side = true
gear = [32, -48, 45]
coupling.j3.j2 = 1
zero.j1 = "-90 deg"
torque_constant = 0.5
position_sign.j2 = -1
torque_sign = [1, 1, -1]
[log]
position = "2-4"
effort = ["a", "b", "c"]
"""


@pytest.fixture
def load(tmp_path):
    random_urdf(tmp_path / "arm.urdf", 0, ["revolute"] * 3)

    def from_text(text, encoding="utf-8", **options):
        (tmp_path / "arm.toml").write_bytes(text.encode(encoding))
        return load_robot(tmp_path / "arm.toml", **options)

    return from_text


@pytest.mark.parametrize("name", built_in())
def test_built_in_models_are_strictly_possible_and_limited(name):
    robot = load_robot(name)
    assert (robot.name, robot.notices) == (name, ())
    assert all(np.linalg.eigvalsh(body.inertial.pseudo)[0] > 1e-6 for body in robot.bodies)
    assert all(math.isfinite(value) for joint in robot.joints for value in astuple(joint.limits)[:4])


def test_an_unknown_robot():
    with pytest.raises(SysidError, match="Did you mean 'two-link'"):
        load_robot("two_link")
    with pytest.raises(SysidError, match="cannot read"):
        load_robot("absent.urdf")


@pytest.mark.parametrize(("zero", "angle"), [("horizontal", 0), ("down", -math.pi / 2), ("up", math.pi / 2)])
def test_a_planar_arms_weight(load, zero, angle):
    q = random_states(2)[0]
    outer = 9.81 * 1 * 0.2 * np.cos(angle + q.sum(axis=1))
    inner = 9.81 * (2 * 0.25 + 1 * 0.5) * np.cos(angle + q[:, 0])
    torque = inverse_dynamics(load(f'zero = "{zero}"\n{TWO}'), q, 0, 0)
    assert torque == pytest.approx(np.column_stack([inner + outer, outer]))


def test_planar_geometry(load):
    assert poses(load(f'zero = "down"\n{TWO}'), np.zeros((1, 2)))[1][0, 1] == pytest.approx([0, 0, -0.5])
    assert not inverse_dynamics(load(TWO.replace("vertical", "horizontal")), [0.3, 0.4], 0, 0).any()
    bent = load(TWO.replace("length = 0.4", 'length = 0.4, zero = "90 deg"'))
    assert inverse_dynamics(bent, [0.3, 0], 0, 0) == pytest.approx(
        inverse_dynamics(load(TWO), [0.3, math.pi / 2], 0, 0)
    )


def test_planar_values(load):
    robot = with_planar_values(load(TWO), {"l1": 0.7, "J2": 0.05})
    expected = {"m1": 2, "l1": 0.7, "lg1": 0.25, "J1": 0.5 / 12, "m2": 1, "l2": 0.4, "lg2": 0.2, "J2": 0.05}
    assert planar_values(robot) == pytest.approx(expected)
    assert robot.bodies[1].translation.tolist() == [0.7, 0, 0]
    with pytest.raises(SysidError, match="unknown parameter 'm3'"):
        with_planar_values(robot, {"m3": 1})
    assert "No guess for m1, l1, l2" in load('plane = "vertical"\nlink = [{}, { mass = 3 }]').notices[0]


@pytest.mark.parametrize("convention", ["standard", "modified"])
def test_dh_is_the_product_of_its_transforms(load, convention):
    def screw(axis, angle, shift):
        return pin.SE3(pin.utils.rotate(axis, angle), shift * np.eye(3)["xyz".index(axis)])

    rng = np.random.default_rng(0)
    rows, centres, q = rng.uniform(-1, 1, (3, 4)), rng.uniform(-1, 1, (3, 3)), rng.uniform(-1, 1, 3)
    text, frame, expected = f'dh = "{convention}"\n', pin.SE3.Identity(), []
    for (a, alpha, d, theta), centre, x, slides in zip(rows, centres, q, (False, True, False), strict=True):
        text += f"[[link]]\na = {a}\nalpha = {alpha}\nd = {d}\ntheta = {theta}\nmass = 2\ncentre = {centre.tolist()}\n"
        text += "inertia = [0.3, 0.4, 0.5]\n" + slides * 'type = "prismatic"\n'
        along_z, along_x = screw("z", theta + x * (not slides), d + x * slides), screw("x", alpha, a)
        frame = frame * (along_z * along_x if convention == "standard" else along_x * along_z)
        expected.append(frame.act(pin.Inertia(2.0, centre, np.diag([0.3, 0.4, 0.5]))).toDynamicParameters())
    robot = load(text)
    rotations, positions = poses(robot, q[None])
    found = [body.inertial.moved(rotations[0, i], positions[0, i]).vector for i, body in enumerate(robot.bodies)]
    assert np.array(found) == pytest.approx(np.array(expected))


def test_a_motor_side_log_becomes_joint_side(load):
    robot = load(GEARED)
    gears = np.array([[32, 0, 0], [0, -48, 0], [0, 45, 45]])
    q, motor_torque = random_states(3)[:2, 0]
    logged_angle = gears @ (q - [-math.pi / 2, 0, 0]) * [1, -1, 1]
    assert robot.transmission.position @ logged_angle + robot.transmission.zero == pytest.approx(q)
    assert robot.transmission.torque @ (motor_torque / 0.5 * [1, 1, -1]) == pytest.approx(gears.T @ motor_torque)
    assert robot.coupling.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 1]]
    currents = load(GEARED.replace("true", '"torque"')).transmission
    assert currents.position.tolist() == np.diag([1, -1, 1]).tolist()
    assert currents.torque.tolist() == robot.transmission.torque.tolist()


def test_choosing_joints_keeps_their_conventions(load):
    whole, part, block = load(GEARED), load(GEARED, joints=["j3", "j2"]), np.ix_([2, 1], [2, 1])
    assert part.transmission.position.tolist() == whole.transmission.position[block].tolist()
    assert part.transmission.torque.tolist() == whole.transmission.torque[block].tolist()
    assert part.coupling.tolist() == [[1, 1], [0, 1]]
    assert part.columns == {"position": [4, 3], "effort": ["c", "b"]}
    for joints in (["j1", "j2"], ["j3"]):
        with pytest.raises(SysidError, match="coupled to"):
            load(GEARED, joints=joints)
    assert load(TWO, joints=["joint1", "joint2"]).lengths == (0.5, 0.4)
    assert load(TWO, joints=["joint2", "joint1"]).lengths is None


def test_too_many_joints_are_refused_unless_some_are_chosen(load, tmp_path):
    random_urdf(tmp_path / "long.urdf", 0, ["revolute"] * 101)
    with pytest.raises(SysidError, match="101 joints move"):
        load('urdf = "long.urdf"')
    assert load('urdf = "long.urdf"\njoints = ["j7"]').size == 1


def test_values_for_all_by_list_or_by_name(load):
    text = 'urdf = "arm.urdf"\njoints = ["j3", "j1"]\ngravity = [0, 9, 0]\n[limits]\nspeed = 7\nupper.j1 = 1\n'
    robot = load(text + "[drives]\nrotor = [0.1, 0.2]\n[terms]\nspring = false\nload.j3 = true")
    assert [joint.limits for joint in robot.joints] == [Limits(-2, 2, 7, 90), Limits(-2, 1, 7, 90)]
    assert [joint.drive for joint in robot.joints] == [Drive(rotor=0.1), Drive(rotor=0.2)]
    assert [joint.terms for joint in robot.joints] == [{"spring": False, "load": True}, {"spring": False}]
    assert (robot.gravity.tolist(), robot.transmission) == ([0, 9, 0], None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(load, encoding):
    robot = load(f'name = "Größe"\n{TWO}'.replace("\n", "\r\n"), encoding)
    assert (robot.name, robot.lengths) == ("Größe", (0.5, 0.4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "exactly one line"),
        (TWO + 'dh = "standard"', "exactly one line"),
        (TWO + "version = 3", "Upgrade"),
        (TWO + "gravty = 9", "Did you mean 'gravity'"),
        (TWO + "gravity = -9.81", "at least 0"),
        (TWO.replace("length = 0.4", "lenght = 0.4"), "link 2: unknown key 'lenght'. Did you mean 'length'"),
        (TWO.replace("mass = 2", 'mass = "2"'), "link 1: 'mass' must be a positive number"),
        (TWO.replace("mass = 2", "mass = nan"), "positive number"),
        (TWO.replace("mass = 2", "mass = true"), "positive number"),
        (TWO.replace("mass = 2", 'joint = "joint2"'), "its own name"),
        (TWO.replace("0.5", "0,5"), "not valid TOML.*line 2"),
        (TWO + "[drives]\ngear = 5", "'motor_side' is missing"),
        (TWO + "[drives]\ngear = [5, 0]\nmotor_side = true", "other than zero"),
        (TWO + "[drives]\ntorque_sign = 2", "1 or -1"),
        (TWO + "[drives]\nrotor = [1, 2, 3]", "a list of 2 for joint1, joint2"),
        (TWO + "[drives]\nrotor.joint3 = 1", "unknown joint 'joint3'"),
        (TWO + "[drives]\ncoupling = [[1, 1], [1, 1]]", "singular"),
        (TWO + "[limits]\nlower = 1\nupper = -1", "below the upper"),
        (TWO + "[log]\nrate = 2020-01-01", r"\[log\]"),
        ('dh = "standard"\n[[link]]\nalpha = 90', '"90 deg"'),
        ('dh = "standard"', r"\[\[link\]\]"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 5000 + "a = 1", "dots"),
        ("#" * 2**21, "at most 1 MB"),
    ],
    ids=lambda text: text[-20:],
)
def test_refusals(load, text, message):
    with pytest.raises(SysidError, match=r"arm\.toml.*" + message):
        load(text)
