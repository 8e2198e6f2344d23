"""Intervals on a planar arm's values from draws of their posterior, which is curved where the logs say little.

A length is a ratio of base parameters, and a centre is a moment over a mass, so first-order intervals miss. In the
coordinates z below the prior is N(0, I). Each draw minimises ½‖r(z) − ε‖² + ½‖z − z₀‖², with the noise ε and the centre
z₀ drawn anew: randomised maximum likelihood, as in Oliver, Reynolds and Liu, "Inverse Theory for Petroleum Reservoir
Characterization and History Matching", 2008. All draws take their Gauss–Newton steps together.

With σ the prior's standard deviation of a log, ρ the radius of gyration, and ₀ for nominal, a link's z gives

    m = m₀·exp(σ·z₁),    l = l₀·exp(σ·z₂),    lg = (l/l₀)·(lg₀ + √2·σ·ρ₀·z₃),    ρ = (l/l₀)·ρ₀·exp(σ·z₄)
"""

import math
from statistics import NormalDist

import numpy as np

from sysid.arrays import Array
from sysid.consistency.interior_point import Function
from sysid.consistency.laplace import LaplaceApproximation
from sysid.consistency.misfit import likelihood_of
from sysid.consistency.nominal_prior import LOOSE, NominalPrior

_SHIFT = math.sqrt(2)  # of a centre, in σ·ρ₀: what the log-det divergence gives it
_DRAWS = 200  # stratified, so that an interval's end is uncertain by about a tenth of a standard deviation
# The sharpness of the logs at each step. At the last, they confine a value to 1% of its prior spread, which is as good
# as exact for one that leans on the prior. Sharper logs would only need more steps along their curved valley.
_SHARPNESS = (1, 2, 4, 8, 16, 32, 64, 100, 100, 100)
_EXACT = 1e4  # the sharpness of what was given, before it is blunted like the logs
_LONGEST_STEP = 1.5  # in z: further than this, the exponentials are far from linear
_DIFFERENCE = 1e-6  # in z, for the Jacobian
_STUCK = 20.0  # a draw whose χ² is this much above the median has not found its minimum


def sampled_intervals(laplace: LaplaceApproximation, prior: NominalPrior) -> Array:
    """The 95% intervals, (values, 2). They are the same every time. `prior` must owe no length to the logs."""
    links = laplace.problem.coordinates.links
    normal = _NormalCoordinates(links.values(prior.thick_nominal)[:-1], prior.log_std)
    measured, equalities = _measurements(laplace), laplace.problem.equations.equalities
    mode = normal.of_values(laplace.values[:-1])
    given_slopes = _linearised(lambda z: equalities(normal.x(z)), mode)[1]
    given_stds = np.linalg.norm(given_slopes, axis=-1)

    def residual(z: Array) -> Array:
        x = normal.x(z)
        return np.concatenate([measured(x), _EXACT * equalities(x) / given_stds], axis=-1)

    rotation, sharpness, axes = np.linalg.svd(_linearised(residual, mode)[1], full_matrices=False)
    rng = np.random.default_rng(0)
    centres = _stratified_normal(len(mode), rng)
    noise = _stratified_normal(len(mode), rng) @ axes.T  # so that the signs which a machine gives the axes cancel
    dof = laplace.problem.posterior.dof
    if math.isfinite(dof):
        noise *= np.sqrt(dof / rng.chisquare(dof, (_DRAWS, 1)))

    z = centres
    for limit in _SHARPNESS:
        blunted = rotation * (limit / np.maximum(sharpness, limit))
        value, jacobian = _linearised(residual, z)
        z = z + _step(value @ blunted - noise, blunted.T @ jacobian, z - centres)
    chi2 = np.sum((residual(z) @ blunted - noise) ** 2, axis=1)
    converged = z[chi2 <= np.median(chi2) + _STUCK]
    return np.quantile(links.values(normal.x(converged)), [0.025, 0.975], axis=0, method="weibull").T


