"""The links of a fit, nominal beside identified."""

import numpy as np

from sysid.consistency.link_values import physical_values
from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet, plus_minus
from sysid.robot.robot import Body

PLANAR_KEY = "m is a link's mass, l its length, lg from its joint to its centre of mass, J its inertia about that."
_PLANAR = {"m": "mass, kg", "l": "length, m", "lg": "centre, m", "J": "inertia, kg·m²"}
_MARKS = {"data": "", "given": " (given)", "prior": "*", "undetermined": "*"}
_SPATIAL = ("mass, kg", "95% interval", "centre of mass moved, mm", "inertia, kg·m²")


def link_sheet(fit: Fit) -> Sheet:
    """A row for each moving link, with the values of `fit.arm`. Print `link_key` under it."""
    if fit.robot.lengths is not None:
        header, rows = tuple(_PLANAR.values()), _planar_rows(fit)
    else:
        header, rows = _SPATIAL, _spatial_rows(fit)
    return Sheet(("link", *header), rows)


def link_key(fit: Fit) -> str:
    starred = "A * marks a value that is not identifiable: it is as near to nominal as the logs allow"
    if fit.robot.lengths is not None:
        meaning = "The centre of mass is measured from the joint, and the inertia is about that centre."
        return f"Nominal → identified, ± a 95% interval. {starred}. {meaning}"
    return f"Nominal → identified. {starred}, as are most centres and inertias. An inertia is about the joint's axis."


def _planar_rows(fit: Fit) -> list[list[str]]:
    nominal, identified = physical_values(fit.robot), physical_values(fit.arm)
    rows = []
    for number, body in enumerate(fit.robot.bodies, 1):
        names = (f"{symbol}{number}" for symbol in _PLANAR)
        rows.append([body.link, *(_change(fit, name, nominal[name], identified[name]) for name in names)])
    return rows


def _spatial_rows(fit: Fit) -> list[list[str]]:
    rows = []
    for number, (nominal, identified) in enumerate(zip(fit.robot.bodies, fit.arm.bodies, strict=True), 1):
        estimate = fit.parameters[f"m{number}"]
        mass = f"{nominal.inertial.mass:.3g} → {identified.inertial.mass:.3g}{_MARKS[estimate.source]}"
        moved = 1e3 * np.linalg.norm(identified.inertial.centre - nominal.inertial.centre)
        inertia = f"{_about_axis(nominal):.3g} → {_about_axis(identified):.3g}"
        rows.append([nominal.link, mass, estimate.cells()[1], f"{moved:.1f}", inertia])
    return rows


def _change(fit: Fit, name: str, nominal: float, identified: float) -> str:
    estimate = fit.parameters[name]
    if estimate.source == "data":
        return f"{nominal:.3g} → {plus_minus(estimate)}"
    return f"{nominal:.3g} → {identified:.3g}{_MARKS[estimate.source]}"


def _about_axis(body: Body) -> float:
    return float(body.axis @ body.inertial.inertia_about_origin @ body.axis)
