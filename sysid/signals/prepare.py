"""From a raw log to clean, even, differentiated signals at a rate that suits its motion."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.errors import Finding, SysidError
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.bandwidth import Bandwidth
from sysid.signals.filters import STENCIL, decimate, derivatives
from sysid.signals.glitches import remove_spikes
from sysid.signals.resample import cubic, is_even, linear, middle
from sysid.signals.survey import Survey, survey_of

REACH = 5  # of the filter that lowers the rate
HARMONICS = 4.0  # the band to fit, over the motion's frequency
_OVERSAMPLING = 12  # the working rate over that band
_FEWEST_CYCLES = 40  # of the band's top frequency in a log: fewer leave too little to tell the noise from
_CHUNK = 2**14  # raw samples at a time
_SHORTEST = 16  # samples in a segment


@dataclass(frozen=True, eq=False)
class Segment:
    """An unbroken stretch, evenly sampled. All but `t` are (samples, joints), and all passed the same filter."""

    t: Array  # s from the log's start
    q: Array
    qd: Array
    qdd: Array
    tau: Array
    raw: Array  # the unfiltered torque sample nearest to each time
    clipped: Array  # of bool


@dataclass(frozen=True, eq=False)
class Signals:
    segments: tuple[Segment, ...]
    rate: float  # Hz, of the segments
    stride: int  # their samples for each row that is fitted
    logged_rate: float
    bandwidth: Bandwidth
    clipped: Array  # (joints, 2): the levels at which the torque is held; infinite where it is not
    stuck: Array  # (joints,): the share of the moving samples in which the torque has its commonest value
    notices: tuple[str, ...]

    @property
    def cutoff(self) -> float:
        """The top of the band that is fitted, in Hz."""
        return self.rate / self.stride / 2

    @property
    def torque_floor(self) -> Array:
        """The torque's noise above the segments' band, (joints,), as a one-sided density in N²·m²/Hz."""
        if self.logged_rate < 1.5 * self.rate:
            return np.var(np.diff(self.joined("raw"), 2, axis=0), axis=0) / (3 * self.logged_rate)
        fast = np.quantile(np.abs(self.joined("raw") - self.joined("tau")), 0.8, axis=0) / 1.2816
        return 2 * fast**2 / (self.logged_rate - self.rate)

    def joined(self, field: str) -> Array:
        return np.concatenate([getattr(segment, field) for segment in self.segments])


def prepare(robot: Robot, log: Log, *, cutoff: float | None = None) -> Signals:
    """The band is chosen from the motion, unless `cutoff` gives it in Hz."""
    if log.q.shape[1] != robot.size:
        raise SysidError(
            f"{log.name}: it has {log.q.shape[1]} joints, but {robot.name} has {robot.size} "
            f"({', '.join(robot.joint_names)}). Choose the logged ones with joints=[...]."
        )
    survey = survey_of(robot, log)
    timeline, bandwidth = survey.timeline, survey.bandwidth()
    logged_rate = 1 / timeline.step
    cutoff = cutoff or max(HARMONICS * bandwidth.motion, _FEWEST_CYCLES * logged_rate / len(timeline.t))
    cutoff = min(cutoff, logged_rate / 6)
    factor = max(1, int(logged_rate / (_OVERSAMPLING * cutoff)))
    pieces = timeline.pieces(max(3.5 * timeline.step, 0.15 / cutoff))
    steps = [(timeline.t[p.stop - 1] - timeline.t[p.start]) / max(1, p.stop - p.start - 1) for p in pieces]
    step = steps[int(np.argmax([p.stop - p.start for p in pieces]))]
    spikes, segments = np.zeros(robot.size, int), []
    for piece in pieces:
        if segment := _segment(survey, piece, step, factor, spikes):
            segments.append(segment)
    progress.report("filtering", 1)
    if not segments:
        message = f"{log.name}: no stretch between its {len(pieces) - 1} gaps is long enough. Record without pauses."
        raise SysidError(message, [Finding("gaps", (), message)])
    notices = (*timeline.notices, *_notices(robot, survey, len(pieces), len(segments), spikes))
    stride = max(3, round(1 / (2 * cutoff * step * factor)))
    return Signals(
        tuple(segments), 1 / (step * factor), stride, 1 / step, bandwidth, survey.clipped, survey.stuck, notices
    )


def _segment(survey: Survey, piece: slice, step: float, factor: int, spikes: Array) -> Segment | None:
    t = survey.timeline.t[piece]
    reach = REACH * (factor > 1)
    if (t[-1] - t[0]) / (step * factor) < _SHORTEST + 2 * (reach + STENCIL) or len(t) < _SHORTEST:
        return None
    centre = middle(len(t))
    even = abs((t[-1] - t[0]) / (len(t) - 1) / step - 1) < 1e-4
    even = even and is_even(t, survey.positions(slice(piece.start + centre.start, piece.start + centre.stop))[0])
    count = (len(t) if even else int((t[-1] - t[0]) / step) + 1) // factor
    parts = []
    for first, last in _chunks(count, factor, max(2 * reach - 1, 0)):
        q, tau, raw = _on_grid(survey, piece, np.arange(first * factor, last * factor), None if even else step, spikes)
        low, high = survey.clipped.T[:, :, None]
        held = (raw <= low) | (raw >= high) if np.isfinite(survey.clipped).any() else None
        if factor > 1:
            q, tau = decimate(q, factor, reach), decimate(tau, factor, reach)
        kept = slice(reach, reach + q.shape[1])
        held = np.zeros(q.shape, bool) if held is None else held.reshape(len(q), -1, factor).any(axis=2)[:, kept]
        parts.append((q, tau, raw[:, ::factor][:, kept].copy(), held))
        progress.report("filtering", 0.999 * (t[0] + last * factor * step) / survey.timeline.t[-1])
    q, *others = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
    states = derivatives(q, 1 / (step * factor))
    times = t[0] + (reach + STENCIL + np.arange(states.shape[-1])) * step * factor
    return Segment(times, *(x.T for x in states), *(x[:, STENCIL:-STENCIL].T for x in others))


def _chunks(count: int, factor: int, overlap: int) -> Iterator[tuple[int, int]]:
    """Ranges of `count` blocks of `factor` samples, each reaching `overlap` blocks into the next."""
    edges = np.linspace(0, count - overlap, 1 + max(1, (count - overlap) // max(_CHUNK // factor, 10 * overlap)))
    return ((int(a), int(b) + overlap) for a, b in zip(edges, edges[1:], strict=False))


def _on_grid(survey: Survey, piece: slice, ticks: Array, step: float | None, spikes: Array) -> tuple[Array, ...]:
    """Position, torque and raw torque, each (joints, ticks). Without a `step`, the piece's samples are the ticks."""
    t = survey.timeline.t
    first, last = piece.start + ticks[0], piece.start + ticks[-1]
    if step:
        grid = t[piece.start] + ticks * step
        first, last = np.searchsorted(t, grid[[0, -1]])
    where = slice(max(piece.start, first - 64), min(piece.stop, last + 65))
    (q, jumps), raw = survey.positions(where), survey.timeline.take(survey.log.tau, where)
    tau = raw.copy()
    for joints, at in (jumps, remove_spikes(tau, survey.rough_tau)):
        fresh = (at + where.start >= first) & (at + where.start <= last)
        spikes += np.bincount(joints[fresh], minlength=len(spikes))
    if not step:
        inside = slice(first - where.start, last + 1 - where.start)
        return q[:, inside], tau[:, inside], raw[:, inside]
    nearest = np.searchsorted(t[where], grid - step / 2).clip(max=raw.shape[1] - 1)
    return cubic(t[where], q, grid), linear(t[where], tau, grid), raw[:, nearest]


def _notices(robot: Robot, survey: Survey, pieces: int, segments: int, spikes: Array) -> Iterator[str]:
    if wrapped := [name for name, wraps in zip(robot.joint_names, survey.wraps, strict=True) if len(wraps.after)]:
        yield f"Unwrapped the angle of {', '.join(wrapped)}."
    if spikes.any():
        yield f"Replaced about {spikes.sum()} spikes, most of them at {robot.joint_names[spikes.argmax()]}."
    if bridged := len(survey.timeline.pieces(1.9 * survey.timeline.step)) - pieces:
        yield f"Bridged {bridged} short gaps."
    if pieces > 1:
        short = f", and dropped {pieces - segments} pieces that were too short" if pieces > segments else ""
        yield f"Split the log at {pieces - 1} long gaps{short}."