class _NormalCoordinates:
    """Between z and the links' entries of x or their named values, each (..., 4·links)."""

    def __init__(self, nominal_values: Array, log_std: Array) -> None:
        self._mass, self._length, self._centre, inertia = nominal_values.reshape(-1, 4).T
        self._gyration = np.sqrt(inertia / self._mass)
        self._log_std = log_std

    def x(self, z: Array) -> Array:
        heavier, longer, shift, wider = (self._log_std * z[..., k::4] for k in range(4))
        mass = self._mass * np.exp(heavier)
        stretch = np.exp(longer)
        centre = stretch * (self._centre + _SHIFT * self._gyration * shift)
        gyration = stretch * self._gyration * np.exp(wider)
        entries = (mass, stretch * self._length, mass * centre, mass * (gyration**2 + centre**2))
        return np.stack(entries, axis=-1).reshape(z.shape)

    def of_values(self, values: Array) -> Array:
        mass, length, centre, inertia = values.reshape(-1, 4).T
        stretch = length / self._length
        shift = (centre / stretch - self._centre) / (_SHIFT * self._gyration)
        widening = np.sqrt(inertia / mass) / (stretch * self._gyration)
        scaled = np.column_stack([np.log(mass / self._mass), np.log(stretch), shift, np.log(widening)])
        return (scaled / self._log_std[:, None]).ravel()


def _measurements(laplace: LaplaceApproximation) -> Function:
    """The residual of the logs and of the bounded values, in standard errors. The drives are integrated out."""
    posterior, links = laplace.problem.posterior, laplace.problem.coordinates.links
    likelihood, rigid = likelihood_of(posterior), posterior.model.rigid
    of_base, of_drives = np.split(likelihood.factor, [rigid], axis=1)
    target = likelihood.target - of_drives @ posterior.mean[rigid:]
    drive_root = of_drives * LOOSE * np.sqrt(np.diag(posterior.covariance))[rigid:]

    drives = drive_root.shape[1]
    table = np.vstack([np.column_stack([drive_root, of_base, target]), np.eye(drives, drives + rigid + 1)])
    marginal = np.asarray(np.linalg.qr(table, mode="r"))[drives : drives + rigid, drives:]

    def residual(x: Array) -> Array:
        logs = links.base(x) @ marginal[:, :-1].T - marginal[:, -1]
        return np.concatenate([logs, laplace.bound_residual(x)], axis=-1) if laplace.bounded else logs

    return residual


def _linearised(function: Function, z: Array) -> tuple[Array, Array]:
    """The value, (..., outputs), and the Jacobian, (..., outputs, unknowns), by forward differences."""
    unknowns = z.shape[-1]
    outputs = function(z[..., None, :] + _DIFFERENCE * np.eye(unknowns + 1, unknowns, -1))
    differences = outputs[..., 1:, :] - outputs[..., :1, :]
    return outputs[..., 0, :], differences.swapaxes(-1, -2) / _DIFFERENCE


def _step(residual: Array, jacobian: Array, from_centre: Array) -> Array:
    """For each draw, the Gauss–Newton step on ½‖residual‖² + ½‖from_centre‖², shortened if it is long."""
    transposed = jacobian.swapaxes(1, 2)
    hessian = transposed @ jacobian + np.eye(from_centre.shape[1])
    gradient = transposed @ residual[..., None] + from_centre[..., None]
    step = -np.linalg.solve(hessian, gradient)[..., 0]
    longest = np.abs(step).max(axis=1, keepdims=True)
    return step * _LONGEST_STEP / np.maximum(longest, _LONGEST_STEP)


def _stratified_normal(columns: int, rng: np.random.Generator) -> Array:
    """A Latin hypercube of standard normal draws, (draws, columns)."""
    quantiles = [NormalDist().inv_cdf((k + 0.5) / _DRAWS) for k in range(_DRAWS)]
    return rng.permuted(np.tile(quantiles, (columns, 1)), axis=1).T
