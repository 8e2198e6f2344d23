"""Simulate many arms at once, each with its own parameters and start, in machine code.

The step is traced and compiled for this processor by llvmlite, so that no compiler need be installed. Each SIMD lane is
one arm. The code runs without the interpreter's lock, so threads can simulate other stretches meanwhile.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.drives.servo import SERVO_TERMS
from sysid.dynamics.model import Model
from sysid.dynamics.schedule import Schedule
from sysid.dynamics.stepping import NO_LIMIT, Around, State, remembering, step
from sysid.dynamics.trace import DECLARATIONS, LANES, VECTOR, Trace, Traced, operand

_INDICES = f"<{LANES} x i32>"
_REACH = 3  # rows, or one step: how far to each side an input is looked at
_COMPILING = Lock()

# `arms` has the values and then the state of one group of lanes after another, so that a group's stay in the cache.
# `out` has a row for each sample and joint, which is `lanes` wide.
# `clock` has the steps' ends, in rows of `inputs` of which there are `rate` a second. A step writes to its `slots`.
_MODULE = """
{declarations}
define void @rollout(ptr noalias %arms, ptr noalias %out, ptr noalias %clock, ptr noalias %slots, ptr noalias %inputs,
                     i64 %lanes, i64 %steps, i64 %rows, double %rate) {{
entry:
  %row_count = sitofp i64 %rows to double
  %sample_size = mul i64 %lanes, {joints}
  br label %group
group:
  %lane = phi i64 [0, %entry], [%next_lane, %group_done]
  %group_start = mul i64 %lane, {quantities}
  %own = getelementptr double, ptr %arms, i64 %group_start
  %own_out = getelementptr double, ptr %out, i64 %lane
  br label %step
step:
  %k = phi i64 [0, %group], [%next_k, %step]
  %next_k = add i64 %k, 1
  %start_at = getelementptr double, ptr %clock, i64 %k
  %end_at = getelementptr double, ptr %clock, i64 %next_k
  %slot_at = getelementptr i64, ptr %slots, i64 %k
  %start = load double, ptr %start_at
  %end = load double, ptr %end_at
  %slot = load i64, ptr %slot_at
  %sample_start = mul i64 %slot, %sample_size
  %sample = getelementptr double, ptr %own_out, i64 %sample_start
{body}
  %more_steps = icmp slt i64 %next_k, %steps
  br i1 %more_steps, label %step, label %group_done
group_done:
  %next_lane = add i64 %lane, {width}
  %more_lanes = icmp slt i64 %next_lane, %lanes
  br i1 %more_lanes, label %group, label %done
done:
  ret void
}}
"""


class Rollout:
    """The simulator of a model. A joint's input is a command where `servos` says so, and elsewhere a torque."""

    def __init__(self, model: Model, servos: Sequence[bool]) -> None:
        self.model = model
        self._state_size = (len(State._fields) - 1) * model.robot.size + len(remembering(model))
        limits = (own.law in SERVO_TERMS and SERVO_TERMS[own.law].is_limit for own in model.drives)
        self._limits = [k for k, is_limit in enumerate(limits, model.rigid) if is_limit]
        with _COMPILING:
            self._engine, self._function = _compiled(_module(model, servos))

    def __call__(self, schedule: Schedule, values: Array, start: Array) -> Array:
        """The positions at the schedule's samples, (samples, joints, arms).

        `values` is (parameters + 1, arms): the model's, and then how late the input torque was logged, in s. `start`
        is (2·joints, arms): the position and the speed. An arm whose simulation diverges gives huge numbers or NaN.
        """
        joints, arms = self.model.robot.size, values.shape[1]
        lanes = np.minimum(np.arange(arms + -arms % LANES), arms - 1)
        table = np.zeros((len(values) + self._state_size, len(lanes)))
        table[: len(values) + 2 * joints] = np.vstack([values, start])[:, lanes]
        table[self._limits] = np.where(table[self._limits] > 0, table[self._limits], NO_LIMIT)
        groups = _aligned((len(lanes) // LANES, len(table), LANES))
        groups[:] = table.reshape(len(table), -1, LANES).swapaxes(0, 1)
        out = _aligned((schedule.samples, joints, len(lanes)))
        out[0] = start[:joints, lanes]
        if len(schedule.slots):
            arrays = (groups, out, schedule.clock, schedule.slots, schedule.inputs)
            sizes = (len(lanes), len(schedule.slots), schedule.inputs.shape[1])
            self._function(*(array.ctypes.data for array in arrays), *sizes, schedule.rate)
        return out[:, :, :arms]


def _module(model: Model, servos: Sequence[bool]) -> str:
    """The LLVM text. It is printed from numbers alone."""
    trace, joints = Trace(), model.robot.size
    fields = len(State._fields) - 1

    count = len(model.names) + 1
    quantities = count + fields * joints + len(remembering(model))
    places = [trace.write(f"getelementptr {VECTOR}, ptr %own, i64 {k}").name for k in range(quantities)]
    values, flat = np.split(np.array([trace.write(f"load {VECTOR}, ptr {place}") for place in places]), [count])
    start, end, rate, rows = (_in_every_lane(trace, name) for name in ("start", "end", "rate", "row_count"))

    def given(joint: int, delay: Any) -> Around:
        return _interpolated(trace, joint, trace.clip((start + end) / 2 - delay * rate, _REACH, rows - LANES))

    state = State(*np.split(flat, joints * np.arange(1, fields + 1)))
    after = step(model, servos, values[:-1], values[-1], state, (end - start) / rate, given, trace)
    for joint in range(joints):
        offset = trace.write(f"mul i64 %lanes, {joint}")
        places.append(trace.write(f"getelementptr double, ptr %sample, i64 {offset.name}").name)
    results = zip(np.concatenate([*after, after.position]), places[count:], strict=True)
    stores = [f"store {VECTOR} {operand(result)}, ptr {place}" for result, place in results]
    body = "\n".join([trace.text, *stores])
    return _MODULE.format(declarations=DECLARATIONS, joints=joints, quantities=quantities, body=body, width=LANES)


def _aligned(shape: tuple[int, ...]) -> Array:
    """An empty array that starts at a multiple of a vector's size, as the code assumes."""
    size = math.prod(shape)
    room = np.empty(size + LANES)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + size].reshape(shape)


def _in_every_lane(trace: Trace, scalar: str) -> Traced:
    first = trace.write(f"insertelement {VECTOR} poison, double %{scalar}, i32 0")
    return trace.write(f"shufflevector {VECTOR} {first.name}, {VECTOR} poison, {_INDICES} zeroinitializer")


def _interpolated(trace: Trace, joint: int, place: Traced) -> Around:
    """A joint's input about another place among its rows in each lane.

    Each lane loads the eight rows about its place, and three rounds of shuffles transpose them. That is quicker than
    a processor's own gathering.
    """
    whole = trace.write(f"fptosi {VECTOR} {place.name} to {_INDICES}")
    fraction = place - trace.write(f"sitofp {_INDICES} {whole.name} to {VECTOR}")
    offset = trace.write(f"mul i64 %rows, {joint}")
    own = trace.write(f"getelementptr double, ptr %inputs, i64 {offset.name}")
    earliest = trace.write(f"getelementptr double, ptr {own.name}, i64 -{_REACH}")
    rows = []
    for lane in range(LANES):
        index = trace.write(f"extractelement {_INDICES} {whole.name}, i32 {lane}")
        address = trace.write(f"getelementptr double, ptr {earliest.name}, i32 {index.name}")
        rows.append(trace.write(f"load {VECTOR}, ptr {address.name}, align 8"))
    half = LANES // 2
    masks = [", ".join(f"i32 {first + k // 2 + LANES * (k % 2)}" for k in range(LANES)) for first in (0, half)]
    for _ in range(half.bit_length()):
        pairs = [f"{VECTOR} {rows[k].name}, {VECTOR} {rows[k + half].name}" for k in range(half)]
        rows = [trace.write(f"shufflevector {pair}, {_INDICES} <{mask}>") for pair in pairs for mask in masks]
    return Around(*(rows[k] + fraction * (rows[k + 1] - rows[k]) for k in (0, _REACH, 2 * _REACH)))


@lru_cache(maxsize=16)
def _compiled(text: str) -> tuple[Any, Any]:
    """The engine, which owns the machine code, and the function."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # as on macOS, where the processor's name says it all
        features = ""
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(cpu=llvm.get_host_cpu_name(), features=features, opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5, *[ctypes.c_int64] * 3, ctypes.c_double)
    return engine, signature(engine.get_function_address("rollout"))
