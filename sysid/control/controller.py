"""All that a generated controller holds, in whatever language it is printed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sysid.arrays import Array
from sysid.control.deadband import Holding, JointGains, RestingArm, added_gains, resting_arm
from sysid.control.gains import pd_inertias
from sysid.control.laws import LawConstants, public_routines
from sysid.control.loop import Loop
from sysid.control.model_routines import ONSET, ModelRoutines, model_routines
from sysid.control.observer import ObserverDesign, observer_routine
from sysid.control.routine import Constant, Routine, Unrolled, with_callees
from sysid.robot.robot import Robot

LAWS = ("control", "feedforward")  # that follow a reference


@dataclass(frozen=True)
class Controller:
    template: ClassVar[str] = ""  # what its templates' names begin with

    arm: Robot
    loop: Loop
    pd_inertias: tuple[float, ...]  # kg·m² or kg: times ω² and 2ω, they are the gains of `feedforward`
    gravity: bool = True  # whether the laws bear the arm's weight
    origin: tuple[str, ...] = ()  # lines that say where the arm's values come from
    friction: bool = True  # whether the laws compensate it
    deadband: float | None = None  # rad or m, for which the gains are raised
    max_torque_rate: float | None = None  # N·m/s or N/s
    observer: ObserverDesign | None = None

    @cached_property
    def resting(self) -> RestingArm:
        return resting_arm(self.arm)

    @cached_property
    def added(self) -> dict[str, JointGains]:
        """To the gains of each law, for the dead band."""
        if self.deadband is None:
            return dict.fromkeys(LAWS, JointGains(*np.zeros((2, self.arm.size))))
        return {law: added_gains(self.resting, self.loop, self._assumed(law), self.deadband) for law in LAWS}

    @cached_property
    def holding(self) -> dict[str, Holding]:
        """Each law's stiffness and dead band."""
        stiffness = {law: self.loop.stiffness * self._assumed(law) + np.diag(self.added[law].kp) for law in LAWS}
        return {law: self.resting.holding(matrices) for law, matrices in stiffness.items()}

    def _assumed(self, law: str) -> Array:
        """The mass matrices that multiply the loop's stiffness and damping."""
        return self.resting.masses if law == "control" else np.diag(self.pd_inertias)

    @property
    def rate(self) -> float:
        return self.loop.rate

    @property
    def kp(self) -> tuple[float, ...]:
        return tuple((self.loop.stiffness * np.array(self.pd_inertias) + self.added["feedforward"].kp).tolist())

    @property
    def kd(self) -> tuple[float, ...]:
        return tuple((self.loop.damping * np.array(self.pd_inertias) + self.added["feedforward"].kd).tolist())

    @property
    def limits(self) -> tuple[float, ...]:
        return tuple(joint.limits.effort for joint in self.arm.joints)

    @property
    def constants(self) -> list[Constant]:
        return [*self._law_constants.values(), ONSET, *(self.observer.constants if self.observer else ())]

    @cached_property
    def model(self) -> ModelRoutines:
        return model_routines(self.arm, self.loop.rate)

    @cached_property
    def routines(self) -> list[Routine]:
        """Every function to print, each after those that it calls."""
        constants = LawConstants(**{role: constant.variable for role, constant in self._law_constants.items()})
        routines = public_routines(self.model, constants, friction=self.friction)
        return with_callees([*routines, self.observed] if self.observed else routines)

    @cached_property
    def observed(self) -> Routine | None:
        """One tick of the observer, around which each language has a class or a struct."""
        return observer_routine(self.arm, self.model.rigid, self.observer) if self.observer else None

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
        constants = {
            "stiffness": Constant("STIFFNESS", self.loop.stiffness, "of `control`, 1/s^2"),
            "damping": Constant("DAMPING", self.loop.damping, "of `control`, 1/s"),
            "kp": Constant("KP", self.kp, "of `feedforward`, torque per position"),
            "kd": Constant("KD", self.kd, "of `feedforward`, torque per speed"),
            "limits": Constant("TORQUE_LIMITS", self.limits),
            "with_gravity": Constant("WITH_GRAVITY", bool(self.gravity)),
            "rest": Constant("REST", (0.0,) * self.arm.size),
        }
        if (added := self.added["control"]).kp.any():
            constants["added_kp"] = Constant("ADDED_KP", tuple(added.kp.tolist()), "of `control`, for the dead band")
            constants["added_kd"] = Constant("ADDED_KD", tuple(added.kd.tolist()))
        if self.max_torque_rate is not None:
            step = self.max_torque_rate / self.loop.rate
            constants["torque_step"] = Constant("TORQUE_STEPS", (step,) * self.arm.size, "the most in one tick")
        return constants


def controller_of(arm: Robot, loop: Loop, *, gravity: bool = True, origin: Iterable[str] = ()) -> Controller:
    """The controller of an arm just as it is described."""
    return Controller(arm, loop, tuple(pd_inertias(arm, loop).tolist()), gravity, tuple(origin))


def _operations(routine: Routine) -> int:
    return sum(statement.program.operations for statement in routine.statements if isinstance(statement, Unrolled))
