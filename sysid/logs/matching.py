"""The one place that matches columns to joints: by name, else by number, and measured before desired."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sysid.errors import SysidError, unknown
from sysid.logs.column_map import Choice
from sysid.logs.column_table import MAX_COLUMNS, ColumnTable
from sysid.logs.labels import Label, Role, Vocabulary
from sysid.logs.numbering import described_joints, readings, series
from sysid.robot.robot import Robot
from sysid.wording import counted


class Column(NamedTuple):
    place: int
    title: str
    label: Label


class UnnamedColumns(Exception):
    """They hold the quantity, but neither name nor number the joints, so only the user can give their order."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns


class NoColumns(SysidError):
    """No column holds the quantity at all."""


def labelled(table: ColumnTable, joints: Sequence[str] = ()) -> list[Column]:
    vocabulary = Vocabulary(joints)
    return [Column(place, table.title(place), vocabulary.read(text)) for place, text in enumerate(table.labels)]


def span(columns: Sequence[Column]) -> str:
    titles = [column.title for column in columns]
    return ", ".join(titles) if len(titles) < 3 else f"{titles[0]} … {titles[-1]}"


def chosen(table: ColumnTable, choice: Choice) -> tuple[list[int], bool]:
    """The places of the columns that the user chose, and whether they were listed one by one."""
    places, listed = [], True
    for item in choice:
        if item in table.labels and table.labels.count(str(item)) == 1:
            places.append(table.labels.index(str(item)))
        elif numbers := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", str(item).strip()):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            if not 1 <= first <= last <= min(len(table.labels), MAX_COLUMNS):
                raise SysidError(f"{table.name}: there is no column {item}. Count them from 1 to {len(table.labels)}.")
            places += range(first - 1, last)
        else:
            found = _fitting(table, str(item).strip())
            places, listed = places + found, listed and len(found) == 1 and "*" not in str(item)
    if len(set(places)) < len(places):
        raise SysidError(f"{table.name}: {', '.join(map(str, choice))} names a column twice. Name each once.")
    return places, listed or len(choice) > 1


def _fitting(table: ColumnTable, pattern: str) -> list[int]:
    """By a pattern with *, which may leave out the unit, or by an array's name."""
    glob = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    for ending in ("", " [[(]*[])]", "[[]*]"):
        if found := [place for place, label in enumerate(table.labels) if fnmatchcase(label, glob + ending)]:
            return found
    raise unknown("column", pattern, map(table.title, range(len(table.labels))), table.name)


