"""The drives of the simulated arm.

These laws are written apart from `sysid.drives` on purpose: the plant is the estimator's independent test. Vectors are
(motors,), in SI units on the joint side of the gear.
"""

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.robot.robot import Robot

_SIMULATED = (
    *("viscous", "coulomb", "load", "stribeck", "sublinear", "presliding", "angle"),
    *("offset", "rotor", "spring", "ripple", "scale_error"),
)


class Gears:
    """Every motor's drive. Its one state is the deflection of the contacts' bristles, from −1 to 1."""

    def __init__(self, robot: Robot) -> None:
        for parameter in robot.drive_parameters:
            if parameter.law not in _SIMULATED:
                raise SysidError(
                    f"{robot.name}: joint {robot.joint_names[parameter.motor]!r} has {parameter.term.title}, which "
                    f"the simulation lacks. Leave that term out, as with --without {parameter.law}."
                )
        drives = [joint.drive.values for joint in robot.joints]
        self._values = {name: np.array([drive[name] for drive in drives], float) for name in drives[0]}
        self._present = {parameter.law for parameter in robot.drive_parameters}
        self._deflection = np.zeros(robot.size)
        self._gradual = self._values["presliding"]
        self.viscous = self._values["viscous"]
        self.rotor = self._values["rotor"]
        self.bias = self._values["offset"]
        self.stiffness = self._values["spring"]
        self.scale = 1 + self._values["scale_error"]  # the torque to send for one unit that the links get
        self.feels_load = "load" in self._present
        self.has_bristles = "presliding" in self._present

    def elastic(self, position: Array) -> Array:
        """The torque that depends on the position alone."""
        torque = self.stiffness * position
        if "ripple" in self._present:
            torque += self._wave("ripple", position)
        return torque

    def dry_level(self, position: Array, speed: Array) -> Array:
        """The size of the friction that takes the speed's sign, in steady sliding and without load."""
        values = self._values
        level = values["coulomb"]
        if "stribeck" in self._present:
            level = level + values["stribeck"] * np.exp(-np.abs(speed) / values["stribeck_speed"])
        if "sublinear" in self._present:
            level = level + values["sublinear"] * np.abs(speed) ** 0.5
        if "angle" in self._present:
            level = level + self._wave("angle", position)
        return level

    def loss(self, load: Array) -> Array:
        """What a load adds to the dry level."""
        return self._values["load"] * np.abs(load)

    def start(self, direction: Array, stiffest: Array) -> None:
        """As after a long slide in this direction. At rest the bristles are straight.

        Just after a reversal their stiffness is 2·presliding / distance. What is beyond `stiffest` would buzz at the
        simulation's step, so that part of the friction turns at once.
        """
        self._deflection = direction.copy()
        self._gradual = np.minimum(self._values["presliding"], stiffest * self._values["presliding_distance"] / 2)

    def deflect(self, moved: Array) -> None:
        """Dahl's law dz/dx = (1 − z·sign(dx)) / distance, integrated exactly over a move in one direction."""
        share = -np.expm1(-np.abs(moved) / self._values["presliding_distance"])
        self._deflection += share * (np.sign(moved) - self._deflection)

    def split(self, level: Array) -> tuple[Array, Array]:
        """A dry level as the part that turns at once and can stick, and the present torque of the bristles.

        They never bear more than the whole level. The rest would be negative, and drive the motor.
        """
        gradual = np.minimum(self._gradual, np.maximum(level, 0))
        return level - gradual, gradual * self._deflection

    def _wave(self, term: str, position: Array) -> Array:
        phase = self._values[f"{term}_order"] * position
        return self._values[f"{term}_sin"] * np.sin(phase) + self._values[f"{term}_cos"] * np.cos(phase)
