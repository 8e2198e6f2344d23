"""From a raw log to clean, even, differentiated signals at a rate that suits its motion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.errors import Finding, SysidError
from sysid.logs.log import Log
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.signals.bandwidth import Bandwidth
from sysid.signals.channel import Channel
from sysid.signals.filters import STENCIL, derivatives
from sysid.signals.grid import Grid, lowered, on_grid, raw_ticks
from sysid.signals.repair_notices import losses, repairs
from sysid.signals.survey import Survey, survey_of
from sysid.signals.timeline import Timeline

HARMONICS = 4.0  # the band to fit, over the motion's frequency
_OVERSAMPLING = 12  # the working rate over that band
_FEWEST_CYCLES = 40  # of the band's top frequency in a log: fewer leave too little to tell the noise from
_FEWEST_ROWS = 24  # that a given cutoff must leave
_SHORTEST = 16  # samples in a segment
_BRIEFEST = 0.3  # s: a shorter piece does not tell the motion from its noise
_NO_PIECES = np.zeros((0, 2), int)


@dataclass(frozen=True, eq=False)
class Segment:
    """An unbroken stretch, evenly sampled. All but `t` are (samples, joints), and all passed the same filter."""

    t: Array  # s from the log's start
    q: Array
    qd: Array
    qdd: Array
    tau: Array
    dense: Array  # (samples, ticks, joints): the unfiltered torque at `Signals.ticks` after each time
    clipped: Array  # of bool
    channels: Mapping[str, Array]  # the log's other signals, interpolated but not filtered

    @property
    def raw(self) -> Array:
        """The unfiltered torque sample nearest to each time."""
        return self.dense[:, 0]


@dataclass(frozen=True, eq=False)
class Signals:
    segments: tuple[Segment, ...]
    rate: float  # Hz, of the segments
    stride: int  # their samples for each row that is fitted
    ticks: Array  # shares of a step, from 0 on
    logged_rate: float
    bandwidth: Bandwidth
    clipped: Array  # (joints, 2): the levels at which the torque is held; infinite where it is not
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

    @property
    def channels(self) -> dict[str, Array]:
        """Of all the segments, end to end."""
        names = self.segments[0].channels
        return {name: np.concatenate([segment.channels[name] for segment in self.segments]) for name in names}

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
    position, bandwidth = survey.position, survey.bandwidth()
    t, notices = position.timeline.t, list(repairs(robot.joint_names, survey))
    if bandwidth is None:
        raise _broken(log, [*notices, *losses(survey, max(10 * position.step, 0.1), _NO_PIECES, _NO_PIECES)])
    asked, cutoff = cutoff, _cutoff(log, position, bandwidth, cutoff)
    band = max(cutoff, 2 * bandwidth.motion)  # a low cutoff must not blur the states, which enter nonlinearly
    gap = max(3.5 * position.step, 0.15 / band)
    pieces = position.pieces(gap)
    grid = Grid(_mean_step(survey, pieces), max(1, int(1 / (_OVERSAMPLING * band * survey.torque.step))))
    shortest = max(_BRIEFEST, (_SHORTEST + 2 * (grid.reach + STENCIL)) * grid.step * grid.factor)
    pieces = pieces[(t[pieces[:, 1] - 1] - t[pieces[:, 0]] >= shortest) & (np.diff(pieces)[:, 0] >= _SHORTEST)]
    even = np.array([on_grid(survey, slice(*piece), grid.step) for piece in pieces], bool)
    notices += [*losses(survey, gap, pieces, pieces[~even]), *_cautions(position, bandwidth, asked, cutoff)]
    if not len(pieces):
        raise _broken(log, notices)
    segments = tuple(_segment(log, survey, slice(*piece), grid, flag) for piece, flag in zip(pieces, even, strict=True))
    progress.report("filtering", 1)
    rate = 1 / (grid.step * grid.factor)
    stride = max(3, round(rate / (2 * cutoff)))
    ticks = raw_ticks(survey, grid) / grid.factor
    return Signals(segments, rate, stride, ticks, 1 / grid.step, bandwidth, survey.clipped, tuple(notices))


def _cutoff(log: Log, position: Channel, bandwidth: Bandwidth, asked: float | None) -> float:
    seconds = len(position.timeline.t) * position.step
    least = min(_FEWEST_ROWS / (2 * seconds), 1 / (6 * position.step))
    if asked and asked < least:
        raise SysidError(
            f"{log.name}: a cutoff of {asked:g} Hz leaves too little of its {seconds:.3g} s. "
            f"Give at least {1.05 * least:.2g} Hz, or let it be chosen from the motion."
        )
    chosen = max(HARMONICS * bandwidth.motion, _FEWEST_CYCLES / seconds)
    if asked:
        chosen = min(asked, max(chosen, bandwidth.ceiling))
    return min(chosen, 1 / (6 * position.step))


def _cautions(position: Channel, bandwidth: Bandwidth, asked: float | None, cutoff: float) -> Iterator[str]:
    rate = 1 / position.step
    if asked and asked > 1.01 * cutoff:
        reason = "a sixth of the rate at which the position was sampled"
        if 1.01 * cutoff < rate / 6:
            reason = "above which the encoders' noise swamps the acceleration"
        yield Notice("cutoff-lowered", f"Lowered the cutoff to {cutoff:.3g} Hz, {reason}.")
    if bandwidth.motion > rate / 5:
        yield (
            Notice(
                "too-fast",
                f"The motion reaches {bandwidth.motion:.2g} Hz, too fast for samples at {rate:.3g} Hz to give true "
                "accelerations. Log faster, or move more slowly.",
            )
        )


def _mean_step(survey: Survey, pieces: Array) -> float:
    """Of the torque in the longest piece, in s."""
    if not len(pieces):
        return survey.torque.step
    ends = survey.position.timeline.t[pieces[np.argmax(np.diff(pieces))] - [0, 1]]
    return float(np.ptp(ends) / np.ptp(np.searchsorted(survey.torque.timeline.t, ends)))


def _broken(log: Log, notices: list[str]) -> SysidError:
    advice = "Record several seconds of motion without a break, and check the time column."
    message = " ".join([f"{log.name}: no unbroken stretch is long enough to use.", *notices, advice])
    return SysidError(message, [Finding("gaps", (), message)])


def _segment(log: Log, survey: Survey, piece: slice, grid: Grid, even: bool) -> Segment:
    q, *others = lowered(survey, piece, grid, even)
    step = grid.step * grid.factor
    states = derivatives(q, 1 / step)
    t = survey.position.timeline.t[piece.start] + (grid.reach + STENCIL + np.arange(states.shape[-1])) * step
    tau, dense, clipped = (np.moveaxis(x[:, STENCIL:-STENCIL], 0, -1) for x in others)
    channels = {name: _channel_at(t, log, name, survey.torque.timeline) for name in log.channels}
    return Segment(t, states[0].T, states[1].T, states[2].T, tau, dense, clipped, channels)


def _channel_at(t: Array, log: Log, name: str, timeline: Timeline) -> Array:
    """(times, joints). Values that are missing are bridged."""
    span = slice(max(0, np.searchsorted(timeline.t, t[0]) - 1), np.searchsorted(timeline.t, t[-1]) + 1)
    columns = []
    for values in timeline.take(log.channels[name], span):
        sound = np.isfinite(values)
        if not sound.any():
            raise SysidError(f"{log.name}: the channel {name!r} has no values from {t[0]:.1f} s on. Leave it out.")
        columns.append(np.interp(t, timeline.t[span][sound], values[sound]))
    return np.column_stack(columns)
