"""From recordings, and perhaps an earlier posterior, to a Posterior, by the error of simulated position."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.estimation.methods import SOLVERS
from sysid.estimation.motion.carried import Carried
from sysid.estimation.motion.held_joints import contacts_in, without_stalls
from sysid.estimation.motion.problem import first_point
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.result import posterior_at, standardised_tables
from sysid.estimation.motion.search import GaussNewton, Point
from sysid.estimation.motion.segments import segments_of
from sysid.estimation.motion.smoothed import smoothed
from sysid.estimation.motion.start import activity_of
from sysid.estimation.motion.term_selection import reselected, without_idle_limits, without_idle_terms
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Settings
from sysid.robot.robot import Robot

_TASK = "fitting the motion"
# Gains of half a χ² in a step at which the search stops: before terms are chosen, and at the end.
_ROUGH, _FINE = 3.0, 0.5
_MOST_STEPS = 25  # in each descent
_FIRST_SAMPLES = 4000  # at least, in the first descent
_ROUNDS = 3  # of choosing terms


def estimate_from_motion(
    robot: Robot,
    recordings: Sequence[Recording],
    settings: Settings,
    earlier: Posterior | None = None,
    shed: Carried | None = None,
) -> Posterior:
    """The recordings all have commands, or all have none. `earlier` is of other logs, or of these logs' torque.

    `shed` is a weighed load that the arm carried in the earlier logs.
    """
    unhindered = [without_stalls(robot, recording) for recording in recordings]
    states = smoothed(unhindered)
    search, point = first_point(robot, unhindered, states, settings, earlier, shed)
    point = _first_descent(search, point)
    if unhindered != list(recordings):
        search = search.on(segments_of(robot, recordings))
        point = search.at(point)
    for count in range(_ROUNDS):
        progress.report(_TASK, (count + 1) / (_ROUNDS + 2))
        search = search.on(contacts_in(robot, search.shooting.segments, point.errors, recordings[0].inputs.held))
        before = point.selections
        search, point = reselected(search, point)
        if count and [own.kept for own in before] == [own.kept for own in point.selections]:
            break
        point = search.descend(point, _ROUGH, _MOST_STEPS)
    point = without_idle_terms(search, without_idle_limits(search, point))
    point = search.descend(point, _FINE, _MOST_STEPS)
    if settings.method != "bayes":
        search = replace(search, penalty=_penalty(search, point, settings.method))
        point = search.descend(point, _FINE, _MOST_STEPS)
    activity = activity_of(search.prior.coordinates, states, point.x[: search.prior.coordinates.model.rigid])
    posterior = posterior_at(search, point, recordings, states, activity, settings, earlier)
    progress.report(_TASK, 1)
    return posterior


def _first_descent(search: GaussNewton, point: Point) -> Point:
    """Far from the optimum, a sample of the segments shows the way as well as all do."""
    segments = search.shooting.segments
    every = sum(len(segment.t) for segment in segments) // _FIRST_SAMPLES
    if every < 2:
        return search.descend(point, _ROUGH, _MOST_STEPS)
    sample = search.on(segments[::every])
    return search.at(sample.descend(sample.at(point), _ROUGH, _MOST_STEPS))


def _penalty(search: GaussNewton, point: Point, method: str) -> Array:
    """The precision of the prior that the method amounts to."""
    equations = search.equations(point, search.loss(point))
    folds, earlier = standardised_tables(search, point, equations)
    solution = SOLVERS[method](folds, earlier)(np.vstack([*folds, earlier]))
    penalty = np.linalg.solve(solution.root @ solution.root.T, solution.prior_share)
    return (penalty + penalty.T) / 2
