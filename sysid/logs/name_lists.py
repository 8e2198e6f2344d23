"""The lists in a file that say which joint, or which signal, each column of a matrix holds.

No such list is passed over in silence: columns would then be taken in the wrong order.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sysid.notices import Notice

JOINT_NAMES = re.compile(
    r"(joint|jnt|dof|axis|motor|actuator)s?[_ ]?(names?|labels?|list|order|ids?|index|indices)|joints", re.IGNORECASE
)
NAME_KEYS = ("name", "names")  # which may as well be those of something else
COLUMN_NAMES = re.compile(r"columns|col(umn)?[_ ]?(names|labels)|headers?|labels", re.IGNORECASE)
_OWN_SUFFIX = re.compile(r"[_./]?(names?|labels)", re.IGNORECASE)  # as in q_names, beside q


class NameList(NamedTuple):
    name: str  # with the structures or groups that it is in
    texts: tuple[str, ...]  # empty if they cannot be read
    owner: str = ""  # the array that it is an attribute of


class Naming(NamedTuple):
    """What the file says of one array's columns."""

    titles: list[str]
    fault: str = ""  # why the array must not be used
    doubt: str = ""  # a notice, if it is used


def split_name(name: str) -> tuple[str, str]:
    """The structures or groups that something is in, with the last separator, and its own name."""
    start = max(name.rfind("."), name.rfind("/")) + 1
    return name[:start], name[start:]


def split_names(text: str) -> list[str]:
    """Names in one text, as in `a, b` or `["a", "b"]`."""
    return re.findall(r"[^\s,;'\"\[\]]+", text)


def name_columns(array: str, width: int, lists: Sequence[NameList]) -> Naming:
    """By the nearest list of the right length, or else by number."""
    numbered = [f"{array}[{index}]" if array else "" for index in range(width)]
    fitting = [names for names in lists if len(names.texts) == width]
    usable = [names for names in fitting if _lists_joints(names, array) or _lists_columns(names, array)]
    if usable:
        nearest = max(_nearness(names, array) for names in usable)
        first, *rivals = (names for names in usable if _nearness(names, array) == nearest)
        for rival in rivals:
            if rival.texts != first.texts and _lists_joints(rival, array) == _lists_joints(first, array):
                return Naming(numbered, fault=f"both {first.name!r} and {rival.name!r} name the columns of {array!r}")
        if _lists_joints(first, array):
            return Naming([f"{array}/{text}" for text in first.texts])
        return Naming(list(first.texts))
    doubts = []
    for names in lists:
        key = split_name(names.name)[1]
        stated = f"has {len(names.texts)} names" if names.texts else "cannot be read as one list of names"
        mismatch = f"{names.name!r} {stated}, and {array!r} has {width} columns"
        if JOINT_NAMES.fullmatch(key) or (not names.texts and _lists_joints(names, array)):
            return Naming(numbered, fault=mismatch)
        if names in fitting or (key.lower() in NAME_KEYS and len(names.texts) > 1):
            shown = ", ".join(names.texts)[:100]
            doubts.append(
                Notice(
                    "joint-names",
                    f"Did not take {names.name!r} ({shown}) for joints. If it names them, call it joint_names.",
                )
            )
    return Naming(numbered, doubt=" ".join(doubts))


def unused_listing(above: Sequence[Sequence[str]], labels: Sequence[str]) -> list[str]:
    """A notice if a row above a table's samples lists joints, as `# joint_names: b, a` does, that no label names."""
    for row in above:
        key, *names = split_names(re.sub(r"[#%:=]", " ", " ".join(row)[:1000])) or [""]
        if key.lower() == "joint" and names:  # "joint order"
            key += names.pop(0)
        if JOINT_NAMES.fullmatch(key) and len(names) > 1 and not any(names[0] in label for label in labels):
            return [
                Notice(
                    "joint-names",
                    f"The file lists its joints as {', '.join(names)[:100]}, but its columns were not matched by that "
                    "list. If the robot has another order, list the columns in it with --position and --effort.",
                )
            ]
    return []


def _is_own(names: NameList, array: str) -> bool:
    if names.owner or not array:
        return bool(array) and names.owner == array
    return names.name.startswith(array) and bool(_OWN_SUFFIX.fullmatch(names.name, len(array)))


def _lists_joints(names: NameList, array: str) -> bool:
    scope, key = split_name(names.name)
    if JOINT_NAMES.fullmatch(key):
        return True
    if key.lower() in NAME_KEYS:
        return array.startswith(scope)
    return _is_own(names, array) and not COLUMN_NAMES.fullmatch(key)


def _lists_columns(names: NameList, array: str) -> bool:
    scope, key = split_name(names.name)
    return bool(COLUMN_NAMES.fullmatch(key)) and array.startswith(scope)


def _nearness(names: NameList, array: str) -> tuple[bool, int]:
    """The array's own list first, and then that of the innermost structure around it."""
    scope = split_name(names.name)[0]
    return _is_own(names, array), len(scope) if array.startswith(scope) else -1
