"""The acceleration that a torque gives a robot."""

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.dynamics.model import blocks
from sysid.dynamics.states import checked_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.robot.robot import Robot

NUDGE = 1e-4  # of the acceleration, for slopes: it seldom spans a kink, and rounding spoils only the last digits
TOLERANCE = 1e-12  # of the largest torque in the balance. One more step is taken after it is met.
LEAST_INERTIA = 1e-13  # kg·m² or kg: below this, a joint moves nothing but rounding errors
MOST_STEPS = 50  # three is usual
MOST_HALVINGS = 8


def forward_dynamics(robot: Robot, q: ArrayLike, qd: ArrayLike, tau: ArrayLike) -> Array:
    """The acceleration q̈, (samples, joints), for which inverse_dynamics(robot, q, q̇, q̈) = τ. Units are SI.

    The rigid bodies' torque is linear in q̈, but a drive term need not be, as friction that grows with the load is not.
    So the equation is solved by Newton's method, with slopes from finite differences. As in the inverse dynamics, dry
    friction is zero at a speed of exactly zero: nothing sticks. A state that is not finite gives NaN.
    """
    q, qd, tau = checked_states(robot, q, qd, tau, last="tau")
    finite = np.flatnonzero(np.isfinite([q, qd, tau]).all(axis=(0, 2)))
    qdd = np.full(q.shape, np.nan)
    for block in blocks(len(finite)):
        rows = finite[block]
        qdd[rows] = _solve(robot, q[rows], qd[rows], tau[rows])
    return qdd


def _solve(robot: Robot, q: Array, qd: Array, tau: Array) -> Array:
    qdd = np.zeros_like(q)
    torque = inverse_dynamics(robot, q, qd, qdd)
    largest_torque = np.abs([tau, torque]).max(axis=(0, 2))
    # A wide first difference is exact for a torque that is linear in q̈, however light the links are.
    inertia = _slopes(robot, q, qd, qdd, torque, np.ones(len(q)))
    _check_inertia(robot, inertia)
    for _ in range(MOST_STEPS):
        residual = tau - torque
        step = np.linalg.solve(inertia, residual[..., None])[..., 0]
        inertial_torque = np.abs(inertia * qdd[:, None, :]).max(axis=(1, 2))
        unsettled = np.abs(residual).max(axis=1) > TOLERANCE * (largest_torque + inertial_torque)
        if not unsettled.any():
            return qdd + step
        # A full step across a kink can overshoot, and then go round in circles.
        for _ in range(MOST_HALVINGS):
            ahead = qdd + step
            torque = inverse_dynamics(robot, q, qd, ahead)
            worse = unsettled & (np.linalg.norm(tau - torque, axis=1) > np.linalg.norm(residual, axis=1))
            if not worse.any():
                break
            step[worse] /= 2
        qdd = ahead
        inertia = _slopes(robot, q, qd, qdd, torque, NUDGE * (1 + np.abs(qdd).max(axis=1)))
        _check_inertia(robot, inertia)
    raise SysidError(f"{robot.name}: no acceleration gives this torque. Check that no drive's friction locks its gear.")


def _slopes(robot: Robot, q: Array, qd: Array, qdd: Array, torque: Array, nudge: Array) -> Array:
    """∂τ/∂q̈, (samples, joints, joints), from the `torque` at q̈ and that at each joint's q̈ + `nudge`, (samples,)."""
    changes = [inverse_dynamics(robot, q, qd, qdd + np.outer(nudge, unit)) - torque for unit in np.eye(robot.size)]
    return np.stack(changes, axis=2) / nudge[:, None, None]


def _check_inertia(robot: Robot, inertia: Array) -> None:
    _, sizes, motions = np.linalg.svd(inertia)
    singular = sizes[:, -1] <= LEAST_INERTIA * (1 + sizes[:, 0])
    if singular.any():
        joint = robot.joint_names[np.abs(motions[singular.argmax(), -1]).argmax()]
        raise SysidError(
            f"{robot.name}: joint {joint!r} moves no inertia, so a torque does not determine its acceleration. "
            "Give the links beyond it a mass, or use a fit's arm."
        )
