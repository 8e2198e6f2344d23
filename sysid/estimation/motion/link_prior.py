"""The prior on the base parameters, with what the user knows of the links.

A fit to torque leaves known masses to `consistency`. A fit to motion needs them sooner, since they may be all that
sets the scale of its torques.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import body_roots, reference_bodies
from sysid.regression.factors import r_factor
from sysid.robot.inertial import Inertial
from sysid.robot.planar import planar_values, with_planar_values
from sysid.robot.robot import Robot

_SPATIAL = ("m", "cx", "cy", "cz", "Ixx", "Iyy", "Izz", "Ixy", "Ixz", "Iyz")
_ENTRIES = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])  # of the inertia matrix, in that order
_SCATTER = 0.3  # of the arms that are drawn, as a share of each value
_DRAWS = 4  # for each value
_THICKNESS = 0.25  # as in `body_prior`

Known = Mapping[str, float | tuple[float, float]]


class LinkPrior(NamedTuple):
    mean: Array  # (base parameters,)
    root: Array  # a square root of the covariance, when all that is not known is 100% off
    body_roots: list[Array]  # likewise for each body alone, if nothing is known


def link_prior(dynamics: Dynamics, known: Known) -> LinkPrior:
    """With known values, it is the scatter of arms drawn about the description, all of which have those values."""
    names, nominal, sizes = _link_values(dynamics.robot)
    ranges = {name: np.broadcast_to(known[name], 2) for name in (*names, "mass") if name in known}
    if not ranges:
        roots = body_roots(dynamics)
        return LinkPrior(dynamics.nominal, r_factor(np.hstack(roots).T).T, roots)
    masses = np.array([name.rstrip("0123456789") == "m" for name in names])

    def base_parameters(values: Array) -> Array:
        free = masses.copy()
        for k, name in enumerate(names):
            if name in ranges:
                values[k], free[k] = np.clip(values[k], *ranges[name]), False
        if "mass" in ranges and free.any():
            left = np.clip(values[masses].sum(), *ranges["mass"]) - values[masses & ~free].sum()
            values[free] *= left / values[free].sum()
        return dynamics.values(_arm(dynamics.robot, names, values))

    mean = base_parameters(nominal.copy())
    draws = np.random.default_rng(0).standard_normal((_DRAWS * len(names) + 50, len(names)))
    moves = np.array([base_parameters(nominal + _SCATTER * sizes * draw) - mean for draw in draws.clip(-3, 3)])
    return LinkPrior(mean, r_factor(moves / (_SCATTER * np.sqrt(len(moves)))).T, [])


def sets_scale(robot: Robot, known: Known) -> bool:
    """Whether a mass or a moment of inertia is among the known values."""
    return any(name in known for name in ("mass", *_link_values(robot)[0]) if name[0] in "mIJ")


def _link_values(robot: Robot) -> tuple[list[str], Array, Array]:
    """Their names, their nominal values, and how large each is."""
    references = reference_bodies(robot, _THICKNESS)
    if robot.lengths is not None:
        values = planar_values(robot)
        sizes = [
            (body.mass, length, length / 2, body.inertia[2, 2])
            for body, length in zip(references, robot.lengths, strict=True)
        ]
        return list(values), np.array([*values.values()]), np.ravel(sizes)
    names = [f"{symbol}{number}" for number in range(1, len(references) + 1) for symbol in _SPATIAL]
    nominal, spreads = [], []
    for body, reference in zip(robot.bodies, references, strict=True):
        moment = np.trace(reference.inertia) / 3
        nominal += [reference.mass, *body.inertial.centre, *body.inertial.inertia[_ENTRIES]]
        spreads += [reference.mass, *[np.sqrt(moment / reference.mass / 2)] * 3, *[moment] * 3, *[moment / 3] * 3]
    return names, np.array(nominal), np.array(spreads)


def _arm(robot: Robot, names: list[str], values: Array) -> Robot:
    if robot.lengths is not None:
        return with_planar_values(robot, dict(zip(names, values.tolist(), strict=True)))
    bodies = []
    for body, ten in zip(robot.bodies, values.reshape(-1, 10), strict=True):
        inertia = np.zeros((3, 3))
        inertia[_ENTRIES] = inertia.T[_ENTRIES] = ten[4:]
        bodies.append(replace(body, inertial=Inertial.about_centre(ten[0], ten[1:4], inertia)))
    return replace(robot, bodies=tuple(bodies))