class Matcher:
    """Finds one quantity, "position", "effort" or "command", in one table."""

    def __init__(self, table: ColumnTable, robot: Robot, quantity: str) -> None:
        self._table, self._robot, self._quantity = table, robot, quantity

    def match(self, choice: Choice, *, own_file: bool, clock: Sequence[int]) -> dict[str, Column]:
        """A column for each joint that has one. In a file of its own, labels need not name the quantity."""
        columns = labelled(self._table, described_joints(self._robot))
        if choice:
            places, listed = chosen(self._table, choice)
            columns = [columns[place] for place in places]
            if listed or not any(column.label.joint or column.label.numbers for column in columns):
                return self._in_order(columns)
        else:
            columns = [column for column in columns if column.place not in clock]
            if own_file and columns and not any(self._table.labels):
                return self._in_order(columns)
            find = self._goals if self._quantity == "command" else self._candidates
            columns = find(columns, own_file)
        named = [column for column in columns if column.label.joint]
        others = [column for column in columns if not column.label.joint and column.label.numbers]
        if not named or self._counts_otherwise(named, others):
            return self._by_number(columns)
        return self._by_number(others) if _numbers_are_better(named, others) else self._by_name(named)

    def _goals(self, columns: list[Column], own_file: bool) -> list[Column]:
        """Positions that were asked for; else, in a file of their own, any; else goals that do not say of what."""
        positions = [column for column in columns if column.label.quantity == "position"]
        unsaid = [column for column in columns if not column.label.quantity]
        found = [column for column in positions if column.label.goal]
        if own_file:
            found = found or positions or [column for column in unsaid if column.label.joint or column.label.numbers]
        found = found or [column for column in unsaid if column.label.goal]
        if not found:
            raise self._absent()
        return found

    def _absent(self) -> NoColumns:
        return NoColumns(
            f"{self._table.name}: no column holds the joints' {self._quantity}. It has: {self._table.listing()}. "
            f"Choose them with --{self._quantity}, or name the file that has them with --{self._quantity}-file."
        )

    def _candidates(self, columns: list[Column], own_file: bool) -> list[Column]:
        found = [column for column in columns if column.label.quantity == self._quantity]
        if own_file and not found:
            found = [c for c in columns if not c.label.quantity and (c.label.joint or c.label.numbers)]
        if not found:
            raise self._absent()
        usable = [column for column in found if column.label.role != Role.DESIRED]
        if not usable:
            raise NoColumns(
                f"{self._table.name}: its only {self._quantity} is a desired one ({span(found)}), not a measurement. "
                f"Log the measured one, or take this one all the same with --{self._quantity} {_pattern(found)}."
            )
        return usable

    def _in_order(self, columns: list[Column]) -> dict[str, Column]:
        if len(columns) == self._robot.size:
            return dict(zip(self._robot.joint_names, columns, strict=True))
        if len({column.label.joint for column in columns} - {""}) == len(columns):
            return {column.label.joint: column for column in columns}
        return self._assigned(dict(enumerate(columns, 1)))

    def _by_name(self, named: list[Column]) -> dict[str, Column]:
        rivals: dict[str, list[list[Column]]] = {}
        for column in named:
            if column.label.joint in self._robot.joint_names:
                rivals.setdefault(column.label.joint, []).append([column])
        if not rivals:
            raise SysidError(
                f"{self._table.name}: its {self._quantity} ({span(named)}) is that of locked joints only. "
                "Choose the logged joints with --joints."
            )
        return {joint: self._best(groups)[0] for joint, groups in rivals.items()}

    def _counts_otherwise(self, named: list[Column], others: list[Column]) -> bool:
        """Whether the log counts joint0, joint1 where the robot counts joint1, joint2, or the other way round."""
        numbered = series(self._robot.joint_names)
        if len(numbered) != 1 or len(numbered[0]) != self._robot.size:
            return False
        first, last = min(numbered[0]), max(numbered[0])
        absent, stray = (last, 0) if first == 1 else (first, last + 1)
        lacking = set(self._robot.joint_names) - {column.label.joint for column in named}
        return lacking == {numbered[0][absent]} and any(column.label.numbers[-1] == stray for column in others)

    def _by_number(self, columns: list[Column]) -> dict[str, Column]:
        vocabulary, families = Vocabulary(), dict[tuple[object, ...], list[Column]]()
        for column in columns:
            label = vocabulary.read(self._table.labels[column.place])
            key = (label.role, label.extra, label.current, len(label.numbers))
            families.setdefault(key, []).append(column._replace(label=label))
        groups = list(families.values())
        numbered = [group for group in groups if group[0].label.numbers]
        if not numbered and self._robot.size > 1:
            raise UnnamedColumns(columns)
        family = self._best(numbered or groups)
        varying = [values for values in zip(*(c.label.numbers for c in family), strict=True) if len(set(values)) > 1]
        if len(family) == 1:
            return self._assigned({(*family[0].label.numbers[-1:], 1)[0]: family[0]})
        if len(varying) != 1 or len(set(varying[0])) < len(family):
            alike: dict[str, list[Column]] = {}
            for column in family:
                alike.setdefault(_pattern([column]), []).append(column)
            raise self._ambiguous(list(alike.values()))
        return self._assigned(dict(zip(varying[0], family, strict=True)))

    def _assigned(self, columns: dict[int, Column]) -> dict[str, Column]:
        numbers = sorted(columns)
        ordered = [columns[number] for number in numbers]
        ways = readings(numbers, self._robot)
        if len(ways) == 1:
            return dict(zip(ways[0], ordered, strict=True))
        candidates = " or ".join(", ".join(way) for way in ways or [list(self._robot.joint_names)])
        raise SysidError(
            f"{self._table.name}: it has {counted(len(columns), self._quantity + ' column')} "
            f"({span(ordered)}), and the robot has {self._robot.size} joints, so it is not certain which is which. "
            f"The candidates are {candidates}. If no column is missing, name the logged joints with --joints, "
            f"or list one column a joint with --{self._quantity}."
        )

    def _best(self, groups: list[list[Column]]) -> list[Column]:
        """The group that beats every other: no worse in role, with no stranger words, and better in one of the two."""

        def beats(a: Label, b: Label) -> bool:
            mine, theirs = (x.extra | set(map(str, x.numbers if x.joint else ())) for x in (a, b))
            if a.role < b.role > Role.PLAIN:
                mine -= {"motor", "raw", "sensor"}
            return a.role <= b.role and mine <= theirs and (a.role, mine) != (b.role, theirs)

        best = min(groups, key=lambda group: (group[0].label.role, len(group[0].label.extra), len(group[0].title)))
        rivals = [group for group in groups if group is not best and not beats(best[0].label, group[0].label)]
        if rivals:
            raise self._ambiguous([best, *rivals])
        return best

    def _ambiguous(self, groups: list[list[Column]]) -> SysidError:
        return SysidError(
            f"{self._table.name}: the {self._quantity} could be {' or '.join(map(span, groups[:10]))}. "
            f"Choose with --{self._quantity}, as in --{self._quantity} {_pattern(groups[0])}, or by column numbers."
        )


def _numbers_are_better(named: list[Column], numbered: list[Column]) -> bool:
    """Whether plainly numbered columns cover more joints than those with names, or are the only measured ones."""
    plain = [column.label for column in numbered if not column.label.extra and column.label.role <= Role.PLAIN]
    more = len({label.numbers for label in plain}) > len({column.label.joint for column in named})
    return more or (bool(plain) and all(column.label.role > Role.PLAIN for column in named))


def _pattern(columns: Sequence[Column]) -> str:
    """A pattern for columns like these, quoted for a shell."""
    title, joint = columns[0].title, columns[0].label.joint
    return repr(title.replace(joint, "*") if joint and joint in title else re.sub(r"\d+(?=\D*$)", "*", title))
