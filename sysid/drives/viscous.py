"""Viscous friction."""

import math
from collections.abc import Sequence

from sysid.drives.term import Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_SHARE = 0.35  # of the torque, at the logs' speed
_ORDINARY_SPEED = 0.5  # large moves a second: a slower log does not make the prior wider


class Viscous(DriveTerm):
    """τ = viscous · speed"""

    name = "viscous"
    title = "viscous friction"
    coefficients = (Coefficient("viscous", ("N·m·s/rad", "N·s/m")),)
    threshold = -math.inf
    friction = True
    drifts = True
    urdf_attribute = "damping"
    mjcf_attribute = "damping"

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [motor.speed]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        speed = max(duty.speed, _ORDINARY_SPEED * duty.travel)
        return [_SHARE * duty.torque / speed]
