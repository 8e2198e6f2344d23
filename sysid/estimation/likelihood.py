"""What logs say about the parameters, apart from any prior."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.regression.factors import integrated_out


@dataclass(frozen=True, eq=False)
class Likelihood:
    """−2·log p(logs | w) = ‖factor·w − target‖² + a constant, where w is the base parameters and then `drives`.

    The noise's correlation and the lag are allowed for, and the arm has its posterior's misalignments. On a real arm
    the logs tell less than they seem to, since the model's own error repeats and some terms are in doubt: `widened`
    allows for that.
    """

    drives: tuple[DriveParameter, ...]
    factor: Array  # (rows, parameters); it may lack rank
    target: Array  # (rows,)
    dispersion: float = 1.0  # the rows' variance, for intervals on the true values
    alignment: Array | None = None  # (rows, misalignments): more columns, for a change of those
    nuisance: Array | None = None  # (rows, any): a square root of the covariance that doubtful terms add to the rows

    def restricted(self, drives: tuple[DriveParameter, ...]) -> Likelihood:
        """With every other drive parameter at zero. Nothing is known of one that was not tried."""
        rigid = self.factor.shape[1] - len(self.drives)
        place = {parameter: column for column, parameter in enumerate(self.drives, rigid)}
        with_zeros = np.pad(self.factor, [(0, 0), (0, 1)])
        columns = [*range(rigid), *(place.get(parameter, -1) for parameter in drives)]
        return replace(self, drives=drives, factor=with_zeros[:, columns])

    def widened(self) -> Likelihood:
        """The one for intervals on the true values. Its maximum is where it was, as the printed estimates are."""
        table = np.column_stack([self.factor, self.target]) / np.sqrt(self.dispersion)
        if self.nuisance is not None and self.nuisance.size:
            norms = np.linalg.norm(self.factor, axis=0)
            scaled = self.factor / np.where(norms > 0, norms, 1)
            table[:, -1] = scaled @ np.linalg.lstsq(scaled, table[:, -1], rcond=None)[0]
            table = integrated_out(self.nuisance / np.sqrt(self.dispersion), table)[1]
        return Likelihood(self.drives, table[:, :-1], table[:, -1])

    def realigned(self, change: Array) -> Likelihood:
        """For an arm whose misalignments are known to be larger by `change`, and whose terms are not in doubt."""
        target = self.target if self.alignment is None else self.target - self.alignment @ change
        return replace(self, target=target, nuisance=None)

    def table(self, alignment: Array) -> Array:
        """Rows [Φ, y] in w and then the misalignments, which were `alignment` in its posterior."""
        columns = np.zeros((len(self.target), len(alignment))) if self.alignment is None else self.alignment
        return np.column_stack([self.factor, columns, self.target + columns @ alignment])
