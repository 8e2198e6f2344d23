"""The identified friction, rotors and springs, on the user's joints and tendons.

A value that a class gave is overridden on the element itself, since each joint now has its own.
"""

import math

import numpy as np

from sysid.drives.drive import Drive
from sysid.drives.table import MJCF_ATTRIBUTES, TERMS
from sysid.export.mjcf import STICKING, fixed_tendon, rest_position
from sysid.export.own_mjcf.editor import Editor
from sysid.robot.formats.mjcf.drives import Carrier, actuators_on, carried_values, read_drives
from sysid.robot.formats.mjcf.tree import joint_name
from sysid.robot.robot import Robot
from sysid.robot.xml import spelled

_ON_ACTUATORS = ("armature", "damping")  # which an actuator can add to its joint


def set_drives(editor: Editor, robot: Robot) -> list[list[Carrier]]:
    """For each motor, the carriers that move with it alone. The first has its values.

    A motor that a model file couples to several joints gets a new tendon, whose `number` is −1.
    """
    model, described = editor.model, read_drives(editor.model, editor.tree)
    names = [joint_name(model, leader) for leader in editor.tree.leaders]
    places = [names.index(name) for name in robot.joint_names]
    found = []
    for motor, (joint, place) in enumerate(zip(robot.joints, places, strict=True)):
        carriers = sorted(described.carriers[place], key=lambda own: (own.tag, own.name) != ("joint", joint.name))
        if np.array_equal(described.coupling[place, places], robot.coupling[motor]):
            _share_out(editor, joint.drive, described.drives[place], carriers, joint.kind == "revolute")
        else:
            for carrier in carriers:
                for attribute in MJCF_ATTRIBUTES.values():
                    _clear(editor, carrier, attribute)
            tendon = fixed_tendon(robot, motor, f"{joint.name}_motor")
            for part in tendon:
                editor.reference("joint", part.get("joint"))
            editor.append("tendon", tendon)
            shares = robot.coupling[motor] @ np.eye(len(names))[places]
            carriers = [Carrier("tendon", -1, tendon.get("name"), shares, 0.0)]
        found.append(carriers)
    return found


def _share_out(editor: Editor, drive: Drive, nominal: Drive, carriers: list[Carrier], turns: bool) -> None:
    """The first carrier takes what the others and the actuators leave. If they have too much, it takes all."""
    first, element = carriers[0], editor.named(carriers[0].tag, carriers[0].name)
    own = carried_values(editor.model, first, 1.0, with_actuators=False)
    for term, attribute in MJCF_ATTRIBUTES.items():
        wanted, before = getattr(drive, term), getattr(nominal, term)
        is_spring = term == "spring"
        takes_all = is_spring or bool(drive.kp)  # the others have rest positions of their own, or get another gear
        if wanted == before and not (wanted and takes_all):
            continue
        elsewhere = before - own.get(term, 0.0)
        if takes_all or elsewhere > wanted:
            for carrier in carriers:
                _clear(editor, carrier, attribute)
            elsewhere = 0.0
        editor.set(element, {attribute: spelled(wanted - elsewhere)})
        if is_spring and wanted:
            rest = rest_position(drive) + first.offset
            if first.tag == "tendon":
                editor.set(element, {"springlength": spelled(rest)})
            else:
                editor.set(element, {"springref": spelled(math.degrees(rest) if turns and editor.in_degrees else rest)})
    if any(TERMS[term].dry and getattr(drive, term) for term in MJCF_ATTRIBUTES):
        editor.set(element, STICKING)


def _clear(editor: Editor, carrier: Carrier, attribute: str) -> None:
    (term,) = (name for name, own in MJCF_ATTRIBUTES.items() if own == attribute)
    if term in carried_values(editor.model, carrier, 1.0, with_actuators=False):
        editor.set(editor.named(carrier.tag, carrier.name), {attribute: "0"})
    for actuator in actuators_on(editor.model, carrier) if attribute in _ON_ACTUATORS else ():
        if getattr(editor.model, f"actuator_{attribute}")[actuator]:
            editor.set(editor.named("actuator", editor.model.actuator(actuator).name), {attribute: "0"})
