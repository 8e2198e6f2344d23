"""What shows only when all the logs are taken together."""

from collections.abc import Sequence

from sysid.errors import Finding

_MOTION = ("still", "one-way")  # another log can make up for these


def merged(per_log: Sequence[Sequence[Finding]]) -> tuple[Finding, ...]:
    """The findings of several logs, each said once, less those that another log makes up for."""
    alike: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for finding in (finding for findings in per_log for finding in findings):
        alike.setdefault((finding.kind, finding.joints), []).append(finding)
    found = []
    for (kind, joints), (first, *others) in alike.items():
        lacking = sum(len(alike.get((own, joints), ())) for own in _MOTION)
        if kind in _MOTION and lacking < len(per_log):
            continue
        more = f" The same holds for {len(others)} more of the {len(per_log)} logs." if others else ""
        found.append(first._replace(message=first.message + more))
    return tuple(found)
