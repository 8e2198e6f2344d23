"""The regression's rows: regressor and torque through one and the same filter, a few rows a second.

The regressor is evaluated twice. The states within the motion's own band serve as instrumental variables: encoder
noise, the feedback's answer to it, and flexing lie above that band, and would shrink the inertias. What the measured
states add to the torque is moved to the other side of the equation, at the present estimate, so that it is not lost.
Janot, Vandanjon and Gautier, "A generic instrumental variable approach for industrial robot identification", IEEE TCST
2014, give the principle.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.drives.columns import Memories, drive_columns, memories_along, motor_state
from sysid.drives.drive import DriveParameter
from sysid.drives.term import MotorState
from sysid.dynamics.model import Model, blocks
from sysid.estimation.candidates import Candidates
from sysid.parallel import threaded
from sysid.signals.filters import advanced, decimate, padded, slope, smoothed, widened
from sysid.signals.prepare import Segment, Signals
from sysid.signals.rest import friction_speed, resting, speed_blur

REACH = 3  # of the filter, in rows to each side
LEAST_SHARE = 0.3  # a row that is masked more than this is not scaled up any further to undo its mask
_INSTRUMENT_BAND = 1.8  # over the motion's frequency
_MEASURED_BAND = 6.0  # over the motion's frequency, at the least: above it a position is only noise
_FINER = 3  # dry friction is evaluated this much finer than the other signals, to place its reversals
_FINE_REACH = 4  # of the filter that brings it back, in samples to each side
_TAPER = np.array([1, 2, 2, 2, 1]) / 8  # of a mask's edges
_SHARPNESS = 100  # s: turns a change of speed in one fine step into the sign of the acceleration
_BLOCK = 384  # rows at a time, whose regressor stays in the cache


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays are (rows, joints), unless stated. Samples that cannot be used are masked before the filter."""

    signals: Signals
    masks: tuple[Array, ...]  # for each segment, (joints, samples), from 0 to 1
    t: Array  # (rows,)
    q: Array
    qd: Array
    instruments: Array  # (3, rows, joints): q, q̇ and q̈ within the motion's band
    share: Array  # of each row that is not masked
    direction: Array  # of each motor; not masked
    hesitation: Array  # (rows, joints, 2): see `_hesitation`
    phi: tuple[Array, ...]  # for each joint, (rows, its columns), from the instruments and for a unit load
    fast: tuple[Array, ...]  # the same: what the measured states add to that
    explained: Array | float = 0.0  # torque that is known from elsewhere, masked and filtered

    def torque(self, lag: float) -> Array:
        """The measured torque that is not `explained`, if it was logged `lag` seconds late."""
        shift = lag * self.signals.rate
        parts = [
            filtered(advanced(segment.tau.T, shift) * mask, self.signals.stride)
            for segment, mask in zip(self.signals.segments, self.masks, strict=True)
        ]
        return np.concatenate(parts, axis=1).T - self.explained

    def slope(self, x: Array) -> Array:
        """The rate of change of a signal that was masked and filtered like the torque."""
        return self.share * self.derivative(self.unmasked(x))

    def derivative(self, x: Array) -> Array:
        """The rate of change of a signal that is not masked."""
        counts = [_row_count(segment, self.signals.stride) for segment in self.signals.segments]
        parts = np.split(x, np.cumsum(counts)[:-1])
        return np.concatenate([slope(part.T, 2 * self.signals.cutoff).T for part in parts])

    def unmasked(self, x: Array) -> Array:
        """About what a signal that was masked and filtered would be without the mask."""
        return x / np.maximum(self.share, LEAST_SHARE)


class _Stretch(NamedTuple):
    """Part of a segment, with time along the last axis."""

    measured: Array  # (3, joints, samples): q, q̇ and q̈
    instruments: Array  # the same, within the motion's band
    speed: Array  # (motors, samples), for friction
    channels: Mapping[str, Array]  # each (motors, samples)
    memories: Memories | None  # at its first sample, unless that is the segment's
    mask: Array  # (joints, samples)
    whole: slice  # the rows that the filter gives whole


def filtered(x: Array, stride: int) -> Array:
    """One row for each `stride` samples from the first on, with zeros taken beyond the ends."""
    count = x.shape[-1]
    wide = np.zeros((*x.shape[:-1], count + -count % stride + (2 * REACH - 1) * stride))
    wide[..., REACH * stride :][..., :count] = x
    return decimate(wide, stride, REACH)


