"""What shows in a log's signals one at a time, before any fit."""

from collections.abc import Collection, Iterator

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.raw import never_moved
from sysid.diagnostics.stopping import fatal, stop_at
from sysid.errors import Finding, Message
from sysid.logs.log import Log
from sysid.robot.robot import Joint, Robot
from sysid.signals.condition import JointCondition, condition_of
from sysid.signals.dead import TINY, driven_samples
from sysid.signals.prepare import Signals
from sysid.wording import listed

_DEAD_REMEDY = (
    "A dead torque is not used. Check the sensor, or choose other columns with --effort. "
    "If the joint has no motor, pass --passive, and its zero torque counts as data."
)

_CREEPING = 0.03  # of a joint's high speed: while every joint is slower, the arm is at rest
_HELD = 0.004  # of the motion, at a level: a torque that is zero only at rest is not clipped
_CLEAR_SPEED = 6  # standard deviations of the encoder's noise in one step
_OFTEN = 0.2  # of the samples: a joint that moves clearly in fewer has no path to judge
_RETURN = 0.02  # of a joint's path: with less than this the other way, it moved one way


def screen(robot: Robot, log: Log, signals: Signals, ignore: Collection[str] = ()) -> tuple[tuple[Finding, ...], Array]:
    """The findings, and the joints whose torque is not to be used, (joints,) of bool.

    With "dead" in `ignore`, a torque that seems dead is used all the same, if it varies at all.
    """
    condition = condition_of(robot, signals)
    if not condition.moved.any():
        raise fatal([never_moved(log.name, robot, condition.travel)])
    found, dead = _dead(log.name, robot, condition, ignore)

    raw, speed = condition.readings.raw, condition.readings.states[1]
    pace = np.abs(speed[:, condition.moved])
    in_motion = np.any(pace >= _CREEPING * np.quantile(pace, 0.98, axis=0), axis=1)
    in_motion &= driven_samples(raw[:, condition.moved])
    least_speeds = _CLEAR_SPEED * condition.encoder_noise * signals.rate
    for j, joint in enumerate(robot.joints):
        if not condition.moved[j]:
            found.append(_still(log.name, joint, condition.travel[j]))
        elif not dead[j]:
            found += _clipped(log.name, joint, raw[in_motion, j], signals.clipped[j])
            found += _one_way(log.name, joint, speed[:, j], least_speeds[j])
    return tuple(found), dead


def _dead(name: str, robot: Robot, condition: JointCondition, ignore: Collection[str]) -> tuple[list[Finding], Array]:
    """As `screen`, for the dead torques alone. Raises if no other is left."""
    names, symptoms = robot.joint_names, condition.dead
    varying = [j for j in symptoms if np.ptp(condition.readings.raw[:, j]) > TINY]
    used_anyway = varying if "dead" in ignore else []
    left_out = [j for j in symptoms if j not in used_anyway]
    if len(left_out) == condition.moved.sum():
        message = Message(
            name,
            f"the torque of every joint that moves is dead. At {names[left_out[0]]}, {symptoms[left_out[0]]}. "
            "Check that the driver reports effort, or choose other columns with --effort. If the arm swung freely, "
            "list its joints after --passive.",
        )
        all_dead = [Finding("dead", tuple(names[j] for j in left_out), message)]
        if varying:
            stop_at(all_dead, ignore)
        raise fatal(all_dead)

    found = []
    for j in left_out:
        message = Message(name, f"the torque of {names[j]} is dead: {symptoms[j]}.")
        found.append(Finding("dead", (names[j],), message))
    if found:
        found[-1] = found[-1].followed_by(_DEAD_REMEDY)  # once for all
    for j in used_anyway:  # such a finding lists no joint, since those of a `dead` finding were left out
        message = Message(name, f"the torque of {names[j]} was used as asked, though it seems dead: {symptoms[j]}.")
        found.append(Finding("dead", (), message))
    return found, np.isin(np.arange(robot.size), left_out)


def _still(name: str, joint: Joint, travel: float) -> Finding:
    message = Message(
        name,
        f"{joint.name} never moved (its travel is {travel:.2g} {joint.position_unit}), so its friction is "
        "unknown and its link is from the prior. Add a log in which it moves; `sysid excite` designs one.",
    )
    return Finding("still", (joint.name,), message)


def _clipped(name: str, joint: Joint, raw: Array, levels: Array) -> Iterator[Finding]:
    shares = [np.mean(raw <= levels[0]), np.mean(raw >= levels[1])]
    if held := [f"{level:.4g}" for level, share in zip(levels, shares, strict=True) if share > _HELD]:
        message = Message(
            name,
            f"the torque of {joint.name} is clipped at {listed(held)} {joint.torque_unit} in {sum(shares):.1%} "
            "of the motion, which is left out. Record a gentler one (`sysid excite --max-acceleration`), or widen the "
            "sensor's range.",
        )
        yield Finding("clipped", (joint.name,), message)


def _one_way(name: str, joint: Joint, speed: Array, least_speed: float) -> Iterator[Finding]:
    clear = speed[np.abs(speed) > least_speed]
    if len(clear) <= _OFTEN * len(speed):
        return
    forward = clear[clear > 0].sum() / np.abs(clear).sum()
    if min(forward, 1 - forward) < _RETURN:
        message = Message(
            name,
            f"{joint.name} moved one way only ({max(forward, 1 - forward):.0%} of its path), so its "
            "friction cannot be told from an offset or from gravity. Add a log in which it moves back.",
        )
        yield Finding("one-way", (joint.name,), message)
