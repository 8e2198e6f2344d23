"""The identified servos, in the user's actuators. Each keeps its name and its place among the controls."""

import math

import numpy as np
from lxml import etree

from sysid.drives.drive import Drive
from sysid.export.actuators import delay_attributes, either_way, position_actuator, servo_attributes
from sysid.export.own_mjcf.editor import Editor
from sysid.notices import Notice
from sysid.robot.formats.mjcf.compiler import mujoco
from sysid.robot.formats.mjcf.drives import Carrier, actuators_on, gear, is_position, most_force, speed_ratio
from sysid.robot.robot import Joint, Robot
from sysid.robot.xml import Element, spelled
from sysid.wording import listed

# The attributes that every kind of actuator has. The others belong to its law, which is replaced.
_COMMON = (  # noqa: SIM905
    "name class group user joint jointinparent tendon gear armature damping lengthrange ctrllimited ctrlrange "
    "forcelimited forcerange delay nsample interp"
).split()
_EXPLICIT_LIMIT = 0.5  # of kv·step/armature. Explicit damping rings from 1, and diverges from 2.


def set_servos(editor: Editor, robot: Robot, carriers: list[list[Carrier]]) -> list[str]:
    """`carriers` are each motor's, as `set_drives` gives them."""
    model, step = editor.model, editor.model.opt.timestep
    converted, idle = [], []
    for joint, own in zip(robot.joints, carriers, strict=True):
        if not joint.drive.kp:
            continue
        driving = [(carrier, actuator) for carrier in own for actuator in actuators_on(model, carrier)]
        driving.sort(key=lambda pair: not is_position(model, pair[1]))
        _widen_total_limits(editor, joint.drive, own)
        if not driving:
            _add(editor, joint, own[0])
            continue
        (carrier, actuator), *others = driving
        _rewrite(editor, joint, actuator, speed_ratio(carrier, own[0].shares))
        if not is_position(model, actuator):
            converted.append(model.actuator(actuator).name)
        for _, other in others:
            if model.actuator_biasprm[other].any():  # it pulls even at a control of zero
                element = editor.named("actuator", model.actuator(other).name)
                _set_law(editor, element, "general", {"gainprm": "0", "biastype": "none", "biasprm": "0 0 0"})
                idle.append(element.get("name"))

    notices: list[str] = []
    if converted:
        words = f"These actuators now take a goal position as their control: {listed(converted, 4)}."
        notices.append(Notice("position-actuators", words))
    if idle:
        words = f"These actuators now give no force, as their joint's servo has all of its gains: {listed(idle, 4)}."
        notices.append(Notice("idle-actuators", words))
    integrators = mujoco().mjtIntegrator
    is_explicit = model.opt.integrator in (int(integrators.mjINT_EULER), int(integrators.mjINT_RK4))
    if is_explicit and any(joint.drive.kd * step > _EXPLICIT_LIMIT * joint.drive.rotor for joint in robot.joints):
        editor.configure("option", "integrator", "implicitfast")
        words = 'The integrator is now "implicitfast", since the servos\' damping could make the other unstable.'
        notices.append(Notice("integrator", words))
    return notices


def _add(editor: Editor, joint: Joint, carrier: Carrier) -> None:
    """A new actuator takes nothing from the main class, whose gear and ranges were meant for others."""
    tag, attributes = servo_attributes(joint.drive, editor.model.opt.timestep)
    target = carrier.name if carrier.number < 0 else editor.reference(carrier.tag, carrier.name)
    is_taken = editor.root.xpath("actuator/*[@name = $name]", name=joint.name)
    named = {"name": f"{joint.name}_servo" if is_taken else joint.name, carrier.tag: target}
    if editor.root.xpath("default/*[@gear or @ctrlrange or @forcerange or @inheritrange or @delay]"):
        limited = "true" if joint.drive.torque_limit else "false"
        attributes = {"gear": "1", "ctrllimited": "false", "forcelimited": limited, "delay": "0"} | attributes
    editor.append("actuator", etree.Element(tag, named | attributes))


def _rewrite(editor: Editor, joint: Joint, actuator: int, ratio: float) -> None:
    """A position actuator keeps the meaning of its control. Any other's becomes the motor's goal."""
    model, drive = editor.model, joint.drive
    element = editor.named("actuator", model.actuator(actuator).name)
    attributes, reach, own_gear = {}, 1.0, gear(model, actuator)
    if is_position(model, actuator):
        reach = float(-model.actuator_gainprm[actuator, 0] / model.actuator_biasprm[actuator, 1])
    else:
        if own_gear * ratio != 1:
            attributes["gear"] = spelled(1 / ratio)
            own_gear = 1 / ratio
        attributes |= _goal_range(editor, joint, actuator)
    tag, gains = position_actuator(drive, own_gear * ratio, reach, in_full=element.tag == "general")
    if tag == "general" and (model.actuator_dyntype[actuator] or model.actuator_gaintype[actuator]):
        gains |= {"dyntype": "none", "gaintype": "fixed"}
    if "inheritrange" in element.attrib and is_position(model, actuator):
        gains["inheritrange"] = element.get("inheritrange")
    if tag == "position" and model.actuator_dyntype[actuator]:
        gains["timeconst"] = "0"

    limit = drive.torque_limit / abs(own_gear * ratio)
    is_kept = model.actuator_forcelimited[actuator] and math.isclose(limit, most_force(model, actuator))
    if limit and not (is_kept and is_position(model, actuator)):
        attributes["forcerange"] = either_way(limit)
        if editor.root.xpath("//@forcelimited | compiler[@autolimits = 'false']"):
            attributes["forcelimited"] = "true"
    if model.actuator_delay[actuator]:
        attributes["delay"] = "0"
    attributes |= delay_attributes(drive, model.opt.timestep)
    _set_law(editor, element, tag, gains | attributes)


def _goal_range(editor: Editor, joint: Joint, actuator: int) -> dict[str, str]:
    """In place of a range of torques: the joint's travel, as a hint. A goal beyond it is how a servo pushes."""
    if not editor.model.actuator_ctrllimited[editor.model.actuator_ctrladr[actuator]]:
        return {}
    travel = [joint.limits.lower, joint.limits.upper]
    return {"ctrllimited": "false", "ctrlrange": spelled(travel if np.isfinite(travel).all() else [0, 0])}


def _set_law(editor: Editor, element: Element, tag: str, attributes: dict[str, str]) -> None:
    editor.rename(element, tag)
    editor.unset(element, *(name for name in element.attrib if name not in _COMMON))
    editor.set(element, attributes)


def _widen_total_limits(editor: Editor, drive: Drive, carriers: list[Carrier]) -> None:
    """A joint's or a tendon's own limit on its actuators must not cut in before the servo's."""
    for carrier in (own for own in carriers if own.number >= 0):
        stem = "jnt" if carrier.tag == "joint" else "tendon"
        is_limited = getattr(editor.model, f"{stem}_actfrclimited")[carrier.number]
        ends = getattr(editor.model, f"{stem}_actfrcrange")[carrier.number]
        limit = drive.torque_limit / abs(speed_ratio(carrier, carriers[0].shares))
        if is_limited and np.abs(ends).min() < limit:
            editor.set(editor.named(carrier.tag, carrier.name), {"actuatorfrcrange": either_way(limit)})
