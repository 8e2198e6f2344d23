"""A controller as a Python module that needs only the standard library."""

import math
from pathlib import Path
from typing import Any

from sysid.control.listing import Controller, block, filled, preface, statements
from sysid.control.routines import Routine
from sysid.errors import SysidError


def files(controller: Controller, path: Path, single: bool = False) -> dict[Path, str]:
    if single:
        raise SysidError(f"{path}: Python has no single precision. Write a .c file, or leave out --single.")
    return {path: source(controller)}


def source(controller: Controller) -> str:
    fields = {
        "preface": "\n".join(preface(controller)),
        "names": ascii(controller.arm.joint_names),
        "with_gravity": controller.gravity,
        **{name: _number(value) for name, value in controller.scalars.items()},
        **{name: f"[{', '.join(map(_number, values))}]" for name, values in controller.vectors.items()},
        **{name: _body(routine, name == "mass_matrix") for name, routine in controller.routines._asdict().items()},
    }
    return filled("module.py.in", fields)


def module(controller: Controller) -> dict[str, Any]:
    """What the controller's file defines, without the file."""
    return executed(source(controller))


def executed(text: str) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "controller"}
    exec(compile(text, "<controller>", "exec"), names)
    return names


def _number(value: float) -> str:
    return "inf" if value == math.inf else repr(float(value))


def _body(routine: Routine, square: bool) -> str:
    inputs, steps, outputs = statements(routine, _number, {"direction": "_direction"})
    size = len(inputs["q"])
    if square:
        outputs = [f"[{', '.join(outputs[k : k + size])}]" for k in range(0, len(outputs), size)]
    lines = [f"[{', '.join(name or '_' for name in names)}] = {argument}" for argument, names in inputs.items()]
    lines += [f"{name} = {value}" for name, value in steps]
    return "\n".join([block(lines, " \\"), "    return [", *(f"    {block([x + ','])}" for x in outputs), "    ]"])
