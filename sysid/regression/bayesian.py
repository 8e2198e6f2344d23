"""Bayesian regression: the posterior of the weights, with the noise and the prior's scale set by the evidence."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.regression.estimate import Estimate
from sysid.regression.factors import EPSILON, column_sizes, principal_axes, spectrum
from sysid.regression.input_checks import array, positive, problem


@dataclass(frozen=True, eq=False, repr=False)
class BayesianEstimate(Estimate):
    prior_scale: float
    log_evidence: float  # ln p(y | noise, prior)


def bayes(
    phi: ArrayLike,
    y: ArrayLike,
    *,
    noise: float | None = None,
    prior_mean: ArrayLike | None = None,
    prior_covariance: ArrayLike | None = None,
    prior_scale: float | None = None,
) -> BayesianEstimate:
    """The posterior for y ~ N(Φ·w, `noise`²·I) and w ~ N(`prior_mean`, `prior_scale`² · `prior_covariance`).

    The covariance is positive semi-definite, (columns, columns); by default it is the identity for columns scaled to
    a mean square of 1. A `noise` or `prior_scale` that is not given maximises the evidence. The evidence would shrink
    a prior that the data agree with to a point, so the scale stops at the finest that the data can resolve.
    """
    phi, y = problem(phi, y)
    positive(noise=noise, prior_scale=prior_scale)
    columns = phi.shape[1]
    centre = np.zeros(columns) if prior_mean is None else array("prior_mean", prior_mean, columns)
    root = np.diag(1 / column_sizes(phi)) if prior_covariance is None else _root(prior_covariance, columns)
    y = y - phi @ centre
    left, values, right, unseen = spectrum(phi @ root)
    seen = left.T @ y
    evidence = _Evidence(values, seen, float(np.sum((y - left @ seen) ** 2)), len(y), noise, prior_scale)
    ratio = evidence.best_ratio()
    variance, log_evidence = (float(part[0]) for part in evidence.at(np.array([ratio])))
    precisions = values**2 + 1 / ratio
    return BayesianEstimate(
        mean=centre + root @ (right @ (values * seen / precisions)),
        factor=math.sqrt(variance) * root @ np.hstack([right / np.sqrt(precisions), unseen * math.sqrt(ratio)]),
        noise=noise or math.sqrt(variance),
        null_space=np.zeros((columns, 0)),
        prior_scale=prior_scale or math.sqrt(ratio * variance),
        log_evidence=log_evidence,
    )


def _root(covariance: ArrayLike, columns: int) -> Array:
    sizes, values, vectors = principal_axes("prior_covariance", array("prior_covariance", covariance, columns, columns))
    return sizes[:, None] * vectors * np.sqrt(values)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """ln p(y) as a function of one number, the ratio (prior scale / noise)², whichever of the two are given."""

    values: Array  # (rank,): singular values of Φ times the prior's square root
    seen: Array  # (rank,): y along their directions
    rest: float  # the squared length of what is left of y
    rows: int
    noise: float | None
    scale: float | None

    def at(self, ratios: Array) -> tuple[Array, Array]:
        """The noise variance that goes with each ratio, and the log evidence."""
        spread = 1 + ratios[:, None] * self.values**2
        squares = self.rest + np.sum(self.seen**2 / spread, axis=1)
        if self.noise is not None:
            variance = np.full(len(ratios), self.noise**2, dtype=float)
        elif self.scale is not None:
            variance = self.scale**2 / ratios
        else:
            variance = np.maximum(squares / self.rows, np.finfo(float).tiny)
        misfit = self.rows * np.log(2 * np.pi * variance) + np.log(spread).sum(axis=1) + squares / variance
        return variance, -misfit / 2

    def best_ratio(self) -> float:
        """By a scan of the whole range, since there can be several peaks, and then ever finer scans of the best."""
        if self.noise is not None and self.scale is not None:
            return (self.scale / self.noise) ** 2
        if self.scale is not None:
            low = self.scale**2 / (self.rest + float(self.seen @ self.seen) or 1.0)
            high = low * self.rows / EPSILON**2
        elif len(self.values):
            low, high = 1 / self.values[0] ** 2, 1 / (EPSILON * self.values[-1]) ** 2
        else:
            return 1.0
        for count in (512, 32, 32, 32, 32, 32):
            ratios = np.geomspace(low, high, count)
            best = int(np.argmax(self.at(ratios)[1]))
            low, high = ratios[max(best - 1, 0)], ratios[min(best + 1, count - 1)]
        return float(ratios[best])
