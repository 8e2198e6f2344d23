"""The bodies and joints of a compiled model, as ours.

Our bodies have one joint each, at their origin. So an MJCF body with several joints becomes a chain of which only the
last has mass, and a body's frame is moved, without turning, to its last hinge's `pos`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.robot.formats.mjcf.compiler import Model, mujoco
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.robot import FIXED, Body, Kind, Limits
from sysid.robot.rotations import X, cleaned, from_quaternion, turn

_ROUNDING = 1e-12  # m: an offset that CAD exporters leave where they mean none


class Follows(NamedTuple):
    """A joint stands at multiplier·q[coordinate] + offset."""

    coordinate: int
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class CompiledTree:
    bodies: tuple[Body, ...]  # one for each joint, and one with the coordinate `FIXED` for each body that has none
    anchors: Mapping[str, Array]  # by the name of an MJCF body, where our frame is in its own, (3,) in m
    leaders: tuple[int, ...]  # for each coordinate, the model's joint
    follows: tuple[Follows, ...]  # for each of the model's joints


def read_tree(model: Model) -> CompiledTree:
    leaders, follows = _coordinates(model)
    bodies: list[Body] = []
    indices, anchors = {0: -1}, {0: np.zeros(3)}
    for number in range(1, model.nbody):
        parent = int(model.body_parentid[number])
        chain, anchors[number] = _chain(model, number, anchors[parent], follows, indices[parent], len(bodies))
        bodies += chain
        indices[number] = len(bodies) - 1
    named = {body_name(model, number): anchor for number, anchor in anchors.items()}
    return CompiledTree(tuple(bodies), named, leaders, follows)


def link_inertials(model: Model) -> dict[str, Inertial]:
    """By the name of each MJCF body but the world, its inertial in its own frame."""
    return {body_name(model, number): _inertial(model, number, np.zeros(3)) for number in range(1, model.nbody)}


def body_name(model: Model, number: int) -> str:
    return model.body(number).name or f"body#{number}"


def joint_name(model: Model, number: int) -> str:
    return model.joint(number).name or f"joint#{number}"


def joint_kind(model: Model, number: int) -> Kind:
    return "prismatic" if model.jnt_type[number] == mujoco().mjtJoint.mjJNT_SLIDE else "revolute"


def is_ball(model: Model, joint: int) -> bool:
    return bool(model.jnt_type[joint] == mujoco().mjtJoint.mjJNT_BALL)


def reference(model: Model, joint: int) -> float:
    """The joint's `ref`: its position when its body stands as the file draws it."""
    return 0.0 if is_ball(model, joint) else float(model.qpos0[model.jnt_qposadr[joint]])


def is_enabled(model: Model, *flags: str) -> bool:
    """Whether the file leaves all of these <flag>s on, such as "GRAVITY"."""
    return not any(model.opt.disableflags & getattr(mujoco().mjtDisableBit, f"mjDSBL_{flag}") for flag in flags)


def equalities(model: Model) -> list[int]:
    """Those that are active."""
    return np.flatnonzero(model.eq_active0).tolist() if is_enabled(model, "CONSTRAINT", "EQUALITY") else []


def travel(model: Model, joint: int) -> tuple[float, float]:
    if not model.jnt_limited[joint] or is_ball(model, joint):
        return -np.inf, np.inf
    lower, upper = model.jnt_range[joint]
    return float(lower), float(upper)


def mimics(model: Model) -> dict[int, int]:
    """By the joint that follows, each linear joint equality. One that would make a circle is not among them."""
    found: dict[int, int] = {}
    for equality in equalities(model):
        if model.eq_type[equality] != mujoco().mjtEq.mjEQ_JOINT:
            continue
        follower, leader = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
        if leader >= 0 and model.eq_data[equality, 2:5].any():
            continue
        while leader in found:
            leader = int(model.eq_obj2id[found[leader]])
        if follower not in found and leader != follower:
            found[follower] = equality
    return found


def _coordinates(model: Model) -> tuple[tuple[int, ...], tuple[Follows, ...]]:
    """A joint equality says y − y₀ = a₀ + a₁·(x − x₀), where x₀ and y₀ are the joints' `ref`."""
    tied = mimics(model)
    leaders = tuple(joint for joint in range(model.njnt) if joint not in tied)
    follows = []
    for joint in range(model.njnt):
        multiplier, offset = 1.0, 0.0
        while joint in tied:
            constant, slope = model.eq_data[tied[joint], :2].tolist()
            leader = int(model.eq_obj2id[tied[joint]])
            offset += multiplier * (reference(model, joint) + constant)
            if leader >= 0:
                offset -= multiplier * slope * reference(model, leader)
            joint, multiplier = leader, multiplier * slope
        follows.append(Follows(leaders.index(joint) if joint >= 0 else FIXED, multiplier, offset))
    return leaders, tuple(follows)


def _chain(
    model: Model, number: int, parent_anchor: Array, follows: tuple[Follows, ...], parent: int, first: int
) -> tuple[list[Body], Array]:
    """Our bodies for one of the model's, which are to be numbered from `first`, and the last one's anchor."""
    name = body_name(model, number)
    rotation = from_quaternion(model.body_quat[number])
    translation = model.body_pos[number] - parent_anchor
    anchor = np.zeros(3)
    joints = range(model.body_jntadr[number], model.body_jntadr[number] + model.body_jntnum[number])
    if not joints:
        inertial = _inertial(model, number, anchor)
        return [Body(name, "", "revolute", parent, rotation, translation, X, inertial, FIXED)], anchor
    chain = []
    for joint in joints:
        kind, axis = joint_kind(model, joint), cleaned(model.jnt_axis[joint])
        if kind == "revolute":
            translation = translation + rotation @ (model.jnt_pos[joint] - anchor)
            anchor = model.jnt_pos[joint].copy()
            rotation = cleaned(rotation @ turn(axis, -reference(model, joint)))
        else:
            translation = translation - rotation @ axis * reference(model, joint)
        last = joint == joints[-1]
        coordinate, multiplier, offset = follows[joint]
        is_mimic = joint in mimics(model)
        body = Body(
            link=name if last else f"{name}/{joint_name(model, joint)}",
            joint=joint_name(model, joint),
            kind=kind,
            parent=parent,
            rotation=rotation,
            translation=np.where(np.abs(translation) < _ROUNDING, 0.0, translation),
            axis=axis,
            inertial=_inertial(model, number, anchor) if last else MASSLESS,
            coordinate=coordinate,
            multiplier=multiplier,
            offset=offset,
            limits=Limits(*travel(model, joint)) if is_mimic else Limits(),
        )
        chain.append(body)
        parent, rotation, translation = first + len(chain) - 1, np.eye(3), np.zeros(3)
    return chain, anchor


def _inertial(model: Model, number: int, anchor: Array) -> Inertial:
    axes = from_quaternion(model.body_iquat[number])
    inertia = axes * model.body_inertia[number] @ axes.T
    return Inertial.about_centre(float(model.body_mass[number]), model.body_ipos[number] - anchor, inertia)
