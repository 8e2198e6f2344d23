"""Find the reading of a log that fits best, for the fewest mistakes supposed."""

from collections.abc import Iterable

import numpy as np

from sysid.diagnostics.readings import Reading, delays, quick_changes, slow_changes
from sysid.diagnostics.trial import Bench, Trial

_GAIN = 0.6  # what each supposed mistake must gain, in the sum of the logarithms of the joints' residuals
_FLAWED, _BAD = 0.04, 0.15  # of a joint's torque: more error than this starts the quick search, and the whole one
_ROUGH = 0.45  # a rig with much backlash may leave this
_SUSPECTS, _SHORTLIST, _STEPS = 6, 4, 7


def best_reading(bench: Bench, first: Trial) -> Trial:
    """One change at a time, for as long as that pays. The answer is the last that is convincing."""
    answer, best = first, first
    suspicious = first.errors.max() > _FLAWED or bench.excerpt.travel > 2 * np.pi
    for _ in range(_STEPS if suspicious else 0):
        before, best = best, _step(bench, best)
        if best is before:
            break
        if decisive(answer, best) or _mended(answer, best) or best.reading.price < answer.reading.price:
            answer = best
        elif best.error < _FLAWED and not _may_lead_on(before.reading, best.reading):
            break
    return answer


def decisive(before: Trial, after: Trial) -> bool:
    """The whole arm fits far better. A real wrist's torque is mostly error, which a mistake may suit by chance."""
    touched = np.sort(after.errors[after.reading.differences(before.reading)])
    least, most = (0.1, _BAD) if _pliancy(after) > _pliancy(before) else (0.03, _ROUGH)
    whole = before.error > least and after.error < min(0.6 * before.error, most)
    whole = whole and (not len(touched) or touched[len(touched) // 2] < _ROUGH)
    return bool(whole or after.errors.max() < min(_BAD, before.errors.max() / 3.5))


def _mended(before: Trial, after: Trial) -> bool:
    """Every joint that the change touches now fits, and one of them did not at all."""
    touched = after.reading.differences(before.reading)
    if not touched or _pliancy(after) > _pliancy(before):
        return False
    old, new = before.errors[touched].max(), after.errors[touched].max()
    return bool(old > 0.4 and new < min(0.2, old / 3))


def _step(bench: Bench, before: Trial) -> Trial:
    def best_of(best: Trial, readings: Iterable[Reading]) -> Trial:
        trials = map(bench.fit, dict.fromkeys(reading for reading in readings if reading != before.reading))
        return min([best, *(trial for trial in trials if _admissible(bench, before, trial))], key=_cost)

    best = best_of(before, quick_changes(before.reading, bench.excerpt))
    if best.errors.max() > _BAD or best.error > _BAD / 2 or _pliancy(best) > _pliancy(before):
        suspects = np.argsort(-before.errors)[:_SUSPECTS].tolist()
        readings = dict.fromkeys(slow_changes(before.reading, bench.robot, suspects))
        shortlist = [trial.reading for trial in sorted(map(bench.rough.fit, readings), key=_cost)[:_SHORTLIST]]
        late = delays(before.reading, bench.excerpt) if before.errors[bench.used].min() > _BAD else ()
        best = best_of(best, [*shortlist, *late])
    return best


def _admissible(bench: Bench, before: Trial, after: Trial) -> bool:
    if after.reading.weightless and not before.reading.weightless:
        left, along = bench.gravity_left(after)
        if left > 0.6 and along > -0.5:  # it is neither removed nor reversed
            return False
    return _pliancy(after) <= _pliancy(before) or decisive(before, after)


def _may_lead_on(before: Reading, after: Reading) -> bool:
    """Wrong torque signs and swaps come several at a time, and a wrist fits only when all of its own are undone."""
    return before.torque_signs != after.torque_signs or before.torques != after.torques


def _pliancy(trial: Trial) -> int:
    """How many of its changes free the fit, and so help a little with any fault."""
    return trial.reading.scaled + trial.reading.weightless


def _cost(trial: Trial) -> float:
    return trial.badness + _GAIN * trial.reading.price
