"""What still poses say about an arm's parameters.

A motor at rest bears gravity, its offset, and any friction up to its limit:

    τ = Φ(q)·θ + limit·(Σ aₖ·patternₖ + scatter·u) + noise,    with u even between −1 and 1

More poses do not average the patterns away. Friction may oppose the last move, and it may bear weight that the servo
did not expect. Each motor has its own aₖ ~ N(0, 1), which are integrated out, and the evidence sets the scatter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.dynamics.model import Model
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.posterior import Posterior
from sysid.payload.load_model import LoadModel
from sysid.payload.poses import Poses
from sysid.regression.factors import integrated_out

_SCATTERS = np.geomspace(0.03, 4, 18)  # that are tried. At 1, friction is spread evenly between its limits.
_EVEN_STD = 3**-0.5  # of a value that is spread evenly between −1 and 1
_APPROACH = 1.5  # of the old friction: how much may follow the approach
_BORNE = 0.5  # and how much may side with the load's weight, or with the whole arm's
_UNSEEN_FRICTION = 1 / 3  # of a pose's noise: a fit may have missed so much friction
_LEAST_ERROR = 1e-4  # of a joint's torque, so that an exact simulation keeps a finite weight
_BRIEFEST = 1e-9  # s: stands for the length of a pose that is one row


class _Marginal(NamedTuple):
    """With the friction integrated out."""

    likelihood: Likelihood
    log_volume: float  # half the log determinant of the errors' covariance, which the evidence subtracts


@dataclass(frozen=True, eq=False)
class _PoseRegression:
    """At the motors. Arrays are (poses, motors), unless stated."""

    model: Model  # of the terms that act at rest
    table: Array  # [Φ, τ], (poses, motors, parameters + 1)
    noise_variance: Array
    limit: Array  # of the friction
    approach: Array  # as `Poses.approach`

    def marginal(self, scatter: float, patterns: Sequence[Array]) -> _Marginal:
        """`patterns` are shares of the limit. With no known approach, friction's std is at least the whole limit."""
        share = np.where(self.approach, scatter * _EVEN_STD, max(scatter * _EVEN_STD, 1.0))
        stds = np.sqrt(self.noise_variance + (share * self.limit) ** 2)
        own_motor = np.eye(self.model.robot.size)
        friction = np.dstack([(self.limit * pattern)[:, :, None] * own_motor for pattern in patterns])

        def whitened(columns: Array) -> Array:
            return (columns / stds[:, :, None]).reshape(-1, columns.shape[2])

        of_friction, rows = integrated_out(whitened(friction), whitened(self.table))
        log_volume = np.log(stds).sum() + np.log(np.abs(np.diag(of_friction))).sum()
        return _Marginal(Likelihood(self.model.drives, rows[:, :-1], rows[:, -1]), float(log_volume))

    def bearing(self, parameters: Array) -> Array:
        """The pattern of friction that sides with the weight of a body with these parameters."""
        rigid = self.model.rigid
        weight = self.table[:, :, :rigid] @ parameters[:rigid]
        return _BORNE * np.tanh(weight / self.limit)


def still_likelihood(
    posterior: Posterior, poses: Poses, load_model: LoadModel, others: Sequence[Likelihood]
) -> Likelihood:
    """With friction integrated out. `others` are what else is known of the loaded arm."""
    regression = _regression_of(posterior, poses, load_model)
    against_approach = _APPROACH * poses.approach
    rough = load_model.solve([*others, regression.marginal(1.0, [against_approach]).likelihood])
    load = load_model.load_effect @ rough.mean
    patterns = [against_approach, regression.bearing(load), regression.bearing(load + load_model.unloaded)]

    def log_evidence(scatter: float) -> float:
        likelihood, log_volume = regression.marginal(scatter, patterns)
        return load_model.solve([*others, likelihood]).evidence - log_volume

    evidence = np.array([log_evidence(scatter) for scatter in _SCATTERS])
    mean_square = np.average(_SCATTERS**2, weights=np.exp(evidence - evidence.max()))
    return regression.marginal(float(np.sqrt(mean_square)), patterns).likelihood


def _regression_of(posterior: Posterior, poses: Poses, load_model: LoadModel) -> _PoseRegression:
    at_rest = tuple(own for own in load_model.drives if not (own.term.friction or own.term.inertial))
    model = Model(posterior.model.dynamics, at_rest)
    rest = np.zeros(poses.q.shape)
    phi = model.regressor(poses.q, rest, rest, np.zeros(len(model.names)))
    to_motors = np.linalg.inv(posterior.robot.coupling.T)
    table = to_motors @ np.dstack([phi, poses.tau])
    noise_variance = _noise_variance(posterior, poses) @ to_motors.T**2
    limit = _friction_limit(posterior, poses) + _UNSEEN_FRICTION * np.sqrt(noise_variance)
    return _PoseRegression(model, table, noise_variance, limit, poses.approach)


def _noise_variance(posterior: Posterior, poses: Poses) -> Array:
    """Of each pose's mean torque, (poses, joints), apart from friction. Slow noise averages away less than white."""
    floor, share = posterior.noise.T
    of_a_sample = (floor + share * np.abs(poses.tau)) ** 2
    if_white = of_a_sample / poses.samples[:, None]
    if_slow = posterior.noise_density**2 / np.maximum(poses.seconds, _BRIEFEST)[:, None]
    of_the_mean = np.clip(if_slow, if_white, of_a_sample)
    return of_the_mean + posterior.discrepancy**2 + (_LEAST_ERROR * posterior.activity.torque) ** 2


def _friction_limit(posterior: Posterior, poses: Poses) -> Array:
    """The most that each motor's friction could hold when the arm was fitted, (poses, motors)."""
    model, rest = posterior.model, np.zeros(poses.q.shape)
    motors = motor_state(posterior.robot.coupling, poses.q, rest, rest, poses.tau)
    about_to_slide = motors._replace(direction=np.ones(rest.shape))
    torques = drive_columns(model.drives, about_to_slide) * posterior.mean[model.rigid :]
    limit = np.zeros(poses.q.shape)
    for parameter, torque in zip(model.drives, torques.T, strict=True):
        if parameter.term.dry:
            limit[:, parameter.motor] += np.maximum(torque, 0)
    return limit
