"""Put the parts of a fit to motion together, and find the point from which its search starts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.dynamics.rollout import Rollout
from sysid.estimation.motion.carried import Carried
from sysid.estimation.motion.earlier import earlier_rows, saw_torque
from sysid.estimation.motion.gauge import Gauge, gauge_of
from sysid.estimation.motion.link_prior import LinkPrior, link_prior, sets_scale
from sysid.estimation.motion.parameterisation import Coordinates, scales_with_torque
from sysid.estimation.motion.prior import motion_prior
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.search import GaussNewton, Point
from sysid.estimation.motion.segments import segments_of
from sysid.estimation.motion.shooting import Shooting
from sysid.estimation.motion.smoothed import Smoothed
from sysid.estimation.motion.start import activity_of, sizes_of, starts_of
from sysid.estimation.motion.terms import candidates_for
from sysid.estimation.parameter_prior import FIRST_ARM_SCALE
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Settings
from sysid.robot.robot import Robot

_BLENDS = (1.0, 0.9, 0.7, 0.4, 0.0)  # of the regression's links with the description's, should their mass be negative
_TRIAL_SAMPLES = 1500  # on which rival starts are tried
_TRIAL_STEPS = 10
_TRIAL_TOLERANCE = 1.0
_SHORT = 100.0  # s: with less in all, the segments are too short for servos to forget a wrong start
_LEAST_SCALE = 1e-3
_GAIN_FACTORS = (1.0, 0.125, 0.25, 0.5, 2.0, 4.0, 8.0, 16.0)  # on the regression's gains: one for each lane


def first_point(
    robot: Robot,
    recordings: Sequence[Recording],
    states: Smoothed,
    settings: Settings,
    earlier: Posterior | None,
    shed: Carried | None,
) -> tuple[GaussNewton, Point]:
    servos = recordings[0].inputs.held
    dynamics = Dynamics(robot, earlier.model.dynamics.alignment if earlier else None)
    candidates, fixed = candidates_for(dynamics, settings, recordings, earlier.model.drives if earlier else ())
    model = Model(dynamics, tuple(own for candidate in candidates for own in candidate.options[0]))
    coordinates = Coordinates(model, fixed, ratios=not saw_torque((), earlier))

    links = link_prior(dynamics, settings.known)
    if load := recordings[0].load:
        links = LinkPrior(links.mean + load.mean, np.hstack([links.root, load.root]), links.body_roots)
    scaled = scales_with_torque(model)
    knows_a_drive = any(scaled[k] and value for k, value in coordinates.fixed.items())
    has_scale = saw_torque(recordings, earlier) or knows_a_drive or shed is not None
    gauge = None if has_scale else gauge_of(dynamics, states, links, sets_scale(robot, settings.known))
    activity = earlier.activity if earlier else activity_of(coordinates, states, links.mean)
    sizes = sizes_of(coordinates, states, activity)
    usual = np.zeros(len(scaled), bool)
    for candidate in candidates:
        usual[coordinates.columns(candidate.options[0])] = candidate.term.usual and candidate.kept is not False
    guesses = starts_of(coordinates, states, links, sizes, usual, earlier)
    for values in guesses if shed else ():
        values[: model.rigid] = links.mean
    starts = [_as_coordinates(coordinates, values, gauge) for values in guesses]
    has_torque = any(not servo and not joint.passive for servo, joint in zip(servos, robot.joints, strict=True))
    prior = motion_prior(coordinates, candidates, links, gauge, sizes, starts[0], lag_is_free=has_torque)

    is_short = sum(recording.record.seconds for recording in recordings) < _SHORT
    shooting = Shooting(Rollout(model, servos), segments_of(robot, recordings), is_short or not all(servos))
    noise = np.sqrt(np.mean([recording.noise**2 for recording in recordings], axis=0))
    search = GaussNewton(shooting, prior, earlier_rows(model, earlier, shed), noise)
    whole_arm, *others = prior.first_selections()
    selections = (whole_arm if all(servos) else whole_arm._replace(scale=FIRST_ARM_SCALE), *others)
    if coordinates.gains_are_free and not earlier:
        factor = _best_gain_factor(search, starts[0], selections)
        starts = [_stiffened(coordinates, x, factor) for x in starts]
        prior = motion_prior(coordinates, candidates, links, gauge, sizes, starts[0], lag_is_free=has_torque)
        search = replace(search, prior=prior)
    if len(starts) > 1:
        return search, search.best(_tried(search, starts, selections), selections)
    rigid = np.arange(coordinates.size) < model.rigid
    blends = [np.where(rigid, share * starts[0] + (1 - share) * prior.mean, starts[0]) for share in _BLENDS]
    return search, search.best(blends, selections)


def _as_coordinates(coordinates: Coordinates, values: Array, gauge: Gauge | None) -> Array:
    if gauge:
        scale = max(gauge.weights @ values[: len(gauge.weights)], _LEAST_SCALE)
        values = np.where(scales_with_torque(coordinates.model), values / scale, values)
    known = [k for k in coordinates.gains if k in coordinates.fixed]
    gains = values[known or coordinates.gains]
    return coordinates.of(values, float(np.exp(np.log(gains).mean())) if len(gains) else 1.0)


def _stiffened(coordinates: Coordinates, x: Array, factor: float) -> Array:
    """With every servo's gain, and the torques that are multiples of it, this many times as large."""
    return np.where(np.arange(coordinates.size) == coordinates.common_gain, factor * x, x)


def _best_gain_factor(search: GaussNewton, x: Array, selections: tuple) -> float:
    """Where the load hardly varies, a regression takes sticking for a soft servo, under which the arm collapses."""
    coordinates = search.prior.coordinates
    best = search.best([_stiffened(coordinates, x, factor) for factor in _GAIN_FACTORS], selections)
    return float(best.x[coordinates.common_gain] / x[coordinates.common_gain])


def _tried(search: GaussNewton, starts: Sequence[Array], selections: tuple) -> list[Array]:
    """Where a few steps lead from each start, on the segments with the liveliest motion."""
    segments = sorted(search.shooting.segments, key=lambda segment: -np.abs(np.diff(segment.q, axis=0)).mean())
    count = max(1, _TRIAL_SAMPLES // len(segments[0].t))
    trial = search.on([segment._replace(block=0) for segment in segments[:count]])
    return [trial.descend(trial.best([x], selections), _TRIAL_TOLERANCE, _TRIAL_STEPS).x for x in starts]
