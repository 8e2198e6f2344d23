"""Text with one nested document a sample: JSON Lines, and the YAML that `ros2 topic echo` and `rostopic echo` print.

Keys become labels, as in `header.stamp.sec` and `position[0]`. Where a document lists its joints' names, those take
the place of the numbers.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sysid.errors import SysidError
from sysid.logs.cell_grid import CUT_OFF, TEXT, LeftOut
from sysid.logs.column_table import MAX_COLUMNS, ColumnTable
from sysid.logs.lines import chunks
from sysid.logs.name_lists import JOINT_NAMES, NAME_KEYS
from sysid.logs.record_table import Record, Records, RecordTable, Value

_LONGEST_YAML = 1 << 15  # characters in a message: 300 joints, and a nesting that the parser's stack can take
_YAML_START = re.compile(r"[\w\"']+:(\s|$)")
_YAML_LINE = re.compile(r"[\w\"']+:(\s|$)| |- ")  # unlike the notices that ROS prints between messages
_WARNING = re.compile(r"WARNING|ERROR|\[(WARN|INFO|ERROR)")
_DAMAGED = "not a whole record"

Document = tuple[int, object]  # its first line, and what was parsed: None if nothing could be


def open_documents(path: Path, head: Sequence[str]) -> ColumnTable | None:
    """The table, if the file's first lines are of one of these formats."""
    lines = [line.strip() for line in head if line.strip() and not line.startswith("#")]
    left_out = LeftOut()
    if 2 * sum(line.startswith("{") and line.rstrip(",").endswith("}") for line in lines) > len(lines):
        return document_table(path, _json_documents(path, left_out), left_out)
    if "---" in lines and 10 * sum(map(_is_yaml, head)) > 8 * len(lines) and any(map(_YAML_START.match, head)):
        return document_table(path, _yaml_documents(path, left_out), left_out)
    if lines[:1] in (["{"], ["["]):
        raise SysidError(
            f"{path}: this is JSON, but not with one sample a line. If it is the log, save it as JSON Lines or CSV."
        )
    return None


def _is_yaml(line: str) -> bool:
    return bool(_YAML_LINE.match(line)) or line == "---"


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    lines = (line.decode() for chunk in chunks(path) for line in chunk.splitlines())
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip() and not line.startswith("#"))


def _json_documents(path: Path, left_out: LeftOut) -> Iterator[Document]:
    for number, line in _lines(path):
        line = line.strip().lstrip("\ufeff").removesuffix(",")
        if line in ("[", "]"):  # an array, written one element a line
            continue
        if not line.startswith("{"):
            left_out.add(TEXT, number)
            continue
        try:
            yield number, json.loads(line)
        except (ValueError, RecursionError):
            yield number, None


def _yaml_documents(path: Path, left_out: LeftOut) -> Iterator[Document]:
    """Each message ends with `---`. One that does not may have lost digits."""
    first, size, lines = 0, 0, list[str]()
    for number, line in _lines(path):
        if line.rstrip() == "---":
            if lines:
                yield first, _parse_yaml("\n".join(lines))
            size, lines = 0, []
        elif not _YAML_LINE.match(line) or _WARNING.match(line):
            left_out.add(TEXT, number)
        else:
            first = first if lines else number
            size += len(line)
            lines.append(line)
        if size > _LONGEST_YAML:
            raise SysidError(
                f"{path}, line {first}: a message may be at most {_LONGEST_YAML >> 10} kB long. Echo /joint_states."
            )
    if lines:
        left_out.add(CUT_OFF, first)


def _parse_yaml(text: str) -> object:
    """Every scalar stays text, and no tag builds an object. YAML 1.1 would take a padded `nsecs: 0012` for octal."""
    import yaml

    try:
        return yaml.load(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None


def document_table(
    path: Path, documents: Iterable[Document], left_out: LeftOut, notices: Sequence[str] = ()
) -> ColumnTable:
    records = Records(str(path))
    names: Sequence[str] = ()  # a logger may list them once, in its first record
    for line, document in documents:
        if isinstance(document, dict):
            names = _joint_names(document) or names
            records.add(_flattened(path, line, _without_twins(document), names))
        else:
            left_out.add(_DAMAGED, line)
    records.flush()
    if not any(records.has_numbers.values()):
        raise SysidError(f"{path}: there are no samples in it. Check that the logger was running.")
    efforts = [label for label in records.has_numbers if label.startswith("effort/")]
    all_nan = not any(records.has_numbers[label] for label in efforts)
    return RecordTable(records, [*left_out.notices(), *notices], kept=efforts if all_nan else ())


def _without_twins(document: dict[str, Any]) -> dict[str, Any]:
    """ROS 2 Humble's controller state has each point twice, under its new name and its old one."""
    if not document.keys() >= {"joint_names", "reference", "feedback"}:
        return document
    return {key: item for key, item in document.items() if key not in ("desired", "actual")}


def _flattened(path: Path, line: int, document: dict[str, Any], names: Sequence[str]) -> Record:
    fields: list[tuple[str, Value]] = []
    nodes: list[tuple[str, Any, Sequence[str]]] = [("", document, names)]  # label, content, the joints' names there
    for label, node, around in nodes:  # which grows as it is walked
        if isinstance(node, dict):
            inside = _joint_names(node) or around
            nodes += [(f"{label}.{key}" if label else key, item, inside) for key, item in node.items()]
        elif isinstance(node, list):
            nodes += [(title, item, ()) for title, item in _entries(label, node, around)]
        else:
            fields.append((label, math.nan if node is None else node))
        if len(nodes) > MAX_COLUMNS:
            raise SysidError(
                f"{path}, line {line}: a record may have at most {MAX_COLUMNS} values. Save one sample a line."
            )
    return Record(line, tuple(label for label, _ in fields), [value for _, value in fields])


def _entries(label: str, items: list[Any], names: Sequence[str]) -> list[tuple[str, Any]]:
    """A list's items with their labels: by a name of their own, by the document's names, or else by number."""
    if items and all(isinstance(item, dict) and _own_name(item) for item in items):
        return [(f"{label}/{_own_name(item)}", item) for item in items]
    if not names:
        return [(f"{label}[{index}]", item) for index, item in enumerate(items)]
    if items is names or len(items) != len(names):  # nothing says whose values such a list has
        return []
    return sorted(zip((f"{label}/{name}" for name in names), items, strict=True), key=lambda entry: entry[0])


def _own_name(item: dict[str, Any]) -> str:
    return next((item[key] for key in ("name", "joint", "joint_name") if isinstance(item.get(key), str)), "")


def _joint_names(node: dict[str, Any]) -> Sequence[str]:
    for key, item in node.items():
        is_names = isinstance(item, list) and item and isinstance(item[0], str)
        if is_names and (JOINT_NAMES.fullmatch(key) or key.lower() in NAME_KEYS):
            return item
    return ()
