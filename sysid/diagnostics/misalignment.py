"""Joint zeros and a base's tilt of any size, measured by Gauss–Newton steps on the excerpt's regression.

The angles are each joint's zero, and then two by which gravity turns, about axes that are square to it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.excerpt_regression import DRIVE_LOOSENESS, ExcerptRegression, HypothesisFit
from sysid.diagnostics.extended_fit import extended
from sysid.diagnostics.hypothesis import Hypothesis
from sysid.diagnostics.stepwise import best_hypothesis, penalised_cost
from sysid.drives.drive import parameters_of
from sysid.drives.spring import Spring
from sysid.dynamics.alignment import as_built, gravity_regressor, swings_in_gravity, tilt_axes, tilted_gravity
from sysid.robot.robot import Robot

TIE = 0.1  # costs that differ by less than this do not choose between two hypotheses

_FLAWLESS = 0.015  # of a joint's torque: with less error beyond noise, nothing is tried
_LEAST_ANGLE = np.radians(2)  # a smaller one is within a workshop's tolerance
_CLEAR = 5.0  # standard errors: many, since the residual is not white
_PROMISING = 0.85  # of the whole arm's residual: the most that the first, linear step may leave
_CONVINCING = 0.6  # and that the last may leave
_UNFITTED = 0.3  # of a joint's torque: more error than a rough gear leaves
_BETTER_THAN_SPRINGS = 0.9  # of the residual that springs leave, which look like an angle over a short travel
_ANGLE_PRIOR = 0.5  # rad
_LONGEST_STEP = 0.5  # rad: a sine is about straight for so long
_SETTLED = 1e-3  # rad
_NUDGE = 1e-4  # rad, of a finite difference
_MOST_STEPS = 8
_MORE_ALIKE = 0.3  # in the sum of the joints' correlations with the nominal torque
_TILTS = 2


class _Step(NamedTuple):
    """Arrays are (angles,)."""

    change: Array  # rad
    std: Array
    left: float  # the whole arm's RMS residual after the step, to first order


def with_any_zeros(regression: ExcerptRegression, logged: HypothesisFit, selected: HypothesisFit) -> HypothesisFit:
    """Wrong zeros alone may explain what was put down to other mistakes, or they may come on top of those."""
    alone = _with_zeros(regression, logged)
    if selected is logged:
        return alone or logged
    both = _with_zeros(regression, selected) or selected
    return alone if alone and alone.cost < both.cost + TIE else both


def with_tilt(regression: ExcerptRegression, logged: HypothesisFit, selected: HypothesisFit) -> HypothesisFit | None:
    """The best hypothesis with a tilted base, if it convinces. Other mistakes may show only once the tilt is undone."""
    starts = [logged] if selected is logged else [logged, selected]
    fits = [fit for start in starts if (fit := _tilted(regression, start))]
    if not fits:
        return None
    tilted = min(fits, key=penalised_cost)
    found, left = _remeasured(regression, with_any_zeros(regression, tilted, best_hypothesis(regression, tilted)))
    robot = regression.robot
    if angle_between(found.hypothesis.tilted(robot).gravity, robot.gravity) < _LEAST_ANGLE:
        return None
    # A tilt shows most at a joint that bears no weight on a level base, whose torque may be a small part of the arm's.
    mends_a_joint = logged.errors.max() > _UNFITTED and found.errors.max() < logged.errors.max() / 2
    most_left = _PROMISING if mends_a_joint else _CONVINCING
    return found if _convinces(regression, logged, left, most_left) else None


def angle_between(one: Array, other: Array) -> float:
    return float(np.arctan2(np.linalg.norm(np.cross(one, other)), one @ other))


def free_angles(robot: Robot, *, zeros: bool, tilt: bool) -> Array:
    """Which of the angles can be measured, as (angles,) of bool.

    The first joint's zero is a turn of gravity about its axis, so only one of the two is free. That is all the tilt
    that an arm in a vertical plane feels.
    """
    tilt = tilt and bool(robot.gravity.any()) and not swings_in_gravity(robot)
    roots = {body.coordinate for body in robot.bodies if body.parent < 0}
    turning = [joint.kind == "revolute" and not (tilt and roots == {j}) for j, joint in enumerate(robot.joints)]
    return np.append(np.logical_and(zeros, turning), [tilt] * _TILTS)


def angle_columns(regression: ExcerptRegression, fit: HypothesisFit, free: Array) -> Array:
    """∂τ/∂angle for each `free` angle, (joints, free angles, rows)."""
    robot, hypothesis = regression.robot, fit.hypothesis
    part = hypothesis.corrected(robot, regression.excerpt)
    q, qd, qdd = part.states
    arm, moments = hypothesis.tilted(robot), regression.first_moments(fit)

    def weight(q: Array, gravity: Array) -> Array:
        return np.tensordot(gravity_regressor(robot, q, gravity), moments)

    def torque(q: Array) -> Array:
        level = regression.dynamics.regressor(q, qd, qdd) @ fit.parameters
        return level if hypothesis.gravity is None else level + weight(q, arm.gravity - robot.gravity)

    slopes = []
    if free[:-_TILTS].any():
        plain = torque(q)
        slopes += [(torque(q + _NUDGE * unit) - plain) / _NUDGE for unit in np.eye(robot.size)[free[:-_TILTS]]]
    if free[-1]:
        built = as_built(arm, regression.dynamics.angles)
        slopes += [weight(q, np.cross(built.gravity, axis)) for axis in tilt_axes(_spatial(built))]
    return part.rows(np.reshape(slopes, (-1, *q.shape)).transpose(2, 0, 1))


def _with_zeros(regression: ExcerptRegression, fit: HypothesisFit) -> HypothesisFit | None:
    """The fit with each angle's offset, if those explain most of its residual, and more than springs would.

    A tilt that `fit` supposes is measured again with them.
    """
    hypothesis, tilted = fit.hypothesis, fit.hypothesis.gravity is not None
    free = free_angles(regression.robot, zeros=True, tilt=tilted)
    if not _is_worth_trying(fit) or not free[:-_TILTS].any():
        return None
    before = _whole_arm(regression, fit)
    first = _step(regression, fit, free)
    if first.left > _PROMISING * before:
        return None

    found, last = _converged(regression, fit, free, first)
    moved = np.abs(np.subtract(found.hypothesis.zeros, hypothesis.zeros))
    clear = moved > np.maximum(_LEAST_ANGLE, _CLEAR * last.std[:-_TILTS])
    if not clear.any():
        return None
    free[:-_TILTS] = clear
    start = regression.fit(_at(found.hypothesis, np.where(clear, found.hypothesis.zeros, hypothesis.zeros)))
    found, last = _converged(regression, start, free, _step(regression, start, free))
    return _right_way_up(regression, found) if _convinces(regression, fit, last.left, _CONVINCING) else None


def _tilted(regression: ExcerptRegression, fit: HypothesisFit) -> HypothesisFit | None:
    """With the gravity that fits best, if that pays. The first guess is linear: the one for the nominal masses."""
    robot = regression.robot
    if not _is_worth_trying(fit) or not free_angles(robot, zeros=False, tilt=True).any():
        return None
    part = fit.hypothesis.corrected(robot, regression.excerpt)
    size = float(np.linalg.norm(robot.gravity))
    nominal = regression.scale * np.array([body.inertial.vector[:4] for body in robot.bodies])
    torques = [np.tensordot(gravity_regressor(robot, part.states[0], size * axis), nominal) for axis in np.eye(3)]
    linear = extended(regression, fit, part.rows(np.transpose(torques, (2, 0, 1))))
    left = (linear.mean_squares / extended(regression, fit).mean_squares)[part.used]
    if np.sqrt(left.prod()) > _CONVINCING:
        return None
    start = regression.fit(_with_gravity(robot, fit.hypothesis, robot.gravity + size * linear.mean))
    found, _ = _remeasured(regression, start)
    return found if found.cost < fit.cost - TIE else None


def _remeasured(regression: ExcerptRegression, fit: HypothesisFit) -> tuple[HypothesisFit, float]:
    """With its tilt measured anew, and the whole arm's RMS residual then."""
    free = free_angles(regression.robot, zeros=False, tilt=True)
    found, last = _converged(regression, fit, free, _step(regression, fit, free))
    return found, last.left


