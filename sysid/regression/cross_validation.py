"""Choosing between models by their error on rows that they were not fitted to."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.regression.estimate import Estimate
from sysid.regression.factors import solver
from sysid.regression.input_checks import held_out, problem
from sysid.regression.ordinary import least_squares


def split(
    rows: int, *, validation: float = 0.2, test: float = 0.2, shuffle: bool = True, seed: int = 0
) -> tuple[Array, Array, Array]:
    """Row numbers for training, validation and test, given the last two's shares. Don't shuffle a time series."""
    sizes = [max(1, round(share * rows)) if 0 < share < 1 else 0 for share in (validation, test)]
    if not (0 <= validation < 1 and 0 <= test < 1) or sum(sizes) >= rows:
        raise SysidError(
            f"validation={validation} and test={test} must be shares that leave some of the {rows} rows for training."
        )
    order = np.random.default_rng(seed).permutation(rows) if shuffle else np.arange(rows)
    first, second, third = np.split(order, [rows - sum(sizes), rows - sizes[1]])
    return first, second, third


def block_folds(rows: int, count: int = 5) -> list[Array]:
    """Folds of neighbouring rows, for a time series: there, a row's neighbours give its noise away."""
    if not 2 <= count <= rows:
        raise SysidError(f"Cannot make {count} folds of {rows} rows. Ask for at least 2, and at most one a row.")
    return np.array_split(np.arange(rows), count)


def k_fold(rows: int, count: int = 5, *, seed: int = 0) -> list[Array]:
    """Folds of rows drawn at random, for rows that are independent."""
    blocks = block_folds(rows, count)
    order = np.random.default_rng(seed).permutation(rows)
    return [order[block] for block in blocks]


def cross_validate(
    phi: ArrayLike,
    y: ArrayLike,
    *,
    folds: Iterable[ArrayLike] | None = None,
    estimator: Callable[[Array, Array], Estimate] = least_squares,
) -> float:
    """The mean squared error on each fold's rows of `estimator(phi, y)` fitted to the others.

    By default each row is a fold. For least squares that takes one fit, not one a row.
    """
    phi, y = problem(phi, y)
    if folds is None and estimator is least_squares:
        left = solver(phi).left
        slack = 1 - np.sum(left**2, axis=1)
        if slack.min() > 1e-8:  # else some row alone determines a weight, and the closed form is 0 / 0
            return float(np.mean(((y - left @ (left.T @ y)) / slack) ** 2))
    errors = [
        y[fold] - phi[fold] @ estimator(np.delete(phi, fold, axis=0), np.delete(y, fold)).mean
        for fold in held_out(np.arange(len(y))[:, None] if folds is None else folds, len(y))
    ]
    return float(np.mean(np.concatenate(errors) ** 2))
