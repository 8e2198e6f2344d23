"""A value with its uncertainty: one parameter, or a predicted torque."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sysid.arrays import Array
from sysid.identification.student import half_width
from sysid.tables import rounded

Source = Literal["data", "given", "prior", "undetermined"]


@dataclass(frozen=True, repr=False)
class Estimate:
    """An undetermined value is NaN, with an infinite `std`."""

    value: float
    std: float
    unit: str
    source: Source
    remark: str = ""
    leaning: float = 0.0  # how much of the value comes from the description, from 0 to 1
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
            below, above = stretch * (self.value - self.bounds[0]), stretch * (self.bounds[1] - self.value)
        return max(self.value - below, self.lowest), max(self.value + above, self.lowest)

    def cells(self) -> tuple[str, str]:
        """The value and its 95% interval as text, with the digits that the uncertainty warrants."""
        low, high = (rounded(end, self.std) for end in self.interval())
        return rounded(self.value, self.std), f"[{low}, {high}]" if 0 < self.std < math.inf else "-"

    def __repr__(self) -> str:
        value, interval = self.cells()
        return f"Estimate({value} {self.unit}, 95% {interval}, {self.source})"


def undetermined(unit: str, remark: str = "") -> Estimate:
    return Estimate(math.nan, math.inf, unit, "undetermined", remark)


HEADER = ("parameter", "unit", "estimate", "95% interval", "source")


def rows(estimates: Mapping[str, Estimate]) -> list[tuple[str, ...]]:
    """The cells of a table under `HEADER`."""
    return [(name, estimate.unit, *estimate.cells(), estimate.source) for name, estimate in estimates.items()]


def footnotes(estimates: Mapping[str, Estimate]) -> list[str]:
    """Each remark once, after the names that it is about."""
    about: dict[str, list[str]] = {}
    for name, estimate in estimates.items():
        about.setdefault(estimate.remark, []).append(name)
    return [f"{', '.join(names)}: {remark}." for remark, names in about.items() if remark]


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """Torque, (samples, joints) in N·m or N."""

    mean: Array
    std: Array  # of the noise-free torque: the parameters' uncertainty and the model's inadequacy
    _noise: Array  # as `Fit.noise`
    _dof: float

    def interval(self, level: float = 0.95, *, noise: bool = False) -> tuple[Array, Array]:
        """For the noise-free torque, or with `noise` for one new raw measurement."""
        scatter = self._noise[:, 0] + self._noise[:, 1] * np.abs(self.mean) if noise else 0
        reach = half_width(level, self._dof) * np.hypot(self.std, scatter)
        return self.mean - reach, self.mean + reach

    def __repr__(self) -> str:
        return f"Prediction(mean and std of shape {self.mean.shape})"
