"""Lubricated friction that is curved in speed, as grease thins under shear."""

from collections.abc import Sequence

from sysid.drives.term import Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_SHARE = 0.2  # of the torque, at the logs' speed
_ORDINARY_SPEED = 0.5  # large moves a second: a slower log does not make the prior wider


class Sublinear(DriveTerm):
    """τ = sublinear · √|speed| · sign(speed)

    With viscous friction it follows any power of the speed from a half to one.
    """

    name = "sublinear"
    title = "friction that is curved in speed"
    coefficients = (Coefficient("sublinear", ("N·m·√(s/rad)", "N·√(s/m)")),)
    threshold = 2.0
    friction = True
    dry = True
    drifts = True
    designed_for = True

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [f.sqrt(f.abs(motor.speed)) * motor.direction]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        speed = max(duty.speed, _ORDINARY_SPEED * duty.travel)
        return [_SHARE * duty.torque / speed**0.5]
