"""All that a generated controller holds, in whatever language it is printed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from sysid.control.gains import pd_inertias
from sysid.control.laws import LawConstants, public_routines
from sysid.control.loop import Loop
from sysid.control.model_routines import ONSET, ModelRoutines, model_routines
from sysid.control.routine import Constant, Routine, Unrolled, with_callees
from sysid.robot.robot import Robot


@dataclass(frozen=True)
class Controller:
    template: ClassVar[str] = ""  # what its templates' names begin with

    arm: Robot
    loop: Loop
    pd_inertias: tuple[float, ...]  # kg·m² or kg: times ω² and 2ω, they are the gains of `feedforward`
    gravity: bool = True  # whether the laws bear the arm's weight
    origin: tuple[str, ...] = ()  # lines that say where the arm's values come from

    @property
    def rate(self) -> float:
        return self.loop.rate

    @property
    def kp(self) -> tuple[float, ...]:
        return tuple(self.loop.stiffness * inertia for inertia in self.pd_inertias)

    @property
    def kd(self) -> tuple[float, ...]:
        return tuple(self.loop.damping * inertia for inertia in self.pd_inertias)

    @property
    def limits(self) -> tuple[float, ...]:
        return tuple(joint.limits.effort for joint in self.arm.joints)

    @property
    def constants(self) -> list[Constant]:
        return [*self._law_constants.values(), ONSET]

    @cached_property
    def model(self) -> ModelRoutines:
        return model_routines(self.arm, self.loop.rate)

    @cached_property
    def routines(self) -> list[Routine]:
        """Every function to print, each after those that it calls."""
        constants = LawConstants(**{role: constant.variable for role, constant in self._law_constants.items()})
        return with_callees(public_routines(self.model, constants))

    @property
    def operations(self) -> dict[str, int]:
        """Additions, multiplications and function calls in each function of the dynamics."""
        return {
            "inverse_dynamics": _operations(self.model.rigid) + _operations(self.model.drives),
            "mass_matrix": _operations(self.model.mass_matrix),
            "gravity": _operations(self.model.gravity),
        }

    @property
    def _law_constants(self) -> dict[str, Constant]:
        return {
            "stiffness": Constant("STIFFNESS", self.loop.stiffness, "of `control`, 1/s^2"),
            "damping": Constant("DAMPING", self.loop.damping, "of `control`, 1/s"),
            "kp": Constant("KP", self.kp, "of `feedforward`, torque per position"),
            "kd": Constant("KD", self.kd, "of `feedforward`, torque per speed"),
            "limits": Constant("TORQUE_LIMITS", self.limits),
            "with_gravity": Constant("WITH_GRAVITY", bool(self.gravity)),
            "rest": Constant("REST", (0.0,) * self.arm.size),
        }


def controller_of(arm: Robot, loop: Loop, *, gravity: bool = True, origin: Iterable[str] = ()) -> Controller:
    """The controller of an arm just as it is described."""
    return Controller(arm, loop, tuple(pd_inertias(arm, loop).tolist()), gravity, tuple(origin))


def _operations(routine: Routine) -> int:
    return sum(statement.program.operations for statement in routine.statements if isinstance(statement, Unrolled))
