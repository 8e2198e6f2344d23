"""The public functions of a controller: the three laws, with their limits and their fall-backs, and the dynamics.

Computed torque and feedforward with PD are as in Lynch and Park, "Modern Robotics", 2017, section 11.4.
"""

import math
from typing import NamedTuple

import sympy

from sysid.control.model_routines import DRIVE_INPUTS, ModelRoutines, StateRoutines
from sysid.control.routine import Call, Clamp, Elementwise, Guard, Routine, Statement, Unless, Variable, elementwise

LARGEST_INPUT = 1e9  # beyond this a reading is as broken as NaN, and its square could overflow


class LawConstants(NamedTuple):
    """The constants that the laws read."""

    stiffness: Variable  # ω²
    damping: Variable  # 2ω
    kp: Variable
    kd: Variable
    limits: Variable
    with_gravity: Variable
    rest: Variable  # zeros
    # These are there only for the options that need them.
    added_kp: Variable | None = None  # of `control`
    added_kd: Variable | None = None
    torque_step: Variable | None = None  # the most that a torque may change in a tick


def public_routines(model: ModelRoutines, constants: LawConstants, *, friction: bool) -> list[Routine]:
    """Those without a state, and then those with one if the drives need it. The laws may leave out `friction`."""
    laws = _Laws(model, constants)
    compensated = model.drives if friction else model.frictionless
    routines = [
        laws.control(compensated),
        laws.feedforward(compensated),
        laws.hold,
        laws.inverse_dynamics(model.drives),
        _published(model.gravity, "The torque of the links' weight."),
        _published(model.mass_matrix, "The mass matrix, with the rotors' inertia. It is symmetric."),
    ]
    if constants.torque_step:
        routines.append(_limit_rate(constants.torque_step))
    if state := model.with_state:
        compensated = state.drives if friction else state.holding
        routines += [
            _advance(state),
            laws.control(compensated),
            laws.feedforward(compensated),
            laws.compensate_gravity(state.holding),
            laws.inverse_dynamics(state.drives),
        ]
    return routines


