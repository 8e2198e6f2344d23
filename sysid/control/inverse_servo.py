"""The inverse model of position servos: the command that makes them follow a reference.

    q, q̇     the reference as it will be when the command acts: after the delay and half a tick
    τ        = ID(q, q̇, q̈), with gravity and friction
    effort   = τ / (1 − servo_friction·sign(q̇)·sign(τ)), up to ± torque_limit
    command  = q − command_offset + (effort + kd·q̇)/kp, and the dead band beyond that

It is feedforward alone: the servos' own loops are the feedback. Only ratios of torques enter, so it needs no scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from sympy import Expr

from sysid.control.laws import LARGEST_INPUT
from sysid.control.model_routines import (
    ONSET,
    ModelRoutines,
    Vector,
    model_routines,
    record_routine,
    smoothed_sign,
    times,
)
from sysid.control.routine import Call, Clamp, Constant, Guard, Routine, Variable, elementwise, with_callees
from sysid.dynamics.recorder import Recorder, number
from sysid.robot.robot import Robot

MOST_LOSS = 0.8  # of the servo's torque. A gear that loses all of it locks, and no command would be enough.
_DEADBAND_ONSET = 0.1  # of the dead band: the error from which it is stepped over in full


@dataclass(frozen=True)
class InverseServo:
    """All that the generated code holds, in whatever language it is printed."""

    template: ClassVar[str] = "servo_"  # what its templates' names begin with

    arm: Robot  # with a servo's values in each drive
    rate: float  # Hz, at which commands are sent
    origin: tuple[str, ...] = ()  # lines that say where the arm's values come from

    @property
    def leads(self) -> tuple[float, ...]:
        """In s. A command is held for a tick, so on average it acts half a tick after its delay."""
        return tuple(joint.drive.delay + 0.5 / self.rate for joint in self.arm.joints)

    @property
    def constants(self) -> list[Constant]:
        return [*self._law_constants.values(), ONSET]

    @cached_property
    def model(self) -> ModelRoutines:
        return model_routines(self.arm, self.rate)

    @cached_property
    def routines(self) -> list[Routine]:
        """Every function to print, each after those that it calls."""
        lead, limits, centres, reaches = (constant.variable for constant in self._law_constants.values())
        inputs = q_ref, qd_ref, qdd_ref = self._vectors("q_ref qd_ref qdd_ref")
        q, qd, load, tau, wanted, effort = self._vectors("q qd load tau wanted effort")
        away, allowed, goal = self._vectors("away allowed goal")
        ahead = q_ref.symbol + lead.symbol * qd_ref.symbol + lead.symbol**2 * qdd_ref.symbol / 2
        purposes = "The motors' torque that leaves `tau` after their gears' loss.", "The goals, from mid-travel."
        efforts = record_routine("efforts", purposes[0], (qd, tau), wanted, self._efforts, ONSET)
        goals = record_routine("goals", purposes[1], (q, qd, effort), away, self._goals)
        steps = (
            Guard(inputs, LARGEST_INPUT, None),
            elementwise(q, ahead, lead, *inputs),
            elementwise(qd, qd_ref.symbol + lead.symbol * qdd_ref.symbol, lead, qd_ref, qdd_ref),
            Call(load, self.model.rigid, (q, qd, qdd_ref)),
            Call(tau, self.model.drives, (q, qd, qdd_ref, qdd_ref, load)),
            Call(wanted, efforts, (qd, tau)),
            Clamp(effort, wanted, limits),
            Call(away, goals, (q, qd, effort)),
            Guard((away,), math.inf, None),
            Clamp(allowed, away, reaches),
        )
        purpose = "The goal positions to send now, so that the servos follow the reference. Give it as it is now."
        send = elementwise(goal, centres.symbol + allowed.symbol, centres, allowed)
        return with_callees([Routine("command", purpose, inputs, steps, send, public=True)])

    @property
    def _travel(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Each joint's middle and half its range. One that lacks an end is not clamped."""
        ranges = [(joint.limits.lower, joint.limits.upper) for joint in self.arm.joints]
        reaches = tuple((upper - lower) / 2 for lower, upper in ranges)
        return tuple((lower + upper) / 2 if upper - lower < math.inf else 0.0 for lower, upper in ranges), reaches

    @property
    def _law_constants(self) -> dict[str, Constant]:
        centres, reaches = self._travel
        limits = tuple(joint.drive.torque_limit or math.inf for joint in self.arm.joints)
        return {
            "lead": Constant("LEAD", self.leads, "s by which the reference is extrapolated"),
            "limits": Constant("TORQUE_LIMITS", limits, "of the servos"),
            "centres": Constant("MID_TRAVEL", centres),
            "reaches": Constant("HALF_TRAVEL", reaches, "no command is further from mid-travel"),
        }

    def _efforts(self, recorder: Recorder, qd: Vector, tau: Vector, onset: Vector) -> list[Expr]:
        coupling, efforts = self.arm.coupling, []
        speeds, torques = times(coupling, qd), times(np.linalg.inv(coupling.T), tau)
        for joint, speed, torque in zip(self.arm.joints, speeds, torques, strict=True):
            effort = recorder.name(torque)
            if loss := min(joint.drive.servo_friction, MOST_LOSS):
                share = recorder.call("saturate", speed * recorder.call("reciprocal", onset[0]))
                driving = recorder.name(smoothed_sign(share)) * recorder.call("sign", effort)
                effort *= recorder.call("reciprocal", 1 - number(loss) * driving)
            efforts.append(effort)
        return efforts

    def _goals(self, recorder: Recorder, q: Vector, qd: Vector, efforts: Vector) -> Sequence[Expr]:
        coupling, errors = self.arm.coupling, []
        for joint, speed, effort in zip(self.arm.joints, times(coupling, qd), efforts, strict=True):
            drive = joint.drive
            error = recorder.name(number(1 / drive.kp) * effort + number(drive.kd / drive.kp) * speed)
            if drive.deadband:
                side = recorder.call("saturate", number(1 / (_DEADBAND_ONSET * drive.deadband)) * error)
                error += number(drive.deadband) * side
            errors.append(error - number(drive.command_offset))
        at_joints = zip(q, times(np.linalg.inv(coupling), errors), self._travel[0], strict=True)
        return [position + error - number(centre) for position, error, centre in at_joints]

    def _vectors(self, names: str) -> tuple[Variable, ...]:
        return tuple(Variable(name, (self.arm.size,)) for name in names.split())
