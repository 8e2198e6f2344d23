"""An MJCF as a Robot."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sysid.errors import SysidError
from sysid.robot.formats.mjcf import unmodelled
from sysid.robot.formats.mjcf.compiler import Model, compile_model
from sysid.robot.formats.mjcf.document import MAIN, Document
from sysid.robot.formats.mjcf.drives import read_drives
from sysid.robot.formats.mjcf.tree import joint_kind, joint_name, read_tree, travel
from sysid.robot.locking import weld
from sysid.robot.robot import FIXED, Joint, Limits, Robot, Source
from sysid.toml import LARGEST

# MuJoCo lets NaN and infinity through. These arrays of a model must be finite, and those below must not be NaN.
_VALUES = (
    "body_pos body_quat body_ipos body_iquat body_mass body_inertia body_gravcomp jnt_pos jnt_axis jnt_stiffness qpos0 "
    "qpos_spring dof_damping dof_frictionloss dof_armature tendon_damping tendon_frictionloss tendon_armature "
    "tendon_stiffness tendon_lengthspring wrap_prm eq_data actuator_gear actuator_damping actuator_armature "
    "actuator_gainprm actuator_biasprm actuator_delay"
)
_RANGES = "jnt_range jnt_actfrcrange tendon_actfrcrange actuator_forcerange actuator_ctrlrange"


def load_mjcf(path: Path, text: str) -> Robot:
    """From a file and its text. The robot's source holds the files that it includes."""
    where = str(path.absolute())
    source = Source(where, text, mjcf_path=where, mjcf=text)
    document = Document(source, str(path), from_disk=True)
    includes = {key: included for key, included in document.texts.items() if key != MAIN}
    return read_mjcf(document, replace(source, includes=includes))


def read_mjcf(document: Document, source: Source) -> Robot:
    """The arm with all its joints, in MuJoCo's order. One that we cannot model has a `fault`."""
    model, left_out = compile_model(document)
    _check_numbers(model, document.where)
    tree = read_tree(model)
    if not tree.leaders:
        raise SysidError(f"{document.where}: no joint moves. An arm needs a hinge or a slide.")
    drives = read_drives(model, tree)
    faults = {}
    for joint, fault in unmodelled.joint_faults(model, document.where).items():
        if tree.follows[joint].coordinate != FIXED:
            faults[tree.follows[joint].coordinate] = fault
    joints = tuple(
        Joint(
            name=joint_name(model, leader),
            kind=joint_kind(model, leader),
            limits=Limits(*travel(model, leader), effort=drives.efforts[index]),
            drive=drives.drives[index],
            fault=faults.get(index, ""),
        )
        for index, leader in enumerate(tree.leaders)
    )
    bodies, _ = weld(tree.bodies, {index: index for index in range(len(joints))})
    gravity, about_gravity = unmodelled.gravity(model)
    notices = (*left_out, *about_gravity, *drives.notices, *unmodelled.notices(model))
    name = document.root.get("model", "").strip() or Path(source.mjcf_path).stem
    return Robot(name, joints, bodies, gravity, drives.coupling, source=source, notices=notices)


def _check_numbers(model: Model, where: str) -> None:
    values = {"gravity": model.opt.gravity, **{name: getattr(model, name) for name in _VALUES.split()}}
    faulty = [name for name, array in values.items() if not (np.abs(array) <= LARGEST).all()]
    faulty += [name for name in _RANGES.split() if np.isnan(getattr(model, name)).any()]
    if faulty:
        raise SysidError(f"{where}: MuJoCo's {faulty[0]} comes out as NaN or absurdly large. Give numbers in SI units.")
