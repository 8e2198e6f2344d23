"""Presliding: after a reversal, dry friction turns over a short distance, and not at once."""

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

_SHARE = 0.2  # of the torque: a usual dry friction
# From a ball bearing's to a soft harmonic drive's. The coefficient makes up for a distance between two of these.
_REVOLUTE_DISTANCES = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032)  # rad
_PRISMATIC_DISTANCES = tuple(distance / 10 for distance in _REVOLUTE_DISTANCES)  # m
_LEAST_ACCELERATION = 1e-9  # keeps the distance since a reversal finite


class Presliding(DriveTerm):
    """τ = presliding · (z − sign(speed)),    dz/dt = |speed| · (sign(speed) − z) / presliding_distance

    `presliding` is the part of the dry friction that turns gradually. The term is zero in steady sliding, so that the
    other terms keep their meaning. The memory z is that of Dahl, "Solid friction damping of mechanical vibrations",
    AIAA Journal 1976.
    """

    name = "presliding"
    title = "presliding"
    coefficients = (Coefficient("presliding", TORQUE_UNITS),)
    shape_parameters = (ShapeParameter("presliding_distance", ("rad", "m"), 0.004),)
    threshold = 2.0
    friction = True
    drifts = True
    designed_for = True
    has_memory = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [motor.memory - motor.direction]

    def relaxation(self, motor: MotorState, shape: Shape, seconds: Value, f: Functions) -> tuple[Value, Value]:
        (distance,) = shape
        mean_speed = motor.speed - motor.acceleration * seconds / 2
        return f.exp(-f.abs(mean_speed) * seconds / distance), motor.direction

    def likely_memory(self, motor: MotorState, shape: Shape, f: Functions) -> Value:
        """A motor that gains speed is taken to have reversed at its present acceleration, speed²/2a ago."""
        (distance,) = shape
        gain = motor.acceleration * motor.direction
        since_reversal = motor.speed * motor.speed * f.reciprocal(gain + f.abs(gain) + _LEAST_ACCELERATION)
        return motor.direction * (1 - 2 * f.exp(-since_reversal / distance))

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque]

    def shapes(self, prismatic: bool) -> Sequence[Shape]:
        return [(distance,) for distance in (_PRISMATIC_DISTANCES if prismatic else _REVOLUTE_DISTANCES)]
