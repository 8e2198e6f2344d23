"""From the summaries of logs, and perhaps an earlier fit, to a Fit."""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.identification import inadequacy
from sysid.identification.candidates import candidates_of
from sysid.identification.fit import Fit
from sysid.identification.methods import SOLVERS, Regression
from sysid.identification.prior import body_roots
from sysid.identification.problem import LAG_SPREAD, Problem, triangle
from sysid.identification.records import Activity, Choice, Likelihood, Settings
from sysid.identification.scores import scores_of
from sysid.identification.summary import FOLDS, Summary
from sysid.identification.tune import T
from sysid.regression.evidence import Pick, prior_root
from sysid.robot.robot import Robot


def combine(robot: Robot, summaries: Sequence[Summary], settings: Settings, earlier: Fit | None = None) -> Fit:
    shares = np.array([summary.record.seconds for summary in summaries])
    shares /= shares.sum()

    def pooled(values: Sequence) -> Array:
        return np.sqrt(np.tensordot(shares, np.square(values), axes=1))

    problem = Problem(candidates_of(derive(robot), settings), Activity(*pooled([s.activity for s in summaries])))
    repeats = _deflations(summaries) ** 2
    dispersion = float(np.exp(shares @ np.log(repeats).mean(axis=1))) ** T("DP", 1.0)
    deflations = np.sqrt(repeats / dispersion) if T("REL", 1) else np.sqrt(repeats.mean() / dispersion + 0 * repeats) ** (T("DP", 1.0) < 1)
    tables = [[problem.stacked([f / d for f, d in zip(factors, deflation)]) for factors in s.folds] for s, deflation in zip(summaries, deflations)]
    table = _merged(problem, summaries, tables)
    misfit = pooled([s.misfit for s in summaries])
    found = problem.solve(table, summaries[int(shares.argmax())].picks, 12)
    picks = found.picks
    likelihood = _likelihood(problem, table, picks)
    root = _root(problem, picks)
    folds = [triangle(*(own[k][:, [*range(problem.weights), -1]] for own in tables)) for k in range(FOLDS)]
    centre = problem.candidates.centre

    def reduced(table: Array) -> Array:
        return np.column_stack([table[:, :-1] @ root, table[:, -1] - table[:, :-1] @ centre])

    whole = reduced(np.column_stack([likelihood.factor, likelihood.target]))
    mean, factor, lean = SOLVERS[settings.method](Regression(whole[:, :-1], whole[:, -1], list(map(reduced, folds))))
    if dispersion > 1:
        whole /= np.sqrt(dispersion)
        _, factor, _ = SOLVERS[settings.method](Regression(whole[:, :-1], whole[:, -1], list(map(reduced, folds))))
    factor = root @ factor
    comparison = _comparison(problem, picks)
    model = problem.candidates.model
    chosen = Model(model.dynamics, tuple(choice.term for choice in comparison if choice.kept))
    kept = [*range(model.rigid), *(model.rigid + model.terms.index(term) for term in chosen.terms)]
    covariance = factor @ factor.T
    mean = _bounded(model, centre + root @ mean, covariance)
    from_prior = np.sum((root @ lean) * root, axis=1) / np.maximum(np.sum(root**2, axis=1), 1e-300)
    return Fit(
        model=chosen,
        mean=mean[kept],
        covariance=covariance[np.ix_(kept, kept)],
        leaning=from_prior[kept].clip(0, 1),
        dof=1 / float(shares**2 @ [1 / summary.dof for summary in summaries]),
        likelihood=likelihood,
        prior_scales=_prior_scales(problem, picks),
        inadequacy=T("MIS", 1.0) * misfit,
        noise=pooled([summary.noise for summary in summaries]),
        noise_density=pooled([summary.noise_density for summary in summaries]),
        activity=problem.activity,
        scores=scores_of(problem, summaries, folds, mean, root),
        comparison=comparison,
        findings=tuple(finding for summary in summaries for finding in summary.findings),
        settings=settings,
        logs=tuple(summary.record for summary in summaries),
    )


