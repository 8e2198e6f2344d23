"""A designed motion as an animated GIF, drawn from the very shapes that were checked for collisions."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from sysid import progress
from sysid.arrays import Array
from sysid.excitation.collision_shapes import BASE, Shape
from sysid.excitation.designed_motion import Design
from sysid.excitation.gaps import Floor
from sysid.robot.kinematics import poses
from sysid.robot.rotations import X, Z, turn

SIZE, OVERSAMPLING = 440, 2  # pixels
FRAME_TIME, MOST_FRAMES = 0.08, 500  # s; a longer motion is shown faster
COLOURS = np.array([(70, 125, 200), (240, 160, 60), (150, 155, 165)])  # links in turn, and the base
GRID, OBSTACLE, INK = (215, 218, 222), (180, 40, 30), (60, 60, 60)
LIGHT = np.array([-0.35, 0.55, 0.76])  # in the camera's frame: right, up, towards the viewer
SHADES = 24


class Solid(NamedTuple):
    body: int
    faces: Array  # (faces, 3, 3): the corners of triangles, in the body's frame
    normals: Array  # (faces, 3), outwards


def save_animation(design: Design, path: Path) -> None:
    """Obstacles are drawn as outlines, so that they hide nothing."""
    frames = _frames(design)
    next(frames).save(path, "GIF", save_all=True, append_images=frames, duration=round(1000 * FRAME_TIME), loop=0)


def _frames(design: Design) -> Iterator[Image.Image]:
    robot, t = design.envelope.robot, design.motion.t
    chosen = np.linspace(0, len(t) - 1, min(round(t[-1] / FRAME_TIME) + 1, MOST_FRAMES)).round().astype(int)
    view = _view(design)
    rotations, positions = poses(robot, design.motion.q[chosen])
    rotations = view @ np.concatenate([rotations, np.broadcast_to(np.eye(3), (len(chosen), 1, 3, 3))], axis=1)
    positions = np.pad(positions, ((0, 0), (0, 1), (0, 0))) @ view.T
    solids = [_solid(shape) for shape in design.scene.shapes]
    swept = [s.faces[:, 0] @ rotations[:, s.body].transpose(0, 2, 1) + positions[:, s.body, None] for s in solids]
    points = np.concatenate(swept, axis=1).reshape(-1, 3)[:, :2]
    middle, width = (points.min(axis=0) + points.max(axis=0)) / 2, 1.2 * np.ptp(points, axis=0).max()

    def pixels(seen: Array) -> list[list[float]]:
        flat = SIZE * OVERSAMPLING * (0.5 + (seen[..., :2] - middle) / width * [1, -1])
        return flat.reshape(len(seen), -1).tolist()

    backdrop = Image.new("RGB", (SIZE * OVERSAMPLING,) * 2, "white")
    for obstacle in reversed(design.scene.obstacles):
        for line in pixels(_outline(obstacle, width) @ view.T):
            ImageDraw.Draw(backdrop).line(line, GRID if isinstance(obstacle, Floor) else OBSTACLE, OVERSAMPLING)
    palette = _palette()
    for frame, sample in enumerate(chosen):
        image = backdrop.copy()
        pen = ImageDraw.Draw(image)
        faces, colours = _lit(solids, rotations[frame], positions[frame])
        for face, colour in zip(pixels(faces), colours.tolist(), strict=True):
            pen.polygon(face, tuple(colour))
        image = image.reduce(OVERSAMPLING)
        ImageDraw.Draw(image).text((10, 8), f"{t[sample]:.1f} s", INK, font_size=14)
        progress.report("Drawing the animation", (frame + 1) / len(chosen))
        yield image.quantize(palette=palette, dither=Image.Dither.NONE)


def _view(design: Design) -> Array:
    """The camera's axes in the base frame, by row: face on to a planar arm, and from above and aside otherwise."""
    robot = design.envelope.robot
    if robot.lengths and robot.bodies[0].rotation[2, 2] > 0.5:
        return np.eye(3)
    azimuth, elevation = (0.0, 0.1) if robot.lengths else (0.6, 0.35)
    return turn(X, elevation - np.pi / 2) @ turn(Z, -azimuth)


def _solid(shape: Shape) -> Solid:
    k = np.arange(100) + 0.5  # a Fibonacci lattice on the sphere
    height, angle = 1 - 2 * k / len(k), np.pi * (3 - np.sqrt(5)) * k
    ball = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    points = (shape.corners[:, None] + shape.radius * ball).reshape(-1, 3) if shape.radius else shape.corners
    hull = ConvexHull(points, qhull_options="QJ")
    return Solid(shape.body, points[hull.simplices], hull.equations[:, :3])


def _lit(solids: list[Solid], rotations: Array, positions: Array) -> tuple[Array, Array]:
    """The faces that look towards the camera, the farthest solid's first, and their colours."""
    parts = []
    for body, faces, normals in solids:
        normals = normals @ rotations[body].T
        seen = normals[:, 2] > 0
        colours = np.outer(0.4 + 0.6 * np.maximum(normals[seen] @ LIGHT, 0), COLOURS[-1 if body == BASE else body % 2])
        parts.append((faces[seen] @ rotations[body].T + positions[body], colours.astype(int)))
    parts.sort(key=lambda part: part[0][:, :, 2].sum() / max(len(part[0]), 1))
    return np.concatenate([faces for faces, _ in parts]), np.concatenate([colours for _, colours in parts])


def _outline(obstacle: Shape | Floor, width: float) -> Array:
    """Lines, (lines, 2, 3), in the base frame."""
    if isinstance(obstacle, Shape):
        corners = obstacle.corners
        return np.array([(a, b) for a in corners for b in corners if np.count_nonzero(a != b) == 1])
    marks, z = np.linspace(-0.4, 0.4, 9) * width, obstacle.height
    lines = np.array([[(mark, marks[0], z), (mark, marks[-1], z)] for mark in marks])
    return np.concatenate([lines, lines[:, :, [1, 0, 2]]])


def _palette() -> Image.Image:
    """One for all frames, so that colours do not flicker: each from dark to full, and from full to white."""
    ramp = np.linspace(0, 1, SHADES)[:, None]
    darker = [(0.4 + 0.6 * ramp) * colour for colour in COLOURS]
    paler = [colour + ramp[::-2] * (255 - np.array(colour)) for colour in (*COLOURS, GRID, OBSTACLE, INK)]
    image = Image.new("P", (1, 1))
    image.putpalette(np.vstack([*darker, *paler]).round().astype(np.uint8).tobytes())
    return image
