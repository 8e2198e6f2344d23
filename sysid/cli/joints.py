"""Which joints a command works on: those of --joints, else an earlier fit's, else those that suit the task."""

from argparse import Namespace

from sysid.cli.arguments import comma_separated
from sysid.cli.log_options import column_map
from sysid.cli.terminal import warn
from sysid.identification.fit import Fit
from sysid.logs.joint_choice import choose_joints, lock_as_logged
from sysid.robot.load import load_robot
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot
from sysid.wording import listed


def robot_to_fit(arguments: Namespace, prior: Fit | None) -> Robot:
    """By default, with the joints of the first log that can be read, less those that are idle in every log."""
    robot, settled = _asked_for(arguments, prior)
    if prior and prior.robot.joint_names == robot.joint_names:
        return robot
    choose = lock_as_logged if settled else choose_joints
    robot, notices = choose(robot, arguments.logs, columns=column_map(arguments))
    for notice in notices:
        warn(notice)
    return robot


def _asked_for(arguments: Namespace, prior: Fit | None) -> tuple[Robot, bool]:
    """The robot, and whether its joints are settled. A prior of another arm is refused where it is used."""
    robot = load_robot(arguments.robot, joints=arguments.joints and comma_separated(arguments.joints))
    if prior is None:
        return robot, bool(arguments.joints)
    joints = prior.robot.joint_names
    if not arguments.joints and joints != robot.joint_names and set(joints) <= set(robot.joint_names):
        warn(f"Took the joints of {arguments.prior}: {listed(joints, 8)}.")
        robot = load_robot(arguments.robot, joints=joints)
    if joints == robot.joint_names:
        positions = {name: position for name, position in prior.robot.locked.items() if name in robot.locked}
        robot = select_joints(robot, joints, positions)
    return robot, True
