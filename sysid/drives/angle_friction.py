"""Dry friction that varies along the travel, as with an eccentric gear, a seal or a worn spot."""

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

_SHARE = 0.02  # of the torque: a tenth of a usual dry friction
_REVOLUTE_ORDERS = (1.0, 2.0, 3.0, 4.0)  # cycles in a turn
_PRISMATIC_ORDERS = (5.0, 10.0, 15.0, 20.0)  # rad/m


class AngleFriction(DriveTerm):
    """τ = (angle_sin · sin(k·position) + angle_cos · cos(k·position)) · sign(speed), with k the `angle_order`"""

    name = "angle"
    title = "friction that varies with the angle"
    coefficients = (
        Coefficient("angle_sin", TORQUE_UNITS, signed=True),
        Coefficient("angle_cos", TORQUE_UNITS, signed=True),
    )
    shape_parameters = (ShapeParameter("angle_order", ("cycles a turn", "rad/m"), 1.0),)
    threshold = 6.0  # it can imitate many an error that another motion would not repeat
    friction = True
    dry = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        (order,) = shape
        phase = order * motor.position
        return [f.sin(phase) * motor.direction, f.cos(phase) * motor.direction]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque] * 2

    def shapes(self, prismatic: bool) -> Sequence[Shape]:
        return [(order,) for order in (_PRISMATIC_ORDERS if prismatic else _REVOLUTE_ORDERS)]
