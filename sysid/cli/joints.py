"""Which joints a command works on: those of --joints, else an earlier fit's, else those that suit the task."""

from argparse import Namespace
from contextlib import suppress

from sysid.cli.arguments import comma_separated
from sysid.cli.log_options import column_map
from sysid.cli.terminal import warn
from sysid.errors import SysidError
from sysid.identification.findings.raw import least_travel
from sysid.identification.fit import Fit
from sysid.logs.idle import idle_joints, reads_alike
from sysid.logs.numbering import is_gripper
from sysid.logs.read import logged_joints
from sysid.robot.load import load_robot
from sysid.robot.locking import select_joints
from sysid.robot.mount import mount_of
from sysid.robot.robot import Robot
from sysid.wording import listed


def robot_to_fit(arguments: Namespace, prior: Fit | None) -> Robot:
    """By default, with the joints of the first log that can be read, less those that are idle in every log."""
    robot, settled = _asked_for(arguments, prior)
    return robot if settled else _without_idle(_logged(robot, arguments), arguments)


def robot_to_move(arguments: Namespace, prior: Fit | None) -> Robot:
    """By default, without a gripper's fingers."""
    robot, settled = _asked_for(arguments, prior)
    if not settled and (fingers := _fingers(robot)):
        with suppress(SysidError):  # they are coupled to the arm's joints
            robot = _without(robot, fingers)
            warn(
                f"Left out the gripper, which is taken to stay at zero: {listed(fingers, 6)}. --joints overrides this."
            )
    return robot


def _asked_for(arguments: Namespace, prior: Fit | None) -> tuple[Robot, bool]:
    """The robot, and whether its joints are settled. A prior of another arm is refused where it is used."""
    robot = load_robot(arguments.robot, joints=arguments.joints and comma_separated(arguments.joints))
    if arguments.joints or prior is None:
        return robot, bool(arguments.joints)
    joints = prior.robot.joint_names
    if joints != robot.joint_names and set(joints) <= set(robot.joint_names):
        warn(f"Took the joints of {arguments.prior}: {listed(joints, 8)}.")
        robot = load_robot(arguments.robot, joints=joints)
    return robot, True


def _logged(robot: Robot, arguments: Namespace) -> Robot:
    logged = robot.joint_names
    for path in arguments.logs:
        with suppress(SysidError):  # reading it says so again, with the other logs' faults
            logged = logged_joints(path, robot, columns=column_map(arguments))
            break
    if locked := [name for name in robot.joint_names if name not in logged]:
        warn(f"Locked at zero, since {path} lacks them: {listed(locked, 6)}.")
        return load_robot(arguments.robot, joints=logged)
    return robot


def _without_idle(robot: Robot, arguments: Namespace) -> Robot:
    """A finger is light, so it may stand anywhere. Another branch's tip must stand at zero, where it is locked."""
    fingers, columns, read = _fingers(robot), column_map(arguments), []
    suspects = {*fingers, *(() if robot.transmission else _tips(robot))}
    travel = {name: x for name, x in zip(robot.joint_names, least_travel(robot), strict=True) if name in suspects}
    for path in arguments.logs:
        if not travel:
            break
        with suppress(SysidError):
            idle = idle_joints(path, robot, travel, columns=columns)
            travel = {name: travel[name] for name, q in idle.items() if name in fingers or abs(q) < travel[name]}
            read.append(path)
    with suppress(SysidError):
        if travel and read and reads_alike(read[0], robot, arm := _without(robot, list(travel)), columns=columns):
            warn(f"Locked at zero, being still with no effort: {listed(travel, 6)}. --joints overrides this.")
            return arm
    return robot


def _without(robot: Robot, joints: list[str]) -> Robot:
    return select_joints(robot, [name for name in robot.joint_names if name not in joints])


def _tips(robot: Robot) -> list[str]:
    """The joints that carry no other, if the arm has branches."""
    parents = [body.parent for body in robot.bodies]
    carriers = {robot.bodies[parent].coordinate for parent in parents if parent >= 0}
    branched = len(set(parents)) < len(parents)
    return [name for k, name in enumerate(robot.joint_names) if branched and k not in carriers]


def _fingers(robot: Robot) -> list[str]:
    """The joints past the arm's end, or a last one that alone is named as a gripper's."""
    try:
        hand = {wrist := mount_of(robot).body}
    except SysidError:  # there are several arms
        return []
    for index, body in enumerate(robot.bodies):
        if body.parent in hand:
            hand.add(index)
    arm = {body.coordinate for index, body in enumerate(robot.bodies) if index == wrist or index not in hand}
    past = [name for k, name in enumerate(robot.joint_names) if k not in arm]
    named = [name for name in robot.joint_names if is_gripper(name)]
    return past or (named if robot.size > 1 and named == [robot.bodies[wrist].joint] else [])
