"""Check what `Fit.simulate` is given."""

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.dynamics.schedule import Inputs
from sysid.errors import SysidError
from sysid.estimation.motion.prediction import MotionPrediction, simulate_motion
from sysid.estimation.posterior import Posterior, has_servos
from sysid.robot.robot import Robot

_LONGEST = 2e4  # s: its steps would take more than a few hundred MB


def simulated(
    posterior: Posterior, t: ArrayLike, q0: ArrayLike, qd0: ArrayLike, command: ArrayLike | None, tau: ArrayLike | None
) -> MotionPrediction:
    robot = posterior.robot
    driven = [not joint.passive for joint in robot.joints]
    if (command is None) == (tau is None) and (any(driven) or tau is not None):
        raise SysidError("simulate needs either command=, the servos' goal positions, or tau=, the torques.")
    if command is not None and not has_servos(posterior):
        raise SysidError(f"This fit of {robot.name} has no servos. Give tau=, or identify it from a log with commands.")
    times = _times(t)
    name, given = ("tau", 0.0 if tau is None else tau) if command is None else ("command", command)
    inputs = _numbers(robot, name, given, (len(times), robot.size), driven)
    start = [_numbers(robot, name, given, (robot.size,), True) for name, given in (("q0", q0), ("qd0", qd0))]
    servos = tuple(own and command is not None for own in driven)
    return simulate_motion(posterior, Inputs(times, inputs, servos), np.concatenate(start))


def _times(t: ArrayLike) -> Array:
    """From the first, since stamps since 1970 have few digits left for a step."""
    try:
        times = np.asarray(t, float)
        if times.ndim == 1 and len(times) and (np.diff(times) > 0).all() and times[-1] - times[0] <= _LONGEST:
            return times - times[0]
    except (TypeError, ValueError):
        pass
    raise SysidError(f"t must be rising times in s, one for each sample, that span at most {_LONGEST:.0f} s.")


def _numbers(robot: Robot, name: str, given: ArrayLike, shape: tuple[int, ...], read: list[bool] | bool) -> Array:
    """Zero at the joints that are not `read`. A single joint's samples may be given as (samples,)."""
    try:
        numbers = np.asarray(given, float)
        if robot.size == 1 and numbers.ndim == 1 and len(shape) == 2:
            numbers = numbers[:, None]
        numbers = np.where(read, np.broadcast_to(numbers, shape), 0.0)
        if np.isfinite(numbers).all():
            return numbers
    except (TypeError, ValueError):
        pass
    raise SysidError(
        f"{name} must be finite numbers of the shape {shape}, in the order {', '.join(robot.joint_names)}."
    )
