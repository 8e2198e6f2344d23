import json

import numpy as np
import pinocchio as pin
import pytest
from descriptions import random_states, random_urdf

from sysid import SysidError, load_robot
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.frames import link_frames
from sysid.robot.kinematics import poses
from sysid.robot.locking import select_joints, unlocked
from sysid.robot.record import from_record, to_record

STANDING = {"j2": 0.3, "j4": -0.8}


@pytest.fixture
def path(tmp_path):
    random_urdf(tmp_path / "arm.urdf", 0, ["revolute", "prismatic", "revolute", "revolute"])
    return tmp_path / "arm.urdf"


def test_joints_are_locked_where_they_stand(path):
    at_once = select_joints(load_robot(path), ["j1", "j3"], STANDING)
    moved = select_joints(load_robot(path, joints=["j1", "j3"]), ["j1", "j3"], STANDING)
    stored = from_record(json.loads(json.dumps(to_record(at_once))), "fit.json")
    model, states = pin.buildModelFromUrdf(str(path)), np.array(random_states(2, 5))
    whole = np.zeros((3, 5, 4))
    whole[:, :, [0, 2]], whole[0, :, 1], whole[0, :, 3] = states, 0.3, -0.8
    expected = np.array([pin.rnea(model, model.createData(), *whole[:, k]) for k in range(5)])
    for robot in (at_once, moved, stored):
        assert robot.locked == STANDING
        assert inverse_dynamics(robot, *states) == pytest.approx(expected[:, [0, 2]])
        assert inverse_dynamics(unlocked(robot), *whole) == pytest.approx(expected)


def test_a_locked_link_is_placed_where_it_stands(path):
    whole = load_robot(path)
    robot = select_joints(whole, ["j1", "j3"], STANDING)
    body, rotation, _ = link_frames(robot)[whole.bodies[3].link]
    expected = poses(whole, np.array([0, 0.3, 0, -0.8]))[0][0, 3]
    assert poses(robot, np.zeros(2))[0][0, body] @ rotation == pytest.approx(expected)


@pytest.mark.parametrize("locked", [{"j1": 0.0}, {"elbow": 0.0}, {"j2": np.nan}, {"j2": "up"}])
def test_only_a_joint_that_is_left_out_is_locked_and_only_at_a_number(path, locked):
    with pytest.raises(SysidError, match="locked"):
        select_joints(load_robot(path), ["j1"], locked)


def test_a_record_of_version_1_has_its_other_joints_at_zero(path):
    record = to_record(load_robot(path, joints=["j3", "j1"]))
    del record["locked"], record["mechanism"]
    assert from_record(record, "fit.json").locked == {"j2": 0, "j4": 0}
