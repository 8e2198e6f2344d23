"""Which shapes must stay apart and by how much, and which are meant to touch."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.excitation.collision_shapes import LISTED, Shape
from sysid.excitation.gaps import Floor, GapMeter, Pair
from sysid.excitation.scene import APART, Scene
from sysid.wording import listed

OWN_CLEARANCE, OUTER_CLEARANCE = 0.01, 0.02  # m: between links, and from the floor and boxes
CUSHION = 0.015  # m: the optimiser aims this much wider, since it sees only some of the samples
CAPSULE_CUSHION = 0.005  # m: the same between guessed capsules, which are often close, and have no corners to miss
SLACK = 0.003  # m: how much a pair may close in that starts with less than its clearance
NEAR, FAR = 0.1, 0.4  # distances from the start pose, in units of each joint's reach from mid-travel


@dataclass(frozen=True, eq=False)
class Clearances:
    """The pairs that are checked. Gaps are (2, pairs), in m: `NEAR` the start pose, and `FAR` from it."""

    pairs: list[Pair]
    required: Array
    aim: Array
    start: Array  # (joints,)
    reach: Array  # (joints,)
    notes: tuple[str, ...]

    def away(self, q: Array) -> tuple[Array, Array]:
        """From 0 at `NEAR` to 1 at `FAR`, (samples,), and its gradient by q, (samples, joints)."""
        offsets = (q - self.start) / self.reach
        distance = np.linalg.norm(offsets, axis=1)
        slope = ((distance > NEAR) & (distance < FAR)) / np.maximum(distance, NEAR) / (FAR - NEAR)
        return np.interp(distance, [NEAR, FAR], [0, 1]), slope[:, None] * offsets / self.reach


def crowding(scene: Scene, gaps: Array) -> Array:
    """By how much poses lack a clearance that other poses have: (poses,) in m, from their gaps (poses, pairs)."""
    wanted = np.minimum(_usual(scene) + SLACK, scene.widest - SLACK)
    return (np.maximum(wanted - gaps, 0) * (scene.outer | ~scene.neighbours & (scene.widest > 0))).sum(axis=1)


def clearances_from(scene: Scene, gauge: GapMeter, start: Array, reach: Array) -> Clearances:
    """A pair that starts too close may not close in further, and if it can part, it must as the arm moves away."""
    usual, gaps = _usual(scene), gauge.gaps(scene.pairs, start[None], 2 * APART)[0]
    _check_start(scene, gaps)
    joined = scene.neighbours & (gaps < APART)
    fused = ~scene.outer & ~joined & (np.maximum(scene.widest, gaps) <= 0)
    kept, parts = ~joined & ~fused, np.maximum(scene.widest, gaps) >= APART
    guessed = [link.guessed and isinstance(other, Shape) and other.guessed for link, other in scene.pairs]
    cushion = np.where(guessed, CAPSULE_CUSHION, CUSHION)
    near, near_aim = np.minimum(usual, gaps - SLACK), np.minimum(usual + cushion, gaps - SLACK / 3)
    required = np.array([near, np.where(parts, usual, near)])
    aim = np.array([near_aim, np.where(parts, usual + cushion, near_aim)])

    notes = []
    if joined.any():
        notes.append("Not checked: neighbouring links that meet at a joint, whose limits must keep them apart.")
    if scene.obstacles:
        notes.append(f"Not checked: the base with {listed((obstacle.name for obstacle in scene.obstacles), LISTED)}.")
    tight = kept & (near < usual)
    for words, chosen in (
        ("Not checked, since they touch in every pose", fused),
        (f"Always close or touching, so kept within {1000 * SLACK:g} mm of their gap at the start", tight & ~parts),
        ("Close or touching at the start, which is allowed only near that pose", tight & parts),
    ):
        names = [" with ".join(shape.name for shape in scene.pairs[k]) for k in np.flatnonzero(chosen)]
        notes += [f"{words}: {listed(dict.fromkeys(names), LISTED)}."] * bool(names)
    pairs = [scene.pairs[k] for k in np.flatnonzero(kept)]
    return Clearances(pairs, required[:, kept], aim[:, kept], start, reach, tuple(notes))


def _usual(scene: Scene) -> Array:
    return np.where(scene.outer, OUTER_CLEARANCE, OWN_CLEARANCE)


def _check_start(scene: Scene, gaps: Array) -> None:
    """A link may rest on an obstacle, and one that always does may be sunk in it a little. Deeper is a mistake."""
    for k in np.flatnonzero(scene.outer):
        (link, other), always = scene.pairs[k], scene.widest[k] <= 0
        if -gaps[k] > link.radius * link.guessed + (OUTER_CLEARANCE if always else SLACK):
            raise SysidError(
                f"No safe motion: {link.name} reaches {-100 * gaps[k]:.1f} cm into {other.name} at the start"
                f"{', and touches it in every pose' * bool(always)}. Check "
                f"{'--floor' if isinstance(other, Floor) else '--box'}, which is in metres in the base frame"
                f"{', or choose another --start' * (not always)}."
            )
