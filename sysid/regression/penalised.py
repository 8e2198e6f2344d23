"""Ridge regression: the most probable weights under a Gaussian prior, whose strength cross-validation chooses."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.regression.estimate import Estimate
from sysid.regression.factors import orthonormal, principal_axes, solver, spectrum
from sysid.regression.input_checks import array, held_out, positive, problem

STRENGTHS_A_DECADE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Ridge(Estimate):
    """The covariance is the posterior's, σ²·(ΦᵀΦ + λ·W)⁻¹, which allows for the bias that the penalty brings."""

    strength: float  # λ
    strengths: Array  # (tried,): every λ that was tried, or the given one alone
    errors: Array  # (tried,): their mean squared errors on held-out rows


def ridge(
    phi: ArrayLike,
    y: ArrayLike,
    *,
    strength: float | None = None,
    penalty: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    noise: float | None = None,
    folds: Iterable[ArrayLike] | None = None,
) -> Ridge:
    """Minimise ‖y − Φ·w‖² + λ·(w − m)ᵀ·W·(w − m), with λ the `strength`, W the `penalty` and m the `prior_mean`.

    W is positive semi-definite, (columns, columns). By default it holds each column's variance, which is λ·I on
    variance-normalised features and leaves a constant column free. Without a `strength`, the one that best predicts
    held-out rows is taken: `folds` lists those rows, and by default each row is left out in turn, in closed form.
    """
    phi, y = problem(phi, y)
    positive(strength=strength, noise=noise)
    columns = phi.shape[1]
    centre = np.zeros(columns) if prior_mean is None else array("prior_mean", prior_mean, columns)
    penalty = np.diag(np.var(phi - phi[0], axis=0)) if penalty is None else array("penalty", penalty, columns, columns)
    bases, y = _bases(penalty), y - phi @ centre
    path = _Path(phi, y, *bases)
    strengths = path.strengths() if strength is None else np.array([float(strength)])
    if folds is None:
        errors = path.leave_one_out(strengths)
    else:
        errors = _fold_errors(phi, y, bases, held_out(folds, len(y)), strengths)
    if strength is None and len(strengths) > 1 and np.isnan(errors).any():
        raise SysidError("There are too few rows to choose the strength by leaving some out. Give the strength.")
    strength = float(strengths[np.argmin(errors)])
    noise = path.noise(strength) if noise is None else noise
    mean = centre + path.weights(np.array([strength]))[:, 0]
    return Ridge(mean, noise * path.factor(strength), noise, path.null_space, strength, strengths, errors)


def _bases(penalty: Array) -> tuple[Array, Array]:
    """(B, F) such that w = B·a + F·b has the penalty ‖a‖²."""
    sizes, values, vectors = principal_axes("penalty", penalty)
    vectors = vectors / sizes[:, None]
    return vectors[:, values > 0] / np.sqrt(values[values > 0]), vectors[:, values == 0]


def _fold_errors(phi: Array, y: Array, bases: tuple[Array, Array], folds: list[Array], strengths: Array) -> Array:
    total, table = np.zeros(len(strengths)), np.column_stack([phi, y])
    for fold in folds:
        rest = np.asarray(np.linalg.qr(np.delete(table, fold, axis=0), mode="r"))
        weights = _Path(rest[:, :-1], rest[:, -1], *bases).weights(strengths)
        total += np.sum((y[fold, None] - phi[fold] @ weights) ** 2, axis=0)
    return total / sum(map(len, folds))


class _Path:
    """The solutions for every λ, from one SVD of the penalised columns with the free ones projected out."""

    def __init__(self, phi: Array, y: Array, penalised: Array, free: Array) -> None:
        self.free_left, factor, unknown = solver(phi @ free)
        self.free_factor = free @ factor
        self.null_space = orthonormal(free @ unknown)
        columns = phi @ penalised
        shared = self.free_left.T @ columns
        self.spectrum = spectrum(columns - self.free_left @ shared, float(np.linalg.norm(shared)))
        self.basis = penalised - self.free_factor @ shared
        free_seen = self.free_left.T @ y
        self.free_weights = self.free_factor @ free_seen
        rest = y - self.free_left @ free_seen
        self.seen = self.spectrum.left.T @ rest
        self.residual = rest - self.spectrum.left @ self.seen  # as λ → 0

    def strengths(self) -> Array:
        """From one that shrinks nothing to one that shrinks everything."""
        if not len(self.seen):
            return np.ones(1)
        low, high = 2 * np.log10(self.spectrum.values[[-1, 0]]) + (-6, 3)
        return np.logspace(low, high, math.ceil((high - low) * STRENGTHS_A_DECADE))

    def weights(self, strengths: Array) -> Array:
        """(columns, strengths)."""
        values = self.spectrum.values[:, None]
        shrunk = self.seen[:, None] * values / (values**2 + strengths)
        return self.free_weights[:, None] + self.basis @ (self.spectrum.right @ shrunk)

    def factor(self, strength: float) -> Array:
        """A square root of (ΦᵀΦ + λ·W)⁻¹."""
        _, values, right, unseen = self.spectrum
        root = np.hstack([right / np.sqrt(values**2 + strength), unseen / math.sqrt(strength)])
        return np.hstack([self.basis @ root, self.free_factor])

    def noise(self, strength: float) -> float:
        """From the residual and the degrees of freedom that the fit leaves."""
        lost = strength / (self.spectrum.values**2 + strength)
        spare = len(self.residual) - self.free_left.shape[1] - len(lost) + lost.sum()
        squares = self.residual @ self.residual + np.sum((lost * self.seen) ** 2)
        return math.sqrt(squares / spare) if spare > 0 else math.nan

    def leave_one_out(self, strengths: Array) -> Array:
        """The mean of (residual / (1 − leverage))² for each λ, over the rows that the others can predict.

        Both parts are summed from what the penalty takes away, so that nothing cancels when the leverage nears 1.
        """
        left, values = self.spectrum.left, self.spectrum.values
        outside = 1 - np.sum(self.free_left**2, axis=1)
        rows = outside > 1e-12
        if not rows.any():
            return np.full(len(strengths), np.nan)
        left, squares = left[rows], left[rows] ** 2
        slack = outside[rows] - squares.sum(axis=1)
        slack, residual = np.where(slack > 1e-12, (slack, self.residual[rows]), 0.0)
        losses = (strength / (values**2 + strength) for strength in strengths)
        return np.array([np.mean(((residual + left @ (x * self.seen)) / (slack + squares @ x)) ** 2) for x in losses])
