"""Stribeck friction: the part of dry friction that fades as the motor gains speed."""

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

_SHARE = 0.5  # of the torque, as for Coulomb friction
# A slower one cannot be told from sticking.
_REVOLUTE_SPEEDS = (0.1, 0.3, 1.0, 3.0)  # rad/s
_PRISMATIC_SPEEDS = (0.01, 0.03, 0.1, 0.3)  # m/s


class Stribeck(DriveTerm):
    """τ = stribeck · exp(−|speed| / stribeck_speed) · sign(speed)

    Tustin's form, as in Armstrong-Hélouvry, Dupont and Canudas de Wit, "A survey of models, analysis tools and
    compensation methods for the control of machines with friction", Automatica 1994.
    """

    name = "stribeck"
    title = "Stribeck friction"
    coefficients = (Coefficient("stribeck", TORQUE_UNITS, signed=True, breakaway=True),)
    shape_parameters = (ShapeParameter("stribeck_speed", ("rad/s", "m/s"), 0.1),)
    threshold = 4.0
    friction = True
    dry = True
    drifts = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        (fading_speed,) = shape
        return [f.exp(-f.abs(motor.speed) / fading_speed) * motor.direction]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque]

    def shapes(self, prismatic: bool) -> Sequence[Shape]:
        return [(speed,) for speed in (_PRISMATIC_SPEEDS if prismatic else _REVOLUTE_SPEEDS)]

    def can_show(self, shape: Shape, duty: Duty) -> bool:
        """One that fades more slowly than the motor moves would be only more viscous friction."""
        (fading_speed,) = shape
        return fading_speed <= duty.speed
