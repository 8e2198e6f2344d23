"""The optimiser's gradients, against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from excitation_arms import crooked_arm

import sysid
from sysid.drives.drive import parameters_of
from sysid.drives.table import TERMS
from sysid.dynamics.model import Model
from sysid.excitation.clearances import clearances_from
from sysid.excitation.constraints import constraints_of
from sysid.excitation.design_objective import Objective
from sysid.excitation.gaps import gap_meter
from sysid.excitation.goals import arm_goal, payload_goal
from sysid.excitation.limits import envelope_of
from sysid.excitation.loads import WholeArm
from sysid.excitation.prior_information import prior_information_of
from sysid.excitation.regressor import SmoothRegressor
from sysid.excitation.safety import Inspector, Torque
from sysid.excitation.scene import scene_of
from sysid.excitation.spline import Spline
from sysid.robot.mount import mount_of


def slope(function, x, direction, step=1e-6):
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)


def test_the_pull_back_holds_for_every_drive_law_with_coupled_motors(tmp_path):
    rng = np.random.default_rng(0)
    robot = sysid.load_robot(crooked_arm(tmp_path))
    robot = replace(robot, coupling=np.eye(robot.size) + 0.3 * rng.normal(size=(robot.size,) * 2))
    drives = []
    for term in TERMS.values():
        for motor in range(robot.size):
            drives += parameters_of(term, motor, (0.5,) * len(term.shape_parameters))
    model = Model(sysid.derive(robot), tuple(drives))
    regressor = SmoothRegressor(model, rng.normal(size=len(model.names)), np.full(robot.size, 5.0), 0.3)
    states = rng.normal(size=(3, 7, robot.size))
    phi, pull_back = regressor(states)
    weights = rng.normal(size=phi.shape)
    for direction in rng.normal(size=(4, *states.shape)):
        direction[:, 0] = 0  # a motion starts at rest
        expected = slope(lambda x: np.sum(regressor(x)[0] * weights), states, direction)
        assert np.sum(pull_back(weights) * direction) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "aim",
    [
        arm_goal,
        lambda known: payload_goal(known, mount_of(known.model.robot, known.model.robot.bodies[-1].link)),
        lambda known: arm_goal(known, ["viscous1", "coulomb3"]),
    ],
)
@pytest.mark.parametrize("size", [0.03, 0.6], ids=["within the limits", "breaking them all"])
def test_the_whole_cost(tmp_path, aim, size):
    rng = np.random.default_rng(1)
    robot = sysid.load_robot(crooked_arm(tmp_path))
    envelope, start = envelope_of(robot, torque=25), np.zeros(robot.size)
    known = prior_information_of(envelope, 100)
    with gap_meter(robot) as gauge:
        scene = scene_of(envelope, gauge, -0.1, [(0.45, -1, 0, 0.6, 1, 1)])
        clearances = clearances_from(scene, gauge, start, envelope.allowed[0])
        torque = Torque(known.model, known.parameters)
        constraints = constraints_of(envelope, WholeArm.around(robot), torque.holding)
        inspector = Inspector(envelope, torque, clearances, gauge, constraints)
        spline = Spline(start, 4.0, 10)
        cost = Objective(spline, aim(known), inspector, 1)
        offsets, direction = size * rng.normal(size=(2, spline.free, robot.size))
        expected = slope(lambda x: cost(x, 10)[0], offsets, direction, 1e-3)
        assert np.sum(cost(offsets, 10)[1] * direction) == pytest.approx(expected, rel=0.02)
