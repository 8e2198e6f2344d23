"""How a log's numbers became joint torques: the gears and the torque constants."""

import numpy as np

from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet, plus_minus
from sysid.robot.torque_constants import unit_transmission

TRANSMISSION_KEY = (
    "A joint's torque is its logged effort times the torque constant and the gear ratio, where the log is on the "
    "motor's side. Where neither is listed, the effort was taken as the joint's torque."
)


def transmission_sheet(fit: Fit) -> Sheet:
    """A row for each joint. Factors have the signs with which they are applied."""
    robot = fit.robot
    found = list(fit.posterior.constant_estimates.values())
    of_torque = np.diag(unit_transmission(robot)) / np.diag(robot.coupling)
    of_position = np.ones(robot.size)
    if robot.transmission:
        of_position = np.diag(np.linalg.inv(robot.transmission.position)) / np.diag(robot.coupling)
    rows = []
    for k, joint in enumerate(robot.joints):
        constant, gear = "-", of_torque[k]
        if found:
            constant = f"{plus_minus(found[k])} {found[k].unit}, from the weighed load"
            if joint.torque_constant is None:  # it is then a factor of the transmission
                gear /= found[k].value
        elif joint.torque_constant is not None:
            constant = f"{joint.torque_constant:g} {joint.torque_unit}/unit, from the model file"
        rows.append([joint.name, constant, _factor(gear), _factor(of_position[k])])
    return Sheet(("joint", "torque constant", "gear ratio, for effort", "gear ratio, for position"), rows, "<<>>")


def _factor(value: float) -> str:
    return "-" if np.isclose(value, 1) else f"{value:.5g}"
