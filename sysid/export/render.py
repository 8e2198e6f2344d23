"""From a robot to checked text, in the format that the output's name asks for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.drives.table import MJCF_ATTRIBUTES, TERMS, URDF_ATTRIBUTES
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.estimation.records import Activity
from sysid.export import mjcf, mjcf_reader, urdf
from sysid.export.losses import Loss, loss, reduced
from sysid.export.rotor_folding import with_rotors_folded
from sysid.robot.robot import GRAVITY, Robot
from sysid.robot.xml import spelled

TOLERANCE = 1e-5  # of the torque, between the robot that is written and the one that is read back


@dataclass(frozen=True)
class ModelFormat:
    name: str
    holds: tuple[str, ...]  # beyond rigid bodies: drive terms, "coupling" and "gravity"
    write: Callable[[Robot, Path], tuple[str, list[str]]]  # for a folder: the text, and notices
    read_back: Callable[[str, Robot], Robot]


URDF = ModelFormat("URDF", tuple(URDF_ATTRIBUTES), urdf.urdf_text, urdf.read_back)
MJCF = ModelFormat("MJCF", (*MJCF_ATTRIBUTES, "coupling", "gravity"), mjcf.mjcf_text, mjcf_reader.read_back)
FORMATS = {".urdf": URDF, ".xml": MJCF, ".mjcf": MJCF}


@dataclass(frozen=True, eq=False)
class Rendering:
    text: str
    torque: Array  # (states, joints), of the text as other programs read it
    losses: tuple[Loss, ...]
    notices: tuple[str, ...]


def format_of(path: Path) -> ModelFormat:
    if path.suffix.lower() not in FORMATS:
        raise SysidError(f"{path}: the name must end in .urdf for URDF, or in .xml or .mjcf for MJCF.")
    return FORMATS[path.suffix.lower()]


def render(robot: Robot, path: Path, states: Array, activity: Activity | None = None) -> Rendering:
    """The text for `path`, read back and compared with the robot in `states`, which are (3, states, joints).

    `activity` is that of the logs, for which friction is approximated.
    """
    form = format_of(path)
    for body in robot.bodies:
        if not body.inertial.possible:
            raise SysidError(f"{path}: link {body.link!r} has no possible inertia to write. Identify the arm again.")
    holds_rotors = any(TERMS[name].inertial for name in form.holds if name in TERMS)
    robot, of_rotors = (robot, []) if holds_rotors else with_rotors_folded(robot, states)
    held, losses = reduced(robot, form.holds, states, activity)
    text, notices = form.write(held, path.parent)
    expected, torque = inverse_dynamics(held, *states), inverse_dynamics(form.read_back(text, held), *states)
    check = loss("", robot, torque - expected, expected)
    if not check.error < TOLERANCE:
        fault = f"read back, it is {check.error:.2g} off at {check.joint}"
        raise SysidError(f"{path}: not written, because {fault}. Please report this, with the fit.")
    if form is URDF and robot.source.urdf:
        torque = inverse_dynamics(urdf.read_back(text, held, exact=False), *states)
        rounding = loss("exact right angles where yours are rounded", robot, torque - expected, expected)
        losses += [rounding] if rounding.error > TOLERANCE else []
    if "gravity" not in form.holds and not np.array_equal(robot.gravity, GRAVITY):
        change = inverse_dynamics(replace(held, gravity=np.array(GRAVITY)), *states) - expected
        cost = f"9.81 along −z would put the torque {loss('', robot, change, expected).error:.1%} off"
        notices.append(
            f"{form.name} cannot hold gravity. Set it to {spelled(robot.gravity)} where you load it: {cost}."
        )
    return Rendering(text, torque, tuple(losses), (*notices, *of_rotors))
