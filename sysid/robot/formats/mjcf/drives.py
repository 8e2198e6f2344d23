"""The drives of a compiled model: what its joints, fixed tendons and actuators add to the rigid bodies.

Each joint or fixed tendon has a length a·q + b. One that moves with a single coordinate adds to that joint's drive. A
tendon over several is a motor that turns with them all, and takes the place of the drive of one that has none.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import Drive
from sysid.robot.formats.mjcf.compiler import Model, mujoco
from sysid.robot.formats.mjcf.tree import CompiledTree, is_ball, is_enabled, joint_name
from sysid.robot.robot import FIXED
from sysid.wording import listed


class Carrier(NamedTuple):
    """A joint or a fixed tendon, whose length is shares·q + offset."""

    tag: str  # "joint" or "tendon"
    number: int
    name: str
    shares: Array  # (coordinates,)
    offset: float


class Drives(NamedTuple):
    drives: list[Drive]
    coupling: Array
    efforts: list[float]  # the most that each joint's actuators give, in N·m or N
    carriers: list[list[Carrier]]  # for each motor, those whose values are in its drive
    notices: list[str]


def read_drives(model: Model, tree: CompiledTree) -> Drives:
    size = len(tree.leaders)
    every = _carriers(model, tree)
    totals: list[Counter[str]] = [Counter() for _ in range(size)]
    owned: list[list[Carrier]] = [[] for _ in range(size)]
    coupling = np.eye(size)
    for carrier in every:
        if len(moved := np.flatnonzero(carrier.shares)) == 1:
            (motor,) = moved
            totals[motor].update(carried_values(model, carrier, float(carrier.shares[motor])))
            owned[motor].append(carrier)
    left_out = []
    for carrier in every:
        if np.count_nonzero(carrier.shares) < 2 or not (values := carried_values(model, carrier, 1.0)):
            continue
        names = [joint_name(model, leader) for leader in tree.leaders]
        motors = sorted(np.flatnonzero(carrier.shares).tolist(), key=lambda motor: names[motor] != carrier.name)
        free = [motor for motor in motors if not totals[motor] and _stays_regular(coupling, motor, carrier.shares)]
        if free:
            coupling[free[0]], owned[free[0]] = carrier.shares, [carrier]
            totals[free[0]].update(values)
        else:
            left_out.append(carrier.name)
    notices = []
    if left_out:
        notices.append(
            f"The friction, inertia and spring of tendon {listed(left_out, 4)} are left out: an arm has one drive a "
            "joint, and these joints have their own. For a motor that turns them all, give a coupling under [drives]."
        )
    efforts = [
        _effort(model, [c for c in every if np.flatnonzero(c.shares).tolist() == [k]], np.eye(size)[k])
        for k in range(size)
    ]
    servos = [_servo(model, owned[motor], coupling[motor]) for motor in range(size)]
    drives = [Drive(**total, **servo) for total, servo in zip(totals, servos, strict=True)]
    return Drives(drives, coupling, efforts, owned, notices)


def actuators_on(model: Model, carrier: Carrier) -> list[int]:
    kinds = mujoco().mjtTrn
    fitting = [kinds.mjTRN_TENDON] if carrier.tag == "tendon" else [kinds.mjTRN_JOINT, kinds.mjTRN_JOINTINPARENT]
    on_it = np.isin(model.actuator_trntype, list(map(int, fitting))) & (model.actuator_trnid[:, 0] == carrier.number)
    return np.flatnonzero(on_it).tolist()


def gear(model: Model, actuator: int) -> float:
    return float(model.actuator_gear[model.actuator_outadr[actuator], 0])


def is_fixed(model: Model, tendon: int) -> bool:
    return bool(model.wrap_type[model.tendon_adr[tendon]] == mujoco().mjtWrap.mjWRAP_JOINT)


def _carriers(model: Model, tree: CompiledTree) -> list[Carrier]:
    joints = []
    for joint, (coordinate, multiplier, offset) in enumerate(tree.follows):
        shares = np.zeros(len(tree.leaders))
        if coordinate != FIXED and not is_ball(model, joint):
            shares[coordinate] = multiplier
        joints.append(Carrier("joint", joint, joint_name(model, joint), shares, offset))
    tendons = []
    for tendon in range(model.ntendon):
        if is_fixed(model, tendon):
            path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
            parts = [joints[joint] for joint in model.wrap_objid[path]]
            shares = model.wrap_prm[path] @ np.array([part.shares for part in parts])
            offset = float(model.wrap_prm[path] @ [part.offset for part in parts])
            tendons.append(Carrier("tendon", tendon, model.tendon(tendon).name, shares, offset))
    return joints + tendons


def _stays_regular(coupling: Array, motor: int, shares: Array) -> bool:
    trial = coupling.copy()
    trial[motor] = shares
    return bool(np.linalg.matrix_rank(trial) == len(trial))


def carried_values(model: Model, carrier: Carrier, ratio: float, *, with_actuators: bool = True) -> dict[str, float]:
    """Its drive values that are not zero, seen from a motor that it follows at `ratio` times the speed."""
    number = carrier.number
    if carrier.tag == "joint":
        dof = model.jnt_dofadr[number]
        damping, friction, armature = model.dof_damping[dof], model.dof_frictionloss[dof], model.dof_armature[dof]
        stiffness, rest = model.jnt_stiffness[number], model.qpos_spring[model.jnt_qposadr[number]]
    else:
        damping, friction = model.tendon_damping[number], model.tendon_frictionloss[number]
        armature = model.tendon_armature[number]
        rest, slack_until = model.tendon_lengthspring[number]
        stiffness = model.tendon_stiffness[number] if rest == slack_until else 0.0
    for actuator in actuators_on(model, carrier) if with_actuators else ():
        damping = damping + gear(model, actuator) ** 2 * model.actuator_damping[actuator]
        armature = armature + gear(model, actuator) ** 2 * model.actuator_armature[actuator]
    values = {"rotor": ratio**2 * armature}
    if is_enabled(model, "DAMPER"):
        values["viscous"] = ratio**2 * damping
    if is_enabled(model, "CONSTRAINT", "FRICTIONLOSS"):
        values["coulomb"] = abs(ratio) * friction
    if is_enabled(model, "SPRING"):
        values["spring"] = ratio**2 * stiffness
        values["offset"] = ratio * stiffness * (carrier.offset - rest)
    return {name: float(value) for name, value in values.items() if value}


def speed_ratio(carrier: Carrier, motor: Array) -> float:
    """Its speed over that of a motor which turns with these shares of the coordinates."""
    return float(carrier.shares @ motor / (motor @ motor))


def _servo(model: Model, carriers: list[Carrier], motor: Array) -> dict[str, float]:
    """The values of the first position actuator on these carriers, if there is one, that are not zero."""
    for carrier in carriers:
        for actuator in (own for own in actuators_on(model, carrier) if is_position(model, own)):
            ratio = gear(model, actuator) * speed_ratio(carrier, motor)
            constant, stiffness, damping = model.actuator_biasprm[actuator, :3].tolist()
            limit = min(abs(ratio) * most_force(model, actuator), _effort(model, [carrier], motor))
            values = {
                "kp": -stiffness * ratio**2,
                "kd": max(-damping, 0) * ratio**2,
                "delay": float(model.actuator_delay[actuator]),
                "command_offset": -constant / (stiffness * ratio) if ratio else 0.0,
                "torque_limit": limit if math.isfinite(limit) else 0.0,
            }
            return {name: value for name, value in values.items() if value}
    return {}


def _effort(model: Model, carriers: list[Carrier], motor: Array) -> float:
    """The torque that the actuators of these carriers give in either direction. Infinite if nothing limits it."""
    total = 0.0
    for carrier in carriers:
        forces = [abs(gear(model, own)) * most_force(model, own) for own in actuators_on(model, carrier)]
        force = sum(force for force in forces if force > 0)
        if carrier.tag == "joint":
            limited, ends = model.jnt_actfrclimited, model.jnt_actfrcrange
        else:
            limited, ends = model.tendon_actfrclimited, model.tendon_actfrcrange
        if limited[carrier.number]:
            force = min(force or math.inf, _either_way(ends[carrier.number]))
        total += abs(speed_ratio(carrier, motor)) * force
    return total or math.inf


def most_force(model: Model, actuator: int) -> float:
    limit = _either_way(model.actuator_forcerange[actuator]) if model.actuator_forcelimited[actuator] else math.inf
    control = model.actuator_ctrladr[actuator]
    if is_motor(model, actuator) and model.actuator_ctrllimited[control]:
        gain = abs(float(model.actuator_gainprm[actuator, 0]))
        limit = min(limit, gain * _either_way(model.actuator_ctrlrange[control]))
    return limit


def is_motor(model: Model, actuator: int) -> bool:
    """Whether its force is a constant times its control."""
    return bool(
        model.actuator_gaintype[actuator] == mujoco().mjtGain.mjGAIN_FIXED
        and model.actuator_biastype[actuator] == mujoco().mjtBias.mjBIAS_NONE
        and model.actuator_dyntype[actuator] == mujoco().mjtDyn.mjDYN_NONE
    )


def is_position(model: Model, actuator: int) -> bool:
    """Whether its force is a gain times how far its length is from a goal, which its control sets."""
    kinds = mujoco()
    return bool(
        model.actuator_gaintype[actuator] == kinds.mjtGain.mjGAIN_FIXED
        and model.actuator_biastype[actuator] == kinds.mjtBias.mjBIAS_AFFINE
        and model.actuator_dyntype[actuator] != kinds.mjtDyn.mjDYN_INTEGRATOR
        and model.actuator_biasprm[actuator, 1] < 0
    )


def _either_way(ends: Array) -> float:
    """The size that a range allows in both directions, or in the one direction that it has."""
    lower, upper = ends.tolist()
    return min(-lower, upper) if lower < 0 < upper else max(abs(lower), abs(upper))
