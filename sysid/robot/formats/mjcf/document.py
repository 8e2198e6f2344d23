"""An MJCF and the files that it includes, as one tree whose elements know where they are written."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.robot.robot import Source
from sysid.robot.xml import SIZE_LIMIT, Element, attribute, parse_xml, place

MAIN = ""  # the key of the file that the user named
FILE_LIMIT = 200
_COMMENT = re.compile(r"<!--.*?-->", re.S)
# What we refer to by name, and so give a name to where it has none.
_NAMED = {"body": "//body", "joint": "//worldbody//joint", "tendon": "/*/tendon/*", "actuator": "/*/actuator/*"}


class Origin(NamedTuple):
    key: str  # of the file: its path from the main file's folder
    element: Element  # in that file's own tree


class Document:
    """`root` is the model with every <include> expanded, and `attached` holds the models of its <model> assets.

    Included files are taken from `source.includes`, or, with `from_disk`, read. `texts` has them afterwards.
    """

    def __init__(self, source: Source, where: str, *, from_disk: bool = False) -> None:
        self.where = where
        self.folder = Path(source.mjcf_path).parent
        self.texts: dict[str, str] = {MAIN: source.mjcf}
        self.trees: dict[str, Element] = {}
        self.origins: dict[Element, Origin] = {}
        self.includes: dict[Element, str] = {}  # each <include> and <model> as it is written, and the key of its file
        self.attached: dict[str, Element] = {}
        self._stored: Mapping[str, str] | None = None if from_disk else source.includes
        self.root = self._model(MAIN, ())
        for tag, path in _NAMED.items():
            _name_all(self.root.xpath(path), tag)

    def place(self, element: Element) -> str:
        """The file and line of an element of `root`."""
        key, written = self.origins[element]
        return place(written, self._title(key))

    def directory(self, element: Element) -> str:
        """Where an asset's file is looked for first, from its model's folder: meshdir, texturedir or assetdir."""
        own = "texturedir" if element.tag == "texture" else "meshdir"
        found = ""
        for compiler in element.getroottree().getroot().iterchildren("compiler"):
            found = compiler.get(own, compiler.get("assetdir", found))
        return found.replace("\\", "/")

    def asset_path(self, element: Element, name: str = "file") -> Path:
        """The file that an asset's attribute means: in its directory, or else beside the file that names it."""
        root = element.getroottree().getroot()
        file = element.get(name).replace("\\", "/")
        if root.xpath("compiler[@strippath][last()]/@strippath") == ["true"]:
            file = posixpath.basename(file)
        usual = self.folder / posixpath.dirname(self.origins[root].key) / self.directory(element) / file
        beside = self.folder / posixpath.dirname(self.origins[element].key) / file
        return beside if os.path.isfile(beside) and not os.path.isfile(usual) else usual

    def _model(self, key: str, outer: tuple[str, ...]) -> Element:
        written = self._parsed(key)
        if written.tag != "mujoco":
            raise SysidError(
                f"{place(written, self._title(key))}: an MJCF starts with <mujoco>, not <{written.tag}>. "
                "Name the model's main file."
            )
        (root,) = self._expanded(written, key, key, {key})
        for asset in root.iterfind("asset/model"):
            own, element = self.origins[asset]
            target = self._find(element, own, key)
            if target in (*outer, key):
                raise SysidError(f"{self.place(asset)}: this model contains itself. Remove the <model>.")
            if target not in self.attached:
                self.attached[target] = self._model(target, (*outer, key))
            asset.set("file", target)
        return root

    def _expanded(self, element: Element, key: str, model: str, seen: set[str]) -> Iterator[Element]:
        """A copy of an element, or for an <include> copies of what it stands for."""
        if element.tag == "include":
            target = self._find(element, key, model)
            if target in seen:
                where = place(element, self._title(key))
                raise SysidError(f"{where}: {target} is included twice, which MuJoCo refuses. Include it once.")
            seen.add(target)
            for child in self._parsed(target).iterchildren(etree.Element):
                yield from self._expanded(child, target, model, seen)
            return
        copy = etree.Element(element.tag, element.attrib)
        self.origins[copy] = Origin(key, element)
        for child in element.iterchildren(etree.Element):
            copy.extend(self._expanded(child, key, model, seen))
        yield copy

    def _find(self, element: Element, key: str, model: str) -> str:
        """MuJoCo looks beside the model's main file, and then beside the file that names this one."""
        name = attribute(element, "file", self._title(key)).replace("\\", "/")
        for beside in (model, key):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(beside), name))
            if self._fetch(target):
                self.includes[element] = target
                return target
        where = place(element, self._title(key))
        raise SysidError(f"{where}: there is no file {name!r}. Put it beside the model, or mend the path.")

    def _fetch(self, key: str) -> bool:
        """Whether the file is there. Its text is then among `texts`."""
        if key in self.texts:
            return True
        if self._stored is None and os.path.isfile(self.folder / key):
            self.texts[key] = read_text(self.folder / key, limit=SIZE_LIMIT, what="description")
        elif self._stored is not None and key in self._stored:
            self.texts[key] = self._stored[key]
        if len(self.texts) > FILE_LIMIT or sum(map(len, self.texts.values())) > SIZE_LIMIT:
            raise SysidError(
                f"{self.where}: with what it includes, it is over {FILE_LIMIT} files or {SIZE_LIMIT >> 20} MB. "
                "Keep only the arm."
            )
        return key in self.texts

    def _parsed(self, key: str) -> Element:
        if key not in self.trees:
            self.trees[key] = parse_xml(without_comments(self.texts[key]), self._title(key))
        return self.trees[key]

    def _title(self, key: str) -> str:
        return str(self.folder / key) if key else self.where


def without_comments(text: str) -> str:
    """Lines keep their numbers. MuJoCo lets a comment hold a double hyphen, which XML forbids."""
    end = text.rfind("-->") + 3  # so that an unclosed comment is not searched to the end again and again
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text[:end]) + text[end:]


def _name_all(elements: list[Element], stem: str) -> None:
    """The third joint, if it has no name, becomes joint3."""
    taken = {element.get("name") for element in elements}
    for number, element in enumerate(elements, 1):
        if not element.get("name"):
            name = f"{stem}{number}"
            while name in taken:
                name += "_"
            element.set("name", name)
