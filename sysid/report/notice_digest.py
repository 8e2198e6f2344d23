"""The notices of many logs in a few lines."""

import re
from collections.abc import Iterable, Sequence

_MOST = 12  # lines
_AMOUNT = re.compile(r"(?<![\w'\"])\d[\d.]*(, [\d.]+)*")  # and not the 1 of joint1


def condensed(logs: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """From each log's name and notices. Those that differ only in their amounts are given once, by an example."""
    groups: dict[str, dict[str, str]] = {}
    for name, notices in logs:
        for notice in notices:
            groups.setdefault(_AMOUNT.sub("#", notice), {}).setdefault(name, notice)
    lines = []
    for group in sorted(groups.values(), key=len, reverse=True):
        name, notice = next(iter(group.items()))
        others = f"{len(group) - 1} more"
        if len(set(group.values())) > 1:
            lines.append(f"{name}: {notice} The like in {others}.")
        else:
            lines.append(f"{name}{f' and {others}' * (len(group) > 1)}: {notice}")
    return (
        lines
        if len(lines) <= _MOST
        else [*lines[: _MOST - 1], f"And {len(lines) - _MOST + 1} more, which --json lists."]
    )
