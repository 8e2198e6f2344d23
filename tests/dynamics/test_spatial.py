"""Any fixed-base arm, against Pinocchio."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
from reference_arms import (
    ELBOW,
    RIGHT,
    SEVEN,
    miscalibrated,
    random_states,
    rank,
    skew_poses,
    square_poses,
    standard_regressor,
    write_urdf,
)

import sysid


@pytest.fixture
def urdf(tmp_path):
    return tmp_path / "arm.urdf"


def compare(urdf, *, gravity=(0, 0, -9.81), joints=None, tolerance=1e-9, minimal=True, size=1.0):
    """Exact for the description, complete for any other inertias, and with no column to spare."""
    robot = replace(sysid.load_robot(urdf, joints=joints), gravity=np.array(gravity, float))
    dynamics = sysid.derive(robot)
    states = random_states(robot.size, 60) / np.array([1, size**0.5, size])[:, None, None]
    standard, values = standard_regressor(urdf, robot.joint_names, states, gravity)
    phi, torque = dynamics.regressor(*states), standard @ values
    np.testing.assert_allclose(phi @ dynamics.nominal, torque, atol=tolerance * np.abs(torque).max(), rtol=0)
    assert not phi[:, ~dynamics.reaches].any()
    basis, columns = np.linalg.qr(np.vstack(phi))[0], np.vstack(standard)
    assert np.abs(columns - basis @ (basis.T @ columns)).max() <= 10 * tolerance * np.abs(columns).max()
    if minimal:
        assert len(dynamics.parameters) == rank(standard) == rank(phi)
    return dynamics


def names(dynamics):
    return [parameter.name for parameter in dynamics.parameters]


@pytest.mark.parametrize("seed", range(36))
def test_random_trees(seed, urdf):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 6))
    kinds = list(rng.choice(["revolute", "revolute", "prismatic", "continuous"], count))
    parents = [int(rng.integers(max(0, i - 1), i + 1)) for i in range(count)]
    mimics = {}
    if count > 1 and seed % 3 == 0:
        mimics[count - 1] = int(rng.integers(count - 1)), rng.choice([-1, 1, 0.5, 2.3]), rng.choice([0, 0.3])
    gravity = [(0, 0, -9.81), (0, 0, 0), rng.normal(0, 5, 3)][rng.integers(3)]
    poses = (skew_poses if seed % 2 else square_poses)(rng, count)
    compare(write_urdf(urdf, poses, kinds=kinds, parents=parents, mimics=mimics), gravity=gravity)


def test_two_arms_of_seven_joints(urdf):
    write_urdf(urdf, SEVEN + SEVEN, parents=[*range(7), 0, *range(8, 14)])
    dynamics = compare(urdf)
    assert len(dynamics.parameters) == 2 * 43
    assert not (dynamics.reaches[:7].any(axis=0) & dynamics.reaches[7:].any(axis=0)).any()


def test_chosen_joints_in_another_order_with_fixed_ones_between(urdf):
    kinds = ["revolute", "fixed", "prismatic", "revolute", "revolute"]
    compare(write_urdf(urdf, skew_poses(np.random.default_rng(1), 5), kinds=kinds), joints=["j4", "j0", "j2"])


@pytest.mark.parametrize("axis", [(0, 0, -1), (1e-9, 0, -1), (0.866, 0, -0.5), (0.866, 0, -0.5001), (-1, 0, 0)])
def test_axes_where_the_joint_frame_changes_its_rule(axis, urdf):
    compare(write_urdf(urdf, [((0, 0, 0), (1, 2, 3), axis), ((0.3, 0.1, 0.2), (0.5, 1, 0), axis)]), tolerance=1e-8)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("kuka_iiwa/model.urdf", 1e-9), ("franka_panda/panda.urdf", 1e-9), ("xarm/xarm6_robot.urdf", 3e-5)],
)
def test_the_arms_that_come_with_pybullet(name, tolerance):
    compare(Path(pybullet_data.getDataPath()) / name, tolerance=tolerance)  # the xArm writes π/2 as 1.5708


@pytest.mark.parametrize(
    "name", ["tx40/tx40_mdh_modified.urdf", "lwr4/kuka_lwr4.urdf", "panda/panda.urdf", "tiago/tiago_48_schunk.urdf"]
)
def test_real_robots(name, real_data):
    compare(real_data / name)


def test_the_grouping_is_gautier_and_khalils(urdf):
    z = (0, 0, 1)
    write_urdf(urdf, [((0, 0, 0.3), (0, 0, 0), z), ((0, 0, 0), (RIGHT, 0, 0), z), ((0.4, 0, 0), (0, 0, 0), z)])
    formulas = {p.name: (p.formula, p.unit) for p in compare(urdf).parameters}
    assert formulas["ZZ1R"] == ("ZZ1 + YY2 + 0.16·M3 + YY3", "kg·m²")
    assert formulas["XX2R"] == ("XX2 - YY2 - 0.16·M3", "kg·m²")
    assert formulas["MX2R"] == ("MX2 + 0.4·M3", "kg·m")
    assert formulas["MY3"] == ("MY3", "kg·m")


@pytest.mark.parametrize("right", [1.57, 1.571, 1.5708])
def test_rounded_right_angles_change_nothing(right, urdf):
    exact = sysid.derive(sysid.load_robot(write_urdf(urdf, SEVEN)))
    write_urdf(urdf, [(xyz, np.sign(rpy) * right, axis) for xyz, rpy, axis in SEVEN])
    assert compare(urdf, tolerance=5e-3, minimal=False).parameters == exact.parameters


@pytest.mark.parametrize("poses", [ELBOW, SEVEN], ids=["elbow", "seven"])
@pytest.mark.parametrize("angle", [1e-7, 1e-3])
def test_calibrated_axes_keep_the_same_readable_parameters(poses, angle, urdf):
    exact = sysid.derive(sysid.load_robot(write_urdf(urdf, poses)))
    dynamics = compare(write_urdf(urdf, miscalibrated(poses, angle, angle / 2)), tolerance=2 * angle, minimal=False)
    assert names(dynamics) == names(exact)
    for ours, ideal in zip(dynamics.parameters, exact.parameters, strict=True):
        assert [share.symbol for share in ours.major] == [share.symbol for share in ideal.major]
        assert ours.formula.endswith("…") == (len(ours.shares) > len(ours.major))


@pytest.mark.parametrize("angle", [3e-3, 3e-2])
def test_axes_further_askew_give_no_near_duplicates_and_no_wild_coefficients(angle, urdf):
    dynamics = compare(write_urdf(urdf, miscalibrated(ELBOW, angle, angle / 2)), tolerance=2e-3, minimal=False)
    phi = np.vstack(dynamics.regressor(*random_states(6, 100)))
    assert np.linalg.cond(phi / np.linalg.norm(phi, axis=0)) < 20
    assert all(5e-4 < abs(share.coefficient) < 3 for p in dynamics.parameters for share in p.major)


def test_a_gimbal_whose_axes_just_miss_is_still_a_gimbal(urdf):
    def gimbal(gap):
        poses = [((0, 0, 0), (0, 0, 0), (0, 0, 1)), ((gap, gap, 0), (RIGHT, 0, 0), (0, 0, 1))]
        return compare(write_urdf(urdf, poses, size=1.0), tolerance=1e-3, minimal=False)

    assert [p.formula.removesuffix(" + …") for p in gimbal(1e-4).parameters] == [
        p.formula for p in gimbal(0).parameters
    ]


@pytest.mark.parametrize("size", [0.01, 50])
def test_size_does_not_change_the_choice(size, urdf):
    expected = names(sysid.derive(sysid.load_robot(write_urdf(urdf, ELBOW))))
    assert names(compare(write_urdf(urdf, ELBOW, size=size), size=size, minimal=False)) == expected


def test_long_inputs_give_what_their_parts_do():
    dynamics, states = sysid.derive(sysid.load_robot("three-joint")), random_states(3, 9000)
    whole = dynamics.regressor(*states)
    np.testing.assert_allclose(whole[4090:4100], dynamics.regressor(*states[:, 4090:4100]), atol=1e-14)
    np.testing.assert_allclose(whole[-1:], dynamics.regressor(*states[:, -1].tolist()), atol=1e-14)
    assert dynamics.regressor(*states[:, :0]).shape == (0, 3, 15)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(dynamics)).regressor(*states), whole)


def test_rates_may_be_plain_numbers_and_one_joint_a_plain_series():
    dynamics, q = sysid.derive(sysid.load_robot("pendulum")), np.linspace(0, 1, 5)
    np.testing.assert_array_equal(dynamics.regressor(q, 0, q), dynamics.regressor(q[:, None], 0 * q, q[:, None]))


@pytest.mark.parametrize("qd", [None, np.zeros((2, 5)), np.zeros((4, 2)), np.zeros((1, 5, 2)), "fast", [[1], [1, 2]]])
def test_states_of_the_wrong_shape_get_the_right_one(qd):
    with pytest.raises(sysid.SysidError, match=r"\(samples, 2\), in the order joint1, joint2"):
        sysid.derive(sysid.load_robot("two-link")).regressor(np.zeros((5, 2)), qd, 0)


def test_what_cannot_be_derived_gets_a_message(urdf):
    with pytest.raises(sysid.SysidError, match="load_robot"):
        sysid.derive("two-link")
    write_urdf(urdf, SEVEN * 18, mimics=dict.fromkeys(range(1, 126), (0, 1, 0)))
    with pytest.raises(sysid.SysidError, match="126 bodies"):
        sysid.derive(sysid.load_robot(urdf))
