"""Why a fit fails on a log: a mistake in the log, a load on the arm, or neither."""

from typing import NamedTuple

from sysid.errors import Finding, SysidError
from sysid.identification.fit import Fit
from sysid.logs.log import Log
from sysid.payload.identify_payload import identify_payload

# Findings of a payload that leave it standing as the explanation.
_HARMLESS = ("still", "one-way", "clipped", "dead", "lighter", "model-output")


class Explanation(NamedTuple):
    mistakes: tuple[Finding, ...]  # that stop a fit of the log itself
    load: bool  # whether a changed load explains it


def explain(fit: Fit, log: Log) -> Explanation:
    """By identifying a payload, so that this is advised only where it works."""
    try:
        payload = identify_payload(fit, log)
    except SysidError as error:
        return Explanation(error.findings, load=False)
    return Explanation((), load=all(finding.kind in _HARMLESS for finding in payload.findings))
