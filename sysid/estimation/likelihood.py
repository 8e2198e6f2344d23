"""What logs say about the parameters, apart from any prior."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter


@dataclass(frozen=True, eq=False)
class Likelihood:
    """−2·log p(logs | w) = ‖factor·w − target‖² + a constant, where w is the base parameters and then `drives`.

    The noise's correlation and the lag are allowed for. On a real arm the model's own error repeats, so that the logs
    tell less than they seem to: for intervals on the true values, divide that sum of squares by `dispersion`.
    """

    drives: tuple[DriveParameter, ...]
    factor: Array  # (rows, parameters), with at most as many rows as parameters; it may lack rank
    target: Array  # (rows,)
    dispersion: float = 1.0

    def restricted(self, drives: tuple[DriveParameter, ...]) -> Likelihood:
        """With every other drive parameter at zero. Nothing is known of one that was not tried."""
        rigid = self.factor.shape[1] - len(self.drives)
        place = {parameter: column for column, parameter in enumerate(self.drives, rigid)}
        with_zeros = np.pad(self.factor, [(0, 0), (0, 1)])
        columns = [*range(rigid), *(place.get(parameter, -1) for parameter in drives)]
        return Likelihood(drives, with_zeros[:, columns], self.target, self.dispersion)

    def widened(self) -> Likelihood:
        """The one for intervals on the true values."""
        widening = self.dispersion**0.5
        return Likelihood(self.drives, self.factor / widening, self.target / widening)
