"""A value with its uncertainty: one parameter, or a predicted torque."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.tables import rounded

Source = Literal["data", "given", "prior", "undetermined"]
HEADER = ("parameter", "unit", "estimate", "95% interval", "source")
HIDDEN_ROTOR = "hidden-rotor"  # the kind of the remark on a link's value that a rotor may have moved

_GAUSSIAN_DOF = 1e6  # from which Student's t is the normal distribution
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)


def half_width(level: float, dof: float) -> float:
    """How many standard errors to each side hold the share `level` of Student's t.

    SciPy has this quantile, but importing it takes longer than identifying a small arm.
    """
    if not 0 < level < 1:
        raise SysidError(f"An interval's level is a share between 0 and 1, such as 0.95, and not {level}.")
    z = NormalDist().inv_cdf(0.5 + level / 2)
    if dof > _GAUSSIAN_DOF:
        return z
    # With t = √dof·tan(angle) the density is a power of the cosine, and Newton's method climbs to the root.
    scale = 2 * math.exp(math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2)) / math.sqrt(math.pi)
    angle = math.atan(z / math.sqrt(dof))
    for _ in range(60):
        held = scale * angle / 2 * _WEIGHTS @ np.cos(angle * (_NODES + 1) / 2) ** (dof - 1)
        step = (level - held) / (scale * math.cos(angle) ** (dof - 1))
        angle += step
        if abs(step) < 1e-12:
            break
    return math.sqrt(dof) * math.tan(angle)


@dataclass(frozen=True, repr=False)
class ParameterEstimate:
    """An undetermined value is NaN, with an infinite `std`."""

    value: float
    std: float
    unit: str
    source: Source
    remark: str = ""
    leaning: float = 0.0  # how much of the value comes from the prior, from 0 to 1
    dof: float = math.inf  # of the Student's t that its error follows
    bounds: tuple[float, float] | None = None  # the 95% interval, where it is not symmetric
    lowest: float = -math.inf  # what physics allows

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        reach = half_width(level, self.dof)
        if self.source == "undetermined":
            return -math.inf, math.inf
        below = above = reach * self.std
        if self.bounds:
            stretch = reach / half_width(0.95, self.dof)
            below = stretch * (self.value - self.bounds[0])
            above = stretch * (self.bounds[1] - self.value)
        return max(self.value - below, self.lowest), max(self.value + above, self.lowest)

    def cells(self) -> tuple[str, str]:
        """The value and its 95% interval as text, with the digits that the uncertainty warrants."""
        low, high = (rounded(end, self.std) for end in self.interval())
        interval = f"[{low}, {high}]" if 0 < self.std < math.inf else "-"
        return rounded(self.value, self.std), interval

    def __repr__(self) -> str:
        value, interval = self.cells()
        return f"Estimate({value} {self.unit}, 95% {interval}, {self.source})"


def undetermined(unit: str, remark: str = "") -> ParameterEstimate:
    return ParameterEstimate(math.nan, math.inf, unit, "undetermined", remark)


def rows(estimates: Mapping[str, ParameterEstimate]) -> list[tuple[str, ...]]:
    """The cells of a table under `HEADER`."""
    return [(name, estimate.unit, *estimate.cells(), estimate.source) for name, estimate in estimates.items()]


def footnotes(estimates: Mapping[str, ParameterEstimate]) -> list[str]:
    """Each remark once, after the names that it is about."""
    about: dict[str, list[str]] = {}
    for name, estimate in estimates.items():
        about.setdefault(estimate.remark, []).append(name)
    return [f"{', '.join(names)}: {remark}." for remark, names in about.items() if remark]


@dataclass(frozen=True, eq=False, repr=False)
class TorquePrediction:
    """Arrays are (samples, joints), in N·m or N."""

    mean: Array
    std: Array  # of the noise-free torque: the parameters' uncertainty and the model discrepancy
    _noise: Array  # (joints, 2), as `Posterior.noise`
    _dof: float

    def interval(self, level: float = 0.95, *, noise: bool = False) -> tuple[Array, Array]:
        """For the noise-free torque, or with `noise` for one new raw measurement."""
        std = self.std
        if noise:
            floor, share = self._noise.T
            std = np.hypot(std, floor + share * np.abs(self.mean))
        reach = half_width(level, self._dof) * std
        return self.mean - reach, self.mean + reach

    def __repr__(self) -> str:
        return f"Prediction(mean and std of shape {self.mean.shape})"
