"""What a good fit can hide, and only the description shows: a torque without gravity, or in another unit."""

from collections.abc import Iterator

import numpy as np

from sysid.errors import Finding
from sysid.identification.findings.causes import CURRENT_REMEDY, GRAVITY_REMEDY, UPSIDE_DOWN_REMEDY
from sysid.identification.findings.trial import Bench, Trial

_GROSS = 15.0  # a description may be wrong by a factor of several, but not by this
_FAINT = 0.15  # of the described gravity


def unlike_description(name: str, bench: Bench, trial: Trial) -> Iterator[Finding]:
    """Nothing here stops a fit, since it may be the description that is wrong."""
    dynamics, used = bench.dynamics, bench.used
    if trial.error > 0.5 or np.mean([body.inertial.mass > 0 for body in bench.robot.bodies]) < 0.5:
        return
    q, qd, qdd = bench.excerpt.states[:, :: bench.excerpt.stride]
    whole, resting = np.split(dynamics.regressor(np.vstack([q, q]), *(np.vstack([x, 0 * x]) for x in (qd, qdd))), 2)
    weight, fitted = ((resting @ psi)[:, used] for psi in (dynamics.nominal, trial.weights))
    inertia, moving = (np.linalg.norm(((whole - resting) @ psi)[:, used]) for psi in (dynamics.nominal, trial.weights))
    described = (whole @ dynamics.nominal)[:, used]
    if not inertia:
        return
    heavy = np.linalg.norm(np.std(weight, axis=0)) > 0.3 * np.linalg.norm(np.std(described, axis=0))
    share = float(np.linalg.norm(fitted) / np.linalg.norm(weight)) if heavy else 1.0
    scale = float(np.linalg.norm(bench.excerpt.tau[:: bench.excerpt.stride, used]) / np.linalg.norm(described))
    if heavy and share < _FAINT * min(1.5, float(moving / inertia)) and moving > inertia / _GROSS:
        message = (
            f"{name}: gravity seems to have been removed from the torque, unless the arm is counterbalanced: it "
            f"shows {share:.0%} of the described weight, but {moving / inertia:.0%} of the inertia. {GRAVITY_REMEDY}"
        )
        yield Finding("gravity", (), message)
    elif scale < 1 / _GROSS or (heavy and min(scale, share) > _GROSS) or scale > _GROSS**2:
        message = (
            f"{name}: its efforts are {scale:.2g} times the torque that the description gives for this motion. If "
            f"they are currents or in another unit, masses and inertias are off by that factor. {CURRENT_REMEDY}"
        )
        yield Finding("current", (), message)
    elif heavy and np.sum(fitted * weight) < -0.8 * np.linalg.norm(fitted) * np.linalg.norm(weight):
        message = (
            f"{name}: gravity pulls the other way than described, with {share:.0%} of the described torque. "
            f"{UPSIDE_DOWN_REMEDY}"
        )
        yield Finding("gravity", (), message)
