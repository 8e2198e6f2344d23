"""Put reduced logs, and an earlier posterior, on one footing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.drift import with_drift
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import OwnZero
from sysid.estimation.torque.discrepancy import design_effects
from sysid.estimation.torque.equations import TORQUE, Equations
from sysid.estimation.torque.reduction import FOLDS, ReducedLog
from sysid.regression.factors import integrated_out, r_factor

# Predictions gain from fitting even the model's own error, since it recurs, so the estimate discounts repeated
# states far less than the intervals do: they get all of the design effect, and the estimate all but this power.
_INTERVALS_ALONE = 0.8


@dataclass(frozen=True, eq=False)
class Pool:
    """Tables are [Φ, y], (rows, pooled columns + 1). Their noise is white, of variance 1 for the estimate."""

    parts: tuple[Array, ...]  # for each log, with its lag and reversals integrated out; then for the earlier posterior
    folds: tuple[Array, ...]  # for each block of time of the logs
    earlier: Array  # it has no rows without an earlier posterior
    periodic: Array
    dispersion: float  # the noise's variance for the intervals
    own_zeros: tuple[OwnZero, ...]  # that were integrated out


def pool_of(equations: Equations, logs: Sequence[ReducedLog], earlier: Posterior | None, periodic: Array) -> Pool:
    """`periodic` has the likelihood of the periodic terms, from all the logs."""
    repeated = np.transpose([design_effects([log.visits[joint] for log in logs]) for joint in range(equations.joints)])
    effects = 1 + (repeated - 1).clip(0) * [log.systematic for log in logs]
    usual = np.average(np.log(effects).mean(axis=1), weights=[log.record.seconds for log in logs])
    dispersion = float(np.exp(_INTERVALS_ALONE * usual))

    columns = [*range(equations.pooled), TORQUE]
    no_rows = np.zeros((0, len(columns)))
    parts, own_zeros, folds = [], [], [no_rows] * FOLDS
    for log, stds in zip(logs, np.sqrt(effects / dispersion), strict=True):
        blocks = [[factor / std for factor, std in zip(fold, stds, strict=True)] for fold in log.folds]
        whole = equations.stacked([r_factor(*factors) for factors in zip(*blocks, strict=True)])
        zeros = np.zeros(equations.pooled)
        for zero, margin in log.own_zeros.items():
            if margin > dispersion:
                zeros[equations.zero_column(zero.joint)] = zero.angle
                own_zeros.append(zero)
        part = _without_own_zeros(equations.marginal(whole, log.selections, log.record.lag), zeros)
        parts.append(part if log.load_root is None else with_drift(part, log.load_root))
        for k, block in enumerate(blocks):
            folds[k] = r_factor(folds[k], _at_own_zeros(equations.stacked(block)[:, columns], zeros))
    if earlier is None:
        return Pool(tuple(parts), tuple(folds), no_rows, periodic, dispersion, tuple(own_zeros))
    likelihood = earlier.likelihood.restricted(equations.model.drives)
    old = likelihood.table(earlier.model.dynamics.alignment) * np.sqrt(dispersion / likelihood.dispersion)
    return Pool((*parts, old), tuple(folds), old, periodic, dispersion, tuple(own_zeros))


def _at_own_zeros(table: Array, zeros: Array) -> Array:
    """With the pooled columns in which `zeros` has a value held at that value, and then emptied."""
    phi = table[:, :TORQUE]
    return np.column_stack([phi * (zeros == 0), table[:, TORQUE] - phi @ zeros])


def _without_own_zeros(table: Array, zeros: Array) -> Array:
    """The same with those integrated out, under a prior as wide as they are large."""
    if not zeros.any():
        return table
    nuisance = (table[:, :TORQUE] * zeros)[:, zeros != 0]
    return integrated_out(nuisance, _at_own_zeros(table, zeros))[1]
