"""How findings are put."""

from collections.abc import Iterable, Sequence

from sysid.errors import Finding, SysidError


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def fatal(findings: Sequence[Finding]) -> SysidError:
    """The error for findings that would make a fit nonsense."""
    return SysidError("\n".join(finding.message for finding in findings), findings)
