"""Prints a controller as a Python module that needs only the standard library."""

import math
from pathlib import Path
from typing import Any

from sysid.control.controller import Controller
from sysid.control.inverse_servo import InverseServo
from sysid.control.laws import LARGEST_INPUT
from sysid.control.printing import Syntax, element, filled, indented, listing, observer_fields, preface, wrapped
from sysid.control.routine import (
    STATE,
    Assignment,
    Clamp,
    Constant,
    Elementwise,
    Guard,
    Routine,
    Statement,
    Unless,
    Unrolled,
    Variable,
)
from sysid.errors import SysidError

STATE_CLASS = "DriveState"


def _number(value: float) -> str:
    return "inf" if value == math.inf else repr(float(value))


_BUILT_IN = {name: name for name in ("abs", "sin", "cos")}
_IN_TEMPLATE = {name: f"_{name}" for name in ("exp", "sqrt", "reciprocal", "sign", "saturate")}
_SYNTAX = Syntax(_number, _BUILT_IN | _IN_TEMPLATE)


def files(controller: Controller | InverseServo, path: Path, single: bool = False) -> dict[Path, str]:
    if single:
        raise SysidError(f"{path}: Python has no single precision. Write a .c file, or leave out --single.")
    return {path: source(controller)}


def source(controller: Controller | InverseServo) -> str:
    public = [routine for routine in controller.routines if routine.public]
    definitions = [_function(routine) for routine in public if not routine.takes_state]
    if isinstance(controller, Controller) and (state := controller.model.with_state):
        definitions.append(_state_class([routine for routine in public if routine.takes_state], state.channels))
    if isinstance(controller, Controller) and controller.observer:
        definitions.append(filled("observer.py.in", observer_fields(controller)).splitlines())
    # The mass matrix comes last, so that a reader can tell a file that was cut short.
    in_order = sorted(controller.routines, key=lambda routine: routine is controller.model.mass_matrix)
    private = [_function(routine) for routine in in_order if not routine.public]
    fields = {
        "preface": "\n".join(preface(controller)),
        "names": ascii(controller.arm.joint_names),
        "rate": _number(controller.rate),
        "constants": "\n".join(map(_constant, controller.constants)),
        "largest": _number(LARGEST_INPUT),
        "public": "\n\n\n".join("\n".join(lines) for lines in definitions),
        "helpers": filled("helpers.py.in", {}).rstrip(),
        "private": "\n\n\n".join("\n".join(lines) for lines in private),
    }
    return filled(f"{controller.template}module.py.in", fields)


def module(controller: Controller | InverseServo) -> dict[str, Any]:
    """What the controller's file defines, without the file."""
    return executed(source(controller))


def executed(text: str) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "controller"}
    exec(compile(text, "<controller>", "exec"), names)
    return names


def _constant(constant: Constant) -> str:
    name, value, remark = constant
    if isinstance(value, tuple):
        text = f"[{', '.join(map(_number, value))}]"
    else:
        text = str(value) if isinstance(value, bool) else _number(value)
    return f"{name} = {text}  # {remark}" if remark else f"{name} = {text}"


def _state_class(methods: list[Routine], channels: dict[str, float]) -> list[str]:
    (size,) = methods[0].arguments[0].shape
    body = [
        '"""What the drives remember of the motion, and their channels. Make one for each arm."""',
        "",
        f"CHANNELS = {channels!a}  # what `advance` takes after the motion, with the values assumed without it",
        "",
        "def __init__(self):",
        *indented([f"self._state = [0.0] * {size}"]),
    ]
    for method in methods:
        body += ["", *_function(method)]
    return [f"class {STATE_CLASS}:", *indented(body)]


def _name(routine: Routine) -> str:
    return routine.name if routine.public else f"_{routine.name}"


def _listed(variables: tuple[Variable, ...]) -> str:
    return ", ".join(variable.name for variable in variables)


def _function(routine: Routine) -> list[str]:
    parameters = _listed(routine.arguments)
    body = [f'"""{routine.purpose}"""']
    if routine.takes_state:
        given = _listed(routine.arguments[1:])
        parameters = f"self, {given}"
        body += [f"[{given}] = _vectors({given})", f"{STATE} = self._state"]
    elif routine.public:
        body.append(f"[{parameters}] = _vectors({parameters})")
    for statement in routine.steps:
        body += _statement(statement)
    body += _assignment("self._state =" if routine.result.name == STATE else "return", routine.last)
    return [f"def {_name(routine)}({parameters}):", *indented(body)]


def _statement(statement: Statement) -> list[str]:
    if isinstance(statement, Guard):
        check = "_finite(" if statement.bound == math.inf else f"_within({_number(statement.bound)}, "
        leave = ["return"] if statement.instead is None else _assignment("return", statement.instead)
        return [f"if not {check}{_listed(statement.operands)}):", *indented(leave)]
    if isinstance(statement, Unless):
        body = [line for inner in statement.body for line in _statement(inner)]
        return [f"if not {statement.flag.name}:", *indented(body)]
    return _assignment(f"{statement.result.name} =", statement)


def _assignment(target: str, statement: Assignment) -> list[str]:
    """`target` is what stands before the value, as in "tau =" or "return"."""
    if isinstance(statement, Unrolled):
        return _unrolled(target, statement)
    if isinstance(statement, Elementwise):
        value = f"[{element(statement, _SYNTAX)} for k in range({statement.result.shape[0]})]"
    elif isinstance(statement, Clamp):
        value = f"_clamp({statement.vector.name}, {statement.limits.name})"
    else:
        value = f"{_name(statement.routine)}({_listed(statement.operands)})"
    return [f"{target} {value}"]


def _unrolled(target: str, statement: Unrolled) -> list[str]:
    inputs, steps, outputs = listing(statement, _SYNTAX)
    if len(statement.result.shape) == 2:
        columns = statement.result.shape[1]
        outputs = [f"[{', '.join(outputs[k : k + columns])}]" for k in range(0, len(outputs), columns)]
    assignments = [f"[{', '.join(name or '_' for name in names)}] = {vector.name}" for vector, names in inputs.items()]
    assignments += [f"{name} = {value}" for name, value in steps]
    lines = [part for assignment in assignments for part in wrapped(assignment, " \\")]
    elements = [part for output in outputs for part in wrapped(f"{output},")]
    return [*lines, f"{target} [", *indented(elements), "]"]
