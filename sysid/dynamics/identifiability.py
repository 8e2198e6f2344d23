"""Which drive parameters no motion can tell from the others, such as the rotor of a first joint."""

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.dynamics.model import Model
from sysid.dynamics.states import typical_states
from sysid.regression.factors import independent_columns

_NOVELTY = 2e-3  # the least share of a parameter's torque that the others must be unable to imitate


def aliases(model: Model) -> dict[DriveParameter, Array]:
    """The drive parameters whose torque the rigid bodies, with earlier drive parameters, imitate in every motion.

    Each comes with the change of the base parameters, (base parameters,), that imitates one unit of it best.
    """
    of_state_alone = (own for own in model.drives if not (own.term.dry or own.term.channels or own.term.follows_load))
    smooth = Model(model.dynamics, tuple(of_state_alone))
    count = len(smooth.names)
    q, qd, qdd = typical_states(model.robot, 40 + 3 * count // model.robot.size)
    phi = smooth.regressor(q, qd, qdd, np.zeros(count)).reshape(-1, count)
    novelty = _NOVELTY * np.linalg.norm(phi, axis=0)
    novelty[: model.rigid] = 0
    distinct = independent_columns(phi, [novelty])
    imitations = np.linalg.lstsq(phi[:, : model.rigid], phi[:, model.rigid :], rcond=None)[0]
    return {
        parameter: imitation
        for column, (parameter, imitation) in enumerate(zip(smooth.drives, imitations.T, strict=True), model.rigid)
        if column not in distinct
    }
