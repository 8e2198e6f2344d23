"""The torque of an arm as built, against Pinocchio's for a turned gravity, shifted angles and a moved centre."""

import numpy as np
import pinocchio
import pytest
from geared_arms import URDF, pinocchio_torque
from known_arms import motion

import sysid
from sysid.dynamics.alignment import as_built, tilt_axes
from sysid.dynamics.rigid import Dynamics

T = np.linspace(0, 9, 30)


def drawn(robot, seed):
    names = sysid.derive(robot).misalignments
    return names, np.random.default_rng(seed).normal(0, 0.05, len(names))


@pytest.mark.parametrize("seed", range(2))
def test_a_spatial_arm_has_pinocchios_torque(seed):
    robot, model = sysid.load_robot(URDF), pinocchio.buildModelFromUrdf(str(URDF))
    names, angles = drawn(robot, seed)
    tilts = [angle for name, angle in zip(names, angles, strict=True) if name.kind == "tilt"]
    model.gravity.linear = pinocchio.exp3(np.array(tilts) @ tilt_axes(robot)).T @ model.gravity.linear
    zeros = np.zeros(robot.size)
    for name, angle in zip(names, angles, strict=True):
        if name.kind == "zero":
            zeros[name.place] = angle
    q, qd, qdd = motion(T, robot.size, seed)
    true = pinocchio_torque(model, q + zeros, qd, qdd)

    dynamics = Dynamics(robot, angles)
    assert len(tilts) == 2 and zeros.any()
    np.testing.assert_allclose(dynamics.regressor(q, qd, qdd) @ dynamics.nominal, true, atol=1e-3)
    built = as_built(robot, dict(zip(names, angles, strict=True)))
    assert np.abs(sysid.inverse_dynamics(built, q, qd, qdd) - sysid.inverse_dynamics(robot, q, qd, qdd)).max() > 0.1


@pytest.mark.parametrize("name", ["two-link", "three-joint"])
def test_the_regressor_and_the_built_arm_agree(name):
    robot = sysid.load_robot(name)
    names, angles = drawn(robot, 3)
    states = motion(T, robot.size, 3)
    dynamics = Dynamics(robot, angles)
    built = as_built(robot, dict(zip(names, angles, strict=True)))
    change = sysid.inverse_dynamics(built, *states) - sysid.inverse_dynamics(robot, *states)
    ours = (dynamics.regressor(*states) - sysid.derive(robot).regressor(*states)) @ dynamics.nominal
    np.testing.assert_allclose(ours, change, atol=3e-3 * np.abs(change).max())  # a centre aside is first order


@pytest.mark.parametrize("name", ["two-link", "three-joint"])
def test_the_sensitivities_are_the_torques_slopes(name):
    robot = sysid.load_robot(name)
    names, angles = drawn(robot, 4)
    states, psi = motion(T, robot.size, 4), sysid.derive(robot).nominal
    found = Dynamics(robot, angles).sensitivities(*states, psi, range(len(names)))
    for k, step in enumerate(1e-4 * np.eye(len(names))):
        above, below = (Dynamics(robot, angles + sign * step).regressor(*states) @ psi for sign in (1, -1))
        np.testing.assert_allclose(found[..., k], (above - below) / 2e-4, atol=0.02 * np.abs(found[..., k]).max())
