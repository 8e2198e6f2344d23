"""Choose which groups of columns a model has, and their prior scales, by the evidence.

The rows have unit noise. Each group that is in adds `scale · root · a`, with a ~ N(0, I), to the weights of its
columns. One QR of the present model gives, for every group, the evidence as a function of its scale with all the
others held, so each sweep reconsiders them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

_SWEEPS = 12


class Group(NamedTuple):
    """At most one of a group's `options` is in. Each is some columns (k,) and a root (k, any)."""

    options: tuple[tuple[Array, Array], ...]
    scales: tuple[float, float] = (1.0, 1.0)  # the least and the most
    hurdle: float = -np.inf  # the log Bayes factor that it needs to be in
    family: int = 0  # groups that may stand in for each other; only one of them comes or goes in a sweep
    positive: bool = False  # a single weight that cannot be negative


class Pick(NamedTuple):
    kept: bool
    option: int
    scale: float
    evidence: float = 0.0  # the log Bayes factor for having the group, given the others


@dataclass(frozen=True, eq=False)
class Selection:
    """The posterior of the weights is N(`mean`, `root` · `root`ᵀ)."""

    picks: tuple[Pick, ...]
    mean: Array  # (columns,)
    root: Array  # (columns, any)


def first_picks(groups: Sequence[Group]) -> tuple[Pick, ...]:
    """The groups that need no evidence for them, at a scale as near 1 as they allow."""
    return tuple(Pick(group.hurdle <= 0, 0, float(np.clip(1, *group.scales))) for group in groups)


def prior_root(groups: Sequence[Group], picks: Sequence[Pick], columns: int) -> Array:
    """A square root, (columns, any), of the prior covariance."""
    chosen = [(*group.options[pick.option], pick.scale) for group, pick in zip(groups, picks, strict=True) if pick.kept]
    whole, start = np.zeros((columns, sum(root.shape[1] for _, root, _ in chosen))), 0
    for own, root, scale in chosen:
        whole[own, start : start + root.shape[1]] = scale * root
        start += root.shape[1]
    return whole


def select(phi: Array, y: Array, groups: Sequence[Group], picks: Sequence[Pick], sweeps: int = _SWEEPS) -> Selection:
    """Climb the evidence from `picks`. With no sweeps, only give their posterior."""
    picks = list(picks)
    blocks = [[phi[:, columns] @ root for columns, root in group.options] for group in groups]
    present = _Present(blocks, y, picks)
    for _ in range(sweeps):
        best = present.reconsidered(groups)
        picks, settled = _next_picks(groups, picks, best)
        if settled:
            break
        present = _Present(blocks, y, picks)
    root = prior_root(groups, picks, phi.shape[1]) @ present.root
    return Selection(tuple(picks), root @ present.seen, root)


def _next_picks(groups: Sequence[Group], picks: list[Pick], best: list[tuple[Pick, float]]) -> tuple[list[Pick], bool]:
    """Take every new scale that gains, and each family's most rewarding change of members."""
    new, moves, settled = [], dict[int, tuple[float, int]](), True
    for k, (group, old, (pick, reward)) in enumerate(zip(groups, picks, best, strict=True)):
        if pick.kept != old.kept or (pick.kept and pick.option != old.option):
            moves[group.family] = max(moves.get(group.family, (-np.inf, k)), (reward, k))
        elif pick.kept and reward > 0.25:
            old, settled = pick, False
        new.append(old._replace(evidence=pick.evidence))
    for _, k in moves.values():
        new[k] = best[k][0]
    return new, settled and not moves


class _Present:
    """The QR of [B; I], where B is the kept groups' columns times their prior's root."""

    def __init__(self, blocks: list[list[Array]], y: Array, picks: list[Pick]) -> None:
        self.blocks, self.y, self.picks = blocks, y, picks
        kept = [own[p.option] * p.scale if p.kept else own[0][:, :0] for own, p in zip(blocks, picks, strict=True)]
        self.edges = np.cumsum([0, *(block.shape[1] for block in kept)])
        self.q = np.linalg.qr(np.vstack([np.hstack(kept), np.eye(self.edges[-1])]))[0]
        self.root = self.q[len(y) :]  # of the posterior covariance of a
        self.seen = y @ self.q[: len(y)]

    def reconsidered(self, groups: Sequence[Group]) -> list[tuple[Pick, float]]:
        """Each group's best pick with the others held, and what changing to it would gain."""
        every = np.column_stack([*(block for own in self.blocks for block in own), self.y])
        seen = every.T @ self.q[: len(self.y)]
        rest = -(seen @ self.q.T)
        rest[:, : len(self.y)] += every.T
        found, start = [], 0
        for k, (group, old) in enumerate(zip(groups, self.picks, strict=True)):
            # Without a kept group, the directions that only it supplies return to what is unexplained.
            freed = _span(self.root[self.edges[k] : self.edges[k + 1]]) if old.kept else None
            scales, tried, now = np.append(_grid(*group.scales), old.scale), [], group.hurdle
            for option, block in enumerate(self.blocks[k]):
                columns = [*range(start, start + block.shape[1]), -1]
                start += block.shape[1]
                part = rest[columns] if freed is None else np.hstack([rest[columns], seen[columns] @ freed])
                gains = _gains(part[:-1] @ part.T, scales, group.positive)
                best = gains[:-1].argmax()
                tried.append((float(gains[best]), option, float(scales[best])))
                now = gains[-1] if old.kept and option == old.option else now
            gain, option, scale = max(tried)
            found.append((Pick(gain > group.hurdle, option, scale, gain), max(gain, group.hurdle) - now))
        return found


def _span(rows: Array) -> Array:
    """An orthonormal basis of the rows, as columns."""
    return rows.T / np.linalg.norm(rows) if len(rows) == 1 else np.linalg.qr(rows.T)[0]


@cache
def _grid(least: float, most: float) -> Array:
    return np.geomspace(least, most, 48 if least < most else 1)


def _gains(products: Array, scales: Array, positive: bool) -> Array:
    """The log Bayes factor at each scale, from the products of a group's unexplained columns with themselves and y."""
    if len(products) == 1:
        values, along = products[0, :1], products[0, 1:]
    else:
        values, vectors = np.linalg.eigh(products[:, :-1])
        along = np.where(values > 1e-13 * values[-1], products[:, -1] @ vectors, 0)
    variances = scales[:, None] ** 2
    spread, sign = 1 + variances * np.abs(values), -1 if positive and along[0] < 0 else 1
    return (sign * variances * along**2 / spread - np.log(spread)).sum(axis=1) / 2
