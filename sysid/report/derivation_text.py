"""A derivation as text, as LaTeX, as data, and as a program to run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sysid.dynamics.formulas import EquationsOfMotion, Formula, Symbol, definition_of
from sysid.dynamics.program import infix
from sysid.dynamics.rigid import Dynamics
from sysid.report.formulas_notation import Latex, Notation, Text, joined
from sysid.tables import printable, table
from sysid.wording import counted

_PLANAR = "Link i has mass mi, length li, its centre of mass lgi from its joint, and inertia Ji about that centre."
_SPATIAL = (
    "Body i has mass Mi, first moments MXi, MYi, MZi, and inertias XXi to ZZi about the origin of its joint frame,\n"
    "whose z axis is the joint's. R marks a parameter that others are grouped with."
)
_TOO_LONG = "Written out, the equations are too long to read: --program prints them as code, and --joints takes fewer."
_ASCII = str.maketrans({"·": "*", "²": "^2", "φ": "phi", "ψ": "psi", "τ": "tau", "…": "..."})


def derivation_text(dynamics: Dynamics, equations: EquationsOfMotion | None, *, ascii_only: bool = False) -> str:
    robot, notation = dynamics.robot, _notation(Notation if ascii_only else Text, dynamics)
    rows = [
        (p.name, p.unit, f"{value:.4g}", notation.formula(definition) + (" + …" if p.minor else ""))
        for p, value, definition in zip(dynamics.parameters, _nominal(dynamics), _definitions(dynamics), strict=True)
    ]
    parts = [
        "\n".join([_headline(dynamics), *_legend(dynamics)]),
        "Base parameters ψ\n" + table(("name", "unit", "nominal", "definition"), rows, "<<>"),
        (_PLANAR if robot.lengths else _SPATIAL)
        + "\n… stands for small shares, which --json lists." * any(p.minor for p in dynamics.parameters),
    ]
    if equations is None:
        parts.append(_TOO_LONG)
    else:
        qd, qdd = (notation.symbol(Symbol(stem, 1))[:-1] for stem in ("qd", "qdd"))
        titles = {
            "φ": "Regressor, with τ = φ·ψ (entries that are not listed are zero)",
            "M": f"Mass matrix, with τ = M·{qdd} + C·{qd} + g (it is symmetric)",
            "C": "Coriolis and centripetal matrix",
            "g": f"Gravity torque, with g = {np.linalg.norm(robot.gravity):.4g} m/s²",
        }
        for letter, entries in _entries(equations, notation.names).items():
            lines = [_wrapped(f"{letter}[{place}] = ", notation.summands(formula)) for place, formula in entries]
            parts.append("\n".join([titles[letter], *(lines or [f"  {letter} = 0"])]))
    text = "\n\n".join(parts)
    return text.translate(_ASCII) if ascii_only else text


def derivation_latex(dynamics: Dynamics, equations: EquationsOfMotion | None) -> str:
    """A fragment for a document that uses amsmath. Names from the description appear in comments alone."""
    notation = _notation(Latex, dynamics)
    definitions = [
        _aligned(notation.symbol(Symbol("psi", k)), notation.summands(formula) + [r"+ \dots"] * bool(p.minor))
        for k, (p, formula) in enumerate(zip(dynamics.parameters, _definitions(dynamics), strict=True), 1)
    ]
    parts = [_commented("%", [_headline(dynamics), *_legend(dynamics)]), _environment(definitions)]
    if equations is None:
        return "\n".join([*parts, f"% {_TOO_LONG}"])
    qd, qdd = (notation.symbol(Symbol(stem, 1)).removesuffix("_{1}") for stem in ("qd", "qdd"))
    parts.append(rf"\[ \tau = \varphi\,\psi = M\,{qdd} + C\,{qd} + \tau_g \]")
    numbers = [str(k) for k in range(1, len(dynamics.parameters) + 1)]
    for letter, entries in _entries(equations, numbers).items():
        stem = {"φ": r"\varphi_{", "g": r"\tau_{g,"}.get(letter, letter + "_{")
        if entries:
            parts.append(_environment([_aligned(f"{stem}{place}}}", notation.summands(f)) for place, f in entries]))
    return "\n".join(parts)


def derivation_data(dynamics: Dynamics, equations: EquationsOfMotion | None) -> dict[str, Any]:
    """Formulas are strings in q1, qd1, qdd1, ..., g and the parameters' names, and null where too long."""
    robot, notation = dynamics.robot, _notation(Notation, dynamics)

    def matrix(rows: Sequence[Sequence[Formula]]) -> list[list[str]]:
        return [[notation.formula(entry) for entry in row] for row in rows]

    whole = (definition_of(p._replace(minor=0), bool(robot.lengths)) for p in dynamics.parameters)
    return {
        "robot": robot.name,
        "joints": robot.joint_names,
        "bodies": [body.link for body in robot.bodies],
        "g": float(np.linalg.norm(robot.gravity)),
        "operations": dynamics.program.operations,
        "parameters": {
            p.name: {"unit": p.unit, "value": value, "definition": notation.formula(definition)}
            for p, value, definition in zip(dynamics.parameters, dynamics.nominal, whole, strict=True)
        },
        "regressor": equations and matrix(equations.regressor),
        "mass": equations and matrix(equations.mass),
        "coriolis": equations and matrix(equations.coriolis),
        "gravity": equations and matrix([equations.gravity])[0],
    }


