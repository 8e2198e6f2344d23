"""The inertia of a motor's rotor and gear, as the joint feels it."""

from collections.abc import Sequence

from sysid.drives.term import Coefficient, DriveTerm, Duty, Functions, MotorState, Shape, Value

_SHARE = 0.5  # of the torque, at the logs' acceleration
_ORDINARY_ACCELERATION = 2.0  # large moves a second squared: a gentler log does not make the prior wider


class Rotor(DriveTerm):
    """τ = rotor · acceleration

    `rotor` is the rotor's inertia times the square of the gear ratio. Its gyroscopic torque is left out, as in Khalil
    and Dombre, "Modeling, Identification and Control of Robots", 2002.
    """

    name = "rotor"
    title = "rotor inertia"
    coefficients = (Coefficient("rotor", ("kg·m²", "kg")),)
    threshold = -0.7  # it is common, and leaving it out where a log cannot judge would narrow the other intervals
    inertial = True
    mjcf_attribute = "armature"

    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        return [motor.acceleration]

    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        acceleration = max(duty.acceleration, _ORDINARY_ACCELERATION * duty.travel)
        return [_SHARE * duty.torque / acceleration]
