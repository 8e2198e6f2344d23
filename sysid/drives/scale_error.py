"""A torque constant or a sensor's gain that differs from the first joint's."""

from collections.abc import Sequence

from sysid.drives.term import Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_TOLERANCE = 0.05  # data sheets give a torque constant to within 10%


class ScaleError(DriveTerm):
    """τ = scale_error · rigid-body torque

    At 0.05 the joint reports, and must be sent, 5% more than the torque that it gives. A scale that all the joints
    share cannot be told from the masses, so the first joint's is taken on trust.
    """

    name = "scale_error"
    title = "unequal torque scales"
    coefficients = (Coefficient("scale_error", ("1", "1"), signed=True),)
    threshold = 5.0
    follows_load = True
    relative = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [motor.load]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_TOLERANCE]
