"""Forward dynamics, against Pinocchio's articulated-body algorithm and as the inverse of the inverse dynamics."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from descriptions import random_states, random_urdf
from exact_fits import with_drives

from sysid import SysidError, inverse_dynamics, load_robot
from sysid.dynamics.forward import forward_dynamics
from sysid.robot.inertial import MASSLESS


def test_against_pinocchio(tmp_path):
    path = random_urdf(tmp_path / "arm.urdf", 1, ["revolute", "prismatic", "fixed", "revolute"])
    model, states = pin.buildModelFromUrdf(str(path)), random_states(3)
    expected = [pin.aba(model, model.createData(), *state).copy() for state in zip(*states, strict=True)]
    assert forward_dynamics(load_robot(path), *states) == pytest.approx(np.array(expected), rel=1e-9)


@pytest.mark.parametrize("load", [0, 0.1, 0.9])
@pytest.mark.parametrize("name", ["pendulum", "three-joint", "six-joint"])
def test_it_undoes_the_inverse_with_drives_and_coupling(name, load):
    terms = {"viscous": 0.3, "coulomb": 0.2, "stribeck": 0.1, "offset": -0.4, "rotor": 0.02, "spring": 0.5}
    robot = with_drives(load_robot(name), load=load, **terms)
    robot = replace(robot, coupling=np.eye(robot.size) - 0.7 * np.eye(robot.size, k=-1))
    q, qd, qdd = np.random.default_rng(0).uniform(-3, 3, (3, 300, robot.size))
    qd[:20] = qdd[10:30] = 0
    assert np.abs(forward_dynamics(robot, q, qd, inverse_dynamics(robot, q, qd, qdd)) - qdd).max() < 1e-9


def test_one_state_and_a_gap():
    robot = load_robot("two-link")
    holding = inverse_dynamics(robot, [0.3, 0.5], 0, 0)[0]
    assert forward_dynamics(robot, [0.3, 0.5], 0, holding) == pytest.approx(np.zeros((1, 2)), abs=1e-12)
    both = forward_dynamics(robot, [[0.3, 0.5], [np.nan, 0]], 0, holding)
    assert np.isnan(both).tolist() == [[False, False], [True, True]]


def test_refusals():
    robot = load_robot("three-joint")
    with pytest.raises(SysidError, match="q, qd and tau must"):
        forward_dynamics(robot, [0, 0, 0], 0, [1, 2])
    with pytest.raises(SysidError, match="A robot is wanted"):
        forward_dynamics("three-joint", [0, 0, 0], 0, 0)
    bare = with_drives(replace(robot, bodies=(*robot.bodies[:2], replace(robot.bodies[2], inertial=MASSLESS))))
    with pytest.raises(SysidError, match="'joint3' moves no inertia"):
        forward_dynamics(bare, [0.1, 0.2, 0.3], 0, 0)
