"""An identified load: its mass, centre and inertia, each with its interval."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding
from sysid.estimation.intervals import HEADER, ParameterEstimate, Source, rows, undetermined
from sysid.payload.load_model import LoadPosterior
from sysid.robot.inertial import Inertial
from sysid.tables import table

INERTIAS = {"ixx": (0, 0), "ixy": (0, 1), "ixz": (0, 2), "iyy": (1, 1), "iyz": (1, 2), "izz": (2, 2)}
CLEAR = 3.0  # standard errors from zero: with less, dividing by the mass gives no interval
_MOSTLY_PRIOR = 0.5  # of a standard error: where only the load's vague prior bounds this much, there is no value


@dataclass(frozen=True, eq=False, repr=False)
class Payload:
    """What the arm carries beyond what it did when it was fitted, in the frame of `link`."""

    link: str
    mass: ParameterEstimate
    centre: tuple[ParameterEstimate, ...]  # x, y and z
    moment: tuple[ParameterEstimate, ...]  # mass times centre, which some arms feel though they feel neither alone
    inertia: Mapping[str, ParameterEstimate]  # about the centre, by a URDF's names
    findings: tuple[Finding, ...] = ()
    notices: tuple[str, ...] = ()  # what was used of the log, and what it leaves open

    def _shown(self) -> dict[str, ParameterEstimate]:
        """The centre, or the first moment if more of that is determined."""
        of_centre = sum(estimate.source != "undetermined" for estimate in self.centre)
        of_moment = sum(estimate.source != "undetermined" for estimate in self.moment)
        word, place = ("centre", self.centre) if of_centre >= of_moment else ("moment", self.moment)
        by_axis = {f"{word} {axis}": estimate for axis, estimate in zip("xyz", place, strict=True)}
        return {"mass": self.mass, **by_axis, **self.inertia}

    def summary(self) -> str:
        """The values as a table."""
        heading = f"The load on {self.link}, in that link's frame. The inertia is about the centre."
        return f"{heading}\n\n{table(HEADER, rows(self._shown()), '<<>>')}"

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(finding.message for finding in self.findings), *self.notices])


def payload_of(link: str, load: LoadPosterior, dof: float, source: Source) -> Payload:
    """The centre and the inertia about it are not linear in the ten parameters, so their errors are to first order."""

    def estimate(value: float, slope: Array, unit: str) -> ParameterEstimate:
        std = float(np.linalg.norm(slope @ load.root))
        if np.linalg.norm(slope @ load.prior_root) >= _MOSTLY_PRIOR * std:
            return undetermined(unit)
        return ParameterEstimate(float(value), std, unit, source, dof=dof)

    body, units = Inertial(load.mean), np.eye(10)
    mass = estimate(body.mass, units[0], "kg")
    moment = tuple(estimate(load.mean[k], units[k], "kg·m") for k in (1, 2, 3))
    centre, inertia = [undetermined("m")] * 3, dict.fromkeys(INERTIAS, undetermined("kg·m²"))
    if abs(mass.value) > CLEAR * mass.std:
        felt, slopes = np.asarray(load.root.any(axis=1)), _inertia_slopes(body)
        for k in np.flatnonzero(felt[1:4]).tolist():
            centre[k] = estimate(body.centre[k], (units[k + 1] - body.centre[k] * units[0]) / body.mass, "m")
        lost = {k for k in range(3) if felt[k + 1] and centre[k].source == "undetermined"}
        for name, (i, k) in INERTIAS.items():
            needed = {0, 1, 2} - {i} if i == k else {i, k}
            if not needed & lost and slopes[i, k, 4:] @ felt[4:]:
                inertia[name] = estimate(body.inertia[i, k], slopes[i, k], "kg·m²")
    return Payload(link, mass, tuple(centre), moment, inertia)


def _inertia_slopes(body: Inertial) -> Array:
    """Of the inertia about the centre by the ten parameters, (3, 3, 10): each one's own, about that fixed point."""
    return np.stack([Inertial(unit).moved(np.eye(3), -body.centre).inertia_about_origin for unit in np.eye(10)], axis=2)
