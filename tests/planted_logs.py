"""Logs of the closed-form two-link arm, with chosen sensors and a chosen extra torque."""

from functools import cache

import numpy as np
import spoilt_logs

import sysid
from sysid.simulation.sensors import Encoders, Sensors, measure_torque, sample_times

ROBOT = sysid.load_robot("two-link")
BASE = {"a1": 0.33, "a2": 0.04, "a3": spoilt_logs.L1 * 0.17, "a4": 0.85, "a5": 0.17}
FRICTION = {"viscous1": 0.2, "coulomb1": 0.3, "viscous2": 0.08, "coulomb2": 0.1}
TRUTH = BASE | FRICTION
SOUND = {"torque_noise": (0.08, 0.02), "encoder_noise": 3e-5}


def rigid(q, qd, qdd):
    return spoilt_logs.torque(q, qd, qdd) - [0.2, 0.08] * qd - [0.3, 0.1] * np.sign(qd)


def states(t, seed=0):
    """Each seed has its own stretch of the motion."""
    return spoilt_logs.states(t + 23.7 * seed)


def log(seed=0, extra=None, *, seconds=20.0, rate=200.0, **faults):
    """`extra` gives a further torque from q, q̇ and q̈, and `faults` are fields of `Sensors`."""
    sensors, rng = Sensors(**SOUND | faults), np.random.default_rng(seed)
    t = sample_times(sensors, round(seconds * rate), rate, rng)[1]
    earlier = states(t - sensors.lag, seed)
    tau = measure_torque(sensors, t, spoilt_logs.torque(*earlier) + (extra(*earlier) if extra else 0), rng)
    return sysid.Log(t, Encoders(sensors, rng).read(states(t, seed)[0]), tau, name=f"run{seed}")


@cache
def fit(seed=0):
    return sysid.identify(ROBOT, log(seed))


def errors(fit, truth=TRUTH):
    """In standard deviations."""
    return np.array([(fit.parameters[name].value - value) / fit.parameters[name].std for name, value in truth.items()])


def held(fit, truth=TRUTH):
    """Whether each 95% interval holds its true value."""
    low, high = np.transpose([fit.parameters[name].interval() for name in truth])
    return (low <= list(truth.values())) & (list(truth.values()) <= high)


def spreads(fit):
    return np.array([fit.parameters[name].std for name in TRUTH])
