"""The built-in six-joint arm behind gears. Its links are the nominal ones, and its torque is Pinocchio's."""

from functools import cache

import numpy as np
import pinocchio
from known_arms import MODELS, motion

import sysid

URDF = MODELS / "six-joint.urdf"
HEAVY_ROTORS = np.array([2.0, 3.0, 0.9, 0.2, 0.15, 0.1])  # kg·m²: each is more than its joint's own inertia


def pinocchio_torque(model, q, qd, qdd):
    data = model.createData()
    return np.array([pinocchio.rnea(model, data, *state).copy() for state in zip(q, qd, qdd, strict=True)])


def geared_log(*, rotors=HEAVY_ROTORS, pace=1.0, friction=0.3, heavier=None, urdf=URDF):
    """`pace` scales the speeds. `heavier` has factors on links' masses and inertias, by their number."""
    model = pinocchio.buildModelFromUrdf(str(urdf))
    for number, factor in (heavier or {}).items():
        link = model.inertias[number]
        model.inertias[number] = pinocchio.Inertia(factor * link.mass, link.lever, factor * link.inertia)
    t = np.arange(1500) / 100
    q, qd, qdd = motion(t, model.nv, seed=0)
    qd, qdd = pace * qd, pace**2 * qdd
    tau = pinocchio_torque(model, q, qd, qdd) + rotors * qdd + friction * (qd + np.sign(qd))
    rng = np.random.default_rng(0)
    return sysid.Log(t / pace, q + rng.normal(0, 2e-5, q.shape), tau + rng.normal(0, 0.02, tau.shape))


@cache
def geared_fit(method="bayes"):
    return sysid.identify(sysid.load_robot(URDF), geared_log(), method=method)
