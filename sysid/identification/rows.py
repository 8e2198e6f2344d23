"""The regression's rows: regressor and torque through one and the same filter, a few rows a second."""

from dataclasses import dataclass

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, MotorState, motor_columns
from sysid.dynamics.model import Model, blocks
from sysid.identification.candidates import Candidates
from sysid.signals.filters import advanced, decimate, padded, slope, smoothed, widened
from sysid.signals.prepare import Segment, Signals
from sysid.signals.rest import friction_speed, resting, speed_blur

REACH = 3  # of the filter, in rows
_INSTRUMENTS = 1.8  # their band, over the motion's frequency
_FINER = 3  # dry friction is evaluated this much finer than the other signals, to place its reversals
_TAPER = np.array([1, 2, 2, 2, 1]) / 8


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays are (rows, joints), unless stated. Samples that cannot be used are masked before the filter."""

    signals: Signals
    masks: tuple[Array, ...]  # for each segment, (joints, samples), from 0 to 1
    t: Array  # (rows,)
    q: Array
    qd: Array
    direction: Array  # of each motor
    hesitation: Array  # (rows, 2·joints): see `_hesitation`
    share: Array  # of each row that is not masked
    phi: tuple[Array, ...]  # for each joint, (rows, its columns), from the states without encoder noise
    fast: tuple[Array, ...]  # for each joint, the same: what the measured states add to that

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


def filtered(x: Array, stride: int) -> Array:
    """One row for each `stride` samples from the first on, with zeros taken beyond the ends."""
    widths = [(0, 0)] * (x.ndim - 1) + [(REACH * stride, -x.shape[-1] % stride + (REACH - 1) * stride)]
    return decimate(np.pad(x, widths), stride, REACH)


def rows_of(candidates: Candidates, signals: Signals, ignored: Array) -> Rows:
    """`ignored`, (joints,) of bool, marks joints whose torque is not to be used at all."""
    model, stride = candidates.model, signals.stride
    speeds = friction_speed(model.robot, signals)
    still, parts, masks = resting(model.robot, signals, speeds), [], []
    for segment, speed, rest in zip(signals.segments, speeds, still, strict=True):
        unusable = segment.clipped.T | ignored[:, None] | rest
        unusable[:, [0, -1]] = True
        mask = np.apply_along_axis(np.convolve, 1, padded(~widened(unusable, 1), 2, 2), _TAPER, "valid")
        masks.append(mask)
        parts.append(_segment_rows(candidates, signals, segment, speed, mask))
    progress.report("building the regressor", 1)
    t = np.concatenate([segment.t[::stride] for segment in signals.segments])
    q, qd = (np.concatenate([getattr(s, field)[::stride] for s in signals.segments]) for field in ("q", "qd"))
    direction, hesitation, share, *columns = (np.concatenate(part) for part in zip(*parts, strict=True))
    size = model.robot.size
    return Rows(
        signals, tuple(masks), t, q, qd, direction, hesitation, share, tuple(columns[:size]), tuple(columns[size:])
    )


def _segment_rows(candidates: Candidates, signals: Signals, segment: Segment, speed: Array, mask: Array) -> list[Array]:
    """`direction`, `share`, then each joint's `phi`, then each one's `fast`. Long segments go a block at a time."""
    model, stride = candidates.model, signals.stride
    measured = np.array([segment.q.T, segment.qd.T, segment.qdd.T])
    clean = smoothed(measured, max(_INSTRUMENTS * signals.bandwidth.motion, 0.1 * signals.cutoff) / signals.rate)
    own = [candidates.columns(joint) for joint in range(model.robot.size)]
    dry = np.array([False] * model.rigid + [LAWS[term.law].dry for term in model.terms])
    smooth = Model(model.dynamics, tuple(term for term in model.terms if not LAWS[term.law].dry))
    spread, place = np.vstack([np.zeros((model.rigid, len(own))), model.spread]), np.cumsum(~dry) - 1
    blur = speed_blur(model.robot, signals)
    parts = []
    for block in blocks(-(-len(segment.t) // stride), 256):
        first = max(0, block.start - REACH - 1)
        span = slice(first * stride, (block.stop + REACH + 1) * stride)
        kept = slice(block.start - first, block.stop - first)
        slow, whole = (_smooth_columns(smooth, x[:, :, span]) for x in (clean, measured))
        friction, direction, hesitation = _dry_columns(model, speed[:, span], blur)
        phi, fast = [], []
        for joint, columns in enumerate(own):
            plain, rubbing = place[columns[~dry[columns]]], columns[dry[columns]]
            ours = slow[joint, plain]
            drags = friction[rubbing - place[rubbing] - 1] * spread[rubbing, joint, None]
            rows = filtered(np.vstack([ours, drags, whole[joint, plain] - ours]) * mask[joint, span], stride)[:, kept]
            phi.append(rows[np.argsort(np.argsort(dry[columns], kind="stable"))].T)
            fast.append(np.zeros(phi[-1].shape, np.float32))
            fast[-1][:, ~dry[columns]] = rows[len(columns) :].T
        parts.append(
            [
                *(
                    filtered(x, stride)[:, kept].T
                    for x in (direction, hesitation * np.tile(mask[:, span], (2, 1)), mask[:, span])
                ),
                *phi,
                *fast,
            ]
        )
        progress.report("building the regressor", 0.999 * segment.t[span][-1] / signals.segments[-1].t[-1])
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def _smooth_columns(model: Model, states: Array) -> Array:
    """(joints, weights, samples), from states (3, joints, samples)."""
    q, qd, qdd = states.swapaxes(1, 2)
    return model.regressor(q, qd, qdd, np.zeros(len(model.names))).transpose(1, 2, 0)


def _dry_columns(model: Model, speed: Array, blur: Array) -> list[Array]:
    """Each dry term's torque at its motor for a unit load, (terms, samples), and the motors' directions."""
    wide = padded(speed, 2, 3)
    fine = (wide[:, :-1, None] + np.diff(wide)[:, :, None] * np.arange(_FINER) / _FINER).reshape(len(speed), -1)
    direction = np.clip(2 * fine / (np.abs(np.gradient(fine, axis=1)) + 1e-12), -1, 1)  # the mean sign over a step
    state = MotorState(fine.T, fine.T, fine.T, np.ones_like(fine.T))
    columns = motor_columns([term for term in model.terms if LAWS[term.law].dry], state, direction.T).T
    parts = columns, direction, _hesitation(fine, direction, blur)
    return [decimate(part, _FINER, 2)[:, : speed.shape[1]] for part in parts]


def _hesitation(speed: Array, direction: Array, blur: Array) -> Array:
    """How friction differs from sign(speed) at speeds too low to be sure of: it is weaker, and it is late."""
    slow, change = np.exp(-np.abs(speed) / blur[:, None]), np.gradient(speed, axis=1)
    return np.vstack([slow * direction, slow * np.tanh(100 * change / blur[:, None])])
