"""The gaps between pairs of convex shapes, for many poses at once.

Along any direction n, the gap is at least min(n·a) − max(n·b) over the corners a and b of the two shapes, and
along the best one it is exactly that. The direction that served last time usually proves a pair far enough apart.
Only where it fails is PyBullet asked for the best, so a slip of PyBullet's can understate a gap but never overstate it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sysid.arrays import Array
from sysid.excitation.collision_shapes import BASE, Shape
from sysid.robot.kinematics import poses
from sysid.robot.robot import Robot
from sysid.robot.rotations import Z
from sysid.simulation.engine import load_pybullet, silenced

HINTS = 256  # directions that are remembered for each pair, over the length of a motion


class Floor(NamedTuple):
    """All that lies below a height in the base frame."""

    height: float
    name: str = "the floor"
    body: int = BASE


class Pair(NamedTuple):
    link: Shape
    other: Shape | Floor


class Close(NamedTuple):
    """The samples at which one pair is closer than was asked for."""

    pair: int
    samples: Array  # (found,) of int
    gaps: Array  # (found,), m; negative where the shapes overlap
    slopes: Array  # (found, joints): of the gaps by q


class GapMeter:
    """Measures gaps on one arm. It opens a PyBullet world when it first needs one; see `gap_meter`."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._world = robot, -1
        self._handles: dict[Shape, int] = {}
        self._hints: dict[Pair, Array] = {}  # (HINTS, 3), in the link's frame
        self._carried = np.eye(len(robot.bodies) + 1, len(robot.bodies))  # by which joints; the base's row is last
        self._gearing = np.zeros((len(robot.bodies), robot.size))
        for index, body in enumerate(robot.bodies):
            self._carried[index] += self._carried[body.parent]
            self._gearing[index, body.coordinate] = body.multiplier
        self._axes = np.array([body.axis for body in robot.bodies])
        self._slides = np.array([body.kind == "prismatic" for body in robot.bodies])

    def closer(self, pairs: list[Pair], q: Array, within: Array) -> list[Close]:
        """Where each pair's gap is less than its entry of `within`, at the poses q, (samples, joints)."""
        if not pairs:
            return []
        rotations, positions = poses(self._robot, q)
        rotations = np.concatenate([rotations, np.broadcast_to(np.eye(3), (len(q), 1, 3, 3))], axis=1)
        positions = np.pad(positions, ((0, 0), (0, 1), (0, 0)))
        shapes = {shape for pair in pairs for shape in pair if isinstance(shape, Shape)}
        placed = {shape: _Placed(shape, rotations[:, shape.body], positions[:, shape.body]) for shape in shapes}
        found = []
        for index, (pair, limit) in enumerate(zip(pairs, within, strict=True)):
            if isinstance(pair.other, Floor):
                samples, gaps, points, normals = _above(placed[pair.link], pair.other.height, limit)
            else:
                samples, gaps, points, normals = self._apart(pair, placed[pair.link], placed[pair.other], limit)
            if len(samples):
                slopes = self._slopes(pair, rotations[samples, :-1], positions[samples, :-1], points, normals)
                found.append(Close(index, samples, gaps, slopes))
        return found

    def gaps(self, pairs: list[Pair], q: Array, most: float) -> Array:
        """(samples, pairs), with `most` in place of any wider gap."""
        gaps = np.full((len(q), len(pairs)), most)
        for close in self.closer(pairs, q, np.full(len(pairs), most)):
            gaps[close.samples, close.pair] = close.gaps
        return gaps

    def close(self) -> None:
        if self._world >= 0:
            self._bullet.disconnect(self._world)
            self._world, self._handles = -1, {}

    def _apart(self, pair: Pair, a: "_Placed", b: "_Placed", limit: float) -> tuple[Array, Array, Array, Array]:
        """The samples that are too close, with their gaps, a point of closest approach, and the normal from b to a."""
        between = a.centres - b.centres
        samples = np.flatnonzero(np.linalg.norm(between, axis=1) - a.extent - b.extent < limit)
        hints = self._hints.setdefault(pair, np.tile(Z, (HINTS, 1)))
        slots = np.arange(len(between)) * HINTS // len(between)
        for guess in ("remembered", "centres"):
            if len(samples):
                remembered = guess == "remembered"
                normals = a.outwards(samples, hints[slots[samples]]) if remembered else _unit(between[samples])
                samples = samples[_separation(a, b, samples, normals) < limit]
        if not len(samples):
            return samples, np.empty(0), np.empty((0, 3)), np.empty((0, 3))
        points, normals = self._nearest(a, b, samples)
        hints[slots[samples]] = a.inwards(samples, normals)
        gaps = _separation(a, b, samples, normals)
        return samples[gaps < limit], gaps[gaps < limit], points[gaps < limit], normals[gaps < limit]

    def _nearest(self, a: "_Placed", b: "_Placed", samples: Array) -> tuple[Array, Array]:
        first, second = self._handle(a.shape), self._handle(b.shape)
        far = 2 * (a.extent + b.extent + np.linalg.norm(a.centres - b.centres, axis=1).max()) + 1
        answers = [
            self._bullet.getClosestPoints(-1, -1, far, -2, -2, first, second, at_a, at_b, turn_a, turn_b, self._world)
            for at_a, turn_a, at_b, turn_b in zip(*a.pose(samples), *b.pose(samples), strict=True)
        ]
        points = [found[0][5] if found else a.centres[k] for k, found in zip(samples, answers, strict=True)]
        return np.array(points), _unit(np.array([found[0][7] if found else Z for found in answers]))

    def _handle(self, shape: Shape) -> int:
        if self._world < 0:
            self._bullet = load_pybullet("Keeping the links apart")
            with silenced():
                self._world = self._bullet.connect(self._bullet.DIRECT)
        if shape not in self._handles:
            hull = {"vertices": shape.corners.tolist(), "physicsClientId": self._world}
            self._handles[shape] = self._bullet.createCollisionShape(self._bullet.GEOM_MESH, **hull)
        return self._handles[shape]

    def _slopes(self, pair: Pair, rotations: Array, positions: Array, points: Array, normals: Array) -> Array:
        """Each joint that carries only one of the two shapes moves the closest point along the normal."""
        axes = np.einsum("sbij,bj->sbi", rotations, self._axes)
        velocities = np.where(self._slides[:, None], axes, np.cross(axes, points[:, None] - positions))
        sides = self._carried[pair.link.body] - self._carried[pair.other.body]
        return np.einsum("sbi,si->sb", velocities, normals) * sides @ self._gearing


