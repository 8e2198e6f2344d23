"""Group the samples at which the external torque leaves its band into separate contacts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.contacts.external_torque import WINDOWS, Averaged, ExternalTorque, reach_of
from sysid.signals.excursions import excursions, runs

_SAME_CONTACT = 0.15  # s: a shorter pause is a bounce
_STILL_PUSHED = 0.5  # of the weaker of two neighbours: with more than this between them, they are one push


class Episode(NamedTuple):
    samples: slice
    felt: Array  # (joints,) of bool
    peak: int  # the sample at which it is clearest
    average: Averaged  # the one that gives its size


def episodes_of(external: ExternalTorque, t: Array, rate: float, live: Array) -> list[Episode]:
    """`t` has the samples' times. Only the joints that are `live`, (joints,) of bool, count."""
    brief, lasting = external.averages
    deviations = [average.deviation * live for average in external.averages]
    knocked, pushed = (excursions(deviation) for deviation in deviations)
    touched = knocked.max(axis=1)
    for run in runs(pushed.max(axis=1)):  # less what the longer window has smeared
        smear = min(reach_of(WINDOWS[-1], rate) // 2, (run.stop - run.start - 1) // 2)
        touched[run.start + smear : run.stop - smear] = True
    for before, after in pairwise(runs(touched)):
        gap = slice(before.stop, after.start)
        is_bounce = t[after.start] - t[before.stop - 1] < _SAME_CONTACT
        touched[gap] = is_bounce or _goes_on(lasting.torque, pushed, before, after)

    breaks = np.flatnonzero(np.diff(t) > max(_SAME_CONTACT, 2 / rate)) + 1
    found = []
    for run in runs(touched):
        for start, stop in pairwise(
            [run.start, *breaks[(run.start < breaks) & (breaks < run.stop)].tolist(), run.stop]
        ):
            own = slice(start, stop)
            felt = (knocked[own] | pushed[own]).max(axis=0)
            is_brief = stop - start < WINDOWS[-1] * 2 * rate and knocked[own].any()
            average = brief if is_brief else lasting
            sizes = np.sum((average.torque[own] / np.median(average.std[own], axis=0))[:, felt] ** 2, axis=1)
            if felt.any():
                found.append(Episode(own, felt, start + int(np.argmax(sizes)), average))
    return found


def _goes_on(torque: Array, pushed: Array, before: slice, after: slice) -> bool:
    """Whether a push goes on between two runs, hidden by the wider band at a reversal or at rest."""
    for joint in np.flatnonzero(pushed[before].any(axis=0) & pushed[after].any(axis=0)):
        first, second = (np.median(torque[run, joint]) for run in (before, after))
        between = np.sign(first) * torque[before.stop : after.start, joint]
        if first * second > 0 and between.min() > _STILL_PUSHED * min(abs(first), abs(second)):
            return True
    return False
