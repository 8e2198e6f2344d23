"""Which findings stop the work, and how the user goes on past them."""

from collections.abc import Collection, Iterable, Sequence

from sysid.errors import Finding, SysidError, unknown

# The kinds of finding that can stop a fit although there is something to fit.
IGNORABLE = (
    "absolute",
    "command",
    "current",
    "dead",
    "degrees",
    "encoding",
    "gravity",
    "lag",
    "millimetres",
    "milliseconds",
    "poor-fit",
    "sign",
    "swapped",
    "zero",
)


def checked_kinds(ignore: str | Iterable[str] | None) -> tuple[str, ...]:
    """The kinds that the user gave to `ignore`, each once."""
    if ignore is None:
        return ()
    if isinstance(ignore, str) or not isinstance(ignore, Iterable):
        ignore = [ignore]
    kinds = list(ignore)
    for kind in kinds:
        if kind not in IGNORABLE:
            raise unknown("kind of finding to ignore", kind, IGNORABLE)
    return tuple(dict.fromkeys(kinds))


def fatal(findings: Sequence[Finding], way_on: str = "") -> SysidError:
    """The error for findings that would make a fit nonsense."""
    lines = [finding.message for finding in findings]
    if way_on:
        lines.append(way_on)
    return SysidError("\n".join(lines), findings)


def stop_at(stopping: Sequence[Finding], ignore: Collection[str], others: Sequence[Finding] = ()) -> None:
    """Raise unless every one of `stopping` is of an ignored kind. `others` are reported along with them."""
    kinds = dict.fromkeys(finding.kind for finding in stopping)
    if any(kind not in ignore for kind in kinds):
        raise fatal([*stopping, *others], f"If the log is right as it is, go on with --ignore {','.join(kinds)}.")
