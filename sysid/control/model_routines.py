"""An arm's rigid bodies and drives, recorded as straight-line programs."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import sympy
from sympy import Expr

from sysid.arrays import Array
from sysid.control.routine import STATE, Constant, Routine, Unrolled, Variable
from sysid.drives.drive import DriveParameter
from sysid.drives.term import Functions, MotorState, Value
from sysid.dynamics.inward import RigidBodies
from sysid.dynamics.newton_euler import dot
from sysid.dynamics.recorder import Recorder, number
from sysid.robot.robot import Robot

# rad/s or m/s. It is slow beside any working motion, and a usual reference takes several ticks to pass it.
FRICTION_ONSET = 0.01
ONSET = Constant("FRICTION_ONSET", FRICTION_ONSET, "the speed from which dry friction is compensated in full")

# Only inertial terms read qdd. The others read qdd_ref, which has no feedback in it, and so no sensor noise.
DRIVE_INPUTS = ("q", "qd", "qdd", "qdd_ref", "load")

Vector = Sequence[Expr]


class StateRoutines(NamedTuple):
    """For drives that remember the motion, or that read channels. Each takes the state first."""

    channels: dict[str, float]  # the value that is assumed for each, where there is no state
    drives: Routine  # as `ModelRoutines.drives`
    holding: Routine  # the same without friction
    relaxed: Routine  # (state, q, qd, qdd, *channels) → the state one tick later


class ModelRoutines(NamedTuple):
    rigid: Routine  # (q, qd, qdd)
    drives: Routine  # of `DRIVE_INPUTS`
    frictionless: Routine  # the same without friction
    gravity: Routine  # (q)
    mass_matrix: Routine  # (q)
    with_state: StateRoutines | None


def smoothed_sign(share: Value) -> Value:
    """x·(3 − x²)/2, for a speed x in units of `FRICTION_ONSET`, saturated at ±1. It meets ±1 with no slope."""
    return share * (1.5 - 0.5 * share * share)


def model_routines(arm: Robot, rate: float) -> ModelRoutines:
    """The programs call those of `Functions`, `sign`, and `saturate`, which clips to ±1. `rate` is in Hz."""
    bodies, drives = RigidBodies(arm), RecordedDrives(arm)
    q, qd, qdd, qdd_ref, load, tau = (Variable(name, (arm.size,)) for name in (*DRIVE_INPUTS, "tau"))
    rest = [sympy.S.Zero] * arm.size

    def weight(recorder: Recorder, position: Vector) -> Vector:
        return bodies.torque(recorder, position, rest, rest)

    def mass_matrix(recorder: Recorder, position: Vector) -> Vector:
        entries = zip(bodies.mass_matrix(recorder, position), _drive_inertia(arm).flat, strict=True)
        return [recorder.name(entry + number(added)) for entry, added in entries]

    motion, matrix = (q, qd, qdd), Variable("matrix", (arm.size, arm.size))
    added = "The rigid bodies' torque `load`, with friction and the other drive terms added."
    smooth = "`load` with all the drive terms but friction added."
    inputs = (*motion, qdd_ref, load)
    return ModelRoutines(
        record_routine("rigid", "The rigid bodies' torque, by the Newton-Euler recursion.", motion, tau, bodies.torque),
        record_routine("drives", added, inputs, tau, partial(drives.torque, arm.drive_parameters), ONSET),
        record_routine("frictionless_drives", smooth, inputs, tau, partial(drives.torque, drives.frictionless), ONSET),
        record_routine("gravity", "The same recursion at rest.", (q,), tau, weight),
        record_routine(
            "mass_matrix", "The same recursion for a unit acceleration of each joint.", (q,), matrix, mass_matrix
        ),
        _state_routines(arm, drives, rate) if drives.remembering or drives.channels else None,
    )


def _drive_inertia(arm: Robot) -> Array:
    """Kᵀ·diag(inertia)·K for the coupling K, (joints, joints), and symmetric to the last digit."""
    at_motors = np.zeros(arm.size)
    for parameter in arm.drive_parameters:
        if parameter.term.inertial:
            at_motors[parameter.motor] += arm.drive_value(parameter)
    at_joints = arm.coupling.T @ np.diag(at_motors) @ arm.coupling
    return (at_joints + at_joints.T) / 2


class _State(NamedTuple):
    """The parts of the state vector, in their order. A state of zeros has not started, and knows nothing."""

    started: Expr  # 0 or 1
    memories: dict[DriveParameter, Expr]
    channels: dict[str, list[Expr]]

    def or_else(self, stored: Expr, assumed: Value) -> Expr:
        """A stored value is zero until the start, so this is `assumed` until then and `stored` after."""
        return stored + (1 - self.started) * assumed


class RecordedDrives:
    """Records the steps that compute one arm's drive terms."""

    def __init__(self, arm: Robot) -> None:
        self._arm = arm
        parameters = arm.drive_parameters
        self.friction = [parameter for parameter in parameters if parameter.term.friction]
        self.frictionless = [parameter for parameter in parameters if not parameter.term.friction]
        self.remembering = [first for first in parameters if first.term.has_memory and not first.place]
        self.channels = {name: value for own in parameters for name, value in own.term.channels.items()}
        self.state_size = 1 + len(self.remembering) + len(self.channels) * arm.size

    def unpacked(self, vector: Vector) -> _State:
        values = iter(vector)
        started = next(values)
        memories = {first: next(values) for first in self.remembering}
        channels = {name: [next(values) for _ in range(self._arm.size)] for name in self.channels}
        return _State(started, memories, channels)

    def torque(
        self, parameters: Iterable[DriveParameter], recorder: Recorder, *inputs: Vector, state: _State | None = None
    ) -> Vector:
        """`load` with these parameters' torque added. The inputs are `DRIVE_INPUTS`, and the friction's onset."""
        *_, load, _ = inputs
        added = self.at_motors(parameters, recorder, *inputs, state=state)
        return [own + extra for own, extra in zip(load, times(self._arm.coupling.T, added), strict=True)]

    def at_motors(
        self, parameters: Iterable[DriveParameter], recorder: Recorder, *inputs: Vector, state: _State | None = None
    ) -> Vector:
        """These parameters' torque at each motor, from the same inputs."""
        q, qd, qdd, qdd_ref, load, (onset,) = inputs
        functions = _functions(recorder)
        commanded = list(self._motors(recorder, q, qd, qdd, load))
        planned = list(self._motors(recorder, q, qd, qdd_ref, load))
        added = [sympy.S.Zero] * self._arm.size
        for parameter in parameters:
            term = parameter.term
            motor = (commanded if term.inertial else planned)[parameter.motor]
            share = recorder.call("saturate", motor.speed * functions.reciprocal(onset))
            channels = dict(term.channels)
            if state is not None:
                for name, assumed in term.channels.items():
                    channels[name] = recorder.name(state.or_else(state.channels[name][parameter.motor], assumed))
            motor = motor._replace(direction=recorder.name(smoothed_sign(share)), channels=channels)
            if term.has_memory:
                memory = term.likely_memory(motor, parameter.shape, functions)
                if state is not None:
                    memory = state.or_else(state.memories[parameter._replace(place=0)], memory)
                motor = motor._replace(memory=recorder.name(sympy.sympify(memory)))
            basis = term.basis(motor, parameter.shape, functions)[parameter.place]
            added[parameter.motor] += number(self._arm.drive_value(parameter)) * basis
        return added

    def relaxed(self, seconds: float, recorder: Recorder, vector: Vector, *inputs: Vector) -> Vector:
        """The state so many seconds later. The inputs are q, q̇, q̈ and the channels, as they are by then.

        A memory is continuous by itself, so it follows the exact sign of the speed, as it does in a fit.
        """
        q, qd, qdd, *signals = inputs
        state, functions = self.unpacked(vector), _functions(recorder)
        channels = dict(zip(self.channels, signals, strict=True))
        motors = list(self._motors(recorder, q, qd, qdd, [sympy.S.Zero] * self._arm.size))
        memories = []
        for first, memory in state.memories.items():
            own_channels = {name: channels[name][first.motor] for name in first.term.channels}
            motor = motors[first.motor]._replace(channels=own_channels)
            keep, target = first.term.relaxation(motor, first.shape, seconds, functions)
            followed = recorder.name(state.started * (target + keep * (memory - target)))
            memories.append(state.or_else(followed, first.term.likely_memory(motor, first.shape, functions)))
        return [sympy.S.One, *memories, *(value for signal in signals for value in signal)]

    def _motors(self, recorder: Recorder, q: Vector, qd: Vector, qdd: Vector, load: Vector) -> Iterator[MotorState]:
        """With the coupling K, the motors move by K·q and bear K⁻ᵀ·load."""
        coupling = self._arm.coupling
        motion = [times(coupling, vector) for vector in (q, qd, qdd)]
        for values in zip(*motion, times(np.linalg.inv(coupling.T), load), strict=True):
            position, speed, acceleration, borne = map(recorder.name, values)
            yield MotorState(position, speed, acceleration, borne, recorder.call("sign", speed))


