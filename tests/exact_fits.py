"""Fits from exact states and white noise, whose likelihood is right by construction."""

import math
from dataclasses import fields, replace

import numpy as np

from sysid.drives.drive import Drive
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import derive
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Settings
from sysid.identification.fit import Fit
from sysid.robot.inertial import Inertial


def with_drives(robot, **terms):
    return replace(robot, joints=tuple(replace(joint, drive=Drive(**terms)) for joint in robot.joints))


def changed(fit, **values):
    """The fit with other values in its posterior."""
    return replace(fit, posterior=replace(fit.posterior, **values))


def as_built(robot, seed=0, factor=1.3):
    """Every body's mass and size off by up to this factor and its root, and its centre by a centimetre or so."""
    rng, bodies = np.random.default_rng(seed), []
    for body in robot.bodies:
        heavier, wider = factor ** rng.uniform(-1, 1, 2)
        old = body.inertial
        new = Inertial.about_centre(
            old.mass * heavier, old.centre + rng.normal(0, 0.01, 3), old.inertia * heavier * wider
        )
        bodies.append(replace(body, inertial=new))
    return replace(robot, bodies=tuple(bodies))


def exact_fit(robot, truth, *, seed=0, noise=0.02, pace=1.0, terms=None, change=0.0, **settings):
    """`noise` is a share of each joint's torque, `pace` scales the speeds, and `change` is added to the weights."""
    rng = np.random.default_rng(seed)
    model = Model(derive(robot), tuple(truth.drive_parameters if terms is None else terms))
    weights = model.values(truth) + change
    states = rng.uniform(-1, 1, (3, 300, robot.size)) * np.array([1.5, 2 * pace, 6 * pace**2])[:, None, None]
    phi = model.regressor(*states, weights)
    phi = (phi / (noise * np.sqrt(np.mean((phi @ weights) ** 2, axis=0)))[:, None]).reshape(-1, len(weights))
    triangle = np.linalg.qr(np.column_stack([phi, phi @ weights + rng.normal(size=len(phi))]), mode="r")[:-1]
    factor, target = triangle[:, :-1], triangle[:, -1]
    prior = np.eye(len(weights)) / 100
    root = np.linalg.inv(np.linalg.qr(np.vstack([factor, prior]), mode="r"))
    mean = np.linalg.lstsq(
        np.vstack([factor, prior]), np.concatenate([target, prior @ model.values(robot)]), rcond=None
    )[0]
    needed = {
        "model": model,
        "mean": mean,
        "covariance": root @ root.T,
        "prior_share": np.zeros(len(mean)),
        "dof": math.inf,
        "likelihood": Likelihood(model.drives, factor, target),
        "prior_scales": np.full(len(robot.bodies), 0.3),
        "discrepancy": np.zeros(robot.size),
        "comparison": (),
        "logs": (),
        "conflicts": (),
        "settings": Settings(**settings),
    }
    return Fit(Posterior(**dict.fromkeys(field.name for field in fields(Posterior)) | needed), ())
