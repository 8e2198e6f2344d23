"""Put the summaries of logs, and an earlier fit, on one footing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.identification import inadequacy
from sysid.identification.fit import Fit
from sysid.identification.problem import LAG_SPREAD, Problem, triangle
from sysid.identification.summary import FOLDS, Summary

# Predictions gain from fitting even the model's own error, since it recurs, so the estimate discounts repeated
# states far less than the intervals do: they get all of the design effect, and the estimate all but this power.
_INTERVALS_ALONE = 0.8


@dataclass(frozen=True, eq=False)
class Pool:
    """Tables are (rows, weights + 1), and end with the torque. Their noise is white, of variance 1 for the estimate."""

    parts: tuple[Array, ...]  # for each log, with its lag and reversals integrated out; then for the earlier fit
    folds: tuple[Array, ...]  # for each block of time of the logs
    earlier: Array  # it has no rows without an earlier fit
    dispersion: float  # the noise's variance for the intervals


def pool_of(problem: Problem, summaries: Sequence[Summary], earlier: Fit | None) -> Pool:
    by_joint = [inadequacy.repeats([summary.visits[joint] for summary in summaries]) for joint in range(problem.joints)]
    effects = 1 + (np.transpose(by_joint) - 1).clip(0) * [summary.systematic for summary in summaries]
    usual = np.average(np.log(effects).mean(axis=1), weights=[summary.record.seconds for summary in summaries])
    dispersion = float(np.exp(_INTERVALS_ALONE * usual))
    own = [*range(problem.weights), -1]
    parts, folds = [], [np.zeros((0, len(own)))] * FOLDS
    for summary, deflations in zip(summaries, np.sqrt(effects / dispersion), strict=True):
        blocks = [[factor / d for factor, d in zip(fold, deflations, strict=True)] for fold in summary.folds]
        whole = problem.stacked([triangle(*factors) for factors in zip(*blocks, strict=True)])
        parts.append(problem.marginal(_without_lag(whole, summary.record.lag), summary.picks))
        folds = [triangle(fold, problem.stacked(block)[:, own]) for fold, block in zip(folds, blocks, strict=True)]
    old = np.zeros((0, len(own)))
    if earlier:
        likelihood = earlier.likelihood.restricted(problem.candidates.model.terms).widened()
        old = np.column_stack([likelihood.factor, likelihood.target]) * np.sqrt(dispersion)
        parts.append(old)
    return Pool(tuple(parts), tuple(folds), old, dispersion)


def _without_lag(table: Array, lag: float) -> Array:
    """Project the lag's column out, under its prior. The log has been shifted by `lag` already."""
    table = np.vstack([table, np.zeros(table.shape[1])])
    table[-1, -2:] = 1 / LAG_SPREAD, -lag / LAG_SPREAD
    direction, rest = table[:, -2] / np.linalg.norm(table[:, -2]), np.delete(table, -2, axis=1)
    return triangle(rest - np.outer(direction, direction @ rest))
