"""The regression's rows: regressor and torque through one and the same filter, a few rows a second."""

from dataclasses import dataclass

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, MotorState, motor_columns, motor_state
from sysid.dynamics.model import Model, blocks
from sysid.identification.candidates import Candidates
from sysid.identification.tune import T
from sysid.signals.filters import advanced, decimate, padded, slope, smoothed, widened
from sysid.signals.prepare import Segment, Signals
from sysid.signals.rest import friction_speed, resting

REACH = 3  # of the filter, in rows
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
    share: Array  # of each row that is not masked
    phi: tuple[Array, ...]  # for each joint, (rows, its columns), from the states without encoder noise
    fast: tuple[Array, ...]  # for each joint, (rows, its base parameters): what the measured states add to that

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


def rows_of(candidates: Candidates, signals: Signals, ignored: Array, *, with_rest: bool = False) -> Rows:
    """`ignored`, (joints,) of bool, marks joints whose torque is not to be used at all."""
    model, stride = candidates.model, signals.stride
    speeds = friction_speed(model.robot, signals)
    still, parts, masks = resting(model.robot, signals, speeds), [], []
    for segment, speed, rest in zip(signals.segments, speeds, still, strict=True):
        unusable = segment.clipped.T | ignored[:, None] | (rest & (not with_rest))
        unusable[:, [0, -1]] = True
        mask = np.apply_along_axis(np.convolve, 1, padded(~widened(unusable, 1), 2, 2), _TAPER, "valid")
        masks.append(mask)
        parts.append(_segment_rows(candidates, signals, segment, speed, mask))
    progress.report("building the regressor", 1)
    t = np.concatenate([segment.t[::stride] for segment in signals.segments])
    q, qd = (np.concatenate([getattr(s, field)[::stride] for s in signals.segments]) for field in ("q", "qd"))
    direction, share, *columns = (np.concatenate(part) for part in zip(*parts, strict=True))
    size = model.robot.size
    return Rows(signals, tuple(masks), t, q, qd, direction, share, tuple(columns[:size]), tuple(columns[size:]))


def _segment_rows(candidates: Candidates, signals: Signals, segment: Segment, speed: Array, mask: Array) -> list[Array]:
    """`direction`, `share`, then each joint's `phi`, then each one's `fast`. Long segments go a block at a time."""
    model, stride = candidates.model, signals.stride
    measured = np.array([segment.q.T, segment.qd.T, segment.qdd.T])
    cutoffs = np.maximum(signals.bandwidth.clear * T("IV", 1.0), 1.5 * signals.bandwidth.motion) / signals.rate
    clean = np.stack([smoothed(measured[:, j], cutoff) for j, cutoff in enumerate(cutoffs)], axis=1)
    own = [candidates.columns(joint) for joint in range(model.robot.size)]
    parts = []
    for block in blocks(-(-len(segment.t) // stride), 512):
        first = max(0, block.start - REACH - 1)
        span, kept = slice(first * stride, (block.stop + REACH + 1) * stride), slice(block.start - first, block.stop - first)
        rigid, noisy = (model.dynamics.regressor(*x[:, :, span].swapaxes(1, 2)) for x in (clean, measured))
        drives, direction = _drive_columns(model, clean[:, :, span], measured[:, :, span], speed[:, span])
        phi, fast = [], []
        for joint, columns in enumerate(own):
            base, terms = columns[columns < model.rigid], columns[columns >= model.rigid] - model.rigid
            ours = rigid[:, joint].T[base]
            whole = np.vstack([ours, drives[terms] * model.spread[terms, joint, None], noisy[:, joint].T[base] - ours])
            rows = filtered(whole * mask[joint, span], stride)[:, kept].T
            phi.append(rows[:, : len(columns)])
            fast.append(rows[:, len(columns) :])
        parts.append([*(filtered(x, stride)[:, kept].T for x in (direction, mask[:, span])), *phi, *fast])
        progress.report("building the regressor", 0.999 * segment.t[span][-1] / signals.segments[-1].t[-1])
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def _drive_columns(model: Model, clean: Array, measured: Array, speed: Array) -> tuple[Array, Array]:
    """Every term's column, (terms, samples), for a unit load, and each motor's direction, (motors, samples)."""
    state = motor_state(model.robot, *measured.swapaxes(1, 2), measured[0].T)
    state = state._replace(load=np.ones_like(state.load))
    dry = np.array([LAWS[term.law].dry for term in model.terms])
    columns = np.empty((len(dry), speed.shape[1]))
    columns[~dry] = motor_columns([term for term in model.terms if not LAWS[term.law].dry], state).T
    wide = padded(speed, 2, 3)
    fine = (wide[:, :-1, None] + np.diff(wide)[:, :, None] * np.arange(_FINER) / _FINER).reshape(len(speed), -1)
    direction = np.clip(2 * fine / (np.abs(np.gradient(fine, axis=1)) + 1e-12), -1, 1)  # the mean sign over a step
    fine_state = MotorState(fine.T, fine.T, fine.T, np.ones_like(fine.T))
    fine_columns = motor_columns([term for term in model.terms if LAWS[term.law].dry], fine_state, direction.T).T
    columns[dry] = decimate(fine_columns, _FINER, 2)[:, : speed.shape[1]]
    return columns, decimate(direction, _FINER, 2)[:, : speed.shape[1]]
