"""A two-link arm's motion and torque in closed form, and what loggers do to them."""

from dataclasses import dataclass

import numpy as np

import sysid

_FREQUENCIES = 2 * np.pi * np.array([[0.11, 0.23, 0.41, 0.67], [0.13, 0.29, 0.47, 0.73]])
_SIZES, _PHASES = np.array([0.9, 0.5, 0.25, 0.12]), np.array([[0.3, 2.0, 4.1, 1.0], [5.0, 0.7, 2.9, 3.6]])
L1 = 0.45


def states(t, pace=1.0):
    """q, q̇ and q̈, as (3, samples, joints)."""
    w = _FREQUENCIES * pace
    angle = w * np.asarray(t)[:, None, None] + _PHASES
    return np.array([np.sin(angle), w * np.cos(angle), -(w**2) * np.sin(angle)]) @ _SIZES


def torque(q, qd, qdd):
    (a, b), (da, db), (dda, ddb) = q.T, qd.T, qdd.T
    first, second, moment1, moment2 = 0.33, 0.04, 0.85, 0.17
    cos, sin, tip = L1 * moment2 * np.cos(b), L1 * moment2 * np.sin(b), 9.81 * moment2 * np.cos(a + b)
    shoulder = (first + second + 2 * cos) * dda + (second + cos) * ddb - sin * db * (2 * da + db)
    elbow = (second + cos) * dda + second * ddb + sin * da**2
    rigid = np.column_stack([shoulder + 9.81 * moment1 * np.cos(a) + tip, elbow + tip])
    return rigid + [0.2, 0.08] * qd + [0.3, 0.1] * np.sign(qd)


@dataclass
class Run:
    t: np.ndarray
    q: np.ndarray
    tau: np.ndarray

    def keep(self, rows):
        return Run(self.t[rows], self.q[rows], self.tau[rows])

    def put(self, field, where, value):
        getattr(self, field)[where] = value
        return self

    def add(self, field, where, value):
        getattr(self, field)[where] += value
        return self

    def stamped(self, change):
        return Run(change(self.t), self.q, self.tau)

    def angles(self, change):
        return Run(self.t, change(self.q), self.tau)

    def log(self):
        return sysid.Log(t=self.t, q=self.q, tau=self.tau)


def run(seconds=20.0, rate=500.0, *, pace=1.0, noise=1.0, t=None, seed=0):
    """`noise` scales that of both sensors."""
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * rate)) / rate if t is None else t
    true = states(t, pace)
    q_noise, tau_noise = noise * rng.normal(size=(2, len(t), 2))
    return Run(t.copy(), true[0] + 3e-5 * q_noise, torque(*true) + [0.08, 0.02] * tau_noise)


def with_rest(start, length, seconds=20.0, rate=500.0):
    """The arm slows to a stop, where friction holds a torque of its own, and goes on."""
    clock = np.arange(round((seconds + length) * rate)) / rate
    x = np.clip(np.maximum(start - clock, clock - start - length), 0, 1)
    go = x**3 * (10 - 15 * x + 6 * x**2)
    q, qd, qdd = states(np.cumsum(go) / rate - go / rate / 2)
    true = q, qd * go[:, None], qdd * go[:, None] ** 2 + qd * np.gradient(go, clock)[:, None]
    q_noise, tau_noise = np.random.default_rng(0).normal(size=(2, len(clock), 2))
    held = (go == 0)[:, None] * [0.25, -0.08]
    return Run(clock, q + 3e-5 * q_noise, torque(*true) + held + [0.08, 0.02] * tau_noise)


def error_of(fit, pace=1.0):
    """Of the fitted torque, on a later stretch of the motion, as a share of the torque's spread at the worst joint."""
    true = states(np.linspace(100, 130, 400) / pace, pace)
    true = true[:, (np.abs(true[1]) > 0.05 * pace).all(axis=1)]
    return float(np.max(np.std(fit.predict(*true).mean - torque(*true), axis=0) / np.std(torque(*true), axis=0)))
