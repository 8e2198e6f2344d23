"""An arm in its surroundings: all that could collide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.excitation.capsule_bounds import thinned_pairs
from sysid.excitation.collision_shapes import BASE, LISTED, Shape, arm_shapes, box
from sysid.excitation.gaps import Floor, GapMeter, Pair
from sysid.excitation.limits import Envelope
from sysid.wording import listed

APART = 0.035  # m: shapes with this gap have plainly parted
ROOM = 0.015  # m: enough of a gap to start a motion from
TRIALS = 200  # random poses, which tell what touches in every pose
FARTHEST = 1e4  # m


@dataclass(frozen=True, eq=False)
class Scene:
    """An arm and its surroundings, with every pair of shapes that can move against each other."""

    shapes: tuple[Shape, ...]
    obstacles: tuple[Shape | Floor, ...]
    pairs: list[Pair]
    outer: Array  # (pairs,) of bool: with an obstacle
    neighbours: Array  # (pairs,) of bool: on the two sides of one joint
    widest: Array  # (pairs,), m: the widest gap in any of the trial poses, up to `APART`
    notes: tuple[str, ...]


def scene_of(envelope: Envelope, gauge: GapMeter, floor: float | None, boxes: Sequence[Sequence[float]]) -> Scene:
    robot = envelope.robot
    shapes, notes = arm_shapes(robot)
    obstacles: list[Shape | Floor] = [_box(number, corners) for number, corners in enumerate(boxes, 1)]
    if floor is None:
        notes.append("No floor is assumed. If the arm stands on one, give its height, such as --floor 0.")
    elif abs(floor) < FARTHEST:
        obstacles.append(Floor(floor))
    else:
        raise SysidError(f"--floor is a height in metres above the base frame, such as 0, and not {floor:g}.")
    ordered = sorted(shapes, key=lambda shape: shape.body)
    own = [Pair(later, earlier) for earlier, later in combinations(ordered, 2) if earlier.body != later.body]
    pairs = own + [Pair(shape, obstacle) for shape in ordered if shape.body != BASE for obstacle in obstacles]
    outer = np.arange(len(pairs)) >= len(own)
    neighbours = ~outer & np.array([robot.bodies[link.body].parent == other.body for link, other in pairs], bool)
    widest = _widest(envelope, gauge, pairs)
    parting = [pairs[k] for k in np.flatnonzero(~outer & ~neighbours & (widest > 0))]
    if thinned := thinned_pairs(envelope, gauge, parting, ROOM):
        notes.append(_on_thinning(thinned.values()))
        pairs = [thinned.get(pair, pair) for pair in pairs]
        widest = _widest(envelope, gauge, pairs)
    return Scene(tuple(shapes), tuple(obstacles), pairs, outer, neighbours, widest, tuple(notes))


def _widest(envelope: Envelope, gauge: GapMeter, pairs: list[Pair]) -> Array:
    widest = np.full(len(pairs), -np.inf)
    for q in np.split(envelope.states(TRIALS)[0], [4, 20]):  # most pairs are seen to part within a few poses
        doubtful = np.flatnonzero(widest < APART)
        widest[doubtful] = np.maximum(widest[doubtful], gauge.gaps([pairs[k] for k in doubtful], q, APART).max(axis=0))
    return widest


def _on_thinning(pairs: Iterable[Pair]) -> str:
    names = dict.fromkeys(f"{link.name} with {other.name}" for link, other in pairs)
    return (
        "Checked with thinner capsules, since the guessed ones touch in the description's own zero pose and in many "
        f"others: {listed(names, LISTED)}. Watch these links in a slow first run."
    )


def _box(number: int, corners: Sequence[float]) -> Shape:
    values = np.ravel(corners).astype(float)
    if len(values) != 6 or not (np.abs(values) < FARTHEST).all() or (values[:3] == values[3:]).any():
        raise SysidError(
            f"Box {number} must be two opposite corners in metres, X1 Y1 Z1 X2 Y2 Z2, that differ in x, y and z."
        )
    return Shape(f"box {number}", BASE, box(values[:3], values[3:]), obstacle=True)