def rows_of(candidates: Candidates, signals: Signals, dead: Array) -> Rows:
    """`dead`, (joints,) of bool, marks joints whose torque is not to be used at all."""
    model, robot = candidates.model, candidates.model.robot
    speeds, blur = friction_speed(robot, signals), speed_blur(robot, signals)
    masks = tuple(
        _mask(segment.clipped.T | dead[:, None] | at_rest)
        for segment, at_rest in zip(signals.segments, resting(robot, signals, speeds), strict=True)
    )
    stretches = [
        stretch
        for segment, speed, mask in zip(signals.segments, speeds, masks, strict=True)
        for stretch in _stretches(model, signals, segment, speed, mask)
    ]
    t, q, qd = (
        np.concatenate([getattr(segment, name)[:: signals.stride] for segment in signals.segments])
        for name in ("t", "q", "qd")
    )
    columns = [candidates.columns_of_joint(joint) for joint in range(robot.size)]
    tables = [np.empty((4 + 2 * len(own), len(t))) for own in columns]
    start = 0
    for parts in threaded(lambda stretch: _tables(model, columns, signals, stretch, blur), stretches):
        stop = start + parts[0].shape[1]
        for table, part in zip(tables, parts, strict=True):
            table[:, start:stop] = part
        start = stop
        progress.report("building the regressor", stop / len(t))
    extras = np.array([table[:4] for table in tables]).T
    share, direction, hesitation = extras[:, 0], extras[:, 1], extras[:, 2:].swapaxes(1, 2)
    phi, fast = zip(*(np.hsplit(table[4:].T, 2) for table in tables), strict=True)
    at_rows = [stretch.instruments[..., :: signals.stride][..., stretch.whole] for stretch in stretches]
    instruments = np.concatenate(at_rows, axis=2).swapaxes(1, 2)
    return Rows(signals, masks, t, q, qd, instruments, share, direction, hesitation, phi, fast)


