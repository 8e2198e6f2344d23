"""One log's regression at one estimate of its parameters, its lag and its noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.term import DriveTerm
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.torque.equations import FILTER, FILTERS, LAG, REVERSAL, REVERSALS, TORQUE, Equations
from sysid.estimation.torque.noise_spectrum import NoiseSpectrum
from sysid.estimation.torque.rows import Rows
from sysid.parallel import Result, threaded
from sysid.regression.evidence import SelectedModel
from sysid.regression.factors import r_factor
from sysid.signals.lag import lag_column, stepped_lag

_FILTER_NUDGE = 1e-3  # s: the time constant for a finite difference
_LONG = 1000  # rows, from which threads pay
_QUIETEST = 1e-4  # of a joint's torque: the filters are no truer than this


class Weighting(NamedTuple):
    """How much each row counts. Arrays are (rows, joints)."""

    kept: Array  # of bool: usable, and no outlier
    scale: Array  # of each row's noise, next to its joint's other rows
    spectra: tuple[NoiseSpectrum, ...]  # for each joint, of the rows over their scale


class Linearisation(NamedTuple):
    """The parts of the regression that depend on the estimate."""

    tables: tuple[Array, ...]  # for each joint, (rows, columns), as `Equations` lays them out
    predicted: Array  # (rows, joints): the torque, without the blur of reversals


@dataclass(frozen=True, eq=False)
class LogSolution:
    """Arrays are (rows, joints), unless stated."""

    equations: Equations
    rows: Rows
    usable: Array  # of bool
    reversals: Array  # (rows, joints, REVERSALS): their columns
    sensitivities: Array  # (rows, joints, misalignments + FILTERS): their columns
    selected: SelectedModel  # of the whole table's columns
    lag: float  # s
    linearisation: Linearisation
    weighting: Weighting

    @cached_property
    def active(self) -> list[int]:
        """The joints whose torque is used."""
        return np.flatnonzero(self.usable.any(axis=0)).tolist()

    @property
    def values(self) -> Array:
        """Of every parameter that is tried."""
        return self.selected.mean[: self.equations.parameters]

    @property
    def alignment(self) -> Array:
        """The estimate of each misalignment. The rows were built at the alignment of `equations`."""
        return self.selected.mean[self.equations.parameters : self.equations.pooled]

    @property
    def dynamics(self) -> Dynamics:
        """Of the arm as built."""
        return Dynamics(self.equations.model.robot, self.alignment)

    @property
    def least_noise(self) -> Array:
        """(joints,): the standard deviation below which no row's is taken."""
        return _QUIETEST * self.equations.prior.activity.torque

    @property
    def torque(self) -> Array:
        """As it is fitted: shifted by the lag, masked and filtered."""
        return np.column_stack([table[:, TORQUE] for table in self.linearisation.tables])

    @cached_property
    def residual(self) -> Array:
        tables = enumerate(self.linearisation.tables)
        return np.column_stack([self.residual_of(joint, table) for joint, table in tables])

    def residual_of(self, joint: int, table: Array) -> Array:
        """Of any rows that are laid out as a joint's table."""
        return table[:, TORQUE] - table[:, :LAG] @ self.selected.mean[self.equations.columns(joint)[:-1]]

    def fitted_root(self, joint: int, table: Array) -> Array:
        """A square root of the covariance of those rows' fitted values, (rows, any)."""
        root = self.selected.root[self.equations.columns(joint)]
        free = np.flatnonzero(root.any(axis=1))
        return table[:, free] @ r_factor(root[free].T).T

    def scaled(self, joint: int) -> Array:
        """A joint's rows that are kept, over their scale."""
        kept = self.weighting.kept[:, joint]
        return self.linearisation.tables[joint][kept] / self.weighting.scale[kept, joint, None]

    def whitened(self, joint: int) -> Array:
        """A joint's rows that are kept, with white noise of unit variance."""
        return self.weighting.spectra[joint].whitened(self.scaled(joint))

    def each(self, function: Callable[[int], Result], joints: Sequence[int] = ()) -> list[Result]:
        """For these joints, or all; on all cores if the log is long."""
        return list(threaded(function, joints or range(self.equations.joints), worth=len(self.usable) > _LONG))

    def reweighted(self, **changes: Array | tuple[NoiseSpectrum, ...]) -> LogSolution:
        """With other fields of `Weighting`, and the same estimate."""
        return replace(self, weighting=self.weighting._replace(**changes))  # type: ignore[arg-type]

    def solved(self, weighted: Callable[[int], Array], sweeps: int) -> LogSolution:
        """One Gauss–Newton step, with each joint's table as `weighted` gives it and so many sweeps of the evidence."""
        factors = self.each(lambda joint: r_factor(weighted(joint)))
        selected = self.equations.solve(self.equations.stacked(factors), self.selected.selections, sweeps)
        lag = stepped_lag(self.lag, selected.mean[-1], self.rows.signals.cutoff)
        return self.relinearised(selected=selected, lag=lag)

    def relinearised(self, **changes: Any) -> LogSolution:
        """With other fields, and the tables that go with them."""
        new = replace(self, **changes)
        tables = linearise(new.equations, new.rows, new.reversals, new.sensitivities, new.selected.mean, new.lag)
        return replace(new, linearisation=tables)


