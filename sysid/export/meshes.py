"""Naming a description's meshes from another folder."""

import os
from pathlib import Path

from sysid.robot.meshes import locate


def find_mesh(filename: str, folder: Path) -> Path | None:
    """The real path of the file that a URDF in `folder` means, if it is there."""
    path = locate(filename, folder)
    return path and Path(os.path.realpath(path))


def path_from(folder: Path, mesh: Path) -> str:
    """Relative if the two have a folder in common, so that they can be moved together; else absolute."""
    start = Path(os.path.realpath(folder))
    return Path(os.path.relpath(mesh, start)).as_posix() if start.parts[:2] == mesh.parts[:2] else mesh.as_posix()


def moved_filename(filename: str, old: Path, new: Path) -> str:
    """How a URDF that moves from one folder to another must name a mesh. One in a true ROS package keeps its name."""
    mesh = find_mesh(filename, old)
    if mesh is None or mesh == find_mesh(filename, new):
        return filename
    if filename.startswith("package://") and any(os.path.isfile(above / "package.xml") for above in mesh.parents):
        return filename
    return path_from(new, mesh)
