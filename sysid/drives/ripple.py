"""Torque ripple: a motor's cogging, or a harmonic drive's two cycles for each turn of its motor."""

from collections.abc import Sequence

from sysid.drives.term import (
    TORQUE_UNITS,
    Coefficient,
    DriveTerm,
    Duty,
    Functions,
    MotorState,
    Shape,
    ShapeParameter,
    Value,
)

_SHARE = 0.02  # of the torque


class Ripple(DriveTerm):
    """τ = ripple_sin · sin(k·position) + ripple_cos · cos(k·position), with k the `ripple_order`"""

    name = "ripple"
    title = "torque ripple"
    coefficients = (
        Coefficient("ripple_sin", TORQUE_UNITS, signed=True),
        Coefficient("ripple_cos", TORQUE_UNITS, signed=True),
    )
    shape_parameters = (ShapeParameter("ripple_order", ("cycles a turn", "rad/m"), 200.0),)
    threshold = 10.0  # its order is the best of some thousands, of which noise alone makes one look good by e⁸
    periodic = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        (order,) = shape
        phase = order * motor.position
        return [f.sin(phase), f.cos(phase)]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque] * 2
