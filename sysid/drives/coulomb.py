"""Coulomb friction."""

import math
from collections.abc import Sequence

from sysid.drives.term import TORQUE_UNITS, Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_SHARE = 0.5  # of the torque: a geared wrist's is mostly friction


class Coulomb(DriveTerm):
    """τ = coulomb · sign(speed)"""

    name = "coulomb"
    title = "Coulomb friction"
    coefficients = (Coefficient("coulomb", TORQUE_UNITS, breakaway=True),)
    threshold = -math.inf
    friction = True
    dry = True
    drifts = True
    urdf_attribute = "friction"
    mjcf_attribute = "frictionloss"

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [motor.direction]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque]