def _merged(problem: Problem, summaries: Sequence[Summary], tables) -> Array:
    """One table, (rows, width + 1), with each log's own lag integrated out."""
    table = np.zeros((0, problem.width + 1))
    for summary, own in zip(summaries, tables):
        own = np.vstack(own)
        own = np.vstack([own, np.zeros(own.shape[1])])
        own[-1, -2:] = 1 / LAG_SPREAD, -summary.record.lag / LAG_SPREAD
        lag, rest = own[:, -2] / np.linalg.norm(own[:, -2]), np.delete(own, -2, axis=1)
        rest -= np.outer(lag, lag @ rest)
        table = triangle(table, rest)
    return table


def _likelihood(problem: Problem, table: Array, picks: Sequence[Pick]) -> Likelihood:
    """With the inadequacy integrated out: eliminate its columns first, under their prior."""
    root = prior_root(problem.nuisances, picks[problem.parametric :], problem.width)
    count, weights = root.shape[1], problem.weights
    rows = np.hstack([table[:, :-1] @ root, table[:, :weights], table[:, -1:]])
    rest = triangle(rows, np.eye(count, rows.shape[1]))[count : count + weights, count:]
    return Likelihood(problem.candidates.model.terms, rest[:, :-1], rest[:, -1])


def _root(problem: Problem, picks: Sequence[Pick]) -> Array:
    """A root of the weights' prior covariance, with no more columns than it needs."""
    root = prior_root(problem.groups[: problem.parametric], picks[: problem.parametric], problem.weights)
    free = root.any(axis=1)
    narrow = np.zeros((problem.weights, free.sum()))
    narrow[free] = triangle(root[free].T).T
    return narrow


def _deflations(summaries):
    repeats = np.array([inadequacy.repeats([s.visits[j] for s in summaries]) for j in range(len(summaries[0].visits))]).T
    if T("N0", 0): repeats = np.array([[len(v) * w / T("N0", 0) for v, w in s.visits] for s in summaries])
    if T("PR", 0): print(repeats.round(1), summaries[0].statistic, summaries[0].systematic.round(2))
    return np.sqrt(1 + np.maximum(T("REP", 1.0) * repeats - 1, 0) * [s.systematic for s in summaries])


def _comparison(problem: Problem, picks: Sequence[Pick]) -> tuple[Choice, ...]:
    candidates, model = problem.candidates, problem.candidates.model
    by_name = dict(zip(problem.drives, picks[len(problem.rigid) :], strict=False))
    choices = []
    for name, (kept, reason) in candidates.verdicts.items():
        pick = by_name.get(name, Pick(bool(kept), 0, 1.0, 0.0))
        term = model.terms[candidates.options(name)[pick.option] - model.rigid]
        choices.append(Choice(term, float(pick.evidence), bool(pick.kept), reason))
    return tuple(choices)


def _prior_scales(problem: Problem, picks: Sequence[Pick]) -> Array:
    own = iter(picks[1:])
    extras = [next(own) if root.size else Pick(False, 0, 0.0) for root in body_roots(problem.candidates.model.dynamics)]
    return np.hypot(picks[0].scale, [pick.kept * pick.scale for pick in extras])


def _bounded(model: Model, mean: Array, covariance: Array) -> Array:
    """The most probable weights at which no rotor is negative and no friction drives, by Hildreth's method."""
    unit, index = np.eye(len(mean))[model.rigid :], {term.name: k for k, term in enumerate(model.terms)}
    bounds = [unit[k] for k, term in enumerate(model.terms) if LAWS[term.law].never_negative]
    for motor in range(model.robot.size):  # friction at a standstill
        own = [k for k, term in enumerate(model.terms) if term.motor == motor and term.law in ("coulomb", "stribeck")]
        bounds.append(unit[own].sum(axis=0))
    normals = np.array([bound for bound in bounds if bound @ covariance @ bound > 0]).reshape(-1, len(mean))
    moves = normals @ covariance
    variances, pushes, mean = np.sum(moves * normals, axis=1), np.zeros(len(normals)), mean.copy()
    for _ in range(200):
        if (normals @ mean >= -1e-7 * np.sqrt(variances)).all():
            break
        for k, (normal, move) in enumerate(zip(normals, moves, strict=True)):
            step = max(-pushes[k], -(normal @ mean) / variances[k])
            pushes[k] += step
            mean += step * move
    positive = [model.rigid + k for k, term in enumerate(model.terms) if LAWS[term.law].never_negative]
    mean[positive] = mean[positive].clip(0)
    return mean
