"""What a compiled model has that ours cannot: faults that bar a joint from being chosen, and notices."""

import numpy as np

from sysid.arrays import Array
from sysid.robot.formats.mjcf.compiler import Model, mujoco
from sysid.robot.formats.mjcf.drives import is_fixed
from sysid.robot.formats.mjcf.tree import body_name, equalities, is_ball, joint_name, mimics
from sysid.tables import percent
from sysid.wording import listed


def joint_faults(model: Model, where: str) -> dict[int, str]:
    """By the model's joint, why it can only be locked."""
    faults = {}
    for equality in equalities(model):
        if equality in mimics(model).values() or _holds_to_mocap(model, equality):
            continue
        name = model.equality(equality).name
        title = f"the equality {name!r}" if name else f"equality {equality + 1}"
        for joint in _tied_joints(model, equality):
            faults[joint] = (
                f"{where}: {title} puts joint {joint_name(model, joint)!r} on a closed loop. Only open chains and "
                "trees are supported, with joints that follow another in proportion. Remove the equality."
            )
    for joint in range(model.njnt):
        if is_ball(model, joint):
            faults[joint] = (
                f"{where}: joint {joint_name(model, joint)!r} is a ball joint, and each joint must have one axis. "
                "Replace it with three hinges."
            )
    return faults


def notices(model: Model) -> list[str]:
    """One for each kind of force that is left out."""
    joints = np.array([joint_name(model, joint) for joint in range(model.njnt)], object)
    tendons = np.array([model.tendon(tendon).name for tendon in range(model.ntendon)], object)
    actuators = np.array([model.actuator(own).name for own in range(model.nactuator)], object)
    fixed = np.array([is_fixed(model, tendon) for tendon in range(model.ntendon)], bool)
    springy = model.tendon_stiffness != 0
    passive = springy | (model.tendon_damping != 0) | (model.tendon_frictionloss != 0) | (model.tendon_armature != 0)
    slack = model.tendon_lengthspring[:, 0] != model.tendon_lengthspring[:, 1]
    nonlinear = [
        *joints[_any(model.jnt_stiffnesspoly) | _any(model.dof_dampingpoly)[model.jnt_dofadr]],
        *tendons[_any(model.tendon_stiffnesspoly) | _any(model.tendon_dampingpoly)],
        *actuators[_any(model.actuator_dampingpoly)],
    ]
    yielding = [*joints[_yields(model.jnt_springyield)], *tendons[_yields(model.tendon_springyield)]]
    mocap = [str(equality + 1) for equality in equalities(model) if _holds_to_mocap(model, equality)]
    found = {
        "the forces of spatial tendons": tendons[passive & ~fixed],
        "tendons' springs that have slack": tendons[springy & slack & fixed],
        "the ranges of tendons": tendons[model.tendon_limited.astype(bool)],
        "the nonlinear part of stiffness and damping": nonlinear,
        "the yielding of springs": yielding,
        "equalities that hold the arm to a mocap body": mocap,
    }
    said = [f"Left out {what}: {listed(names, 6)}." for what, names in found.items() if len(names)]
    if model.opt.density or model.opt.viscosity:
        said.append("Left out the drag of the medium: the density and viscosity of <option>.")
    return said + _undriven(model)


def _any(coefficients: Array) -> Array:
    return np.any(coefficients != 0, axis=1)


def _yields(thresholds: Array) -> Array:
    return (thresholds > 0) & np.isfinite(thresholds)


def _undriven(model: Model) -> list[str]:
    """Where only some joints have an actuator, the others may be passive. Only the user can say so."""
    kinds, driven = mujoco().mjtTrn, set()
    for kind, (target, _) in zip(model.actuator_trntype, model.actuator_trnid, strict=True):
        if kind in (int(kinds.mjTRN_JOINT), int(kinds.mjTRN_JOINTINPARENT)):
            driven.add(int(target))
        elif kind == int(kinds.mjTRN_TENDON) and is_fixed(model, target):
            driven.update(_tendon_joints(model, target))
        else:
            return ["Actuators that pull on sites, bodies or spatial tendons give no limit of effort or gain here."]
    for follower, equality in mimics(model).items():
        if follower in driven:
            driven.add(int(model.eq_obj2id[equality]))
    others = [joint_name(model, joint) for joint in range(model.njnt) if joint not in driven | mimics(model).keys()]
    if not driven or not others:
        return []
    return [f"No actuator drives {listed(others, 6)}. Name a joint that has no motor with --passive."]


def _ends(model: Model, equality: int) -> list[int]:
    """The bodies that a connect or a weld joins. Any other equality has none."""
    kinds = mujoco().mjtEq
    if model.eq_type[equality] not in (int(kinds.mjEQ_CONNECT), int(kinds.mjEQ_WELD)):
        return []
    ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
    by_site = model.eq_objtype[equality] == mujoco().mjtObj.mjOBJ_SITE
    return model.site_bodyid[ends].tolist() if by_site else ends


def _holds_to_mocap(model: Model, equality: int) -> bool:
    """Such a weld is a way to drag the simulated arm about, and no part of the real one."""
    return any(model.body_mocapid[model.body_rootid[body]] >= 0 for body in _ends(model, equality))


def _tied_joints(model: Model, equality: int) -> set[int]:
    if ends := _ends(model, equality):
        return _joints_to_base(model, ends[0]) ^ _joints_to_base(model, ends[1])
    objects = {int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])} - {-1}
    if model.eq_type[equality] == mujoco().mjtEq.mjEQ_JOINT:
        return objects
    return {joint for tendon in objects for joint in _tendon_joints(model, tendon)}


def _tendon_joints(model: Model, tendon: int) -> set[int]:
    """Those that change its length."""
    path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    if is_fixed(model, tendon):
        return set(model.wrap_objid[path].tolist())
    sites = model.wrap_objid[path][model.wrap_type[path] == int(mujoco().mjtWrap.mjWRAP_SITE)]
    lines = [_joints_to_base(model, body) for body in model.site_bodyid[sites]]
    return set.union(*lines) - set.intersection(*lines)


def _joints_to_base(model: Model, body: int) -> set[int]:
    joints: set[int] = set()
    while body:
        joints.update(np.flatnonzero(model.jnt_bodyid == body).tolist())
        body = model.body_parentid[body]
    return joints


def gravity(model: Model) -> tuple[Array, list[str]]:
    """The gravity that the joints bear, (3,) in m/s², and notices.

    `gravcomp` is a force that carries a share of a body's weight. With `actuatorgravcomp` it is part of the actuators'
    torque, and so changes nothing here.
    """
    pull = model.opt.gravity.copy()
    if model.opt.disableflags & mujoco().mjtDisableBit.mjDSBL_GRAVITY:
        pull[:] = 0
    moving = (model.body_weldid > 0) & (model.body_mass > 0)
    shares = model.body_gravcomp[moving]
    if not pull.any():
        return pull, ["The file has no gravity. If the real arm has, give gravity = 9.81 in a model file."]
    if not shares.any() or model.jnt_actgravcomp.all():
        return pull, []
    if np.ptp(shares) == 0 and not model.jnt_actgravcomp.any():
        notice = (
            f"gravcomp carries {percent(shares[0])} of every body's weight, so gravity is that much less. If the "
            "logged torque or the servos bear the whole weight, give gravity = 9.81 in a model file."
        )
        return pull * (1 - shares[0]) + 0.0, [notice]
    names = [body_name(model, int(body)) for body in np.flatnonzero(moving & (model.body_gravcomp != 0))]
    return pull, [f"Left out the gravcomp of {listed(names, 6)}: the joints bear the whole weight of every body."]