def _row_count(segment: Segment, stride: int) -> int:
    return -(-len(segment.t) // stride)


def _mask(unusable: Array) -> Array:
    """Its edges are soft, so that the noise of the acceleration does not leak through them."""
    unusable[:, [0, -1]] = True
    usable = padded(~widened(unusable, 1), 2, 2)
    return np.array([np.convolve(row, _TAPER, "valid") for row in usable])


def _stretches(model: Model, signals: Signals, segment: Segment, speed: Array, mask: Array) -> Iterator[_Stretch]:
    """The segment in overlapping parts, which are filtered apart."""
    stride = signals.stride
    motion = signals.bandwidth.motion or signals.cutoff
    bands = np.maximum(2 * signals.bandwidth.clear, _MEASURED_BAND * motion) / signals.rate
    states = np.array([segment.q.T, segment.qd.T, segment.qdd.T])
    measured = np.stack([smoothed(states[:, joint], band) for joint, band in enumerate(bands)], axis=1)
    instruments = smoothed(measured, _INSTRUMENT_BAND * motion / signals.rate)

    row_blocks = list(blocks(_row_count(segment, stride), _BLOCK))
    first_rows = [max(0, block.start - 2 * REACH) for block in row_blocks]
    memories = _memories_at(model, segment, speed, stride * np.array(first_rows)) if len(row_blocks) > 1 else {}
    for k, (block, first) in enumerate(zip(row_blocks, first_rows, strict=True)):
        span = slice(first * stride, (block.stop + 2 * REACH) * stride)
        yield _Stretch(
            measured=measured[..., span],
            instruments=instruments[..., span],
            speed=speed[:, span],
            channels={name: signal[span].T for name, signal in segment.channels.items()},
            memories={term: memory[k : k + 1] for term, memory in memories.items()} if k else None,
            mask=mask[:, span],
            whole=slice(block.start - first, block.stop - first),
        )


def _memories_at(model: Model, segment: Segment, speed: Array, samples: Array) -> Memories:
    """Each memory at some samples of a segment, with `speed` for the motors'."""
    motors = motor_state(model.robot.coupling, segment.q, segment.qd, segment.qdd, segment.tau, segment.channels)
    motors = motors._replace(speed=speed.T, direction=np.sign(speed.T))

    def of_motor(motor: int) -> Memories:  # one at a time, so that a long log's memories are never all held at once
        own = [parameter for parameter in model.drives if parameter.motor == motor]
        return {term: memory[samples] for term, memory in memories_along(own, motors, segment.t).items()}

    return {term: memory for own in threaded(of_motor, range(len(speed))) for term, memory in own.items()}


def _tables(model: Model, columns: list[Array], signals: Signals, stretch: _Stretch, blur: Array) -> list[Array]:
    """For each joint, (4 + 2·its columns, rows): `share`, `direction`, the two of `hesitation`, `phi` and `fast`."""
    is_fine = np.array([parameter.term.dry or parameter.term.has_memory for parameter in model.drives], bool)
    is_smooth = ~is_fine & [not parameter.term.periodic for parameter in model.drives]
    rigid, drives = _smooth_columns(model, is_smooth, stretch.instruments, stretch.channels)
    measured_rigid, measured_drives = _smooth_columns(model, is_smooth, stretch.measured, stretch.channels)
    fast_drives = measured_drives - drives
    fine = [parameter for parameter, chosen in zip(model.drives, is_fine, strict=True) if chosen]
    drives[is_fine], direction, hesitation = _fine_columns(model, fine, stretch, blur, signals.rate)

    joint_shares, tables = model.joint_shares, []
    for joint, (own, mask) in enumerate(zip(columns, stretch.mask, strict=True)):
        own_rigid, own_drives = own[own < model.rigid], own[own >= model.rigid] - model.rigid
        shares = joint_shares[own_drives, joint, None]
        slow_rigid = rigid[joint, own_rigid]
        phi = (slow_rigid, drives[own_drives] * shares)
        fast = (measured_rigid[joint, own_rigid] - slow_rigid, fast_drives[own_drives] * shares)
        table = np.vstack([np.ones_like(mask), direction[joint], hesitation[:, joint], *phi, *fast])
        table *= mask
        table[1] = direction[joint]
        tables.append(filtered(table, signals.stride)[:, stretch.whole])
    return tables


def _smooth_columns(model: Model, chosen: Array, states: Array, channels: Mapping[str, Array]) -> tuple[Array, Array]:
    """φ, (joints, base parameters, samples), and the drives' columns at their motors. Only `chosen` are set."""
    q, qd, qdd = states.swapaxes(1, 2)
    by_sample = {name: signal.T for name, signal in channels.items()}
    motors = motor_state(model.robot.coupling, q, qd, qdd, q, by_sample)._replace(load=np.ones(q.shape))
    drives = np.zeros((len(chosen), len(q)))
    drives[chosen] = drive_columns([model.drives[k] for k in np.flatnonzero(chosen)], motors).T
    return model.dynamics.regressor(q, qd, qdd).transpose(1, 2, 0), drives


def _fine_columns(
    model: Model, parameters: list[DriveParameter], stretch: _Stretch, blur: Array, rate: float
) -> list[Array]:
    """The columns of terms that jump or remember, the motors' directions, and their hesitation. Time is last."""
    speed = _finer(stretch.speed)
    change = np.asarray(np.gradient(speed, axis=1))
    direction = np.clip(2 * speed / (np.abs(change) + 1e-12), -1, 1)  # the mean sign over a step
    step = 1 / (_FINER * rate)
    motors = MotorState(
        position=_finer(model.robot.coupling @ stretch.measured[0]).T,
        speed=speed.T,
        acceleration=change.T / step,
        load=np.ones(speed.T.shape),
        direction=direction.T,
        channels={name: _finer(signal).T for name, signal in stretch.channels.items()},
    )
    memories = memories_along(parameters, motors, step * np.arange(speed.shape[1]), stretch.memories)
    columns = drive_columns(parameters, motors, memories).T
    hesitation = _hesitation(speed, change, direction, blur)
    return [decimate(x, _FINER, _FINE_REACH) for x in (columns, direction, hesitation)]


def _finer(x: Array) -> Array:
    """Linearly interpolated, with the margins that `decimate` takes off again."""
    wide = padded(x, _FINE_REACH, _FINE_REACH)
    between = wide[:, :-1, None] + np.diff(wide)[:, :, None] * np.arange(_FINER) / _FINER
    return between.reshape(len(x), -1)


def _hesitation(speed: Array, change: Array, direction: Array, blur: Array) -> Array:
    """How friction differs from sign(speed) at speeds too low to be sure of: it is weaker, and it is late."""
    slow = np.exp(-np.minimum(np.abs(speed) / blur[:, None], 50))
    turning = np.clip(_SHARPNESS * change / blur[:, None], -1, 1)
    return np.array([slow * direction, slow * turning])
