"""The loaded arm's parameters, in terms of its earlier Posterior and a load.

    θ = θ̂ + A·a + K·p + D·d

θ̂ and A are the earlier mean and covariance square root, p is the load's ten inertial parameters and K their effect on
the base parameters, and D·d is any change of friction and offsets. Each unknown is scaled to the prior N(0, 1).

Khalil, Gautier and Lemoine, "Identification of the payload inertial parameters of industrial manipulators", ICRA 2007.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.table import TERMS
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.load_effect import PlanarLengths, load_effect, load_sizes
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Activity
from sysid.regression.factors import covariance_root, r_factor
from sysid.robot.inertial import PARAMETERS
from sysid.robot.mount import Mount
from sysid.robot.robot import Robot

_LOAD = len(PARAMETERS)
_RANK_TOLERANCE = 1e-8  # a singular value of unit columns that is only rounding


class LoadPosterior(NamedTuple):
    """Of the load's `Inertial.vector`, in kg, kg·m and kg·m²."""

    mean: Array  # (10,)
    root: Array  # (10, any): a square root of its covariance
    prior_root: Array  # (10, 10): of the part of that which only the load's prior bounds
    chi2: float  # of the log against the fit with the load
    dof: float  # what χ² should be
    evidence: float  # the log marginal likelihood

    def widened(self, variance_factor: float) -> "LoadPosterior":
        factor = variance_factor**0.5
        return self._replace(root=self.root * factor, prior_root=self.prior_root * factor)

    def with_scale_doubt(self, std: float) -> "LoadPosterior":
        """For torques that may all be off by this share, in the fit and in the loaded log alike."""
        return self._replace(root=np.column_stack([self.root, std * self.mean]))


@dataclass(frozen=True, eq=False)
class LoadModel:
    drives: tuple[DriveParameter, ...]  # the parameters are the base parameters, then these
    unloaded: Array  # θ̂, (parameters,)
    arm_root: Array  # A, (parameters, any)
    load_effect: Array  # K, (parameters, 10)
    load_sizes: Array  # (10,): the standard deviations of the load's prior
    drift_root: Array  # D, (parameters, any)
    length_slopes: tuple[Array, ...]  # each (base parameters, 10): how K moves with a length's standard error

    def solve(self, likelihoods: Sequence[Likelihood]) -> LoadPosterior:
        """From what is known of the loaded arm."""
        factor = np.vstack([likelihood.restricted(self.drives).factor for likelihood in likelihoods])
        target = np.concatenate([likelihood.target for likelihood in likelihoods]) - factor @ self.unloaded
        first = self._solve_about(np.zeros(_LOAD), factor, target)
        return self._solve_about(first.mean, factor, target) if self.length_slopes else first

    def _solve_about(self, load: Array, factor: Array, target: Array) -> LoadPosterior:
        """Bayesian least squares by QR, with the lengths' errors linearised about `load`."""
        of_lengths = [np.pad(slope @ load, (0, len(self.drives))) for slope in self.length_slopes]
        scaled_effect = self.load_effect * self.load_sizes
        phi = factor @ np.column_stack([scaled_effect, self.drift_root, self.arm_root, *of_lengths])
        prior_rows = np.diag([1.0] * phi.shape[1] + [0.0])
        r = r_factor(np.column_stack([phi, target]), prior_rows)
        root = np.linalg.inv(r[:-1, :-1])
        residual = float(r[-1, -1] ** 2)

        # Only what some parameters could explain counts against the fit: the rest is the log's own noise.
        span = _column_space(factor)
        noise = target - span @ (target @ span)
        free = _LOAD + self.drift_root.shape[1]
        load_root = self.load_sizes[:, None] * root[:_LOAD]
        return LoadPosterior(
            mean=load_root @ r[:-1, -1],
            root=load_root,
            prior_root=load_root @ root[:_LOAD].T,
            chi2=residual - float(np.sum(noise**2)),
            dof=span.shape[1] - free + float(np.sum(root[:free] ** 2)),
            evidence=-residual / 2 + float(np.log(np.abs(np.diag(root))).sum()),
        )


def load_model_of(
    posterior: Posterior, mount: Mount, lengths: PlanarLengths | None, moving: Posterior | None, activity: Activity
) -> LoadModel:
    """`activity` is the loaded log's, and `moving` that log's own posterior, if it has a motion."""
    robot, model = posterior.robot, posterior.model
    drives = _drives(posterior, moving)
    added = len(drives) - len(model.drives)
    largest = Activity(*np.maximum(activity, posterior.activity))
    drifts = np.diag([0.0] * model.rigid + [_drift(robot, parameter, largest) for parameter in drives])
    effect, length_slopes = load_effect(model.dynamics, mount, lengths)
    return LoadModel(
        drives=drives,
        unloaded=np.pad(posterior.mean, (0, added)),
        arm_root=np.pad(covariance_root(posterior.covariance), ((0, added), (0, 0))),
        load_effect=np.pad(effect, ((0, len(drives)), (0, 0))),
        load_sizes=load_sizes(robot),
        drift_root=drifts[:, drifts.any(axis=0)],
        length_slopes=length_slopes,
    )


def _drives(posterior: Posterior, moving: Posterior | None) -> tuple[DriveParameter, ...]:
    """The fit's, then those that may have drifted into being: the usual ones, and any that the loaded log shows."""
    drives = list(posterior.model.drives)
    for motor in range(posterior.robot.size):
        for term in TERMS.values():
            if term.usual and term.drifts:
                drives += parameters_of(term, motor)
    if moving:
        drives += [parameter for parameter in moving.model.drives if parameter.term.drifts]
    return tuple(dict.fromkeys(drives))


def _drift(robot: Robot, parameter: DriveParameter, activity: Activity) -> float:
    """A term that drifts is as unknown as before any log. The others stay as they were."""
    if not parameter.term.drifts:
        return 0.0
    return parameter.term.prior_sizes(activity.duty(robot, parameter.motor))[parameter.place]


def _column_space(matrix: Array) -> Array:
    """An orthonormal basis, as columns."""
    unit_columns = matrix / (np.linalg.norm(matrix, axis=0) + np.finfo(float).tiny)
    axes, singular_values, _ = np.linalg.svd(unit_columns, full_matrices=False)
    return axes[:, singular_values > _RANK_TOLERANCE]
