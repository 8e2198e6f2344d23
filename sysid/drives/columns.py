"""The drive terms on arrays: their columns of the regressor, and their memory along a motion."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.drives.term import NO_CHANNELS, MotorState

# The memory, (samples,), of each term that has one, by the term's first parameter.
Memories = Mapping[DriveParameter, Array]


def motor_state(
    coupling: Array, q: Array, qd: Array, qdd: Array, rigid: Array, channels: Mapping[str, Array] = NO_CHANNELS
) -> MotorState:
    """From the joints' state and rigid-body torque, each (samples, joints).

    With the coupling K, the motors move by K·q and bear K⁻ᵀ times the joints' torque. Channels are the motors' own.
    """
    if not np.array_equal(coupling, np.eye(len(coupling))):
        q, qd, qdd = q @ coupling.T, qd @ coupling.T, qdd @ coupling.T
        rigid = np.linalg.solve(coupling.T, rigid.T).T
    return MotorState(q, qd, qdd, rigid, np.sign(qd), channels)


def drive_columns(parameters: Sequence[DriveParameter], motors: MotorState, memories: Memories | None = None) -> Array:
    """The torque at its own motor for one unit of each parameter, (samples, parameters).

    A term whose memory is not among `memories` assumes what is likely in each state alone.
    """
    columns = np.empty((len(parameters), len(motors.speed)))
    evaluated = None
    basis: Sequence[Array] = ()
    for column, parameter in zip(columns, parameters, strict=True):
        first = parameter._replace(place=0)
        if first != evaluated:
            evaluated, basis = first, _basis(first, motors, memories)
        column[:] = basis[parameter.place]
    return columns.T


def memories_along(
    parameters: Sequence[DriveParameter], motors: MotorState, t: Array, start: Memories | None = None
) -> dict[DriveParameter, Array]:
    """Follow a motion whose samples are at the times `t`. `start` has each memory at the first sample, if known."""
    seconds = np.diff(t, prepend=t[:1])
    remembering = [first for first in parameters if not first.place and first.term.has_memory]
    keep, gain = np.empty((2, len(remembering), len(t)))
    initial = np.empty(len(remembering))
    for row, first in enumerate(remembering):
        keep[row], target = relaxation_of(first, motors, seconds)
        gain[row] = (1 - keep[row]) * target
        if start is None:
            memory = first.term.likely_memory(_own_state(first, motors, slice(1)), first.shape, np)
        else:
            memory = start[first]
        initial[row] = np.ravel(memory)[0]
    return dict(zip(remembering, first_order_recursion(keep, gain, initial), strict=True)) if remembering else {}


def relaxation_of(first: DriveParameter, motors: MotorState, seconds: Array) -> tuple[Array, Array]:
    """A term's (keep, target) for the step to each sample. All are (samples,)."""
    relaxation = first.term.relaxation(_own_state(first, motors), first.shape, seconds, np)
    keep, target, _ = np.broadcast_arrays(*relaxation, seconds)
    return keep, target


def _basis(first: DriveParameter, motors: MotorState, memories: Memories | None) -> Sequence[Array]:
    term, motor = first.term, _own_state(first, motors)
    if term.has_memory:
        memory = memories[first] if memories and first in memories else term.likely_memory(motor, first.shape, np)
        motor = motor._replace(memory=memory)
    return term.basis(motor, first.shape, np)


def _own_state(parameter: DriveParameter, motors: MotorState, samples: slice = slice(None)) -> MotorState:
    """The state of its motor, with the channels that its term reads."""
    own = (samples, parameter.motor)
    channels = {
        name: motors.channels[name][own] if name in motors.channels else assumed
        for name, assumed in parameter.term.channels.items()
    }
    position, speed, acceleration, load, direction = (signal[own] for signal in motors[:5])
    return MotorState(position, speed, acceleration, load, direction, channels)


def first_order_recursion(keep: Array, gain: Array, initial: Array | float) -> Array:
    """z[k] = keep[k]·z[k − 1] + gain[k] along the last axis, from z[−1] = `initial`.

    The samples are folded into a square, whose rows are stepped all at once and then joined, so that n samples take
    about 2√n steps of the interpreter.
    """
    *signals, count = keep.shape
    width = math.isqrt(count) + 1
    padding = [*[(0, 0)] * len(signals), (0, -count % width)]
    kept, gained = (np.pad(x, padding).reshape(*signals, -1, width).T.copy() for x in (keep, gain))
    for k in range(1, width):
        gained[k] += kept[k] * gained[k - 1]
        kept[k] *= kept[k - 1]
    starts = np.empty(kept.shape[1:])
    starts[0] = initial
    for row in range(1, len(starts)):
        starts[row] = kept[-1, row - 1] * starts[row - 1] + gained[-1, row - 1]
    gained += kept * starts
    return gained.T.reshape(*signals, -1)[..., :count]
