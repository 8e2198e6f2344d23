"""The XML of a description: parsed without entities, with errors that name the line."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from lxml import etree
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.toml import LARGEST

SIZE_LIMIT = 16 * 2**20  # bytes
Element = Any  # lxml has no type annotations
_DECLARATION = re.compile(r"<\?xml\s[^<>]*\?>")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def from_first_tag(text: str) -> str:
    """Without the declaration and any stray text before or after the tags. Lines keep their numbers."""
    start = max(text.find("<"), 0)
    rest = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text[start:], 1)
    return "\n" * text.count("\n", 0, start) + rest.rstrip("\0\x1a")


def parse_xml(text: str, where: str) -> Element:
    """The root element."""
    text = from_first_tag(text)
    if "<!DOCTYPE" in text and "<!ENTITY" in text:
        line = text.count("\n", 0, text.index("<!ENTITY")) + 1
        raise SysidError(f"{where}, line {line}: XML entities are not expanded. Write their values out in full.")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True, strip_cdata=False)
    try:
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        root = None
    # Gazebo's tags often carry a prefix that is never declared, and URDF parsers accept that.
    faults = [fault for fault in parser.error_log.filter_from_errors() if fault.domain_name != "NAMESPACE"]
    if faults or root is None:
        fault = f", line {faults[0].line}: {faults[0].message.strip()}" if faults else ""
        raise SysidError(f"{where}{fault}: this is not well-formed XML. Mend it, or check that it is the right file.")
    for element in root.iter(f"{{{root.nsmap[None]}}}*") if root.nsmap.get(None) else ():
        element.tag = element.tag.rpartition("}")[2]  # URDF parsers ignore a default namespace
    return root


def place(element: Element, where: str) -> str:
    return f"{where}, line {element.sourceline}"


def attribute(element: Element, name: str, where: str) -> str:
    value = element.get(name, "").strip()
    if not value:
        raise SysidError(f'{place(element, where)}: <{element.tag}> lacks its {name}. Add {name}="…".')
    return value


def numbers(element: Element | None, name: str, default: Iterable[float], where: str) -> Array:
    """An attribute that holds as many numbers as `default`, which stands in where it is absent."""
    default = np.array(list(default), float)
    if element is None or element.get(name) is None:
        return default
    text = element.get(name)
    words = text.replace("−", "-").split()
    if len(words) == len(default) and all(_NUMBER.fullmatch(word) and abs(float(word)) <= LARGEST for word in words):
        return np.array([float(word) for word in words])
    if "$" in text:
        advice = "This is xacro: name the file .xacro, or expand it first"
    elif len(default) == 1:
        advice = "Write one number, such as 2.5"
    else:
        advice = f"Write {len(default)} numbers such as 2.5, with spaces between them"
    raise SysidError(f"{place(element, where)}: cannot read {name}={text[:60]!r} of <{element.tag}>. {advice}.")


def number(element: Element | None, name: str, default: float, where: str) -> float:
    return float(numbers(element, name, [default], where)[0])


def spelled(values: ArrayLike) -> str:
    """Numbers as an attribute. Twelve digits keep the torque exact and drop the noise of rounding."""
    return " ".join(f"{value + 0.0:.12g}" for value in np.ravel(np.asarray(values, float)))
