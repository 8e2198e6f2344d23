"""The torque that the outside world puts on each joint, and the band in which it stays while nothing touches the arm.

    external torque = the fit's torque − the logged torque

The fit says how far it may be off. The log adds what only it can tell: its lag, its noise, and how warm its gears are.
Each of those is found in a way that a push cannot move much, however long it lasts.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.contacts.expected_torque import ExpectedTorque, expected_torques
from sysid.estimation.friction_range import LEAST_DRIFT
from sysid.estimation.posterior import Posterior
from sysid.estimation.torque.noise_levels import robust_std
from sysid.notices import kinds_of
from sysid.signals.excursions import FAR, beyond, excursions
from sysid.signals.filters import advanced, averaged, slope, widened
from sysid.signals.lag import estimate_lag, lag_column
from sysid.signals.prepare import Signals

# The Hann windows over which the torque is averaged, in s. The first shows a knock, and the second, which has half the
# noise, a push. Over a longer one, it is the model's error that would be left, and that does not average away.
WINDOWS = (0.05, 0.2)
_UNSEEN_DRIFT = (
    0.1  # of friction between logs, as a std, for a motor that does not slide both ways and so cannot show it
)
_MOST_DRIFT = 0.6  # a cold harmonic drive has up to half as much friction again as a warm one
_SLIDING = 0.1  # the `doubt` below which a motor's friction follows its law
_ENOUGH = 1.0  # s of a log, from which it can tell a noise or a drift
_LASTING = 2.0  # s: what lasts half of this is no part of the noise
_QUANTILES = ((0.5, 0.674), (0.95, 1.96))  # of a noise's size, and how many standard deviations of a Gaussian each is
_QUIETEST = 1e-3  # of a joint's usual torque: the filters are no truer than this
_BURST = 0.3  # s: a period or more of an arm's lowest resonance
_SWING = 2.5  # standard deviations, that the largest swing in such a time is taken for
_SPIKE_WINDOW = 7  # samples, whose median a spike does not move even after resampling has spread it
_TIMING = 0.002  # s: by which the torque and the position may be out of step, from jitter and the drives' filters


class Averaged(NamedTuple):
    """The external torque over one of `WINDOWS`. Each is (samples, joints), in N·m or N."""

    torque: Array
    low: Array  # the least that friction at rest, or a fault of the sensor, may make it seem
    high: Array
    std: Array  # of all other errors

    @property
    def deviation(self) -> Array:
        """What friction cannot explain, in standard deviations."""
        return beyond(self.torque, self.low, self.high) / self.std

    @property
    def band(self) -> tuple[Array, Array]:
        """A torque outside this is a contact."""
        return self.low - FAR * self.std, self.high + FAR * self.std


class ExternalTorque(NamedTuple):
    """At the samples of `Signals`, with its segments end to end."""

    averages: tuple[Averaged, ...]  # for each of `WINDOWS`
    sliding: Array  # (samples, joints) of bool: no motor of this joint may be stuck
    holding: Array  # (samples, joints): the most that friction can hold
    drift: Array  # (motors,): by what share friction is above the fit's
    lag: float  # s


def external_torque(posterior: Posterior, signals: Signals) -> ExternalTorque:
    coupling = posterior.robot.coupling
    expected = ExpectedTorque(*map(np.concatenate, zip(*expected_torques(posterior, signals), strict=True)))
    slides = expected.doubt < _SLIDING
    sliding = ~(~slides @ (coupling != 0))
    lag = _lag(posterior, signals, expected.torque, sliding)
    torque = expected.torque - _logged(signals, lag)

    at_motors = np.linalg.solve(coupling.T, _averaged(signals, torque, WINDOWS[-1]).T).T
    friction = _averaged(signals, expected.friction, WINDOWS[-1])
    drift, drift_std = _friction_drift(-at_motors, friction, slides, signals.rate)
    torque += (drift * expected.friction) @ coupling
    std = np.sqrt(expected.std**2 + (drift_std * expected.friction) ** 2 @ coupling**2)
    colder = 1 + np.max(drift[:, None] * (coupling != 0), axis=0).clip(0)
    spikes = _spikes(signals)
    low, high = -colder * expected.high - spikes, -colder * expected.low + spikes

    averages = []
    for window in WINDOWS:
        average = Averaged(*(_averaged(signals, x, window) for x in (torque, low, high, std)))
        change = slope(_averaged(signals, expected.torque - expected.friction @ coupling, window).T, signals.rate).T
        average = average._replace(std=np.hypot(average.std, _TIMING * change))
        average = _with_noise(posterior, signals, average, expected.torque, sliding, window)
        averages.append(_with_blind_spots(signals, average, window))
    return ExternalTorque(tuple(averages), sliding, colder * (expected.limit @ np.abs(coupling)), drift, lag)


def reach_of(window: float, rate: float) -> int:
    """How many samples to each side an average takes in."""
    return max(1, round(window * rate / 2) - 1)


def _averaged(signals: Signals, series: Array, window: float) -> Array:
    """Of (samples, joints). No average reaches across a break in the log."""
    reach = reach_of(window, signals.rate)
    return np.concatenate([averaged(part.T, reach).T for part in _by_segment(signals, series)])


def _by_segment(signals: Signals, series: Array) -> list[Array]:
    return np.split(series, np.cumsum([len(segment.t) for segment in signals.segments[:-1]], dtype=int))


def _logged(signals: Signals, lag: float) -> Array:
    return np.concatenate([advanced(segment.tau.T, lag * signals.rate).T for segment in signals.segments])


def _lag(posterior: Posterior, signals: Signals, expected: Array, sliding: Array) -> float:
    """In s. It is that of the fit's logs, unless this one moves enough to show another."""
    usual, window = float(np.median([log.lag for log in posterior.logs])), WINDOWS[-1]
    if sliding.any(axis=1).sum() < _ENOUGH * signals.rate:
        return usual
    smooth = _averaged(signals, expected, window)

    def residual_at(change: float) -> Array:
        residual = (_averaged(signals, _logged(signals, usual + change), window) - smooth) * sliding
        most = FAR * np.sum(np.abs(residual), axis=0) / np.maximum(sliding.sum(axis=0), 1)
        return residual.clip(-most, most)

    column = lag_column(smooth, lambda x: slope(x.T, signals.rate).T) * sliding
    return usual + estimate_lag(residual_at, column, sliding.sum(axis=0) / (window * signals.rate), 1 / window)


