"""What still poses say about an arm's parameters.

A motor at rest bears gravity, its offset, and any friction up to its limit. That friction has habits, which more
poses do not average away: it may oppose the last move, and it may bear weight that the servo did not expect. The
remainder is scattered. How much does which is left to the poses to show.
"""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.dynamics.model import Model
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.posterior import Posterior
from sysid.payload.load_model import LoadModel
from sysid.payload.poses import Poses
from sysid.regression.factors import r_factor

_SCATTERS = np.geomspace(0.03, 4, 18)  # as multiples of friction that is spread evenly between its limits
_APPROACH = 1.5  # of the old friction: how much may follow the approach
_BORNE = 0.5  # and how much may side with the load's weight, or with the whole arm's
_LEAST_ERROR = 1e-4  # of a joint's torque, so that an exact simulation keeps a finite weight


def still_likelihood(
    posterior: Posterior, poses: Poses, load_model: LoadModel, others: Sequence[Likelihood]
) -> Likelihood:
    """With friction integrated out. `others` are what else is known of the loaded arm."""
    robot, rest = posterior.robot, np.zeros(poses.q.shape)
    steady = [own for own in load_model.drives if not (own.term.friction or own.term.inertial)]
    model = Model(posterior.model.dynamics, tuple(steady))
    phi = model.regressor(poses.q, rest, rest, np.zeros(len(model.names)))
    to_motors = np.linalg.inv(robot.coupling.T)
    table = to_motors @ np.concatenate([phi, poses.tau[:, :, None]], axis=2)
    noise = _variance(posterior, poses) @ to_motors.T**2
    limit = _friction(posterior, poses) + np.sqrt(noise) / 3  # a fit may have missed friction below its noise

    def given(scatter: float, habits: Sequence[Array]) -> tuple[Likelihood, float]:
        # Friction that is even between ±limit has the variance limit²/3. With no known approach, allow the whole limit.
        scatters = np.where(poses.approach, scatter, max(scatter, 3**0.5))
        spread = np.sqrt(noise + (scatters * limit) ** 2 / 3)
        return _integrated(model, table, spread, [limit * habit for habit in habits])

    habits = [_APPROACH * poses.approach]
    load = load_model.load_effect @ load_model.solve([*others, given(1.0, habits)[0]]).mean
    for parameters in (load, load + load_model.unloaded):
        habits.append(_BORNE * np.tanh(table[:, :, : model.rigid] @ parameters[: model.rigid] / limit))
    tried = (given(scatter, habits) for scatter in _SCATTERS)
    scores = np.array([load_model.solve([*others, likelihood]).evidence - volume for likelihood, volume in tried])
    probabilities = np.exp(scores - scores.max())
    scatter = float(np.sqrt(np.average(_SCATTERS**2, weights=probabilities)))
    return given(scatter, habits)[0]


def _integrated(model: Model, table: Array, spread: Array, habits: Sequence[Array]) -> tuple[Likelihood, float]:
    """The likelihood, and half the log determinant of its errors' covariance.

    `table` is (poses, motors, parameters + 1) and the others (poses, motors). Each motor has each habit N(0, 1) times.
    """
    count = len(habits) * model.robot.size
    whole = np.concatenate([*(habit[:, :, None] * np.eye(model.robot.size) for habit in habits), table], axis=2)
    factor = r_factor((whole / spread[:, :, None]).reshape(-1, whole.shape[2]), np.eye(count, whole.shape[2]))
    volume = np.log(spread).sum() + np.log(np.abs(np.diag(factor)[:count])).sum()
    return Likelihood(model.drives, factor[count:, count:-1], factor[count:, -1]), float(volume)


def _variance(posterior: Posterior, poses: Poses) -> Array:
    """Of each pose's mean torque, (poses, joints), apart from friction."""
    single = (posterior.noise[:, 0] + posterior.noise[:, 1] * np.abs(poses.tau)) ** 2
    slow = np.minimum(posterior.noise_density**2 / np.maximum(poses.seconds, 1e-9)[:, None], single)
    return (
        np.maximum(single / poses.samples[:, None], slow)
        + posterior.discrepancy**2
        + (_LEAST_ERROR * posterior.activity.torque) ** 2
    )


def _friction(posterior: Posterior, poses: Poses) -> Array:
    """The most that each motor's friction could hold when the arm was fitted, (poses, motors)."""
    model, rest = posterior.model, np.zeros(poses.q.shape)
    about_to_slide = motor_state(posterior.robot.coupling, poses.q, rest, rest, poses.tau)._replace(direction=rest + 1)
    torques = drive_columns(model.drives, about_to_slide) * posterior.mean[model.rigid :]
    limit = np.zeros(poses.q.shape)
    for parameter, torque in zip(model.drives, torques.T, strict=True):
        if parameter.term.dry:
            limit[:, parameter.motor] += np.maximum(torque, 0)
    return limit
