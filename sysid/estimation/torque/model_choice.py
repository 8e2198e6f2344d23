"""Which drive terms and misalignments the pooled logs show, and how far the truth may lie from that model's mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.drift import friction_spread, with_drift
from sysid.estimation.methods import Method
from sysid.estimation.torque.equations import TORQUE, Equations
from sysid.estimation.torque.pooling import Pool
from sysid.regression.evidence import GroupSelection, SelectedModel, doubtful_root, prior_root, select
from sysid.regression.factors import integrated_out, r_factor

# Where the model has a discrepancy, evidence counts for less. A drive term may be worth having even so, since what it
# fits recurs: its threshold grows by only this power of the dispersion. A misalignment's grows by all of it, since it
# changes the geometry that is exported.
_THRESHOLD_POWER = 0.25


@dataclass(frozen=True, eq=False)
class ChosenModel:
    """Tables are [Φ, y] in the pooled columns, as a Pool's. Arrays have a row for each of those columns."""

    model: Model
    columns: list[int]  # of its parameters
    selections: tuple[GroupSelection, ...]
    prior_mean: Array  # with the misalignments at their estimates
    root: Array  # of the prior covariance of its parameters
    friction_spread: float
    parts: tuple[Array, ...]  # the Pool's, each with its own friction integrated out
    table: Array  # of all that is known

    def standardised(self, table: Array) -> Array:
        """In coordinates a ~ N(0, I), whose values are `prior_mean` + `root`·a."""
        phi = table[:, :TORQUE]
        return np.column_stack([phi @ self.root, table[:, TORQUE] - phi @ self.prior_mean])


class ErrorsAboutMean(NamedTuple):
    """Square roots have a row for each pooled column."""

    root: Array  # of the expected square of the truth less the mean
    prior_share: Array  # as a `Solution`'s
    nuisance: Array  # a square root of the prior covariance of the misalignments and the doubtful terms


def choose_model(equations: Equations, pool: Pool, start: Sequence[GroupSelection]) -> ChosenModel:
    """The evidence climbs from the selections `start`."""
    prior, parts = equations.prior, pool.parts
    nominal = np.pad(prior.mean, (0, equations.pooled - equations.parameters))
    table = reduce(r_factor, parts, pool.periodic)[: equations.pooled]
    found = _selected(equations, table, nominal, start, pool.dispersion)

    friction = friction_root(equations, nominal + found.mean)
    centred = [_centred(part, nominal) / np.sqrt(pool.dispersion) for part in parts]
    spread = friction_spread(centred, friction, prior_root(equations.pooled_groups, found.selections, equations.pooled))
    if spread:
        parts = tuple(with_drift(part, spread * friction / np.sqrt(pool.dispersion)) for part in parts)
        table = reduce(r_factor, parts, pool.periodic)[: equations.pooled]
        found = _selected(equations, table, nominal, found.selections, pool.dispersion)

    selections = found.selections
    drives = tuple(own for choice in prior.comparison(selections) if choice.kept for own in choice.parameters)
    alignment = found.mean[equations.parameters :]
    root = prior.root(selections[: len(prior.groups)])
    return ChosenModel(
        model=Model(Dynamics(equations.model.robot, alignment), drives),
        columns=[*range(equations.model.rigid), *(prior.candidates.column[parameter] for parameter in drives)],
        selections=selections,
        prior_mean=np.concatenate([prior.mean, alignment]),
        root=np.pad(root, [(0, len(alignment)), (0, 0)]),
        friction_spread=spread,
        parts=parts,
        table=table,
    )


def friction_root(equations: Equations, values: Array) -> Array:
    """(pooled columns, any): a column for each friction coefficient that drifts and is estimated, with its value."""
    candidates = equations.prior.candidates
    drifting = [
        column
        for parameter, column in candidates.column.items()
        if parameter.term.friction and parameter.term.drifts and values[column]
        if parameter.name not in candidates.fixed
    ]
    return np.diag(values)[:, drifting]


def errors_about_mean(
    equations: Equations, chosen: ChosenModel, method: Method, mean: Array, dispersion: float
) -> ErrorsAboutMean:
    """Solve again, with the rows' variance at `dispersion` and with all that is in doubt integrated out.

    `mean` is the chosen model's, in its standardised coordinates. The expected square of its error is that wider
    posterior's covariance, plus the square of how far its own mean lies from it.
    """
    prior, groups, selections = equations.prior, equations.pooled_groups, chosen.selections
    table = chosen.table / np.sqrt(dispersion)
    phi = table[:, :TORQUE]
    nominal = np.pad(prior.mean, (0, equations.pooled - equations.parameters))
    doubted = dict.fromkeys(range(prior.first_term_group, len(groups)), 0.0)  # even odds
    for k, candidate in enumerate(prior.estimated, prior.first_term_group):
        if candidate.term.periodic:  # its frequency is the best of many, which its threshold allows for
            doubted[k] = -candidate.term.threshold
    doubtful = doubtful_root(phi, table[:, TORQUE] - phi @ nominal, groups, selections, doubted)
    misalignments = prior_root(equations.alignment_groups, selections[len(prior.groups) :], equations.pooled)
    nuisance = np.hstack([misalignments, doubtful])

    conditional, marginal = integrated_out(phi @ nuisance, chosen.standardised(table))
    wide = method(marginal)
    count = nuisance.shape[1]
    own_root = nuisance @ np.linalg.inv(conditional[:, :count])
    following = own_root @ conditional[:, count:TORQUE]  # how the nuisance parameters fall as the others rise
    bias = chosen.root @ (wide.mean - mean) + own_root @ conditional[:, TORQUE] - following @ wide.mean
    root = np.column_stack([(chosen.root - following) @ wide.root, own_root, bias])
    return ErrorsAboutMean(root, wide.prior_share, nuisance)


def _selected(
    equations: Equations, table: Array, nominal: Array, start: Sequence[GroupSelection], dispersion: float
) -> SelectedModel:
    """Its mean counts from `nominal`."""
    groups = [
        group._replace(threshold=group.threshold * dispersion**_THRESHOLD_POWER) for group in equations.prior.groups
    ]
    groups += [group._replace(threshold=group.threshold * dispersion) for group in equations.alignment_groups]
    centred = _centred(table, nominal)
    return select(centred[:, :TORQUE], centred[:, TORQUE], groups, start[: len(groups)])


def _centred(table: Array, values: Array) -> Array:
    return np.column_stack([table[:, :TORQUE], table[:, TORQUE] - table[:, :TORQUE] @ values])
