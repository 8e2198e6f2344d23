"""From reduced logs, and perhaps an earlier posterior, to a Posterior."""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import nonnegative_sums
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.estimation.candidates import candidates_of
from sysid.estimation.conflicts import Conflict, conflicts_among
from sysid.estimation.drift import is_beyond_warmth
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.local_discrepancy import LocalDiscrepancy
from sysid.estimation.methods import SOLVERS
from sysid.estimation.parameter_prior import prior_of
from sysid.estimation.posterior import Posterior, hidden_rotors_of, identifiable_sums
from sysid.estimation.records import Activity, Scores, Settings
from sysid.estimation.torque.equations import TORQUE, Equations
from sysid.estimation.torque.model_choice import ChosenModel, choose_model, errors_about_mean, friction_root
from sysid.estimation.torque.periodic_terms import periodic_rows, with_frequencies
from sysid.estimation.torque.periodogram import together
from sysid.estimation.torque.pooling import Pool, pool_of
from sysid.estimation.torque.reduction import ReducedLog
from sysid.regression.constrained import constrained_mean
from sysid.regression.factors import r_factor
from sysid.robot.robot import Robot

_AT_BOUND = 1e-5  # standard deviations: a value that is nearer to zero is zero


def estimate(
    robot: Robot, logs: Sequence[ReducedLog], settings: Settings, earlier: Posterior | None = None
) -> Posterior:
    """Pool the logs, choose the drive terms and misalignments, and solve. `earlier` must be of the same arm.

    The mean is that of the chosen model. The covariance is of the truth about that mean, in an average over the models
    that the logs leave possible.
    """
    sources = _Sources(logs, earlier)
    errors = [together(own) for own in zip(*(log.errors_by_position for log in logs), strict=True)]
    candidates = candidates_of(derive(robot), settings)
    candidates = with_frequencies(candidates, errors, earlier.model.drives if earlier else ())
    prior = prior_of(candidates, Activity(*sources.rms("activity")))
    equations = Equations(prior)
    pool = pool_of(equations, logs, earlier, periodic_rows(candidates, errors, equations.pooled))

    longest = max(logs, key=lambda log: log.record.seconds)
    chosen = choose_model(equations, pool, longest.selections)
    model, kept = chosen.model, chosen.columns
    comparison = prior.comparison(chosen.selections)
    hidden_rotors = hidden_rotors_of(model, comparison)
    reported_root = identifiable_sums(model, hidden_rotors) @ chosen.root[kept]

    def conflicts_in(tables: Sequence[Array]) -> tuple[Conflict, ...]:
        parts = [chosen.standardised(table) / np.sqrt(pool.dispersion) for table in tables]
        return conflicts_among(parts, reported_root, chosen.prior_mean[kept])

    # Logs that contradict each other widen the intervals. The spread of friction has done so for wear already.
    conflicts = conflicts_in(chosen.parts)
    disagreement = max([1.0, *(conflict.ratio * len(conflicts) / len(pool.parts) for conflict in conflicts)])
    if chosen.friction_spread and not conflicts:
        conflicts = tuple(own for own in conflicts_in(pool.parts) if is_beyond_warmth(own, model, prior.activity))
    dispersion = pool.dispersion * disagreement

    folds, old = [chosen.standardised(fold) for fold in pool.folds], chosen.standardised(pool.earlier)
    method = SOLVERS[settings.method](folds, old)
    best = method(chosen.standardised(chosen.table))
    mean = chosen.prior_mean + chosen.root @ best.mean
    mean[kept] = _within_bounds(model, mean[kept], chosen.root[kept] @ best.root)
    held_out = [chosen.prior_mean + chosen.root @ standardised for standardised in _leaving_one_out(folds, old)]

    errors_about = errors_about_mean(equations, chosen, method, best.mean, dispersion)
    spread = max(chosen.friction_spread, earlier.friction_spread if earlier else 0.0)
    in_another_log = spread * friction_root(equations, mean)
    error_root = np.hstack([errors_about.root, in_another_log, _at_another_start(equations, pool, len(logs))])

    from_prior = np.sum(reported_root @ errors_about.prior_share * reported_root, axis=1)
    prior_share = (from_prior / np.maximum(np.sum(reported_root**2, axis=1), 1e-300)).clip(0, 1)
    prior_share[model.rigid :][[parameter in hidden_rotors for parameter in model.drives]] = 1.0

    return Posterior(
        model=model,
        mean=mean[kept],
        covariance=error_root[kept] @ error_root[kept].T,
        dof=sources.dof,
        prior_share=prior_share,
        prior_scales=prior.body_scales(chosen.selections),
        likelihood=_likelihood(equations, chosen, errors_about.nuisance, dispersion),
        comparison=comparison,
        discrepancy=sources.rms("discrepancy"),
        noise=sources.rms("noise"),
        noise_density=sources.rms("noise_density"),
        activity=prior.activity,
        scores=_scores(equations, logs, mean, held_out),
        settings=settings,
        logs=(*(earlier.logs if earlier else ()), *(log.record for log in logs)),
        local_discrepancy=_local_discrepancy(equations, kept, error_root, sources.reversal_error),
        friction_spread=spread,
        conflicts=conflicts,
        own_zeros=pool.own_zeros,
        scored_torque=_scored_torque(logs),
    )