def _is_worth_trying(fit: HypothesisFit) -> bool:
    return fit.errors.max() >= _FLAWLESS and not fit.hypothesis.free_gravity and not fit.hypothesis.degrees


def _convinces(regression: ExcerptRegression, fit: HypothesisFit, left: float, most_left: float) -> bool:
    """Whether a residual of `left` is below a share of that of `fit`, and well below what springs would leave."""
    if left > most_left * _whole_arm(regression, fit):
        return False
    robot = regression.robot
    springs = [own for motor in range(robot.size) for own in parameters_of(Spring(), motor)]
    columns = DRIVE_LOOSENESS * fit.hypothesis.corrected(robot, regression.excerpt).drive_rows(robot, springs)
    return left < _BETTER_THAN_SPRINGS * _pooled(regression, extended(regression, fit, columns).mean_squares)


def _whole_arm(regression: ExcerptRegression, fit: HypothesisFit) -> float:
    """The RMS residual without the bounds, which the steps do not keep either."""
    return _pooled(regression, extended(regression, fit).mean_squares)


def _pooled(regression: ExcerptRegression, mean_squares: Array) -> float:
    """The joints are not weighted: a real wrist's small torque is mostly error, which some zero may suit by chance."""
    return float(np.sqrt(mean_squares[regression.excerpt.used].sum()))


