import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sysid.errors import SysidError
from sysid.files import shipped
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.load import built_in, load_robot
from sysid.robot.planar import planar_values
from sysid.robot.record import to_record
from sysid.simulation.scenario import default_scenario, load_scenario
from sysid.simulation.truth import Truth, load_truth, save_truth


@pytest.fixture
def scenario(tmp_path):
    def load(text):
        (tmp_path / "s.toml").write_text(text)
        return load_scenario(tmp_path / "s.toml")

    return load


def inertials(robot):
    return np.array([body.inertial.vector for body in robot.bodies])


@pytest.mark.parametrize("name", built_in())
def test_every_model_has_a_scenario_with_a_possible_arm_unlike_its_description(name):
    loaded = load_scenario(name)
    assert loaded.files == (str(shipped("sim") / f"{name}.toml"),)
    assert all(body.inertial.possible for body in loaded.truth.bodies)
    assert not np.allclose(inertials(loaded.truth), inertials(loaded.description), rtol=0.05)


def test_a_default_arm_is_possible_even_if_its_description_is_not():
    robot = load_robot("three-joint")
    faults = Inertial.about_centre(2.0, [0.1, 0, 0], np.diag([-0.01, 0.01, 0.5])), MASSLESS, Inertial(np.eye(10)[0])
    bodies = tuple(replace(body, inertial=fault) for body, fault in zip(robot.bodies, faults, strict=True))
    truth = default_scenario(replace(robot, bodies=bodies)).truth
    assert all(np.linalg.eigvalsh(body.inertial.pseudo).min() > 0 for body in truth.bodies)
    assert all(min(joint.drive.viscous, joint.drive.coulomb, joint.drive.rotor) > 0 for joint in truth.joints)


def test_a_model_file_gets_the_default_scenario_and_its_terms_are_kept_to(scenario):
    loaded = scenario('plane = "vertical"\n[[link]]\n[[link]]\n[terms]\ncoulomb = [true, false]')
    first, second = (joint.drive for joint in loaded.truth.joints)
    assert (first.rotor, second.coulomb) == (0, 0)
    assert min(second.rotor, first.coulomb, *loaded.sensors.torque_noise) > 0


def test_like_changes_only_what_is_given(scenario):
    base = load_scenario("two-link")
    new = scenario('like = "two-link"\ntruth.m1 = 3\ndrives.coulomb.joint2 = 0.7\nsensors.torque_noise.joint1 = 1')
    assert planar_values(new.truth) == pytest.approx(planar_values(base.truth) | {"m1": 3})
    assert [joint.drive.coulomb for joint in new.truth.joints] == [base.truth.joints[0].drive.coulomb, 0.7]
    assert new.sensors == replace(base.sensors, torque_noise=(1, base.sensors.torque_noise[1]))


def test_a_perturbation_follows_its_own_seed_and_given_values_win(scenario):
    text = 'robot = "three-joint"\nseed = {}\n[truth]\nspread = 0.2\nseed = {}\nlinks.link2.mass = 7'
    one, same, other = (inertials(scenario(text.format(*seeds)).truth) for seeds in ((0, 1), (5, 1), (0, 2)))
    assert_allclose(one, same)
    assert one[0, 0] != other[0, 0]
    assert one[1, 0] == other[1, 0] == 7


def test_a_payload_sits_at_a_planar_arms_tip(scenario):
    loaded = scenario('like = "two-link"\npayload.mass = 0.5')
    added = inertials(loaded.truth) - inertials(load_scenario("two-link").truth)
    assert_allclose(added[:, [0, 1, 9]], [[0, 0, 0], [0.5, 0.5 * 0.35, 0.5 * 0.35**2]], atol=1e-12)


def test_a_payload_may_hang_from_a_fixed_link_of_a_urdf_beside_the_scenario(scenario, tmp_path):
    (tmp_path / "a.urdf").write_text("""<robot name="a"><link name="base"/><link name="arm"/><link name="tool"/>
        <joint name="j" type="continuous"><parent link="base"/><child link="arm"/></joint>
        <joint name="f" type="fixed"><parent link="arm"/><child link="tool"/>
        <origin xyz="0 0 0.3" rpy="0 0 1.5707963267948966"/></joint></robot>""")
    loaded = scenario('robot = "a.urdf"\n[payload]\nlink = "tool"\nmass = 2\ncentre = [0.1, 0, 0]')
    assert_allclose(loaded.truth.bodies[0].inertial.centre, [0, 0.1, 0.3], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate = 100", "exactly one of"),
        ('robto = "two-link"', "Did you mean 'robot'"),
        ('robot = "two-lnik"', "Did you mean 'two-link'"),
        ('robot = "absent.urdf"', "absent.urdf"),
        ('like = "s.toml"', "circle"),
        ('robot = "two-link"\nversion = 3', "newer"),
        ('robot = "two-link"\ntruth.tilt = [0, 0, 5]', "at most half a turn"),
        ('robot = "two-link"\ntruth.zeros = [0, 90]', "'joint2' must be"),
        ('robot = "two-link"\nrate = 0', "'rate' must be"),
        ('robot = "two-link"\nsensors.jiter = 0.1', "Did you mean 'jitter'"),
        ('robot = "two-link"\nsensors.torque_noise = [1, 2, 3]', "list of 2"),
        ('robot = "two-link"\nsensors.lag = 5', "from -1 to 1"),
        ('robot = "two-link"\ndrives.coulomb = -1', "at least 0"),
        ('robot = "two-link"\ntruth.m3 = 1', "unknown key 'm3'"),
        ('robot = "two-link"\ntruth.m1 = 0', "positive"),
        ('robot = "two-link"\ntruth.seed = 1', "'spread' is missing"),
        ('robot = "three-joint"\ntruth.links.link1.inertia = [1, 1, 3]', "no real body"),
        ('robot = "two-link"\n[payload]\nlink = "hand"\nmass = 1', "unknown link"),
        ('robot = "two-link"\n[[push]]\njoint = "joint1"\ntime = 1', "push 1: 'torque' is missing"),
    ],
)
def test_a_bad_scenario_is_named_with_its_fault(scenario, text, message):
    with pytest.raises(SysidError, match=message) as caught:
        scenario(text)
    assert "s.toml" in str(caught.value)


@pytest.fixture
def saved(tmp_path):
    loaded = load_scenario("two-link-messy")
    truth = Truth(loaded.truth, loaded.sensors, loaded.rate, 4)
    save_truth(truth, tmp_path / "t.json")
    return truth, tmp_path / "t.json"


def test_a_truth_survives_saving(saved):
    truth, path = saved
    again = load_truth(path)
    assert (to_record(again.robot), again.sensors, again.rate, again.seed) == (
        to_record(truth.robot),
        truth.sensors,
        250,
        4,
    )


@pytest.mark.parametrize("key", ["format", "version", "rate", "seed", "sensors", "robot"])
@pytest.mark.parametrize("value", [[], "x", -1, 1e300])
def test_a_damaged_truth_is_refused(saved, key, value):
    _, path = saved
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with pytest.raises(SysidError, match=r"t\.json"):
        load_truth(path)


def test_a_cut_off_truth_is_refused(saved):
    _, path = saved
    path.write_text(path.read_text()[:300])
    with pytest.raises(SysidError, match="damaged"):
        load_truth(path)
