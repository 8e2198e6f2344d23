"""How a log's numbers became joint torques and angles: the gears and the torque constants."""

import numpy as np

from sysid.arrays import Array
from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet, plus_minus
from sysid.robot.robot import Robot
from sysid.robot.torque_constants import stated_constants, unit_transmission
from sysid.wording import listed

_NONE = "No torque constant or gear ratio was given: the logs were read as the joints' own values."
_KEY = (
    "A logged effort is multiplied by its torque constant and gear ratio, and a logged position is divided by its "
    "gear ratio. A ratio includes any change of sign. A column that is named as a torque gets no torque constant."
)


def transmission_sheet(fit: Fit) -> Sheet:
    """A row for each joint, or no row if the logs were read as they are. Print `transmission_key` under it."""
    header = ("joint", "torque constant", "gear ratio, for effort", "gear ratio, for position", "motor also turns with")
    robot = fit.robot
    factors = (map(_factor, ratios) for ratios in _gear_ratios(fit))
    rows = list(zip(robot.joint_names, _constants(fit), *factors, _coupled(robot), strict=True))
    if not any(any(row[1:]) for row in rows):
        return Sheet(header, [])
    return Sheet(header, rows, "<<>><").trimmed()


def transmission_key(fit: Fit) -> str:
    return _KEY if transmission_sheet(fit).rows else _NONE


def transmission_words(fit: Fit) -> list[str]:
    """A sentence on what the model file states, if it states any. Constants that were identified have a table."""
    stated = []
    constants = stated_constants(fit.robot)
    if np.isfinite(constants).any() and not fit.posterior.torque_constants:
        stated.append(f"torque constants {_numbers(constants)}")
    for ratios in _gear_ratios(fit):
        if not np.allclose(np.abs(ratios), 1):
            stated.append(f"gear ratios {_numbers(ratios)}")
            break
    return [f"From the model file: {'; '.join(stated)}."] if stated else []


def _gear_ratios(fit: Fit) -> tuple[Array, Array]:
    """For the logged efforts and for the logged positions, each (joints,)."""
    robot = fit.robot
    if robot.transmission is None:
        return np.ones(robot.size), np.ones(robot.size)
    own = np.diag(robot.coupling)
    own = np.where(own == 0, 1, own)
    of_effort = np.diag(unit_transmission(robot)) / own
    for k, found in enumerate(fit.posterior.constant_estimates.values()):
        if robot.joints[k].torque_constant is None:  # it is then a factor of the transmission
            of_effort[k] /= found.value
    return of_effort, np.diag(np.linalg.inv(robot.transmission.position)) / own


def _constants(fit: Fit) -> list[str]:
    if found := fit.posterior.constant_estimates.values():
        return [f"{plus_minus(constant)} {constant.unit}, from the weighed load" for constant in found]
    return [
        f"{joint.torque_constant:g} {joint.torque_unit}/unit, from the model file" if joint.torque_constant else ""
        for joint in fit.robot.joints
    ]


def _coupled(robot: Robot) -> list[str]:
    return [
        listed(f"{share:g} × {robot.joint_names[k]}" for k, share in enumerate(row) if share and k != motor)
        for motor, row in enumerate(robot.coupling)
    ]


def _factor(value: float) -> str:
    return "" if np.isclose(value, 1) else f"{value:.5g}"


def _numbers(values: Array) -> str:
    return ", ".join("none" if np.isnan(value) else f"{value:.5g}" for value in values)
