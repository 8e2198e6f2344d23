"""Angles that are off by any amount, which Gauss–Newton steps on the quick fit measure."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.readings import Reading
from sysid.diagnostics.trial import Bench, Trial

_FLAWLESS = 0.015  # of a joint's torque: with less error beyond noise, nothing is tried
_LEAST, _CLEAR = np.radians(2), 5.0  # an offset that is reported is this large, and this many standard errors
_PROMISE, _LEFT = 0.85, 0.6  # of the residual: what the first step must promise to leave, and the last must leave
_SPREAD, _LONGEST, _NUDGE = 0.5, 0.5, 1e-4  # rad: the prior's, a step's, and that of a finite difference
_STEPS = 8


class _Step(NamedTuple):
    """Arrays are (joints,)."""

    change: Array  # rad
    std: Array
    residual: Array  # the RMS before the step
    promised: Array  # and after it


def with_zeros(bench: Bench, trial: Trial) -> Trial | None:
    """The trial with each angle's offset, if those explain most of its residual, and more than springs would."""
    free = np.array([joint.kind == "revolute" for joint in bench.robot.joints])
    if trial.errors.max() < _FLAWLESS or not free.any() or trial.reading.weightless or trial.reading.degrees:
        return None
    first = _step(bench, trial, free)
    if _share(first.promised, first.residual) > _PROMISE:
        return None
    found, last = _converged(bench, trial, free, first)
    moved = np.abs(np.subtract(found.reading.zeros, trial.reading.zeros))
    free &= moved > np.maximum(_LEAST, _CLEAR * last.std)
    if not free.any():
        return None
    start = bench.fit(_at(trial.reading, np.where(free, found.reading.zeros, trial.reading.zeros)))
    found, last = _converged(bench, start, free, _step(bench, start, free))
    sprung = _step(bench, trial, free, springs=True).promised
    if _share(last.residual, first.residual) > _LEFT or _share(last.residual, sprung) > 0.9:
        return None
    return _right_way_up(bench, found)


def _share(after: Array, before: Array) -> float:
    """Of the whole arm's. A real wrist's small torque is mostly error, which some zero may suit by chance."""
    return float(np.linalg.norm(after) / np.linalg.norm(before))


def _at(reading: Reading, zeros: Array) -> Reading:
    return reading._replace(zeros=tuple((np.pi - (np.pi - zeros) % (2 * np.pi)).tolist()))


def _converged(bench: Bench, trial: Trial, free: Array, step: _Step) -> tuple[Trial, _Step]:
    for _ in range(_STEPS):
        longest = np.abs(step.change).max()
        if longest < 1e-3:
            break
        trial = bench.fit(_at(trial.reading, trial.reading.zeros + step.change * min(1, _LONGEST / longest)))
        step = _step(bench, trial, free)
    return trial, step


def _step(bench: Bench, trial: Trial, free: Array, *, springs: bool = False) -> _Step:
    """One linear fit with a column more for each `free` joint: its zero's, or else a spring's."""
    part, size = trial.reading.applied(bench.robot, bench.excerpt), bench.robot.size
    q, qd, qdd = part.states
    if springs:
        slopes = np.eye(size)[:, free, None] * q.T[free] * 30 * np.linalg.norm(bench.swing)
    else:
        nudges = _NUDGE * np.vstack([np.zeros(size), np.eye(size)[free]])
        plain, *nudged = (bench.dynamics.regressor(q + nudge, qd, qdd) @ trial.weights for nudge in nudges)
        slopes = (np.array(nudged) - plain).transpose(2, 0, 1) * _SPREAD / _NUDGE
    table, _ = bench.columns(trial.reading)
    units = (np.array(trial.reading.torque_signs) / trial.gains)[:, None]
    target = (table[:, -1] * units - table[:, -3])[bench.used]
    known = np.concatenate([table[:, :-3], (table[:, -2] * units * 0.1 * part.stride / part.rate)[:, None]], axis=1)
    known, extra = known[bench.used], part.rows(slopes)[bench.used]
    scale = bench.swing[bench.used] / trial.gains[bench.used]
    residual, _, _ = _solved(known, target, scale)
    promised, solution, std = _solved(np.concatenate([known, extra], axis=1), target, scale)
    change, doubt = np.zeros((2, size))
    change[free], doubt[free] = _SPREAD * solution[-free.sum() :], _SPREAD * std[-free.sum() :]
    return _Step(change, doubt, residual, promised)


def _solved(columns: Array, target: Array, scale: Array) -> tuple[Array, Array, Array]:
    """Each joint's RMS residual, and the unknowns with their standard errors. `columns` is (joints, unknowns, rows)."""
    grams, products = columns @ columns.swapaxes(1, 2), np.einsum("jur,jr->ju", columns, target)
    residual = 0.05 * scale
    for _ in range(3):
        matrix = np.tensordot(residual**-2, grams, axes=1)
        inverse = np.linalg.inv(matrix + np.diag(1 + 1e-12 * np.diag(matrix)))
        solution = inverse @ (residual**-2 @ products)
        residual = np.hypot(np.sqrt(np.mean((solution @ columns - target) ** 2, axis=1)), 1e-3 * scale)
    return residual, solution, np.sqrt(np.abs(np.diag(inverse)))


def _right_way_up(bench: Bench, trial: Trial) -> Trial:
    """Half a turn may fit as well, with a link's mass on its other side. The description then decides."""

    def likeness(reading: Reading) -> float:
        part = reading.applied(bench.robot, bench.excerpt).thinned()
        described = bench.dynamics.regressor(*part.states) @ bench.dynamics.nominal
        sizes = np.linalg.norm(described, axis=0) * np.linalg.norm(part.tau, axis=0) + 1e-300
        return float(np.sum(described * part.tau, axis=0) / sizes @ np.multiply(bench.used, trial.reading.torque_signs))

    size = bench.robot.size
    for j in range(size if bench.robot.lengths else 0):
        turns = np.pi * (np.eye(size)[j] + np.eye(size + 1, size)[j + 1])  # of link j alone
        turned = bench.fit(_at(trial.reading, trial.reading.zeros + turns))
        if turned.badness < trial.badness + 0.1 and likeness(turned.reading) > likeness(trial.reading) + 0.3:
            trial = turned
    return trial