def sensitivities_of(model: Model, rows: Rows, values: Array, predicted: Array) -> Array:
    """How the torque changes with each misalignment, and with a filter on the position or on the torque.

    `values` are the model's parameters, and `predicted` the rows' whole torque. These are small and smooth corrections,
    so they are evaluated at the rows alone and are not filtered.
    """
    dynamics, psi = model.dynamics, values[: model.rigid]
    smooth = {place: own for place, own in enumerate(model.drives, model.rigid) if _is_smooth(own.term)}
    smooth_model = Model(dynamics, tuple(smooth.values()))
    smooth_values = np.append(psi, values[list(smooth)])

    q, qd, qdd = rows.instruments
    jerk = rows.derivative(qdd)
    snap = rows.derivative(jerk)
    derivatives = np.array([q, qd, qdd, jerk, snap, rows.derivative(snap)])
    torque = smooth_model.torque(q, qd, qdd, smooth_values)
    by_filter = []
    for order in (2, 3):
        nudge = _FILTER_NUDGE**order
        nudged_q, nudged_qd, nudged_qdd = rows.instruments + nudge * derivatives[order : order + 3]
        by_filter.append((smooth_model.torque(nudged_q, nudged_qd, nudged_qdd, smooth_values) - torque) / nudge)
    by_alignment = dynamics.sensitivities(q, qd, qdd, psi, range(len(dynamics.misalignments)))
    of_states = np.dstack([by_alignment, *by_filter]) * rows.share[:, :, None]
    return np.dstack([of_states, rows.slope(rows.slope(predicted))])


def _is_smooth(term: DriveTerm) -> bool:
    """Whether its torque is a slowly varying function of the motor's state alone."""
    return not (term.dry or term.has_memory or term.periodic or term.channels)


def linearise(
    equations: Equations,
    rows: Rows,
    reversals: Array,
    sensitivities: Array,
    values: Array,
    lag: float,
    shape: Array | None = None,
) -> Linearisation:
    """At these values and this lag. The lag's column is −dτ/dt of the torque `shape`, by default the predicted one."""
    model = equations.model
    rigid_parts = (own[own < model.rigid] for own in equations.own)
    rigid = np.column_stack([phi[:, : len(own)] @ values[own] for phi, own in zip(rows.phi, rigid_parts, strict=True)])
    load = np.linalg.solve(model.robot.coupling.T, rows.unmasked(rigid).T)

    angles = len(model.dynamics.misalignments)
    by_alignment, by_filter = np.dsplit(sensitivities, [angles])
    tables, predicted, fast = [], np.empty(rigid.shape), np.empty(rigid.shape)
    for joint, own in enumerate(equations.own):
        table = np.empty((len(rigid), len(own) + angles + REVERSALS + FILTERS + 2), order="F")
        table[:, : len(own)] = rows.phi[joint]
        for column in np.flatnonzero(own >= model.rigid):
            parameter = model.drives[own[column] - model.rigid]
            if parameter.term.follows_load:
                table[:, column] *= np.abs(load[parameter.motor]) if parameter.term.dry else load[parameter.motor]
        table[:, len(own) : len(own) + angles] = by_alignment[:, joint]
        table[:, REVERSAL] = reversals[:, joint]
        predicted[:, joint] = table[:, : len(own)] @ values[own]
        fast[:, joint] = rows.fast[joint] @ values[own]
        tables.append(table)

    lag_columns = lag_column(predicted if shape is None else shape, rows.slope)
    torques = rows.torque(lag) - fast + by_alignment @ model.dynamics.alignment  # so that angles count from zero
    for joint, table in enumerate(tables):
        table[:, FILTER] = by_filter[:, joint]
        table[:, LAG] = lag_columns[:, joint]
        table[:, TORQUE] = torques[:, joint]
    return Linearisation(tuple(tables), predicted)
