"""Leave out the rows of a log in which something pushed the arm.

The rule is that of the search for contacts: a push is far beyond both the noise and what friction may be. A row that
is far out, but where a motor may have stuck or has only just started, is the gear's doing. It stays, with less weight.
"""

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import memories_along, motor_state
from sysid.dynamics.model import Model
from sysid.estimation.friction_range import LEAST_DRIFT, friction_range, motor_torque
from sysid.estimation.torque.log_solution import LogSolution
from sysid.estimation.torque.noise_levels import robust_std
from sysid.estimation.torque.rows import filtered
from sysid.signals.excursions import FAR, beyond, excursions
from sysid.signals.filters import padded, widened
from sysid.signals.rest import friction_speed, speed_noise

_MOST_OUTLIERS = 0.4  # of a joint's rows: with more, it is the model that is wrong
_RINGING = 0.3  # of an error in one row: the most that the filter puts in the next


def without_outliers(solution: LogSolution, lenience: float = 1.0) -> LogSolution:
    """A row that the others say little about may lie further out, and so may every row by the factor `lenience`."""
    scale, usable = solution.weighting.scale, solution.usable
    fitted_std = np.zeros(scale.shape)
    for joint in solution.active:
        root = solution.fitted_root(joint, solution.linearisation.tables[joint])
        fitted_std[:, joint] = np.linalg.norm(root, axis=1)
    std = lenience * np.hypot(robust_noise(solution) * scale, fitted_std)
    residual = solution.residual * usable
    z = np.abs(residual) / std
    if z.max() <= FAR:
        return solution.reweighted(kept=usable)

    slack, friction = _friction_doubts(solution)
    is_push = np.abs(beyond(residual, -slack, slack)) > FAR * np.hypot(std, LEAST_DRIFT * friction)
    pushed = widened(excursions(np.where(is_push, z, z.clip(max=FAR))).T, 1).T
    pushed |= np.sum(pushed, axis=1, keepdims=True) >= 2  # a push that shows at two joints acts on the others too
    pushed &= _are_few(pushed, usable)
    rough = excursions(z) & ~pushed
    rough &= _are_few(rough | pushed, usable)
    return solution.reweighted(kept=usable & ~pushed, scale=np.where(rough, lenience * z * scale, scale))


def robust_noise(solution: LogSolution) -> Array:
    """(joints,): the standard deviation of the rows over their scale, whatever their outliers."""
    residual = solution.residual / solution.weighting.scale
    noise = solution.least_noise
    for joint in solution.active:
        noise[joint] += robust_std(residual[solution.usable[:, joint], joint])
    return noise


def _are_few(rows: Array, usable: Array) -> Array:
    """(joints,) of bool."""
    return np.sum(rows & usable, axis=0) < _MOST_OUTLIERS * usable.sum(axis=0)


def _friction_doubts(solution: LogSolution) -> tuple[Array, Array]:
    """How far friction may be from its law, and the size of the friction itself. Each is (rows, joints)."""
    every, signals = solution.equations.model, solution.rows.signals
    robot, noise = every.robot, speed_noise(every.robot, signals)
    own = [
        k for k, parameter in enumerate(every.drives) if parameter.term.friction and solution.values[every.rigid + k]
    ]
    model = Model(every.dynamics, tuple(every.drives[k] for k in own))
    values = np.concatenate([solution.values[: every.rigid], solution.values[every.rigid :][own]])

    parts = []
    for segment, speed, mask in zip(signals.segments, friction_speed(robot, signals), solution.rows.masks, strict=True):
        motors = motor_state(robot.coupling, segment.q, segment.qd, segment.qdd, segment.tau, segment.channels)
        motors = motors._replace(speed=speed.T, direction=np.sign(speed.T))
        memories = memories_along(model.drives, motors, segment.t)
        low, high = friction_range(model, values, motors, memories, signals.rate, noise).errors(robot.coupling)
        friction = np.abs(motor_torque(model, values, motors, [True] * len(own), memories)) @ np.abs(robot.coupling)
        parts.append(np.abs(filtered(np.array([np.maximum(-low, high).T, friction.T]) * mask, signals.stride)))
    slack, friction = np.concatenate(parts, axis=2)
    around = padded(slack, 1, 1)
    return (slack + _RINGING * np.maximum(around[:, :-2], around[:, 2:])).T, friction.T
