"""A first pass over a log, which fixes how it will be cleaned and filtered."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.logs.log import Log
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.signals.bandwidth import Bandwidth, bandwidth_of
from sysid.signals.channel import Channel, position_channel, torque_channel
from sysid.signals.dead import plateau_of
from sysid.signals.glitches import clipping, texture_of
from sysid.signals.resample import cubic
from sysid.signals.stale import Stale, on_robots_clock, stale_rows
from sysid.signals.timeline import FEWEST, Timeline, timeline_of
from sysid.wording import counted

_WINDOW, _WINDOWS, _RATE = 20.0, 24, 200.0  # of the spectrum: s, how many at the most, Hz
_STRETCH, _STRETCHES = 20, 1000  # that stand for the whole log: samples, and how many at the most


@dataclass(frozen=True, eq=False)
class Survey:
    position: Channel
    torque: Channel  # its samples are those of the position, and more where only the position was stale
    clipped: Array  # (joints, 2): the levels at which the torque is held

    def bandwidth(self) -> Bandwidth | None:
        """From the windows in which the arm moves most. None if no piece of the log is long enough for one."""
        position = self.position
        t, step = position.timeline.t, position.step
        pieces = position.pieces(max(10 * step, 0.1))
        size = max(16, min(round(_WINDOW / step), np.diff(pieces).max(initial=0) // 2))
        starts = np.array([s for first, end in pieces for s in range(first, end - size + 1, size // 3)], int)
        if not len(starts):
            return None
        picks = starts[:, None] + np.arange(0, size, 1 + size // 16)
        glances = position.timeline.take(position.values, picks.ravel()).reshape(-1, *picks.shape)
        starts = starts[np.argsort(-np.abs(np.diff(glances)).sum(axis=(0, 2)), kind="stable")[:_WINDOWS]]
        stride = int(np.clip(1 / (_RATE * step) + 1e-3, 1, size // 16))
        windows = [slice(start, start + size, stride) for start in starts]
        grid = np.linspace(0, min(np.ptp(t[where]) for where in windows), len(t[windows[0]]))
        even = [cubic(t[where] - t[where.start], position.take(where), grid) for where in windows]
        found = bandwidth_of(np.stack(even, axis=1), 1 / grid[1])
        return found._replace(floor=found.floor / stride)


def survey_of(robot: Robot, log: Log) -> Survey:
    revolute = np.array([joint.kind == "revolute" for joint in robot.joints])
    positions = torques = timeline_of(log, robot.joint_names)
    q, tau = _stretches(positions, log, revolute)
    texture = texture_of(q[:, _busy(q)])
    stale = stale_rows(positions, log.q, texture.resolution)
    if stale.rows.any() and np.sum(~stale.rows) >= FEWEST:
        positions, torques = _fresh(positions, log, stale)
        q, tau = _stretches(positions, log, revolute)
        texture = texture_of(q[:, _busy(q)])
    torque_texture = texture_of(tau[:, _busy(q)])
    torque_texture.bend[_mostly_one_value(q, tau)] = np.inf  # the few readings of a dead sensor are not spikes
    return Survey(
        position_channel(positions, log.q, texture, revolute),
        torque_channel(torques, log.torque, torque_texture),
        np.array([clipping(torque.ravel()) for torque in tau]),
    )


def _fresh(timeline: Timeline, log: Log, stale: Stale) -> tuple[Timeline, Timeline]:
    """The timelines of position and torque, which are one if they go stale together.

    A torque that is held at a rate of its own stays as it was logged: a drive may really hold it so.
    """
    held, count = timeline.repeats(log.torque), stale.rows.sum()
    together = np.sum(held & stale.rows) > 0.9 * count
    if together and not (stale.is_regular and held[~stale.rows].mean() > 0.5):
        fresh = timeline.without(stale.rows, "repeating an old reading while the arm moved")
        fresh = on_robots_clock(fresh, timeline) if stale.is_regular else fresh
        return fresh, fresh
    notice = Notice(
        "held-position", f"Interpolated the position in {counted(count, 'row')} where it was held while the arm moved."
    )
    fresh = timeline.only(~stale.rows).saying(notice)
    return on_robots_clock(fresh, timeline) if stale.is_regular else fresh, timeline


def _stretches(timeline: Timeline, log: Log, revolute: Array) -> tuple[Array, Array]:
    """Position and torque from all over the log, (joints, stretches, samples)."""
    count = len(timeline.t)
    starts = np.linspace(0, count - _STRETCH, min(_STRETCHES, count // _STRETCH)).astype(int)
    picks = (starts[:, None] + np.arange(_STRETCH)).ravel()
    q, tau = (timeline.take(x, picks).reshape(len(revolute), -1, _STRETCH) for x in (log.q, log.torque))
    for joint in np.flatnonzero(revolute & (np.ptp(q, axis=(1, 2)) > 5.5)):
        q[joint] = np.unwrap(q[joint])
    return q, tau


def _busy(q: Array) -> Array:
    """The stretches in which a joint clearly moves, so that a long rest does not set the norm. All, if few do."""
    busy = (np.abs(q[..., -1] - q[..., 0]) > 4 * np.abs(np.diff(q[..., :8], 2)).mean(axis=2)).any(axis=0)
    return busy | (busy.sum() < 10)


def _mostly_one_value(q: Array, tau: Array) -> list[bool]:
    """For each joint, whether its torque is, in the stretches in which it moves."""
    moves = np.abs(q[:, :, -1] - q[:, :, 0])
    high_moves = np.quantile(moves[:, _busy(q)], 0.95, axis=1)
    return [plateau_of(*own).share > 0.5 for own in zip(tau, moves, high_moves, strict=True)]
