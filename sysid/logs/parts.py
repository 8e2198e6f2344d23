"""A log that is split over several files, or over several lines a sample."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sysid.errors import SysidError
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import Block, ColumnTable, gather


def find_parts(path: Path, options: ColumnMap) -> dict[str, Path]:
    """The file of "time", "position", "effort" and "command". `path` is one of them, or their folder.

    A * in the names stands for the same text in each, so that one map serves many runs.
    """
    names = {"time": options.time_file, "position": options.position_file, "effort": options.effort_file}
    names["command"] = options.command_file
    names = {signal: name for signal, name in names.items() if name}
    in_folder = bool(names) and os.path.isdir(path)
    folder = path if in_folder else path.parent
    run = _run(path, [name for name in names.values() if "*" in name], in_folder)
    parts = {signal: folder / name.replace("*", run) for signal, name in names.items()}
    among = in_folder or os.path.realpath(path) in map(os.path.realpath, parts.values())
    if not among and "position" in parts and ("effort" in parts or "command" in parts):
        raise SysidError(
            f"{path}: the column map reads the log from {', '.join(names.values())}, and this is none of them. "
            "Name one of those files or their folder, or change the map."
        )
    position = parts.get("position", path)
    effort = position if "command" in parts else path
    return {"time": position, "position": position, "effort": effort, "command": position} | parts


def _star(pattern: str, name: str) -> str | None:
    before, _, after = pattern.partition("*")
    match = re.fullmatch(f"{re.escape(before)}(.*){re.escape(after)}", name)
    return match[1] if match else None


def _run(path: Path, patterns: list[str], in_folder: bool) -> str:
    """The text that * stands for."""
    if not patterns:
        return ""
    names = glob.glob("*", root_dir=path) if in_folder else [path.name]
    runs = {run for name in names for pattern in patterns if (run := _star(pattern, name)) is not None}
    if len(runs) != 1:
        found = f"several runs fit ({', '.join(sorted(runs)[:10])})" if runs else "nothing fits"
        raise SysidError(f"{path}: {found} {' or '.join(patterns)} from the column map. Name one file of one run.")
    return runs.pop()


class FoldedTable(ColumnTable):
    """One value a line, and one line for each joint in turn."""

    def __init__(self, table: ColumnTable, lines: int) -> None:
        if len(table.labels) != 1:
            raise SysidError(
                f"{table.name}: lines_per_sample is for one value a line, and this has {len(table.labels)}. Remove it."
            )
        super().__init__(table.name, [""] * lines, table.rows // lines)
        self._table = table

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        values, lines = gather(self._table, [0], clocks=0).values[:, 0], len(self.labels)
        if len(values) % lines:
            raise SysidError(
                f"{self.name}: its {len(values)} values do not make whole samples of {lines} lines. "
                "Check lines_per_sample, and remove an unfinished last sample."
            )
        self.notices += self._table.notices
        yield [values[column::lines] for column in columns]