@contextmanager
def gap_meter(robot: Robot) -> Iterator[GapMeter]:
    gauge = GapMeter(robot)
    try:
        yield gauge
    finally:
        gauge.close()


class _Placed:
    """A shape at many poses of its body, with a ball around it. Directions are (samples, 3)."""

    def __init__(self, shape: Shape, rotations: Array, positions: Array) -> None:
        self.shape, self.rotations, self.positions = shape, rotations, positions
        centre = (shape.corners.min(axis=0) + shape.corners.max(axis=0)) / 2
        self.centres = positions + rotations @ centre
        self.extent = np.linalg.norm(shape.corners - centre, axis=1).max() + shape.radius

    def inwards(self, samples: Array, directions: Array) -> Array:
        return np.einsum("sij,si->sj", self.rotations[samples], directions)

    def outwards(self, samples: Array, directions: Array) -> Array:
        return np.einsum("sij,sj->si", self.rotations[samples], directions)

    def least(self, samples: Array, directions: Array) -> Array:
        """The least n·x over the shape, for each direction n in the base frame."""
        along = (self.shape.corners @ self.inwards(samples, directions).T).min(axis=0)
        return along + np.einsum("si,si->s", self.positions[samples], directions) - self.shape.radius

    def pose(self, samples: Array) -> tuple[list, list]:
        return self.positions[samples].tolist(), Rotation.from_matrix(self.rotations[samples]).as_quat().tolist()


def _separation(a: _Placed, b: _Placed, samples: Array, normals: Array) -> Array:
    return a.least(samples, normals) + b.least(samples, -normals)


def _above(a: _Placed, height: float, limit: float) -> tuple[Array, Array, Array, Array]:
    """As `Gauge._apart`, for the floor."""
    samples = np.flatnonzero(a.centres[:, 2] - a.extent - height < limit)
    lowest = a.shape.corners[(a.rotations[samples, 2] @ a.shape.corners.T).argmin(axis=1)]
    points = a.positions[samples] + a.outwards(samples, lowest)
    gaps = points[:, 2] - a.shape.radius - height
    close = gaps < limit
    return samples[close], gaps[close], points[close], np.tile(Z, (close.sum(), 1))


def _unit(vectors: Array) -> Array:
    sizes = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(sizes > 1e-12, vectors / np.maximum(sizes, 1e-12), Z)
