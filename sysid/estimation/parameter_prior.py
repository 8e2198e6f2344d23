"""The prior on all of a fit's parameters, as groups whose presence and scale the evidence chooses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import body_roots, joint_inertias
from sysid.estimation.candidates import Candidate, Candidates
from sysid.estimation.records import Activity, TermChoice
from sysid.regression.evidence import Group, GroupSelection, Option, first_selections, prior_root
from sysid.regression.factors import r_factor

# How far, as a share, the evidence may put the whole arm from its nominal values. CAD is seldom better than the
# least, and the most lets a built-in model stand for an arm of another size.
ARM_SCALES = (0.3, 30.0)
FIRST_ARM_SCALE = 3.0  # wide, so that the first fit follows the log
BODY_SCALES = (1.0, 300.0)  # and one body beyond that, as with a tool that the description omits
BODY_THRESHOLD = 4.0  # the log Bayes factor for freeing one body
# A hidden rotor's prior, in nominal inertias of its joint. Gears are chosen to make the two alike, within a few times.
_HIDDEN_ROTOR = 2.0
RIGID_FAMILY = -1  # the drives' families are their motors


@dataclass(frozen=True, eq=False)
class ParameterPrior:
    """`groups` are the whole arm's, each body's, any for hidden rotors, and last one for each of `estimated`."""

    candidates: Candidates
    activity: Activity
    groups: tuple[Group, ...]
    estimated: tuple[Candidate, ...]  # the terms that may be kept, and have a value that is not known

    @property
    def mean(self) -> Array:
        return self.candidates.prior_mean

    @property
    def first_term_group(self) -> int:
        return len(self.groups) - len(self.estimated)

    def first_selections(self) -> tuple[GroupSelection, ...]:
        whole_arm, *others = first_selections(self.groups)
        return (whole_arm._replace(scale=FIRST_ARM_SCALE), *others)

    def root(self, selections: Sequence[GroupSelection]) -> Array:
        """A square root of the prior covariance, with no more columns than it needs."""
        wide = prior_root(self.groups, selections, len(self.mean))
        free = wide.any(axis=1)
        narrow = r_factor(wide[free].T).T
        root = np.zeros((len(self.mean), narrow.shape[1]))
        root[free] = narrow
        return root

    def comparison(self, selections: Sequence[GroupSelection]) -> tuple[TermChoice, ...]:
        """What became of each candidate. Selections past those of `groups` are passed over."""
        selected = dict(zip(self.estimated, selections[self.first_term_group :], strict=False))
        choices = []
        for candidate in self.candidates.terms:
            selection = selected.get(candidate, GroupSelection(bool(candidate.kept), 0, 1.0))
            parameters = candidate.options[selection.option]
            choices.append(TermChoice(parameters, float(selection.evidence), bool(selection.kept), candidate.reason))
        return tuple(choices)

    def body_scales(self, selections: Sequence[GroupSelection]) -> Array:
        """How far each body is from its nominal values, as a share."""
        whole_arm, *bodies = selections[: 1 + len(self.candidates.model.robot.bodies)]
        return np.hypot(whole_arm.scale, [body.scale if body.kept else 0.0 for body in bodies])


def prior_of(candidates: Candidates, activity: Activity) -> ParameterPrior:
    """`activity` sets the sizes of the drive terms."""
    estimated = tuple(
        candidate
        for candidate in candidates.terms
        if candidate.kept is not False and any(own.name not in candidates.fixed for own in candidate.options[0])
    )
    groups = (
        *_body_groups(candidates.model.dynamics),
        *_hidden_rotor_groups(candidates, activity),
        *(_term_group(candidates, candidate, activity) for candidate in estimated),
    )
    return ParameterPrior(candidates, activity, groups, estimated)


def _body_groups(dynamics: Dynamics) -> list[Group]:
    roots, columns = body_roots(dynamics), np.arange(len(dynamics.parameters))
    whole_arm = r_factor(np.hstack(roots).T).T
    groups = [Group((Option(columns, whole_arm),), ARM_SCALES, family=RIGID_FAMILY)]
    for root in roots:
        option = Option(columns, root if root.size else np.zeros((len(columns), 1)))
        groups.append(Group((option,), BODY_SCALES, BODY_THRESHOLD, RIGID_FAMILY))
    return groups


def _hidden_rotor_groups(candidates: Candidates, activity: Activity) -> list[Group]:
    """A hidden rotor that is no parameter of its own is in its link's base parameters, and may dwarf them."""
    robot = candidates.model.robot
    kept = {parameter for candidate in candidates.terms if candidate.kept for parameter in candidate.options[0]}
    shifts = [
        parameter.term.prior_sizes(activity.duty(robot, parameter.motor))[0] * imitation
        for parameter, imitation in candidates.aliases.items()
        if parameter.term.inertial and parameter not in kept
    ]
    return [Group((Option(np.arange(candidates.model.rigid), np.column_stack(shifts)),))] if shifts else []


def _term_group(candidates: Candidates, candidate: Candidate, activity: Activity) -> Group:
    robot, term, first = candidates.model.robot, candidate.term, candidate.options[0]
    duty = activity.duty(robot, candidate.motor)
    sizes = np.hypot(term.prior_sizes(duty), [robot.drive_value(parameter) for parameter in first])
    if candidate.reason == "aliased":  # a slow log has too little torque to say how large a hidden rotor may be
        sizes = np.hypot(sizes, _HIDDEN_ROTOR * joint_inertias(candidates.model.dynamics)[candidate.motor])
    unknown = [parameter.name not in candidates.fixed for parameter in first]
    root = np.diag(sizes)[:, unknown]
    options = []
    for parameters in candidate.options:
        columns = np.array([candidates.column[parameter] for parameter in parameters])
        possible = parameters is first or term.can_show(parameters[0].shape, duty)
        options.append(Option(columns, root if possible else np.zeros_like(root)))
    if candidate.kept:
        return Group(tuple(options), family=candidate.motor)
    coefficient = first[0].coefficient  # friction may be stated to set in softly, but is never found to
    positive = len(first) == 1 and (coefficient.breakaway or not coefficient.signed)
    return Group(tuple(options), threshold=term.threshold, family=candidate.motor, positive=positive)