def _spatial(arm: Robot) -> Robot:
    """So that it has two axes of tilt, wherever gravity points."""
    return replace(arm, lengths=None)


def _at(hypothesis: Hypothesis, zeros: Array) -> Hypothesis:
    wrapped = np.pi - (np.pi - zeros) % (2 * np.pi)
    return hypothesis._replace(zeros=tuple(wrapped.tolist()))


def _with_gravity(robot: Robot, hypothesis: Hypothesis, direction: Array) -> Hypothesis:
    gravity = direction * np.linalg.norm(robot.gravity) / np.linalg.norm(direction)
    return hypothesis._replace(gravity=tuple(gravity.tolist()))


def _converged(
    regression: ExcerptRegression, fit: HypothesisFit, free: Array, step: _Step
) -> tuple[HypothesisFit, _Step]:
    robot = regression.robot
    for _ in range(_MOST_STEPS):
        longest = np.abs(step.change).max()
        if longest < _SETTLED:
            break
        change = step.change * min(1, _LONGEST_STEP / longest)
        hypothesis = _at(fit.hypothesis, fit.hypothesis.zeros + change[:-_TILTS])
        if free[-1]:
            gravity = tilted_gravity(_spatial(hypothesis.tilted(robot)), change[-_TILTS:])
            hypothesis = _with_gravity(robot, hypothesis, gravity)
        fit = regression.fit(hypothesis)
        step = _step(regression, fit, free)
    return fit, step


def _step(regression: ExcerptRegression, fit: HypothesisFit, free: Array) -> _Step:
    """One linear fit, with a further column for each `free` angle."""
    found = extended(regression, fit, _ANGLE_PRIOR * angle_columns(regression, fit, free))
    change, std = np.zeros((2, len(free)))
    change[free] = _ANGLE_PRIOR * found.mean
    std[free] = _ANGLE_PRIOR * found.stds
    return _Step(change, std, _pooled(regression, found.mean_squares))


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
