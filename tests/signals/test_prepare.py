"""Each spoilt log gives true signals and says what was done to it, or is refused."""

import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter
from spoilt_logs import L1, Run, error_of, run, states, torque, with_rest

import sysid
from sysid.signals.channel import CHUNK
from sysid.signals.condition import condition_of
from sysid.signals.prepare import prepare
from sysid.signals.stale import stale_rows
from sysid.signals.timeline import Timeline

pytestmark = pytest.mark.filterwarnings("error")
ROBOT, AT, K = sysid.load_robot("two-link"), np.s_, np.arange(10_000)
CHANCE = np.random.default_rng(1).random(10_000)


def wrapped(q):
    return q % (2 * np.pi)


def held(rows, *, torque_too=False):
    plain, old = run(), (K // rows * rows).astype(int)
    return Run(plain.t, plain.q[old], plain.tau[old] if torque_too else plain.tau)


def coloured():
    return run(120, noise=0).add(
        "tau", AT[:], lfilter([0.015], [1, -0.96], np.random.default_rng(0).normal(size=(2, 60_000))).T
    )


CLEAN = {
    "plain": run,
    "no noise": lambda: run(noise=0),
    "no noise at 50 Hz": lambda: run(rate=50, noise=0),
    "50 Hz": lambda: run(rate=50),
    "5 kHz since 1970": lambda: run(rate=5000).stamped(lambda t: t + 1.7e9),
    "coloured noise": coloured,
    "uneven sampling": lambda: run(t=(K + 0.9 * CHANCE - 0.9 * CHANCE[0]) / 500),
    "stamped on arrival": lambda: run().stamped(lambda t: t + 0.0015 * CHANCE),
    "stamps rounded to 1 ms": lambda: run(rate=300).stamped(lambda t: t.round(3)),
    "coarse encoder": lambda: run(rate=5000).angles(lambda q: np.round(q / 0.003) * 0.003),
}
# How to make it, and what the notices say.
SPOILT = {
    "bursts": (lambda: run().stamped(lambda t: K // 8 * 0.016 + K % 8 * 2e-5), "came in bursts"),
    "a 64 Hz clock": (lambda: run().stamped(lambda t: np.floor(t * 64) / 64), "coarse clock"),
    "whole seconds": (lambda: run().stamped(lambda t: np.floor(t + 0.3)), "coarse clock"),
    "single precision": (lambda: run().stamped(lambda t: np.float32(t + 40_000)), "coarse clock"),
    "rows logged twice": (lambda: run().keep(np.repeat(K, 2)), "Dropped 10000 rows logged twice"),
    "a repeated stamp": (lambda: run().put("t", 1, 0), "Dropped 1 row with a repeated stamp"),
    "swapped rows": (lambda: run().keep(np.where(K % 50 // 2 == 9, K ^ 1, K)), "rows in order"),
    "stamps out of order": (lambda: run().stamped(lambda t: t + 0.006 * CHANCE), "stamps in order"),
    "newest first": (lambda: run().keep(K[::-1]), "Sorted"),
    "shuffled": (lambda: run().keep(np.argsort(CHANCE)), "Sorted"),
    "first stamps zero": (lambda: run().add("t", AT[:], 1.7e9).put("t", AT[:5], 0), "5 rows with a wild stamp"),
    "wild ends": (lambda: run().put("t", [0, -1], [1e12, -3]), "2 rows with a wild stamp"),
    "a run of huge stamps": (lambda: run().put("t", AT[500:504], 1e18), "4 rows with a wild stamp"),
    "a run of zero stamps": (lambda: run().put("t", AT[3000:3500], 0), "500 rows with a wild stamp"),
    "no stamps": (lambda: run().put("t", [0, 77, -1], [np.nan, np.inf, -1e300]), "3 rows with a missing"),
    "NaN rows": (lambda: run().put("q", AT[7::20], np.nan), "500 rows with a missing"),
    "an infinite run": (lambda: run().put("tau", AT[3000:4000, 0], np.inf), "Split the log at 1 gap"),
    "9999 for missing": (lambda: run().put("q", AT[3000:3030, 0], 9999), "30 rows with a missing or absurd"),
    "zeros for missing": (lambda: run().put("q", AT[3000:6000, 1], 0), "Dropped 3000 rows (6 s)"),
    "zeros at first": (lambda: run().put("q", AT[:12], 0), "Dropped 12 rows"),
    "position spikes": (lambda: run().add("q", AT[100::333, 0], 0.5), "30 position spikes, at joint1"),
    "a wide spike": (lambda: run().add("q", AT[3000:3003, 1], 0.5), "3 position spikes, at joint2"),
    "spikes at 50 Hz": (lambda: run(rate=50).add("q", AT[100::133, 0], 0.1), "7 position spikes"),
    "torque spikes": (lambda: run().add("tau", AT[9::20, 1], 8), "500 torque spikes, at joint2"),
    "wraps": (lambda: run().angles(wrapped), "Unwrapped the angle of joint1, joint2"),
    "wraps and spikes": (lambda: run(200).angles(wrapped).add("q", AT[CHUNK::CHUNK, 0], 0.3), "6 position spikes"),
    "lost samples": (lambda: run().keep(K % 100 != 50), "Bridged 100 short gaps"),
    "most samples lost": (lambda: run().keep((CHANCE > 0.7) | (K == 0)), "Bridged"),
    "a long gap": (lambda: run().keep((K < 4000) | (K > 5000)), "Split the log at 1 gap"),
    "a slow sensor": (lambda: held(25), "Interpolated the position in 9600 rows"),
    "a frozen logger": (lambda: run().keep(np.where(K // 200 == 15, 3000, K)).put("t", K, K / 500), "199 rows repeat"),
}
# Their times are not the motion's, so the fit alone can judge them.
DISPLACED = {
    "a clock reset": (lambda: run().add("t", AT[6000:], -12), "set back 1 time"),
    "two runs end to end": (lambda: run().keep((K < 4000) | (K >= 6000)).stamped(lambda t: K[:8000] / 500), "1 jump"),
    "many short pieces": (lambda: run().keep(K % 700 < 500), "Split the log at 14 gaps"),
    "all signals held": (lambda: held(12.5, torque_too=True), "9200 rows repeating"),
    "a long rest": (lambda: with_rest(8, 200), "at rest"),
}


def assert_true(signals):
    """Against the closed form. Acceleration is left to the fits, since its noise is not yet filtered here."""
    q, qd, qdd = states(signals.joined("t") + best_shift(signals))
    assert len(q) > 12 * signals.rate
    assert np.abs(signals.joined("q") - q + 2 * np.pi * np.round((q - signals.joined("q")) / (2 * np.pi))).max() < 2e-3
    assert np.std(signals.joined("qd") - qd) < 0.02
    assert np.std(signals.joined("tau") - torque(q, qd, qdd)) < 0.1


def best_shift(signals):
    """Time counts from the first sound row, which may be a few rows in."""
    q, qd, _ = states(signals.joined("t"))
    shift = np.sum((wrapped(signals.joined("q") - q + np.pi) - np.pi) * qd) / np.sum(qd**2)
    assert abs(shift) < 0.015
    return shift


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_log_raises_no_notice(name):
    signals = prepare(ROBOT, CLEAN[name]().log())
    assert signals.notices == ()
    assert_true(signals)


@pytest.mark.parametrize("name", SPOILT)
def test_a_spoilt_log_is_mended_and_says_so(name):
    make, notice = SPOILT[name]
    log = make().log()
    before = [x.copy() for x in (log.t, log.q, log.tau)]
    signals = prepare(ROBOT, log)
    assert notice in " ".join(signals.notices)
    assert signals.cutoff < 4.5
    assert_true(signals)
    for now, then in zip((log.t, log.q, log.tau), before, strict=True):
        np.testing.assert_array_equal(now, then)


@pytest.mark.parametrize("name", [*DISPLACED, "a 64 Hz clock", "zeros for missing", "a slow sensor", "torque spikes"])
def test_a_spoilt_log_gives_a_true_fit(name):
    make, notice = (SPOILT | DISPLACED)[name]
    fit = sysid.identify(ROBOT, make().log())
    assert notice in " ".join(fit.logs[0].notices)
    assert error_of(fit) < 0.006
    assert fit.parameters["l1"].value == pytest.approx(L1, rel=0.01)


@pytest.mark.parametrize(("seconds", "rate", "pace"), [(600, 100, 0.03), (5, 1000, 10), (20, 50, 5), (20, 5000, 40)])
def test_the_band_follows_the_motion(seconds, rate, pace):
    fit = sysid.identify(ROBOT, run(seconds, rate, pace=pace).log())
    assert fit.logs[0].cutoff > 2 * 0.73 * pace
    assert error_of(fit, pace) < 0.003


def test_joints_that_are_held_in_turn_do_not_pass_for_fast_motion():
    spoilt = run()
    spoilt.q = np.column_stack([spoilt.q[K // 25 * 25, 0], spoilt.q[((K - 3) // 25 * 25 + 3).clip(0), 1]])
    assert prepare(ROBOT, spoilt.log()).bandwidth.motion == pytest.approx(0.76, abs=0.05)


def test_motion_too_fast_for_its_samples_is_reported():
    assert "too fast" in prepare(ROBOT, run(rate=50, pace=15).log()).notices[0]


def test_a_cutoff_is_kept_within_what_the_log_allows():
    high, low = (prepare(ROBOT, run(100).log(), cutoff=cutoff) for cutoff in (1e9, 0.2))
    assert high.cutoff <= 500 / 6 and "above which the encoders' noise swamps the acceleration" in high.notices[0]
    slow = prepare(ROBOT, run(rate=50).log(), cutoff=1e9)
    assert slow.cutoff == pytest.approx(50 / 6) and "Lowered the cutoff to 8.33 Hz, a sixth" in slow.notices[0]
    assert low.cutoff == pytest.approx(0.2, rel=0.02)
    assert_true(low)
    for cutoff in (0.3, 1e-320):
        with pytest.raises(sysid.SysidError, match=r"at least 0\.63 Hz"):
            prepare(ROBOT, run().log(), cutoff=cutoff)


def test_a_placeholder_is_not_a_clipping_level():
    assert np.isinf(prepare(ROBOT, run().put("tau", AT[3000:3300], -50).log()).clipped).all()


def test_clipped_and_dead_torques_are_marked():
    spoilt = run().put("tau", AT[K % 10 > 0, 1], 0)
    spoilt.tau[:, 0] = spoilt.tau[:, 0].clip(max=8)
    signals = prepare(ROBOT, spoilt.log())
    np.testing.assert_array_equal(signals.clipped[0], [-np.inf, 8])
    true, marked = torque(*states(signals.joined("t")))[:, 0], signals.joined("clipped")[:, 0]
    assert marked[true > 8.2].all()
    assert not marked[true < 7].any()
    ((joint, symptom),) = condition_of(ROBOT, signals).dead.items()
    assert joint == 1 and "exactly 0 in 90%" in symptom


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: run(0), "0 usable of 0"),
        (lambda: run().put("t", AT[20:], np.nan), "20 usable of 10000"),
        (lambda: run().put("t", AT[:], 3), "never advances"),
        (lambda: run().put("tau", AT[:, 1], np.nan), "torque of joint2 has no usable numbers"),
        (lambda: run(0.1, 1000), "no unbroken stretch"),
        (lambda: run().keep(K % 200 < 50), "no unbroken stretch.*49 gaps"),
        (lambda: run().keep(K % 200 < 10), "no unbroken stretch.*49 gaps"),
    ],
)
def test_a_hopeless_log_is_refused(make, message):
    with pytest.raises(sysid.SysidError, match=message):
        prepare(ROBOT, make().log())


def damaged(seed):
    rng = np.random.default_rng(seed)
    count, rate = int(rng.choice([60, 70, 150, 1000, 4000])), rng.choice([50, 500, 5000])
    spoilt = run(count / rate, rate, noise=rng.choice([0, 1, 30]), pace=rng.choice([0, 1, 20]))
    for _ in range(rng.integers(1, 5)):
        start = rng.choice([0, count - 1, rng.integers(count)])
        where = slice(start, start + rng.choice([1, 3, 40, count]), rng.choice([1, 1, 2, 17]))
        value = rng.choice([0, 0.01, -0.3, 6.28, 500, -1e6, 1e18, 1e300, np.nan, np.inf])
        (spoilt.put if rng.random() < 0.5 else spoilt.add)(rng.choice(["t", "t", "q", "tau"]), where, value)
    return spoilt.stamped(lambda t: np.floor(t * 20) / 20) if rng.random() < 0.2 else spoilt


def test_any_damage_gives_finite_signals_or_a_refusal():
    usable = 0
    for seed in range(150):
        try:
            signals = prepare(ROBOT, damaged(seed).log())
        except sysid.SysidError:
            continue
        usable += 1
        assert all(np.isfinite(signals.joined(field)).all() for field in ("q", "qd", "qdd", "tau", "raw")), seed
        assert (np.diff(signals.joined("t")) > 0).all(), seed
    assert usable > 50


def test_a_long_log_is_not_copied():
    t = np.arange(1_000_000) / 1000
    q = np.sin([t, 1.3 * t]).T
    log = sysid.Log(t, q, 3 * q)
    tracemalloc.start()
    prepare(ROBOT, log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < log.q.nbytes


def polled(logger, position_rate, torque_rate):
    """A logger that writes down the robot's latest readings, at a rate of its own."""
    t = np.arange(20 * logger) / logger

    def latest(rate):
        own = run(t=(np.arange(20 * rate + 3) - 0.63) / rate, pace=3)
        return own.keep(np.searchsorted(own.t, t, "right") - 1)

    return Run(t, latest(position_rate).q, latest(torque_rate).tau)


@pytest.mark.parametrize("rates", [(126, 125, 125), (251, 125, 125), (200, 125, 125), (101, 50, 101), (500, 125, 50)])
def test_a_logger_that_is_faster_than_the_robot(rates):
    """At nearly whole ratios, the age of a reading changes slowly enough to pass for motion."""
    fit = sysid.identify(ROBOT, polled(*rates).log())
    assert "while the arm moved" in fit.logs[0].notices[0]
    assert error_of(fit, 3) < 0.003


@pytest.mark.parametrize("noise", [0.5, 2, 6])
def test_readings_that_repeat_by_chance_are_kept(noise):
    t = np.arange(20_000) / 1000
    counts = np.round(states(t)[0][:, :1] * 2000 + np.random.default_rng(0).normal(0, noise, (len(t), 1)))
    assert stale_rows(Timeline(t), counts / 2000, np.array([1 / 2000])).rows.mean() < 0.002
