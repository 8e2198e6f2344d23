"""The notices of many logs in a few lines."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from sysid.notices import kind_of
from sysid.wording import counted

_MOST = 12  # lines

# Notices of these kinds say which column or joint is meant, so one cannot stand as an example for another.
_PARTICULAR = {"", "columns", "stray-columns", "joint-names", "bench", "dead", "current", "command"}


def condensed(logs: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """From each log's name and notices. Those of one kind are given once, by an example."""
    groups: dict[Hashable, dict[str, str]] = {}
    for name, notices in logs:
        seen: Counter[str] = Counter()
        for notice in notices:
            kind = kind_of(notice)
            seen[kind] += 1
            key = notice if kind in _PARTICULAR else (kind, seen[kind])
            groups.setdefault(key, {}).setdefault(name, notice)
    lines = [_line(group) for group in sorted(groups.values(), key=len, reverse=True)]
    if len(lines) <= _MOST:
        return lines
    return [*lines[: _MOST - 1], f"And {len(lines) - _MOST + 1} more, which --json lists."]


def _line(notices: dict[str, str]) -> str:
    """`notices` are by their logs' names."""
    name, example = next(iter(notices.items()))
    others = len(notices) - 1
    if not others:
        return f"{name}: {example}"
    if len(set(notices.values())) == 1:
        return f"{name} and {others} more: {example}"
    return f"{name}: {example} Likewise in {counted(others, 'other log')}."
