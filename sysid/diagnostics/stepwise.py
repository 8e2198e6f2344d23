"""Stepwise selection of the hypothesis that fits best for the fewest mistakes supposed.

Each step takes, of the hypotheses that lie one mistake away, that with the least

    cost + 0.6·penalty

Errors are shares of a torque's variation, beyond its noise.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from sysid.diagnostics.excerpt import Excerpt
from sysid.diagnostics.excerpt_regression import ExcerptRegression, HypothesisFit
from sysid.diagnostics.hypothesis import Hypothesis
from sysid.robot.robot import Robot

REVERSED = -0.5  # of the gravity torque that the inertias imply: with less, it acts the other way

_COST_OF_A_MISTAKE = 0.6  # it must about halve one joint's residual
_FLAWED = 0.04  # more error than this at a joint starts the search: a good rig leaves less
_BAD = 0.15  # and more than this starts the slow part of it: no rig's friction explains so much
_ROUGH = 0.45  # a rig with much backlash may leave this
_NOTICEABLE = 0.03  # with less error over the whole arm, there is nothing to explain
_NOTICEABLE_IF_FREED = 0.1  # the same, for a hypothesis that adds unknowns
_ARM_FALL = 0.6  # the share of the whole arm's error that a decisive hypothesis may leave
_WORST_JOINT_FALL = 1 / 3.5  # or of the worst joint's
_UNFITTED, _MENDED, _MENDED_FALL = 0.4, 0.2, 1 / 3  # a joint's error before and after it is mended, and their ratio
_REMOVED = 0.6  # of the gravity torque that the inertias imply: with more left, it has not been removed
_SUSPECTS = 6  # the joints that fit worst. Only they are swapped, so that the work is not quadratic in a large arm.
_SHORTLIST = 4  # of the unfiltered fits, which rank hypotheses only roughly
_MOST_STEPS = 7
_SHIFTS = (1, 2, 3, 4, 6, 8, 10, 12, 15, 18)  # in half rows: the lag's column bridges the gaps

_Entry = TypeVar("_Entry")


def best_hypothesis(regression: ExcerptRegression, first: HypothesisFit) -> HypothesisFit:
    """One change at a time, for as long as that pays. The answer is the last that is convincing."""
    may_be_degrees = regression.excerpt.travel > 2 * np.pi
    if first.errors.max() <= _FLAWED and not may_be_degrees:
        return first
    answer = best = first
    for _ in range(_MOST_STEPS):
        before, best = best, _step(regression, best)
        if best is before:
            break
        simpler = best.hypothesis.penalty < answer.hypothesis.penalty
        if simpler or is_decisive(answer, best) or _mends_its_joints(answer, best):
            answer = best
        elif best.error < _FLAWED and not _may_lead_on(before.hypothesis, best.hypothesis):
            break
    return answer


def penalised_cost(fit: HypothesisFit) -> float:
    return fit.cost + _COST_OF_A_MISTAKE * fit.hypothesis.penalty


def is_decisive(before: HypothesisFit, after: HypothesisFit) -> bool:
    """The whole arm fits far better. A real wrist's torque is mostly error, which a mistake may suit by chance."""
    if after.errors.max() < min(_BAD, _WORST_JOINT_FALL * before.errors.max()):
        return True
    least_before, most_after = (_NOTICEABLE_IF_FREED, _BAD) if _is_freer(before, after) else (_NOTICEABLE, _ROUGH)
    if before.error <= least_before or after.error >= min(_ARM_FALL * before.error, most_after):
        return False
    blamed = np.sort(after.errors[after.hypothesis.differing_joints(before.hypothesis)])
    return not len(blamed) or bool(blamed[len(blamed) // 2] < _ROUGH)


def _mends_its_joints(before: HypothesisFit, after: HypothesisFit) -> bool:
    """Every joint that the change blames now fits, and one of them did not at all."""
    blamed = after.hypothesis.differing_joints(before.hypothesis)
    if not blamed or _is_freer(before, after):
        return False
    old, new = before.errors[blamed].max(), after.errors[blamed].max()
    return bool(old > _UNFITTED and new < min(_MENDED, _MENDED_FALL * old))


def _is_freer(before: HypothesisFit, after: HypothesisFit) -> bool:
    return after.hypothesis.freedoms > before.hypothesis.freedoms


def _may_lead_on(before: Hypothesis, after: Hypothesis) -> bool:
    """Wrong torque signs and swaps come several at a time, and a wrist fits only when all of its own are undone."""
    return before.torque_signs != after.torque_signs or before.torques != after.torques


def _step(regression: ExcerptRegression, before: HypothesisFit) -> HypothesisFit:
    current, excerpt = before.hypothesis, regression.excerpt

    def best_of(best: HypothesisFit, hypotheses: Iterable[Hypothesis]) -> HypothesisFit:
        fits = [regression.fit(hypothesis) for hypothesis in dict.fromkeys(hypotheses) if hypothesis != current]
        admitted = [fit for fit in fits if _is_admissible(regression, before, fit)]
        return min([best, *admitted], key=penalised_cost)

    best = best_of(before, _quick_neighbours(current, excerpt))
    if best.errors.max() <= _BAD and best.error <= _BAD / 2 and not _is_freer(before, best):
        return best
    suspects = np.argsort(-before.errors)[:_SUSPECTS].tolist()
    neighbours = dict.fromkeys(_slow_neighbours(current, regression.robot, suspects))
    ranked = sorted(map(regression.unfiltered.fit, neighbours), key=penalised_cost)
    shortlist = [fit.hypothesis for fit in ranked[:_SHORTLIST]]
    if before.errors[excerpt.used].min() > _BAD:  # a lag spoils every joint
        shortlist += _shifted(current, excerpt)
    return best_of(best, shortlist)


def _is_admissible(regression: ExcerptRegression, before: HypothesisFit, after: HypothesisFit) -> bool:
    if after.hypothesis.free_gravity and not before.hypothesis.free_gravity:
        size, along = regression.gravity_left(after)
        if size > _REMOVED and along > REVERSED:
            return False
    return not _is_freer(before, after) or is_decisive(before, after)


def _quick_neighbours(hypothesis: Hypothesis, excerpt: Excerpt) -> Iterator[Hypothesis]:
    """Those of which there are few, or that need no new regressor."""
    signs = hypothesis.torque_signs
    for joint in range(len(signs)):
        yield hypothesis._replace(torque_signs=_flipped(signs, joint))
    yield hypothesis._replace(torque_signs=tuple(-sign for sign in signs))
    if hypothesis.gravity is None:
        yield hypothesis._replace(free_gravity=not hypothesis.free_gravity)
    yield hypothesis._replace(free_gains=not hypothesis.free_gains)
    if excerpt.travel > np.pi:
        yield hypothesis._replace(degrees=not hypothesis.degrees)


def _slow_neighbours(hypothesis: Hypothesis, robot: Robot, suspects: Sequence[int]) -> Iterator[Hypothesis]:
    """Those that need a new regressor. A swap involves one of `suspects`."""
    for j, joint in enumerate(robot.joints):
        mirrored = hypothesis._replace(position_signs=_flipped(hypothesis.position_signs, j))
        yield mirrored
        yield mirrored._replace(torque_signs=_flipped(hypothesis.torque_signs, j))
        if joint.kind == "revolute":
            for quarters in (0, -1, 1, 2):
                yield hypothesis._replace(zeros=_with(hypothesis.zeros, j, quarters * np.pi / 2))
    if robot.lengths and robot.size > 1:
        yield hypothesis._replace(absolute=not hypothesis.absolute)
    for pair in combinations(range(robot.size), 2):
        if set(pair) & set(suspects):
            positions, torques = _swapped(hypothesis.positions, *pair), _swapped(hypothesis.torques, *pair)
            yield hypothesis._replace(positions=positions, torques=torques)
            yield hypothesis._replace(positions=positions)
            yield hypothesis._replace(torques=torques)
    joints, alphabetical = np.arange(robot.size), np.argsort(np.argsort(robot.joint_names))
    for order in (joints[::-1], np.roll(joints, 1), np.roll(joints, -1), alphabetical):
        columns = tuple(order.tolist())
        yield hypothesis._replace(positions=columns, torques=columns)


def _shifted(hypothesis: Hypothesis, excerpt: Excerpt) -> Iterator[Hypothesis]:
    for halves in (0, *_SHIFTS, *(-k for k in _SHIFTS)):
        yield hypothesis._replace(shift=round(halves * excerpt.stride / 2))


def _with(values: tuple[_Entry, ...], place: int, value: _Entry) -> tuple[_Entry, ...]:
    return (*values[:place], value, *values[place + 1 :])


def _flipped(signs: tuple[int, ...], place: int) -> tuple[int, ...]:
    return _with(signs, place, -signs[place])


def _swapped(values: tuple[int, ...], one: int, other: int) -> tuple[int, ...]:
    return _with(_with(values, one, values[other]), other, values[one])
