"""The 95% intervals hold the truth 95% of the time. The bounds allow for the chance in this few runs."""

from functools import cache

import numpy as np
import planted_logs as planted
import pytest
import spoilt_logs
from planted_logs import ROBOT, TRUTH
from scipy.signal import butter, sosfiltfilt

import sysid

METHODS = ("bayes", "ridge", "ls")
FAULTS = {
    "white": {},
    "coloured": {"memory": 0.05},
    "load": {"load_noise": 0.02},
    "lag": {"lag": 0.008},
    "spikes": {"spikes": 0.005},
    "encoder": {"encoder_step": 2 * np.pi / 4096},
    "clock": {"jitter": 0.5, "lost": 0.03},
}
RUNS = 12
LATER = planted.states(np.linspace(1000, 1060, 300))


def seeds(case):
    return [100 * list(FAULTS).index(case) + run for run in range(RUNS)]


@cache
def fits(case):
    """The methods take turns."""
    logs = (planted.log(seed, **FAULTS[case]) for seed in seeds(case))
    return [sysid.identify(ROBOT, log, method=METHODS[run % 3]) for run, log in enumerate(logs)]


def every_fit():
    return [fit for case in FAULTS for fit in fits(case)]


def inside(values, interval):
    return (interval[0] <= values) & (values <= interval[1])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def least_squares(states, tau):
    """The textbook's estimate of `TRUTH` and its standard errors, with each joint weighted by its noise."""
    q, qd, qdd = states
    rubbing = [np.eye(2)[joint] * shape for joint in (0, 1) for shape in (qd, np.sign(qd))]
    phi = np.dstack([sysid.derive(ROBOT).regressor(q, qd, qdd), *rubbing]) / np.array([[0.08], [0.02]])
    mean, squares, *_ = np.linalg.lstsq(np.vstack(phi), (tau / [0.08, 0.02]).ravel(), rcond=None)
    return mean, np.sqrt(squares / tau.size * np.diag(np.linalg.inv(np.vstack(phi).T @ np.vstack(phi))))


@pytest.mark.parametrize("case", FAULTS)
def test_intervals_hold_under_each_fault(case):
    assert np.mean([planted.held(fit) for fit in fits(case)]) >= 0.86
    assert 0.6 < rms([planted.errors(fit) for fit in fits(case)]) < 1.35


@pytest.mark.parametrize("method", METHODS)
def test_intervals_hold_for_each_method(method):
    assert 0.91 <= np.mean([planted.held(fit) for fit in every_fit() if fit.settings.method == method]) <= 0.99


def test_the_textbook_fails_on_the_same_coloured_logs():
    held = []
    for seed in seeds("coloured"):
        log = planted.log(seed, **FAULTS["coloured"])
        q = sosfiltfilt(butter(4, 5, fs=200, output="sos"), log.q, axis=0)
        qd = np.gradient(q, log.t, axis=0)
        mean, std = least_squares(np.array([q, qd, np.gradient(qd, log.t, axis=0)])[:, 100:-100], log.tau[100:-100])
        held.append(np.abs(mean - list(TRUTH.values())) < 1.96 * std)
    assert np.mean(held) < 0.6


def test_intervals_are_nearly_as_tight_as_with_the_exact_states():
    for seed, fit in zip(seeds("white"), fits("white"), strict=True):
        log = planted.log(seed)
        assert 0.8 < np.median(planted.spreads(fit) / least_squares(planted.states(log.t, seed), log.tau)[1]) < 1.5


def test_the_whole_covariance_is_right():
    distances = []
    for fit in every_fit():
        own = [fit.posterior.model.names.index(name) for name in TRUTH]
        error = fit.posterior.mean[own] - list(TRUTH.values())
        distances.append(error @ np.linalg.solve(fit.posterior.covariance[np.ix_(own, own)], error))
    assert np.mean(distances) / len(TRUTH) == pytest.approx(1, abs=0.3)


def test_a_length_is_covered():
    lengths = [fit.parameters["l1"] for case in ("coloured", "encoder") for fit in fits(case)[:9]]
    assert np.mean([inside(spoilt_logs.L1, length.interval()) for length in lengths]) > 0.8
    assert max(length.std for length in lengths) < 0.02


def test_predictions_are_covered():
    true = spoilt_logs.torque(*LATER)
    assert 0.92 < np.mean([inside(true, fit.predict(*LATER).interval()) for fit in every_fit()]) < 0.985


@pytest.mark.parametrize("case", ["white", "coloured", "load"])
def test_the_band_holds_new_measurements_at_small_and_large_torque(case):
    new = planted.log(999, seconds=60, rate=25, **FAULTS[case])
    states = planted.states(new.t, 999)
    held = np.mean([inside(new.tau, fit.predict(*states).interval(noise=True)) for fit in fits(case)], axis=0)
    large = np.abs(new.tau) > np.median(np.abs(new.tau), axis=0)
    assert [held[large].mean(), held[~large].mean()] == pytest.approx([0.95, 0.95], abs=0.025)


def test_the_lag_is_found_and_covered():
    found = [(fit.logs[0], FAULTS[case].get("lag", 0)) for case in FAULTS for fit in fits(case)]
    assert 0.7 < rms([(log.lag - lag) / log.lag_std for log, lag in found]) < 1.35
    assert max(fit.logs[0].lag_std for fit in fits("lag")) < 5e-4


def test_a_right_model_is_not_called_inadequate():
    assert np.mean([fit.inadequacy.any() or fit.posterior.likelihood.dispersion > 1 for fit in every_fit()]) < 0.04
    assert not [finding for fit in fits("white") for finding in fit.findings]


def test_an_unmodelled_torque_widens_the_intervals_until_they_hold():
    def cable(q, qd, qdd):
        return [0.25, 0.06] * np.sin(3 * q + [1.0, 0.3]) + [0.1, 0.03] * np.cos(2 * q[:, ::-1]) * qd

    true, held = spoilt_logs.torque(*LATER) + cable(*LATER), []
    for seed, clean in zip(seeds("white")[:4], fits("white"), strict=False):
        fit = sysid.identify(ROBOT, planted.log(seed, cable))
        prediction = fit.predict(*LATER)
        assert fit.inadequacy.all()
        assert np.median(planted.spreads(fit) / planted.spreads(clean)) > 3
        assert rms(prediction.std) < 2 * rms(prediction.mean - true)
        held.append([inside(true, prediction.interval()).mean(), planted.held(fit, planted.BASE).mean()])
    assert (np.mean(held, axis=0) >= [0.9, 0.8]).all()
