"""Weigh a loaded arm against its earlier fit.

The loaded arm's weights are the fit's, within its posterior, plus the load's effect, plus any change in friction and
offsets. The unknowns are scaled so that each has the prior N(0, 1), and the first ten are the load's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.table import TERMS
from sysid.estimation.body_prior import arm_length, reference_bodies
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.records import Activity
from sysid.identification.fit import Fit
from sysid.regression.factors import covariance_root, r_factor
from sysid.robot.inertial import PARAMETERS
from sysid.robot.mount import Mount
from sysid.robot.robot import Robot

_VAGUE = 30.0  # times the arm's own mass: the load's prior
_GUESSED = 0.3  # of a planar arm's length that the fit could not find: how far off it may be
_PLANAR = np.isin(PARAMETERS, ("M", "MX", "ZZ"))  # a planar model's masses lie on its links' axes


class Weighed(NamedTuple):
    """The posterior of the load's `Inertial.vector`."""

    mean: Array  # (10,)
    root: Array  # (10, any): of its covariance
    vague: Array  # (10, 10): a root of the part of that which only the load's prior bounds
    misfit: float  # χ² of the log against the fit with the load
    freedom: float  # what χ² should be
    evidence: float  # the log of the likelihood's mean over the prior


class Length(NamedTuple):
    """One of a planar arm's, on which the load's effect depends."""

    name: str
    slope: Array  # (base parameters, 10): how the effect moves with the length's standard error
    measured: bool


@dataclass(frozen=True, eq=False)
class Balance:
    terms: tuple[DriveParameter, ...]  # the weights are the base parameters, then these
    centre: Array  # (weights,)
    load: Array  # (weights, 10)
    sizes: Array  # (10,): of the load's prior
    changes: Array  # (weights, any): a root of the covariance of what may have changed besides
    arm: Array  # (weights, any): and of the fit's
    lengths: tuple[Length, ...]

    def weigh(self, likelihoods: Sequence[Likelihood]) -> Weighed:
        table = np.vstack([np.column_stack([own.restricted(self.terms).factor, own.target]) for own in likelihoods])
        found = self._solve(table, np.zeros(10))
        return self._solve(table, found.mean) if self.lengths else found

    def _solve(self, table: Array, load: Array) -> Weighed:
        """The lengths' errors are linearised about `load`."""
        stretches = [np.pad(length.slope @ load, (0, len(self.terms))) for length in self.lengths]
        factor, target = table[:, :-1], table[:, -1] - table[:, :-1] @ self.centre
        phi = factor @ np.column_stack([self.load * self.sizes, self.changes, self.arm, *stretches])
        count, free = phi.shape[1], 10 + self.changes.shape[1]
        whole = r_factor(np.column_stack([phi, target]), np.eye(count + 1) * (np.arange(count + 1) < count))
        root = np.linalg.inv(whole[:-1, :-1])
        residual = float(whole[-1, -1] ** 2)
        # Only what some weights could explain counts against the fit: the rest is the log's own noise.
        axes, strengths, _ = np.linalg.svd(factor / (np.linalg.norm(factor, axis=0) + 1e-300), full_matrices=False)
        seen = axes[:, strengths > 1e-8]
        misfit = residual - float(np.sum((target - seen @ (target @ seen)) ** 2))
        freedom = seen.shape[1] - free + float(np.sum(root[:free] ** 2))
        evidence = -residual / 2 + float(np.log(np.abs(np.diag(root))).sum())
        own = self.sizes[:, None] * root[:10]
        return Weighed(own @ whole[:-1, -1], own, own @ root[:10].T, misfit, freedom, evidence)


def balance_of(fit: Fit, mount: Mount, activity: Activity, more: Sequence[DriveParameter] = ()) -> Balance:
    """`activity` is the loaded log's, and `more` the drive terms that it showed by itself."""
    robot, rigid = fit.robot, fit.posterior.model.rigid
    drifting = [term for term in TERMS.values() if term.usual and term.drifts]
    usual = (own for motor in range(robot.size) for term in drifting for own in parameters_of(term, motor))
    terms = tuple(dict.fromkeys([*fit.posterior.model.drives, *usual, *(term for term in more if term.term.drifts)]))
    added = len(terms) - len(fit.posterior.model.drives)
    largest = Activity(*np.maximum(activity, fit.posterior.activity))
    changes = np.diag([0.0] * rigid + [_change(robot, term, largest) for term in terms])
    effect, lengths = _effect(fit, mount)
    mass = _VAGUE * sum(body.mass for body in reference_bodies(robot))
    sizes = mass * arm_length(robot) ** np.repeat([0, 1, 2], [1, 3, 6]) * (_PLANAR | (robot.lengths is None))
    return Balance(
        terms=terms,
        centre=np.pad(fit.posterior.mean, (0, added)),
        load=np.pad(effect, ((0, len(terms)), (0, 0))),
        sizes=sizes,
        changes=changes[:, changes.any(axis=0)],
        arm=np.pad(covariance_root(fit.posterior.covariance), ((0, added), (0, 0))),
        lengths=lengths,
    )


def _change(robot: Robot, parameter: DriveParameter, activity: Activity) -> float:
    """A term that drifts is as unknown as before any log. The others stay as they were."""
    sizes = parameter.term.prior_sizes(activity.duty(robot, parameter.motor))
    return sizes[parameter.place] if parameter.term.drifts else 0.0


def _effect(fit: Fit, mount: Mount) -> tuple[Array, tuple[Length, ...]]:
    """What the load adds to the base parameters. On a planar arm, that is with the lengths that the fit found."""
    combination = fit.posterior.model.dynamics.combination
    if fit.robot.lengths is None or not mount.body:
        return mount.effect(combination()), ()
    values, lengths = np.array(fit.arm.lengths), []
    for k, unit in enumerate(np.eye(len(values))[: mount.body]):
        found = fit.parameters[f"l{k + 1}"]
        step = unit * (found.std if np.isfinite(found.std) else _GUESSED * values[k])
        slope = mount.effect(combination(values + step) - combination(values - step)) / 2
        lengths.append(Length(f"l{k + 1}", slope, found.source in ("data", "given")))
    return mount.effect(combination(values)), tuple(lengths)
