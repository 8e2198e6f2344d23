"""An arm's dynamics as straight-line programs, from which every language's controller is printed."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import sympy
from sympy import Expr

from sysid.arrays import Array
from sysid.drives.term import Functions, MotorState
from sysid.dynamics.inward import RigidBodies
from sysid.dynamics.newton_euler import dot
from sysid.dynamics.program import Program
from sysid.dynamics.recorder import Recorder, number
from sysid.robot.robot import Robot

FRICTION_ONSET = 0.01  # rad/s or m/s: the motor speed from which dry friction is compensated in full


class Routine(NamedTuple):
    """A program whose inputs are the vectors `arguments`, each of one value a joint."""

    arguments: tuple[str, ...]
    program: Program


class Routines(NamedTuple):
    rigid: Routine  # the rigid bodies' torque
    drives: Routine  # that torque with the drives' added
    gravity: Routine
    mass_matrix: Routine  # with the rotors, row by row


class _Recorded:
    """The `Functions` of a drive term, on symbols: each call is a step of the program."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def __getattr__(self, function: str) -> Callable[[Expr], Expr]:
        return partial(self._recorder.call, function)


def routines_of(arm: Robot) -> Routines:
    """Besides sin, cos, abs and exp, the programs call `direction`: sign(x), made smooth within `FRICTION_ONSET`."""
    bodies, rest = RigidBodies(arm), [sympy.S.Zero] * arm.size
    rotors = arm.coupling.T @ np.diag([joint.drive.rotor for joint in arm.joints]) @ arm.coupling

    def record(arguments: str, outputs: Callable[..., Iterable[Expr]]) -> Routine:
        vectors = {name: sympy.symbols(f"{name}:{arm.size}") for name in arguments.split()}
        recorder = Recorder([symbol for vector in vectors.values() for symbol in vector])
        return Routine(tuple(vectors), recorder.program(outputs(recorder, *vectors.values())))

    def mass_matrix(recorder: Recorder, q: Sequence[Expr]) -> Iterable[Expr]:
        entries = zip(bodies.mass_matrix(recorder, q), ((rotors + rotors.T) / 2).flat, strict=True)
        return [recorder.name(entry + number(rotor)) for entry, rotor in entries]

    return Routines(
        record("q qd qdd", bodies.torque),
        record("q qd qdd load", lambda recorder, *state: _with_drives(arm, recorder, *state)),
        record("q", lambda recorder, q: bodies.torque(recorder, q, rest, rest)),
        record("q", mass_matrix),
    )


def _with_drives(arm: Robot, recorder: Recorder, *vectors: Sequence[Expr]) -> list[Expr]:
    """From the joints' position, speed, acceleration and rigid-body torque."""
    *state, load = vectors
    at_motors = [*(_times(arm.coupling, vector) for vector in state), _times(np.linalg.inv(arm.coupling.T), load)]
    functions = cast(Functions, _Recorded(recorder))
    added = [sympy.S.Zero] * arm.size
    for parameter in arm.drive_parameters:
        term, shape = parameter.term, parameter.shape
        position, speed, acceleration, borne = (recorder.name(values[parameter.motor]) for values in at_motors)
        motor = MotorState(position, speed, acceleration, borne, recorder.call("direction", speed), term.channels)
        if term.has_memory:
            motor = motor._replace(memory=recorder.name(term.likely_memory(motor, shape, functions)))
        basis = term.basis(motor, shape, functions)[parameter.place]
        added[parameter.motor] += number(arm.drive_value(parameter)) * basis
    return [own + extra for own, extra in zip(load, _times(arm.coupling.T, added), strict=True)]


def _times(matrix: Array, vector: Sequence[Expr]) -> list[Expr]:
    return [dot([number(x) for x in row], vector) for row in matrix]


def direction(speed: Array) -> Array:
    """What the generated `direction` computes: a cubic that meets ±1 with no slope."""
    x = np.clip(speed / FRICTION_ONSET, -1, 1)
    return x * (1.5 - 0.5 * x * x)