class _Laws:
    """Each law is recorded for a routine `drives`. If that takes a state, so does the law."""

    def __init__(self, model: ModelRoutines, constants: LawConstants) -> None:
        self._model, self._constants = model, constants
        self._tau = model.rigid.result
        self._zeros = elementwise(self._tau, sympy.S.Zero)
        self._limited = self._limits()
        self.hold = self.compensate_gravity(model.drives)
        self._fall_back = self._braking()

    def control(self, drives: Routine) -> Routine:
        """τ = ID(q, q̇, q̈_ref + 2ω·(q̇_ref − q̇) + ω²·(q_ref − q)), with friction at q̇_ref and q̈_ref."""
        inputs = q, qd, q_ref, qd_ref, qdd_ref = self._vectors("q qd q_ref qd_ref qdd_ref")
        qdd, load, whole = self._vectors("qdd load whole")
        stiffness, damping = self._constants.stiffness, self._constants.damping
        feedback = _pd_law(stiffness, damping, q, qd, q_ref, qd_ref)
        steps: tuple[Statement, ...] = (
            Guard(inputs, LARGEST_INPUT, Call(self._tau, self._fall_back, (q, qd))),
            elementwise(qdd, qdd_ref.symbol + feedback, qdd_ref, damping, stiffness, q, qd, q_ref, qd_ref),
            Call(load, self._model.rigid, (q, qd, qdd)),
            Call(whole, drives, (*_state_of(drives), q, qd_ref, qdd, qdd_ref, load)),
            *self._added_feedback(whole, q, qd, q_ref, qd_ref),
        )
        purpose = "Computed torque. Any friction is taken at the reference speed, so a noisy qd cannot make it chatter."
        send = Call(self._tau, self._limited, (q, whole))
        return Routine("control", purpose, (*_state_of(drives), *inputs), steps, send, public=True)

    def feedforward(self, drives: Routine) -> Routine:
        """τ = ID(q_ref, q̇_ref, q̈_ref) + Kd·(q̇_ref − q̇) + Kp·(q_ref − q)"""
        inputs = q, qd, q_ref, qd_ref, qdd_ref = self._vectors("q qd q_ref qd_ref qdd_ref")
        planned, whole = self._vectors("planned whole")
        kp, kd = self._constants.kp, self._constants.kd
        feedback = _pd_law(kp, kd, q, qd, q_ref, qd_ref)
        steps = (
            Guard(inputs, LARGEST_INPUT, Call(self._tau, self._fall_back, (q, qd))),
            *self._torque(planned, drives, q_ref, qd_ref, qdd_ref),
            elementwise(whole, planned.symbol + feedback, planned, kd, kp, q, qd, q_ref, qd_ref),
        )
        purpose = "The reference's inverse dynamics, and a PD law on each joint."
        send = Call(self._tau, self._limited, (q, whole))
        return Routine("feedforward", purpose, (*_state_of(drives), *inputs), steps, send, public=True)

    def compensate_gravity(self, drives: Routine) -> Routine:
        """τ = ID(q, 0, 0)"""
        q, whole = self._vectors("q whole")
        rest = self._constants.rest
        steps = (Guard((q,), LARGEST_INPUT, self._zeros), *self._torque(whole, drives, q, rest, rest))
        purpose = "What lets the arm float at q: its weight, with the drives' springs and offsets."
        send = Call(self._tau, self._limited, (q, whole))
        return Routine("compensate_gravity", purpose, (*_state_of(drives), q), steps, send, public=True)

    def inverse_dynamics(self, drives: Routine) -> Routine:
        motion = self._vectors("q qd qdd")
        rigid, added = self._torque(self._tau, drives, *motion)
        purpose = "The torque that a motion needs, with gravity and every drive term. It is not clamped."
        return Routine("inverse_dynamics", purpose, (*_state_of(drives), *motion), (rigid,), added, public=True)

    def _added_feedback(self, whole: Variable, *states: Variable) -> list[Elementwise]:
        """τ += Kd·(q̇_ref − q̇) + Kp·(q_ref − q), if a dead band asks for more than computed torque gives."""
        kp, kd = self._constants.added_kp, self._constants.added_kd
        if not (kp and kd):
            return []
        return [elementwise(whole, whole.symbol + _pd_law(kp, kd, *states), whole, kd, kp, *states)]

    def _braking(self) -> Routine:
        """τ = ID(q, 0, −2ω·q̇), or as much of it as the inputs allow."""
        q, qd, qdd, whole = self._vectors("q qd qdd whole")
        damping = self._constants.damping
        steps = (
            Guard((q, qd), LARGEST_INPUT, Call(self._tau, self.hold, (q,))),
            elementwise(qdd, -damping.symbol * qd.symbol, damping, qd),
            *self._torque(whole, self._model.drives, q, self._constants.rest, qdd),
        )
        send = Call(self._tau, self._limited, (q, whole))
        return Routine("fall_back", "Bears the arm's weight, and brakes.", (q, qd), steps, send)

    def _limits(self) -> Routine:
        q, whole, ours, weight = self._vectors("q whole ours weight")
        limits = self._constants.limits
        without_gravity = (
            Call(weight, self._model.gravity, (q,)),
            elementwise(ours, ours.symbol - weight.symbol, ours, weight),
        )
        steps = (
            Guard((whole,), math.inf, self._zeros),
            Clamp(ours, whole, limits),
            Unless(self._constants.with_gravity, without_gravity),
        )
        purpose = "The limits hold both for the joint's whole torque and for the part of it that is ours to send."
        return Routine("limited", purpose, (q, whole), steps, Clamp(self._tau, ours, limits))

    def _torque(self, result: Variable, drives: Routine, *motion: Variable) -> tuple[Call, Call]:
        """result = ID(q, q̇, q̈)"""
        q, qd, qdd = motion
        (load,) = self._vectors("load")
        rigid = Call(load, self._model.rigid, motion)
        return rigid, Call(result, drives, (*_state_of(drives), q, qd, qdd, qdd, load))

    def _vectors(self, names: str) -> tuple[Variable, ...]:
        return tuple(Variable(name, self._tau.shape) for name in names.split())


def _pd_law(kp: Variable, kd: Variable, q: Variable, qd: Variable, q_ref: Variable, qd_ref: Variable) -> sympy.Expr:
    return kd.symbol * (qd_ref.symbol - qd.symbol) + kp.symbol * (q_ref.symbol - q.symbol)


def _limit_rate(torque_step: Variable) -> Routine:
    wanted, previous, change, tau = (
        Variable(name, torque_step.shape) for name in ["wanted", "previous", "change", "tau"]
    )
    steps = (
        Guard((previous,), LARGEST_INPUT, elementwise(tau, sympy.S.Zero)),
        Guard((wanted,), LARGEST_INPUT, elementwise(tau, previous.symbol, previous)),
        elementwise(change, wanted.symbol - previous.symbol, wanted, previous),
        Clamp(change, change, torque_step),
    )
    purpose = "The torque nearest to a law's that may follow the one sent a tick ago. Pass every torque through it."
    last = elementwise(tau, previous.symbol + change.symbol, previous, change)
    return Routine("limit_rate", purpose, (wanted, previous), steps, last, public=True)


def _state_of(drives: Routine) -> tuple[Variable, ...]:
    """Its arguments before `DRIVE_INPUTS`: the state, or none."""
    return drives.arguments[: -len(DRIVE_INPUTS)]


def _published(routine: Routine, purpose: str) -> Routine:
    call = Call(routine.result, routine, routine.arguments)
    return Routine(routine.name, purpose, routine.arguments, (), call, public=True)


def _advance(routines: StateRoutines) -> Routine:
    arguments, later = routines.relaxed.arguments, routines.relaxed.result
    state, *inputs = arguments
    steps = (
        Guard(tuple(inputs), LARGEST_INPUT, None),
        Call(later, routines.relaxed, arguments),
        Guard((later,), math.inf, None),
    )
    purpose = "Call this once a tick, before a law, with the reference. Broken input leaves the state as it was."
    return Routine("advance", purpose, arguments, steps, elementwise(state, later.symbol, later), public=True)
