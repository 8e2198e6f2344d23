"""States (q, q̇, q̈) of an arm: checking the user's, and drawing typical ones."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.robot.robot import Robot


def checked_states(robot: Robot, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike, *, last: str = "qdd") -> list[Array]:
    """Three arrays (samples, joints). One state may be given as (joints,), and a rate as a plain number.

    A single joint's samples may be given as (samples,). `last` names the third array in errors.
    """
    if not isinstance(robot, Robot):
        advice = "Give what load_robot returns, or a fit's arm: fit.arm"
        raise SysidError(f"A robot is wanted here, and not a {type(robot).__name__}. {advice}.")
    try:
        parts = [np.asarray(x, float) for x in (q, qd, qdd) if x is not None]
        parts = [x.reshape(-1, 1) if robot.size == 1 and x.ndim < 2 else x for x in parts]
        shaped = all(x.ndim <= 2 and x.shape[-1:] in ((), (robot.size,)) for x in parts)
        if len(parts) == 3 and parts[0].ndim and shaped:
            return list(np.broadcast_arrays(*map(np.atleast_2d, parts)))
    except (TypeError, ValueError):
        pass
    joints = ", ".join(robot.joint_names)
    raise SysidError(f"q, qd and {last} must be numbers of one shape, (samples, {robot.size}), in the order {joints}.")


def checked_times(t: ArrayLike, count: int) -> Array:
    """(count,): the times of a motion's samples, in s."""
    try:
        times = np.atleast_1d(np.asarray(t, float))
        if times.shape == (count,) and np.isfinite(times).all() and (np.diff(times) >= 0).all():
            return times
    except (TypeError, ValueError):
        pass
    raise SysidError(f"t must be {count} times in s, one for each sample, that never go back.")


def checked_channels(channels: Mapping[str, ArrayLike], shape: tuple[int, ...]) -> dict[str, Array]:
    """A log's other signals, each of this `shape`. One number or one row stands for all the samples."""
    try:
        return {name: np.broadcast_to(np.asarray(signal, float), shape) for name, signal in channels.items()}
    except (AttributeError, TypeError, ValueError):
        raise SysidError(f"channels must be a dictionary of arrays of numbers like q, which is {shape}.") from None


def travel(robot: Robot) -> Array:
    """The lowest and highest position of each joint, (2, joints), with a turn or a metre at the most between."""
    bounds = []
    for joint in robot.joints:
        reach, limits = np.pi if joint.kind == "revolute" else 0.5, joint.limits
        lower = max(limits.lower, min(-reach, limits.upper - 2 * reach))
        bounds.append((lower, min(limits.upper, lower + 2 * reach)))
    return np.array(bounds).T


def typical_speeds(robot: Robot) -> Array:
    """The top speed of each joint in ordinary work, (joints,)."""
    return np.array([min(joint.limits.speed, 1.5 if joint.kind == "revolute" else 0.5) for joint in robot.joints])


def typical_states(robot: Robot, count: int) -> Array:
    """(3, count, joints): anywhere in the joints' travel, at the speeds and accelerations of ordinary work."""
    rng, shape = np.random.default_rng(0), (count, robot.size)
    (lower, upper), speed = travel(robot), typical_speeds(robot)
    return np.array([rng.uniform(lower, upper, shape), *(k * speed * rng.uniform(-1, 1, shape) for k in (1, 2.5))])
