"""Mass matrices over an arm's travel, and the joint-by-joint gains that follow from them."""

import numpy as np

from sysid.arrays import Array
from sysid.control.loop import LEAST_MARGIN, Loop
from sysid.dynamics.model import Model, model_of
from sysid.dynamics.states import typical_states
from sysid.errors import SysidError
from sysid.robot.robot import Robot

POSES = 100


def mass_regressor(model: Model, q: Array) -> Array:
    """(poses, joints, joints, weights): times the weights, the mass matrices with the rotors at q (poses, joints)."""
    rest, weights = np.zeros(q.shape), np.zeros(len(model.names))
    pushed = [model.regressor(q, rest, rest + unit, weights) for unit in np.eye(q.shape[1])]
    return np.stack(pushed, axis=2) - model.regressor(q, rest, rest, weights)[:, :, None]


def mass_matrices(arm: Robot) -> Array:
    """(poses, joints, joints), all over the joints' travel. They must be positive definite."""
    model = model_of(arm)
    matrices = mass_regressor(model, typical_states(arm, POSES)[0]) @ model.values(arm)
    moments, modes = np.linalg.eigh(matrices)
    worst = int(moments[:, 0].argmin())
    if not moments[worst, 0] > 1e-13 * moments.max():
        name = arm.joint_names[int(np.abs(modes[worst, :, 0]).argmax())]
        raise SysidError(
            f"{arm.name}: joint {name!r} has no positive inertia, so no gain can be set for it. "
            "Record a log in which it accelerates, or leave the joint out."
        )
    return matrices


def loop_gains(true: Array, assumed: Array) -> Array:
    """The eigenvalues of true⁻¹·assumed in rising order, for stacks of matrices. `assumed` is positive definite.

    Where `true` is not, the first is negative or the last is huge.
    """
    root = np.linalg.cholesky(assumed)
    ratios = np.linalg.eigvalsh(np.linalg.solve(root, np.linalg.solve(root, true).swapaxes(-1, -2)))
    return np.sort(1 / np.where(ratios == 0, 1e-300, ratios), axis=-1)


def pd_inertias(arm: Robot, loop: Loop) -> Array:
    """The inertia (joints,) that multiplies the loop's stiffness and damping, for a PD law on each joint alone.

    It is the median of what the joint feels while the others are free. The diagonal of the mass matrix is more,
    and would make the arm's lightest mode diverge. All are scaled down if that mode lacks margin even so.
    """
    matrices = mass_matrices(arm)
    felt = np.median(1 / np.diagonal(np.linalg.inv(matrices), axis1=1, axis2=2), axis=0)
    return felt * min(1.0, loop.gain_margin / LEAST_MARGIN / loop_gains(matrices, np.diag(felt)).max())
