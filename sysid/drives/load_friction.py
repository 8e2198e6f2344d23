"""Dry friction that grows with the load, as a gear's loss of efficiency does."""

from collections.abc import Sequence

from sysid.drives.term import Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_LOSS = 0.1  # a gear that is 90% efficient


class LoadFriction(DriveTerm):
    """τ = load · |rigid-body torque| · sign(speed)

    Hamon, Gautier and Garrec, "New dry friction model with load- and velocity-dependence and dynamic identification
    of multi-DOF robots", ICRA 2011.
    """

    name = "load"
    title = "load-dependent friction"
    coefficients = (Coefficient("load", ("1", "1")),)
    threshold = 2.0
    friction = True
    dry = True
    drifts = True
    follows_load = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [f.abs(motor.load) * motor.direction]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_LOSS]
