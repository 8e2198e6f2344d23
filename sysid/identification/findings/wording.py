"""How findings are put."""

from collections.abc import Sequence

from sysid.errors import Finding, SysidError
from sysid.wording import listed

__all__ = ["fatal", "listed"]


def fatal(findings: Sequence[Finding]) -> SysidError:
    """The error for findings that would make a fit nonsense."""
    return SysidError("\n".join(finding.message for finding in findings), findings)
