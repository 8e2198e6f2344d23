"""Mass matrices over an arm's travel, and the joint-by-joint gains that follow from them."""

import numpy as np

from sysid.arrays import Array
from sysid.control.loop import LEAST_GAIN_MARGIN, Loop
from sysid.dynamics.model import Model, model_of
from sysid.dynamics.states import typical_states
from sysid.errors import SysidError
from sysid.robot.robot import Robot

POSES = 100  # enough to come near the lightest pose of a seven-joint arm, in a few milliseconds
_ROUNDING = 1e-13  # of the largest principal inertia: a smaller one is zero


def mass_regressor(model: Model, q: Array) -> Array:
    """(poses, joints, joints, parameters). Times the values, it gives the mass matrices at q, with the rotors."""
    rest, no_load = np.zeros(q.shape), np.zeros(len(model.names))
    at_rest = model.regressor(q, rest, rest, no_load)
    accelerated = [model.regressor(q, rest, rest + unit, no_load) for unit in np.eye(q.shape[1])]
    return np.stack(accelerated, axis=2) - at_rest[:, :, None]


def mass_matrices(arm: Robot, poses: Array | None = None) -> Array:
    """(poses, joints, joints), by default all over the joints' travel. They must be positive definite."""
    model = model_of(arm)
    if poses is None:
        poses = typical_states(arm, POSES)[0]
    matrices = mass_regressor(model, poses) @ model.values(arm)
    inertias, modes = np.linalg.eigh(matrices)
    lightest = int(inertias[:, 0].argmin())
    if not inertias[lightest, 0] > _ROUNDING * inertias.max():
        name = arm.joint_names[int(np.abs(modes[lightest, :, 0]).argmax())]
        raise SysidError(
            f"{arm.name}: joint {name!r} has no positive inertia, so no gain can be set for it. "
            "Record a log in which it accelerates, or leave the joint out."
        )
    return matrices


def loop_gains(true: Array, assumed: Array) -> Array:
    """The eigenvalues of M⁻¹·M̂ in rising order, for stacks of true M and assumed M̂. M̂ is positive definite.

    Where M is not, the first is negative or the last is huge.
    """
    factor = np.linalg.cholesky(assumed)
    half_whitened = np.linalg.solve(factor, true).swapaxes(-1, -2)
    inverse_gains = np.linalg.eigvalsh(np.linalg.solve(factor, half_whitened))
    inverse_gains[inverse_gains == 0] = np.finfo(float).tiny
    return np.sort(1 / inverse_gains, axis=-1)


def pd_inertias(arm: Robot, loop: Loop) -> Array:
    """The inertia (joints,) that multiplies the loop's stiffness and damping, for a PD law on each joint alone.

    It is the median of 1 / (M⁻¹)ᵢᵢ, which the joint feels while the others are free. The diagonal of M is more,
    and would make the arm's lightest mode diverge. All are scaled down if that mode lacks gain margin even so.
    """
    matrices = mass_matrices(arm)
    mobility = np.diagonal(np.linalg.inv(matrices), axis1=1, axis2=2)
    apparent = np.median(1 / mobility, axis=0)
    largest_gain = loop_gains(matrices, np.diag(apparent)).max()
    allowed_gain = loop.gain_margin / LEAST_GAIN_MARGIN
    return apparent * min(1.0, allowed_gain / largest_gain)
