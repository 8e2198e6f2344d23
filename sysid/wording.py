"""Counts and lists in sentences."""

from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    """As in "1 row" and "2 rows"."""
    return f"{count} {noun}{'s' * int(count != 1)}"


def listed(words: Iterable[str], most: int | None = None) -> str:
    """As in "a, b and c", or past the `most`, "a, b and 5 more"."""
    words = list(words)
    if most is not None and len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
