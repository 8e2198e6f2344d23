"""Design the commands to send to position servos.

They follow a designed path, which takes the arm through its poses and loads clear of every obstacle. On the way they
stop at several poses for the `exercises`. Each part is slowed or shrunk until it keeps every limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.excitation.design import LONGEST, check_driven, design_motion, design_times, slowed_times
from sysid.excitation.designed_motion import Design, back_up_unless_designed
from sysid.excitation.exercises import EXERCISES, Room, smoothed_ramp
from sysid.excitation.gaps import gap_meter
from sysid.excitation.limits import GENTLE, Envelope, PerJoint, per_joint
from sysid.excitation.servo_response import USUAL_FREQUENCY, ServoInspector, responses_of
from sysid.files import PathLike, check_output
from sysid.identification.fit import Fit
from sysid.logs.csv_writer import write_csv
from sysid.logs.motion import Commands
from sysid.notices import Notice, kind_of
from sysid.robot.limit_rules import with_mimics
from sysid.robot.robot import Robot
from sysid.simulation.reference import resampled
from sysid.wording import listed

SHORTEST = 10.0  # s
_PATH_SHARE = 0.3  # of the duration, at the path's own pace
_PATH_RATE = 100.0  # Hz
_SECONDS_A_POSE = 10.0  # of the duration
_SHORTEST_STAY = 2.0  # s at a pose, in which each exercise still has time to settle
_BRAKING = 0.25  # s, twice over, in which the commands come to rest on the path
_SHRINK, _TRIES = 0.85, 25
_SPARE = 0.97  # of a limit, that one part may use. The rest is for what is left of the part before.
_FAINT = 0.2  # an exercise that is shrunk further than this tells little


@dataclass(frozen=True, eq=False, repr=False)
class CommandDesign(Design, Commands):
    """It has no forecasts, and its `values` of torque are those that the servos are expected to give."""

    poses: int = 0  # at which it stops

    def save(self, path: PathLike) -> None:
        """Write our CSV, with the columns `<joint>_command`."""
        check_output(path, self.envelope.robot.source.files)
        if Path(path).suffix.lower() != ".csv":
            raise SysidError(f"{path}: give the commands a name that ends in .csv. A trajectory would smooth them.")
        back_up_unless_designed(path)
        write_csv(path, self.joint_names, self.t, command=self.q)


def design_commands(
    robot: Robot,
    *,
    duration: float = 60.0,
    rate: float = 50.0,
    seed: int = 0,
    joints: Sequence[str] | None = None,
    lower: PerJoint = None,
    upper: PerJoint = None,
    max_speed: PerJoint = None,
    max_acceleration: PerJoint = None,
    max_jerk: PerJoint = None,
    max_torque: PerJoint = None,
    margin: float = 0.05,
    start: PerJoint = None,
    floor: float | None = None,
    boxes: Sequence[Sequence[float]] = (),
    prior: Fit | None = None,
    iterations: int = 150,
    slow: float = 1.0,
) -> CommandDesign:
    """Safe goal positions, from rest to rest, that show the servos' gain, damping, delay, friction and limits.

    The options are those of `design_motion`, but a gripper moves too. A `prior` says how the servos will answer.
    """
    if not isinstance(robot, Robot) or not isinstance(prior, Fit | None):
        raise SysidError("Commands are designed for a robot. Give what load_robot returns, and any fit as prior=fit.")
    if not SHORTEST <= duration <= LONGEST:
        raise SysidError(f"--duration must be from {SHORTEST:g} to {LONGEST:g} s for servos, and not {duration:g}.")
    if prior:
        check_driven(prior.robot, None)
    joints = joints or (prior.robot if prior else robot).joint_names
    if prior and tuple(joints) != prior.robot.joint_names:
        raise SysidError(f"The earlier fit has the joints {listed(prior.robot.joint_names)}. Leave out --joints.")
    t = design_times(duration, rate, len(joints))
    played = slowed_times(t, slow, rate, len(joints))
    path = design_motion(
        robot,
        duration=_PATH_SHARE * duration,
        rate=_PATH_RATE,
        seed=seed,
        joints=joints,
        lower=lower,
        upper=upper,
        max_speed=max_speed,
        max_acceleration=max_acceleration,
        max_jerk=max_jerk,
        max_torque=max_torque,
        margin=margin,
        start=start,
        floor=floor,
        boxes=boxes,
        iterations=iterations,
    )
    robot, poses = path.envelope.robot, round(duration / _SECONDS_A_POSE)
    envelope = _stated(path.envelope, max_acceleration, max_jerk)
    stiffness, damping, known = responses_of(robot, prior, path.q[0])
    with gap_meter(robot) as gauge:
        inspector = ServoInspector(envelope, replace(path.inspector, gauge=gauge), rate, stiffness, damping)
        command, shares = _commands(inspector, path, poses, len(t), np.random.default_rng([seed, 1]))
        if slow > 1:
            command = _slowed(command, len(played))
        if breach := inspector.breach(command):
            raise SysidError(f"No safe commands: {breach.message}. Check {breach.option}, or try another --seed.")
        gap, values = inspector.inspector.least_gap(command), inspector.values(command)
    notices = [notice for notice in path.notices if kind_of(notice) != GENTLE]
    notices += _notices(envelope, shares, known)
    design = replace(
        path,
        t=played,
        q=command,
        qd=values[1],
        qdd=values[2],
        envelope=envelope,
        values=values,
        gap=gap,
        goal="position servos",
        gain=np.nan,
        noise=np.full(robot.size, np.nan),
        forecasts=(),
        notices=tuple(notices),
        slow=slow,
    )
    return CommandDesign(**vars(design), poses=poses)


def _stated(envelope: Envelope, acceleration: PerJoint, jerk: PerJoint) -> Envelope:
    """Without the gentle defaults of acceleration and jerk, under which no command could step."""
    robot, reach = envelope.robot, envelope.reach.copy()
    limits = [with_mimics(robot, name) for name in robot.joint_names]
    reach[2] = np.fmin([min(own.acceleration, own.deceleration) for own in limits], per_joint(robot, acceleration, ""))
    reach[3] = np.fmin([own.jerk for own in limits], per_joint(robot, jerk, ""))
    return replace(envelope, reach=reach)


def _commands(
    inspector: ServoInspector, path: Design, poses: int, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """(count, joints), and for each joint the mean share of the exercises' size that the limits left."""
    stops = np.linspace(0, path.t[-1], poses + 2)
    travels = [_travel(inspector, path, start, end) for start, end in pairwise(stops)]
    spare = count - sum(map(len, travels))
    if spare < _SHORTEST_STAY * inspector.rate * poses:
        raise SysidError(
            "No safe commands: the servos must travel so slowly that no time is left for anything else. "
            "Lower --max-speed, which makes the path shorter, or raise --rate, which makes the commands smoother."
        )
    ends = np.cumsum([0, *np.tile(list(EXERCISES.values()), poses)])
    lengths = iter(np.diff(np.round(spare * ends / ends[-1]).astype(int)).tolist())
    parts, shares = [], []
    for travel in travels[:-1]:
        parts.append(travel)
        pose, inward = travel[-1], np.where(travel[-1] > inspector.envelope.centre[0], -1.0, 1.0)
        for exercise in EXERCISES:
            length = next(lengths)
            offsets = np.column_stack([exercise(length, inspector.rate, room, rng) for room in _rooms(inspector)])
            shares.append(_allowed_share(inspector, pose, inward * offsets))
            parts.append(pose + inward * offsets * shares[-1])
    return np.vstack([*parts, travels[-1]]), np.mean(shares, axis=0)


