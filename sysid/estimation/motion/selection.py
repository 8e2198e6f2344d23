"""Choose the drive terms and the prior's scales by the evidence of the linearised problem."""

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion.loss import Loss
from sysid.estimation.motion.prior import MotionPrior, never_negative
from sysid.estimation.motion.search import Point, Search
from sysid.regression.evidence import Group, GroupSelection, select


def reselected(search: Search, point: Point) -> Point:
    """One step on, with the terms that the evidence now chooses."""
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
    return search.step(point, equations, loss, 1.0, chosen)[0]


def _drives(prior: MotionPrior, group: Group, index: int, change: Array) -> bool:
    """Whether an optional term that cannot be negative earns its place by being so, in most of its size."""
    if not np.isfinite(group.threshold) or not prior.members[index]:
        return False
    return never_negative(prior.members[index][0].options[0][0]) and change[group.options[0].columns].sum() < 0


def without_idle_terms(search: Search, point: Point) -> Point:
    """Less the terms that stand at zero, and the limits without which the simulation is hardly worse."""
    prior, loss, values = search.prior, search.loss(point), search.values(point)
    selections = list(point.selections)
    widths = np.linalg.norm(search.slopes(point) @ prior.root(point.selections), axis=1)
    for k, (group, members) in enumerate(zip(prior.groups, prior.members, strict=True)):
        if not (members and selections[k].kept and group.threshold > -np.inf):
            continue
        columns = group.options[0].columns
        if prior.limit_groups[k]:
            rise = _rise_without(search, point._replace(selections=tuple(selections)), loss, k)
            selections[k] = selections[k]._replace(kept=rise > group.threshold, evidence=rise)
        elif group.threshold > 0 and np.all(np.abs(values[columns]) < 1e-6 * widths[columns]):
            selections[k] = GroupSelection(False, 0, 1.0)
    return point._replace(selections=tuple(selections))


def _rise_without(search: Search, point: Point, loss: Loss, group: int) -> float:
    """Of the cost, when a limit goes and the other values make up for it as well as one step lets them."""
    selections = tuple(own._replace(kept=own.kept and k != group) for k, own in enumerate(point.selections))
    without = point._replace(selections=selections)
    starts = np.repeat(point.starts[:, :, None], 2, axis=2)
    errors = search.shooting.errors(np.column_stack([search.values(point), search.values(without)]), starts)
    rise = float(np.diff(search.shooting.costs(errors, starts, loss))[0])
    if rise <= search.prior.groups[group].threshold:
        return rise
    without = without._replace(errors=[own[:, :, 1] for own in errors])
    return rise - search.step(without, search.equations(without, loss), loss, 1.0)[1]
