"""A log, reduced to what the fit needs of it. Logs are reduced independently, so anywhere and in any order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.estimation.records import Activity, LogRecord, Outlier, OwnZero
from sysid.estimation.torque.discrepancy import Discrepancy, Visits, visits_of
from sysid.estimation.torque.log_solution import LogSolution
from sysid.estimation.torque.periodic_terms import AboveBand
from sysid.estimation.torque.periodogram import BinnedErrors
from sysid.estimation.torque.samples import raw_noise
from sysid.logs.log import Log
from sysid.logs.stretches import Stretches
from sysid.notices import Notice
from sysid.regression.evidence import GroupSelection
from sysid.regression.factors import r_factor
from sysid.signals.excursions import runs

FOLDS = 5  # blocks of time, for cross-validation
_FEWEST_DOF = 3.0  # with which Student's t still has a variance
_SLOW_NOISE = 0.15  # of the band: the frequency whose noise stands for that of a long mean
_NOTICEABLE_REST = 0.1  # of the log
_LISTED_TIMES = 4
_MOST_OUTLIERS = 100  # stretches that are kept of a log, for its plots
_ONE_COUNT = 4e-4  # rad, of a 14-bit encoder: a joint that was moved to zero seldom comes as near


class LogLabel(NamedTuple):
    """All that is kept of a log beside its signals, so that a long one's samples can go early."""

    name: str
    sha256: str
    samples: int
    notices: tuple[str, ...]
    stretches: Stretches | None
    zeroed: tuple[int, ...]  # the joints whose encoder seems to have been set to zero as the log began


def label_of(log: Log) -> LogLabel:
    zeroed = np.flatnonzero(np.abs(log.q[0]) < _ONE_COUNT) if log.stretches is None else np.zeros(0, int)
    return LogLabel(log.name, log.sha256, len(log.t), log.notices, log.stretches, tuple(zeroed.tolist()))


def _own_zeros(label: LogLabel, solution: LogSolution) -> dict[OwnZero, float]:
    equations, found = solution.equations, {}
    selections = solution.selected.selections[len(equations.prior.groups) :]
    for group, selection in zip(equations.alignment_groups, selections, strict=False):
        column = int(group.options[0].columns[0])
        kind, joint = equations.model.dynamics.misalignments[column - equations.parameters]
        if selection.kept and kind == "zero" and joint in label.zeroed:
            angle = float(solution.selected.mean[column])
            found[OwnZero(label.name, joint, angle)] = selection.evidence / group.threshold
    return found


@dataclass(frozen=True, eq=False)
class ReducedLog:
    """Its size does not grow with the log's. Factors are R factors of a joint's table, as `Equations` lays it out."""

    record: LogRecord
    activity: Activity
    folds: tuple[tuple[Array, ...], ...]  # for each block of time and joint, with white noise of unit variance
    unweighted: tuple[tuple[Array, ...], ...]  # the same in N·m, to measure errors with
    rows: Array  # (joints,): how many those stand for
    selections: tuple[GroupSelection, ...]  # what this log alone would choose
    dof: float
    noise: Array  # as a Posterior's
    noise_density: Array
    discrepancy: Array
    own_zeros: Mapping[OwnZero, float]  # with the evidence for each, over its threshold
    reversal_error: Array  # as `LocalDiscrepancy.reversal`
    errors_by_position: tuple[BinnedErrors, ...]  # for each motor
    systematic: Array  # (joints,): the share of the residual's variance that is discrepancy
    visits: tuple[Visits, ...]  # for each joint
    load_root: Array | None = None  # (pooled columns, any): of the covariance of a load that only this log has


def reduce_log(label: LogLabel, solution: LogSolution, above: AboveBand, discrepancy: Discrepancy) -> ReducedLog:
    signals = solution.rows.signals
    kept, _, spectra = solution.weighting
    used_spectra = [spectra[joint] for joint in solution.active]
    inflation = float(np.median([spectrum.inflation for spectrum in used_spectra]))
    usable_so_far = np.cumsum(solution.usable.any(axis=1)) - 1
    fold_of_row = usable_so_far * FOLDS // (usable_so_far[-1] + 1)

    def by_fold(joint: int, table: Array) -> list[Array]:
        own = fold_of_row[kept[:, joint]]
        return [r_factor(table[own == fold]) for fold in range(FOLDS)]

    whitened = solution.each(lambda joint: by_fold(joint, solution.whitened(joint) / np.sqrt(inflation)))
    unweighted = solution.each(lambda joint: by_fold(joint, solution.linearisation.tables[joint][kept[:, joint]]))
    row_rate = 2 * signals.cutoff
    record = LogRecord(
        name=label.name,
        sha256=label.sha256,
        samples=label.samples,
        seconds=float(np.sum(kept.any(axis=1)) / row_rate),
        rate=float(signals.logged_rate),
        cutoff=float(signals.cutoff),
        lag=solution.lag,
        lag_std=float(np.linalg.norm(solution.selected.root[-1]) * np.sqrt(inflation)),
        notices=(*label.notices, *signals.notices, *_notices(solution)),
        stretches=label.stretches,
        outliers=_outliers(solution),
    )
    slow_variances = np.concatenate([spectrum.variance(np.array([_SLOW_NOISE])) for spectrum in spectra])
    return ReducedLog(
        record=record,
        activity=solution.equations.prior.activity,
        folds=tuple(zip(*whitened, strict=True)),
        unweighted=tuple(zip(*unweighted, strict=True)),
        rows=kept.sum(axis=0),
        selections=solution.selected.selections,
        dof=max(_FEWEST_DOF, 1 / float(np.mean([1 / spectrum.dof for spectrum in used_spectra]))),
        noise=raw_noise(solution, above.ripple, discrepancy.rms),
        noise_density=np.sqrt(slow_variances / row_rate),
        discrepancy=discrepancy.rms,
        own_zeros=_own_zeros(label, solution),
        reversal_error=above.reversal,
        errors_by_position=above.errors,
        systematic=discrepancy.share,
        visits=tuple(visits_of(solution, joint) for joint in range(solution.equations.joints)),
    )


def _outliers(solution: LogSolution) -> tuple[Outlier, ...]:
    t, half_row = solution.rows.t, 1 / (4 * solution.rows.signals.cutoff)
    found = []
    for joint, far in enumerate((solution.usable & ~solution.weighting.kept).T):
        for run in runs(far):
            found.append(Outlier(joint, float(t[run.start] - half_row), float(t[run.stop - 1] + half_row)))
    return tuple(sorted(found, key=lambda outlier: outlier.start - outlier.end)[:_MOST_OUTLIERS])


def _notices(solution: LogSolution) -> Iterator[str]:
    rows = solution.rows
    far = (solution.usable & ~solution.weighting.kept).any(axis=1)
    if far.any():
        starts = rows.t[np.flatnonzero(np.diff(far, prepend=False) & far)]
        times = [f"{start:.1f}" for start in starts[:_LISTED_TIMES]]
        if len(starts) > _LISTED_TIMES:
            times.append("...")
        seconds = far.sum() / (2 * rows.signals.cutoff)
        when = ", ".join(times)
        yield Notice(
            "outliers",
            f"Left out {seconds:.1f} s of torque that is far from the rest, as a push would be (at {when} s).",
        )
    at_rest = np.mean(~solution.usable.any(axis=1))
    if at_rest > _NOTICEABLE_REST:
        yield Notice(
            "rest", f"Left out the {at_rest:.0%} of the log in which the arm is at rest, where friction is unknown."
        )
