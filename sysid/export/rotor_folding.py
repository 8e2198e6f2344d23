"""Hidden rotors as rotational inertia of the links, for a format that has no rotors.

Adding r·a·aᵀ to the inertia of a link that turns about a adds the energy r·(q̇ + a·ω)²/2, where ω is its parent's
angular velocity. Where a·ω is always zero, as at a first joint or a second at right angles to it, that is a rotor's.

No body has inertia about one axis alone. The nearest is a ring, which also has r/2 about the other two, and the links
before it must give that much up. Masses and centres never change, so a large rotor may fit only in part.
"""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.consistency.divergence import Divergence
from sysid.consistency.interior_point import Function, follow_path
from sysid.drives.drive import Drive, DriveParameter
from sysid.dynamics.rigid import derive
from sysid.dynamics.torque import inverse_dynamics
from sysid.notices import Notice
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot
from sysid.wording import listed

_ALIKE = 0.01  # of a rotor's torque: a link's inertia that differs by less stands in for it
_KEPT = 0.1  # of its own second moment, in every direction: no link is left as flat as a sheet
_SHARPNESS = 1e3  # of the wish to fold a whole rotor, against the wish to leave the other links as they are
_WHOLE = 0.9995  # a larger share of a rotor is all of it
_RANK = 1e-9  # a smaller singular value, as a share of the largest, is rounding
_INERTIA = slice(4, 10)  # of `Inertial.vector`


def with_rotors_folded(robot: Robot, states: Array) -> tuple[Robot, list[str]]:
    """The robot with the same torque and as little as can be in its hidden rotors, and a notice if that matters.

    `states` are (3, states, joints), in which a rotor is compared with its link.
    """
    rotors = {parameter.motor: parameter for parameter in robot.drive_parameters if parameter.term.inertial}
    folded, shares, matters = robot, [], False
    for index, body in enumerate(robot.bodies):
        rotor = rotors.get(body.coordinate)
        is_driven = body.joint == robot.joints[body.coordinate].name
        if rotor is None or not is_driven or not _is_hidden(robot, rotor, index, states):
            continue
        whole = robot.drive_value(rotor)
        folded, share = _fold(folded, robot, index, whole)
        folded = _with_value(folded, rotor, (1 - share) * whole)
        shares.append(f"{'all' if share == 1 else f'{share:.0%}'} of {body.joint}'s {whole:.3g} kg·m²")
        matters |= share < 1 or whole > body.axis @ body.inertial.inertia @ body.axis
    if not matters:
        return folded, []
    notice = (
        f"This format has no rotors, so the links' rotational inertias now hold {listed(shares)}. No mass was changed. "
        "Any other rotor inertia is dropped; MJCF (.xml) holds it all."
    )
    return folded, [Notice("rotors-folded", notice)]


def _is_hidden(robot: Robot, rotor: DriveParameter, index: int, states: Array) -> bool:
    """Whether more inertia about its axis gives body `index` the rotor's torque."""
    body, value = robot.bodies[index], robot.drive_value(rotor)
    if body.kind != "revolute" or value <= 0:
        return False
    bare = robot.with_drives([Drive()] * robot.size)
    added = np.zeros((len(robot.bodies), 10))
    added[index] = _inertia_vector(value * np.outer(body.axis, body.axis))
    neither = inverse_dynamics(bare, *states)
    as_rotor = inverse_dynamics(_with_value(bare, rotor, value), *states)
    as_link = inverse_dynamics(_with_added(bare, added), *states)
    return bool(np.linalg.norm(as_link - as_rotor) < _ALIKE * np.linalg.norm(as_rotor - neither))


def _fold(robot: Robot, original: Robot, index: int, rotor: float) -> tuple[Robot, float]:
    """With the largest share of the rotor in body `index` that leaves every link consistent, and that share.

    The unknowns are the share, then changes of inertia that no torque shows. Those are as small as they can be, by the
    log-det divergence of each link's second moment about its centre from what it was, plus the ring.
    """
    chain, axis = _chain(robot, index), robot.bodies[index].axis
    into_link = np.zeros((1, len(robot.bodies), 10))
    into_link[0, index] = _inertia_vector(np.outer(axis, axis))
    changes = rotor * np.concatenate([into_link, _invisible_changes(robot, chain)])

    basis = np.array([[Inertial(change[link]).pseudo[:3, :3] for change in changes] for link in chain])
    floors = _KEPT * np.array([_second_moment(original, link) for link in chain])
    spare = np.array([_second_moment(robot, link) for link in chain]) - floors
    wanted = spare.copy()
    wanted[0] += rotor / 2 * (np.eye(3) - np.outer(axis, axis))
    divergence = Divergence(basis.transpose(0, 2, 3, 1), np.linalg.inv(wanted), np.ones(len(chain)), spare)

    def unfolded(sharpness: float) -> Function:
        return lambda x: sharpness * (1 - x[..., :1])

    x = follow_path(unfolded, _SHARPNESS, [divergence], np.zeros(len(changes)))
    share = 1.0 if x[0] > _WHOLE else float(x[0])
    return _with_added(robot, np.tensordot(x, changes, axes=1)), share


def _chain(robot: Robot, index: int) -> list[int]:
    """The body, then those between it and the base."""
    chain = []
    while index >= 0:
        chain.append(index)
        index = robot.bodies[index].parent
    return chain


def _invisible_changes(robot: Robot, chain: list[int]) -> Array:
    """A basis, (any, bodies, 10), of the changes to these bodies' inertias that leave the base parameters alone."""
    is_free = np.zeros((len(robot.bodies), 10), bool)
    is_free[chain, _INERTIA] = True
    _, values, right = np.linalg.svd(derive(robot).combination(robot.lengths)[:, is_free.ravel()])
    null_space = right[int(np.sum(values > _RANK * values.max())) :]
    changes = np.zeros((len(null_space), *is_free.shape))
    changes[:, is_free] = null_space
    return changes


def _second_moment(robot: Robot, index: int) -> Array:
    """∫ x·xᵀ dm about the body's centre. It is positive definite exactly if the body is consistent."""
    inertia = robot.bodies[index].inertial.inertia
    return np.trace(inertia) / 2 * np.eye(3) - inertia


def _inertia_vector(inertia: Array) -> Array:
    return Inertial.about_centre(0.0, np.zeros(3), inertia).vector


def _with_added(robot: Robot, added: Array) -> Robot:
    """`added` is (bodies, 10)."""
    pairs = zip(robot.bodies, added, strict=True)
    return replace(robot, bodies=tuple(replace(body, inertial=body.inertial + Inertial(more)) for body, more in pairs))


def _with_value(robot: Robot, parameter: DriveParameter, value: float) -> Robot:
    drives = [joint.drive for joint in robot.joints]
    drives[parameter.motor] = drives[parameter.motor].changed(**{parameter.coefficient.name: value})
    return robot.with_drives(drives)
