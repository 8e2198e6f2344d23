"""Put reduced logs, and an earlier posterior, on one footing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.posterior import Posterior
from sysid.estimation.torque.discrepancy import repeats
from sysid.estimation.torque.equations import TORQUE, Equations
from sysid.estimation.torque.reduction import FOLDS, ReducedLog
from sysid.regression.factors import r_factor

# Predictions gain from fitting even the model's own error, since it recurs, so the estimate discounts repeated
# states far less than the intervals do: they get all of the design effect, and the estimate all but this power.
_INTERVALS_ALONE = 0.8


@dataclass(frozen=True, eq=False)
class Pool:
    """Tables are [Φ, y], (rows, parameters + 1). Their noise is white, of variance 1 for the estimate."""

    parts: tuple[Array, ...]  # for each log, with its lag and reversals integrated out; then for the earlier posterior
    folds: tuple[Array, ...]  # for each block of time of the logs
    earlier: Array  # it has no rows without an earlier posterior
    dispersion: float  # the noise's variance for the intervals


def pool_of(equations: Equations, logs: Sequence[ReducedLog], earlier: Posterior | None) -> Pool:
    repeated = np.transpose([repeats([log.visits[joint] for log in logs]) for joint in range(equations.joints)])
    design_effects = 1 + (repeated - 1).clip(0) * [log.systematic for log in logs]
    usual = np.average(np.log(design_effects).mean(axis=1), weights=[log.record.seconds for log in logs])
    dispersion = float(np.exp(_INTERVALS_ALONE * usual))

    columns = [*range(equations.parameters), TORQUE]
    no_rows = np.zeros((0, len(columns)))
    parts, folds = [], [no_rows] * FOLDS
    for log, stds in zip(logs, np.sqrt(design_effects / dispersion), strict=True):
        blocks = [[factor / std for factor, std in zip(fold, stds, strict=True)] for fold in log.folds]
        whole = equations.stacked([r_factor(*factors) for factors in zip(*blocks, strict=True)])
        parts.append(equations.marginal(whole, log.selections, log.record.lag))
        for k, block in enumerate(blocks):
            folds[k] = r_factor(folds[k], equations.stacked(block)[:, columns])
    if earlier is None:
        return Pool(tuple(parts), tuple(folds), no_rows, dispersion)
    likelihood = earlier.likelihood.restricted(equations.model.drives).widened()
    old = np.column_stack([likelihood.factor, likelihood.target]) * np.sqrt(dispersion)
    return Pool((*parts, old), tuple(folds), old, dispersion)
