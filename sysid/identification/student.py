"""Quantiles of Student's t. SciPy has them, but importing it takes longer than identifying a small arm."""

from math import exp, lgamma, pi, sqrt
from statistics import NormalDist

import numpy as np

from sysid.errors import SysidError

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)


def half_width(level: float, dof: float) -> float:
    """How many standard errors to each side hold the share `level`."""
    if not 0 < level < 1:
        raise SysidError(f"An interval's level is a share between 0 and 1, such as 0.95, and not {level}.")
    z = NormalDist().inv_cdf(0.5 + level / 2)
    if dof > 1e6:
        return z
    # With t = √dof·tan(angle) the density is a power of the cosine, and Newton's method climbs to the root.
    scale = 2 * exp(lgamma((dof + 1) / 2) - lgamma(dof / 2)) / sqrt(pi)
    angle = np.arctan(z / sqrt(dof))
    for _ in range(60):
        held = scale * angle / 2 * _WEIGHTS @ np.cos(angle * (_NODES + 1) / 2) ** (dof - 1)
        step = (level - held) / (scale * np.cos(angle) ** (dof - 1))
        angle += step
        if abs(step) < 1e-12:
            break
    return float(sqrt(dof) * np.tan(angle))
