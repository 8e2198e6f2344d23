"""A load of known mass, which sets the scale of torque where no log has any.

Its logs are fitted by themselves. What they say of the loaded arm, ψ + K·load, then counts in the fit of the bare
one, with the load's centre and inertia integrated out.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import arm_length
from sysid.estimation.load_effect import PlanarLengths, load_effect, load_sizes
from sysid.estimation.motion.link_prior import Known
from sysid.robot.mount import Mount

_REACH = 2.0  # times the longest link: how far from its link's origin a load may be


class Carried(NamedTuple):
    """What the load adds to the base parameters."""

    mass: float  # kg
    per_kg: Array  # (base parameters,): of a point mass at its link's origin
    root: Array  # (base parameters, any): a square root of the covariance of all the rest

    @property
    def mean(self) -> Array:
        return self.mass * self.per_kg


def carried(dynamics: Dynamics, mount: Mount, mass: float, known: Known) -> Carried:
    """A planar arm's lengths are in doubt, unless they are known."""
    robot, lengths = dynamics.robot, None
    if robot.lengths is not None:
        given = [known.get(f"l{k + 1}") for k in range(robot.size)]
        is_known = [isinstance(own, float) for own in given]
        values = [own if sure else nominal for own, sure, nominal in zip(given, is_known, robot.lengths, strict=True)]
        lengths = PlanarLengths(np.array(values), np.where(is_known, 0.0, np.inf), ())
    effect, of_lengths = load_effect(dynamics, mount, lengths)
    sizes = mass * (_REACH * arm_length(robot)) ** np.repeat([1, 2], [3, 6]) * (load_sizes(robot)[1:] > 0)
    root = np.column_stack([effect[:, 1:] * sizes, *(mass * slope[:, 0] for slope in of_lengths)])
    return Carried(mass, effect[:, 0], root)
