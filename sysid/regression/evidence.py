"""Choose which groups of columns a model has, and their prior scales, by the evidence.

The rows have unit noise. Each group that is kept adds `scale · root · a`, with a ~ N(0, I), to the parameters of its
columns. One QR factorisation of the present model gives, for every group, the evidence as a function of its scale with
all the others held, so each sweep reconsiders them all. This is the fast marginal likelihood maximisation of Tipping
and Faul, AISTATS 2003, for groups.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

SWEEPS = 12  # the choices settle in three or four
_SCALES_TRIED = 48  # between a group's least and most
_WORTHWHILE = 0.25  # the rise of the log evidence for which a scale is changed
_NEGLIGIBLE_CHANCE = 0.02  # an option that is less likely adds nothing to an interval
_ROUNDING = 1e-13  # of a group's largest eigenvalue


class Option(NamedTuple):
    """One form that a group may take."""

    columns: Array  # (k,)
    root: Array  # (k, any): a square root of the prior covariance of their parameters, at a scale of 1


class Group(NamedTuple):
    """Columns that are kept or left out together, in one of the `options`."""

    options: tuple[Option, ...]
    scales: tuple[float, float] = (1.0, 1.0)  # the least and the most
    threshold: float = -np.inf  # the log Bayes factor that it needs to be kept
    family: int = 0  # groups that may stand in for each other; only one of them comes or goes in a sweep
    positive: bool = False  # a single parameter that cannot be negative


class GroupSelection(NamedTuple):
    """What was chosen for one group."""

    kept: bool
    option: int
    scale: float
    evidence: float = 0.0  # the log Bayes factor for having the group, given the others


@dataclass(frozen=True, eq=False)
class SelectedModel:
    """The posterior of the parameters is N(`mean`, `root` · `root`ᵀ)."""

    selections: tuple[GroupSelection, ...]
    mean: Array  # (columns,)
    root: Array  # (columns, any)


def first_selections(groups: Sequence[Group]) -> tuple[GroupSelection, ...]:
    """The groups that need no evidence for them, at a scale as near 1 as they allow."""
    return tuple(GroupSelection(group.threshold <= 0, 0, float(np.clip(1, *group.scales))) for group in groups)


def prior_root(groups: Sequence[Group], selections: Sequence[GroupSelection], columns: int) -> Array:
    """A square root, (columns, any), of the prior covariance."""
    blocks = [np.zeros((columns, 0))]
    for group, selection in zip(groups, selections, strict=True):
        if selection.kept:
            option = group.options[selection.option]
            block = np.zeros((columns, option.root.shape[1]))
            block[option.columns] = selection.scale * option.root
            blocks.append(block)
    return np.hstack(blocks)


def select(
    phi: Array, y: Array, groups: Sequence[Group], selections: Sequence[GroupSelection], sweeps: int = SWEEPS
) -> SelectedModel:
    """Climb the evidence from `selections`. With no sweeps, only give their posterior."""
    selections = list(selections)
    blocks = [[phi[:, option.columns] @ option.root for option in group.options] for group in groups]
    present = _Factorisation(blocks, y, selections)
    for _ in range(sweeps):
        selections, settled = _next_selections(groups, selections, present.reconsidered(groups))
        if settled:
            break
        present = _Factorisation(blocks, y, selections)
    root = prior_root(groups, selections, phi.shape[1]) @ present.root
    return SelectedModel(tuple(selections), root @ present.projected, root)


def doubtful_root(
    phi: Array, y: Array, groups: Sequence[Group], selections: Sequence[GroupSelection], doubted: Mapping[int, float]
) -> Array:
    """A prior's square root, (columns, any), that stands for the options of the `doubted` groups that were left out.

    `doubted` has each group's prior log odds, by its index. With its Bayes factor, they give an option a probability p.
    Along an axis of which the rows know λ, it gets the prior variance p/(1 + (1 − p)·λ). Its posterior mean and
    variance are then p times those that it would have if kept, nearly as in an average over both models.
    """
    blocks = [[phi[:, option.columns] @ option.root for option in group.options] for group in groups]
    present = _Factorisation(blocks, y, list(selections))
    residual = present.unexplained(y[:, None])[:, 0]
    roots = [np.zeros((phi.shape[1], 0))]
    for k, group_log_odds in doubted.items():
        group, selection = groups[k], selections[k]
        log_odds = 0.0 if selection.kept else group_log_odds - np.log(len(group.options))
        for place, (option, block) in enumerate(zip(group.options, blocks[k], strict=True)):
            if (selection.kept and place == selection.option) or not option.root.any():
                continue
            rest = present.unexplained(block)
            products = rest.T @ np.column_stack([rest, residual])
            evidence = _log_bayes_factors(products, np.ones(1), group.positive and not selection.kept)[0]
            chance = (1 + np.tanh((evidence + log_odds) / 2)) / 2
            if chance > _NEGLIGIBLE_CHANCE:
                values, axes = np.linalg.eigh(products[:, :-1])
                root = np.zeros((phi.shape[1], len(values)))
                root[option.columns] = option.root @ axes * np.sqrt(chance / (1 + (1 - chance) * np.abs(values)))
                roots.append(root)
    return np.hstack(roots)


def posterior_median(sizes: Array, log_bayes_factors: Array, log_odds: float) -> float:
    """Of a size that is zero, or with these odds any one of the rising `sizes`, whose evidence against zero is given.

    It is zero until a size is likelier than not, and rises from there without a jump. Johnstone and Silverman, "Needles
    and straw in haystacks", Annals of Statistics 2004.
    """
    log_masses = np.append(0, log_bayes_factors + log_odds - np.log(len(sizes)))
    masses = np.exp(log_masses - log_masses.max())
    return float(np.interp(masses.sum() / 2, np.cumsum(masses), np.append(0, sizes)))


def _next_selections(
    groups: Sequence[Group], selections: list[GroupSelection], best: list[tuple[GroupSelection, float]]
) -> tuple[list[GroupSelection], bool]:
    """Take every new scale that gains, and each family's most rewarding change of members. Is that no change?"""
    chosen = []
    moves: dict[int, tuple[float, int]] = {}  # by family: the reward, and the group
    rescaled = False
    for k, (group, old, (new, reward)) in enumerate(zip(groups, selections, best, strict=True)):
        if new.kept != old.kept or (new.kept and new.option != old.option):
            moves[group.family] = max(moves.get(group.family, (-np.inf, k)), (reward, k))
        elif new.kept and reward > _WORTHWHILE:
            old, rescaled = new, True
        chosen.append(old._replace(evidence=new.evidence))
    for _, k in moves.values():
        chosen[k] = best[k][0]
    return chosen, not (rescaled or moves)


