"""A quick look at a log, which fixes how it will be cleaned and filtered."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.bandwidth import Bandwidth, bandwidth_of
from sysid.signals.glitches import Wraps, clipping, remove_spikes, roughness, wraps_of
from sysid.signals.resample import linear
from sysid.signals.timeline import Timeline, timeline_of

_WINDOW, _WINDOWS, _RATE = 20.0, 24, 200.0  # of the spectrum: s, how many at the most, Hz


@dataclass(frozen=True, eq=False)
class Survey:
    log: Log
    timeline: Timeline
    wraps: tuple[Wraps, ...]
    rough_q: Array  # (joints,): see `roughness`
    rough_tau: Array
    clipped: Array  # (joints, 2): the levels at which the torque is held
    stuck: Array  # (joints,): the share of the moving samples in which the torque has its commonest value

    def positions(self, where: slice) -> tuple[Array, Array]:
        """Unwrapped and without spikes, (joints, samples), and where those were."""
        q = self.timeline.take(self.log.q, where)
        for angle, wraps in zip(q, self.wraps, strict=True):
            wraps.undo(angle, np.arange(where.start, where.stop, where.step) if len(wraps.after) else wraps.after)
        return q, remove_spikes(q, self.rough_q) if where.step is None else np.zeros((2, 0), int)

    def bandwidth(self) -> Bandwidth:
        """From the windows in which the arm moves most."""
        t, step = self.timeline.t, self.timeline.step
        pieces = self.timeline.pieces(max(10 * step, 0.1))
        longest = max(pieces, key=lambda piece: piece.stop - piece.start)
        size = max(16, min(round(_WINDOW / step), (longest.stop - longest.start) // 2))
        starts = [s for p in pieces for s in range(p.start, p.stop - size + 1, size // 3)] or [0]
        glances = (self.timeline.take(self.log.q, slice(s, s + size, 1 + size // 16)) for s in starts)
        busiest = np.argsort([-np.abs(np.diff(glance)).sum() for glance in glances], kind="stable")[:_WINDOWS]
        stride = max(1, int(1 / (_RATE * step)))
        span = min(t[starts[k] + size - 1] - t[starts[k]] for k in busiest)
        grid = np.linspace(0, span, size // stride)
        windows = []
        for k in busiest:
            where = slice(starts[k], starts[k] + size)
            windows.append(linear(t[where] - t[where.start], self.positions(where)[0], grid))
        found = bandwidth_of(np.stack(windows, axis=1), 1 / grid[1])
        return found._replace(floor=found.floor / stride)


def survey_of(robot: Robot, log: Log) -> Survey:
    timeline = timeline_of(log, robot.joint_names)
    count, rows = len(timeline.t), slice(None) if timeline.rows is None else timeline.rows
    wraps = tuple(
        wraps_of(angle[rows] if joint.kind == "revolute" else np.zeros(1))
        for joint, angle in zip(robot.joints, log.q.T, strict=True)
    )
    starts = np.unique(np.linspace(0, count - 20, min(1000, count // 20)).astype(int))
    picks = (starts[:, None] + np.arange(20)).ravel()
    q, tau = (timeline.take(x, picks).reshape(robot.size, -1, 20) for x in (log.q, log.tau))
    moves = np.abs(q[:, :, -1] - q[:, :, 0])
    moving = moves > 0.2 * np.quantile(moves, 0.95, axis=1, keepdims=True)
    stuck = [
        np.unique(torque[now], return_counts=True)[1].max() / torque[now].size if now.any() else 0.0
        for torque, now in zip(tau, moving, strict=True)
    ]
    clipped = np.array([clipping(torque.ravel()) for torque in tau])
    return Survey(log, timeline, wraps, roughness(q), roughness(tau), clipped, np.array(stuck))
