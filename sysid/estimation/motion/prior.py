"""The prior of a fit to motion, on its coordinates, as groups whose presence and scale the evidence chooses.

Servos that the description does not tell apart have their terms in common, and their values scatter about a shared
one. The evidence chooses how widely, so a joint that hardly moved borrows from the others only as far as they agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter, nonnegative_sums
from sysid.drives.servo import SERVO_TERMS
from sysid.estimation.candidates import Candidate
from sysid.estimation.motion.gauge import Gauge
from sysid.estimation.motion.link_prior import LinkPrior
from sysid.estimation.motion.parameterisation import Coordinates, is_limit
from sysid.estimation.parameter_prior import ARM_SCALES, BODY_SCALES, BODY_THRESHOLD, RIGID_FAMILY
from sysid.estimation.records import TermChoice
from sysid.regression.evidence import Group, GroupSelection, Option, first_selections, prior_root
from sysid.regression.factors import r_factor

_SPREADS = (1.0, 0.3, 0.1, 0.03)  # among like servos, as shares of a term's size. The first is no likeness at all.
_GAIN_DOUBT = 10.0  # of the common gain, in multiples of its start: it is for the masses to set
_LAG = 0.01  # s


@dataclass(frozen=True, eq=False)
class MotionPrior:
    coordinates: Coordinates
    candidates: tuple[Candidate, ...]
    mean: Array  # (coordinates,)
    groups: tuple[Group, ...]  # the whole arm's, each body's if nothing is known of them, and then the others
    members: tuple[tuple[Candidate, ...], ...]  # of each group
    gauge: Gauge | None  # where only this prior sets the scale of torque

    def first_selections(self) -> tuple[GroupSelection, ...]:
        """Limits are there at first, since the logs say nothing of one that is not reached."""
        pairs = zip(first_selections(self.groups), self.limit_groups, strict=True)
        return tuple(selection._replace(kept=selection.kept or limit) for selection, limit in pairs)

    @property
    def limit_groups(self) -> list[bool]:
        return [bool(members) and is_limit(members[0].options[0][0]) for members in self.members]

    @cached_property
    def widths(self) -> Array:
        """(coordinates,): the standard deviations with every group there."""
        everything = [own._replace(kept=True) for own in self.first_selections()]
        return np.linalg.norm(prior_root(self.groups, everything, len(self.mean)), axis=1)

    @lru_cache(maxsize=2)  # noqa: B019
    def root(self, selections: tuple[GroupSelection, ...]) -> Array:
        """A square root of the covariance, (coordinates, rank)."""
        wide = prior_root(self.groups, selections, len(self.mean))
        sizes = np.linalg.norm(wide, axis=1)
        free = sizes > 0
        left, values, _ = np.linalg.svd(r_factor((wide[free] / sizes[free, None]).T).T, full_matrices=False)
        root = np.zeros((len(sizes), int(np.sum(values > 1e-7))))
        root[free] = sizes[free, None] * (left * values)[:, : root.shape[1]]
        return root

    def comparison(self, selections: Sequence[GroupSelection]) -> tuple[TermChoice, ...]:
        selected = {member: own for members, own in zip(self.members, selections, strict=True) for member in members}
        choices = []
        for candidate in self.candidates:
            own = selected.get(candidate, GroupSelection(bool(candidate.kept), 0, 1.0))
            choices.append(TermChoice(candidate.options[0], float(own.evidence), bool(own.kept), candidate.reason))
        return tuple(choices)

    @lru_cache(maxsize=2)  # noqa: B019
    def drives(self, selections: tuple[GroupSelection, ...]) -> tuple[DriveParameter, ...]:
        return tuple(own for choice in self.comparison(selections) if choice.kept for own in choice.parameters)

    def present(self, selections: tuple[GroupSelection, ...]) -> Array:
        """(values,) of bool."""
        present = np.ones(self.coordinates.size - 1, bool)
        present[list(self.coordinates.column.values())] = False
        present[self.coordinates.columns(self.drives(selections))] = True
        return present

    def bounds(self, selections: tuple[GroupSelection, ...], x: Array) -> tuple[Array, Array]:
        """The normals and levels of what physics allows near x: normals·x ≥ levels."""
        coordinates, present = self.coordinates, self.present(selections)
        logarithms = coordinates.gains + coordinates.limits
        drives = [own for own in self.drives(selections) if coordinates.column[own] not in logarithms]
        sums = nonnegative_sums(drives)
        normals = np.zeros((len(sums) + 1, coordinates.size))
        normals[:-1, coordinates.columns(drives)] = sums
        normals[-1, coordinates.common_gain] = 1
        # A known value is not in x. It counts towards its sums as what it would be there.
        known = np.zeros(coordinates.size)
        everything = coordinates.of(coordinates.values(x, present), x[coordinates.common_gain])
        known[list(coordinates.fixed)] = (everything - x)[list(coordinates.fixed)]
        return normals, np.append(-normals[:-1] @ known, x[coordinates.common_gain] / 2)

    def body_scales(self, selections: Sequence[GroupSelection]) -> Array:
        """How far each body is from its nominal values, as a share."""
        scales = np.full(len(self.coordinates.model.robot.bodies), selections[0].scale)
        own = [s for group, s in zip(self.groups[1:], selections[1:], strict=True) if group.family == RIGID_FAMILY]
        return np.hypot(scales, [body.scale if body.kept else 0.0 for body in own] or 0.0)


def motion_prior(
    coordinates: Coordinates,
    candidates: Sequence[Candidate],
    links: LinkPrior,
    gauge: Gauge | None,
    sizes: Array,
    start: Array,
    lag_is_free: bool,
) -> MotionPrior:
    """`sizes` and `start` are (coordinates,)."""
    model = coordinates.model
    mean = np.zeros(coordinates.size)
    mean[: model.rigid] = links.mean
    rigid = np.arange(model.rigid)
    roots = [links.root, *(root if root.size else np.zeros((model.rigid, 1)) for root in links.body_roots)]
    whole_arm, *bodies = (Option(rigid, gauge.holding(root) if gauge else root) for root in roots)
    groups = [Group((whole_arm,), ARM_SCALES, family=RIGID_FAMILY)]
    groups += [Group((body,), BODY_SCALES, BODY_THRESHOLD, RIGID_FAMILY) for body in bodies]
    mean[coordinates.common_gain] = start[coordinates.common_gain]
    if coordinates.gains_are_free:
        groups.append(_single(coordinates.common_gain, _GAIN_DOUBT * start[coordinates.common_gain]))
    if lag_is_free:
        groups.append(_single(coordinates.lag, _LAG))
    members: list[tuple[Candidate, ...]] = [()] * len(groups)

    for family, alike in _alike(coordinates, candidates):
        parameters = [own for member in alike for own in member.options[0]]
        parameters = [own for own in parameters if coordinates.column[own] not in coordinates.fixed]
        if not parameters:
            continue
        columns, term = np.array(coordinates.columns(parameters)), alike[0].term
        if is_limit(parameters[0]):  # beyond what the logs reach, which is where it stays unless they say otherwise
            mean[columns] = start[columns].max() + np.log(2)
        elif alike[0].kept and term.name not in SERVO_TERMS and columns[0] not in coordinates.multiples:
            mean[columns] = [model.robot.drive_value(own) for own in parameters]
        size = np.hypot(sizes[columns], 0 if is_limit(parameters[0]) else mean[columns])
        shares = len(alike) > 1 and len(term.coefficients) == 1
        options = tuple(Option(columns, _scattered(size, s)) for s in (_SPREADS if shares else _SPREADS[:1]))
        positive = len(parameters) == 1 and never_negative(parameters[0]) and not is_limit(parameters[0])
        threshold = -np.inf if alike[0].kept else term.threshold
        groups.append(Group(options, threshold=threshold, family=family, positive=positive and not alike[0].kept))
        members.append(alike)
    return MotionPrior(coordinates, tuple(candidates), mean, tuple(groups), tuple(members), gauge)


def never_negative(parameter: DriveParameter) -> bool:
    return parameter.coefficient.breakaway or not parameter.coefficient.signed


def _single(column: int, size: float) -> Group:
    return Group((Option(np.array([column]), np.array([[size]])),))


def _scattered(sizes: Array, spread: float) -> Array:
    """A square root of the covariance of values that differ from a shared one by `spread` of their size."""
    if spread == 1:
        return np.diag(sizes)
    return sizes.mean() * np.column_stack([np.full(len(sizes), np.sqrt(1 - spread**2)), spread * np.eye(len(sizes))])


def _alike(coordinates: Coordinates, candidates: Sequence[Candidate]) -> Iterator[tuple[int, tuple[Candidate, ...]]]:
    """The candidates that come and go together, with the first motor that has the same servo as theirs."""
    joints = coordinates.model.robot.joints
    first_of_make: dict[tuple, int] = {}
    together: dict[tuple, list[Candidate]] = {}
    for candidate in candidates:
        motor, joint = candidate.motor, joints[candidate.motor]
        family = motor
        if motor in coordinates.gain_of_motor:
            family = first_of_make.setdefault((joint.kind, joint.limits.effort, joint.drive), motor)
        if candidate.kept is not False:
            together.setdefault((family, candidate.term.name, candidate.kept), []).append(candidate)
    return ((key[0], tuple(alike)) for key, alike in together.items())