def _rooms(inspector: ServoInspector) -> list[Room]:
    """Towards mid-travel there is always half the travel."""
    joints, allowed = inspector.envelope.robot.joints, _SPARE * inspector.envelope.allowed[:4].T
    return [Room(joint.large_move, *own) for joint, own in zip(joints, allowed.tolist(), strict=True)]


def _travel(inspector: ServoInspector, path: Design, start: float, end: float) -> Array:
    """From rest to rest between two times of the path, at its own pace if that is safe."""
    envelope = inspector.envelope
    for pace in _SHRINK ** np.arange(_TRIES // 2):
        lengths = np.array([end - start, _BRAKING, _BRAKING]) * inspector.rate / pace
        share = np.append(0.0, smoothed_ramp(np.ceil(lengths).astype(int).tolist()))
        command = resampled(path, start + (end - start) * share).q
        command = command.clip(envelope.centre[0] - envelope.allowed[0], envelope.centre[0] + envelope.allowed[0])
        if inspector.strain(command).max() <= _SPARE and not inspector.breach(command):
            break
    return command


def _allowed_share(inspector: ServoInspector, pose: Array, offsets: Array) -> Array:
    """(joints,). A joint that is past a limit of its own shrinks alone, and for a collision all do."""
    share = np.ones(len(pose))
    for _ in range(_TRIES):
        command = pose + offsets * share
        strained = inspector.strain(command) > _SPARE
        if not strained.any() and not inspector.breach(command):
            return share
        alone = strained.any() and share[strained].min() > _FAINT  # or else it is the others that shake it
        share = np.where(strained | (not alone), _SHRINK * share, share)
    return 0 * share


def _slowed(command: Array, count: int) -> Array:
    """By a B-spline, which neither overshoots nor is steeper than its points."""
    from scipy.interpolate import BSpline

    points = np.pad(command, [(2, 2), (0, 0)], mode="edge")
    return BSpline(np.arange(len(points) + 4), points, 3)(np.linspace(3, len(points), count))


def _notices(envelope: Envelope, shares: Array, known: bool) -> list[str]:
    names, notices = np.array(envelope.robot.joint_names), list[str]()
    if abrupt := names[np.isinf(envelope.reach[2])].tolist():
        words = (
            f"The commands of {listed(abrupt, 6)} step and lunge at the speed limit. --max-acceleration softens that."
        )
        notices.append(Notice("abrupt-commands", words))
    if not known:
        words = (
            f"The torque and the clearances are checked for servos that answer like hobby ones, at {USUAL_FREQUENCY:g} "
            "rad/s. A stiffer servo pulls harder, up to its own limit. With --prior they are checked for yours."
        )
        notices.append(Notice("assumed-servos", words))
    if faint := names[shares < _FAINT].tolist():
        words = f"The limits or the obstacles leave little of the steps and sweeps of {listed(faint, 6)}."
        notices.append(Notice("faint-exercises", words))
    return notices
