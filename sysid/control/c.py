"""A controller as C99: a source file, and a header that C++ can include too."""

import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sysid.control.listing import Controller, block, filled, preface, statements
from sysid.control.routines import Routine
from sysid.errors import SysidError


def files(controller: Controller, path: Path, single: bool = False) -> dict[Path, str]:
    header, prefix = path.with_suffix(".h"), prefix_of(path)
    if re.search(r'["\\]|\?\?', header.name) or not header.name.isprintable():
        raise SysidError(f"{path}: C cannot include a header of this name. Use letters, digits and underscores.")
    real, suffix, number = ("float", "f", _single) if single else ("double", "", _double)
    fields = {
        "preface": "\n".join(f" * {line}".rstrip() for line in preface(controller)),
        "header": header.name,
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "real": real,
        "f": suffix,
        "size": controller.arm.size,
        "with_gravity": int(controller.gravity),
        **{name: number(value) for name, value in controller.scalars.items()},
        **{name: ", ".join(map(number, values)) for name, values in controller.vectors.items()},
        **{
            name: _body(routine, "matrix" if name == "mass_matrix" else "tau", real, suffix, number)
            for name, routine in controller.routines._asdict().items()
        },
    }
    dry = any(step.function == "direction" for step in controller.routines.drives.program.steps)
    fields["direction"] = filled("direction.c.in", fields) if dry else ""  # an unused function draws a warning
    return {path: filled("source.c.in", fields), header: filled("header.h.in", fields)}


def prefix_of(path: Path) -> str:
    """The file's stem, as an identifier."""
    word = re.sub("[^A-Za-z0-9_]", "_", path.stem)
    return word if word[0].isalpha() else f"arm_{word.strip('_')}".rstrip("_")


def _double(value: float) -> str:
    return "INFINITY" if value == math.inf else repr(float(value))


def _single(value: float) -> str:
    return "INFINITY" if value > 3e38 else f"{np.float32(value)!s}f"


def _body(routine: Routine, result: str, real: str, suffix: str, number: Callable[[float], str]) -> str:
    functions = {"abs": "fabs", "sin": "sin", "cos": "cos", "exp": "exp"}
    inputs, steps, outputs = statements(routine, number, {name: f"{own}{suffix}" for name, own in functions.items()})
    lines = []
    for argument, names in inputs.items():
        taken = ", ".join(f"{name} = {argument}[{k}]" for k, name in enumerate(names) if name)
        lines.append(f"const {real} {taken};" if taken else f"(void){argument};")
    lines += [f"const {real} {name} = {value};" for name, value in steps]
    return block(lines + [f"{result}[{k}] = {value};" for k, value in enumerate(outputs)])
