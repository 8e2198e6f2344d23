"""Matrices that must stay positive definite, and their distance from a guess.

The distance is the log-det divergence tr(P₀⁻¹P) − log det(P₀⁻¹P) − k. No change of frame or units alters it, it is
convex in P, and it grows without bound as P nears the impossible.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from sysid.arrays import Array

_MARGIN = 1e-5  # of the guess


@dataclass(frozen=True, eq=False)
class Cone:
    """Symmetric k×k blocks P = `basis`·x + `offset`. Each costs `weight`·(tr(`pull`·P) − log det P)."""

    basis: Array  # (blocks, k, k, unknowns); x may have more entries after these
    pull: Array  # (blocks, k, k): the inverse of the guess, or zero for a bare barrier
    weight: Array  # (blocks,): one over the variance of the log of a diagonal entry
    offset: Array | float = 0.0

    @staticmethod
    def around(basis: Array, guess: Array, variance: Array) -> Cone:
        """Cheapest at x = `guess`. A margin keeps every block possible after it is printed and read again."""
        blocks = basis @ guess[: basis.shape[-1]]
        return Cone(basis, np.linalg.inv((1 - _MARGIN) * blocks), 1 / variance, -_MARGIN * blocks)

    def blocks(self, x: Array) -> Array:
        return self.basis @ x[: self.basis.shape[-1]] + self.offset

    def cost(self, x: Array) -> float:
        """Infinite outside the cone."""
        blocks = self.blocks(x)
        try:
            diagonal = np.einsum("bii->bi", np.linalg.cholesky(blocks))
        except np.linalg.LinAlgError:
            return math.inf
        return float(self.weight @ (np.einsum("bij,bij->b", self.pull, blocks) - 2 * np.log(diagonal).sum(axis=1)))

    def quadratic(self, x: Array) -> tuple[Array, Array]:
        """Rows A and residuals r such that the cost of a step d is ½‖A·d + r‖² to second order, plus a constant."""
        root = np.linalg.cholesky(self.blocks(x))
        slope = root.transpose(0, 2, 1) @ self.pull @ root - np.eye(root.shape[1])
        return self._rows(root, len(x)), self._entries(slope[..., None]).ravel()

    def metric(self, x: Array, thinnest: float) -> Array:
        """The rows A at x, as if no block were less than `thinnest` times its guess in any direction."""
        return self._rows(self._root(x, thinnest), len(x))

    def shrinkage(self, x: Array, step: Array) -> float:
        """The largest share of itself that a block loses in any direction. At 1 the step leaves the cone."""
        back = np.linalg.inv(np.linalg.cholesky(self.blocks(x)))
        change = back @ (self.basis @ step[: self.basis.shape[-1]]) @ back.transpose(0, 2, 1)
        return -float(np.linalg.eigvalsh(change).min(initial=0))

    def shaken(self, x: Array, thinnest: float, rng: np.random.Generator) -> Cone:
        """With a guess that is drawn from around x: log-normal, of the variance that `weight` states."""
        root = self._root(x, thinnest)
        noise = rng.standard_normal(root.shape) / np.sqrt(self.weight)[:, None, None]
        logs, axes = np.linalg.eigh((noise + noise.transpose(0, 2, 1)) / 2)
        back = np.exp(-logs / 2)[..., None] * axes.transpose(0, 2, 1) @ np.linalg.inv(root)
        return replace(self, pull=back.transpose(0, 2, 1) @ back)

    def _root(self, x: Array, thinnest: float) -> Array:
        guess = np.linalg.cholesky(np.linalg.inv(self.pull))
        back = np.linalg.inv(guess)
        ratios, axes = np.linalg.eigh(back @ self.blocks(x) @ back.transpose(0, 2, 1))
        return guess @ axes * np.sqrt(np.maximum(ratios, thinnest))[:, None]

    def _rows(self, root: Array, unknowns: int) -> Array:
        count, k, _, own = self.basis.shape
        back = np.linalg.inv(root)
        both_sides = np.einsum("bij,bkl->bikjl", back, back).reshape(count, k * k, k * k)
        entries = self._entries((both_sides @ self.basis.reshape(count, k * k, own)).reshape(self.basis.shape))
        return np.hstack([entries, np.zeros((len(entries), unknowns - own))])

    def _entries(self, matrices: Array) -> Array:
        """The distinct entries of (blocks, k, k, columns), scaled so that their norm is the weighted Frobenius norm."""
        i, j, scale = _TRIANGLES[matrices.shape[1]]
        entries = matrices[:, i, j] * (np.sqrt(self.weight)[:, None] * scale)[..., None]
        return entries.reshape(-1, matrices.shape[-1])


_TRIANGLES = {k: (i, j, np.sqrt(2.0 - (i == j))) for k in (1, 2, 4) for i, j in [np.tril_indices(k)]}
