"""Fit one log by itself, to learn its lag, its outliers, its noise and the model's inadequacy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sysid.arrays import Array
from sysid.identification import inadequacy, noise
from sysid.identification.outliers import pushes, robust_spread, uneven_noise
from sysid.identification.problem import LAG, REVERSAL, REVERSALS, TORQUE, Problem, triangle
from sysid.identification.rows import Rows
from sysid.parallel import Result, threaded
from sysid.regression.evidence import Selection, first_picks

FEWEST_ROWS = 12  # of a joint, for its torque to be used
_QUIETEST = 1e-4  # of a joint's torque: the filters are no truer than this
_ROBUST_PASSES, _PASSES = 10, 3
_EXCESS = 2.0  # the residual's variance over the sensors' own, below which an inadequacy is of no account
_LONG = 1000  # rows, from which threads pay
_TESTED = 1500  # rows of a joint, at the most, that are tested for inadequacy


class Calibration:
    """Alternates between the posterior and the things that it takes as known. Arrays are (rows, joints)."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.problem, self.rows = problem, rows
        self.usable = rows.share > 0.5
        self.usable &= self.usable.sum(axis=0) >= FEWEST_ROWS
        self.active: list[int] = np.flatnonzero(self.usable.any(axis=0)).tolist()
        self.kept = self.usable  # less the outliers
        self.scale = np.sqrt(rows.share.clip(0.5, 1))  # of each row's noise, next to its joint's other rows
        self.lag = 0.0
        self.least = _QUIETEST * problem.activity.torque
        self.spectra = [noise.white(level**2) for level in problem.activity.torque]
        self.inadequacy = np.zeros(problem.joints)  # the RMS error that is the model's
        self.systematic = np.zeros(problem.joints)  # its share of the residual's variance
        whole, *others = first_picks(problem.groups)
        self.found = Selection((whole._replace(scale=3.0), *others), np.append(problem.centre, 0), np.zeros((0, 0)))
        self.reversal = rows.slope(rows.direction * rows.share)
        self.tables = [np.pad(phi, [(0, 0), (0, REVERSALS + 2)]) for phi in rows.phi]  # as `Problem` lays them out
        shapes = np.dstack([self.reversal, rows.slope(self.reversal), rows.hesitation])
        for joint, table in enumerate(self.tables):
            table[:, REVERSAL] = shapes[:, joint]
        self._refresh(rows.torque(0.0))

    def start(self) -> None:
        """With Cauchy's weights, so that a push cannot pull the fit towards itself."""
        trust = 1 / (0.1 * self.problem.activity.torque * self.scale)
        for count in range(_ROBUST_PASSES):
            self._solve(self.each(partial(self._weighted, trust * self.usable)), sweeps=int(count >= 2))
            residual = self.residual() / self.scale
            spread = self._spread(residual)
            before, trust = trust, 1 / (np.hypot(spread, residual / 3) * self.scale)
            if count > 1 and np.abs(np.log(trust / before)[self.usable]).mean() < 0.05:
                break
        for joint in self.active:
            own, reversal = self.usable[:, joint], self.reversal[:, joint] / (4 * self.rows.signals.cutoff)
            self.scale[own, joint] *= uneven_noise(residual[own, joint], self.predicted[own, joint], reversal[own])
        self.spectra = [noise.white(level**2) for level in self._find_outliers()]

    def refine(self) -> None:
        """With coloured noise, and with the terms that the evidence chooses."""
        for count in range(_PASSES):
            self._solve(self.factors(), sweeps=3 * bool(count))
            if count == 1:
                self._find_outliers()
            self.spectra = self.each(self._spectrum)

    def judge(self) -> None:
        """Test for an error that follows the state. If it is likely, measure it, so that it widens the intervals.

        If it is certain, also fit for the least error in torque. Such an error is no noise to be steered around:
        favouring the bands, rows or joints where it happens to be small only moves it into the others.
        """
        statistic = inadequacy.statistic(self.each(self._scores, self.active))
        residual = self.residual() * self.kept
        floors = 2 * self.rows.signals.torque_floor * self.rows.signals.cutoff + self.least**2
        excess = np.sum(residual**2, axis=0) / self.kept.sum(axis=0).clip(1) / floors
        likely, certain = inadequacy.thresholds(self.problem.irregularity(self.found.picks), residual)
        if statistic < likely or excess[self.active].mean() < _EXCESS:
            return
        if statistic < certain:
            self._measure_inadequacy(floors)
            return
        self.scale = np.sqrt(self.rows.share.clip(0.5, 1))
        for table in self.tables:
            table[:, REVERSAL] = 0
        self._find_outliers(lenience=2)
        for _ in range(_PASSES):
            variances = self._measure_inadequacy(floors)
            for joint, variance in zip(self.active, np.sqrt(variances * variances.mean()), strict=True):
                self.spectra[joint] = replace(noise.white(variance), dof=self.spectra[joint].dof)
            self._solve(self.factors(), sweeps=2)

    def _measure_inadequacy(self, floors: Array) -> Array:
        """`floors` are the variances of the sensors' noise. Gives each active joint's whole variance."""
        variances = []
        for joint in self.active:
            residual, spread = self._errors(joint, self._scaled(joint))
            absorbed = np.mean(np.sum(spread**2, axis=1))
            variances.append(np.mean(residual**2) + absorbed + self.least[joint] ** 2)
            self.systematic[joint] = max(0, 1 - floors[joint] / variances[-1])
            slow = np.mean((residual[1:] + residual[:-1]) ** 2) / 4  # the half of the band that holds the motion
            self.inadequacy[joint] = np.sqrt(self.systematic[joint] * (slow + absorbed / 2))
        return np.array(variances)

    def _scores(self, joint: int) -> Array:
        some = np.flatnonzero(self.kept[:, joint])[:_TESTED]
        families = inadequacy.suspects(self.problem.candidates.model.robot, self.rows, joint, self.predicted, some)
        parts = (self.tables[joint][some], *families)
        table, *families = (self.spectra[joint].whitened(x / self.scale[some, joint, None]) for x in parts)
        return inadequacy.scores(*self._errors(joint, table), families)

    def each(self, function: Callable[[int], Result], joints: Sequence[int] = ()) -> list[Result]:
        """For these joints, or all; on all cores if the log is long."""
        return list(threaded(function, joints or range(self.problem.joints), worth=len(self.usable) > _LONG))

    def factors(self) -> list[Array]:
        return self.each(lambda joint: triangle(self.whitened(joint)))

    def whitened(self, joint: int) -> Array:
        """A joint's rows that are kept, with white noise of unit variance."""
        return self.spectra[joint].whitened(self._scaled(joint))

    def residual(self) -> Array:
        mean, parts = self.found.mean, enumerate(self.tables)
        return np.column_stack([t[:, -1] - t[:, :-2] @ mean[self.problem.columns(j)[:-1]] for j, t in parts])

    def _weighted(self, weights: Array, joint: int) -> Array:
        return triangle(self.tables[joint] * weights[:, [joint]])

    def _spectrum(self, joint: int) -> noise.Spectrum:
        if joint not in self.active:
            return self.spectra[joint]
        return noise.estimated(self.spectra[joint], *self._errors(joint, self._scaled(joint)), self.least[joint] ** 2)

    def _scaled(self, joint: int) -> Array:
        return self.tables[joint][self.kept[:, joint]] / self.scale[self.kept[:, joint], joint, None]

    def _errors(self, joint: int, table: Array) -> tuple[Array, Array]:
        """The residual of some of a joint's rows, and a root of their fitted values' covariance."""
        columns = self.problem.columns(joint)
        used = np.flatnonzero(self.found.root[columns].any(axis=1))
        spread = table[:, used] @ triangle(self.found.root[columns[used]].T).T
        return table[:, -1] - table[:, :-2] @ self.found.mean[columns[:-1]], spread

    def _solve(self, factors: list[Array], sweeps: int) -> None:
        self.found = self.problem.solve(self.problem.stacked(factors), self.found.picks, sweeps)
        longest = 0.5 / self.rows.signals.cutoff  # a linear step is true only for part of a row
        self.lag += float(np.clip(self.found.mean[-1], -longest, longest))
        self._refresh()

    def _refresh(self, predicted: Array | None = None) -> None:
        """Rebuild the columns that depend on the fit: the load on friction, the lag's, and the torque."""
        rows, model, mean = self.rows, self.problem.candidates.model, self.found.mean
        bases = [own[own < model.rigid] for own in self.problem.own]
        rigid = np.column_stack([phi[:, : len(base)] @ mean[base] for phi, base in zip(rows.phi, bases, strict=True)])
        fast = np.column_stack([fast @ mean[own] for fast, own in zip(rows.fast, self.problem.own, strict=True)])
        load = np.abs(np.linalg.solve(model.robot.coupling.T, (rigid / rows.share.clip(0.3)).T))
        fitted = []
        for table, phi, own in zip(self.tables, rows.phi, self.problem.own, strict=True):
            for column, k in enumerate(own - model.rigid):
                if k >= 0 and model.terms[k].law == "load":
                    table[:, column] = phi[:, column] * load[model.terms[k].motor]
            fitted.append(table[:, : len(own)] @ mean[own])
        self.predicted = np.column_stack(fitted) if predicted is None else predicted
        slopes, torques = rows.slope(self.predicted).T, (rows.torque(self.lag) - fast).T
        for table, slope, torque in zip(self.tables, slopes, torques, strict=True):
            table[:, LAG], table[:, TORQUE] = -slope, torque

    def _spread(self, residual: Array) -> Array:
        spread = self.least.copy()
        spread[self.active] += [robust_spread(residual[self.usable[:, joint], joint]) for joint in self.active]
        return spread

    def _find_outliers(self, lenience: float = 1) -> Array:
        """A row that the others say little about may lie further out. Gives each joint's robust noise."""
        residual = self.residual() / self.scale
        spread, doubt = self._spread(residual), np.zeros(residual.shape)
        for joint in self.active:
            doubt[:, joint] = np.linalg.norm(self._errors(joint, self.tables[joint])[1], axis=1)
        self.kept = self.usable & ~pushes(residual / lenience / np.hypot(spread, doubt / self.scale), self.usable)
        return spread
