"""Name the misalignments that a fit has measured, where they are larger than a workshop leaves."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.model_lines import with_model_file, zero_setting
from sysid.dynamics.alignment import swings_in_gravity, tilted_gravity
from sysid.errors import Finding, Message, ModelKeys
from sysid.estimation.posterior import Posterior
from sysid.robot.robot import Robot
from sysid.tables import percent
from sysid.wording import listed

_NOTABLE = math.radians(1.95)  # what rounds to 2°
_IMITATED = ("gravity", "zero", "length", "absolute", "sign", "swapped")  # kinds of mistake


def misalignment_findings(posterior: Posterior, earlier: Sequence[Finding]) -> list[Finding]:
    """None is given after a mistake among the `earlier` findings, for which the fit's angles may only stand in."""
    if any(finding.kind in _IMITATED for finding in earlier):
        return []
    return with_model_file(posterior.robot, [*_tilt(posterior), *_zeros(posterior), *_own_zeros(posterior)])


def has_measured_zeros(posterior: Posterior, joints: Sequence[str]) -> bool:
    """Whether the fit allows for a large error in the zero of each of these joints."""
    angles = {place: angle for (kind, place), angle in posterior.model.dynamics.angles.items() if kind == "zero"}
    angles |= {zero.joint: zero.angle for zero in posterior.own_zeros}
    measured = {posterior.robot.joint_names[joint] for joint, angle in angles.items() if abs(angle) >= _NOTABLE}
    return measured.issuperset(joints)


def as_built_words(posterior: Posterior) -> list[str]:
    """A phrase for each misalignment that the fit has, and for each joint's torque scale."""
    robot, dynamics = posterior.robot, posterior.model.dynamics
    phrases = []
    if tilt := float(np.linalg.norm(_tilts(posterior))):
        phrases.append(f"the base is tilted by {math.degrees(tilt):.1f}°")
    for (kind, place), angle in dynamics.angles.items():
        if kind == "zero":
            phrases.append(f"the zero of {robot.joint_names[place]} is off by {math.degrees(angle):.1f}°")
        elif kind == "aside":
            link = robot.bodies[place].link
            phrases.append(f"the weight that {link} carries lies {math.degrees(angle):.1f}° beside its line")
    for parameter, value in zip(posterior.model.drives, posterior.mean[posterior.model.rigid :], strict=True):
        if parameter.term.relative:
            joint = robot.joint_names[parameter.motor]
            phrases.append(f"the torque of {joint} reads {percent(abs(value))} {'high' if value > 0 else 'low'}")
    return phrases


def _tilts(posterior: Posterior) -> Array:
    dynamics = posterior.model.dynamics
    return dynamics.alignment[[kind == "tilt" for kind, _ in dynamics.misalignments]]


def _tilt(posterior: Posterior) -> Iterator[Finding]:
    robot, tilts = posterior.robot, _tilts(posterior)
    angle = float(np.linalg.norm(tilts))
    if angle < _NOTABLE:
        return
    vector = ", ".join(f"{component:z.3f}" for component in tilted_gravity(robot, tilts))
    cause, remedy = f"the base is tilted by {math.degrees(angle):.1f}°", f"`gravity = [{vector}]`"
    keys = ModelKeys.TOP
    if swings_in_gravity(robot):
        cause += f", or the zero of {robot.joint_names[0]} is off by as much"
        remedy = f"{_zero_setting(robot, {0: float(tilts[0])})} under [drives]"
        keys = ModelKeys.DRIVES
    message = Message(
        _source(posterior),
        f"{cause}. The fit, its controller and its export allow for that. To make it part of "
        f"the description, set {remedy} in a model file.",
        keys,
    )
    yield Finding("gravity", (), message)


def _zeros(posterior: Posterior) -> Iterator[Finding]:
    robot = posterior.robot
    for (kind, joint), angle in posterior.model.dynamics.angles.items():
        if kind == "zero" and abs(angle) >= _NOTABLE:
            name = robot.joint_names[joint]
            is_last_planar = robot.lengths is not None and joint == robot.size - 1
            other = ", or its link's centre of mass lies as far beside its line" if is_last_planar else ""
            message = Message(
                _source(posterior),
                f"the angle of {name} is measured from {abs(math.degrees(angle)):.1f}° off the "
                f"nominal zero{other}. The fit, its controller and its export allow for that. To correct the "
                f"logs instead, set {_zero_setting(robot, {joint: angle})} under [drives] in a model file.",
                ModelKeys.DRIVES,
            )
            yield Finding("zero", (name,), message)


def _own_zeros(posterior: Posterior) -> Iterator[Finding]:
    robot = posterior.robot
    for joint, name in enumerate(robot.joint_names):
        zeros = [zero for zero in posterior.own_zeros if zero.joint == joint and abs(zero.angle) >= _NOTABLE]
        if len(zeros) == 1:
            (zero,) = zeros
            message = Message(
                zero.log,
                f"the angle of {name} is measured from {abs(math.degrees(zero.angle)):.1f}° off the "
                "nominal zero. It begins at exactly 0, so it was probably zeroed where the joint stood. The "
                "masses allow for that, but predictions do not, since the next start will differ. If it never does, "
                f"set {_zero_setting(robot, {joint: zero.angle})} under [drives] in a model file.",
                ModelKeys.DRIVES,
            )
            yield Finding("zero", (name,), message)
        elif zeros:
            angles = listed((f"{math.degrees(zero.angle):.1f}° in {Path(zero.log).name}" for zero in zeros), 4)
            message = Message(
                _source(posterior),
                f"the zero of {name} is off by {angles}. It begins at exactly 0, so it was probably zeroed where "
                "the joint stood. The masses allow for that, but predictions do not. Zero it against a fixed stop.",
            )
            yield Finding("zero", (name,), message)


def _source(posterior: Posterior) -> str:
    logs = posterior.logs
    return logs[0].name if len(logs) == 1 else f"The {len(logs)} logs"


def _zero_setting(robot: Robot, angles: dict[int, float]) -> str:
    """With these angles added to the zeros that the model file has already."""
    zeros = robot.transmission.zero.copy() if robot.transmission else np.zeros(robot.size)
    zeros[list(angles)] += list(angles.values())
    return zero_setting(robot, zeros)
