"""Changes to XML text that leave every other character as it was, so that a diff shows only what changed."""

import re
from collections.abc import Mapping
from xml.sax.saxutils import quoteattr

from lxml import etree

from sysid.robot.xml import Element, from_first_tag

_MARKUP = re.compile(r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<[!/][^<>]*|(<(?:[^>"']|"[^"]*"|'[^']*')*>)""", re.S)
_ATTRIBUTE = re.compile(r"""(\s+)([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')""")
_OPENING = re.compile(r"""<\?xml\s+version\s*=\s*["']1\.0["'](\s+encoding\s*=\s*["']utf-8["'])?\s*\?>""", re.I)


class Splice:
    """A document's text, with `root` its parsed tree. Only start tags are rewritten; new children follow them."""

    def __init__(self, text: str, root: Element) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        opening = _OPENING.match(text)
        self._opening = opening[0] if opening else '<?xml version="1.0" encoding="utf-8"?>' + self._newline
        self._text = text[opening.end() :].rstrip("\0\x1a") if opening else from_first_tag(text).lstrip()
        tags = (match for match in _MARKUP.finditer(self._text) if match[1])
        self._tags = dict(zip(root.iter(etree.Element), tags, strict=True))
        self._attributes: dict[Element, dict[str, str | None]] = {}
        self._children: dict[Element, list[Element]] = {}

    def set(self, element: Element, attributes: Mapping[str, str]) -> None:
        self._attributes.setdefault(element, {}).update(attributes)

    def unset(self, element: Element, name: str) -> None:
        self._attributes.setdefault(element, {})[name] = None

    def add(self, parent: Element, new: Element) -> None:
        self._children.setdefault(parent, []).append(new)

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
        parts, done = [self._opening], 0
        for element, tag in self._tags.items():
            if element in self._attributes or element in self._children:
                parts += [self._text[done : tag.start()], self._rewritten(element, tag)]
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
        start = text.rstrip("/> \t\r\n")
        added = "".join(f" {name}={quoteattr(value)}" for name, value in pending.items() if value is not None)
        text = start + added + text[len(start) :]
        if element not in self._children:
            return text
        line = self._text[self._text.rfind("\n", 0, tag.start()) + 1 : tag.start()]
        margin = self._newline + line[: len(line) - len(line.lstrip())]
        written = "".join(etree.tostring(new, encoding="unicode", pretty_print=True) for new in self._children[element])
        children = "".join(f"{margin}  {row}" for row in written.splitlines())
        return f"{text[:-2].rstrip()}>{children}{margin}</{element.tag}>" if text.endswith("/>") else text + children
