"""Fit one log by itself, to learn its lag, its outliers and its noise."""

import numpy as np

from sysid.arrays import Array
from sysid.identification import inadequacy, noise
from sysid.identification.problem import Problem, triangle
from sysid.identification.rows import Rows
from sysid.identification.tune import T
from sysid.regression.evidence import Selection, first_picks
from sysid.signals.filters import widened

FEWEST_ROWS = 8  # of a joint, for its torque to be used
_OUTLIER = T("OUT", 5.0)  # standard deviations
_QUIETEST = 1e-4  # of a joint's torque: the filters are no truer than this
_ROBUST_PASSES, _PASSES = 8, T("PASSES", 4)


class Calibration:
    """Alternates between the posterior and the things that it takes as known."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.problem, self.rows = problem, rows
        self.usable = rows.share > 0.5
        self.usable &= self.usable.sum(axis=0) >= FEWEST_ROWS
        self.active = np.flatnonzero(self.usable.any(axis=0))
        self.outliers = np.zeros_like(self.usable)
        self.scale = np.sqrt(rows.share.clip(0.5, 1))  # of each row's noise, next to its joint's other rows
        self.lag = 0.0
        self.spectra = [noise.white((0.1 * level) ** 2) for level in problem.activity.torque]
        self.found = Selection(first_picks(problem.groups), np.append(problem.centre, 0), np.zeros((0, 0)))
        self._refresh(rows.torque(0.0))

    def start(self) -> None:
        """With the plain model and Cauchy's weights, so that a push cannot pull the fit towards itself."""
        trust = 1 / (0.1 * self.problem.activity.torque * self.scale)
        for count in range(_ROBUST_PASSES):
            weighted = (table * (trust * self.usable)[:, [j]] for j, table in enumerate(self.tables))
            self._solve([triangle(table) for table in weighted], sweeps=2 * (count in (1, 3)), only=len(self.problem.rigid))
            residual = self.residual() / self.scale
            spread = self._spread(residual)
            before, trust = trust, 1 / (np.hypot(spread, residual / 3) * self.scale)
            if count > 1 and np.abs(np.log(trust / before)[self.usable]).mean() < 0.03:
                break
        self._flag(residual / spread)
        self._follow_load(residual)
        self.spectra = [noise.white(level**2) for level in spread]

    def refine(self) -> None:
        """With every candidate term, the inadequacy, and coloured noise."""
        rows, robot = self.rows, self.problem.candidates.model.robot
        reversal = rows.slope(rows.direction * rows.share) 
        self.extras = [inadequacy.columns(robot, j, rows.q, rows.qd, rows.direction, reversal) for j in range(robot.size)]
        for count in range(_PASSES):
            self._solve(self.factors(), sweeps=6 if count else 0, only=self.problem.parametric if count < 2 and T("FIRST", 1) else None)
            self._update_noise()

    def factors(self) -> list[Array]:
        return [triangle(self.whitened(joint)) for joint in range(self.problem.joints)]

    def kept(self, joint: int) -> Array:
        return self.usable[:, joint] & ~self.outliers[:, joint]

    def table(self, joint: int) -> Array:
        """A joint's rows that are kept, with the inadequacy's columns."""
        table, kept = self.tables[joint], self.kept(joint)
        return np.hstack([table[kept, :-2], self.extras[joint][kept], table[kept, -2:]])

    def whitened(self, joint: int) -> Array:
        table = self.table(joint) / self.scale[self.kept(joint), joint, None]
        return self.spectra[joint].whitened(table) if len(table) else table

    def residual(self) -> Array:
        """Of the model proper, (rows, joints)."""
        parts = zip(self.tables, self.problem.own, strict=True)
        return np.column_stack([table[:, -1] - table[:, :-2] @ self.found.mean[own] for table, own in parts])

    def _solve(self, factors: list[Array], sweeps: int, only: int | None = None) -> None:
        """Only the first so many groups may come or go."""
        groups = [
            group if only is None or k < only else group._replace(hurdle=-np.inf if pick.kept else np.inf)
            for k, (group, pick) in enumerate(zip(self.problem.groups, self.found.picks, strict=True))
        ]
        self.found = self.problem.solve(self.problem.stacked(factors), self.found.picks, groups, sweeps=sweeps)
        longest = 0.5 / self.rows.signals.cutoff  # a linear step is true only for part of a row
        self.lag += float(np.clip(self.found.mean[-1], -longest, longest))
        self._refresh()

    def _refresh(self, predicted: Array | None = None) -> None:
        """Rebuild the columns that depend on the fit: the load on friction, the lag's, and the torque."""
        rows, model, mean = self.rows, self.problem.candidates.model, self.found.mean
        bases = [own[: fast.shape[1]] for own, fast in zip(self.problem.own, rows.fast, strict=True)]
        rigid = np.column_stack([phi[:, : len(base)] @ mean[base] for phi, base in zip(rows.phi, bases, strict=True)])
        fast = np.column_stack([fast @ mean[base] for fast, base in zip(rows.fast, bases, strict=True)])
        load = np.abs(np.linalg.solve(model.robot.coupling.T, (rigid / rows.share.clip(0.3)).T))
        self.tables = [np.pad(phi, [(0, 0), (0, 2)]) for phi in rows.phi]
        for table, own in zip(self.tables, self.problem.own, strict=True):
            for column, k in enumerate(own - model.rigid):
                if k >= 0 and model.terms[k].law == "load":
                    table[:, column] *= load[model.terms[k].motor]
        if predicted is None:
            predicted = np.column_stack([t[:, :-2] @ mean[own] for t, own in zip(self.tables, self.problem.own, strict=True)])
        self.predicted = predicted
        for table, slope, torque in zip(self.tables, rows.slope(predicted).T, (rows.torque(self.lag) - fast).T, strict=True):
            table[:, -2], table[:, -1] = -slope, torque

    def _spread(self, residual: Array) -> Array:
        """A robust standard deviation for each joint."""
        spread = _QUIETEST * self.problem.activity.torque
        for joint in self.active:
            spread[joint] += np.quantile(np.abs(residual[self.usable[:, joint], joint]), 0.683)
        return spread

    def _flag(self, z: Array) -> None:
        """Rows far out, with their flanks. A push that shows at two joints acts on the others too."""
        size = np.abs(z.T) * self.usable.T
        far = widened(size > _OUTLIER, 2) & widened(size > _OUTLIER / 2, 1)
        far |= far.sum(axis=0) >= 2
        far &= ((self.usable.T & ~far).sum(axis=1) >= np.maximum(FEWEST_ROWS, self.usable.sum(axis=0) / 2))[:, None]
        self.outliers = far.T & self.usable

    def _follow_load(self, residual: Array) -> None:
        """Let a joint's noise grow with its torque, where the rows clearly show that it does."""
        for joint in self.active:
            size, kept = np.abs(self.predicted[:, joint]), self.kept(joint)
            shapes = 1 + np.array([0, 0.5, 1, 2, 4])[:, None] * size / (size[kept].mean() + 1e-12)
            squares = np.mean((residual[kept, joint] / shapes[:, kept]) ** 2, axis=1) + 1e-30
            gains = -np.log(shapes[:, kept]).sum(axis=1) - kept.sum() / 2 * np.log(squares)
            best = shapes[np.argmax(gains - T("HHET", 4.0) * (np.arange(5) > 0))]
            self.scale[:, joint] *= best / np.sqrt(np.mean(best[kept] ** 2))

    def _update_noise(self) -> None:
        for joint in self.active:
            table, columns = self.table(joint) / self.scale[self.kept(joint), joint, None], self.problem.columns(joint)
            residual = table[:, -1] - table[:, :-2] @ self.found.mean[columns[:-1]]
            used = np.flatnonzero(self.found.root[columns].any(axis=1))
            spread = table[:, used] @ triangle(self.found.root[columns[used]].T).T
            least = (_QUIETEST * self.problem.activity.torque[joint]) ** 2
            self.spectra[joint] = noise.estimated(self.spectra[joint], residual, spread, least)