def _friction_drift(excess: Array, friction: Array, slides: Array, rate: float) -> tuple[Array, Array]:
    """By what share each motor's friction is above the fit's, and the standard deviation of what is left of that.

    `excess` is the logged torque less the fit's. A steady push helps one way and hinders the other, so only what both
    directions agree on is taken for friction.
    """
    drift, std = np.zeros(excess.shape[1]), np.full(excess.shape[1], _UNSEEN_DRIFT)
    for motor, own in enumerate(friction.T):
        ways = [slides[:, motor] & (sign * own > 0) for sign in (1, -1)]
        if min(way.sum() for way in ways) >= _ENOUGH * rate:
            shares = [np.median(excess[way, motor] / own[way]) for way in ways]
            drift[motor] = np.clip(np.median([0.0, *shares]), -_MOST_DRIFT, _MOST_DRIFT)
            std[motor] = LEAST_DRIFT
    return drift, std


def _with_noise(
    posterior: Posterior, signals: Signals, average: Averaged, expected: Array, sliding: Array, window: float
) -> Averaged:
    """With the log's own noise in `std`: all that comes and goes quickly, from the sensors or from the arm.

    The first estimate is a median. The second leaves out the contacts that the first has found, and so can look at
    the tails.
    """
    floor, growth = posterior.noise.T
    least = _QUIETEST * posterior.activity.torque
    sample_noise = floor + growth * np.abs(expected) + least
    unexplained = beyond(average.torque, average.low, average.high)
    passing = _passing(unexplained, signals.rate)
    everywhere = np.abs(_passing(average.torque, signals.rate)) / sample_noise
    while_sliding = np.abs(passing) / sample_noise
    other_errors = np.hypot(average.std, least)

    found, calm = average, np.ones(len(sliding), bool)
    for share, sigmas in _QUANTILES:
        levels = np.quantile(everywhere[calm], share, axis=0) / sigmas
        for joint in np.flatnonzero(sliding[calm].sum(axis=0) >= _ENOUGH * signals.rate):
            level = np.quantile(while_sliding[calm & sliding[:, joint], joint], share) / sigmas
            levels[joint] = min(level, max(levels[joint], 1.0))  # it may be that only pushes make the joint slide
        found = average._replace(std=np.hypot(other_errors, levels * sample_noise))
        calm = ~widened(excursions(found.deviation).max(axis=1), reach_of(window, signals.rate))
        if calm.sum() < _ENOUGH * signals.rate:
            break
    if window == WINDOWS[0]:
        found = found._replace(std=np.maximum(found.std, _shaking(passing, signals.rate)))
    return found


def _with_blind_spots(signals: Signals, average: Averaged, window: float) -> Averaged:
    """A clipped torque may truly be anything beyond its level, and a segment may be too short for the window."""
    reach = reach_of(window, signals.rate)
    counts = [len(segment.t) for segment in signals.segments]
    too_short = np.repeat(np.less_equal(counts, 2 * reach), counts)[:, None]
    clipped, logged = signals.joined("clipped"), signals.joined("tau")
    at_top = np.abs(logged - signals.clipped[:, 1]) < np.abs(logged - signals.clipped[:, 0])
    above, below = (widened((clipped & side).T, reach + 1).T | too_short for side in (at_top, ~at_top))
    low = np.where(below, np.minimum(average.low, average.torque), average.low)
    high = np.where(above, np.maximum(average.high, average.torque), average.high)
    return average._replace(low=low, high=high)


def _spikes(signals: Signals) -> Array:
    """(samples, joints): how much of the torque may be a spike. A sensor that has some has others that were missed."""
    from scipy.ndimage import maximum_filter1d, median_filter

    logged = signals.joined("tau")
    if "spikes" not in kinds_of(signals.notices):
        return np.zeros(logged.shape)
    isolated = np.abs(logged - median_filter(logged, (_SPIKE_WINDOW, 1)))
    isolated *= isolated > FAR * np.array([robust_std(column) for column in isolated.T])
    return np.asarray(maximum_filter1d(isolated, 3, axis=0))  # the lag may have moved it by a sample


def _passing(series: Array, rate: float) -> Array:
    """Less its running median."""
    from scipy.ndimage import median_filter

    size = 2 * reach_of(_LASTING, rate) + 1
    return series - np.column_stack([median_filter(column, size) for column in series.T])


def _shaking(passing: Array, rate: float) -> Array:
    """A standard deviation for a burst of vibration, which swings both ways where a knock goes one way."""
    from scipy.ndimage import maximum_filter1d

    up, down = (maximum_filter1d(sign * passing, 2 * reach_of(_BURST, rate) + 1, axis=0) for sign in (1, -1))
    return np.asarray(np.minimum(up, down) / _SWING)
