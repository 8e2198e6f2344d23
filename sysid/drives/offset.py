"""A constant torque: a sensor's bias, or Coulomb friction that differs with the direction."""

from collections.abc import Sequence

from sysid.drives.term import TORQUE_UNITS, Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_SHARE = 0.2  # of the torque


class Offset(DriveTerm):
    """τ = offset"""

    name = "offset"
    title = "torque offsets"
    coefficients = (Coefficient("offset", TORQUE_UNITS, signed=True),)
    threshold = -0.7  # it is common, and leaving it out where a log cannot judge would narrow the other intervals
    drifts = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [1]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque]
