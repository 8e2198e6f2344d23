"""Recordings cut into short segments, each simulated from its own start, so that no error has time to grow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.schedule import Schedule, schedule_of
from sysid.estimation.motion.recording import FEWEST_SAMPLES, Recording
from sysid.robot.robot import Robot

SERVO_STEP = 0.005  # s. Against MuJoCo at 0.1 ms, an SO-101 is then off by a tenth of its encoders' step.
FREE_STEP = 0.0025  # s: where no servo pulls the arm back, the integrator's error adds up
# s: the steps from which slopes are taken. They steer the search, and the errors say where it ends.
_COARSE_SERVO_STEP, _COARSE_FREE_STEP = 0.02, 0.005
MOST_BLOCKS = 24  # of time, which the jackknife leaves out in turn

# A servo forgets its start, so its segments are as long as still gives enough blocks. Sticking takes seconds to show.
_SERVO_SECONDS = (1.0, 8.0)
_FREE_SECONDS = 0.6  # a double pendulum's error doubles in about a third of this
_SHIFT = 0.2  # of a segment: how far a cut may move to find a calm command
_CALM = 0.3  # s: for which the command is watched before a cut
_NEIGHBOURS = 3  # samples to each side, from which a start's speed is taken
_SPEED_DOUBT = 0.3  # of the speeds among those samples


class ShootingSegment(NamedTuple):
    recording: int
    block: int
    t: Array  # (samples,)
    q: Array  # (samples, joints)
    schedule: Schedule
    coarse: Schedule  # with longer steps, for slopes
    start: Array  # (2·joints,): the position and speed that were measured
    start_std: Array
    usable: Array  # (samples, joints) of bool
    touched: Array  # likewise: where something outside the arm holds or pushes the joint


def segments_of(robot: Robot, recordings: Sequence[Recording], seconds: float | None = None) -> list[ShootingSegment]:
    """Each is about `seconds` long, or by default as long as suits a fit."""
    total = sum(recording.record.seconds for recording in recordings)
    all_servos = all(recordings[0].inputs.held)
    if seconds is None:
        seconds = float(np.clip(total / MOST_BLOCKS, *_SERVO_SECONDS)) if all_servos else _FREE_SECONDS
    steps = (SERVO_STEP, _COARSE_SERVO_STEP) if all_servos else (FREE_STEP, _COARSE_FREE_STEP)
    spans = [
        (index, piece, span)
        for index, recording in enumerate(recordings)
        for piece in recording.pieces
        for span in _spans(recording, piece, seconds)
    ]
    blocks = min(len(spans), MOST_BLOCKS)
    segments = []
    for k, (index, piece, span) in enumerate(spans):
        recording = recordings[index]
        t, q = recording.t[span], recording.q[span]
        fine, coarse = (schedule_of(t, recording.inputs, step) for step in steps)
        start, start_std = _start(recording, piece, span.start)
        usable, touched = np.ones(q.shape, bool), np.zeros(q.shape, bool)
        usable[0] = False  # it is in the start's prior
        segments.append(
            ShootingSegment(index, k * blocks // len(spans), t, q, fine, coarse, start, start_std, usable, touched)
        )
    return segments


def _spans(recording: Recording, piece: slice, seconds: float) -> list[slice]:
    """A servo's goal is not measured, so the cuts are where it is most likely to have caught up with the command."""
    samples = piece.stop - piece.start
    count = max(1, min(round(samples * recording.step / seconds), samples // FEWEST_SAMPLES))
    cuts = np.linspace(piece.start, piece.stop, count + 1).round().astype(int)
    if any(recording.inputs.held):
        t, commands = recording.inputs.t, recording.inputs.values
        path = np.cumsum(np.abs(np.diff(commands, axis=0, prepend=commands[:1])).sum(axis=1))
        shift = int(_SHIFT * samples / count)
        for k in range(1, count):
            near = recording.t[cuts[k] - shift : cuts[k] + shift + 1]
            cuts[k] += np.argmin(np.interp(near, t, path) - np.interp(near - _CALM, t, path)) - shift
    return [slice(start, end) for start, end in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True)]


def _start(recording: Recording, piece: slice, sample: int) -> tuple[Array, Array]:
    """From a cubic through the nearest samples. A spike among them widens the doubt."""
    first = max(piece.start, sample - _NEIGHBOURS)
    near = slice(first, first + 2 * _NEIGHBOURS + 1)
    t, q = recording.t[near] - recording.t[sample], recording.q[near]
    powers = np.vander(t / np.ptp(t), 4, increasing=True)
    cubic = np.linalg.lstsq(powers, q, rcond=None)[0]
    position_std = np.maximum(recording.noise, np.abs(q - powers @ cubic).max(axis=0))
    speeds = np.abs(np.diff(q, axis=0) / np.diff(t)[:, None]).max(axis=0)
    speed_std = position_std * len(t) / np.ptp(t) + _SPEED_DOUBT * speeds
    return np.concatenate([cubic[0], cubic[1] / np.ptp(t)]), np.concatenate([position_std, speed_std])