def derivation_program(dynamics: Dynamics) -> str:
    """A Python module that needs only the standard library."""
    program, size, count = dynamics.program, dynamics.robot.size, len(dynamics.parameters)
    names = [f"{stem}[{joint}]" for stem in ("q", "qd", "qdd") for joint in range(size)]
    names += [f"x{k}" for k in range(len(program.steps))]
    steps = (f"{f}({infix(total, names)})" if f else infix(total, names) for f, total in program.steps)
    outputs = ((*divmod(k, count), total) for k, total in enumerate(program.outputs) if total)
    return "\n".join(
        [
            _commented("#", [_headline(dynamics), *_legend(dynamics)]),
            "from math import cos, sin\n",
            f"NAMES = {[parameter.name for parameter in dynamics.parameters]}",
            f"DESCRIBED = {dynamics.nominal.tolist()}\n\n",
            "def regressor(q, qd, qdd):",
            '    """phi[joint][parameter]. The torque is phi times the base parameters."""',
            *(f"    x{k} = {step}" for k, step in enumerate(steps)),
            f"    phi = [[0.0] * {count} for _ in range({size})]",
            *(f"    phi[{joint}][{k}] = {infix(total, names)}" for joint, k, total in outputs),
            "    return phi",
        ]
    )


def _notation(kind: type[Notation], dynamics: Dynamics) -> Notation:
    angles = all(joint.kind == "revolute" for joint in dynamics.robot.joints)
    return kind([parameter.name for parameter in dynamics.parameters], angles)


def _definitions(dynamics: Dynamics) -> list[Formula]:
    return [definition_of(parameter, bool(dynamics.robot.lengths)) for parameter in dynamics.parameters]


def _nominal(dynamics: Dynamics) -> list[float]:
    """Without the rounding errors that stand for zero."""
    return [float(x) if abs(x) > 1e-10 * np.abs(dynamics.nominal).max() else 0.0 for x in dynamics.nominal]


def _headline(dynamics: Dynamics) -> str:
    robot, count = dynamics.robot, len(dynamics.parameters)
    among = "" if robot.lengths else f" from {10 * len(robot.bodies)} standard ones"
    return (
        f"{printable(robot.name)}: {counted(robot.size, 'joint')}, "
        f"{counted(count, 'base parameter')}{among}. "
        f"The regressor takes {dynamics.program.operations} operations."
    )


def _legend(dynamics: Dynamics) -> list[str]:
    def numbered(title: str, names: Sequence[str]) -> str:
        return f"{title}: " + ", ".join(f"{k} {printable(name)}" for k, name in enumerate(names, 1))

    robot = dynamics.robot
    bodies = [] if robot.lengths else [numbered("Bodies", [body.link for body in robot.bodies])]
    return [numbered("Joints", robot.joint_names), *bodies]


def _entries(equations: EquationsOfMotion, names: Sequence[str]) -> dict[str, list[tuple[str, Formula]]]:
    """Those that are not zero, each with its place. Of M, the upper triangle."""
    joints = [str(k) for k in range(1, len(equations.gravity) + 1)]

    def of(matrix: list[list[Formula]], columns: Sequence[str], upper: bool = False) -> list[tuple[str, Formula]]:
        cells = ((i, k, entry) for i, row in enumerate(matrix) for k, entry in enumerate(row))
        return [(f"{joints[i]},{columns[k]}", entry) for i, k, entry in cells if entry and (k >= i or not upper)]

    return {
        "φ": of(equations.regressor, names),
        "M": of(equations.mass, joints, upper=True),
        "C": of(equations.coriolis, joints),
        "g": [(joint, entry) for joint, entry in zip(joints, equations.gravity, strict=True) if entry],
    }


def _lines(summands: Sequence[str], width: int) -> Iterator[str]:
    line = joined(summands[:1])
    for summand in summands[1:]:
        if len(line) + len(summand) >= width:
            yield line
            line = summand
        else:
            line += f" {summand}"
    yield line


def _wrapped(start: str, summands: Sequence[str]) -> str:
    return f"  {start}" + f"\n  {' ' * len(start)}".join(_lines(summands, 100))


def _aligned(left: str, summands: Sequence[str]) -> str:
    return f"  {left} &= " + " \\\\\n    &\\quad ".join(_lines(summands, 200))


def _environment(rows: Sequence[str]) -> str:
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def _commented(mark: str, lines: Sequence[str]) -> str:
    return "\n".join(f"{mark} {line}" for line in lines)
