"""What a good fit can hide: a torque without gravity, in another unit, or that was never measured."""

from collections.abc import Iterator

import numpy as np

from sysid.diagnostics.causes import GRAVITY_REMEDY, MISNAMED_REMEDY, UPSIDE_DOWN_REMEDY
from sysid.diagnostics.model_lines import is_built_in
from sysid.diagnostics.scale import Columns, Scale, scales, stacked
from sysid.diagnostics.trial import Bench, Trial
from sysid.errors import Finding
from sysid.robot.robot import Robot

_FAR = 4.0  # a tool or a rough description puts the torque off by 2 or 3; a geared drive has 5 N·m/A or more
_FAR_FROM_PLACEHOLDER = 5.0  # a real double pendulum is 2.8 times lighter than the built-in two-link
_ABSURD = 200.0  # not even a placeholder description is off by this; mA for A, or mN·m for N·m, is
_OTHER_SIZE = 1.25  # inertia's scale over gravity's is a ratio of lengths: beyond this, the arm is of another size
_FAINT = 0.15  # of the described gravity
_LEAST_INERTIA = 1 / 15  # of the described: with less, it is not gravity alone that is missing
_EXACT = 0.003  # of the torque: the best real rig that we know leaves 1%, and a dry joint has more friction
_QUIET = 0.002  # of a torque's variation: a raw sample of a sensor, or of a motor's current, has more noise


def unlike_description(name: str, bench: Bench, trial: Trial, columns: Columns) -> Iterator[Finding]:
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
    if heavy and share < _FAINT * min(1.5, float(moving / inertia)) and moving > _LEAST_INERTIA * inertia:
        message = (
            f"{name}: gravity seems to have been removed from the torque, unless the arm is counterbalanced: it "
            f"shows {share:.0%} of the described weight, but {moving / inertia:.0%} of the inertia. {GRAVITY_REMEDY}"
        )
        yield Finding("gravity", (), message)
        return
    if evidence := _other_unit(bench.robot, *scales(columns, dynamics.nominal)):
        message = (
            f"{name}: its efforts show {evidence}. If they are currents or in another unit, masses and inertias are "
            f"off by that factor. {MISNAMED_REMEDY} If they are torques, it is the description that is off."
        )
        yield Finding("current", (), message)
    if heavy and np.sum(fitted * weight) < -0.8 * np.linalg.norm(fitted) * np.linalg.norm(weight):
        message = (
            f"{name}: gravity pulls the other way than described, with {share:.0%} of the described torque. "
            f"{UPSIDE_DOWN_REMEDY}"
        )
        yield Finding("gravity", (), message)


def _other_unit(robot: Robot, gravity: Scale, inertia: Scale) -> str:
    """The evidence in words, if a scale is surely far from 1 and neither is surely near it."""
    seen = {"gravity torque": gravity, "inertia": inertia}
    if any(scale.low > 1 / _FAR and scale.high < _FAR for scale in seen.values()):
        return ""
    # A wrong unit scales both alike. A description that only gives the arm's shape may be of another size, which
    # scales inertia by one more length than gravity.
    placeholder = robot.lengths is not None or is_built_in(robot)
    unequal = inertia.high * _OTHER_SIZE < gravity.low or inertia.low > _OTHER_SIZE * gravity.high
    far = _FAR
    if placeholder:
        far = _ABSURD if unequal else _FAR_FROM_PLACEHOLDER
    return " and ".join(
        f"{scale.value:.2g} times the described {what}"
        if scale.low
        else f"at most {scale.high:.2g} times the described {what}"
        for what, scale in seen.items()
        if scale.high < 1 / far or scale.low > far
    )


def model_output(name: str, bench: Bench, columns: Columns) -> Iterator[Finding]:
    """Rigid bodies alone explain the effort, with no friction and no noise: no sensor gives that."""
    effort, regressor = stacked(columns.effort)[:, 0], stacked(columns.regressor, columns.rotor)
    variation = np.std(bench.excerpt.tau[:, bench.used], axis=0)
    noisy = bench.excerpt.scatter[bench.used] > _QUIET * variation
    if noisy.mean() >= 0.5:
        return
    residual = effort - regressor @ np.linalg.lstsq(regressor, effort)[0]
    error = np.linalg.norm(residual) / np.linalg.norm(effort)
    if error < _EXACT:
        message = (
            f"{name}: rigid bodies with no friction explain its effort to {error:.2%}, which no real arm allows. "
            "Unless it is simulated, this is a model's output, such as a target or feedforward torque, and the fit "
            "only recovers that model. Choose the measured torque or current with --effort."
        )
        yield Finding("model-output", (), message)
