"""The drive laws, against their closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from reference_arms import ELBOW, random_states, standard_regressor, write_urdf

import sysid
from sysid.drives.drive import Drive, DriveParameter
from sysid.drives.table import TERMS
from sysid.dynamics.model import Model
from sysid.dynamics.states import travel, typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Limits

VALUES = ("viscous", "coulomb", "load", "stribeck", "offset", "rotor", "spring", "stribeck_speed")
WRIST = np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 1]])
DIFFERENTIAL = np.array([[1.0, 0, 0], [0, 0.5, 0.5], [0.2, 0.5, -0.5]])


def driven(robot, drives, coupling):
    joints = tuple(replace(joint, drive=drive) for joint, drive in zip(robot.joints, drives, strict=True))
    return replace(robot, joints=joints, coupling=coupling)


@pytest.fixture
def arm(tmp_path):
    return sysid.load_robot(write_urdf(tmp_path / "arm.urdf", ELBOW[:3], kinds=["revolute", "revolute", "prismatic"]))


@pytest.mark.parametrize("coupling", [np.eye(3), WRIST, DIFFERENTIAL], ids=["direct", "wrist", "differential"])
def test_every_law_acts_at_the_motor(arm, coupling):
    values = np.random.default_rng(0).uniform(0.1, 1, (3, 8))
    robot, states = (
        driven(arm, [Drive(**dict(zip(VALUES, row, strict=True))) for row in values], coupling),
        random_states(3),
    )
    standard, inertials = standard_regressor(arm.source.path, arm.joint_names, states)
    viscous, coulomb, load, stribeck, offset, rotor, spring, fade = values.T
    expected = []
    for rigid, *state in zip(standard @ inertials, *states, strict=True):
        (x, v, a), borne = (coupling @ part for part in state), np.linalg.inv(coupling).T @ rigid
        dry = coulomb + load * abs(borne) + stribeck * np.exp(-abs(v) / fade)
        expected.append(rigid + coupling.T @ (viscous * v + np.sign(v) * dry + offset + rotor * a + spring * x))
    np.testing.assert_allclose(inverse_dynamics(robot, *states), expected, atol=1e-10)

    model = Model(sysid.derive(robot), tuple(robot.drive_parameters))
    weights = model.values(robot)
    np.testing.assert_allclose(model.regressor(*states, weights) @ weights, expected, atol=1e-10)


def test_friction_never_feeds_the_arm(arm):
    drives, states = [Drive(viscous=0.3, coulomb=0.5, load=0.1, stribeck=0.2)] * 3, random_states(3, 500)
    friction = inverse_dynamics(driven(arm, drives, DIFFERENTIAL), *states) - inverse_dynamics(arm, *states)
    assert (np.sum(friction * states[1], axis=1) > 0).all()


def test_dry_friction_is_zero_at_rest(arm):
    rough = driven(arm, [Drive(coulomb=1, load=0.1, stribeck=1)] * 3, WRIST)
    np.testing.assert_array_equal(inverse_dynamics(rough, [1, 2, 0.1], 0, 0), inverse_dynamics(arm, [1, 2, 0.1], 0, 0))


def test_terms_are_named_for_their_motor_and_measured_in_its_units(arm):
    assert {term.name: term for term in TERMS.values()} == TERMS and set(VALUES) <= set(Drive().values)
    model = Model(
        sysid.derive(arm), (DriveParameter("rotor", 1), DriveParameter("rotor", 2), DriveParameter("viscous", 2))
    )
    assert model.names[-3:] == ("rotor2", "rotor3", "viscous3")
    assert model.units[-3:] == ("kg·m²", "kg", "N·s/m")


def test_a_planar_link_with_its_centre_off_the_line_gets_its_true_torque():
    robot = sysid.load_robot("two-link")
    point = replace(robot.bodies[1], inertial=Inertial.about_centre(2.0, np.array([0, 0.1, 0]), np.zeros((3, 3))))
    torque = inverse_dynamics(replace(robot, bodies=(robot.bodies[0], point)), [0, -np.pi / 2], 0, 0)
    assert torque[0, 1] == pytest.approx(2.0 * 9.81 * 0.1)


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        (Limits(), (-np.pi, np.pi)),
        (Limits(-1, 0.5, 0.2), (-1, 0.5)),
        (Limits(-10, 10), (-np.pi, np.pi)),
        (Limits(lower=4), (4, 4 + 2 * np.pi)),
        (Limits(upper=-4), (-4 - 2 * np.pi, -4)),
    ],
)
def test_typical_states_keep_within_the_limits(limits, expected):
    robot = sysid.load_robot("pendulum")
    robot = replace(robot, joints=(replace(robot.joints[0], limits=limits),))
    q, qd, _ = typical_states(robot, 200)
    assert travel(robot)[:, 0] == pytest.approx(expected)
    assert expected[0] <= q.min() < q.max() <= expected[1]
    assert np.abs(qd).max() <= limits.speed
