"""Counts in notices."""


def counted(count: float, noun: str) -> str:
    """As in "1 row" and "2 rows"."""
    return f"{count} {noun}{'s' * int(count != 1)}"