class _Factorisation:
    """The QR factorisation of [B; I], where B is the kept groups' columns times their prior's root."""

    def __init__(self, blocks: list[list[Array]], y: Array, selections: list[GroupSelection]) -> None:
        self.blocks, self.y, self.selections = blocks, y, selections
        kept = [
            options[selection.option] * selection.scale if selection.kept else options[0][:, :0]
            for options, selection in zip(blocks, selections, strict=True)
        ]
        self.edges = np.cumsum([0, *(block.shape[1] for block in kept)])
        self.q = np.linalg.qr(np.vstack([np.hstack(kept), np.eye(self.edges[-1])]))[0]
        self.root = self.q[len(y) :]  # of the posterior covariance of a
        self.projected = y @ self.q[: len(y)]

    def unexplained(self, columns: Array) -> Array:
        """What the present model leaves of these columns, with rows for its prior after theirs."""
        rest = -self.q @ (self.q[: len(columns)].T @ columns)
        rest[: len(columns)] += columns
        return rest

    def reconsidered(self, groups: Sequence[Group]) -> list[tuple[GroupSelection, float]]:
        """Each group's best selection with the others held, and what changing to it would gain."""
        every = np.column_stack([*(block for options in self.blocks for block in options), self.y])
        explained = every.T @ self.q[: len(self.y)]
        unexplained = -(explained @ self.q.T)
        unexplained[:, : len(self.y)] += every.T
        found, start = [], 0
        for k, (group, old) in enumerate(zip(groups, self.selections, strict=True)):
            # Without a kept group, the directions that only it supplies return to what is unexplained.
            freed = _span(self.root[self.edges[k] : self.edges[k + 1]]) if old.kept else None
            scales = np.append(_grid(*group.scales), old.scale)
            tried = []
            present_gain = group.threshold
            for option, block in enumerate(self.blocks[k]):
                columns = [*range(start, start + block.shape[1]), -1]
                start += block.shape[1]
                part = unexplained[columns]
                if freed is not None:
                    part = np.hstack([part, explained[columns] @ freed])
                gains = _log_bayes_factors(part[:-1] @ part.T, scales, group.positive)
                best = gains[:-1].argmax()
                tried.append((float(gains[best]), option, float(scales[best])))
                if old.kept and option == old.option:
                    present_gain = gains[-1]
            gain, option, scale = max(tried)
            reward = max(gain, group.threshold) - present_gain
            found.append((GroupSelection(gain > group.threshold, option, scale, gain), reward))
        return found


def _span(rows: Array) -> Array:
    """An orthonormal basis of the rows, as columns."""
    return rows.T / np.linalg.norm(rows) if len(rows) == 1 else np.linalg.qr(rows.T)[0]


@cache
def _grid(least: float, most: float) -> Array:
    return np.geomspace(least, most, _SCALES_TRIED if least < most else 1)


def _log_bayes_factors(products: Array, scales: Array, positive: bool) -> Array:
    """At each scale s, from the products of a group's unexplained columns with themselves and, last, with y.

    With λ the eigenvalues of the former and b the latter along their axes, it is Σ (s²b²/(1 + s²λ) − log(1 + s²λ)) / 2.
    """
    if len(products) == 1:
        values, along = products[0, :1], products[0, 1:]
    else:
        values, vectors = np.linalg.eigh(products[:, :-1])
        along = np.where(values > _ROUNDING * values[-1], products[:, -1] @ vectors, 0)
    variances = scales[:, None] ** 2
    occam = 1 + variances * np.abs(values)
    fit = variances * along**2 / occam
    if positive and along[0] < 0:
        fit = -fit
    return (fit - np.log(occam)).sum(axis=1) / 2
