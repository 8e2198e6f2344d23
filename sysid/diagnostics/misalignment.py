"""Joint zeros that are off by any angle, measured by Gauss–Newton steps on the excerpt's regression."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.excerpt_regression import DRIVE_LOOSENESS, ExcerptRegression, HypothesisFit
from sysid.diagnostics.hypothesis import Hypothesis
from sysid.drives.drive import parameters_of
from sysid.drives.spring import Spring

TIE = 0.1  # costs that differ by less than this do not choose between two hypotheses

_FLAWLESS = 0.015  # of a joint's torque: with less error beyond noise, nothing is tried
_LEAST_ANGLE = np.radians(2)  # a smaller one is within a workshop's tolerance
_CLEAR = 5.0  # standard errors: many, since the residual is not white
_PROMISING = 0.85  # of the whole arm's residual: the most that the first, linear step may leave
_CONVINCING = 0.6  # and that the last may leave
_BETTER_THAN_SPRINGS = 0.9  # of the residual that springs leave, which look like a zero over a short travel
_ANGLE_PRIOR = 0.5  # rad
_LONGEST_STEP = 0.5  # rad: a sine is about straight for so long
_SETTLED = 1e-3  # rad
_NUDGE = 1e-4  # rad, of a finite difference
_MOST_STEPS = 8
_MORE_ALIKE = 0.3  # in the sum of the joints' correlations with the nominal torque


class _Step(NamedTuple):
    """Arrays are (joints,)."""

    change: Array  # rad
    std: Array
    left: float  # the whole arm's RMS residual after the step, to first order


def with_zeros(regression: ExcerptRegression, fit: HypothesisFit) -> HypothesisFit | None:
    """The fit with each angle's offset, if those explain most of its residual, and more than springs would."""
    hypothesis = fit.hypothesis
    free = np.array([joint.kind == "revolute" for joint in regression.robot.joints])
    if fit.errors.max() < _FLAWLESS or not free.any() or hypothesis.free_gravity or hypothesis.degrees:
        return None
    before, with_springs = _rival_residuals(regression, fit, free)
    first = _step(regression, fit, free)
    if first.left > _PROMISING * before:
        return None

    found, last = _converged(regression, fit, free, first)
    moved = np.abs(np.subtract(found.hypothesis.zeros, hypothesis.zeros))
    free &= moved > np.maximum(_LEAST_ANGLE, _CLEAR * last.std)
    if not free.any():
        return None
    start = regression.fit(_at(hypothesis, np.where(free, found.hypothesis.zeros, hypothesis.zeros)))
    found, last = _converged(regression, start, free, _step(regression, start, free))
    if last.left > min(_CONVINCING * before, _BETTER_THAN_SPRINGS * with_springs):
        return None
    return _right_way_up(regression, found)


def _rival_residuals(regression: ExcerptRegression, fit: HypothesisFit, joints: Array) -> tuple[float, float]:
    """The whole arm's RMS residual as it is, and with a spring at each of `joints`."""
    part = fit.hypothesis.corrected(regression.robot, regression.excerpt)
    springs = [own for joint in np.flatnonzero(joints).tolist() for own in parameters_of(Spring(), joint)]
    columns = DRIVE_LOOSENESS * part.drive_rows(regression.robot, springs)
    plain, sprung = regression.extended(fit, columns[:, :0], columns)
    return _whole_arm(regression, plain.mean_squares), _whole_arm(regression, sprung.mean_squares)


def _whole_arm(regression: ExcerptRegression, mean_squares: Array) -> float:
    """The joints are not weighted: a real wrist's small torque is mostly error, which some zero may suit by chance."""
    return float(np.sqrt(mean_squares[regression.excerpt.used].sum()))


def _at(hypothesis: Hypothesis, zeros: Array) -> Hypothesis:
    wrapped = np.pi - (np.pi - zeros) % (2 * np.pi)
    return hypothesis._replace(zeros=tuple(wrapped.tolist()))


def _converged(
    regression: ExcerptRegression, fit: HypothesisFit, free: Array, step: _Step
) -> tuple[HypothesisFit, _Step]:
    for _ in range(_MOST_STEPS):
        longest = np.abs(step.change).max()
        if longest < _SETTLED:
            break
        zeros = fit.hypothesis.zeros + step.change * min(1, _LONGEST_STEP / longest)
        fit = regression.fit(_at(fit.hypothesis, zeros))
        step = _step(regression, fit, free)
    return fit, step


def _step(regression: ExcerptRegression, fit: HypothesisFit, free: Array) -> _Step:
    """One linear fit, with the column ∂τ/∂qⱼ for each `free` joint's zero."""
    part = fit.hypothesis.corrected(regression.robot, regression.excerpt)
    q, qd, qdd = part.states
    size = regression.robot.size
    nudges = _NUDGE * np.vstack([np.zeros(size), np.eye(size)[free]])
    plain, *nudged = (regression.dynamics.regressor(q + nudge, qd, qdd) @ fit.parameters for nudge in nudges)
    slopes = (np.array(nudged) - plain).transpose(2, 0, 1) / _NUDGE
    (found,) = regression.extended(fit, _ANGLE_PRIOR * part.rows(slopes))
    change, std = np.zeros((2, size))
    change[free] = _ANGLE_PRIOR * found.mean
    std[free] = _ANGLE_PRIOR * np.sqrt(np.abs(np.diag(found.covariance)))
    return _Step(change, std, _whole_arm(regression, found.mean_squares))


def _right_way_up(regression: ExcerptRegression, fit: HypothesisFit) -> HypothesisFit:
    """Half a turn of a planar link may fit as well, with its mass on its other side. The description then decides."""
    size = regression.robot.size
    if not regression.robot.lengths:
        return fit
    for link in range(size):
        turns = np.zeros(size)
        turns[link : link + 2] = np.pi  # the next joint turns the later links back
        turned = regression.fit(_at(fit.hypothesis, fit.hypothesis.zeros + turns))
        more_alike = _likeness(regression, turned.hypothesis) - _likeness(regression, fit.hypothesis)
        if turned.cost < fit.cost + TIE and more_alike > _MORE_ALIKE:
            fit = turned
    return fit


def _likeness(regression: ExcerptRegression, hypothesis: Hypothesis) -> float:
    """The sum over the joints of the cosine between the logged and the nominal torque."""
    part = hypothesis.corrected(regression.robot, regression.excerpt).thinned()
    nominal = regression.dynamics.regressor(*part.states) @ regression.dynamics.nominal
    logged = part.tau * hypothesis.torque_signs
    sizes = np.linalg.norm(nominal, axis=0) * np.linalg.norm(logged, axis=0) + 1e-300
    cosines = np.sum(nominal * logged, axis=0) / sizes
    return float(cosines[part.used].sum())
