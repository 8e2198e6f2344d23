"""Changes to XML text that leave every other character as it was, so that a diff shows only what changed."""

import re
from collections.abc import Mapping
from xml.sax.saxutils import quoteattr

from lxml import etree

from sysid.robot.xml import Element, from_first_tag

_MARKUP = re.compile(r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<![^<>]*|(<(?:[^>"']|"[^"]*"|'[^']*')*>)""", re.S)
_ATTRIBUTE = re.compile(r"""(\s+)([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')""")
_OPENING = re.compile(r"""<\?xml\s+version\s*=\s*["']1\.0["'](\s+encoding\s*=\s*["']utf-8["'])?\s*\?>""", re.I)


class Splice:
    """A document's text, with `root` its parsed tree. Only tags are rewritten, and new children added."""

    def __init__(self, text: str, root: Element) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        opening = _OPENING.match(text)
        self._opening = opening[0] if opening else ""
        if not opening and "<?xml" in text:  # it names another encoding than the one that we write
            self._opening = '<?xml version="1.0" encoding="utf-8"?>' + self._newline
        self._text = text[opening.end() :].rstrip("\0\x1a") if opening else from_first_tag(text).lstrip()
        self._tags: dict[Element, re.Match[str]] = {}
        self._end_tags: dict[Element, re.Match[str]] = {}
        elements = root.iter(etree.Element)
        unclosed: list[Element] = []
        for tag in (match for match in _MARKUP.finditer(self._text) if match[1]):
            if tag[0].startswith("</"):
                self._end_tags[unclosed.pop()] = tag
                continue
            self._tags[element := next(elements)] = tag
            if not tag[0].endswith("/>"):
                unclosed.append(element)
        self._names: dict[Element, str] = {}
        self._attributes: dict[Element, dict[str, str | None]] = {}
        self._children: dict[Element, list[Element]] = {}
        self._last_children: dict[Element, list[Element]] = {}

    def set(self, element: Element, attributes: Mapping[str, str]) -> None:
        self._attributes.setdefault(element, {}).update(attributes)

    def unset(self, element: Element, name: str) -> None:
        self._attributes.setdefault(element, {})[name] = None

    def rename(self, element: Element, tag: str) -> None:
        self._names[element] = tag

    def add(self, parent: Element, new: Element) -> None:
        """Before the children that it has."""
        self._children.setdefault(parent, []).append(new)

    def append(self, parent: Element, new: Element) -> None:
        """After the children that it has."""
        (self._last_children if parent in self._end_tags else self._children).setdefault(parent, []).append(new)

    def merge(self, parent: Element, new: Element) -> None:
        """Give the child of `parent` that has the tag of `new` its attributes and children; add it if there is none."""
        old = parent.find(new.tag)
        if old is None:
            self.add(parent, new)
            return
        self.set(old, new.attrib)
        for child in new:
            self.merge(old, child)

    def text(self) -> str:
        starts = {*self._attributes, *self._children, *self._names}
        ends = {*self._last_children, *self._names} & self._end_tags.keys()
        changes = [(self._tags[element], self._rewritten(element, self._tags[element])) for element in starts]
        changes += [(self._end_tags[element], self._closed(element)) for element in ends]
        parts, done = [self._opening], 0
        for tag, new in sorted(changes, key=lambda change: change[0].start()):
            parts += [self._text[done : tag.start()], new]
            done = tag.end()
        return "".join([*parts, self._text[done:]])

    def _rewritten(self, element: Element, tag: re.Match[str]) -> str:
        pending = dict(self._attributes.get(element, {}))

        def changed(attribute: re.Match[str]) -> str:
            space, name, equals, _ = attribute.groups()
            if name not in pending:
                return attribute[0]
            value = pending.pop(name)
            return "" if value is None else space + name + equals + quoteattr(value)

        text = _ATTRIBUTE.sub(changed, tag[0])
        own_tag = self._names.get(element, element.tag)
        text = text.replace(element.tag, own_tag, 1)
        start = text.rstrip("/> \t\r\n")
        added = "".join(f" {name}={quoteattr(value)}" for name, value in pending.items() if value is not None)
        text = start + added + text[len(start) :]
        if element not in self._children:
            return text
        margin = self._margin(element)
        children = "".join(f"{margin}  {row}" for row in _rows(self._children[element]))
        return f"{text[:-2].rstrip()}>{children}{margin}</{own_tag}>" if text.endswith("/>") else text + children

    def _closed(self, element: Element) -> str:
        """What takes the place of its end tag."""
        children = "".join(f"  {row}{self._margin(element)}" for row in _rows(self._last_children.get(element, [])))
        return f"{children}</{self._names.get(element, element.tag)}>"

    def _margin(self, element: Element) -> str:
        """A new line, indented as the one on which the element starts."""
        start = self._tags[element].start()
        line = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        return self._newline + line[: len(line) - len(line.lstrip())]


def _rows(elements: list[Element]) -> list[str]:
    return "".join(etree.tostring(new, encoding="unicode", pretty_print=True) for new in elements).splitlines()
