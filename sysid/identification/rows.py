"""The regression's rows: regressor and torque through one and the same filter, a few rows a second.

The regressor is evaluated twice. The states within the motion's own band serve as instruments: encoder noise, the
feedback's answer to it, and flexing lie above that band, and would shrink the inertias. What the measured states add
to the torque is moved to the other side of the equation, at the present estimate, so that it is not lost either.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, MotorState, motor_columns, motor_state
from sysid.dynamics.model import Model, blocks
from sysid.identification.candidates import Candidates
from sysid.parallel import threaded
from sysid.signals.filters import advanced, decimate, padded, slope, smoothed, widened
from sysid.signals.prepare import Segment, Signals
from sysid.signals.rest import friction_speed, resting, speed_blur

REACH = 3  # of the filter, in rows
_INSTRUMENTS = 1.8  # their band, over the motion's frequency
_FINER, _FINE_REACH = 3, 4  # dry friction is evaluated this much finer than the other signals, to place its reversals
_TAPER = np.array([1, 2, 2, 2, 1]) / 8
_BLOCK = 384  # rows at a time


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays are (rows, joints), unless stated. Samples that cannot be used are masked before the filter."""

    signals: Signals
    masks: tuple[Array, ...]  # for each segment, (joints, samples), from 0 to 1
    t: Array  # (rows,)
    q: Array
    qd: Array
    share: Array  # of each row that is not masked
    direction: Array  # of each motor; not masked
    hesitation: Array  # (rows, joints, 2): see `_hesitation`
    phi: tuple[Array, ...]  # for each joint, (rows, its columns), from the instruments
    fast: tuple[Array, ...]  # the same: what the measured states add to that

    def torque(self, lag: float) -> Array:
        """The measured torque, if it was logged `lag` seconds late."""
        parts = zip(self.signals.segments, self.masks, strict=True)
        stride, shift = self.signals.stride, lag * self.signals.rate
        return np.concatenate([filtered(advanced(s.tau.T, shift) * mask, stride) for s, mask in parts], axis=1).T

    def slope(self, x: Array) -> Array:
        """The rate of change of a signal that was masked and filtered like the torque."""
        edges = np.cumsum([-(-len(segment.t) // self.signals.stride) for segment in self.signals.segments])
        parts = np.split(x / np.maximum(self.share, 0.3), edges[:-1])
        return self.share * np.concatenate([slope(part.T, 2 * self.signals.cutoff).T for part in parts])


class _Stretch(NamedTuple):
    """Part of a segment, with time along the last axis."""

    measured: Array  # (3, joints, samples): q, q̇ and q̈
    instruments: Array
    speed: Array  # (motors, samples), for friction
    mask: Array  # (joints, samples)
    kept: slice  # the rows that the filter gives whole


def filtered(x: Array, stride: int) -> Array:
    """One row for each `stride` samples from the first on, with zeros taken beyond the ends."""
    count = x.shape[-1]
    wide = np.zeros((*x.shape[:-1], count + -count % stride + (2 * REACH - 1) * stride))
    wide[..., REACH * stride :][..., :count] = x
    return decimate(wide, stride, REACH)


def rows_of(candidates: Candidates, signals: Signals, ignored: Array) -> Rows:
    """`ignored`, (joints,) of bool, marks joints whose torque is not to be used at all."""
    robot, stride, segments = candidates.model.robot, signals.stride, signals.segments
    speeds, blur = friction_speed(robot, signals), speed_blur(robot, signals)
    unusable = (
        s.clipped.T | ignored[:, None] | rest for s, rest in zip(segments, resting(robot, signals, speeds), strict=True)
    )
    masks = tuple(map(_mask, unusable))
    stretches = [part for each in zip(segments, speeds, masks, strict=True) for part in _stretches(signals, *each)]
    own = [candidates.columns(joint) for joint in range(robot.size)]
    t, q, qd = (np.concatenate([getattr(s, field)[::stride] for s in segments]) for field in ("t", "q", "qd"))
    tables, start = [np.empty((4 + 2 * len(columns), len(t))) for columns in own], 0
    for parts in threaded(lambda stretch: _tables(candidates.model, own, stretch, blur, stride), stretches):
        stop = start + parts[0].shape[1]
        for table, part in zip(tables, parts, strict=True):
            table[:, start:stop] = part
        start = stop
        progress.report("building the regressor", stop / len(t))
    extras = np.array([table[:4] for table in tables]).T
    phi, fast = zip(*(np.hsplit(table[4:].T, 2) for table in tables), strict=True)
    return Rows(signals, masks, t, q, qd, extras[:, 0], extras[:, 1], extras[:, 2:].swapaxes(1, 2), phi, fast)


def _mask(unusable: Array) -> Array:
    """Its edges are soft, so that the noise of the acceleration does not leak through them."""
    unusable[:, [0, -1]] = True
    return np.array([np.convolve(row, _TAPER, "valid") for row in padded(~widened(unusable, 1), 2, 2)])


def _stretches(signals: Signals, segment: Segment, speed: Array, mask: Array) -> list[_Stretch]:
    """Far above its motion and all that its spectrum shows, a position is only noise, and is filtered out."""
    states, stride = np.array([segment.q.T, segment.qd.T, segment.qdd.T]), signals.stride
    motion = signals.bandwidth.motion or signals.cutoff
    bands = np.maximum(2 * signals.bandwidth.clear, 6 * motion) / signals.rate
    measured = np.stack([smoothed(states[:, joint], band) for joint, band in enumerate(bands)], axis=1)
    instruments = smoothed(measured, _INSTRUMENTS * motion / signals.rate)
    found = []
    for block in blocks(-(-len(segment.t) // stride), _BLOCK):
        first = max(0, block.start - 2 * REACH)
        span = slice(first * stride, (block.stop + 2 * REACH) * stride)
        kept = slice(block.start - first, block.stop - first)
        found.append(_Stretch(measured[..., span], instruments[..., span], speed[:, span], mask[:, span], kept))
    return found


def _tables(model: Model, own: list[Array], stretch: _Stretch, blur: Array, stride: int) -> list[Array]:
    """For each joint, (columns, rows): `share`, `direction`, the two of `hesitation`, `phi` and `fast`."""
    dry = np.array([LAWS[term.law].dry for term in model.terms])
    (rigid, drives), (whole, whole_drives) = (_smooth(model, dry, x) for x in (stretch.instruments, stretch.measured))
    friction, direction, hesitation = _dry(model, dry, stretch.speed, blur)
    added = whole_drives - drives
    drives[dry], spread, tables = friction, model.spread, []
    for joint, (columns, mask) in enumerate(zip(own, stretch.mask, strict=True)):
        base, terms = columns[columns < model.rigid], columns[columns >= model.rigid] - model.rigid
        slow, shares = rigid[joint, base], spread[terms, joint, None]
        phi, fast = (slow, drives[terms] * shares), (whole[joint, base] - slow, added[terms] * shares)
        table = np.vstack([np.ones_like(mask), direction[joint], hesitation[:, joint], *phi, *fast])
        table *= mask
        table[1] = direction[joint]
        tables.append(filtered(table, stride)[:, stretch.kept])
    return tables


def _smooth(model: Model, dry: Array, states: Array) -> tuple[Array, Array]:
    """φ, (joints, base parameters, samples), and each term's torque at its motor, which is zero for the dry ones."""
    q, qd, qdd = states.swapaxes(1, 2)
    drives = np.zeros((len(dry), len(q)))
    terms = [model.terms[k] for k in np.flatnonzero(~dry)]
    drives[~dry] = motor_columns(terms, motor_state(model.robot, q, qd, qdd, 0 * q)).T
    return model.dynamics.regressor(q, qd, qdd).transpose(1, 2, 0), drives


def _dry(model: Model, dry: Array, speed: Array, blur: Array) -> list[Array]:
    """Each dry term's torque at its motor for a unit load, the motors' directions, and their hesitation."""
    wide = padded(speed, _FINE_REACH, _FINE_REACH)
    fine = (wide[:, :-1, None] + np.diff(wide)[:, :, None] * np.arange(_FINER) / _FINER).reshape(len(speed), -1)
    change = np.asarray(np.gradient(fine, axis=1))
    direction = np.clip(2 * fine / (np.abs(change) + 1e-12), -1, 1)  # the mean sign over a step
    state = MotorState(fine.T, fine.T, fine.T, np.ones_like(fine).T)
    columns = motor_columns([model.terms[k] for k in np.flatnonzero(dry)], state, direction.T).T
    return [decimate(x, _FINER, _FINE_REACH) for x in (columns, direction, _hesitation(fine, change, direction, blur))]


def _hesitation(speed: Array, change: Array, direction: Array, blur: Array) -> Array:
    """How friction differs from sign(speed) at speeds too low to be sure of: it is weaker, and it is late."""
    slow = np.exp(-np.minimum(np.abs(speed) / blur[:, None], 50))
    return np.array([slow * direction, slow * np.clip(100 * change / blur[:, None], -1, 1)])
