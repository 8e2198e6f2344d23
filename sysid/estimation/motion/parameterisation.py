"""The coordinates in which a fit to motion has its Gaussian prior and takes its steps.

The `values` are the model's parameters, then the lag of the torque. The coordinates x have one more entry, the common
gain G. A servo's kp is G·exp(x), and its limits are exp(x) too. Its drive's torques are taken as multiples of kp, as
viscous/kp in s and coulomb/kp in rad. A motion shows those ratios whatever the scale of torque, so their prior has no
say in that scale, and arms that move alike lie on a straight line.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.drives.servo import SERVO_TERMS
from sysid.drives.term import grows_with_torque
from sysid.dynamics.model import Model


def is_limit(parameter: DriveParameter) -> bool:
    return parameter.law in SERVO_TERMS and SERVO_TERMS[parameter.law].is_limit


def scales_with_torque(model: Model) -> Array:
    """(values,) of bool: those that double when every torque and mass does."""
    drives = (grows_with_torque(own.coefficient.units) for own in model.drives)
    return np.array([*[True] * model.rigid, *drives, False])


class Coordinates:
    """Without `ratios`, as where a logged torque has already told the drives' values, only kp and limits are mapped."""

    def __init__(self, model: Model, fixed: Mapping[str, float], ratios: bool) -> None:
        self.model = model
        self.size = len(model.names) + 2
        self.lag, self.common_gain = self.size - 2, self.size - 1
        self.column = {parameter: k for k, parameter in enumerate(model.drives, model.rigid)}
        self.fixed = {k: fixed[own.name] for own, k in self.column.items() if own.name in fixed}
        self.gain_of_motor = {own.motor: k for own, k in self.column.items() if own.law == "kp"}
        self.gains = list(self.gain_of_motor.values())
        self.limits = [k for own, k in self.column.items() if is_limit(own)]
        self.gains_are_free = bool(self.gains) and not set(self.gains) & set(self.fixed)
        scaled = scales_with_torque(model)
        # By a value's place, that of the gain of which it is a multiple.
        self.multiples = {
            k: self.gain_of_motor[own.motor]
            for own, k in self.column.items()
            if scaled[k] and own.motor in self.gain_of_motor and own.law != "kp" and (ratios or own.law in SERVO_TERMS)
        }

    def values(self, x: Array, present: Array) -> Array:
        """Those that are not `present`, (values,) of bool, are zero."""
        values = x[:-1].copy()
        values[self.limits + self.gains] = np.exp(values[self.limits + self.gains].clip(-50, 50))
        values[self.gains] *= x[self.common_gain]
        self._fix(values)
        values[list(self.multiples)] *= values[list(self.multiples.values())]
        self._fix(values)
        return values * present

    def of(self, values: Array, common_gain: float) -> Array:
        """The inverse of `values`."""
        x = np.append(values, common_gain)
        x[list(self.multiples)] /= values[list(self.multiples.values())]
        x[self.gains] /= common_gain
        x[self.limits + self.gains] = np.log(np.maximum(x[self.limits + self.gains], 1e-300))
        return x

    def slopes(self, x: Array, present: Array) -> Array:
        """∂values/∂x, (values, coordinates)."""
        values = self.values(x, present)
        slopes = np.eye(self.size - 1, self.size)
        slopes[self.gains, self.gains] = values[self.gains]
        slopes[self.gains, self.common_gain] = values[self.gains] / x[self.common_gain]
        slopes[list(self.fixed)] = 0
        for k, gain in self.multiples.items():
            slopes[k] = values[k] / values[gain] * slopes[gain]
            slopes[k, k] = values[gain]
        slopes[self.limits, self.limits] = values[self.limits]
        slopes[list(self.fixed)] = 0
        return slopes

    def columns(self, parameters: Sequence[DriveParameter]) -> list[int]:
        return [self.column[parameter] for parameter in parameters]

    def _fix(self, values: Array) -> None:
        values[list(self.fixed)] = list(self.fixed.values())
