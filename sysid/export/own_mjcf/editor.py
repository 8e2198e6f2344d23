"""Changes to the elements of a model with its includes expanded, made in the files where they are written."""

from collections.abc import Mapping

from lxml import etree

from sysid.errors import SysidError
from sysid.export.splice import Splice
from sysid.robot.formats.mjcf.compiler import compile_model
from sysid.robot.formats.mjcf.document import Document
from sysid.robot.formats.mjcf.tree import read_tree
from sysid.robot.robot import Source
from sysid.robot.xml import Element

_PATHS = {"body": "worldbody//body", "joint": "worldbody//joint", "tendon": "tendon/*", "actuator": "actuator/*"}


class Editor:
    """`model` and `tree` are the file as it was, compiled. `splices` has the files that have changed, by their keys."""

    def __init__(self, source: Source) -> None:
        self.document = Document(source, source.mjcf_path)
        self.root = self.document.root
        self.model = compile_model(self.document).model
        self.tree = read_tree(self.model)
        self.splices: dict[str, Splice] = {}
        self._sections: dict[str, Element] = {}

    @property
    def in_degrees(self) -> bool:
        return self.setting("compiler", "angle") != "radian"

    def setting(self, section: str, name: str) -> str | None:
        """An attribute of <compiler> or <option>, of which the last counts."""
        return next(reversed(self.root.xpath(f"{section}/@{name}")), None)

    def named(self, kind: str, name: str) -> Element:
        found = self.root.xpath(f"{_PATHS[kind]}[@name = $name]", name=name)
        if not found:
            raise SysidError(f"{kind} {name!r} comes from <attach> or <replicate>, and has no element of its own")
        return found[0]

    def reference(self, kind: str, name: str) -> str:
        """The name, for another element to refer to. It is written into the file if we made it up."""
        element = self.named(kind, name)
        if self.document.origins[element].element.get("name") != name:
            self.set(element, {"name": name})
        return name

    def splice(self, key: str) -> Splice:
        if key not in self.splices:
            self.splices[key] = Splice(self.document.texts[key], self.document.trees[key])
        return self.splices[key]

    def set(self, element: Element, attributes: Mapping[str, str]) -> None:
        key, written = self.document.origins[element]
        if attributes:
            self.splice(key).set(written, attributes)

    def unset(self, element: Element, *names: str) -> None:
        key, written = self.document.origins[element]
        for name in names:
            if name in written.attrib:
                self.splice(key).unset(written, name)

    def rename(self, element: Element, tag: str) -> None:
        key, written = self.document.origins[element]
        if tag != written.tag:
            self.splice(key).rename(written, tag)

    def add(self, parent: Element, new: Element) -> None:
        """As its first child."""
        key, written = self.document.origins[parent]
        self.splice(key).add(written, new)

    def append(self, section: str, new: Element) -> None:
        """After all that the model has in such a section, so that those keep their numbers."""
        if existing := self.root.findall(section):
            key, written = self.document.origins[existing[-1]]
            self.splice(key).append(written, new)
        else:
            self._new_section(section).append(new)

    def configure(self, section: str, name: str, value: str) -> None:
        """Set an attribute of <compiler> or <option>."""
        if existing := self.root.xpath(f"{section}[@{name}]") or self.root.findall(section):
            self.set(existing[-1], {name: value})
        else:
            self._new_section(section).set(name, value)

    def _new_section(self, tag: str) -> Element:
        if tag not in self._sections:
            self._sections[tag] = etree.Element(tag)
            key, written = self.document.origins[self.root]
            place = Splice.add if tag in ("compiler", "option") else Splice.append
            place(self.splice(key), written, self._sections[tag])
        return self._sections[tag]
