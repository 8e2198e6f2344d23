"""From a robot to checked text, in the format that the output's name asks for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.drives.table import MJCF_ATTRIBUTES, TERMS, URDF_ATTRIBUTES
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.estimation.records import Activity
from sysid.export import actuators, mjcf, mjcf_reader, urdf
from sysid.export.losses import Loss, loss, reduced
from sysid.export.own_mjcf import writer as own_mjcf
from sysid.export.placement import placement_notices
from sysid.export.rotor_folding import with_rotors_folded
from sysid.export.written import Written
from sysid.notices import Notice
from sysid.robot.robot import GRAVITY, Robot
from sysid.robot.xml import spelled
from sysid.tables import percent
from sysid.wording import listed

TOLERANCE = 1e-5  # of the torque, between the robot that is written and the one that is read back


@dataclass(frozen=True)
class ModelFormat:
    name: str
    holds: tuple[str, ...]  # beyond rigid bodies: drive terms, "coupling", "gravity" and "servos"
    write: Callable[[Robot, Robot, Path], Written]  # from the arm, its description, and the file's path
    read_back: Callable[[Written, Robot, Path], Robot]  # with the joints of the robot, which has the nominal gravity


URDF = ModelFormat("URDF", tuple(URDF_ATTRIBUTES), urdf.write, urdf.read_back)
MJCF = ModelFormat("MJCF", (*MJCF_ATTRIBUTES, "coupling", "gravity", "servos"), mjcf.write, mjcf_reader.read_back)
OWN_MJCF = replace(MJCF, write=own_mjcf.write, read_back=own_mjcf.read_back)
TABLE = replace(MJCF, name="CSV")  # of samples, with the values that MJCF holds
FORMATS = {".csv": TABLE, ".urdf": URDF, ".xml": MJCF, ".mjcf": MJCF}


@dataclass(frozen=True, eq=False)
class Rendering:
    text: str
    companions: Mapping[Path, str]  # the files that the text includes
    torque: Array  # (states, joints), of the text as other programs read it
    losses: tuple[Loss, ...]
    notices: tuple[str, ...]


def format_of(path: Path) -> ModelFormat:
    if path.suffix.lower() not in FORMATS:
        raise SysidError(
            f"{path}: the name must end in .urdf for URDF, in .xml or .mjcf for MJCF, or in .csv for samples."
        )
    return FORMATS[path.suffix.lower()]


def render(
    robot: Robot, path: Path, states: Array, activity: Activity | None = None, nominal: Robot | None = None
) -> Rendering:
    """The text for `path`, read back and compared with the robot in `states`, which are (3, states, joints).

    `activity` is that of the logs, for which friction is approximated. `nominal` is the description, from which the
    robot's tilt and joint zeros are measured.
    """
    form, nominal = format_of(path), nominal or robot
    for body in robot.bodies:
        if not body.inertial.possible:
            raise SysidError(
                f"{path}: link {body.link!r} has no physically consistent inertia to write. Identify the arm again."
            )
    holds_rotors = any(TERMS[name].inertial for name in form.holds if name in TERMS)
    robot, of_rotors = (robot, []) if holds_rotors else with_rotors_folded(robot, states)
    held, losses = reduced(robot, form.holds, states, activity)
    expected = inverse_dynamics(held, *states)
    written, torque = _written(form, held, nominal, path, states, expected)
    notices = [*placement_notices(robot, nominal), *written.notices]
    if form is URDF and robot.source.urdf:
        as_others_read = urdf.read_back(written, replace(held, gravity=nominal.gravity), path, exact=False)
        torque = inverse_dynamics(as_others_read, *states)
        rounding = loss("exact right angles where yours are rounded", robot, torque - expected, expected)
        losses += [rounding] if rounding.error > TOLERANCE else []
    if "gravity" not in form.holds and not np.array_equal(nominal.gravity, GRAVITY):
        change = inverse_dynamics(replace(held, gravity=np.array(GRAVITY)), *states) - expected
        cost = f"9.81 along −z would put the torque {percent(loss('', robot, change, expected).error)} off"
        words = f"{form.name} cannot hold gravity. Set it to {spelled(nominal.gravity)} where you load it: {cost}."
        notices.append(Notice("gravity", words))
    if "servos" not in form.holds:
        notices += _servo_notices(robot, form)
    return Rendering(written.text, written.companions, torque, tuple(losses), (*notices, *of_rotors))


def _written(
    form: ModelFormat, robot: Robot, nominal: Robot, path: Path, states: Array, expected: Array
) -> tuple[Written, Array]:
    """With its torque. Where the user's own MJCF cannot be made to hold the robot, a plain one does."""
    notices = []
    if form is MJCF and robot.source.mjcf:
        try:
            return _checked(OWN_MJCF, robot, nominal, path, states, expected)
        except SysidError as obstacle:
            words = f"This is a new model of the arm alone, and not your own file: {str(obstacle).rstrip('.')}."
            notices.append(Notice("plain-model", words))
    try:
        written, torque = _checked(form, robot, nominal, path, states, expected)
    except _ReadBackError as fault:
        raise SysidError(f"{path}: not written, because {fault}. Please report this, with the fit.") from None
    return written._replace(notices=[*notices, *written.notices]), torque


class _ReadBackError(SysidError):
    """The text does not describe the robot that it was written from."""


def _checked(
    form: ModelFormat, robot: Robot, nominal: Robot, path: Path, states: Array, expected: Array
) -> tuple[Written, Array]:
    written = form.write(robot, nominal, path)
    found = form.read_back(written, replace(robot, gravity=nominal.gravity), path)
    torque = inverse_dynamics(found, *states)
    check = loss("", robot, torque - expected, expected)
    if not check.error < TOLERANCE:
        raise _ReadBackError(f"read back, it is {check.error:.2g} off at {check.joint}")
    for joint, read in zip(robot.joints, found.joints, strict=True):
        for name in actuators.HELD if "servos" in form.holds and joint.drive.kp else ():
            slack = actuators.SHORTEST_DELAY if name == "delay" else 1e-12
            if not np.isclose(getattr(read.drive, name), getattr(joint.drive, name), rtol=TOLERANCE, atol=slack):
                raise _ReadBackError(f"read back, the servo of {joint.name} has another {name}")
    return written, torque


def _servo_notices(robot: Robot, form: ModelFormat) -> list[str]:
    gains = [f"{joint.name} {joint.drive.kp:.3g}, {joint.drive.kd:.3g}" for joint in robot.joints if joint.drive.kp]
    words = (
        f"{form.name} has no servos; MJCF (.xml) does. Give your simulator's position control these kp and kd, in SI "
        f"units: {listed(f'({pair})' for pair in gains)}."
    )
    return [Notice("servos-dropped", words)] if gains else []
