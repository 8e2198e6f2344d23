import pytest

from sysid import SysidError, load_robot
from sysid.robot.locking import unlocked
from sysid.robot.record import from_record, to_record


def passive(robot):
    return [joint.passive for joint in robot.joints]


def test_the_model_file_and_the_caller_both_count_and_are_stored(tmp_path):
    path = tmp_path / "arm.toml"
    path.write_text('plane = "vertical"\npassive = ["joint3"]\n' + "[[link]]\nlength = 0.3\nmass = 1\n" * 3)
    assert passive(load_robot(path)) == [False, False, True]
    robot = from_record(to_record(load_robot(path, joints=["joint2", "joint1"], passive=["joint1"])), "fit")
    assert passive(robot) == [False, True]
    assert passive(unlocked(robot)) == [True, False, True]


@pytest.mark.parametrize("names", [["joint11"], "joint1"])
def test_a_wrong_name_lists_the_right_ones(names):
    with pytest.raises(SysidError, match="joint1"):
        load_robot("two-link", passive=names)
