"""From the summaries of logs, and perhaps an earlier fit, to a Fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.geometry import geometry_of
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.errors import SysidError
from sysid.identification.bounds import bounded
from sysid.identification.candidates import candidates_of
from sysid.identification.conflict import conflicts, findings_of
from sysid.identification.findings.review import merged, review
from sysid.identification.fit import Fit
from sysid.identification.methods import SOLVERS
from sysid.identification.pooling import pool_of
from sysid.identification.problem import Problem, triangle
from sysid.identification.records import Activity, Likelihood, Settings
from sysid.identification.scores import scores_of
from sysid.identification.summary import Summary
from sysid.robot.robot import Robot


def combine(robot: Robot, summaries: Sequence[Summary], settings: Settings, earlier: Fit | None = None) -> Fit:
    _check(robot, summaries, earlier)
    sources: list[Summary | Fit] = [*summaries, *([earlier] if earlier else [])]
    seconds = [s.record.seconds if isinstance(s, Summary) else sum(log.seconds for log in s.logs) for s in sources]
    shares = np.divide(seconds, sum(seconds))

    def pooled(field: str) -> Array:
        return np.sqrt(np.tensordot(shares, np.square([getattr(source, field) for source in sources]), axes=1))

    problem = Problem(candidates_of(derive(robot), settings), Activity(*pooled("activity")))
    pool = pool_of(problem, summaries, earlier)
    table = reduce(triangle, pool.parts)[: problem.weights]
    picks = problem.choose(table, summaries[int(shares[: len(summaries)].argmax())].picks, pool.dispersion)
    root, centre, every = problem.root(picks), problem.candidates.centre, problem.candidates.model
    comparison = problem.comparison(picks)
    model = Model(every.dynamics, tuple(choice.term for choice in comparison if choice.kept))
    kept = [*range(every.rigid), *(every.rigid + every.terms.index(term) for term in model.terms)]

    def standard(table: Array) -> Array:
        """In coordinates whose prior is N(0, I)."""
        return np.column_stack([table[:, :-1] @ root, table[:, -1] - table[:, :-1] @ centre])

    parts = [standard(part) / np.sqrt(pool.dispersion) for part in pool.parts]
    clashes = conflicts(parts, root[kept], centre[kept])
    dispersion = pool.dispersion * max([1.0, *(clash.ratio * len(clashes) / len(parts) for clash in clashes)])
    folds, old = list(map(standard, pool.folds)), standard(pool.earlier)
    solve = SOLVERS[settings.method](folds, old)
    sharp = wide = solve(standard(table))
    if dispersion > 1:
        wide = solve(standard(table) / np.sqrt(dispersion))
    mean = bounded(every, centre + root @ sharp.mean, (root @ sharp.root) @ (root @ sharp.root).T)
    own, spread = root[kept], root[kept] @ wide.root
    fit = Fit(
        model=model,
        mean=mean[kept],
        covariance=spread @ spread.T,
        leaning=(np.sum(own @ wide.leaning * own, axis=1) / np.maximum(np.sum(own**2, axis=1), 1e-300)).clip(0, 1),
        dof=1 / float(shares**2 @ [1 / source.dof for source in sources]),
        likelihood=Likelihood(every.terms, table[:, :-1], table[:, -1], dispersion),
        prior_scales=problem.prior_scales(picks),
        inadequacy=pooled("inadequacy"),
        noise=pooled("noise"),
        noise_density=pooled("noise_density"),
        activity=problem.activity,
        scores=scores_of(problem, summaries, folds, old, mean, root),
        comparison=comparison,
        findings=(),
        settings=settings,
        logs=(*(earlier.logs if earlier else ()), *(summary.record for summary in summaries)),
    )
    clashed = findings_of(model, clashes, [summary.record.name for summary in summaries])
    fit = replace(fit, findings=(*merged([summary.findings for summary in summaries]), *clashed))
    return replace(fit, findings=(*fit.findings, *review(fit)))


def _check(robot: Robot, summaries: Sequence[Summary], earlier: Fit | None) -> None:
    if earlier and not (
        earlier.robot.joint_names == robot.joint_names
        and geometry_of(earlier.robot) == geometry_of(robot)
        and np.array_equal(earlier.robot.coupling, robot.coupling)
    ):
        raise SysidError(
            f"The earlier fit is of {earlier.robot.name} with the joints {', '.join(earlier.robot.joint_names)}, and "
            f"this arm's joints, shape or coupling differ. Give the description that it was made from, or no prior."
        )
    seen = {log.sha256: f"{log.name}, which the earlier fit has used" for log in (earlier.logs if earlier else ())}
    for log in (summary.record for summary in summaries):
        if log.sha256 in seen:
            raise SysidError(
                f"{log.name}: it holds the same samples as {seen[log.sha256]}. Counting them twice would make the "
                "intervals too narrow, so leave it out."
            )
        seen[log.sha256] = log.name
