"""Why a fit fails on a log: contacts, a mistake in the log, a load on the arm, or none of those."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.contacts.find_contacts import find_contacts
from sysid.errors import Finding, SysidError
from sysid.identification.fit import Fit
from sysid.logs.log import Log
from sysid.payload.identify_payload import identify_payload
from sysid.validation.checked import Checked, Touched
from sysid.validation.failures import log_failures

# Findings of a payload that leave it standing as the explanation.
_HARMLESS = ("still", "one-way", "clipped", "dead", "lighter", "model-output")
_MARGIN = 0.1  # s, to each side of a contact, in which it is too faint to be found
_MOST_TOUCHED = 0.5  # of a log's motion: contacts that take more may be any other fault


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


def contacts_to_blame(checked: Checked, log: Log) -> Touched | None:
    """None unless the log fails, and would pass without its contacts."""
    fit, score = checked.fit, checked.score
    if not log_failures(fit, log.name, score.squares, checked.description.squares):
        return None
    try:
        events = find_contacts(fit, log).events
    except SysidError:
        return None
    times: list[tuple[float, float]] = []
    for start, end in (event.elapsed for event in events):
        start, end = max(0.0, math.floor(10 * (start - _MARGIN)) / 10), math.ceil(10 * (end + _MARGIN)) / 10
        if times and start <= times[-1][1]:
            start = times.pop()[0]
        times.append((start, end))
    untouched = np.searchsorted(np.ravel(times), score.t) % 2 == 0
    usable = score.usable & untouched[:, None]
    if usable.sum() < (1 - _MOST_TOUCHED) * score.usable.sum():
        return None
    ours, described = (replace(own, usable=usable) for own in (score, checked.description))
    if log_failures(fit, log.name, ours.squares, described.squares):
        return None
    return Touched(tuple(times), float(ours.errors[-1]))
