"""The files of an edited model, so that it finds what it includes and its assets from its new place."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from sysid.export.mesh_paths import path_from
from sysid.export.own_mjcf.editor import Editor
from sysid.export.written import Written
from sysid.files import read_text
from sysid.notices import Notice
from sysid.robot.formats.mjcf.document import MAIN, Document
from sysid.robot.xml import SIZE_LIMIT
from sysid.wording import listed

_DIRECTORIES = ("assetdir", "meshdir", "texturedir")
_ASSETS = "//*[@file and not(self::model)] | asset/texture[@*[starts-with(name(), 'file')]]"


def files_of(editor: Editor, path: Path) -> Written:
    """An included file that has changed is copied: for out.xml, parts/arm.xml becomes out.parts.arm.xml.

    The others stay where they are, unless the model moves to another folder or they are no longer as they were.
    """
    document, back = editor.document, way_back(editor.document.folder, path)
    notices = _move_directories(editor, back) if back != "." else []
    copies: dict[str, Path] = {}
    for key in _included(document, MAIN):  # each after those that it includes
        includes = (document.includes[element] for element in document.trees[key].iter("include"))
        if back != "." or key in editor.splices or any(own in copies for own in includes) or _is_gone(document, key):
            name = ".".join(part for part in key.replace(":", "").split("/") if part.strip("."))
            while (copy := path.with_name(f"{path.stem}.{name}")) in copies.values():
                name = f"_{name}"
            copies[key] = copy
    _repoint(editor, copies, back)
    if copies:
        names = listed((copy.name for copy in copies.values()), 4)
        notices.append(Notice("included-files", f"It includes new copies of your files, which go with it: {names}."))
    return Written(editor.splice(MAIN).text(), notices, {copy: editor.splice(k).text() for k, copy in copies.items()})


def way_back(folder: Path, path: Path) -> str:
    """The description's folder, as the file at `path` names it."""
    return path_from(path.parent, Path(os.path.realpath(folder)))


def _included(document: Document, key: str) -> Iterator[str]:
    for element in document.trees[key].iter("include"):
        yield from _included(document, document.includes[element])
        yield document.includes[element]


def _is_gone(document: Document, key: str) -> bool:
    file = document.folder / key
    return not file.is_file() or read_text(file, limit=SIZE_LIMIT, what="description") != document.texts[key]


def _repoint(editor: Editor, copies: Mapping[str, Path], back: str) -> None:
    """What the written files name: includes, attached models, and assets that lay beside an included file."""
    document = editor.document
    for key in (MAIN, *copies):
        for element in document.trees[key].xpath("//include | //model[@file]"):
            target = document.includes[element]
            name = copies[target].name if target in copies else posixpath.normpath(posixpath.join(back, target))
            if name != element.get("file"):
                editor.splice(key).set(element, {"file": name})
    for asset in document.root.xpath("asset/*[@file and not(self::model)]"):
        directory, file = document.folder / document.directory(asset), document.asset_path(asset)
        is_moved = document.origins[asset].key in copies
        if is_moved and file.is_file() and not (directory / asset.get("file")).is_file():
            editor.set(asset, {"file": path_from(directory, Path(os.path.realpath(file)))})


def _move_directories(editor: Editor, back: str) -> list[str]:
    if not editor.root.xpath(_ASSETS):
        return []
    stated = {name: editor.setting("compiler", name) for name in _DIRECTORIES}
    if stated["assetdir"] is None:
        stated["meshdir"] = stated["meshdir"] or ""
        if editor.root.xpath("asset/texture"):
            stated["texturedir"] = stated["texturedir"] or ""
    for name, directory in stated.items():
        if directory is not None:
            editor.configure("compiler", name, posixpath.normpath(posixpath.join(back, directory.replace("\\", "/"))))
    return [Notice("mesh-paths", f"Its meshes and textures stay where they are, and are looked for under {back}.")]
