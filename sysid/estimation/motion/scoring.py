"""How well a fit simulates its logs, and the band that holds its errors."""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.segments import ShootingSegment
from sysid.estimation.motion_record import Contact, PositionErrors
from sysid.estimation.records import Scores
from sysid.signals.excursions import runs

# The band is drawn to hold this share of the held-out blocks' errors at 95%, since other motions bring other errors.
_HELD = 0.975
_JOINED = 0.5  # s: contacts with a shorter pause between them are one


def position_errors(
    segments: Sequence[ShootingSegment], recordings: Sequence[Recording], errors: Array
) -> PositionErrors:
    """`errors` is (samples, joints, 3): in training, held out, and of the description."""
    usable = np.concatenate([segment.usable for segment in segments])
    commands = []
    for segment in segments:
        inputs = recordings[segment.recording].inputs
        commands.append(np.where(inputs.held, inputs.values[np.searchsorted(inputs.t, segment.t)] - segment.q, np.nan))
    every = np.dstack([errors, np.concatenate(commands)])
    return PositionErrors(*(np.einsum("sjk,sj->kj", np.abs(every), usable) / np.maximum(usable.sum(axis=0), 1)))


def scores_of(segments: Sequence[ShootingSegment], errors: Array) -> Scores:
    """‖q − q̂‖ / ‖q − its mean‖."""
    usable = np.concatenate([segment.usable for segment in segments])
    q = np.concatenate([segment.q for segment in segments])
    motion = np.sum(usable * (q - q.mean(axis=0)) ** 2, axis=0)
    motion = np.append(motion, motion.sum())
    squares = np.einsum("sjk,sj->kj", errors**2, usable)
    squares = np.column_stack([squares, squares.sum(axis=1)])
    shares = np.divide(squares, motion, out=np.full(squares.shape, np.nan), where=motion > 1e-20)
    return Scores(*(tuple(row) for row in np.sqrt(shares).tolist()))


def band_of(segments: Sequence[ShootingSegment], errors: Array, noise: Array) -> Array:
    """(joints, 2), as `MotionRecord.band`, from the held-out errors (samples, joints)."""
    usable = np.concatenate([segment.usable for segment in segments])
    parts = np.split(errors, np.cumsum([len(segment.t) for segment in segments])[:-1])
    speeds = np.concatenate([speed_of(s.t, s.q + part) for s, part in zip(segments, parts, strict=True)])
    band = np.zeros((len(noise), 2))
    for joint in np.flatnonzero(usable.any(axis=0)):
        size, speed = np.abs(errors[usable[:, joint], joint]), speeds[usable[:, joint], joint]
        slope = np.cov(size, speed, bias=True)[0, 1] / (speed.var() + 1e-30)
        slope = np.clip(slope, 0, 0.7 * size.mean() / (speed.mean() + 1e-30))
        shape = np.array([size.mean() - slope * speed.mean() + 1e-30, slope])
        beyond_noise = np.sqrt(((size / 1.96) ** 2 - noise[joint] ** 2).clip(0))
        band[joint] = shape * np.quantile(beyond_noise / (shape[0] + shape[1] * speed), _HELD)
    return band


def speed_of(t: Array, q: Array) -> Array:
    """|q̇| of a simulated motion, (samples, joints)."""
    return np.abs(np.gradient(q, t, axis=0)) if len(t) > 1 else np.zeros(q.shape)


def contacts_of(segments: Sequence[ShootingSegment], recordings: Sequence[Recording]) -> tuple[Contact, ...]:
    found: list[Contact] = []
    for joint in range(segments[0].q.shape[1]):
        for segment in segments:
            name = recordings[segment.recording].record.name
            for run in runs(segment.touched[:, joint]):
                start, end = float(segment.t[run.start]), float(segment.t[run.stop - 1])
                if found and found[-1][:2] == (name, joint) and 0 <= start - found[-1].end < _JOINED:
                    start = found.pop().start
                found.append(Contact(name, joint, start, end))
    return tuple(found)
