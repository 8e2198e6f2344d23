"""The pose at which a motion starts and ends."""

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.excitation.clearances import crowding
from sysid.excitation.constraints import Constraints
from sysid.excitation.gaps import GapMeter
from sysid.excitation.limits import OPTIONS, ROUNDING, Envelope, PerJoint, per_joint
from sysid.excitation.safety import Torque
from sysid.excitation.scene import Scene

CANDIDATES = 300
ROOMY = 0.8  # of what is allowed: a pose of our choosing leaves the rest for moving
OPEN = 0.15  # m: and it has this much room around it, if it can


def start_pose(
    envelope: Envelope, torque: Torque, constraints: Constraints, scene: Scene, gauge: GapMeter, wish: PerJoint
) -> Array:
    """(joints,): as the user wishes. Else zero or mid-travel, or a pose near it that is clear and can be held."""
    given = per_joint(envelope.robot, wish, "--start")
    for joint in np.flatnonzero(np.abs(given - envelope.centre[0]) > envelope.allowed[0] * (1 + ROUNDING)):
        words = envelope.excess(0, int(joint), given[joint])
        raise SysidError(f"No safe motion: at the start, {words}. Choose another --start, or a smaller --margin.")
    poses = np.where(np.isnan(given), _candidates(envelope), given)[: None if np.isnan(given).any() else 1]
    holding = torque.holding(poses)
    strain = np.abs(holding) / envelope.allowed[4]
    excess = constraints.excess(np.array([poses, 0 * poses, 0 * poses]), holding)
    pressure = 1 + excess.max(axis=1, initial=-1) / (1 - envelope.margin)
    best = _best(scene, gauge, poses, np.maximum(strain.max(axis=1), pressure))
    where = "at the start" if len(poses) == 1 else "even in the easiest pose that was tried"
    if strain[best].max() < 1 < pressure[best]:
        row = int(excess[best].argmax())
        raise SysidError(
            f"No safe motion: standing still {where}, {constraints.words(row, excess[best, row])}. Check the "
            "description's limits and masses, or choose another --start."
        )
    if strain[best].max() >= 1:
        joint = strain[best].argmax()
        raise SysidError(
            f"No safe motion: standing still {where}, {envelope.excess(4, joint, holding[best, joint])}. Check "
            f"{OPTIONS[4]} and the description's masses, or choose another --start."
        )
    return poses[best]


def _candidates(envelope: Envelope) -> Array:
    """Zero where a joint has room around it, then mid-travel, then random poses ever farther from the first."""
    centre, allowed = envelope.centre[0], envelope.allowed[0]
    home = np.where(np.abs(centre) <= ROOMY * allowed, 0.0, centre)
    others = centre + ROOMY * (envelope.states(CANDIDATES)[0] - centre)
    others = home + (others - home) * np.linspace(0.2, 1, CANDIDATES)[:, None]
    others = others[np.argsort(np.linalg.norm((others - home) / allowed, axis=1))]
    poses = np.vstack([home, centre, others])
    return np.where(allowed > 0.1, np.round(poses, 2), poses) + 0.0


def _best(scene: Scene, gauge: GapMeter, poses: Array, strain: Array) -> int:
    for k, pose in enumerate(poses[:2]):
        if strain[k] < ROOMY and not crowding(scene, gauge.gaps(scene.pairs, pose[None], OPEN)):
            return k
    gaps = gauge.gaps(scene.pairs, poses, OPEN)
    unease = np.maximum(strain - ROOMY, 0) - gaps[:, scene.outer].sum(axis=1) + np.linspace(0, 0.02, len(poses))
    return int(np.lexsort((unease, crowding(scene, gaps), np.where(strain < 1, 0, strain)))[0])
