"""Finding ROS packages without ROS, for `package://` paths and for xacro's `$(find …)`."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.robot.xml import parse_xml

MANIFEST = "package.xml"
MANIFEST_SIZE_LIMIT = 2**20
IGNORE_MARKERS = {"CATKIN_IGNORE", "COLCON_IGNORE", "AMENT_IGNORE"}
MOST_FOLDERS = 2000  # in one search: more than a workspace has outside its packages, and done in a moment
ROOT_DEPTH = 3  # a description lies in its package's root, in urdf/, or in a folder of that


def package_folders(name: str, folder: Path) -> Iterator[Path]:
    """The folders that a description in `folder` may mean by the package `name`, the nearest first.

    These are the package that holds it, a folder of that name above it, the packages beside its own or in the same
    `src`, and those that ROS's environment variables lead to.
    """
    above = [folder, *folder.parents]
    holders = [root for root in above if os.path.isfile(root / MANIFEST)]
    yield from (root for root in holders if package_name(root) == name)
    yield from (root / name for root in above if os.path.isdir(root / name))
    for holder in holders[:1]:
        siblings = sorted(manifest.parent for manifest in holder.parent.glob(f"*/{MANIFEST}"))
        yield from (root for root in siblings if package_name(root) == name)
    workspaces = [root for root in above if root.name == "src"][:1]
    sourced = _search_path("ROS_PACKAGE_PATH")
    installed = [prefix / "share" for prefix in _search_path("AMENT_PREFIX_PATH")]
    for root in (*workspaces, *sourced, *installed):
        if os.path.isdir(root / name):
            yield root / name
        if root not in installed:
            yield from (package for package in _packages_below(root) if package_name(package) == name)


def likely_roots(folder: Path) -> list[Path]:
    """Where a description's own package may begin, in a copy that has lost both its name and its manifest."""
    return [folder, *folder.parents][:ROOT_DEPTH]


def package_name(folder: Path) -> str | None:
    """The name in the folder's manifest, or None if it has no readable one."""
    try:
        text = read_text(folder / MANIFEST, limit=MANIFEST_SIZE_LIMIT, what="manifest")
        return parse_xml(text, MANIFEST).findtext("name", "").strip() or None
    except SysidError:
        return None


def _search_path(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _packages_below(root: Path) -> Iterator[Path]:
    """As ROS's build tools search: not inside a package, a hidden folder, or one that is marked to be ignored."""
    for path, folders, files in islice(os.walk(root, followlinks=True), MOST_FOLDERS):
        if IGNORE_MARKERS.intersection(files):
            folders.clear()
        elif MANIFEST in files:
            folders.clear()
            yield Path(path)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
