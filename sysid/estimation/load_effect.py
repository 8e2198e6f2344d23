"""What a rigid load adds to an arm's base parameters, and what is believed of it before any log."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import arm_length, reference_bodies
from sysid.robot.inertial import PARAMETERS
from sysid.robot.mount import Mount
from sysid.robot.robot import Robot

_LENGTH_POWERS = np.repeat([0, 1, 2], [1, 3, 6])  # in the units of the mass, the first moments and the inertias
_PLANAR = np.isin(PARAMETERS, ("M", "MX", "ZZ"))  # a planar model's masses lie on its links' axes
_PRIOR_MASS = 30.0  # times the arm's own: so far above any load that the prior has no say
_GUESSED = 0.3  # of a planar arm's length that the fit could not find: how far off it may be


class PlanarLengths(NamedTuple):
    """A planar arm's identified lengths, on which the load's effect depends. Arrays are (links,), in m."""

    values: Array
    stds: Array  # infinite where one is undetermined
    guessed: tuple[str, ...]  # the names of those between the base and the load that lean on the description


def load_sizes(robot: Robot) -> Array:
    """The standard deviations of a vague prior on the load's `Inertial.vector`, (10,)."""
    mass = _PRIOR_MASS * sum(body.mass for body in reference_bodies(robot))
    sizes = mass * arm_length(robot) ** _LENGTH_POWERS
    return sizes if robot.lengths is None else sizes * _PLANAR


def load_effect(dynamics: Dynamics, mount: Mount, lengths: PlanarLengths | None) -> tuple[Array, tuple[Array, ...]]:
    """K, (base parameters, 10), and its central difference over one standard error of each length before the load."""
    combination = dynamics.combination
    if lengths is None:
        return mount.effect(combination()), ()
    stds = np.where(np.isfinite(lengths.stds), lengths.stds, _GUESSED * lengths.values)
    slopes = []
    for step in np.diag(stds)[: mount.body]:
        difference = combination(lengths.values + step) - combination(lengths.values - step)
        slopes.append(mount.effect(difference) / 2)
    return mount.effect(combination(lengths.values)), tuple(slopes)
