"""Keep a fit of motor currents out of what is taken to be in N·m and kg: controllers, exports and payloads."""

from collections.abc import Collection, Iterable

from sysid.diagnostics.causes import CURRENT_REMEDY
from sysid.diagnostics.model_lines import with_model_file
from sysid.diagnostics.stopping import checked_kinds, fatal
from sysid.errors import Finding, Message, ModelKeys
from sysid.estimation.records import LogRecord
from sysid.identification.fit import Fit
from sysid.logs.effort import WARNINGS, Caveat
from sysid.logs.log import Log
from sysid.notices import Notice

CURRENT_NEXT = "identify again with `torque_constant` under [drives] in a model file, or with --loaded and --load-mass"


def require_torque(fit: Fit, ignore: Iterable[str] | None = (), logs: Iterable[Log] = ()) -> tuple[str, ...]:
    """Refuse a fit, or further `logs`, whose effort is known to be current, unless "current" is ignored.

    What was ignored when the fit was made stays ignored. Returns the warnings that the output must carry: of a current
    that is known or suspected, and of all that was ignored.
    """
    ignore = (*fit.settings.ignore, *checked_kinds(ignore))
    sources: list[Log | LogRecord] = [*fit.logs, *logs]
    known = [log.name for log in sources if Caveat.CURRENT in log.caveats]
    if known and "current" not in ignore:
        message = Message(
            known[0],
            f"its effort is motor current, so what is made from it would not be in N·m and kg. "
            f"{CURRENT_REMEDY} Then identify again.",
            ModelKeys.DRIVES,
        )
        found = with_model_file(fit.robot, [Finding("current", (), message)])
        raise fatal(found, "To go on in the log's own units, add --ignore current.")
    warnings: list[str] = []
    if known:
        warnings.append("The effort is motor current, so torques are not in N m, nor masses in kg.")
    elif any(finding.kind == "current" for finding in fit.findings):
        warnings.append("The effort may be motor current. If so, torques are not in N m, nor masses in kg.")
    elif any(Caveat.PERHAPS_CURRENT in log.caveats for log in sources):
        warnings.append(WARNINGS[Caveat.PERHAPS_CURRENT])
    warnings = [Notice("current", words) for words in warnings]
    if kinds := passed_over(ignore, fit.findings, sources):
        warnings.append(Notice("ignored", ignored_words(kinds)))
    return tuple(warnings)


def passed_over(ignore: Collection[str], findings: Iterable[Finding], logs: Iterable[Log | LogRecord]) -> list[str]:
    """Those of the kinds in `ignore` that did occur."""
    occurred = {finding.kind for finding in findings}
    if any(Caveat.CURRENT in log.caveats for log in logs):
        occurred.add("current")
    return sorted(occurred.intersection(ignore))


def ignored_words(kinds: Iterable[str]) -> str:
    return f"Ignored at the user's request, so the values may be wrong: {', '.join(kinds)}."
