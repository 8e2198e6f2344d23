"""From recordings, and perhaps an earlier posterior, to a Posterior, by the error of simulated position."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.dynamics.rollout import Rollout
from sysid.estimation.methods import SOLVERS
from sysid.estimation.motion.contacts import in_contact
from sysid.estimation.motion.coordinates import Coordinates, scales_with_torque
from sysid.estimation.motion.earlier import earlier_rows, saw_torque
from sysid.estimation.motion.gauge import gauge_of
from sysid.estimation.motion.link_prior import link_prior, sets_scale
from sysid.estimation.motion.prior import motion_prior
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.result import posterior_at, standardised_tables
from sysid.estimation.motion.search import Point, Search
from sysid.estimation.motion.segments import segments_of
from sysid.estimation.motion.selection import reselected, without_idle_terms
from sysid.estimation.motion.shooting import Shooting
from sysid.estimation.motion.smoothed import Smoothed, smoothed
from sysid.estimation.motion.start import activity_of, sizes_of, start_of
from sysid.estimation.motion.terms import candidates_for
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Settings
from sysid.robot.robot import Robot

_TASK = "fitting the motion"
# Gains of half a χ² in a step at which the search stops: before terms are chosen, and at the end.
_ROUGH, _FINE = 3.0, 0.5
_MOST_STEPS = 25  # in each descent
_ROUNDS = 3  # of choosing terms
_BLENDS = (1.0, 0.9, 0.7, 0.4, 0.0)  # of the regression's links with the description's, should their mass be negative


def estimate_from_motion(
    robot: Robot, recordings: Sequence[Recording], settings: Settings, earlier: Posterior | None = None
) -> Posterior:
    """The recordings all have commands, or all have none. `earlier` is of other logs, or of these logs' torque."""
    states = smoothed(recordings)
    search, point = _first_point(robot, recordings, states, settings, earlier)
    point = search.descend(point, _ROUGH, _MOST_STEPS)
    for count in range(_ROUNDS):
        progress.report(_TASK, (count + 1) / (_ROUNDS + 2))
        search, before = _without_contacts(search, point, recordings[0].inputs.held), point.selections
        point = reselected(search, point)
        if count and [own.kept for own in before] == [own.kept for own in point.selections]:
            break
        point = search.descend(point, _ROUGH, _MOST_STEPS)
    point = search.descend(without_idle_terms(search, point), _FINE, _MOST_STEPS)
    if settings.method != "bayes":
        search = replace(search, penalty=_penalty(search, point, settings.method))
        point = search.descend(point, _FINE, _MOST_STEPS)
    activity = activity_of(search.prior.coordinates, states, point.x[: search.prior.coordinates.model.rigid])
    posterior = posterior_at(search, point, recordings, states, activity, settings, earlier)
    progress.report(_TASK, 1)
    return posterior


def _first_point(
    robot: Robot, recordings: Sequence[Recording], states: Smoothed, settings: Settings, earlier: Posterior | None
) -> tuple[Search, Point]:
    dynamics, servos = derive(robot), recordings[0].inputs.held
    candidates, fixed = candidates_for(dynamics, settings, servos, earlier.model.drives if earlier else ())
    model = Model(dynamics, tuple(own for candidate in candidates for own in candidate.options[0]))
    drives_are_told = saw_torque((), earlier)
    coordinates = Coordinates(model, fixed, ratios=not drives_are_told)

    links = link_prior(dynamics, settings.known)
    activity = earlier.activity if earlier else activity_of(coordinates, states, links.mean)
    sizes = sizes_of(coordinates, states, activity)
    usual = np.zeros(coordinates.size - 1, bool)
    for candidate in candidates:
        usual[coordinates.columns(candidate.options[0])] = candidate.term.usual and candidate.kept is not False
    start = start_of(coordinates, states, links, sizes, usual, earlier)
    has_torque = any(not servo and not joint.passive for servo, joint in zip(servos, robot.joints, strict=True))
    scaled = scales_with_torque(model)
    has_scale = saw_torque(recordings, earlier) or any(scaled[k] and value for k, value in coordinates.fixed.items())
    gauge = None if has_scale else gauge_of(dynamics, states, links, sets_scale(robot, settings.known))
    if gauge:
        scale = gauge.weights @ start[: model.rigid]
        values = coordinates.values(start, np.ones(len(scaled), bool)) / np.where(scaled, max(scale, 1e-3), 1.0)
        start = coordinates.of(values, start[coordinates.common_gain] / max(scale, 1e-3))
    prior = motion_prior(coordinates, candidates, links, gauge, sizes, start, lag_is_free=has_torque)

    shooting = Shooting(Rollout(model, servos), segments_of(robot, recordings), free_starts=not all(servos))
    noise = np.sqrt(np.mean([recording.noise**2 for recording in recordings], axis=0))
    search = Search(shooting, prior, earlier_rows(model, earlier), noise)
    rigid = np.arange(coordinates.size) < model.rigid
    blends = [np.where(rigid, share * start + (1 - share) * prior.mean, start) for share in _BLENDS]
    whole_arm, *others = prior.first_selections()
    first = (whole_arm if all(servos) else whole_arm._replace(scale=3.0), *others)
    return search, search.best(blends, first)


def _without_contacts(search: Search, point: Point, servos: Sequence[bool]) -> Search:
    segments = search.shooting.segments
    masks = in_contact(search.prior.coordinates.model.robot, segments, point.errors, servos)
    for mask in masks:
        mask[0] = True  # the first sample is in the start's prior
    return search.on([segment._replace(usable=~mask) for segment, mask in zip(segments, masks, strict=True)])


def _penalty(search: Search, point: Point, method: str) -> Array:
    """The precision of the prior that the method amounts to."""
    equations = search.equations(point, search.loss(point))
    folds, earlier = standardised_tables(search, point, equations)
    solution = SOLVERS[method](folds, earlier)(np.vstack([*folds, earlier]))
    penalty = np.linalg.solve(solution.root @ solution.root.T, solution.prior_share)
    return (penalty + penalty.T) / 2
