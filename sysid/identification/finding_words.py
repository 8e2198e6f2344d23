"""A fit's findings as the commands that use the fit pass them on."""

from collections.abc import Iterable
from pathlib import Path

from sysid.diagnostics.motion_review import REMARKS
from sysid.errors import Finding
from sysid.identification.fit import Fit
from sysid.wording import listed


def faults_of(fit: Fit) -> list[Finding]:
    """The findings that call for a change."""
    return [finding for finding in fit.findings if not (fit.posterior.motion and finding.kind in REMARKS)]


def remarks_of(fit: Fit) -> list[Finding]:
    """The findings that only say how the logs were used."""
    faults = faults_of(fit)
    return [finding for finding in fit.findings if finding not in faults]


def finding_messages(fit: Fit, findings: Iterable[Finding]) -> list[str]:
    """The logs' folders are left out, if their names alone tell them apart. Joints that stood still share a message."""
    names = {log.name: Path(log.name).name for log in fit.logs}
    findings = list(findings)
    if len(set(names.values())) == len(names):
        for path, name in names.items():
            findings = [finding.renamed(path, name or path) for finding in findings]
    still = [joint for finding in findings if finding.kind == "still" for joint in finding.joints]
    if len(still) < 2:
        return [finding.message for finding in findings]
    return [
        *(finding.message for finding in findings if finding.kind != "still"),
        f"{listed(still, 8)} never moved, so their drives and links are from the prior. Add a log in which they move; "
        "`sysid excite` designs one.",
    ]


def finding_warnings(fit: Fit) -> list[str]:
    return [f"the fit has a finding. {message}" for message in finding_messages(fit, faults_of(fit))]
