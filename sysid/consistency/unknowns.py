"""Everything that is solved for: the bodies, then the drive terms that were not given."""

import numpy as np

from sysid.arrays import Array
from sysid.consistency.bodies import bodies_of
from sysid.consistency.cone import Cone
from sysid.drives.drive import drives_from, nonnegative_sums
from sysid.estimation.posterior import Posterior
from sysid.robot.robot import Robot

_BARRIER = 1e-3  # a term that the data push against its bound stops √this standard errors short of it


class Unknowns:
    """The map from x, (..., `size`), to a fit's weights and to an arm."""

    def __init__(self, posterior: Posterior) -> None:
        self.bodies = bodies_of(posterior.model.dynamics)
        self._terms, rigid = posterior.model.drives, posterior.model.rigid
        self._mean, self._std = posterior.mean[rigid:], np.sqrt(np.diag(posterior.covariance))[rigid:]
        self._free = self._std > 0
        self.size = self.bodies.size + int(self._free.sum())
        self._choice = np.zeros((len(self._terms), self.size))  # drives = choice·x + fixed
        self._choice[self._free, self.bodies.size :] = np.eye(self._free.sum())
        self._fixed = np.where(self._free, 0.0, self._mean)
        self._sums = self._never_negative()

    @property
    def drive_metric(self) -> Array:
        """Rows that measure each free drive term in its standard errors."""
        return self._choice[self._free] / self._std[self._free, None]

    def weights(self, x: Array) -> Array:
        return np.concatenate([self.bodies.base(x), self._drives(x)], axis=-1)

    def start(self, bodies: Array) -> Array:
        """These bodies with the fit's drive terms, raised to lie inside their bounds."""
        drives = self._mean.copy()
        for row in sorted(self._sums, key=np.sum):
            last = np.flatnonzero(row * self._free)[-1]
            drives[last] += max(self._std[last] - row @ drives, 0)
        return np.concatenate([bodies, drives[self._free]])

    def barriers(self) -> list[Cone]:
        basis, offset = (self._sums @ self._choice)[:, None, None], (self._sums @ self._fixed)[:, None, None]
        return [Cone(basis, np.zeros_like(offset), np.full(len(offset), _BARRIER), offset)] if len(offset) else []

    def arm(self, x: Array) -> Robot:
        arm = self.bodies.arm(x)
        return arm.with_drives(drives_from(self._terms, self._drives(x), arm.size))

    def _drives(self, x: Array) -> Array:
        return x[..., : self.size] @ self._choice.T + self._fixed

    def _never_negative(self) -> Array:
        """Sums of terms, (sums, terms), that physics keeps above zero and that are not all given."""
        rows = nonnegative_sums(self._terms)
        return rows[rows @ self._free > 0]
