"""The factorisations that the estimators share. None forms ΦᵀΦ or an inverse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError

EPSILON = float(np.finfo(float).eps)


class Spectrum(NamedTuple):
    """A matrix as `left` · diag(`values`) · `right`ᵀ, without the singular values that are only rounding."""

    left: Array  # (rows, rank)
    values: Array  # (rank,), falling
    right: Array  # (columns, rank)
    unseen: Array  # (columns, columns − rank): completes `right` to an orthonormal basis


def spectrum(matrix: Array, magnitude: float = 0.0) -> Spectrum:
    """`magnitude` is the size of the terms that cancelled to give `matrix`, if any did: it sets what is rounding."""
    left, values, right = np.linalg.svd(matrix, full_matrices=matrix.shape[0] < matrix.shape[1])
    rank = int(np.sum(values > 4 * EPSILON * max(matrix.shape) * values.max(initial=magnitude)))
    return Spectrum(left[:, :rank], values[:rank], right[:rank].T, right[rank:].T)


def column_sizes(phi: Array) -> Array:
    """Each column's root mean square, or 1 for a column of zeros."""
    sizes = np.sqrt(np.mean(phi**2, axis=0))
    return np.where(sizes > 0, sizes, 1.0)


class Solver(NamedTuple):
    """Φ⁺ = `factor` · `left`ᵀ, with the rank judged after the columns are brought to one size."""

    left: Array  # (rows, rank), orthonormal
    factor: Array  # (columns, rank)
    null_space: Array  # (columns, columns − rank), orthonormal


def solver(phi: Array) -> Solver:
    sizes = column_sizes(phi)[:, None]
    left, values, right, unseen = spectrum(phi / sizes.T)
    null_space = orthonormal(np.where(np.linalg.norm(unseen, axis=1, keepdims=True) > 1e-11, unseen, 0.0) / sizes)
    factor = right / values / sizes
    return Solver(left, factor - null_space @ (null_space.T @ factor), null_space)


def orthonormal(basis: Array) -> Array:
    """The same span. The largest rows go first, which keeps small rows accurate and rows of zeros exact."""
    order = np.argsort(-np.linalg.norm(basis, axis=1), kind="stable")
    result = np.empty_like(basis)
    result[order] = np.linalg.qr(basis[order])[0]
    return result


def principal_axes(name: str, matrix: Array) -> tuple[Array, Array, Array]:
    """(d, e, V) with `matrix` = diag(d) · V · diag(e) · Vᵀ · diag(d), for a positive semi-definite matrix.

    Taking the diagonal out first makes the result independent of the weights' units. Rounding in e is set to zero.
    """
    diagonal = np.diag(matrix)
    sizes = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    unit = matrix / sizes / sizes[:, None]
    values, vectors = np.linalg.eigh((unit + unit.T) / 2)
    if np.abs(unit - unit.T).max() > 1e-6 or values[0] < -1e-8 or diagonal.min() < 0:
        raise SysidError(f"{name} must be symmetric and positive semi-definite.")
    return sizes, np.where(values > 4 * EPSILON * len(values) * values[-1], values, 0.0), vectors


def r_factor(*tables: Array) -> Array:
    """The R of the stacked tables' QR factorisation: all that a regression needs of their rows."""
    stacked = np.vstack(tables) if len(tables) > 1 else tables[0]
    return np.asarray(np.linalg.qr(stacked, mode="r"))


def covariance_root(covariance: Array) -> Array:
    """A square matrix S with S·Sᵀ = `covariance`, which may be singular and have entries in any units."""
    stds = np.sqrt(np.diag(covariance))
    units = np.where(stds > 0, stds, 1)
    values, vectors = np.linalg.eigh(covariance / np.outer(units, units))
    return np.asarray(stds[:, None] * vectors * np.sqrt(values.clip(0)))


def independent_columns(columns: Array, novelties: Sequence[float | Array]) -> list[int]:
    """The columns that can be told apart, by Gram–Schmidt in the order given.

    A column is kept if the part of it that the kept ones cannot imitate is longer than the novelty, which is one
    number or one for each column. There is a pass for each novelty. Pivoting by size would let rounding choose among
    equal columns.
    """
    rest = r_factor(columns)
    kept = []
    for novelty in novelties:
        for k, least in enumerate(np.broadcast_to(novelty, rest.shape[1])):
            size = np.linalg.norm(rest[:, k])
            if size > least:
                direction = rest[:, k] / size
                rest = rest - np.outer(direction, direction @ rest)
                kept.append(k)
    return sorted(kept)


def integrated_out(nuisance: Array, table: Array) -> tuple[Array, Array]:
    """Eliminate columns whose parameters a have the prior N(0, I) from a regression with unit noise.

    Gives the rows [R, S] that say R·a + S·(w, −1) ~ N(0, I), where w are the parameters of `table`, which is [Φ, y];
    and the rows of the marginal [Φ, y].
    """
    count = nuisance.shape[1]
    whole = np.hstack([nuisance, table])
    factor = r_factor(whole, np.eye(count, whole.shape[1]))
    return factor[:count], factor[count:, count:]
