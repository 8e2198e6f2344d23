"""Logs of arms whose truth is known, from a closed form or Pinocchio and seeded noise.

Nothing here uses the package's dynamics or simulator, so a log stays the same however the package changes. Stored fits
and recorded results were made from these logs: add arms and options, but do not change what the present ones give.
"""

from pathlib import Path

import numpy as np
import pinocchio

import sysid

MODELS = Path(__file__).resolve().parents[1] / "models"
FRICTION = {"viscous": 0.3, "coulomb": 0.4}
EVERY_TERM = FRICTION | {"load": 0.05, "stribeck": 0.3, "offset": 0.3, "rotor": 0.04, "spring": 0.4}
STRIBECK_SPEED = 0.3  # rad/s


def motion(t, joints, seed):
    """Position, speed and acceleration of four sines a joint, each (samples, joints)."""
    rng = np.random.default_rng(seed)
    frequency = 2 * np.pi * np.array([0.12, 0.3, 0.55, 0.9]) * rng.uniform(0.85, 1.15, (joints, 4))
    amplitude = np.array([0.7, 0.4, 0.25, 0.12])
    phase = frequency * t[:, None, None] + rng.uniform(0, 2 * np.pi, (joints, 4))
    sines, cosines = amplitude * np.sin(phase), amplitude * np.cos(phase)
    return sines.sum(2), (frequency * cosines).sum(2), -(frequency**2 * sines).sum(2)


def probes(joints):
    """A few states at which to compare predictions."""
    return motion(np.array([0.0, 1.7, 4.1]), joints, seed=99)


def two_link(q, qd, qdd, payload=0.0):
    """The torque of a vertical two-link arm with a point mass, in kg, at its tip."""
    m1, l1, lg1, j1, m2, l2, lg2, j2 = 1.9, 0.46, 0.21, 0.04, 1.25, 0.3, 0.19, 0.015
    mass, moment = m2 + payload, m2 * lg2 + payload * l2
    outer = j2 + m2 * lg2**2 + payload * l2**2
    inner = j1 + m1 * lg1**2 + mass * l1**2
    cosine, sine = l1 * moment * np.cos(q[:, 1]), l1 * moment * np.sin(q[:, 1])
    elbow = outer * qdd.sum(1) + cosine * qdd[:, 0] + sine * qd[:, 0] ** 2 + 9.81 * moment * np.cos(q.sum(1))
    weight = 9.81 * (m1 * lg1 + mass * l1) * np.cos(q[:, 0])
    shoulder = elbow + inner * qdd[:, 0] + cosine * qdd.sum(1) - sine * qd.sum(1) ** 2 + weight
    return np.column_stack([shoulder, elbow])


def three_joint(q, qd, qdd):
    """The torque of the built-in DH table, with heavier links."""
    rows = [  # d, a, alpha, mass, centre, inertia
        (0.35, 0.0, np.pi / 2, 4.4, [0.0, -0.11, 0.01], [0.045, 0.013, 0.04]),
        (0.0, 0.4, 0.0, 3.4, [-0.2, 0.01, 0.04], [0.007, 0.055, 0.053]),
        (0.0, 0.35, 0.0, 1.7, [-0.17, 0.01, 0.01], [0.002, 0.02, 0.0205]),
    ]
    model, placement = pinocchio.Model(), pinocchio.SE3.Identity()
    for parent, (d, a, alpha, mass, centre, inertia) in enumerate(rows):
        joint = model.addJoint(parent, pinocchio.JointModelRZ(), placement, f"joint{parent + 1}")
        placement = pinocchio.SE3(pinocchio.rpy.rpyToMatrix(alpha, 0.0, 0.0), np.array([a, 0.0, d]))
        model.appendBodyToJoint(joint, pinocchio.Inertia(mass, np.array(centre), np.diag(inertia)), placement)
    return _newton_euler(model, q, qd, qdd)


def from_urdf(path, follows=None):
    """The torque function of a URDF with links 15% heavier. The matrix `follows` gives its joints from the logged."""
    model = pinocchio.buildModelFromUrdf(str(path))
    for body, inertia in enumerate(model.inertias):
        model.inertias[body] = pinocchio.Inertia(1.15 * inertia.mass, inertia.lever, 1.15 * inertia.inertia)
    follows = np.eye(model.nv) if follows is None else np.array(follows)
    return lambda *state: _newton_euler(model, *(x @ follows.T for x in state)) @ follows


def _newton_euler(model, q, qd, qdd):
    data = model.createData()
    return np.array([pinocchio.rnea(model, data, *state).copy() for state in zip(q, qd, qdd, strict=True)])


def drive_torque(drives, q, qd, qdd, load):
    """At each motor, on the joint side of its gear. `drives` gives each term's size by name."""
    size = dict.fromkeys(EVERY_TERM, 0.0) | drives
    dry = size["coulomb"] + size["load"] * np.abs(load) + size["stribeck"] * np.exp(-np.abs(qd) / STRIBECK_SPEED)
    return dry * np.sign(qd) + size["viscous"] * qd + size["offset"] + size["rotor"] * qdd + size["spring"] * q


def make_log(
    rigid=two_link,
    joints=2,
    *,
    seed=0,
    seconds=12.0,
    rate=100.0,
    drives=FRICTION,
    coupling=None,
    noise=0.05,
    memory=0.0,
    spikes=0,
    lag=0.0,
    ripple=0.0,
):
    """A log of the arm whose torque function is `rigid`.

    `memory` is the correlation of neighbouring samples' noise, `spikes` a count, and `lag` the torque's delay in s.
    `ripple` is the amplitude of a torque that no model of ours expresses.
    """
    t = np.arange(round(seconds * rate)) / rate
    state = motion(t - lag, joints, seed)
    coupling = np.eye(joints) if coupling is None else np.array(coupling)
    tau = rigid(*state)
    motors = [x @ coupling.T for x in state]
    tau = tau + drive_torque(drives, *motors, tau @ np.linalg.inv(coupling)) @ coupling + ripple * np.sin(5 * state[0])

    rng = np.random.default_rng([seed, 1])
    errors = rng.normal(0, noise, tau.shape)
    for k in range(1, len(t)):
        errors[k] = memory * errors[k - 1] + np.sqrt(1 - memory**2) * errors[k]
    errors[rng.integers(len(t), size=spikes), rng.integers(joints, size=spikes)] += 100 * noise
    q = motion(t, joints, seed)[0] + rng.normal(0, 2e-5, tau.shape)
    return sysid.Log(t, q, tau + errors, name=f"run{seed}")


def write_csv(path, t, q, tau, effort="tau"):
    numbers = range(1, q.shape[1] + 1)
    header = ",".join(["time", *(f"q{k}" for k in numbers), *(f"{effort}{k}" for k in numbers)])
    np.savetxt(path, np.column_stack([t, q, tau]), fmt="%.9g", delimiter=",", header=header, comments="")
    return path
