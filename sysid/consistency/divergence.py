"""The log-det divergence, which keeps matrices positive definite and measures their distance from nominal ones.

    D(P, P₀) = tr(P₀⁻¹·P) − log det(P₀⁻¹·P) − k,    for k×k matrices

No change of frame or units alters it, it is convex in P, and it grows without bound as P nears singularity. On a link's
pseudo-inertia it is the entropic divergence of Lee, Wensing and Park, "Geometric robot dynamic identification", IEEE
T-RO 2020. On a 1×1 matrix it keeps a number positive.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sysid.arrays import Array

_MARGIN = 1e-5  # of P₀: so much is kept in hand, and a link is still consistent once it is printed and read again


@dataclass(frozen=True, eq=False)
class Divergence:
    """A penalty on symmetric blocks P = `basis`·x + `offset`: the sum of `weight`·(tr(P₀⁻¹·P) − log det P)."""

    basis: Array  # (blocks, k, k, unknowns); x may have more entries after these
    inverse_nominal: Array  # (blocks, k, k): P₀⁻¹, or zero for a bare barrier
    weight: Array  # (blocks,): one over the variance of the log of a diagonal entry
    offset: Array | float = 0.0

    @staticmethod
    def around(basis: Array, nominal: Array, variance: Array) -> Divergence:
        """The one that is least at x = `nominal`."""
        blocks = basis @ nominal[: basis.shape[-1]]
        return Divergence(basis, np.linalg.inv((1 - _MARGIN) * blocks), 1 / variance, -_MARGIN * blocks)

    @staticmethod
    def barrier(rows: Array, offsets: Array, weight: float) -> Divergence:
        """−weight·Σ log(rows·x + offsets), which prefers no value."""
        offset = offsets[:, None, None]
        return Divergence(rows[:, None, None], np.zeros_like(offset), np.full(len(rows), weight), offset)

    def blocks(self, x: Array) -> Array:
        return self._change(x) + self.offset

    def penalty(self, x: Array) -> float:
        """Infinite unless every block is positive definite."""
        blocks = self.blocks(x)
        try:
            roots = np.linalg.cholesky(blocks)
        except np.linalg.LinAlgError:
            return math.inf
        log_determinants = 2 * np.log(np.einsum("bii->bi", roots)).sum(axis=1)
        traces = np.einsum("bij,bij->b", self.inverse_nominal, blocks)
        return float(self.weight @ (traces - log_determinants))

    def quadratic(self, x: Array) -> tuple[Array, Array]:
        """Rows A and residuals r such that the penalty at x + d is ½‖A·d + r‖² to second order, plus a constant."""
        roots = np.linalg.cholesky(self.blocks(x))
        gradients = _transposed(roots) @ self.inverse_nominal @ roots - np.eye(roots.shape[1])
        return self._hessian_root(roots, len(x)), self._distinct_entries(gradients[..., None]).ravel()

    def metric(self, x: Array, thinnest: float) -> Array:
        """The rows A at x, as if no block were less than `thinnest` times P₀ in any direction."""
        return self._hessian_root(self._thickened_roots(x, thinnest), len(x))

    def shrinkage(self, x: Array, step: Array) -> float:
        """The largest share of itself that a block loses in any direction. At 1 the step makes it singular."""
        whiten = np.linalg.inv(np.linalg.cholesky(self.blocks(x)))
        relative_change = whiten @ self._change(step) @ _transposed(whiten)
        return -float(np.linalg.eigvalsh(relative_change).min(initial=0))

    def perturbed(self, x: Array, thinnest: float, rng: np.random.Generator) -> Divergence:
        """With P₀ drawn from around the blocks at x: log-normal, of the variance that `weight` states."""
        roots = self._thickened_roots(x, thinnest)
        noise = rng.standard_normal(roots.shape) / np.sqrt(self.weight)[:, None, None]
        logs, axes = np.linalg.eigh((noise + _transposed(noise)) / 2)
        inverse_roots = np.exp(-logs / 2)[..., None] * _transposed(axes) @ np.linalg.inv(roots)
        return replace(self, inverse_nominal=_transposed(inverse_roots) @ inverse_roots)

    def _change(self, step: Array) -> Array:
        return self.basis @ step[: self.basis.shape[-1]]

    def _thickened_roots(self, x: Array, thinnest: float) -> Array:
        """Square roots of the blocks, with each eigenvalue of P₀⁻¹·P raised to at least `thinnest`."""
        nominal_roots = np.linalg.cholesky(np.linalg.inv(self.inverse_nominal))
        whiten = np.linalg.inv(nominal_roots)
        ratios, axes = np.linalg.eigh(whiten @ self.blocks(x) @ _transposed(whiten))
        return nominal_roots @ axes * np.sqrt(np.maximum(ratios, thinnest))[:, None]

    def _hessian_root(self, roots: Array, unknowns: int) -> Array:
        """A, (rows, unknowns), with ‖A·d‖² = Σ weight·‖L⁻¹·(basis·d)·L⁻ᵀ‖², where L are the `roots` of the blocks."""
        count, k, _, own = self.basis.shape
        whiten = np.linalg.inv(roots)
        both_sides = np.einsum("bij,bkl->bikjl", whiten, whiten).reshape(count, k * k, k * k)
        whitened = both_sides @ self.basis.reshape(count, k * k, own)
        rows = self._distinct_entries(whitened.reshape(self.basis.shape))
        return np.hstack([rows, np.zeros((len(rows), unknowns - own))])

    def _distinct_entries(self, matrices: Array) -> Array:
        """The lower triangles of (blocks, k, k, columns), scaled so that their norm is the weighted Frobenius norm."""
        i, j, multiplicity_root = _lower_triangle(matrices.shape[1])
        scales = np.sqrt(self.weight)[:, None] * multiplicity_root
        return (matrices[:, i, j] * scales[..., None]).reshape(-1, matrices.shape[-1])


def _transposed(matrices: Array) -> Array:
    return matrices.transpose(0, 2, 1)


@cache
def _lower_triangle(size: int) -> tuple[Array, Array, Array]:
    """Its rows, its columns, and the root of how often each entry stands in a symmetric matrix."""
    i, j = np.tril_indices(size)
    return i, j, np.sqrt(np.where(i == j, 1.0, 2.0))