class _Sources:
    """The logs and the earlier posterior, for the figures that are averages over them."""

    def __init__(self, logs: Sequence[ReducedLog], earlier: Posterior | None) -> None:
        self._all: list[ReducedLog | Posterior] = [*logs]
        seconds = [log.record.seconds for log in logs]
        reversals = [log.reversal_error for log in logs]
        if earlier:
            self._all.append(earlier)
            seconds.append(sum(log.seconds for log in earlier.logs))
        if earlier and earlier.local_discrepancy:
            reversals.append(earlier.local_discrepancy.reversal)
        self._shares = np.divide(seconds, sum(seconds))
        self.reversal_error = np.sqrt(np.mean(np.square(reversals), axis=0))
        self.dof = 1 / float(self._shares**2 @ [1 / source.dof for source in self._all])  # Welch–Satterthwaite

    def rms(self, name: str) -> Array:
        """The root mean square of an attribute, with each source counted by its duration."""
        squares = np.square([getattr(source, name) for source in self._all])
        return np.sqrt(np.tensordot(self._shares, squares, axes=1))


def _at_another_start(equations: Equations, pool: Pool, logs: int) -> Array:
    """A covariance square root, (pooled columns, any), for the zeros that are set anew at the start of each log."""
    root = np.zeros((equations.pooled, len(pool.own_zeros)))
    for k, zero in enumerate(pool.own_zeros):
        root[equations.zero_column(zero.joint), k] = zero.angle / np.sqrt(logs)
    return root


def _likelihood(equations: Equations, chosen: ChosenModel, nuisance_root: Array, dispersion: float) -> Likelihood:
    """What the logs say apart from the prior, with the misalignments at their estimates."""
    phi = chosen.table[:, :TORQUE]
    factor, by_alignment = np.hsplit(phi, [equations.parameters])
    target = chosen.table[:, TORQUE] - by_alignment @ chosen.model.dynamics.alignment
    return Likelihood(equations.model.drives, factor, target, dispersion, by_alignment, phi @ nuisance_root)


def _local_discrepancy(equations: Equations, kept: list[int], error_root: Array, reversal: Array) -> LocalDiscrepancy:
    """`error_root` has a row for every pooled column, of which the model has the `kept`."""
    doubtful = np.setdiff1d(np.flatnonzero(error_root.any(axis=1)), kept).tolist()
    every = equations.model
    omitted = tuple(every.drives[k - every.rigid] for k in doubtful if k < equations.parameters)
    misalignments = tuple(k - equations.parameters for k in doubtful if k >= equations.parameters)
    return LocalDiscrepancy(omitted, misalignments, error_root[doubtful] @ error_root[kept + doubtful].T, reversal)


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


def _scored_torque(logs: Sequence[ReducedLog]) -> Array:
    squares = [[np.sum(table[:, TORQUE] ** 2) for table in tables] for log in logs for tables in log.unweighted]
    return np.sqrt(np.sum(squares, axis=0) / np.maximum(sum(log.rows for log in logs), 1))


def _scores(equations: Equations, logs: Sequence[ReducedLog], mean: Array, held_out: list[Array]) -> Scores:
    """`mean` has a value for each pooled column, and `held_out` has those without each block of time."""

    def squares(values_by_fold: Sequence[Array]) -> Array:
        """Each joint's sum of squared errors, then their total."""
        total = np.zeros(equations.joints)
        for log in logs:
            for tables, values in zip(log.unweighted, values_by_fold, strict=True):
                for joint, table in enumerate(tables):
                    own = equations.pooled_columns(joint)
                    total[joint] += np.sum((table[:, TORQUE] - table[:, : len(own)] @ values[own]) ** 2)
        return np.append(total, total.sum())

    torque = squares([np.zeros_like(mean)] * len(held_out))

    def errors(values_by_fold: Sequence[Array]) -> tuple[float, ...]:
        shares = np.divide(squares(values_by_fold), torque, out=np.full(len(torque), np.nan), where=torque > 0)
        return tuple(np.sqrt(shares).tolist())

    return Scores(
        training=errors([mean] * len(held_out)),
        held_out=errors(held_out),
        description=errors([np.pad(equations.prior.mean, (0, len(mean) - equations.parameters))] * len(held_out)),
    )