def _state_routines(arm: Robot, drives: RecordedDrives, rate: float) -> StateRoutines:
    q, qd, qdd, qdd_ref, load, tau = (Variable(name, (arm.size,)) for name in (*DRIVE_INPUTS, "tau"))
    state, later = (Variable(name, (drives.state_size,)) for name in (STATE, "later"))
    channels = tuple(Variable(name, (arm.size,)) for name in drives.channels)

    def torque_of(name: str, purpose: str, parameters: Sequence[DriveParameter]) -> Routine:
        def torque(recorder: Recorder, vector: Vector, *inputs: Vector) -> Vector:
            return drives.torque(parameters, recorder, *inputs, state=drives.unpacked(vector))

        return record_routine(name, purpose, (state, q, qd, qdd, qdd_ref, load), tau, torque, ONSET)

    relaxed = partial(drives.relaxed, 1 / rate)
    return StateRoutines(
        drives.channels,
        torque_of("followed_drives", "`load` with the drive terms added, in this state.", arm.drive_parameters),
        torque_of("holding_drives", "`load` with all the drive terms but friction added.", drives.frictionless),
        record_routine("relaxed", "The state one tick later.", (state, q, qd, qdd, *channels), later, relaxed),
    )


def record_routine(
    name: str,
    purpose: str,
    arguments: tuple[Variable, ...],
    result: Variable,
    compute: Callable[..., Iterable[Expr]],
    *constants: Constant,
) -> Routine:
    """`compute` takes a recorder, and then the symbols of each argument and constant."""
    operands = (*arguments, *(constant.variable for constant in constants))
    vectors = [sympy.symbols(f"{operand.name}_:{math.prod(operand.shape)}") for operand in operands]
    recorder = Recorder([symbol for vector in vectors for symbol in vector])
    program = recorder.program(compute(recorder, *vectors))
    return Routine(name, purpose, arguments, (), Unrolled(result, program, operands))


class _RecordedFunctions:
    """The `Functions` of a drive term, on symbols: each call is a step of the program."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def __getattr__(self, function: str) -> Callable[[Value], Expr]:
        return lambda x: self._recorder.call(function, sympy.sympify(x))


def _functions(recorder: Recorder) -> Functions:
    return cast(Functions, _RecordedFunctions(recorder))


def times(matrix: Array, vector: Vector) -> list[Expr]:
    return [dot([number(x) for x in row], vector) for row in matrix]
