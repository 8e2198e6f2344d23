"""A few stretches of a log, small enough to be fitted a hundred times, and the columns of a regression on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array, rms
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.drive import DriveParameter
from sysid.drives.term import Duty
from sysid.estimation.torque.log_solution import LogSolution
from sysid.estimation.torque.rows import filtered
from sysid.robot.robot import Robot
from sysid.signals.filters import smoothed
from sysid.signals.lag import lag_column

_STRETCHES = 6  # at the most
_ROWS = 24  # in each: a few periods of the motion
_SAMPLES = 5  # that are kept for a row, or a few more: enough to place a reversal within it
_STATE_BAND = 1.5  # over the cutoff: above it, the states hold mostly encoder noise
_FEW_OUTLIERS = 0.25  # of the rows: with more, it is the model that is wrong
_NORMAL_80 = 1.2816  # standard deviations, which 80% of Gaussian noise stays within


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The stretches, end to end. Torque and regressor pass the same filter, so the joins do no harm.

    Columns of a regression are (joints, columns, samples) before that filter, and (joints, columns, rows) after it.
    """

    t: Array  # (samples,), s
    states: Array  # (3, samples, joints): q, q̇ and q̈
    tau: Array  # (samples, joints)
    mask: Array  # (samples, joints): 0 where a torque is not to be used
    stride: int  # samples for each row
    rate: float  # Hz
    noise: Array  # (joints,): the standard deviation that the torque's white noise leaves in a row
    raw_noise: Array  # (joints,): and in a raw sample

    @property
    def travel(self) -> float:
        """Of the joint that goes furthest."""
        return float(np.ptp(self.states[0], axis=0).max())

    @property
    def used(self) -> Array:
        """(joints,) of bool: those whose torque is used at all."""
        return np.asarray(self.mask.any(axis=0))

    def rows(self, columns: Array) -> Array:
        """Masked and filtered."""
        masked = columns * self.mask.T[:, None]
        return filtered(masked, self.stride) if self.stride > 1 else masked

    def thinned(self) -> Excerpt:
        """With one sample for each row."""
        some = slice(self.stride // 2, None, self.stride)
        samples = self.t[some], self.states[:, some], self.tau[some], self.mask[some]
        return Excerpt(*samples, 1, self.rate / self.stride, self.noise, self.raw_noise)

    def lag_column(self) -> Array:
        """(samples, joints), with zeros at the joins."""
        unbroken = np.abs(np.gradient(self.t) * self.rate - 1) < 0.1
        return lag_column(self.tau, lambda x: np.gradient(x, axis=0) * self.rate * unbroken[:, None])

    def drive_rows(self, robot: Robot, parameters: Sequence[DriveParameter]) -> Array:
        """The columns of drive parameters, (joints, parameters, rows), each for one prior standard deviation.

        Any motor may bear the whole arm's torque in this prior, since the log's columns may be mixed up.
        """
        q, qd, qdd = self.states
        motors = motor_state(robot.coupling, q, qd, qdd, self.tau)
        mean_sign = np.clip(motors.speed * self.rate / (np.abs(motors.acceleration) + 1e-12), -1, 1)
        at_motors = drive_columns(parameters, motors._replace(direction=mean_sign)).T

        torque = float(np.linalg.norm(rms(self.tau)))
        paces = zip(rms(motors.speed), rms(motors.acceleration), robot.joints, strict=True)
        duties = [Duty(torque, speed, acceleration, joint.large_move) for speed, acceleration, joint in paces]
        sizes = [own.term.prior_sizes(duties[own.motor])[own.place] for own in parameters]

        shares = robot.coupling[[own.motor for own in parameters]].T * sizes
        joints, columns = np.nonzero(shares)
        masked = shares[joints, columns, None] * at_motors[columns] * self.mask.T[joints]
        rows = filtered(masked, self.stride) if self.stride > 1 else masked
        table = np.zeros((*shares.shape, rows.shape[-1]))
        table[joints, columns] = rows
        return table


def trusted_rows(solution: LogSolution) -> Array:
    """The usable rows less the outliers, (rows, joints) of bool."""
    kept, usable = solution.weighting.kept, solution.usable
    return kept if np.count_nonzero(kept) > (1 - _FEW_OUTLIERS) * np.count_nonzero(usable) else usable


def excerpt_of(solution: LogSolution) -> Excerpt:
    signals = solution.rows.signals
    stride = signals.stride
    every = max(1, stride // _SAMPLES)
    row_counts = [-(-len(segment.t) // stride) for segment in signals.segments]
    first_rows = np.cumsum([0, *row_counts])
    trusted = trusted_rows(solution)

    parts = []
    for index, start, stop in _stretches(trusted, first_rows):
        segment, span = signals.segments[index], slice(start * stride, stop * stride)
        states = np.array([segment.q[span].T, segment.qd[span].T, segment.qdd[span].T])
        states = smoothed(states, _STATE_BAND * signals.cutoff / signals.rate).transpose(2, 0, 1)
        kept = np.repeat(trusted[first_rows[index] :][start:stop], stride, axis=0)
        mask = solution.rows.masks[index][:, span].T * kept[: len(states)]
        tau = segment.tau[span]
        fast = segment.raw[span] - tau
        if every > 1:
            tau = smoothed(tau.T, 0.5 / every).T
        parts.append([x[::every] for x in (segment.t[span], states, tau, mask, fast)])
    t, states, tau, mask, fast = (np.concatenate(part) for part in zip(*parts, strict=True))

    raw_noise = np.quantile(np.abs(fast), 0.8, axis=0) / _NORMAL_80
    fast_band = max(signals.logged_rate - signals.rate, signals.rate) / 2
    noise = raw_noise * np.sqrt(signals.cutoff / fast_band)
    return Excerpt(t, states.swapaxes(0, 1), tau, mask, stride // every, signals.rate / every, noise, raw_noise)


def _stretches(usable: Array, first_rows: Array) -> list[tuple[int, int, int]]:
    """Each is a segment and a range of its rows. They are spread over the rows that can be used."""
    row_counts = np.diff(first_rows).tolist()
    if first_rows[-1] <= _STRETCHES * _ROWS:
        return [(index, 0, count) for index, count in enumerate(row_counts)]
    worth = usable @ (1 / np.maximum(np.count_nonzero(usable, axis=0), 1))  # every joint counts alike
    so_far = np.cumsum(worth)
    found = []
    for middle in np.searchsorted(so_far, so_far[-1] * (np.arange(_STRETCHES) + 0.5) / _STRETCHES):
        index = int(np.searchsorted(first_rows, middle, side="right")) - 1
        start = int(middle - first_rows[index]) - _ROWS // 2
        start = max(0, min(start, row_counts[index] - _ROWS))
        found.append((index, start, min(start + _ROWS, row_counts[index])))
    return found
