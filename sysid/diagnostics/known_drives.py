"""Drive parameters that were given, and that the logs flatly contradict."""

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns
from sysid.drives.drive import DriveParameter
from sysid.drives.term import MotorState
from sysid.errors import Finding
from sysid.estimation.posterior import Posterior
from sysid.regression.factors import r_factor
from sysid.tables import rounded
from sysid.wording import listed

# Standard errors. The misfit that a wrong value causes is taken for noise, so even an absurd one is only 3 to 8 off.
_SURE = 2.5
_SPOILT = 0.05  # of a joint's torque: a datasheet's value that leaves a smaller error does little harm
_OF_ERROR = 0.7  # and one that would explain less than this share of that error is not its cause
# The width of a prior that only keeps the algebra regular, in standard errors or for a given value in its own size.
_LOOSE = 100.0
_PHASES = np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None] + 0.1  # of a sine, off its zeros


def contradicted_drives(posterior: Posterior) -> tuple[Finding, ...]:
    """At most one finding. A hidden rotor passes whatever its value, since the base parameters make up for it."""
    model = posterior.model
    given = {k: own for k, own in enumerate(model.drives, model.rigid) if posterior.covariance[k, k] == 0}
    if not given or posterior.motion:  # a fit to motion has no error of torque to explain
        return ()
    changes, errors = _set_free(posterior, given)
    wrong = [
        k
        for k, parameter in given.items()
        if abs(changes[k]) > _SURE * errors[k] and _spoils_fit(posterior, parameter, changes[k])
    ]
    if not wrong:
        return ()
    each = [
        f"{model.names[k]} = {posterior.mean[k]:g} {model.units[k]}, for which they give about "
        f"{rounded(posterior.mean[k] + changes[k], errors[k])}"
        for k in wrong
    ]
    message = (
        f"The logs contradict the known {listed(each, 3)}. Other values suffer for it. Check its units, which are "
        "on the joint's side of the gear, or leave it out."
    )
    joints = dict.fromkeys(model.robot.joint_names[given[k].motor] for k in wrong)
    return (Finding("known", tuple(joints), message),)


def _set_free(posterior: Posterior, given: dict[int, DriveParameter]) -> tuple[Array, Array]:
    """How each parameter changes if the `given` ones are estimated too, and its standard error then."""
    likelihood = posterior.likelihood.restricted(posterior.model.drives)
    sizes = np.sqrt(np.diag(posterior.covariance))
    for k, parameter in given.items():
        duty = posterior.activity.duty(posterior.robot, parameter.motor)
        sizes[k] = np.hypot(parameter.term.prior_sizes(duty)[parameter.place], posterior.mean[k])
    prior_stds = _LOOSE * sizes

    count = len(sizes)
    residual = likelihood.target - likelihood.factor @ posterior.mean
    table = r_factor(np.column_stack([likelihood.factor * prior_stds, residual]), np.eye(count, count + 1))[:count]
    covariance_root = prior_stds[:, None] * np.linalg.inv(table[:, :-1])
    return covariance_root @ table[:, -1], np.linalg.norm(covariance_root, axis=1)


def _spoils_fit(posterior: Posterior, parameter: DriveParameter, change: float) -> bool:
    """Whether its joint fits badly, by about what this change makes on a sine of the logs' RMS values."""
    torque, speed, acceleration = posterior.activity
    sine, cosine = np.sqrt(2) * np.sin(_PHASES), np.sqrt(2) * np.cos(_PHASES)
    travel = np.array([joint.large_move for joint in posterior.robot.joints])
    direction = np.sign(cosine) * np.ones_like(speed)
    motors = MotorState(travel * sine, speed * cosine, -acceleration * sine, torque * sine, direction)
    effect = abs(change) * np.sqrt(np.mean(drive_columns([parameter], motors) ** 2))
    error = posterior.scores.training[parameter.motor]
    return bool(error > _SPOILT and effect > _OF_ERROR * error * torque[parameter.motor])
