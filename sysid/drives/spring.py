"""A spring at the joint: a counterbalance, or a stiff cable."""

from collections.abc import Sequence

from sysid.drives.term import Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_SHARE = 0.2  # of the torque, over a large move


class Spring(DriveTerm):
    """τ = spring · position. Its rest position goes into the offset."""

    name = "spring"
    title = "springs"
    coefficients = (Coefficient("spring", ("N·m/rad", "N/m"), signed=True),)
    threshold = 8.0  # it is rare, and over a short travel it looks like gravity
    mjcf_attribute = "stiffness"

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [motor.position]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        return [_SHARE * duty.torque / duty.travel]
