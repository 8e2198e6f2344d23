"""Prints a controller as C99: a source file, and a header that C++ can include too."""

import math
import re
from pathlib import Path

import numpy as np

from sysid.control.controller import Controller
from sysid.control.inverse_servo import InverseServo
from sysid.control.printing import (
    INDENT,
    Syntax,
    element,
    filled,
    indented,
    input_names,
    listing,
    observer_fields,
    preface,
    wrapped,
)
from sysid.control.routine import (
    STATE,
    Assignment,
    Call,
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

_IN_LIBM = {"abs": "fabs", "sin": "sin", "cos": "cos", "exp": "exp", "sqrt": "sqrt"}
# What each of the other functions returns for x. {f} is the suffix of single precision.
_DEFINED = {
    "reciprocal": "1.0{f}/x",
    "sign": "fabs{f}(x) > 0.0{f} ? copysign{f}(1.0{f}, x) : x",
    "saturate": "fabs{f}(x) > 1.0{f} ? copysign{f}(1.0{f}, x) : x",
}
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_LONGEST_SIGNATURE = 119  # columns


def files(controller: Controller | InverseServo, path: Path, single: bool = False) -> dict[Path, str]:
    header = path.with_suffix(".h")
    if re.search(r'["\\]|\?\?', header.name) or not header.name.isprintable():
        raise SysidError(f"{path}: C cannot include a header of this name. Use letters, digits and underscores.")
    printer, routines = _Printer(prefix_of(path), single), controller.routines
    # What is not used would draw a warning.
    variables, functions = _used(routines)
    constants = [constant for constant in controller.constants if constant.variable in variables]
    definitions = [printer.helper(name) for name in _DEFINED if name in functions]
    definitions += map(printer.definition, routines)
    declarations = printer.declarations(routines)
    if isinstance(controller, Controller) and controller.observer:
        names = {"prefix": printer.prefix, "PREFIX": printer.prefix.upper(), "real": printer.real, "f": printer.suffix}
        definitions.append(filled("observer.c.in", observer_fields(controller) | names).rstrip())
        declarations.append(filled("observer.h.in", observer_fields(controller) | names).rstrip())
    fields = {
        "preface": "\n".join(f" * {line}".rstrip() for line in preface(controller)),
        "header": header.name,
        "PREFIX": printer.prefix.upper(),
        "real": printer.real,
        "f": printer.suffix,
        "size": controller.arm.size,
        "rate": printer.syntax.number(controller.rate),
        "constants": "\n".join(map(printer.constant, constants)),
        "definitions": "\n\n".join(definitions),
        "declarations": "\n\n".join(declarations),
    }
    return {path: filled("source.c.in", fields), header: filled(f"{controller.template}header.h.in", fields)}


def prefix_of(path: Path) -> str:
    """The file's stem, as an identifier."""
    word = re.sub("[^A-Za-z0-9_]", "_", path.stem)
    return word if word[0].isalpha() else f"arm_{word.strip('_')}".rstrip("_")


def _used(routines: list[Routine]) -> tuple[set[Variable], set[str]]:
    """The variables that these routines read, and the functions that their programs call."""
    variables: set[Variable] = set()
    functions: set[str] = set()
    for statement in (statement for routine in routines for statement in routine.statements):
        if isinstance(statement, Unless):
            variables.add(statement.flag)
        elif isinstance(statement, Clamp):
            variables.add(statement.limits)
        elif isinstance(statement, Unrolled):
            variables.update(operand for operand, names in input_names(statement).items() if any(names))
            functions.update(step.function for step in statement.program.steps)
        else:
            variables.update(statement.operands)
    return variables, functions


def _double(value: float) -> str:
    return "INFINITY" if value == math.inf else repr(float(value))


def _single(value: float) -> str:
    return "INFINITY" if value > _LARGEST_FLOAT else f"{np.float32(value)!s}f"


class _Printer:
    """For one prefix of the public names, and one precision."""

    def __init__(self, prefix: str, single: bool) -> None:
        self.prefix = prefix
        self.real, self.suffix = ("float", "f") if single else ("double", "")
        functions = {name: own + self.suffix for name, own in _IN_LIBM.items()} | {name: name for name in _DEFINED}
        self.syntax = Syntax(_single if single else _double, functions)

    def constant(self, constant: Constant) -> str:
        name, value, remark = constant
        if isinstance(value, bool):
            text = f"int {name} = {int(value)}"
        elif isinstance(value, tuple):
            text = f"{self.real} {name}[{len(value)}] = {{{', '.join(map(self.syntax.number, value))}}}"
        else:
            text = f"{self.real} {name} = {self.syntax.number(value)}"
        return f"static const {text}; /* {remark} */" if remark else f"static const {text};"

    def helper(self, name: str) -> str:
        value = _DEFINED[name].format(f=self.suffix)
        return f"static inline {self.real} {name}({self.real} x)\n{{\n{INDENT}return {value};\n}}"

    def declarations(self, routines: list[Routine]) -> list[str]:
        public = [routine for routine in routines if routine.public]
        texts = [self._declaration(routine) for routine in public if not routine.takes_state]
        if with_state := [routine for routine in public if routine.takes_state]:
            (size,) = with_state[0].arguments[0].shape
            texts.append(
                "/* What the drives remember of the motion, and their channels. Keep one for each arm, all zeros at "
                f"first. */\ntypedef struct {{\n{INDENT}{self.real} values[{size}];\n}} {self.prefix}_state;"
            )
            texts += map(self._declaration, with_state)
        return texts

    def definition(self, routine: Routine) -> str:
        body = self._locals(routine)
        for statement in routine.steps:
            body += self._statement(statement)
        last = self._assignment(routine.last)
        if not routine.has_status:
            body += last
        elif isinstance(routine.last, Call) and routine.last.routine.has_status:
            body.append(f"return {last[0]}")
        elif any(isinstance(statement, Clamp) for statement in routine.statements):
            body = ["int clamped = 0;", *body, *last]
            body.append(f"return clamped ? {self._status('CLAMPED')} : {self._status('OK')};")
        else:
            body += [*last, f"return {self._status('OK')};"]
        remark = [] if routine.public else [f"/* {routine.purpose} */"]
        return "\n".join([*remark, self._signature(routine), "{", *indented(body), "}"])

    def _declaration(self, routine: Routine) -> str:
        return f"/* {routine.purpose} */\n{self._signature(routine)};"

    def _name(self, routine: Routine) -> str:
        if routine.takes_state:
            return f"{self.prefix}_state_{routine.name}"
        return f"{self.prefix}_{routine.name}" if routine.public else routine.name

    def _status(self, name: str) -> str:
        return f"{self.prefix.upper()}_{name}"

    def _signature(self, routine: Routine) -> str:
        parameters = [f"const {self.real} *{argument.name}" for argument in routine.arguments]
        if routine.takes_state:
            parameters[0] = f"{self._constness(routine)}{self.prefix}_state *self"
        if routine.result.name != STATE:
            parameters.append(f"{self.real} *{routine.result.name}")
        linkage = "" if routine.public else "static "
        opening = f"{linkage}{'int' if routine.has_status else 'void'} {self._name(routine)}("
        rest = f"{', '.join(parameters)})"
        if len(opening + rest) <= _LONGEST_SIGNATURE:
            return opening + rest
        return "\n".join([opening, *indented(wrapped(rest))])

    def _constness(self, routine: Routine) -> str:
        return "" if routine.result.name == STATE else "const "

    def _locals(self, routine: Routine) -> list[str]:
        results = (statement.result for statement in routine.statements if isinstance(statement, Assignment))
        own = dict.fromkeys(result for result in results if result != routine.result)
        arrays = [f"{name}[{math.prod(shape)}]" for name, shape in own]
        lines = [f"{self.real} {', '.join(arrays)};"] if arrays else []
        if routine.takes_state:
            lines.append(f"{self._constness(routine)}{self.real} *{STATE} = self->values;")
        return lines

    def _statement(self, statement: Statement) -> list[str]:
        if isinstance(statement, Unless):
            body = [line for inner in statement.body for line in self._statement(inner)]
            return [f"if (!{statement.flag.name}) {{", *indented(body), "}"]
        if not isinstance(statement, Guard):
            return self._assignment(statement)
        bound = self.syntax.number(statement.bound)
        checks = [f"within({name}, {math.prod(shape)}, {bound})" for name, shape in statement.operands]
        instead = [] if statement.instead is None else self._assignment(statement.instead)
        leave = [*instead, f"return {self._status('BAD_INPUT')};"]
        return [*wrapped(f"if (!({' && '.join(checks)})) {{"), *indented(leave), "}"]

    def _assignment(self, statement: Assignment) -> list[str]:
        result, count = statement.result.name, math.prod(statement.result.shape)
        if isinstance(statement, Unrolled):
            return self._unrolled(statement)
        if isinstance(statement, Elementwise):
            return wrapped(f"for (int k = 0; k < {count}; k++) {result}[k] = {element(statement, self.syntax)};")
        if isinstance(statement, Clamp):
            return [f"clamped |= clamp({statement.vector.name}, {count}, {statement.limits.name}, {result});"]
        operands = ", ".join(operand.name for operand in statement.operands)
        return [f"{self._name(statement.routine)}({operands}, {result});"]

    def _unrolled(self, statement: Unrolled) -> list[str]:
        inputs, steps, outputs = listing(statement, self.syntax)
        lines = []
        for operand, names in inputs.items():
            taken = ", ".join(f"{name} = {operand.name}[{k}]" for k, name in enumerate(names) if name)
            lines.append(f"const {self.real} {taken};" if taken else f"(void){operand.name};")
        lines += [f"const {self.real} {name} = {value};" for name, value in steps]
        lines += [f"{statement.result.name}[{k}] = {value};" for k, value in enumerate(outputs)]
        return [part for line in lines for part in wrapped(line)]
