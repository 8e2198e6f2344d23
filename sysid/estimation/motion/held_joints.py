"""Find the stretches in which something outside the arm held or pushed a joint, as a grasp does the gripper."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.recording import FEWEST_SAMPLES, Recording
from sysid.estimation.motion.segments import ShootingSegment
from sysid.robot.robot import Robot
from sysid.signals.excursions import runs

# A contact keeps a joint this many times its usual error from its simulation, and this share of a large move. A
# hobby servo's stick-slip stays within that.
_TIMES_USUAL, _LEAST_ERROR = 10.0, 0.05
_BRIEFEST = 0.2  # s
_MARGIN = 0.1  # s, to each side, for its onset and the recovery
_SHAKEN = 3.0  # times its usual error: another joint that is off by this much meanwhile feels the contact too
_USUAL = 0.4  # the quantile of the errors that is usual, so that a gripper may hold something half of the time
_FRINGE = 0.3  # of the least error: a contact lasts as long as the error is above this
_STANDING = 0.1  # of a joint's RMS speed
_TIMES_TRAILING = 2.0  # times the distance from its goal that a moving joint seldom exceeds
_SELDOM = 0.9  # the quantile
_LEAST_LEFT = 0.2  # of a log: if less is free of stalls, they are rather the servos' way


def without_stalls(robot: Robot, recording: Recording) -> Recording:
    """Less the times at which a servo stands far from its goal.

    This takes no model. A fit that began with those times would explain them by a weak servo, and see no contact.
    """
    t, q = recording.t, recording.q
    reach = max(1, round(_MARGIN / recording.step))
    later, earlier = (np.clip(np.arange(len(t)) + shift, 0, len(t) - 1) for shift in (reach, -reach))
    speeds = np.abs(q[later] - q[earlier]) / (t[later] - t[earlier])[:, None]
    distances = np.abs(recording.inputs.values[np.searchsorted(recording.inputs.t, t)] - q)
    free = np.ones(len(t), bool)
    for joint in np.flatnonzero(recording.inputs.held):
        speed, distance = speeds[:, joint], distances[:, joint]
        usual_speed = np.sqrt(np.mean(speed**2))
        trailing = np.quantile(distance[speed >= min(usual_speed, speed.max())], _SELDOM)
        far = max(_TIMES_TRAILING * trailing, _LEAST_ERROR * robot.joints[joint].large_move)
        stalled = (speed < _STANDING * usual_speed) & (distance > far)
        for run in runs(distance > _FRINGE * far) if stalled.any() else ():
            if recording.step * stalled[run].sum() >= _BRIEFEST:
                free[max(run.start - reach, 0) : run.stop + reach] = False
    pieces = [
        slice(piece.start + run.start, piece.start + run.stop)
        for piece in recording.pieces
        for run in runs(free[piece])
        if run.stop - run.start >= FEWEST_SAMPLES
    ]
    if free.all() or sum(piece.stop - piece.start for piece in pieces) < _LEAST_LEFT * len(t):
        return recording
    return replace(recording, pieces=tuple(pieces))


def contacts_in(
    robot: Robot, segments: Sequence[ShootingSegment], errors: Sequence[Array], servos: Sequence[bool]
) -> list[ShootingSegment]:
    """The segments with their contacts marked. Only a servo comes back to its simulation after one."""
    sizes = [np.abs(error) for error in errors]
    usual = np.quantile(np.concatenate(sizes), _USUAL, axis=0)
    least = np.maximum(_TIMES_USUAL * usual, [_LEAST_ERROR * joint.large_move for joint in robot.joints])
    steps = [np.ptp(segment.t) / (len(segment.t) - 1) for segment in segments]
    # Each run of large errors: its joint, start and end, and the seconds for which the error is above the least.
    found = [
        [
            (joint, run.start, run.stop, step * np.sum(size[run, joint] > least[joint]))
            for joint in np.flatnonzero(np.logical_and(servos, (size > least).any(axis=0)))
            for run in runs(size[:, joint] > _FRINGE * least[joint])
        ]
        for size, step in zip(sizes, steps, strict=True)
    ]
    hindered = {joint for own in found for joint, _, _, seconds in own if seconds >= _BRIEFEST}
    marked = []
    for segment, size, step, own in zip(segments, sizes, steps, found, strict=True):
        touched, usable = np.zeros(size.shape, bool), np.ones(size.shape, bool)
        margin = round(_MARGIN / step)
        for joint, start, end, seconds in own:
            if joint in hindered and seconds > 0:  # where there is one long contact, brief ones are believed too
                touched[start:end, joint] = True
                shaken = size[start:end].mean(axis=0) > _SHAKEN * usual
                usable[max(start - margin, 0) : end + margin, shaken] = False
        usable[0] = False  # it is in the start's prior
        marked.append(segment._replace(usable=usable, touched=touched))
    return marked
