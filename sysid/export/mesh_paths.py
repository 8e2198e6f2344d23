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
    """How a URDF that moves from one folder to another must name a mesh. A package:// name is the same anywhere."""
    mesh = find_mesh(filename, old)
    if filename.startswith("package://") or mesh is None or mesh == find_mesh(filename, new):
        return filename
    return path_from(new, mesh)


def left_behind(filename: str, old: Path, new: Path) -> bool:
    """Whether a package:// mesh was found only by lying near the URDF, and in no package that ROS could know."""
    mesh = find_mesh(filename, old)
    if not filename.startswith("package://") or mesh is None or find_mesh(filename, new):
        return False
    return not any(os.path.isfile(above / "package.xml") for above in mesh.parents)
