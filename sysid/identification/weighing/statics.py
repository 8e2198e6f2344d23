"""What still poses say about an arm's weights.

A motor at rest bears gravity, its offset, and any friction up to its limit. Some of that friction may follow the way
in which the motor came to rest, and the remainder is scattered. How much does which is left to the poses to show.
"""

from collections.abc import Callable

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, Term, motor_state
from sysid.dynamics.model import Model
from sysid.identification.fit import Fit
from sysid.identification.problem import triangle
from sysid.identification.records import Likelihood
from sysid.identification.weighing.poses import Poses

_SCATTERS = np.geomspace(0.03, 4, 18)  # as multiples of friction that is spread evenly between its limits
_APPROACH = 1.5  # of the old friction: how much may follow the approach
_TRUEST = 1e-4  # of a joint's torque


def still_likelihood(fit: Fit, poses: Poses, evidence: Callable[[Likelihood], float]) -> Likelihood:
    """`evidence` gives the log of a likelihood's mean over the prior. The rows are one for each pose and motor."""
    robot, rest = fit.robot, np.zeros(poses.q.shape)
    springs = (term for term in fit.model.terms if term.law == "spring")
    model = Model(fit.model.dynamics, (*(Term("offset", motor) for motor in range(robot.size)), *springs))
    phi = model.regressor(poses.q, rest, rest, np.zeros(len(model.names)))
    to_motors = np.linalg.inv(robot.coupling.T)
    table = to_motors @ np.concatenate([phi, poses.tau[:, :, None]], axis=2)
    noise = _variance(fit, poses) @ to_motors.T**2
    limit = _friction(fit, poses) + np.sqrt(noise) / 3  # a fit may have missed friction below its noise
    approach = (_APPROACH * limit * poses.approach)[:, :, None] * np.eye(robot.size)
    table = np.concatenate([approach, table], axis=2)

    def given(scatter: float) -> tuple[Likelihood, float]:
        spread = np.sqrt(noise + (np.where(poses.approach, scatter, max(scatter, 3**0.5)) * limit) ** 2 / 3)
        factor = triangle(np.vstack(table / spread[:, :, None]), np.eye(robot.size, table.shape[2]))
        own = factor[robot.size :, robot.size :]
        volume = np.log(spread).sum() + np.log(np.abs(np.diag(factor)[: robot.size])).sum()
        return Likelihood(model.terms, own[:, :-1], own[:, -1]), float(volume)

    scores = np.array([evidence(likelihood) - volume for likelihood, volume in map(given, _SCATTERS)])
    return given(float(np.sqrt(np.average(_SCATTERS**2, weights=np.exp(scores - scores.max())))))[0]


def _variance(fit: Fit, poses: Poses) -> Array:
    """Of each pose's mean torque, (poses, joints), apart from friction."""
    single = (fit.noise[:, 0] + fit.noise[:, 1] * np.abs(poses.tau)) ** 2
    slow = np.minimum(fit.noise_density**2 / np.maximum(poses.seconds, 1e-9)[:, None], single)
    return np.maximum(single / poses.samples[:, None], slow) + fit.inadequacy**2 + (_TRUEST * fit.activity.torque) ** 2


def _friction(fit: Fit, poses: Poses) -> Array:
    """The most that each motor's friction could hold when the arm was fitted, (poses, motors)."""
    motors, limit = motor_state(fit.robot, poses.q, 0 * poses.q, 0 * poses.q, poses.tau), np.zeros(poses.q.shape)
    for term, value in zip(fit.model.terms, fit.mean[fit.model.rigid :], strict=True):
        if LAWS[term.law].dry:
            limit[:, term.motor] += max(value, 0) * (np.abs(motors.load[:, term.motor]) if term.law == "load" else 1)
    return limit
