"""From reduced logs, and perhaps an earlier posterior, to a Posterior."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import nonnegative_sums
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.estimation.candidates import candidates_of
from sysid.estimation.conflicts import conflicts_among
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.methods import SOLVERS
from sysid.estimation.parameter_prior import ParameterPrior, prior_of
from sysid.estimation.posterior import Posterior, hidden_rotors_of, identifiable_sums
from sysid.estimation.records import Activity, Scores, Settings
from sysid.estimation.torque.equations import TORQUE, Equations
from sysid.estimation.torque.pooling import pool_of
from sysid.estimation.torque.reduction import ReducedLog
from sysid.regression.constrained import constrained_mean
from sysid.regression.evidence import GroupSelection, select
from sysid.regression.factors import r_factor
from sysid.robot.robot import Robot

_THRESHOLD_POWER = 0.25  # of the dispersion, by which a term's threshold grows
_CLEAN_FACTOR = (
    3  # by which that of a term with several shapes grows on a clean log, where one long stick passes for it
)
_AT_BOUND = 1e-5  # standard deviations: a value that is nearer to zero is zero


def estimate(
    robot: Robot, logs: Sequence[ReducedLog], settings: Settings, earlier: Posterior | None = None
) -> Posterior:
    """Pool the logs, choose the drive terms, and solve. `earlier` must be of the same arm."""
    sources: list[ReducedLog | Posterior] = [*logs]
    seconds = [log.record.seconds for log in logs]
    if earlier:
        sources.append(earlier)
        seconds.append(sum(log.seconds for log in earlier.logs))
    shares = np.divide(seconds, sum(seconds))

    def pooled(name: str) -> Array:
        """The root mean square over the sources."""
        return np.sqrt(np.tensordot(shares, np.square([getattr(source, name) for source in sources]), axes=1))

    prior = prior_of(candidates_of(derive(robot), settings), Activity(*pooled("activity")))
    equations = Equations(prior)
    pool = pool_of(equations, logs, earlier)
    table = reduce(r_factor, pool.parts)[: equations.parameters]

    longest = logs[int(shares[: len(logs)].argmax())]
    selections = _selections(prior, table, longest.selections, pool.dispersion)
    comparison = prior.comparison(selections)
    drives = tuple(parameter for choice in comparison if choice.kept for parameter in choice.parameters)
    model = Model(equations.model.dynamics, drives)
    kept = [*range(model.rigid), *(prior.candidates.column[parameter] for parameter in drives)]
    root = prior.root(selections)
    hidden_rotors = hidden_rotors_of(model, comparison)
    reported_root = identifiable_sums(model, hidden_rotors) @ root[kept]

    def standardised(table: Array) -> Array:
        """In coordinates whose prior is N(0, I)."""
        phi = table[:, :TORQUE]
        return np.column_stack([phi @ root, table[:, TORQUE] - phi @ prior.mean])

    parts = [standardised(part) / np.sqrt(pool.dispersion) for part in pool.parts]
    conflicts = conflicts_among(parts, reported_root, prior.mean[kept])
    disagreement = max([1.0, *(conflict.ratio * len(conflicts) / len(parts) for conflict in conflicts)])
    dispersion = pool.dispersion * disagreement

    folds, old = [standardised(fold) for fold in pool.folds], standardised(pool.earlier)
    solve = SOLVERS[settings.method](folds, old)
    for_mean = solve(standardised(table))
    for_intervals = solve(standardised(table) / np.sqrt(dispersion)) if dispersion > 1 else for_mean
    mean = np.zeros(equations.parameters)
    mean[kept] = _within_bounds(model, (prior.mean + root @ for_mean.mean)[kept], root[kept] @ for_mean.root)
    covariance_root = root[kept] @ for_intervals.root
    from_prior = np.sum(reported_root @ for_intervals.prior_share * reported_root, axis=1)
    prior_share = (from_prior / np.maximum(np.sum(reported_root**2, axis=1), 1e-300)).clip(0, 1)
    prior_share[model.rigid :][[parameter in hidden_rotors for parameter in drives]] = 1.0

    return Posterior(
        model=model,
        mean=mean[kept],
        covariance=covariance_root @ covariance_root.T,
        dof=1 / float(shares**2 @ [1 / source.dof for source in sources]),
        prior_share=prior_share,
        prior_scales=prior.body_scales(selections),
        likelihood=Likelihood(equations.model.drives, table[:, :TORQUE], table[:, TORQUE], dispersion),
        comparison=comparison,
        discrepancy=pooled("discrepancy"),
        noise=pooled("noise"),
        noise_density=pooled("noise_density"),
        activity=prior.activity,
        scores=_scores(equations, logs, mean, [prior.mean + root @ a for a in _leaving_one_out(folds, old)]),
        settings=settings,
        logs=(*(earlier.logs if earlier else ()), *(log.record for log in logs)),
        conflicts=conflicts,
    )


def _selections(
    prior: ParameterPrior, table: Array, start: Sequence[GroupSelection], dispersion: float
) -> tuple[GroupSelection, ...]:
    """The final choice of terms and scales. Where the model has a discrepancy, evidence counts for less."""
    groups = [group._replace(threshold=group.threshold * dispersion**_THRESHOLD_POWER) for group in prior.groups]
    for k, candidate in enumerate(prior.estimated, prior.first_term_group):
        if dispersion == 1 and candidate.term.shape_parameters and candidate.term.dry:
            groups[k] = groups[k]._replace(threshold=_CLEAN_FACTOR * groups[k].threshold)
    phi = table[:, :TORQUE]
    return select(phi, table[:, TORQUE] - phi @ prior.mean, groups, start[: len(groups)]).selections


def _within_bounds(model: Model, mean: Array, covariance_root: Array) -> Array:
    """The most probable values with which no rotor is negative and no friction drives."""
    normals = np.pad(nonnegative_sums(model.drives), [(0, 0), (model.rigid, 0)])
    bounded = constrained_mean(mean, covariance_root @ covariance_root.T, normals)
    stds = np.linalg.norm(covariance_root, axis=1)
    for k, parameter in enumerate(model.drives, model.rigid):
        if not parameter.coefficient.signed and bounded[k] <= _AT_BOUND * stds[k]:
            bounded[k] = 0.0
    return bounded


def _leaving_one_out(folds: list[Array], earlier: Array) -> list[Array]:
    """For each block of time, the posterior mean without it. Tables and means are in standardised coordinates."""
    size = earlier.shape[1] - 1
    prior = np.eye(size, size + 1)
    means = []
    for k in range(len(folds)):
        table = r_factor(*folds[:k], *folds[k + 1 :], earlier, prior)
        means.append(np.linalg.solve(table[:size, :TORQUE], table[:size, TORQUE]))
    return means


def _scores(equations: Equations, logs: Sequence[ReducedLog], mean: Array, held_out: list[Array]) -> Scores:
    """`held_out` has the parameters' values without each block of time."""

    def squares(values_by_fold: Sequence[Array]) -> Array:
        """Each joint's sum of squared errors, then their total."""
        total = np.zeros(equations.joints)
        for log in logs:
            for tables, values in zip(log.unweighted, values_by_fold, strict=True):
                for joint, (table, own) in enumerate(zip(tables, equations.own, strict=True)):
                    total[joint] += np.sum((table[:, TORQUE] - table[:, : len(own)] @ values[own]) ** 2)
        return np.append(total, total.sum())

    torque = squares([np.zeros_like(mean)] * len(held_out))

    def errors(values_by_fold: Sequence[Array]) -> tuple[float, ...]:
        shares = np.divide(squares(values_by_fold), torque, out=np.full(len(torque), np.nan), where=torque > 0)
        return tuple(np.sqrt(shares).tolist())

    return Scores(
        training=errors([mean] * len(held_out)),
        held_out=errors(held_out),
        description=errors([equations.prior.mean] * len(held_out)),
    )
