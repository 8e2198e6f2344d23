"""Finding a description's meshes, and reading their vertices."""

import io
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.files import read_bytes
from sysid.robot.packages import likely_roots, package_folders

SIZE_LIMIT = 64 * 2**20
_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


def locate(filename: str, folder: Path) -> Path | None:
    """The file that a URDF in `folder` means."""
    candidates: Iterable[Path] = [folder / filename.removeprefix("file://")]
    if filename.startswith("package://"):
        package, _, inside = filename.removeprefix("package://").partition("/")
        roots = chain(package_folders(package, folder), likely_roots(folder))
        # Some files name no package at all, as in package://part.stl.
        candidates = (root / (inside.lstrip("/") or package) for root in roots)
    return next((path for path in candidates if os.path.isfile(path)), None)


def read_vertices(path: Path) -> Array:
    """(vertices, 3), from an STL, OBJ or COLLADA file."""
    reader = {".stl": _stl, ".obj": _obj, ".dae": _collada}.get(path.suffix.lower())
    if reader is None:
        raise SysidError(f"{path.name} is not STL, OBJ or COLLADA")
    try:
        vertices = np.asarray(reader(read_bytes(path, limit=SIZE_LIMIT, what="mesh")), float)
    except ValueError as error:
        raise SysidError(f"{path.name} is damaged") from error
    if len(vertices) < 3 or not (np.abs(vertices) < 1e9).all():
        raise SysidError(f"{path.name} holds no usable mesh")
    return vertices


def _stl(data: bytes) -> Array:
    """A binary file may begin with "solid" too, so its length tells which it is."""
    faces = int.from_bytes(data[80:84], "little")
    if faces and len(data) >= 84 + faces * _FACE.itemsize:
        return np.frombuffer(data, _FACE, faces, 84)["corners"].reshape(-1, 3)
    if b"endsolid" not in data[-1024:].lower():
        raise ValueError("cut short")
    return _triples(data.lower(), b"vertex")


def _obj(data: bytes) -> Array:
    return _triples(data, b"v")


def _triples(data: bytes, word: bytes) -> Array:
    lines = (line.split() for line in data.removeprefix(b"\xef\xbb\xbf").splitlines())
    return np.array([(x, y, z) for _, x, y, z in (line[:4] for line in lines if line[:1] == [word])], float)


def _collada(data: bytes) -> Array:
    """In metres, with the scene's transforms applied. Like ROS, this ignores the file's up axis."""
    import collada

    if b"<!ENTITY" in data:
        raise ValueError("entities are not expanded")
    try:
        harmless = [collada.common.DaeUnsupportedError, collada.common.DaeBrokenRefError]  # textures and lights
        document = collada.Collada(io.BytesIO(data), ignore=harmless)
        parts = [part.vertex for shape in document.scene.objects("geometry") for part in shape.primitives()]
        return np.vstack([part for part in parts if part is not None]) * (document.assetInfo.unitmeter or 1.0)
    except Exception as error:  # the library raises all kinds on a damaged file
        raise ValueError(str(error)) from error
