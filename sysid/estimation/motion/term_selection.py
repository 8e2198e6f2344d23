"""Choose the drive terms and the prior's scales by the evidence of the linearised problem."""

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.prior import MotionPrior, never_negative
from sysid.estimation.motion.search import GaussNewton, Point
from sysid.regression.evidence import Group, GroupSelection, select

_AT_ZERO = 1e-6  # of a value's prior width
# What each joint's limit must earn, by Schwarz's criterion for the 30 or so independent errors that a joint has. A
# limit that only clips a few errors of the model would spoil the simulation of every larger motion.
_OCCAM = 1.7
_MOST_STEPS = 5  # that make up for a limit
_PROMISE = 0.5  # of a step's gain: about what all further steps add to it


def reselected(search: GaussNewton, point: Point) -> tuple[GaussNewton, Point]:
    """One step on, with the terms that the evidence now chooses, and the slopes that matter there."""
    loss, prior = search.loss(point), search.prior
    equations = search.equations(point, loss, every_term=True)
    factor, target = search.table(point, equations)
    phi = factor @ search.slopes(point)
    groups = []
    for group, selection, is_limit in zip(prior.groups, point.selections, prior.limit_groups, strict=True):
        threshold = group.threshold
        if is_limit:  # its slope says nothing of having none
            threshold = -np.inf if selection.kept else np.inf
        groups.append(group._replace(threshold=threshold))
    while True:
        with np.errstate(invalid="ignore"):
            found = select(phi, target + phi @ (point.x - prior.mean), groups, point.selections)
        wrong = [k for k, own in enumerate(found.selections) if own.kept and _drives(prior, groups[k], k, found.mean)]
        if not wrong:
            break
        groups[wrong[0]] = groups[wrong[0]]._replace(threshold=np.inf)
    chosen = found.selections
    pairs = zip(point.selections, chosen, prior.limit_groups, strict=True)
    chosen = tuple(new._replace(evidence=old.evidence) if is_limit else new for old, new, is_limit in pairs)
    point = search.step(point, equations, loss, 1.0, chosen).point
    return search.sparing(point, equations), point


def _drives(prior: MotionPrior, group: Group, index: int, change: Array) -> bool:
    """Whether an optional term that cannot be negative earns its place by being so, in most of its size."""
    if not np.isfinite(group.threshold) or not prior.members[index]:
        return False
    return never_negative(prior.members[index][0].options[0][0]) and change[group.options[0].columns].sum() < 0


def without_idle_limits(search: GaussNewton, point: Point) -> Point:
    """Less the limits without which the simulation is hardly worse."""
    for k in np.flatnonzero(search.prior.limit_groups).tolist():
        threshold = search.prior.groups[k].threshold
        if point.selections[k].kept and threshold > -np.inf:
            without, evidence = _without_limit(search, point, k)
            if evidence <= threshold:
                point = without
            point = _selected(point, k, point.selections[k]._replace(evidence=evidence))
    return point


def without_idle_terms(search: GaussNewton, point: Point) -> Point:
    """Less the optional terms that stand at zero."""
    prior, values = search.prior, search.values(point)
    widths = np.linalg.norm(search.slopes(point) @ prior.root(point.selections), axis=1)
    for k, (group, members) in enumerate(zip(prior.groups, prior.members, strict=True)):
        if members and point.selections[k].kept and group.threshold > 0 and not prior.limit_groups[k]:
            columns = group.options[0].columns
            if np.all(np.abs(values[columns]) < _AT_ZERO * widths[columns]):
                point = _selected(point, k, GroupSelection(False, 0, 1.0))
    return point


def _without_limit(search: GaussNewton, point: Point, group: int) -> tuple[Point, float]:
    """The point where the other values have made up for a limit's loss, and the log of the limit's Bayes factor.

    They are moved for as long as the steps promise to close the gap.
    """
    loss, threshold = search.loss(point), search.prior.groups[group].threshold
    without = _selected(point, group, point.selections[group]._replace(kept=False))
    starts = np.repeat(point.starts[:, :, None], 2, axis=2)
    errors = search.shooting.errors(np.column_stack([search.values(point), search.values(without)]), starts)
    rise = float(np.diff(search.shooting.costs(errors, starts, loss))[0])
    rise -= _OCCAM * len(search.prior.groups[group].options[0].columns)
    without = without._replace(errors=[own[:, :, 1] for own in errors])
    gain, damping = np.inf, 1.0
    for _ in range(_MOST_STEPS):
        if not threshold < rise < threshold + _PROMISE * gain:
            break
        without, gain, _, damping = search.step(without, search.equations(without, loss), loss, damping)
        rise -= gain
    return without, rise


def _selected(point: Point, group: int, selection: GroupSelection) -> Point:
    return point._replace(selections=(*point.selections[:group], selection, *point.selections[group + 1 :]))
