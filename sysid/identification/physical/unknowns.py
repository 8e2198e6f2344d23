"""Everything that is solved for: the bodies, then the drive terms that were not given."""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS
from sysid.identification.fit import Fit
from sysid.identification.physical.bodies import bodies_of
from sysid.identification.physical.cone import Cone
from sysid.robot.robot import Drive, Robot

_BARRIER = 1e-3  # a term that the data push against its bound stops √this standard errors short of it


class Unknowns:
    """The map from x, (..., `size`), to a fit's weights and to an arm."""

    def __init__(self, fit: Fit) -> None:
        self.bodies = bodies_of(fit.model.dynamics)
        self._terms, rigid = fit.model.terms, fit.model.rigid
        self._mean, self._std = fit.mean[rigid:], np.sqrt(np.diag(fit.covariance))[rigid:]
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
        drives: list[dict[str, float]] = [{} for _ in arm.joints]
        for term, value in zip(self._terms, self._drives(x), strict=True):
            drives[term.motor][term.law] = float(value)
            if term.law == "stribeck":
                drives[term.motor]["stribeck_speed"] = term.scale
        pairs = zip(arm.joints, drives, strict=True)
        return replace(arm, joints=tuple(replace(joint, drive=Drive(**drive)) for joint, drive in pairs))

    def _drives(self, x: Array) -> Array:
        return x[..., : self.size] @ self._choice.T + self._fixed

    def _never_negative(self) -> Array:
        """Sums of terms, (sums, terms), that physics keeps above zero and that are not all given."""
        sums = []
        for term in self._terms:
            if LAWS[term.law].never_negative or term.law == "stribeck":
                laws = ("stribeck", "coulomb") if term.law == "stribeck" else (term.law,)
                sums.append([other.motor == term.motor and other.law in laws for other in self._terms])
        rows = np.array(sums, float).reshape(len(sums), len(self._terms))
        return rows[rows @ self._free > 0]
