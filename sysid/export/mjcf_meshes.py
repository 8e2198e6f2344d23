"""Meshes as MuJoCo accepts them. It refuses a whole model over one mesh that it cannot use."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.export.mesh_paths import path_from
from sysid.robot.meshes import read_vertices
from sysid.robot.xml import spelled

STL_FACE_LIMIT = 200_000  # MuJoCo's
FEWEST = 4  # vertices of a mesh, and faces of an STL file, that MuJoCo takes
FLATNESS = 1e-4  # thickness over length: far above the rounding of a tilted plane that is stored in single precision
NARROWEST = 1e-6  # m: MuJoCo refuses a mesh with next to no area
PLATE_THICKNESS = 1e-3  # m, given to a flat mesh: too little to get in anything's way


def mesh_attributes(mesh: Path, scale: Array, folder: Path, *, collides: bool) -> dict[str, str] | None:
    """Those of a <mesh> asset, for a model in `folder`, or None if MuJoCo cannot be given this mesh.

    MuJoCo collides a mesh's convex hull, which must have a volume. So a flat one becomes a thin plate of its outline.
    """
    if mesh.suffix.lower() not in (".obj", ".stl") or not scale.all():
        return None
    vertices = _vertices(mesh, mesh.stat().st_mtime_ns) * scale
    centre = vertices.mean(axis=0)
    axes = np.linalg.svd(vertices - centre, full_matrices=False)[2]
    local = (vertices - centre) @ axes.T
    length, width, thickness = np.ptp(local, axis=0)
    if width < NARROWEST:
        return None
    if collides and thickness < FLATNESS * length:
        return {"vertex": spelled(_plate(local[:, :2]) @ axes + centre)}
    if len(vertices) < FEWEST or (mesh.suffix.lower() == ".stl" and not _is_loadable_stl(mesh)):
        return None
    return {"file": path_from(folder, mesh), "scale": spelled(scale)}


@lru_cache(maxsize=64)
def _vertices(mesh: Path, _modified: int) -> Array:
    """Read once for all the sampled arms of an export."""
    return read_vertices(mesh)


def _plate(points: Array) -> Array:
    """The corners (corners, 3) of a plate around the points (points, 2) of the plane z = 0."""
    from scipy.spatial import ConvexHull

    outline = points[ConvexHull(points).vertices]
    faces = [np.column_stack([outline, np.full(len(outline), side * PLATE_THICKNESS / 2)]) for side in (-1, 1)]
    return np.vstack(faces)


def _is_loadable_stl(mesh: Path) -> bool:
    """Whether it is binary: an 80-byte header, the number of faces, and 50 bytes for each."""
    with mesh.open("rb") as file:
        faces = int.from_bytes(file.read(84)[80:], "little")
    return FEWEST <= faces <= STL_FACE_LIMIT and mesh.stat().st_size == 84 + 50 * faces
